"""Each clause's earliest and latest page, to be drawn against its deadline."""

from collections.abc import Sequence
from dataclasses import dataclass

from pagedrill.model.run.results import Check, ClauseResult, ClauseVerdict, Run
from pagedrill.report.acceptance.clauses import went_untold
from pagedrill.report.acceptance.fix_list import circumstance
from pagedrill.report.places import share_of_places
from pagedrill.report.times import is_open_ended, latest, on_time_share

# In percent of a row. Every deadline stands at the same place, so that the rows can be compared at a glance.
DEADLINE_AT = 70


@dataclass(frozen=True)
class TimeRange:
    """One clause's times on one channel, over all its faults. It says which `fault` does worst, `where` and `when`.

    `latest` is the slowest that came. If it `is_open`, then in some trial none was seen.
    """

    clause: str
    channel: str
    deadline: float
    verdict: ClauseVerdict
    earliest: float | None
    latest: float | None
    is_open: bool
    on_time_share: float | None
    fault: str
    where: str
    when: str

    def at(self, time: float | None) -> float:
        """Its place in the row. What never comes, or is far too late, is at the end."""
        if time is None or (time > 0 and not self.deadline):
            return 100
        return round(min(max(time, 0) / (self.deadline or 1) * DEADLINE_AT, 100), 1)


def time_ranges(run: Run) -> list[TimeRange]:
    """Beside a clause's page, its ticket or message gets a row only if it fails."""
    ranges = []
    for clause in run.clauses:
        owed: dict[tuple[str, float], list[Check]] = {}
        for check in run.checks:
            if check.clause == clause.id and check.timing and check.obligation:
                owed.setdefault((check.obligation.channel, check.obligation.period), []).append(check)
        own = [_range(clause, channel, deadline, checks) for (channel, deadline), checks in owed.items()]
        pages = [each for each in own if each.channel == "page"]
        ranges += pages + [each for each in own if each.channel != "page" and (not pages or each.verdict == "fail")]
    return ranges


def _range(clause: ClauseResult, channel: str, deadline: float, checks: Sequence[Check]) -> TimeRange:
    verdicts = {check.finding.verdict for check in checks}
    times = [took for check in checks for took in (check.took, latest(check)) if took is not None]
    is_whole = verdicts == {"pass"} and "not_shown" not in (clause.verdict, *clause.faults.values())
    worst = max(checks, key=lambda check: (went_untold(check), is_open_ended(check), latest(check) or 0))
    return TimeRange(
        clause=clause.id,
        channel=channel,
        deadline=deadline,
        verdict="fail" if "fail" in verdicts else "pass" if is_whole else "not_shown",
        earliest=min(times, default=None),
        latest=max(times, default=None),
        is_open=any(map(is_open_ended, checks)),
        on_time_share=on_time_share(checks),
        fault=worst.fault,
        where=share_of_places(worst),
        when=circumstance(worst) if worst.finding.code else "",
    )
