"""Rules that read the ALERTS of an alert which comes and goes on the healthy fleet.

The past of ALERTS is drawn as it stood at the last evaluation before the injection, which is wrong for such an alert.
"""

from collections.abc import Mapping

from pagedrill.model.selector import Selector
from pagedrill.targets.sandbox.rule_outcome import ALERTS, LONGEST_WATCH, Outcome, state_labels
from pagedrill.vendor.rules.rule_set import Rule, RuleSet


def further_watch(rules: RuleSet) -> float:
    """An alert may flap too seldom to do so within a scenario, so the healthy fleet is watched as far as it is read."""
    reaches = (
        selector.reach for rule in rules.alerts for selector in rules.selectors(rule) if selector.metric == ALERTS
    )
    return min(max(reaches, default=0), LONGEST_WATCH)


def flapping_alert_read_by(rule: Rule, rules: RuleSet, healthy: Mapping[Rule, Outcome], until: float) -> Rule | None:
    """Directly, or through the ALERTS of other rules."""
    readers = [rule]
    for reader in readers:
        selectors = [selector for selector in rules.selectors(reader) if selector.metric == ALERTS]
        for selector in selectors:
            for other in rules.alerts:
                if _flaps(selector, other, healthy[other], until + min(selector.reach, LONGEST_WATCH)):
                    return other
                if other not in readers and rules.reads_alerts(other) and selector.allows("alertname", other.name):
                    readers.append(other)
    return None


def _flaps(selector: Selector, rule: Rule, outcome: Outcome, until: float) -> bool:
    return any(
        selector.matches(state_labels(rule, episode.labels, state))
        for state, episodes in (("firing", outcome.episodes), ("pending", outcome.active or []))
        for episode in episodes
        if 0 <= episode.start <= until or (episode.end is not None and episode.end <= until)
    )
