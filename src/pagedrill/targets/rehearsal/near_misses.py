"""Rules that were meant to catch a fault, but cannot see it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from pagedrill.model.run.history import Signal
from pagedrill.model.selector import Selector
from pagedrill.simulation.telemetry import Difference, Telemetry
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_SIMILAR = 0.85
_SURELY_MEANT = 0.95


@dataclass(frozen=True)
class NearMiss:
    """A rule is `dead` when it selects nothing, or no other rule takes what it leaves out."""

    dead: bool = False
    likeness: float = 0
    text: str = ""


def misspelt(rules: RuleSet, signals: Sequence[Signal], telemetry: Telemetry) -> NearMiss:
    """The rule that comes closest to reading a signal: by a label that does not match, or a similar name."""
    distinct = {signal.metric: signal for signal in signals if signal.how != "vanished"}
    read = set(rules.noticing(signals).values())
    old_labels = {pair for signal in signals if signal.how != "appeared" for pair in signal.labels.items()}
    misses = [
        miss
        for rule in rules.alerts
        for selector in rules.selectors(rule)
        if selector.metric and not rules.recordings_read_by(selector)
        for signal in distinct.values()
        if (miss := _near_miss(rule, selector, signal, telemetry, signal.metric in read, old_labels))
    ]
    return max(misses, key=lambda miss: (miss.dead, miss.likeness), default=NearMiss())


def _near_miss(
    rule: Rule,
    selector: Selector,
    signal: Signal,
    telemetry: Telemetry,
    is_read: bool,
    old_labels: set[tuple[str, str]],
) -> NearMiss | None:
    wrong = next((m for m in selector.matchers if not m.matches(signal.labels.get(m.label, ""))), None)
    if not wrong:
        return None
    if wrong.label != "__name__":
        actual = signal.labels.get(wrong.label)
        has = f'{wrong.label}="{actual}"' if actual else f"no {wrong.label} label"
        # A series born at the fault has labels that say which fault, and a rule may well be waiting for another.
        says_which = bool(actual) and (wrong.label, actual) not in old_labels
        meant = not actual or wrong.negated or _resembles(wrong.value, actual)
        if not (meant or says_which or wrong.label in ("job", "instance")):
            return None
        dead = meant and not says_which and not (is_read and telemetry.select(selector))
        return NearMiss(dead, 1 + meant, f"{rule} selects {signal.metric} by {wrong.label}, but it has {has}")
    asked, served = selector.metric.lower(), signal.metric.lower()
    names = SequenceMatcher(None, asked, served)
    if telemetry.could_serve(selector.metric) or not (served.startswith(f"{asked}_") or _is_close(names)):
        return None
    dead = served.startswith(asked) or names.ratio() > _SURELY_MEANT
    return NearMiss(dead, names.ratio(), f"{rule} reads {selector.metric}, but the name is {signal.metric}")


def _resembles(asked: str, actual: str) -> bool:
    words = re.findall(r"[a-z]{3,}", asked.lower())
    return any(word in actual.lower() for word in words if word != "exporter")


def _is_close(names: SequenceMatcher[str]) -> bool:
    return names.quick_ratio() > _SIMILAR and names.ratio() > _SIMILAR


def starved(rules: RuleSet, differences: Sequence[Difference], readers: Collection[Rule]) -> str:
    """A rule on a series that shows the fault, and that is switched off, dropped or never scraped."""
    reasons = {each.signal.metric: each.withheld for each in differences if each.withheld}
    for rule, metric in rules.noticing([each.signal for each in differences if each.withheld]).items():
        if rule not in readers:
            return f"{rule} reads {metric}, but {reasons[metric]}"
    return ""


def unloaded(rules: RuleSet, signals: Sequence[Signal]) -> tuple[str, str]:
    """A rule that would read a signal if Prometheus ran it, and what to ask for."""
    for rule, metric in rules.noticing(signals).items():
        if rule.unloaded:
            return f"{rule} reads {metric}, but {rule.unloaded.why}", rule.unloaded.remedy
    return "", ""
