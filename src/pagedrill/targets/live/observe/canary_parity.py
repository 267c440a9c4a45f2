"""Would a rule that fires for the canary fire for a real node? Only if the real exporters are stored alike."""

import time
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from pagedrill.clients.prometheus_api import PrometheusApi, StoredSeries
from pagedrill.model.durations import LOOKBACK, spoken
from pagedrill.model.selector import Selector
from pagedrill.simulation.scrape import Job
from pagedrill.targets.live.observe.expected_series import ExpectedSeries
from pagedrill.targets.live.observe.identifiers import as_text, holds
from pagedrill.targets.live.observe.samples import job_selector, served_when_healthy, usual_gap
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_ALIKE = 1.25
# The profile has these from the start, but a real exporter only once the trouble has first happened.
_ONLY_AFTER_A_FAULT = ("ceph_health_detail",)


class CanaryParity:
    """Compares what Prometheus stores of the canary with what it stores of the real targets.

    `canary_words` are the names that mark the canary. With `expects_real`, a job must have other targets too.
    """

    def __init__(self, api: PrometheusApi, canary_words: Collection[str], expects_real: bool) -> None:
        self._api = api
        self._canary_words = canary_words
        self._expects_real = expects_real
        self._targets = cache(self._ask_for_targets)
        self._series = cache(self._ask_for_series)
        self._always_served = cache(served_when_healthy)

    def differences(self, rules: RuleSet, expected: Sequence[ExpectedSeries]) -> dict[Rule, str]:
        """Each rule that reads the fault, and would not read it so on any real target."""
        shown = [each for each in expected if not (each.uncollected or each.job.profile.description.customers)]
        return {
            rule: f"{difference}; ask for the two to be alike, or inject on a real node"
            for rule in rules.noticing([each.signal for each in shown])
            if (difference := next(self._of_a_rule(rules, rule, shown), ""))
        }

    def _of_a_rule(self, rules: RuleSet, rule: Rule, shown: Sequence[ExpectedSeries]) -> Iterator[str]:
        reads = {s: [each for each in shown if s.matches(each.signal.labels)] for s in rules.scraped(rule)}
        unlike = {s: [self._difference(s, each) for each in matched] for s, matched in reads.items() if matched}
        lacking = [s for s, differences in unlike.items() if all(differences)]
        for each in lacking:
            if not each.has_alternative or len(lacking) == len(unlike):
                yield unlike[each][0]

    def _difference(self, read: Selector, expected: ExpectedSeries) -> str:
        job, signal = expected.job, expected.signal
        name = job.profile.job
        real = [target for target in self._targets(job) if self._is_real(target)]
        emulated = [target for target in self._targets(job) if not self._is_real(target)]
        if not real:
            return f"only the canary is scraped under the job '{name}'" if self._expects_real else ""
        slow, fast = (usual_gap([at for at, _ in t.samples] for t in some) for some in (real, emulated))
        if fast and slow > _ALIKE * fast:
            return f"the canary is scraped every {spoken(fast)}, but the real targets of '{name}' every {spoken(slow)}"
        is_always_served = signal.metric in self._always_served(job) and signal.metric not in _ONLY_AFTER_A_FAULT
        candidates = self._series(job, signal.metric) if is_always_served else real
        if not candidates:
            return f"the canary serves {signal.metric}, but Prometheus has it from no real target of '{name}'"
        # A series that the fault creates has labels of its own, but those of its target can be compared.
        labels = {label for target in self._targets(job) for label in target.labels}
        if is_always_served and signal.how != "appeared":
            labels |= {matcher.label for matcher in read.matchers}
        labels.discard("__name__")
        if not any(all(read.allows(label, each.labels.get(label, "")) for label in labels) for each in candidates):
            return f"it selects {signal.metric} by labels that only the canary has, and no real target of '{name}'"
        return ""

    def _is_real(self, series: StoredSeries) -> bool:
        return not holds(as_text(series.labels), self._canary_words)

    def _ask_for_targets(self, job: Job) -> list[StoredSeries]:
        return self._api.since(job_selector(job, "up"), time.time() - 2 * LOOKBACK)

    def _ask_for_series(self, job: Job, metric: str) -> list[StoredSeries]:
        return list(filter(self._is_real, self._api.query(job_selector(job, metric))))
