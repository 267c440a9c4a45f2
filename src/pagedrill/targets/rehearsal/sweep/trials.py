"""One trial: a fault run at one moment and one phase, from the simulated fleet to the notifications."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from pagedrill.judge.paging import deliveries_to
from pagedrill.model.faults.phase import ALIGNED, Phase
from pagedrill.model.run.abilities import REHEARSAL
from pagedrill.model.run.history import Alert, Delivery, History
from pagedrill.model.run.plan import FaultRun
from pagedrill.model.run.promise import LONGEST_WAIT
from pagedrill.targets.rehearsal.cache.answers import CachedRouter
from pagedrill.targets.rehearsal.cache.store import Store
from pagedrill.targets.rehearsal.fault_run import RehearsedRun
from pagedrill.targets.rehearsal.operator_matchers import OperatorMatchers
from pagedrill.targets.rehearsal.routing.flush_audit import Routed
from pagedrill.targets.rehearsal.routing.missing_labels import UsualLabels
from pagedrill.targets.rehearsal.routing.replays import Replays
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.rehearsal.rules.timeline import Timelines
from pagedrill.targets.rehearsal.sweep.hours import Moment
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.targets.sandbox.rule_outcome import Episode
from pagedrill.vendor.notes import some
from pagedrill.vendor.rules.rule_set import Rule

_ROUTED_OF_A_RULE = 8
_RUNS_KEPT = 500


@dataclass(frozen=True)
class Tried:
    """A trial's history, and what the sweep needs to choose the next. Its alerts met these time `intervals`."""

    run: FaultRun
    moment: Moment
    history: History
    rehearsed: RehearsedRun
    intervals: frozenset[str]

    def told(self, index: int = 0) -> list[tuple[Alert, Delivery]]:
        """What brought one fault to a desk that has a deadline for it, earliest first."""
        history, owed = self.history, self.run.expectations.notifications
        due = [each for each in owed if each.injection == index and each.within]
        deliveries = [d for each in due for d in deliveries_to(history, index, each.desk, each.channels)]
        sent = [(history.alerts[number], d) for d in sorted(deliveries, key=lambda d: d.at) for number in d.alerts]
        return [(alert, delivery) for alert, delivery in sent if index in alert.causes]

    def rules_that_told(self, index: int = 0) -> list[Rule]:
        return list(dict.fromkeys(rule for alert, _ in self.told(index) if (rule := self.rehearsed.rule_of(alert))))

    def sources(self) -> set[str]:
        return {alert.source for index in range(len(self.run.faults)) for alert, _ in self.told(index)}

    def routes(self) -> set[str]:
        return {delivery.route for index in range(len(self.run.faults)) for _, delivery in self.told(index)}

    def least_allowed(self) -> float:
        return min(
            (each.allowed(self.history) for each in self.run.expectations.notifications if each.within), default=0
        )

    def fails_already(self) -> bool:
        """A clause that asks only for a share in time can bear a late trial."""
        lenient = {
            (each.injection, each.desk, each.channels)
            for each in self.run.expectations.notifications
            if each.promise and each.promise.on_time < 1
        }
        return bool(self.untold(in_time=True) - lenient)

    def still_awaited_until(self) -> float:
        """The deadline of a notification for which no rule has raised anything yet, and one still could."""
        history, deadlines = self.history, [0.0]
        for each in self.run.expectations.notifications:
            alerts, injection = history.caused_by(each.injection), history.injections[each.injection]
            is_raised = any(loss.reaches(each.desk, each.channels) for alert in alerts for loss in alert.losses)
            is_raised |= bool(deliveries_to(history, each.injection, each.desk, each.channels))
            if each.promise and self.rehearsed.rules_reading(each.injection) and not is_raised:
                deadlines.append(injection.onset + min(each.promise.deadline.shortest, LONGEST_WAIT))
        return max(deadlines)

    def untold(self, in_time: bool = False) -> set[tuple[int, str, tuple[str, ...]]]:
        """The notifications with a deadline that did not come, or did not come in time."""
        history = self.history
        return {
            (each.injection, each.desk, each.channels)
            for each in self.run.expectations.notifications
            if each.within
            if not any(
                not in_time or delivery.at <= history.injections[each.injection].onset + each.allowed(history)
                for delivery in deliveries_to(history, each.injection, each.desk, each.channels)
            )
        }


