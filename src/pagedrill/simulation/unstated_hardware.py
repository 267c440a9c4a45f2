"""The rules that were written for hardware which the site does not state, and which the fleet only makes up."""

import re
from collections.abc import Sequence
from itertools import product

from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.model.faults.gpu_models import H100
from pagedrill.model.faults.node_type import USUAL_LINK_SPEED
from pagedrill.model.selector import Matcher
from pagedrill.simulation.exporters.profile import Profile, Unstated
from pagedrill.vendor.rules.promql import QUOTED
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_NUMBER = re.compile(r"(?<![\w.\[])\d+\.?\d*(?:e[-+]?\d+)?(?![\w.])", re.IGNORECASE)
_SLOWEST, _FASTEST = 10, 1600  # Gb/s
# A link's speed in Gb/s, in bits a second and in bytes a second.
_UNITS = (1, 1e9, 1e9 / 8)


def link_speed_in_doubt(rule: Rule, rules: RuleSet, profiles: Sequence[Profile], fleet: Fleet) -> Unstated | None:
    """It `decides` if the rule's number does not lie between the made-up speed and half of that."""
    metrics = {selector.metric for selector in rules.scraped(rule)}
    read = [name for each in profiles for name in metrics if ("port", "rate") in each.metrics.get(name, ())]
    unstated = [kind for kind in fleet.types if kind.gpus and kind.ports is None and not kind.link_speed]
    if not (read and unstated):
        return None
    code = QUOTED.sub("", " ".join(step.expression for step in rules.upstream(rule)))
    speeds = [float(number) / unit for number in _NUMBER.findall(code) for unit in _UNITS]
    if not (speeds := [speed for speed in speeds if _SLOWEST <= speed <= _FASTEST]):
        return None
    fits = any(USUAL_LINK_SPEED / 2 < speed <= USUAL_LINK_SPEED for speed in speeds)
    return Unstated(f"it compares {read[0]} with a fixed speed", unstated[0].key("link_speed"), decides=not fits)


def part_in_doubt(rule: Rule, rules: RuleSet, struck: Component, fleet: Fleet) -> Unstated | None:
    """For a rule that picks its parts by name, where the part that a fault struck is made up."""
    if not struck.node:
        return None
    kind = fleet.type_of(struck.node)
    matchers = [matcher for selector in rules.scraped(rule) for matcher in selector.matchers]
    if struck.kind == "mount" and not kind.mounts:
        chosen = (m.value for m in matchers if m.label == "mountpoint" and not m.negated)
        names = (name for value in chosen for name in re.findall(r"/[\w/-]+", value))
        if other := next((name for name in names if name not in kind.simulated_mounts), None):
            return Unstated(f"it names the mount {other}", kind.key("mounts"), decides=True)
    devices = (struck.name, struck.facts.get("netdev", ""))
    if struck.kind == "port" and kind.ports is None and _leave_out(matchers, "device", devices):
        return Unstated(f"it leaves out {struck.name}, which may have no cable", kind.key("ports"), decides=True)
    if struck.kind == "gpu" and not kind.gpu_model and _leave_out(matchers, "modelName", [H100.name]):
        return Unstated("it picks its GPUs by their model", kind.key("gpu_model"), decides=True)
    return None


def _leave_out(matchers: Sequence[Matcher], label: str, values: Sequence[str]) -> bool:
    return any(matcher.label == label and not any(map(matcher.matches, values)) for matcher in matchers)


def healthy_reading_in_doubt(rule: Rule, rules: RuleSet, profiles: Sequence[Profile], fleet: Fleet) -> Unstated | None:
    """For a rule that fires on the healthy fleet, and may do so only because a reading there is made up."""
    metrics = [selector.metric for selector in rules.scraped(rule)]
    for kind in fleet.types:
        for profile, metric in product(profiles, metrics):
            if kind.interfaces is None and ("nic", "rate") in profile.metrics.get(metric, ()):
                return Unstated(f"it reads {metric}", kind.key("interfaces"))
            if kind.gpus and not kind.gpu_model and profile.follows_the_gpu_model(metric):
                return Unstated(f"it reads {metric}, which differs between models of GPU", kind.key("gpu_model"))
    return None
