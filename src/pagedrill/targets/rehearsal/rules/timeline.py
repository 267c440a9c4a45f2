"""The rules' outcomes for a fleet with some effects laid over it. Only what they touch is evaluated again."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, lru_cache

from pagedrill.model.durations import HOUR, MINUTE, spoken
from pagedrill.model.faults.fault import Effect
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.faults.phase import ALIGNED, Phase
from pagedrill.simulation.scrape import Job, Stream
from pagedrill.simulation.telemetry import Difference, Telemetry, difference
from pagedrill.targets.rehearsal.rules.evaluation import Evaluator
from pagedrill.targets.sandbox.fidelity import further_watch
from pagedrill.targets.sandbox.rule_outcome import Outcome
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

log = logging.getLogger(__name__)

_SPAN = 15 * MINUTE  # healthy timelines come in multiples of this, so that most scenarios can share one

Effects = Sequence[Effect]


@dataclass(frozen=True)
class Timeline:
    """The series of a fleet in one state, and what each rule made of them."""

    telemetry: Telemetry
    outcomes: dict[Rule, Outcome]


@dataclass(frozen=True)
class Conditions:
    """All that a timeline depends on, besides its effects and its length."""

    start: datetime
    busy: bool = True
    tenant: str = ""
    prompt_label: str = ""
    phase: Phase = ALIGNED

    def state(self, effects: Effects = ()) -> FleetState:
        return FleetState(self.busy, effects, self.start, self.prompt_label, phase=self.phase, tenant=self.tenant)


class Timelines:
    """The timelines of one site, kept for the scenarios that need them again.

    Each depends on its arguments alone, or a scenario's result would depend on those before it. So a longer healthy
    timeline never stands in for a shorter one, whose outcomes the timelines made from it still hold.
    """

    def __init__(
        self, rules: RuleSet, on_the_clock: list[Rule], jobs: list[Job], evaluator: Evaluator, start: datetime
    ) -> None:
        self._start = start
        self._rules = rules
        self._further_watch = further_watch(rules)
        self._on_the_clock = on_the_clock
        self._jobs = jobs
        self._evaluator = evaluator
        self._is_read = cache(rules.reads_metric)
        self._healthy = cache(self._evaluate_healthy)
        self._recent = lru_cache(maxsize=8)(self._evaluate)

    def of(self, effects: Effects, conditions: Conditions, until: float, base: Effects = ()) -> Timeline:
        """`base` is a part of the effects whose own timeline is needed too, so that only the rest cost anything."""
        conditions = conditions if self._on_the_clock else replace(conditions, start=self._start)
        if effects:
            return self._recent(tuple(effects), conditions, until, tuple(base) if len(base) < len(effects) else ())
        length = max(math.ceil((until + self._further_watch) / _SPAN), 1) * _SPAN
        usual = self._healthy(replace(conditions, prompt_label="", phase=ALIGNED), length)
        if conditions.phase == ALIGNED:
            return usual
        # What fires with no fault is taken to do so at any phase.
        return Timeline(Telemetry(self._jobs, replace(conditions, prompt_label="").state()), usual.outcomes)

    def expression(self, alert: Rule, effects: Effects, conditions: Conditions, until: float) -> Outcome:
        return self._evaluator.expression(alert, Telemetry(self._jobs, conditions.state(effects)), until)

    def rules_touched_by(self, effects: Effects) -> list[Rule]:
        """The alerts whose outcome these effects could change."""
        telemetry, healthy = Telemetry(self._jobs, FleetState(True, effects)), FleetState(True)
        return self._with_their_readers(self._reading(telemetry, healthy, HOUR))

    def differences(self, timeline: Timeline, other: Timeline, until: float, unread_too: bool) -> list[Difference]:
        """The figures about a scrape itself are costly and say little, so they count only if a rule reads them."""

        def wanted(metric: str) -> bool:
            return (unread_too and not metric.startswith("scrape_")) or self._is_read(metric)

        return timeline.telemetry.differences(other.telemetry.state, until, wanted)

    def _evaluate(self, effects: Effects, conditions: Conditions, until: float, base: Effects) -> Timeline:
        known = self.of(base, conditions, until)
        telemetry = Telemetry(self._jobs, conditions.state(effects))
        return self._evaluate_again(self._reading(telemetry, known.telemetry.state, until), telemetry, until, known)

    def _reading(self, telemetry: Telemetry, other: FleetState, until: float) -> list[Rule]:
        """The alerts that select a series which is not as in the other state. One such series is enough for each."""
        by_metric: dict[str, list[Stream]] = {"": []}  # a selector with no name may select any
        for stream in telemetry.touched_by(telemetry.state.differing(other), self._is_read):
            for metric in () if stream.series.uncollected else ("", stream.metric):
                by_metric.setdefault(metric, []).append(stream)

        @cache
        def differs(stream: Stream) -> bool:
            return bool(difference(stream.sample(telemetry.state, 0, until), stream.sample(other, 0, until), ""))

        return [
            rule
            for rule in self._rules.alerts
            if any(
                selector.matches(stream.series.labels) and differs(stream)
                for selector in self._rules.selectors(rule)
                for stream in by_metric.get(selector.metric, ())
            )
        ]

    def _with_their_readers(self, rules: list[Rule]) -> list[Rule]:
        """These rules, and any that may read their ALERTS."""
        touched, readers = list(rules), [rule for rule in self._rules.alerts if self._rules.reads_alerts(rule)]
        for rule in touched:
            touched += [each for each in readers if each not in touched and self._rules.reads_alerts(each, rule.name)]
        return sorted(touched, key=lambda rule: rule.number)

    def _evaluate_again(self, rules: list[Rule], telemetry: Telemetry, until: float, known: Timeline) -> Timeline:
        """The other rules keep their known outcomes."""
        affected = self._with_their_readers(rules)
        log.debug("evaluating over %s: %s", spoken(until), ", ".join(rule.name for rule in affected) or "no rule")
        return Timeline(telemetry, self._evaluator.evaluate(affected, telemetry, until, known.outcomes))

    def _evaluate_healthy(self, conditions: Conditions, length: float) -> Timeline:
        telemetry = Telemetry(self._jobs, conditions.state())
        if conditions.start != self._start:
            usual = self._healthy(replace(conditions, start=self._start), length)
            return self._evaluate_again(self._on_the_clock, telemetry, length, usual)
        log.info("evaluating %d alerting rules over %s of a healthy fleet", len(self._rules.alerts), spoken(length))
        return Timeline(telemetry, self._evaluator.evaluate(self._rules.alerts, telemetry, length, {}))
