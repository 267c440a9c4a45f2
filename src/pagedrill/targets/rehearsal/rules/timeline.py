"""The rules' outcomes for a fleet with some effects laid over it. Only what they touch is evaluated again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache

from pagedrill.model.durations import MINUTE
from pagedrill.model.faults.fault import Effect
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.simulation.scrape import Job
from pagedrill.simulation.telemetry import Difference, Telemetry
from pagedrill.targets.rehearsal.rules.evaluation import Evaluator
from pagedrill.targets.sandbox.flapping import further_watch
from pagedrill.targets.sandbox.rule_outcome import Outcome
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_SPAN = 15 * MINUTE  # healthy timelines come in multiples of this, so that most scenarios can share one


@dataclass(frozen=True)
class Timeline:
    telemetry: Telemetry
    outcomes: dict[Rule, Outcome]


class Timelines:
    def __init__(
        self, rules: RuleSet, on_the_clock: list[Rule], jobs: list[Job], evaluator: Evaluator, start: datetime
    ) -> None:
        self._start = start
        self._rules = rules
        self._further_watch = further_watch(rules)
        self._on_the_clock = on_the_clock
        self._jobs = jobs
        self._evaluator = evaluator
        self._healthy: dict[tuple[bool, datetime], tuple[float, Timeline]] = {}
        self._is_read = cache(rules.reads_metric)
        self._recent = lru_cache(maxsize=8)(self._evaluate)

    def of(self, effects: Sequence[Effect], busy: bool, start: datetime, until: float, prompt_label: str) -> Timeline:
        start = start if self._on_the_clock else self._start
        if not effects:
            return self._healthy_timeline(busy, start, until)
        return self._recent(tuple(effects), busy, start, until, prompt_label)

    def differences(
        self, timeline: Timeline, other: Timeline, until: float, unread_too: bool = False
    ) -> list[Difference]:
        """The figures about a scrape itself are costly and say little, so they count only if a rule reads them."""

        def wanted(metric: str) -> bool:
            return (unread_too and not metric.startswith("scrape_")) or self._is_read(metric)

        return timeline.telemetry.differences(other.telemetry.state, until, wanted)

    def _evaluate(self, effects: Sequence[Effect], busy: bool, start: datetime, until: float, label: str) -> Timeline:
        healthy = self._healthy_timeline(busy, start, until)
        telemetry = Telemetry(self._jobs, FleetState(busy, effects, start, label))
        differences = self.differences(Timeline(telemetry, {}), healthy, until)
        reading = self._rules.reading([each.signal for each in differences if not each.withheld])
        return Timeline(telemetry, self._again(reading, telemetry, until, healthy))

    def _again(self, rules: list[Rule], telemetry: Telemetry, until: float, known: Timeline) -> dict[Rule, Outcome]:
        touched = set(rules)
        affected = [
            rule for rule in self._rules.alerts if rule in touched or (rules and self._rules.reads_alerts(rule))
        ]
        return self._evaluator.evaluate(affected, telemetry, until, known.outcomes)

    def _healthy_timeline(self, busy: bool, start: datetime, until: float) -> Timeline:
        until += self._further_watch
        if (busy, start) not in self._healthy or self._healthy[busy, start][0] < until:
            ample = max(math.ceil(until / _SPAN), 1) * _SPAN
            telemetry = Telemetry(self._jobs, FleetState(busy, start=start))
            if start == self._start:
                outcomes = self._evaluator.evaluate(self._rules.alerts, telemetry, ample, {})
            else:
                outcomes = self._again(
                    self._on_the_clock, telemetry, ample, self._healthy_timeline(busy, self._start, ample)
                )
            self._healthy[busy, start] = ample, Timeline(telemetry, outcomes)
        return self._healthy[busy, start][1]
