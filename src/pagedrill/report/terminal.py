"""The summary by clause that ends a run."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from pagedrill.judge.waivers import waiver_note
from pagedrill.model.run.results import ClauseResult, Run
from pagedrill.report.cases import headline, printable
from pagedrill.report.wording import DEPARTURES, other_day_warning

Line = tuple[str, str]  # text, and the colour to show it in

_COLOURS = {"pass": "green", "accepted": "green", "fail": "red", "rejected": "red"}
_BY = {"rehearsal": "by a rehearsal", "lab": "in the lab", "staging": "on staging"}
_INDENT = " " * 11
_FINDINGS_SHOWN = 3
_NAMES_SHOWN = 5


def summary_lines(run: Run, width: int) -> Iterator[Line]:
    def wrapped(text: str, indent: str, colour: str = "") -> Iterator[Line]:
        for line in textwrap.wrap(
            printable(text),
            max(width, 60),
            initial_indent=indent,
            subsequent_indent=" " * len(indent),
            break_on_hyphens=False,
            break_long_words=False,
        ):
            yield line, colour

    def section(title: str, items: Sequence[str]) -> Iterator[Line]:
        if items:
            yield f"\n{title}", ""
        for item in items:
            yield from wrapped(item, "  - ")

    for clause in run.clauses:
        label = clause.verdict.replace("_", " ").upper().ljust(len(_INDENT))
        yield from wrapped(f"{clause.id}  {clause.promise}", label, _COLOURS.get(clause.verdict, "yellow"))
        for text in filter(None, [*_details(clause), waiver_note(run, clause)]):
            yield from wrapped(text, _INDENT)
    yield from section(
        "Gaps in the contract (drilled for, but promised nowhere):", [", ".join(run.gaps)] * bool(run.gaps)
    )
    yield from section("Assumed:", run.assumptions)
    yield from section(f"Not tested {_BY[run.target]}:", run.untested)
    yield from section("Not the vendor's versions:", list(map(str, run.version_mismatches)))
    departures = Counter(departure.how for departure in run.metadata.departures or ())
    yield from section(
        "Of the scenarios that pagedrill ships (the report names them):",
        [f"{number} {DEPARTURES[how]}" for how, number in departures.items()],
    )
    yield from section(f"Left out, so this is not a whole run ({len(run.left_out)}):", _a_few(run.left_out))
    yield from section("Why this run cannot be accepted as it stands:", run.doubts)
    yield "", ""
    yield from wrapped(other_day_warning(run.metadata), "", "yellow")
    yield from wrapped(verdict_line(run), "", _COLOURS.get(run.verdict, "yellow"))


def verdict_line(run: Run) -> str:
    passed = sum(clause.verdict == "pass" for clause in run.clauses)
    part = "; all of the chosen part passed" if run.succeeded and run.verdict != "accepted" else ""
    day = f" as of {run.metadata.another_day}" if run.metadata.another_day else ""
    return printable(f"{run.subject}: {run.verdict.upper()}{day} ({passed} of {len(run.clauses)} clauses passed{part})")


def _a_few(names: Sequence[str]) -> Sequence[str]:
    more = len(names) - _NAMES_SHOWN
    return [*names[:_NAMES_SHOWN], f"and {more} more, which summary.json lists"] if more > 1 else names


def _details(clause: ClauseResult) -> list[str]:
    if clause.verdict == "pass":
        timed = [finding for finding in clause.findings if finding.margin is not None]
        return [min(timed, key=lambda finding: finding.margin or 0).message] if timed else [clause.findings[0].message]
    distinct = list({headline(finding): finding for finding in clause.findings}.values())
    lines = [line for finding in distinct[:_FINDINGS_SHOWN] for line in (headline(finding), finding.remedy) if line]
    more = len(distinct) - _FINDINGS_SHOWN
    return [*dict.fromkeys(lines), *[f"The report has {more} more."] * (more > 0)]
