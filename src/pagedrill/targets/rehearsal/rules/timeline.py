"""The rules' outcomes for a fleet with some effects laid over it. Only what they touch is evaluated again."""

import logging
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, lru_cache, partial
from weakref import WeakSet

from pagedrill.model.durations import spoken
from pagedrill.model.faults.fault import Effect
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.faults.phase import ALIGNED, Phase
from pagedrill.simulation.scrape import Job, Stream
from pagedrill.simulation.telemetry import Difference, Telemetry, difference
from pagedrill.targets.rehearsal.rules import large_fleet
from pagedrill.targets.rehearsal.rules.evaluation import RuleEngine
from pagedrill.targets.rehearsal.rules.large_fleet import SPAN
from pagedrill.targets.rehearsal.rules.partitions import partition_for
from pagedrill.targets.sandbox.fidelity import further_watch
from pagedrill.targets.sandbox.rule_outcome import Outcome, Outcomes
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

log = logging.getLogger(__name__)

_LONG_SPAN = 8 * SPAN

Effects = Sequence[Effect]
Compare = Callable[[Telemetry, FleetState, float, Callable[[str], bool]], list[Difference]]
Recall = Callable[[FleetState, FleetState, float, Callable[[], list[Rule]]], list[Rule]]


@dataclass(frozen=True)
class Timeline:
    """The series of a fleet in one state, and what each rule made of them."""

    telemetry: Telemetry
    outcomes: dict[Rule, Outcome]


@dataclass(frozen=True)
class Conditions:
    """All that a timeline depends on, besides its effects and its length.

    Only the `phased` rules, which read the faults themselves, need their `phase` for what the symptoms do to them.
    """

    start: datetime
    busy: bool = True
    tenant: str = ""
    prompt_label: str = ""
    phase: Phase = ALIGNED
    phased: frozenset[Rule] = frozenset()

    def state(self, effects: Effects = ()) -> FleetState:
        return FleetState(self.busy, effects, self.start, self.prompt_label, phase=self.phase, tenant=self.tenant)


