"""What a scenario has lost by some changes."""

from collections.abc import Sequence

from pagedrill.mend.change import Change, failures_in, passes_in
from pagedrill.model.run.results import Code, ScenarioResult

_NOISE = (Code.FALSE_PAGE, Code.PAGED_EXCLUSION)


def harm_done(
    before: ScenarioResult, after: ScenarioResult, changes: Sequence[Change], at_a_glance: bool
) -> set[object]:
    """What passed and no longer does. Where a desk was woken for nothing already, any alert that may add to it."""
    lost = passes_in(before) - passes_in(after)
    if at_a_glance:  # some checks need a trial that only the sweep makes
        lost &= {failure.id for failure in failures_in(after)}
    harm: set[object] = {*lost}
    if any(check.finding.code in _NOISE for check in after.checks):
        new = {name for name, _ in after.fired} - {name for name, _ in before.fired}
        harm |= new.intersection(name for change in changes for name in change.alerts)
        harm |= _woken_by(after) - _woken_by(before)
    return harm | ({"verdict"} if before.verdict == "pass" != after.verdict and not at_a_glance else set())


def _woken_by(result: ScenarioResult) -> set[str]:
    return {rule.name for check in result.checks if check.finding.code in _NOISE for rule in check.finding.rules[:1]}
