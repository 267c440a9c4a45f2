"""The rules' outcomes for a fleet with some effects laid over it. Only what they touch is evaluated again."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache

from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.faults.fault import Effect
from pagedrill.model.faults.fleet_state import FleetState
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

    def of(
        self, effects: Effects, busy: bool, start: datetime, until: float, prompt_label: str, base: Effects = ()
    ) -> Timeline:
        """`base` is a part of the effects whose own timeline is needed too, so that only the rest cost anything."""
        start = start if self._on_the_clock else self._start
        if not effects:
            return self._healthy(busy, start, max(math.ceil((until + self._further_watch) / _SPAN), 1) * _SPAN)
        smaller = tuple(base) if len(base) < len(effects) else ()
        return self._recent(tuple(effects), busy, start, until, prompt_label, smaller)

    def differences(self, timeline: Timeline, other: Timeline, until: float, unread_too: bool) -> list[Difference]:
        """The figures about a scrape itself are costly and say little, so they count only if a rule reads them."""

        def wanted(metric: str) -> bool:
            return (unread_too and not metric.startswith("scrape_")) or self._is_read(metric)

        return timeline.telemetry.differences(other.telemetry.state, until, wanted)

    def _evaluate(
        self, effects: Effects, busy: bool, start: datetime, until: float, prompt_label: str, base: Effects
    ) -> Timeline:
        known = self.of(base, busy, start, until, prompt_label)
        telemetry = Telemetry(self._jobs, FleetState(busy, effects, start, prompt_label))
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

    def _evaluate_again(self, rules: list[Rule], telemetry: Telemetry, until: float, known: Timeline) -> Timeline:
        """These rules, and with them any that reads ALERTS. The others keep their known outcomes."""
        touched = set(rules)
        affected = [r for r in self._rules.alerts if r in touched or (rules and self._rules.reads_alerts(r))]
        log.debug("evaluating over %s: %s", spoken(until), ", ".join(rule.name for rule in affected) or "no rule")
        return Timeline(telemetry, self._evaluator.evaluate(affected, telemetry, until, known.outcomes))

    def _evaluate_healthy(self, busy: bool, start: datetime, length: float) -> Timeline:
        telemetry = Telemetry(self._jobs, FleetState(busy, start=start))
        if start != self._start:
            usual = self._healthy(busy, self._start, length)
            return self._evaluate_again(self._on_the_clock, telemetry, length, usual)
        log.info("evaluating %d alerting rules over %s of a healthy fleet", len(self._rules.alerts), spoken(length))
        return Timeline(telemetry, self._evaluator.evaluate(self._rules.alerts, telemetry, length, {}))
