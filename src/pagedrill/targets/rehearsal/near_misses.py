"""Rules that were meant to catch a fault, but cannot see it."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from pagedrill.model.history import Signal
from pagedrill.monitoring.rules import RuleSet
from pagedrill.targets.rehearsal.telemetry import Difference


def misspelt(rules: RuleSet, signals: Sequence[Signal]) -> str:
    """The rule that comes closest to reading a signal: by a label that does not match, or a similar name."""
    distinct = {signal.metric: signal for signal in signals if signal.how != "vanished"}
    best, best_likeness = "", 0.85
    for rule in rules.alerts:
        for selector in rules.selectors(rule):
            for signal in distinct.values() if selector.metric else ():
                wrong = next((m for m in selector.matchers if not m.matches(signal.labels.get(m.label, ""))), None)
                names = SequenceMatcher(None, selector.metric.lower(), signal.metric.lower())
                if wrong and names.quick_ratio() > best_likeness and names.ratio() > best_likeness:
                    actual = signal.labels.get(wrong.label)
                    has = f'{wrong.label}="{actual}"' if actual else f"no {wrong.label} label"
                    best, best_likeness = f"{rule} selects it by {wrong.label}, but it has {has}", names.ratio()
                    if wrong.label == "__name__":
                        best = f"{rule} reads {selector.metric}, but the name is {signal.metric}"
    return best


def starved(rules: RuleSet, differences: Sequence[Difference]) -> str:
    """A rule on a series that shows the fault, and that is switched off, dropped or never scraped."""
    reasons = {each.signal.metric: each.withheld for each in differences if each.withheld}
    for rule, metric in rules.noticing([each.signal for each in differences if each.withheld]).items():
        return f"{rule} reads {metric}, but {reasons[metric]}"
    return ""


def unloaded(rules: RuleSet, signals: Sequence[Signal]) -> str:
    for rule, metric in rules.noticing(signals).items():
        return f"{rule} reads {metric}"
    return ""
