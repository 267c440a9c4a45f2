"""What became of each live fault as far as the rules: whether it was collected, and which rules read it."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.faults.fault import Change
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.run.history import Injection, Reader, Unwatched
from pagedrill.simulation.telemetry import Difference, Telemetry
from pagedrill.targets.live.history.alert_history import AlertHistory
from pagedrill.targets.live.inject.active_fault import XID_COUNT, ActiveFault
from pagedrill.targets.live.inject.schedule import LEAD_IN
from pagedrill.targets.live.observe.alert_tracker import LiveEpisode
from pagedrill.targets.live.observe.expected_series import why_invisible
from pagedrill.targets.live.observe.identifiers import places_in
from pagedrill.targets.live.observer import RunState
from pagedrill.targets.rule_facts import RuleFacts, a_few_of_each
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_SHOWS_LOAD = re.compile(r"DCGM_FI_PROF_\w+|DCGM_FI_DEV_(\w+_UTIL(_RATIO)?|FB_USED\w*|POWER_USAGE|BOARD_POWER_WATTS)")
# Exporters of nvidia-smi and of the kernel log have no fixed names.
_OF_NVIDIA_SMI = re.compile(r"(?i)nvidia_(smi|gpu)_|nvml_")
_OF_THE_KERNEL_LOG = re.compile(r"(?i)xid|nvrm")


class InjectionHistory:
    """Writes up one live fault as an Injection. `end` is the Unix time at which watching stopped."""

    def __init__(self, run: RunState, alerts: AlertHistory, index: int, end: float) -> None:
        self._run = run
        self._loaded_rules = run.observer.loaded_rules
        self._blames = alerts.blames
        self._active = active = run.faults[index]
        self._beyond_dcgm = _beyond_dcgm(active, self._loaded_rules.rules)
        self._end = min(end, active.undone_at or end)
        is_a_baseline = active.fault.is_a_baseline
        self._episodes = alerts.pending_for_no_fault(self._end) if is_a_baseline else alerts.caused_by(index)

    def injection(self, is_control: bool, unwatched: Unwatched) -> Injection:
        active, fault = self._active, self._active.fault
        uncollected, unconfirmed = self._why_uncollected()
        loaded_rules, rules = self._loaded_rules, self._loaded_rules.rules
        sources = {step: loaded_rules.source(step) for rule in rules.alerts for step in rules.upstream(rule)}
        facts = RuleFacts(rules, fault, self._differences(uncollected), sources)
        reacted = [rule for episode in self._episodes for rule in loaded_rules.behind(episode.labels)[:1]]
        readers = facts.readers([*reacted, *self._beyond_dcgm], loaded_rules.errors)
        # A real target can have labels that no file shows.
        misses = facts.near_misses(Telemetry(active.jobs, FleetState(True)), knows_all_labels=bool(self._run.stack.lab))
        repaired = active.undone_at and round(max([active.undone_at, *self._echoed_until()]) - self._run.zero, 1)
        return Injection(
            fault=fault.id,
            summary=fault.summary,
            subject=fault.subject,
            node=active.identifiers.node,
            onset=round((active.injected_at or self._run.zero) - self._run.zero + fault.onset, 1),
            method=active.timed.method.name,
            signals=list(a_few_of_each(facts.signals)),
            readers=[self._how_far(rule, reader) for rule, reader in readers.items()],
            uncollected=uncollected,
            blind_rules=[*facts.uncollected(), *misses],
            within_threshold=fault.within_threshold,
            lasting=any(isinstance(e, Change) and e.until >= self._end - self._run.zero for e in fault.effects),
            repaired_at=repaired,
            repeats=fault.repeats,
            unconfirmed=unconfirmed,
            is_control=is_control,
            trace=active.trace,
            unwatched=unwatched,
        )

    def _echoed_until(self) -> Iterator[float]:
        """To a rule that counts XIDs whatever their code, the fault is not over until the undo's own has passed."""
        for episode in self._episodes if self._active.echo_ends else ():
            if "xid" not in episode.labels and self._loaded_rules.reads(episode.labels, [XID_COUNT]):
                yield min(self._active.echo_ends, episode.ended or math.inf)

    def _why_uncollected(self) -> tuple[str, bool]:
        """Why the monitoring did not see it, and whether that may be the drill's own fault."""
        active, witness = self._active, self._active.witness
        if active.fault.alerts:
            return ("", False) if self._episodes else ("Alertmanager never listed it", True)
        if self._episodes or witness.saw_it or not active.fault.effects:
            return "", False
        if not active.on_canary:
            asked = self._run.stack.prometheus and witness.probes
            return "no series changed as it should have" if asked else "there is no series to check it by", True
        if reason := why_invisible(active.fault, active.expected, active.jobs):
            return reason, False
        if not self._run.stack.prometheus:
            return ("", False) if witness.was_scraped else ("nothing scraped the canary while it showed", True)
        if witness.was_scraped and not any(probe.exists for probe in witness.probes):
            return f"the canary was scraped, but Prometheus has no {witness.probes[0].expected.signal.metric}", False
        return "Prometheus stored no sample that shows it", True

    def _lost_metrics(self) -> set[str]:
        """Those that the canary served, or that a real GPU left blank, and that Prometheus does not have."""
        active = self._active
        is_known = active.on_canary or (active.prepared and active.prepared.blank_fields)
        probes = active.witness.probes if is_known and self._run.stack.prometheus else []
        due = [p for p in probes if (self._active.injected_at or 0) + p.expected.signal.at + 2 * MINUTE < self._end]
        return {probe.expected.signal.metric for probe in due if not probe.exists}

    def _differences(self, uncollected: str) -> list[Difference]:
        source = "what the canary serves of it" if self._active.on_canary else "it for a GPU with fields that read N/A"
        lost = dict.fromkeys(self._lost_metrics(), f"Prometheus does not store {source}")
        expected = self._active.expected
        return [Difference(e.signal, e.uncollected or lost.get(e.signal.metric) or uncollected) for e in expected]

    def _how_far(self, rule: Rule, reader: Reader) -> Reader:
        loaded_rules, blames, every = self._loaded_rules, self._blames, self._run.observer.episodes.all
        episodes = [episode for episode in self._episodes if [rule] == loaded_rules.behind(episode.labels)[:1]]
        in_doubt = [s for s, blame in blames.items() if blame.doubt and s.name == rule.name and not s.predates]
        waiting = [episode for episode in (*episodes, *in_doubt) if episode.is_still_pending(self._end)]
        others = [s for s in every if s.fired_at and s not in episodes and s.name == rule.name]
        # One alert for the whole cluster, or for this very part, has no way to fire a second time.
        covering = [s for s in others if not places_in(s.labels) or self._active.identifiers.names_place(str(s.labels))]
        covering = [s for s in covering if not self._active.identifiers.is_about_another_part(s.labels)]
        limitation = loaded_rules.limitation(rule) or ("" if episodes else self._out_of_reach(rule))
        if not episodes and (in_doubt or any(episode not in blames for episode in covering)):
            limitation = "it was active for something that the drill cannot account for"
        return replace(
            reader,
            pending_at=min((round(episode.began - self._run.zero, 1) for episode in episodes), default=None),
            true_for=self._true_for(episodes),
            undecided=bool(waiting) or (not episodes and self._may_not_have_run(rule)),
            still_pending=bool(waiting) and waiting == episodes,
            fires_when_healthy=any(s in blames and blames[s].cause is None and not blames[s].doubt for s in covering),
            already_firing=any(s in blames and blames[s].cause is not None for s in covering),
            limitation=limitation,
            unsimulated=loaded_rules.unknown_metric(rule),
        )

    def _true_for(self, episodes: list[LiveEpisode]) -> float:
        """Without a break, though perhaps under changing labels."""
        longest, start, reached = 0.0, 0.0, 0.0
        for episode in sorted(episodes, key=lambda episode: episode.began):
            start = start if episode.began <= reached else episode.began
            reached = max(reached, min(episode.ended or self._end, self._end))
            longest = max(longest, reached - start)
        return round(longest)

    def _may_not_have_run(self, rule: Rule) -> bool:
        """Nothing is pending until each rule on the way has had its turn."""
        active, steps = self._active, self._loaded_rules.rules.upstream(rule)
        onset = (active.injected_at or self._run.zero) + active.fault.onset
        return sum(step.group.interval for step in steps) > self._end - onset

    def _out_of_reach(self, rule: Rule) -> str:
        rules, active, canary = self._loaded_rules.rules, self._active, self._run.observer.canary
        if by_method := self._beyond_dcgm.get(rule) or _why_it_could_not_fire(active, rules, rule):
            return by_method
        if not self._loaded_rules.needs_a_past(rule):
            return ""
        reach = rules.reach(rule)
        if active.timed.has_lead_in and reach > LEAD_IN:
            return f"it reads {spoken(reach)} back, and the reading had been at its level for only {spoken(LEAD_IN)}"
        if active.on_canary and canary and not self._run.stack.lab and reach > active.canary_age:
            return f"it reads {spoken(reach)} back, and the canary had run for only {spoken(active.canary_age)}"
        return self._loaded_rules.lacking_past(rule)


