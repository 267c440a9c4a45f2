"""The rules' outcomes for a fleet with some faults in it. Only what the faults touch is evaluated again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pagedrill.model.durations import HOUR
from pagedrill.model.fault import Fault
from pagedrill.model.fleet import Fleet
from pagedrill.model.state import FleetState
from pagedrill.monitoring.rules import Rule, RuleSet
from pagedrill.targets.rehearsal.evaluation import Evaluator
from pagedrill.targets.rehearsal.outcome import Outcome
from pagedrill.targets.rehearsal.telemetry import Job, Telemetry


@dataclass(frozen=True)
class Timeline:
    telemetry: Telemetry
    outcomes: dict[Rule, Outcome]


class Timelines:
    def __init__(self, rules: RuleSet, jobs: list[Job], fleet: Fleet, evaluator: Evaluator) -> None:
        self._rules = rules
        self._jobs = jobs
        self._fleet = fleet
        self._evaluator = evaluator
        self._healthy: dict[bool, tuple[float, Timeline]] = {}

    def of(self, faults: Sequence[Fault], busy: bool, until: float) -> Timeline:
        healthy = self._healthy_timeline(busy, until)
        if not any(fault.effects for fault in faults):
            return healthy
        telemetry = Telemetry(self._jobs, self._fleet, FleetState(busy, faults))
        changed = [series for series, _ in telemetry.differences(healthy.telemetry.state, until) if not series.withheld]
        direct = {
            rule
            for rule in self._rules.alerts
            if any(selector.matches(series.labels) for selector in self._rules.selectors(rule) for series in changed)
        }
        affected = [
            rule for rule in self._rules.alerts if rule in direct or (direct and self._rules.reads_alerts(rule))
        ]
        return Timeline(telemetry, self._evaluator.evaluate(affected, telemetry, until, healthy.outcomes))

    def _healthy_timeline(self, busy: bool, until: float) -> Timeline:
        if busy not in self._healthy or self._healthy[busy][0] < until:
            ample = math.ceil(until / HOUR) * HOUR  # so that most scenarios can share one evaluation
            telemetry = Telemetry(self._jobs, self._fleet, FleetState(busy))
            self._healthy[busy] = (
                ample,
                Timeline(telemetry, self._evaluator.evaluate(self._rules.alerts, telemetry, ample, {})),
            )
        return self._healthy[busy][1]
