"""What a fault caused: the difference between the fleet with it and the same fleet without it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pagedrill.model.faults.fault import Fault
from pagedrill.model.faults.fleet import Component
from pagedrill.model.run.history import Reader
from pagedrill.simulation.telemetry import Difference
from pagedrill.targets.rule_facts import RuleFacts
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.targets.sandbox.rule_outcome import LONGEST_WATCH, Episode, Outcomes
from pagedrill.vendor.rules.kept_labels import room_in
from pagedrill.vendor.rules.rule_set import Rule

Subject = frozenset[Component]


@dataclass
class Attribution:
    """The alerts that one fault caused.

    They are compared by rule and physical subject, so a changed value or pod label makes no new alert.
    `without_it` still has the scenario's other faults, and `without_any` has none.
    """

    loaded: LoadedSite
    fault: Fault
    find_differences: Callable[[], Sequence[Difference]]
    with_it: Outcomes
    without_it: Outcomes
    without_any: Outcomes
    until: float

    def __post_init__(self) -> None:
        self.rules, self.fidelity, self.fleet = self.loaded.rules, self.loaded.fidelity, self.loaded.fleet
        self._firing_anyway: dict[Rule, set[Subject]] = {}
        self._runs: dict[Rule, list[tuple[float, float]]] = {}
        self._episodes_without_it: dict[Rule, dict[Subject, list[Episode]]] = {}

    @cached_property
    def facts(self) -> RuleFacts:
        """Found when first read, as a stalled job changes thousands of series that seldom matter."""
        return RuleFacts(self.rules, self.fault, self.find_differences())

    def firing_anyway(self, rule: Rule) -> set[Subject]:
        if rule not in self._firing_anyway:
            episodes = [episode for episode in self.without_any[rule].episodes if episode.start <= self.until]
            real = [each for each in episodes if each.start >= 0 or not self.fidelity.is_spurious(rule, each)]
            self._firing_anyway[rule] = {self.fleet.subject_of(episode.labels) for episode in real}
        return self._firing_anyway[rule]

    def caused(self, rule: Rule, episode: Episode) -> bool:
        if self.with_it[rule] is self.without_it[rule] or (episode.start < 0 and rule not in self.facts.metrics_read):
            return False
        subject = self.fleet.subject_of(episode.labels)
        return subject not in self.firing_anyway(rule) and not self._is_otherwise_firing(rule, subject, episode.start)

    def _is_otherwise_firing(self, rule: Rule, subject: Subject, at: float) -> bool:
        if rule not in self._episodes_without_it:
            by_subject = self._episodes_without_it[rule] = {}
            for episode in self.without_it[rule].episodes:
                by_subject.setdefault(self.fleet.subject_of(episode.labels), []).append(episode)
        episodes = [episode for episode in self._episodes_without_it[rule].get(subject, []) if episode.is_firing(at)]
        return any(not (episode.start < 0 <= at and self.fidelity.is_spurious(rule, episode)) for episode in episodes)

    @cached_property
    def _reacting(self) -> list[Rule]:
        """The only alerts that can have a new run or a new episode."""
        every = self.fault.is_a_baseline
        return [rule for rule in self.rules.alerts if every or self.with_it[rule] is not self.without_it[rule]]

    def fired(self) -> set[Rule]:
        return {rule for rule in self._reacting if any(self.caused(rule, s) for s in self.with_it[rule].episodes)}

    def readers(self) -> list[Reader]:
        rules = {rule for rule in self.rules.alerts if self.fault.effects or not self.fidelity.is_excused(rule)}
        errors = {
            step: error
            for step, outcome in self.with_it.items()
            for time, error in reversed(outcome.errors.items())
            if self.fault.onset <= time <= self.until
        }
        readers = self.facts.readers(filter(self.new_runs, rules.intersection(self._reacting)), errors)
        return [self._how_far(rule, reader) for rule, reader in readers.items() if rule in rules]

    def watch_until(self, patient: bool) -> float:
        """Long enough for each pending alert to fire.

        If nothing has fired yet, or quiet has to be shown, also for each range that reads the fault to fill.
        """
        patient |= not self.fired()
        needs = [self.until]
        for rule in {*self._reacting, *(self.facts.metrics_read if patient else ())}:
            runs = self.new_runs(rule)
            ripe = [first + rule.hold + rule.group.interval for first, last in runs if self._is_open(rule, last)]
            if patient and not runs and rule in self.facts.metrics_read:
                ripe = [self._filled(rule)]
            needs += [need for need in ripe if need <= LONGEST_WATCH]
        return max(needs)

    def _filled(self, rule: Rule) -> float:
        delay = max(step.group.query_offset for step in self.rules.upstream(rule))
        return self.fault.onset + delay + self.rules.reach(rule) + rule.hold + rule.group.interval

    def _is_open(self, rule: Rule, last: float) -> bool:
        return last + rule.group.interval > self.until

    def new_runs(self, rule: Rule) -> list[tuple[float, float]]:
        if rule not in self._runs:
            self._runs[rule] = list(self._find_new_runs(rule))
        return self._runs[rule]

    def _find_new_runs(self, rule: Rule) -> Iterator[tuple[float, float]]:
        """The stretches in which the expression was true because of the fault; with no fault, all of them."""
        outcome, otherwise = self.with_it[rule], self.without_it[rule]
        is_baseline = self.fault.is_a_baseline
        if outcome is otherwise and not is_baseline:
            return
        # By the number of each evaluation, as the other timeline may be at another phase.
        ticks, other_ticks = (((each.times + 1e-6) // rule.group.interval).tolist() for each in (outcome, otherwise))
        times = outcome.times.tolist()  # Python's own numbers are far cheaper to compare
        usual: dict[Subject, set[float]] = {}
        for series, values in otherwise.true.items() if not is_baseline else ():
            known = usual.setdefault(self.fleet.subject_of(dict(series)), set())
            known.update(map(other_ticks.__getitem__, values), [other_ticks[0] - 1] if 0 in values else [])
        for series, values in outcome.true.items():
            known = usual.get(self.fleet.subject_of(dict(series)), set())
            unusual = [times[step] for step in values if ticks[step] not in known]
            for first, last in outcome.runs(series) if unusual else ():
                if first <= self.until and any(first <= time <= min(last, self.until) for time in unusual):
                    yield first, min(last, self.until)

    def _how_far(self, rule: Rule, reader: Reader) -> Reader:
        runs = self.new_runs(rule)
        others = [episode for episode in self.without_it[rule].episodes if 0 <= episode.start <= self.until]
        earlier = [episode for episode in others if episode.end is None or episode.end > self.fault.onset]
        ripe = [first + rule.hold for first, last in runs if self._is_open(rule, last)]
        room = room_in(rule, self.rules)
        return replace(
            reader,
            full_at=room if len(earlier) >= room else 0,
            pending_at=min((first for first, _ in runs), default=None),
            true_for=max((last - first for first, last in runs), default=0),
            undecided=any(time > LONGEST_WATCH for time in (ripe if runs else [self._filled(rule)])),
            fires_when_healthy=any(map(self._covers_the_fault, self.firing_anyway(rule))),
            limitation=self.fidelity.limitation(rule, self.with_it[rule], self.without_any, self.until)
            or ("" if runs else self.fidelity.range_in_doubt(rule)),
            unsimulated=self.fidelity.unknown_metric(rule),
            uncollected=self.fidelity.why_uncollected(rule),
            already_firing=any(self._covers_the_fault(self.fleet.subject_of(episode.labels)) for episode in earlier),
        )

    def _covers_the_fault(self, about: Subject) -> bool:
        subject = self.fault.subject
        return not about or bool(subject and any(part.node == subject.node for part in about))
