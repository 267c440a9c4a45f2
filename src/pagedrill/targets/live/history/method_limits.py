"""Rules that a real fault could set off, and that the way in which this one was injected cannot."""

import re

from pagedrill.targets.live.inject.active_fault import ActiveFault
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_SHOWS_LOAD = re.compile(r"DCGM_FI_PROF_\w+|DCGM_FI_DEV_(\w+_UTIL(_RATIO)?|FB_USED\w*|POWER_USAGE|BOARD_POWER_WATTS)")
# Exporters of nvidia-smi and of the kernel log have no fixed names.
_OF_NVIDIA_SMI = re.compile(r"(?i)nvidia_(smi|gpu)_|nvml_")
_OF_THE_KERNEL_LOG = re.compile(r"(?i)xid|nvrm")


def beyond_dcgm(active: ActiveFault, rules: RuleSet) -> dict[Rule, str]:
    """The rules that watch the GPU by other means, if the fault is only in DCGM's cache."""
    if not (active.armed and active.armed.only_in_dcgm):
        return {}
    others = [_OF_NVIDIA_SMI, _OF_THE_KERNEL_LOG] if active.armed.undo_echoes else [_OF_NVIDIA_SMI]
    return {
        rule: f"it reads {selector.metric}, and dcgmi changes only what DCGM reports; use the canary or a command"
        for rule in rules.alerts
        for selector in rules.scraped(rule)
        if selector.metric and not selector.metric.startswith("DCGM_") and not selector.absence
        if any(other.search(matcher.value) for other in others for matcher in selector.matchers)
    }


def why_it_could_not_fire(active: ActiveFault, rules: RuleSet, rule: Rule) -> str:
    """Of a rule that does read what the fault changed."""
    if not (armed := active.armed):
        return ""
    if armed.only_in_dcgm:
        for metric in (selector.metric for selector in rules.scraped(rule)):
            if _SHOWS_LOAD.fullmatch(metric) and metric not in active.metrics:
                return f"it also reads {metric}, and dcgmi needs an idle GPU; use the canary"
    if not armed.has_a_past:
        steps = rules.upstream(rule)
        own = [selector for selector in rules.scraped(rule) if any(map(selector.matches_name, active.metrics))]
        compares = len(own) > 1 and any(selector.reach for selector in rules.selectors(rule))
        if compares or any(step.query.takes_a_change for step in steps):
            return "it compares a score with its past, and one that the drill pushes has none; use the canary"
    return ""
