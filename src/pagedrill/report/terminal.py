"""Text for a terminal: the summary by clause that ends a run, and the table in which it is laid out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from pagedrill.judge.verdicts import untested_note, waiver_note
from pagedrill.model.run.results import ClauseResult, Run
from pagedrill.report.cases import headline, printable
from pagedrill.report.proof import claim_of
from pagedrill.report.wording import DEPARTURES, other_day_warning, reuse_note

Line = tuple[str, str]  # text, and the colour to show it in

_COLOURS = {"pass": "green", "accepted": "green", "fail": "red", "rejected": "red"}
_BY = {"rehearsal": "by a rehearsal", "lab": "in the lab", "staging": "on staging"}
_VERDICT_COLUMN = 11
_NARROWEST = 30
_FINDINGS_SHOWN = 3
_NAMES_SHOWN = 5


def table_row(heading: str, paragraphs: Iterable[str], width: int) -> Iterator[str]:
    """Plain lines, with the paragraphs wrapped in a column beside the heading. No markup in them is read."""
    console, indent = Console(), cell_len(heading)
    for paragraph in filter(None, map(printable, paragraphs)):
        # A path or a link is never cut, so that it can be copied.
        room = max(width - indent, _NARROWEST, *map(cell_len, paragraph.split(" ")))
        table = Table.grid(Column(width=indent, no_wrap=True), Column(width=room))
        table.add_row(Text(heading), Text(paragraph))
        for line in console.render_lines(table, console.options.update_width(indent + room)):
            yield "".join(segment.text for segment in line).rstrip()
        heading = ""


def summary_lines(run: Run, width: int) -> Iterator[Line]:
    for clause in run.clauses:
        is_partial = clause.verdict == "pass" and clause.untested
        verdict = ("IN PART" if is_partial else clause.verdict.replace("_", " ").upper()).ljust(_VERDICT_COLUMN)
        for line in table_row(verdict, [f"{clause.id}  {clause.promise}"], width):
            yield line, _COLOURS.get(clause.verdict, "yellow")
        for line in table_row(
            " " * _VERDICT_COLUMN, [*_details(clause), untested_note(clause), waiver_note(run, clause)], width
        ):
            yield line, ""
    departures = Counter(departure.how for departure in run.metadata.departures or ())
    shipped = [f"{number} {DEPARTURES[how]}" for how, number in departures.items()]
    sections = {
        "Gaps in the contract (drilled for, but promised nowhere)": [", ".join(run.gaps)] if run.gaps else [],
        "Assumed": run.assumptions,
        f"Not tested {_BY[run.target]}": run.untested,
        "Not the vendor's versions": list(map(str, run.version_mismatches)),
        "Of the scenarios that pagedrill ships (the report names them)": shipped,
        f"Left out, so this is not a whole run ({len(run.left_out)})": _a_few(run.left_out),
        "Why this run cannot be accepted as it stands": run.doubts,
    }
    for title, items in sections.items():
        if items:
            yield f"\n{title}:", ""
            yield from ((line, "") for item in items for line in table_row("  - ", [item], width))
    yield "", ""
    if run.reuse:
        yield from ((line, "") for line in table_row("", [reuse_note(run.reuse)], width))
    if claim := claim_of(run).headline:
        yield printable(f"{claim}."), ""
    if warning := other_day_warning(run.metadata):
        yield warning, "yellow"
    yield verdict_line(run), _COLOURS.get(run.verdict, "yellow")  # never wrapped, as programs search for it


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
    return [*dict.fromkeys(lines), f"The report has {more} more." if more > 0 else ""]
