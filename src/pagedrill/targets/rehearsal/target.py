"""The rehearsal: faults go into a simulated fleet, and come out as a history of what the real binaries did."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pagedrill.judge.paging import deliveries_to
from pagedrill.model.errors import Unreproducible
from pagedrill.model.run.abilities import REHEARSAL
from pagedrill.model.run.history import Alert, Delivery, History, Proof
from pagedrill.model.run.plan import Control, FaultRun
from pagedrill.targets.progress import Progress
from pagedrill.targets.protocol import Target
from pagedrill.targets.rehearsal.fault_run import RehearsedRun
from pagedrill.targets.rehearsal.hours import YEAR_HOURS, Hours, Moment
from pagedrill.targets.rehearsal.operator_matchers import OperatorMatchers
from pagedrill.targets.rehearsal.routing.flush_audit import Routed
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.rehearsal.rules.evaluation import Evaluator
from pagedrill.targets.rehearsal.rules.timeline import Timelines
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.targets.sandbox.rule_outcome import Episode
from pagedrill.vendor.notes import some
from pagedrill.vendor.routing.time_intervals import read_intervals
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_WORTH_A_SECOND_CORE = 512  # GPUs


class Rehearsal(Target):
    """The vendor's files on real local binaries, in virtual time. A fault run always gives the same histories."""

    name = REHEARSAL

    def __init__(self, loaded: LoadedSite, scratch: Path | None, progress: Progress) -> None:
        tools = loaded.tools
        self.setup = replace(loaded.setup(), as_of=loaded.start.date())
        self._progress = progress
        self._recorded: dict[str, list[History]] = {}
        self._proofs: dict[tuple[str, tuple[str, ...]], list[Proof]] = {}
        self._loaded = loaded
        cores = 2 if len(loaded.fleet.parts("gpu")) >= _WORTH_A_SECOND_CORE else 1
        self._evaluator = evaluator = Evaluator(loaded.rules, loaded.prometheus.external_labels, tools, scratch, cores)
        self._timelines = Timelines(loaded.rules, loaded.clocks.alerts, loaded.jobs, evaluator, loaded.start)
        self._router = Router(*loaded.routing, tools.alertmanager, scratch, loaded.silences) if loaded.routing else None
        self._operator: OperatorMatchers | None = None
        if loaded.routing and loaded.routing[0].source.confined:
            self._operator = OperatorMatchers(*loaded.routing, tools.alertmanager, scratch)
        self._hours = Hours(
            loaded.start,
            read_intervals(loaded.routing[0]) if loaded.routing else {},
            loaded.change_windows,
            any(silence.planned for silence in loaded.silences),
            lambda: evaluator.hourly_states(loaded.clocks, loaded.start, YEAR_HOURS),
            loaded.clocks.dates,
        )

    @contextmanager
    def opened(self) -> Iterator[None]:
        with ExitStack() as stack:
            for part in (self._evaluator, self._router, self._operator):
                if part:
                    stack.callback(part.close)
            yield

    def vendor_rules(self) -> tuple[RuleSet, Callable[[Rule], str]]:
        return self._loaded.rules, lambda rule: str(rule.place)

    def record(self, run: FaultRun) -> list[History]:
        histories, controls = self._histories(run), run.expectations.controls if self._router else ()
        desks = {(control.desk, control.channels): None for control in controls}
        for desk in (desk for desk in desks if desk not in self._proofs):
            reaching = (each for each in controls if (each.desk, each.channels) == desk and self._reaches(each))
            self._proofs[desk] = [Proof(*desk, each.fault.id) for each in islice(reaching, 1)]
        proofs = [proof for desk in desks for proof in self._proofs[desk]]
        return [replace(history, proofs=proofs) for history in histories]

    def _reaches(self, control: Control) -> bool:
        with suppress(Unreproducible):
            histories = self._histories(FaultRun([control.fault], control.watch))
            return any(deliveries_to(history, 0, control.desk, control.channels) for history in histories)
        return False

    def _histories(self, run: FaultRun) -> list[History]:
        key = repr((tuple(run.faults), run.circumstances, float(run.until)))
        if key not in self._recorded:
            with self._progress.meanwhile(f"rehearsing {' and '.join(fault.summary for fault in run.faults)}"):
                self._recorded[key] = self._at_every_hour(run)
        return self._recorded[key]

    def _at_every_hour(self, run: FaultRun) -> list[History]:
        if run.circumstances.moment:
            return [self._history(run, self._hours.at(run.circumstances.moment))[0]]
        usual = self._hours.usual()
        history, intervals = self._history(run, usual)
        histories = {usual.at: history}
        # Another hour can raise other alerts, whose routes have time intervals of their own.
        while others := [moment for moment in self._hours.others(intervals) if moment.at not in histories]:
            histories[usual.at] = replace(history, hour=self._hours.at(usual.at).hour)
            for moment in others:
                histories[moment.at], met = self._history(run, moment)
                intervals |= met
        return list(histories.values())

    def _history(self, run: FaultRun, moment: Moment) -> tuple[History, set[str]]:
        """Also the time intervals on the routes that its alerts took."""
        rehearsed = RehearsedRun(self._loaded, self._timelines, run, moment.at)
        alerts, routed = self._route(list(rehearsed.alerts()), moment)
        deliveries = routed.deliveries
        unsimulated = [str(rule) for rule in self._loaded.fidelity.unsimulated_readers()]
        injections, unsent = rehearsed.injections(), self._loaded.unsent
        history = History(
            target=self.name,
            injections=injections,
            observed_until=max([rehearsed.until, *(delivery.at for delivery in deliveries)]),
            routed=self._router is not None,
            alerts=alerts,
            deliveries=deliveries,
            resolutions=routed.resolutions,
            leaks=routed.leaks,
            hour=moment.hour,
            feeds=[job.feed() for job in self._loaded.jobs],
            slack=rehearsed.slack(),
            why_not_started=unsent.detail if unsent and unsent.setback == "not_started" else "",
            prompt_planted_in=rehearsed.prompt_carriers(),
            assumptions=[
                *self._loaded.assumptions,
                *dict.fromkeys(text for fault in run.faults for text in fault.assumptions),
                *dict.fromkeys(f"For '{d.receiver}', {d.stand_in}." for d in deliveries if d.stand_in),
                *_about_shared_groups(alerts, deliveries),
                *_about_unsimulated(unsimulated),
            ],
        )
        return history, set(routed.intervals)

    def _route(self, alerts: list[Alert], moment: Moment) -> tuple[list[Alert], Routed]:
        if not self._router:
            return alerts, Routed()
        sent = [alert for alert in alerts if not alert.losses]
        episodes = [Episode(alert.labels, alert.annotations, alert.fired_at, alert.resolved_at) for alert in sent]
        routed = self._router.route(episodes, moment.at, moment.hour.in_change_window)
        sent = [replace(alert, losses=routed.losses[index]) for index, alert in enumerate(sent)]
        sent = self._operator.noted_in(sent, routed.deliveries) if self._operator else sent
        return sent + [alert for alert in alerts if alert.losses], routed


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
