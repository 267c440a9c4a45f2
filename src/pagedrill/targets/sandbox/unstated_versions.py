"""Rules that work or not according to a version or a GPU generation that the site has not stated."""

import re
from collections.abc import Sequence

from pagedrill.simulation.exporters.profile import Profile, Unstated
from pagedrill.vendor.rules.rule_set import Rule, RuleSet


def unstated_for(rule: Rule, rules: RuleSet, profiles: Sequence[Profile]) -> list[Unstated]:
    steps = rules.upstream(rule)
    texts = [text for step in steps for text in (step.expression, *step.labels.values())]
    shown = re.findall(r"(?s)\{\{.*?\}\}", " ".join(rule.annotations.values()))
    words = set(re.findall(r"\w+", " ".join([*texts, *shown])))
    metrics = [selector.metric for selector in rules.scraped(rule)]
    return [each for profile in profiles for each in profile.unstated(metrics, words)]


def undecidable(rule: Rule, rules: RuleSet, profiles: Sequence[Profile]) -> str:
    """Why no verdict can rest on the rule, if none can."""
    return next((str(each) for each in unstated_for(rule, rules, profiles) if each.decides), "")


def exporter_doubts(rules: RuleSet, profiles: Sequence[Profile]) -> list[str]:
    """Those of the profiles themselves, and one for each key that some rule turns on."""
    by_key: dict[str, str] = {}
    for rule in rules.alerts:
        for each in unstated_for(rule, rules, profiles):
            by_key.setdefault(each.key, f"{rule} may not work: {each}. Ask for it, and state it there.")
    return [*(doubt for profile in profiles for doubt in profile.doubts), *by_key.values()]