class Trials:
    """Runs trials on the real binaries."""

    def __init__(
        self,
        loaded: LoadedSite,
        timelines: Timelines,
        router: Router | None,
        operator: OperatorMatchers | None,
        store: Store | None = None,
    ) -> None:
        self._replays = router and Replays(router, (CachedRouter(router, loaded, store) if store else router).route)
        self._usual_labels = router and UsualLabels(loaded, router)
        self.loaded = loaded
        self.timelines = timelines
        self.router = router
        self._operator = operator
        self._runs: dict[Hashable, FaultRun] = {}

    def run(self, run: FaultRun, moment: Moment, phase: Phase = ALIGNED) -> Tried:
        """A distant deadline is waited for only if need be."""
        tried = self.run_once(run, moment, phase)
        until = tried.still_awaited_until()
        return self.run_once(replace(run, until=until), moment, phase) if until > tried.rehearsed.until else tried

    def run_once(self, run: FaultRun, moment: Moment, phase: Phase = ALIGNED) -> Tried:
        rehearsed = RehearsedRun(self.loaded, self.timelines, run, moment.at, phase)
        raised = list(rehearsed.alerts())
        alerts, routed = self._route(self._a_few(raised, run) if run.trial.scope == "wide" else raised, moment)
        deliveries = routed.deliveries
        unsimulated = [str(rule) for rule in self.loaded.fidelity.unsimulated_readers()]
        injections, unsent = rehearsed.injections(), self.loaded.unsent
        history = History(
            target=REHEARSAL,
            injections=injections,
            observed_until=max([rehearsed.until, *(delivery.at for delivery in deliveries)]),
            routed=self.router is not None,
            alerts=alerts,
            deliveries=deliveries,
            resolutions=routed.resolutions,
            leaks=routed.leaks,
            hour=moment.hour,
            feeds=self.loaded.feeds,
            why_not_started=unsent.detail if unsent and unsent.setback == "not_started" else "",
            prompt_planted_in=rehearsed.prompt_carriers(),
            assumptions=[
                *self.loaded.assumptions,
                *dict.fromkeys(text for fault in run.faults for text in fault.assumptions),
                *dict.fromkeys(f"For '{d.receiver}', {d.stand_in}." for d in deliveries if d.stand_in),
                *_about_shared_groups(alerts, deliveries),
                *_about_unsimulated(unsimulated),
            ],
            trial=run.trial,
        )
        self._runs.pop(_case(history), None)
        self._runs[_case(history)] = run
        if len(self._runs) > _RUNS_KEPT:
            del self._runs[next(iter(self._runs))]
        return Tried(run, moment, history, rehearsed, frozenset(routed.intervals))

    def run_behind(self, history: History) -> FaultRun | None:
        """For a history of the scenario that was recorded last."""
        return self._runs.get(_case(history))

    def _a_few(self, alerts: list[Alert], run: FaultRun) -> list[Alert]:
        """One page is all that a wide fault is owed, so a few alerts of each rule do, and those of its own node."""
        subject, seen = run.faults[0].subject, Counter[str]()
        kept = []
        for alert in alerts:
            seen[alert.source] += 1
            is_near = subject and any(part.node == subject.node for part in self.loaded.fleet.subject_of(alert.labels))
            kept += [alert] if is_near or seen[alert.source] <= _ROUTED_OF_A_RULE else []
        return kept

    def _route(self, alerts: list[Alert], moment: Moment) -> tuple[list[Alert], Routed]:
        if not (self._replays and self._usual_labels):
            return alerts, Routed()
        sent = [alert for alert in alerts if not alert.losses]
        episodes = [Episode(alert.labels, alert.annotations, alert.fired_at, alert.resolved_at) for alert in sent]
        routed = self._replays.route(episodes, moment.at, moment.hour.in_change_window)
        sent = [replace(alert, losses=routed.losses[index]) for index, alert in enumerate(sent)]
        sent = self._operator.noted_in(sent, routed.deliveries) if self._operator else sent
        return self._usual_labels.noted_in(sent) + [alert for alert in alerts if alert.losses], routed


def _case(history: History) -> Hashable:
    faults = [(each.summary, each.onset, each.repaired_at) for each in history.injections]
    return history.trial.place, history.trial.setting, *faults


def _about_shared_groups(alerts: list[Alert], deliveries: list[Delivery]) -> Iterator[str]:
    for delivery in deliveries:
        sent = [alerts[index] for index in delivery.alerts]
        standing = [alert for alert in sent if alert.fired_at < 0 and not alert.causes]
        if standing and any(alert.causes for alert in sent):
            yield f"{standing[0].name} always fires, so new alerts in its group are timed at their longest wait."
            return


def _about_unsimulated(rules: list[str]) -> Iterator[str]:
    if rules:
        yield f"These rules read series that no listed exporter gives here: {some(rules, 3)}."
