"""The times that reports show. A swept check has an earliest and a latest, and only the latest leaves time to spare."""

from collections.abc import Iterable, Sequence

from pagedrill.model.run.results import Check, ScenarioResult


def is_swept(checks: Iterable[Check]) -> bool:
    return any(check.timing or check.coverage for check in checks)


def latest(check: Check) -> float | None:
    """Until the desk was told in the worst trial. None if in some trial it was not seen to be."""
    return check.timing.latest if check.timing else check.took


def is_open_ended(check: Check) -> bool:
    """Whether a sweep leaves its notification with no latest time. One that passes with none was excused."""
    return bool(check.timing and check.timing.latest is None and check.finding.code)


def tightest_margin(checks: Sequence[Check]) -> float | None:
    """A sweep has no time to spare if one of its notifications may never come."""
    timed = [(check.obligation.period, check.timing.latest) for check in checks if check.timing and check.obligation]
    margins = [check.finding.margin for check in checks if check.finding.margin is not None]
    # A failed check keeps the margin of its plainest failure, which need not be its slowest.
    margins += [round(period - took, 6) for period, took in timed if took is not None]
    margin = min(margins, default=None)
    return None if margin is not None and margin >= 0 and any(map(is_open_ended, checks)) else margin


def on_time_share(checks: Iterable[Check]) -> float | None:
    """An inconclusive trial is not a late one, so it gives no share."""
    timed = [(check.timing.on_time_share, check.finding.verdict) for check in checks if check.timing]
    share = min((share for share, verdict in timed if verdict != "inconclusive"), default=None)
    return None if share == 1 and any(verdict == "inconclusive" for _, verdict in timed) else share


def phase_slack(scenario: ScenarioResult) -> float | None:
    """How much later than at the earliest the page can come; or, if none is owed, another notification."""
    if not (timed := [check for check in scenario.checks if check.timing]):
        return scenario.history.slack if scenario.history else None
    checks = [check for check in timed if check.obligation and check.obligation.channel == "page"] or timed
    firsts = [check.took for check in checks if check.took is not None]
    lasts = [took for check in checks if (took := latest(check)) is not None]
    return max(lasts) - max(firsts) if firsts and lasts and not any(map(is_open_ended, checks)) else None