def _beyond_dcgm(active: ActiveFault, rules: RuleSet) -> dict[Rule, str]:
    """The rules that watch the GPU by other means, if the fault is only in DCGM's cache."""
    if not (active.prepared and active.prepared.only_in_dcgm):
        return {}
    others = [_OF_NVIDIA_SMI, _OF_THE_KERNEL_LOG] if active.prepared.undo_echoes else [_OF_NVIDIA_SMI]
    return {
        rule: f"it reads {selector.metric}, and dcgmi changes only what DCGM reports; use the canary or a command"
        for rule in rules.alerts
        for selector in rules.scraped(rule)
        if selector.metric and not selector.metric.startswith("DCGM_") and not selector.absence
        if any(other.search(matcher.value) for other in others for matcher in selector.matchers)
    }


def _why_it_could_not_fire(active: ActiveFault, rules: RuleSet, rule: Rule) -> str:
    """Why the way in which the fault was injected cannot set off a rule that a real one could."""
    if not (prepared := active.prepared):
        return ""
    if prepared.only_in_dcgm:
        for metric in (selector.metric for selector in rules.scraped(rule)):
            if _SHOWS_LOAD.fullmatch(metric) and metric not in active.metrics:
                return f"it also reads {metric}, and dcgmi needs an idle GPU; use the canary"
    if not prepared.has_a_past:
        steps = rules.upstream(rule)
        own = [selector for selector in rules.scraped(rule) if any(map(selector.matches_name, active.metrics))]
        compares = len(own) > 1 and any(selector.reach for selector in rules.selectors(rule))
        if compares or any(step.query.takes_a_change for step in steps):
            return "it compares a score with its past, and one that the drill pushes has none; use the canary"
    return ""