class Timelines:
    """The timelines of one site, kept for the scenarios that need them again.

    Each depends on its arguments alone, or a scenario's result would depend on those before it. So a longer healthy
    timeline never stands in for a shorter one, whose outcomes the timelines made from it still hold.
    """

    def __init__(
        self,
        rules: RuleSet,
        on_the_clock: list[Rule],
        jobs: list[Job],
        evaluator: RuleEngine,
        start: datetime,
        typical_nodes: Callable[[], Collection[str]],
        compare: Compare = Telemetry.differences,
        recall_changed: Recall | None = None,
    ) -> None:
        self._compare, self._recall_changed = compare, recall_changed
        is_large = any(len(job.fleet.parts("node")) >= large_fleet.LARGE_FROM for job in jobs)
        self._large = large_fleet.LargeFleet(rules, jobs, evaluator, typical_nodes) if is_large else None
        self._start = start
        self._rules = rules
        self._further_watch = further_watch(rules)
        self._on_the_clock = on_the_clock
        self._jobs = jobs
        self._evaluator = evaluator
        self._is_read = cache(rules.reads_metric)
        self._healthy = cache(self._evaluate_healthy)
        self._recent = lru_cache(maxsize=8)(self._evaluate)
        self._bases = lru_cache(maxsize=48)(self._evaluate)
        self._telemetries = WeakSet[Telemetry]()

    def forget_series(self) -> None:
        """The series of a large fleet that only some fault needed would add up over the scenarios. Outcomes stay."""
        if self._large:
            for telemetry in self._telemetries:
                telemetry.forget()
            for job in self._jobs:
                job.forget(self._is_read)

    def _telemetry(self, state: FleetState) -> Telemetry:
        self._telemetries.add(telemetry := Telemetry(self._jobs, state))
        return telemetry

    def of(self, effects: Effects, conditions: Conditions, until: float, base: Effects = ()) -> Timeline:
        """`base` is a part of the effects whose own timeline is needed too, so that only the rest cost anything."""
        conditions = conditions if self._on_the_clock else replace(conditions, start=self._start)
        if len(effects) > len(base):
            return self._recent(tuple(effects), conditions, until, tuple(base))
        if effects:
            return self._bases(tuple(effects), conditions, max(math.ceil(until / SPAN), 1) * SPAN, tuple(base))
        length = max(math.ceil((until + self._further_watch) / SPAN), 1) * SPAN
        usual = self._healthy(replace(conditions, prompt_label="", phase=ALIGNED, phased=frozenset()), length)
        if conditions.phase == ALIGNED:
            return usual
        # What fires with no fault is taken to do so at any phase.
        return Timeline(self._telemetry(replace(conditions, prompt_label="").state()), usual.outcomes)

    def of_some(self, rules: Collection[Rule], effects: Effects, conditions: Conditions, until: float) -> Outcomes:
        """Only these rules see the effects. Nothing is kept, as this is for long timelines that are needed once."""
        telemetry = self._telemetry(conditions.state(effects))
        known = self.of((), conditions, math.ceil(until / _LONG_SPAN) * _LONG_SPAN)
        touched = self._touched(telemetry, known.telemetry.state)
        changed = {rule: streams for rule, streams in touched.items() if rule in rules}
        return self._evaluate_again(changed, telemetry, until, known.outcomes)

    def streams_touched_by(self, effects: Effects) -> dict[Rule, list[Stream]]:
        return self._touched(self._telemetry(FleetState(True, effects)), FleetState(True))

    def expression(self, alert: Rule, effects: Effects, conditions: Conditions, until: float) -> Outcome:
        """Only about what the effects touch, if that is all that is needed."""
        telemetry = self._telemetry(conditions.state(effects))
        touched = self._touched(telemetry, conditions.state()).get(alert, []) if self._large else []
        return self._evaluator.expression(alert, telemetry, until, partition_for(alert, self._rules, touched))

    def rules_touched_by(self, effects: Effects) -> list[Rule]:
        """The alerts whose outcome these effects could change."""
        return self._with_their_readers(self.streams_touched_by(effects))

    def differences(self, timeline: Timeline, other: Timeline, until: float, unread_too: bool) -> list[Difference]:
        """The figures about a scrape itself are costly and say little, so they count only if a rule reads them."""

        def wanted(metric: str) -> bool:
            return (unread_too and not metric.startswith("scrape_")) or self._is_read(metric)

        return self._compare(timeline.telemetry, other.telemetry.state, until, wanted)

    def _evaluate(self, effects: Effects, conditions: Conditions, until: float, base: Effects) -> Timeline:
        telemetry, is_base = self._telemetry(conditions.state(effects)), len(base) == len(effects)
        known = self.of(() if is_base else base, conditions, until, () if is_base else base)
        changed = self._changed(telemetry, known.telemetry.state, until)
        if is_base and conditions.phase != ALIGNED:
            known = self.of(effects, replace(conditions, phase=ALIGNED, phased=frozenset()), until, base)
            changed = {rule: streams for rule, streams in changed.items() if rule in conditions.phased}
        return Timeline(telemetry, self._evaluate_again(changed, telemetry, until, known.outcomes))

    def _touched(self, telemetry: Telemetry, other: FleetState) -> dict[Rule, list[Stream]]:
        """For each alert, the series that it selects and that may not be as in the other state."""
        by_metric: dict[str, list[Stream]] = {"": []}  # a selector with no name may select any
        for stream in telemetry.touched_by(telemetry.state.differing(other), self._is_read):
            for metric in () if stream.series.uncollected else ("", stream.metric):
                by_metric.setdefault(metric, []).append(stream)
        touched = {
            rule: [
                stream
                for selector in self._rules.selectors(rule)
                for stream in by_metric.get(selector.metric, ())
                if selector.matches(stream.series.labels)
            ]
            for rule in self._rules.alerts
        }
        return {rule: streams for rule, streams in touched.items() if streams}

    def _changed(self, telemetry: Telemetry, other: FleetState, until: float) -> dict[Rule, list[Stream]]:
        """The same, for the alerts of which at least one series really differs. Only a large fleet needs which."""

        @cache
        def differs(stream: Stream) -> bool:
            return bool(difference(stream.sample(telemetry.state, 0, until), stream.sample(other, 0, until), ""))

        touched = cache(partial(self._touched, telemetry, other))

        def find() -> list[Rule]:
            return [rule for rule, own in touched().items() if any(map(differs, own))]

        changed = self._recall_changed(telemetry.state, other, until, find) if self._recall_changed else find()
        return {rule: touched()[rule] if self._large else [] for rule in changed}

    def _with_their_readers(self, rules: Collection[Rule]) -> list[Rule]:
        """These rules, and any that may read their ALERTS."""
        touched, readers = list(rules), [rule for rule in self._rules.alerts if self._rules.reads_alerts(rule)]
        for rule in touched:
            touched += [each for each in readers if each not in touched and self._rules.reads_alerts(each, rule.name)]
        return sorted(touched, key=lambda rule: rule.number)

    def _evaluate_again(
        self, changed: Mapping[Rule, list[Stream]], telemetry: Telemetry, until: float, known: Outcomes
    ) -> dict[Rule, Outcome]:
        """The other rules keep their known outcomes. A rule with no streams given is evaluated on the whole fleet."""
        affected = self._with_their_readers(changed)
        log.debug("evaluating over %s: %s", spoken(until), ", ".join(rule.name for rule in affected) or "no rule")
        found = self._large.outcomes(affected, changed, telemetry, until, known) if self._large else {}
        left = [rule for rule in affected if rule not in found]
        return self._evaluator.evaluate(left, telemetry, until, {**known, **found})

    def _evaluate_healthy(self, conditions: Conditions, length: float) -> Timeline:
        telemetry = self._telemetry(conditions.state())
        if conditions.start != self._start:
            usual = self._healthy(replace(conditions, start=self._start), length)
            on_the_clock: dict[Rule, list[Stream]] = {rule: [] for rule in self._on_the_clock}
            return Timeline(telemetry, self._evaluate_again(on_the_clock, telemetry, length, usual.outcomes))
        log.info("evaluating %d alerting rules over %s of a healthy fleet", len(self._rules.alerts), spoken(length))
        if not self._large:
            return Timeline(telemetry, self._evaluator.evaluate(self._rules.alerts, telemetry, length, {}))
        # Only the clock changes anything on a healthy fleet, so what is false for one span stays so.
        first = self._healthy(conditions, SPAN).outcomes if length > SPAN else {}
        quiet = {rule: each for rule, each in first.items() if not (each.true or rule in self._on_the_clock)}
        due = {rule: streams for rule, streams in self._large.typical(conditions.tenant).items() if rule not in quiet}
        return Timeline(telemetry, self._evaluate_again(due, telemetry, length, quiet))
