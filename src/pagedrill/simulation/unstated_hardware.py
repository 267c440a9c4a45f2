"""The rules that were written for hardware which the site does not state, and which the fleet only makes up."""

import re
from collections.abc import Sequence

from pagedrill.model.faults.fleet import USUAL_LINK_SPEED, Fleet
from pagedrill.simulation.exporters.profile import Profile, Unstated
from pagedrill.vendor.rules.promql import QUOTED
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_NUMBER = re.compile(r"(?<![\w.\[])\d+\.?\d*(?:e\+?\d+)?(?![\w.])", re.IGNORECASE)
_SLOWEST, _FASTEST = 10, 1600  # Gb/s
# A link's speed in Gb/s, in bits a second and in bytes a second.
_UNITS = (1, 1e9, 1e9 / 8)


def link_speed_in_doubt(rule: Rule, rules: RuleSet, profiles: Sequence[Profile], fleet: Fleet) -> Unstated | None:
    """It `decides` if the rule's number does not lie between the made-up speed and half of that."""
    metrics = {selector.metric for selector in rules.scraped(rule)}
    read = [name for each in profiles for name in metrics if ("port", "rate") in each.metrics.get(name, ())]
    if fleet.hardware.link_speed or not read:
        return None
    code = QUOTED.sub("", " ".join(step.expression for step in rules.upstream(rule)))
    speeds = [float(number) / unit for number in _NUMBER.findall(code) for unit in _UNITS]
    if not (speeds := [speed for speed in speeds if _SLOWEST <= speed <= _FASTEST]):
        return None
    fits = any(USUAL_LINK_SPEED / 2 < speed <= USUAL_LINK_SPEED for speed in speeds)
    return Unstated(f"it compares {read[0]} with a fixed speed", "hardware.link_speed", decides=not fits)


def mount_in_doubt(rule: Rule, rules: RuleSet, fleet: Fleet) -> Unstated | None:
    """For a rule that picks its mounts by name, and names one that the fleet lacks."""
    if fleet.hardware.mounts:
        return None
    ours = {mount.name for mount in fleet.parts("mount", fleet.parts("node")[0].node)}
    for matcher in (each for selector in rules.scraped(rule) for each in selector.matchers):
        if matcher.label == "mountpoint" and not matcher.negated:
            names = re.findall(r"/[\w/-]+", matcher.value)
            if other := next((name for name in names if name not in ours), None):
                return Unstated(f"it names the mount {other}", "hardware.mounts", decides=True)
    return None
