"""What changed from one run to another. Evidence that was lost is a regression, and never a repair."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console

from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.run.abilities import abilities_of
from pagedrill.report.cases import printable
from pagedrill.report.stored_summary import StoredCheck, StoredScenario, Summary
from pagedrill.report.terminal import table_row
from pagedrill.report.wording import percent

# Live, the phases of polls, scrapes and evaluations move a page from night to night. A rehearsal's never moves.
LIVE_TOLERANCE = 2 * MINUTE

Entry = tuple[str, str]  # what changed, and how
Pair = tuple[StoredScenario | None, StoredScenario | None]


@dataclass(frozen=True)
class Section:
    """The changes of one kind."""

    title: str
    entries: Sequence[Entry]
    is_regression: bool = False


@dataclass(frozen=True)
class Comparison:
    """Two runs, and what changed between them."""

    old: Summary
    new: Summary
    notes: Sequence[str]
    sections: Sequence[Section]

    @property
    def has_regressed(self) -> bool:
        return any(section.is_regression for section in self.sections)


def compare(old: Summary, new: Summary, tolerance: float | None = None) -> Comparison:
    before, after = ({scenario.id: scenario for scenario in run.scenarios} for run in (old, new))
    pairs = [(before.get(id), after.get(id)) for id in after | before]
    both = [(one, other) for one, other in pairs if one and other]
    if tolerance is None:
        tolerance = LIVE_TOLERANCE if abilities_of(new.target).real_time else 0
    timed = both if old.target == new.target else []
    # A drill that is broken every night gets no worse, but must not look as if all were well.
    is_blank = not any(scenario.verdict in ("pass", "fail") for scenario in new.scenarios)
    sections = [
        Section("Nothing was shown", [(c.id, "no scenario passed or failed") for c in new.clauses if is_blank], True),
        Section("Newly failing", list(_newly_failing(pairs)), True),
        Section("No longer shown", list(_no_longer_shown(pairs)), True),
        Section("Slower to page", list(_moved(timed, tolerance, 1)), True),
        Section("Clauses that got worse", list(_worse_clauses(old, new)), True),
        Section("New doubts", [("The run", doubt) for doubt in new.doubts if doubt not in old.doubts], True),
        Section(
            "Repaired", [(b.title, f"was {a.code}") for a, b in both if (a.verdict, b.verdict) == ("fail", "pass")]
        ),
        Section("Newly passing", [(b.title, f"was {_state(a)}") for a, b in pairs if b and _is_newly_shown(a, b)]),
        Section("Faster to page", list(_moved(timed, tolerance, -1))),
        Section(
            "Still failing", [(b.title, b.headline) for a, b in both if b.verdict == "fail" and not _worsened(a, b)]
        ),
        Section("Changed inputs", list(_changed_inputs(old, new))),
    ]
    return Comparison(old, new, list(_notes(old, new)), [section for section in sections if section.entries])


def _state(scenario: StoredScenario | None) -> str:
    return scenario.verdict.replace("_", " ") if scenario else "not in the run"


def _is_newly_shown(old: StoredScenario | None, new: StoredScenario) -> bool:
    return new.verdict == "pass" and not (old and old.verdict in ("pass", "fail"))


def _matched(old: StoredScenario, new: StoredScenario) -> Iterator[tuple[StoredCheck | None, StoredCheck]]:
    """A scenario can check one term twice for one kind of fault, so namesakes are paired in order."""
    earlier: dict[tuple[str, str | None, str], list[StoredCheck]] = {}
    for check in old.checks:
        earlier.setdefault((check.clause, check.fault, check.term), []).append(check)
    for check in new.checks:
        namesakes = earlier.get((check.clause, check.fault, check.term))
        yield namesakes.pop(0) if namesakes else None, check


def _worsened(old: StoredScenario | None, new: StoredScenario) -> str:
    """How it fails that it did not before. One failure must not hide the arrival of another."""
    if not old or old.verdict != "fail":
        return new.headline
    for before, check in _matched(old, new):
        if check.verdict != "fail":
            continue
        if not before or before.verdict != "fail":
            return f"was {old.code}, and now also {check.code}: {check.message}"
        if before.took_s is not None and check.took_s is None:
            return f"was {before.code}, and now nothing comes: {check.message}"
        if how := _wider(before, check):
            return f"{how}, {check.code}: {check.message}"
    return ""


def _wider(old: StoredCheck, new: StoredCheck) -> str:
    """How a check that failed already now fails at more places, onsets or hours."""
    was, now = old.places, new.places
    if was and now and was.kind == now.kind:
        # A fleet that has only grown is no worse watched.
        if now.uncovered > was.uncovered and now.uncovered * was.total > was.uncovered * now.total:
            return f"now at more places ({was.uncovered:,} of {was.total:,} before, and now {now.who})"
        if (
            (now.uncovered, now.total) == (was.uncovered, was.total)
            and now.who != was.who
            and now.uncovered < now.total
        ):
            return f"now at other places ({now.who})"
    if old.on_time_share is not None and new.on_time_share is not None:
        if new.on_time_share < old.on_time_share:
            return f"now in time at fewer onsets ({percent(old.on_time_share)} to {percent(new.on_time_share)})"
        if old.latest_s is not None and new.latest_s is None:
            return "now nothing comes in some trials"
    # The share counts trials, so it says nothing once the places fall into other classes.
    is_comparable = (old.took_s is None) == (new.took_s is None) and not (was and now and was.classes != now.classes)
    return "now in more of its hours or variants" if is_comparable and new.share > old.share else ""


def _newly_failing(pairs: Sequence[Pair]) -> Iterator[Entry]:
    for old, new in pairs:
        if new and new.verdict == "fail" and (how := _worsened(old, new)):
            yield new.title, how


def _no_longer_shown(pairs: Sequence[Pair]) -> Iterator[Entry]:
    for old, new in pairs:
        if old and old.verdict in ("pass", "fail") and not (new and new.verdict in ("pass", "fail")):
            yield old.title, f"was {old.verdict}, now {_state(new)}" + (f": {new.message}" if new else "")


def _moved(both: Sequence[tuple[StoredScenario, StoredScenario]], tolerance: float, sign: int) -> Iterator[Entry]:
    """The page's time or, if that stood still, a time that it hides: a ticket's, or that of another desk or fault."""
    for old, new in both:
        checks = [(before, check) for before, check in _matched(old, new) if before]
        times = [(old.time_to_page_s, new.time_to_page_s, "")]
        times += [(old.latest_time_to_page_s, new.latest_time_to_page_s, " at the latest")]
        times += [(before.took_s, check.took_s, f" ({check.term})") for before, check in checks]
        times += [(before.latest_s, check.latest_s, f" at the latest ({check.term})") for before, check in checks]
        for was, now, what in times:
            if was is not None and now is not None and sign * (now - was) > tolerance:
                yield new.title, f"{spoken(was)} to {spoken(now)}{what}"
                break


def _worse_clauses(old: Summary, new: Summary) -> Iterator[Entry]:
    before, after = ({clause.id: clause.verdict for clause in run.clauses} for run in (old, new))
    for id in before | after:
        was, now = before.get(id, "absent"), after.get(id, "absent")
        # A clause that is new and not shown counts only if it costs the run its acceptance.
        is_a_new_gap = (was, now, old.verdict) == ("absent", "not_shown", "accepted")
        if was != now and (was == "pass" or now == "fail" or is_a_new_gap):
            yield id, f"{was} to {now}".replace("_", " ")


def _changed_inputs(old: Summary, new: Summary) -> Iterator[Entry]:
    before, after = ({(file.role, file.name): file.sha256 for file in run.inputs} for run in (old, new))
    for key in after | before:
        if before.get(key) != after.get(key):
            how = "added" if key not in before else "removed" if key not in after else "changed"
            yield key[1], f"{how} ({key[0]})"
    for tool, version in new.tools.items():
        if old.tools.get(tool, version) != version:
            yield tool, f"{old.tools[tool]} to {version}"


def _notes(old: Summary, new: Summary) -> Iterator[str]:
    if old.subject != new.subject:
        yield f"The old run is of another subject: {old.subject}."
    if old.target != new.target:
        yield f"The old run's target is {old.target} and the new one's is {new.target}, so times are not compared."
    if new.started_at < old.started_at:
        yield "The new run began before the old one."
    for which, run in (("old", old), ("new", new)):
        if run.as_of and run.as_of != run.started_at.date():
            yield f"The {which} run is a rehearsal as of {run.as_of}, which is not the day on which it ran."
    if new.partial and not old.partial:
        yield "The new run is of only a part of the scenarios."


def _headline(comparison: Comparison) -> str:
    old, new = comparison.old, comparison.new
    verdicts = f"still {new.verdict}" if old.verdict == new.verdict else f"{old.verdict}, now {new.verdict}"
    return f"{new.subject}: {'REGRESSION' if comparison.has_regressed else 'no regression'} ({verdicts})"


def _merged(section: Section) -> Iterator[Entry]:
    """One broken rule can fail a dozen scenarios in the same words."""
    by_cause: dict[str, list[str]] = {}
    for what, how in section.entries:
        by_cause.setdefault(how, []).append(what)
    return (("; ".join(names), how) for how, names in by_cause.items())


def as_text(comparison: Comparison) -> str:
    """Only a terminal gets wrapped lines, so that a pipe can search for a whole entry."""
    lines = list(map(printable, [_headline(comparison), *comparison.notes]))
    for section in comparison.sections:
        lines += ["", f"{section.title} ({len(section.entries)}):"]
        for entry in (f"{what}: {how}" for what, how in _merged(section)):
            lines += table_row("  - ", [entry], Console().width) if sys.stdout.isatty() else [f"  {printable(entry)}"]
    return "\n".join(lines)


def as_markdown(comparison: Comparison) -> str:
    """For a CI job's summary."""
    lines = [f"## {_literal(_headline(comparison))}"]
    lines += [line for note in comparison.notes for line in ("", _literal(note))]
    for section in comparison.sections:
        lines += ["", f"### {section.title} ({len(section.entries)})", ""]
        lines += [f"- **{_literal(what)}**: {_literal(how)}" for what, how in _merged(section)]
    return "\n".join(lines)


def _literal(text: str) -> str:
    """No markup, tag, link, formula or emoji can come of it."""
    return re.sub(r"[\\`*_\[\]<>|&#~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", printable(text).strip())
