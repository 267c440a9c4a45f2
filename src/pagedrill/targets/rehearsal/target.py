"""The rehearsal: faults go into a simulated fleet, and come out as a history of what the real binaries did."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pagedrill.judge.paging import deliveries_to
from pagedrill.model.durations import HOUR, MINUTE
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.fault import Change, Fault
from pagedrill.model.run.abilities import REHEARSAL
from pagedrill.model.run.history import History, Proof
from pagedrill.model.run.plan import Control, FaultRun
from pagedrill.model.run.results import Check, Reproducer, Reuse
from pagedrill.model.run.trial import PlaceClass, plural
from pagedrill.rulebook.rulebook import Rulebook
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.progress import Progress
from pagedrill.targets.protocol import Target
from pagedrill.targets.rehearsal.backdated_alerts import BackdatedAlerts
from pagedrill.targets.rehearsal.cache.answers import CachedEvaluator, CachedMatches
from pagedrill.targets.rehearsal.cache.store import Store
from pagedrill.targets.rehearsal.grafana_doubts import with_grafanas_doubts
from pagedrill.targets.rehearsal.operator_matchers import OperatorMatchers
from pagedrill.targets.rehearsal.reproducers.choice import Reproducers
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.rehearsal.rules.evaluation import Evaluator
from pagedrill.targets.rehearsal.rules.timeline import Timelines
from pagedrill.targets.rehearsal.rules.vmalert_evaluation import VmalertEvaluator
from pagedrill.targets.rehearsal.sweep.hours import YEAR_HOURS, Hours
from pagedrill.targets.rehearsal.sweep.label_tests import tests_by_rule
from pagedrill.targets.rehearsal.sweep.minutes import WEEK_MINUTES
from pagedrill.targets.rehearsal.sweep.places import Places
from pagedrill.targets.rehearsal.sweep.sizes import sizes_between_bands
from pagedrill.targets.rehearsal.sweep.sweep import Sweep
from pagedrill.targets.rehearsal.sweep.trials import Trials
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.vendor.routing.time_intervals import read_intervals
from pagedrill.vendor.rules.clock_rules import Clocks
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_WORTH_A_SECOND_CORE = 512  # GPUs


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """A large fleet has millions of objects that last, and Python would keep searching them all for garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000, 20, 20)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class Rehearsal(Target):
    """The vendor's files on real local binaries, in virtual time. A fault run always gives the same histories."""

    name = REHEARSAL

    def __init__(
        self, loaded: LoadedSite, scratch: Path | None, progress: Progress, store: Store | None = None
    ) -> None:
        tools = loaded.tools
        self._store = store
        self.setup = replace(loaded.setup(), as_of=loaded.start.date())
        self._progress = progress
        self._proofs: dict[tuple[str, tuple[str, ...]], list[Proof]] = {}
        self._loaded = loaded
        self._reproducers = Reproducers(loaded, scratch)
        cores = 2 if len(loaded.fleet.parts("gpu")) >= _WORTH_A_SECOND_CORE else 1
        evaluator = Evaluator(loaded.rules, loaded.prometheus.external_labels, tools, scratch, cores)
        self._backdated: BackdatedAlerts | None = None
        if loaded.victoriametrics:
            evaluator = VmalertEvaluator(evaluator, loaded.rules, tools, loaded.victoriametrics, scratch, cores)
            self._backdated = loaded.routing and BackdatedAlerts(loaded.rules, loaded.routing[0])
        self._evaluator = evaluator
        tests = tests_by_rule(loaded)
        self._places = places = Places(loaded, tests, evaluator.expanded)
        cached = CachedEvaluator(evaluator, loaded, store) if store else None
        timelines = Timelines(
            loaded.rules,
            loaded.clocks.alerts,
            loaded.jobs,
            cached or evaluator,
            loaded.start,
            places.typical_nodes,
            cached.differences if cached else Telemetry.differences,
            cached.changed if cached else None,
        )
        matches = CachedMatches(loaded, store) if store and loaded.routing else None
        self._router = loaded.routing and Router(*loaded.routing, tools.alertmanager, scratch, loaded.silences, matches)
        self._operator: OperatorMatchers | None = None
        if loaded.routing and loaded.routing[0].source.confined:
            self._operator = OperatorMatchers(*loaded.routing, tools.alertmanager, scratch)
        hours = Hours(
            loaded.start,
            read_intervals(loaded.routing[0]) if loaded.routing else {},
            loaded.change_windows,
            any(silence.planned for silence in loaded.silences),
            lambda: evaluator.clock_states(loaded.clocks, loaded.start, HOUR, YEAR_HOURS),
            loaded.clocks.dates,
            loaded.holiday_years,
        )
        self.trials = Trials(loaded, timelines, self._router, self._operator, store)
        self._sweep = Sweep(
            self.trials,
            hours,
            tests,
            lambda rule: evaluator.clock_states(Clocks(loaded.rules, [rule]), loaded.start, MINUTE, WEEK_MINUTES),
            places.classes,
        )

    @contextmanager
    def opened(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(seldom_collecting())
            for part in (self._evaluator, self._router, self._operator, self._store):
                if part:
                    stack.callback(part.close)
            yield

    @property
    def loaded(self) -> LoadedSite:
        return self._loaded

    @property
    def router(self) -> Router | None:
        return self._router

    def vendor_rules(self) -> tuple[RuleSet, Callable[[Rule], str]]:
        return self._loaded.rules, lambda rule: str(rule.place)

    def reproducers(self, check: Check, history: History, rulebook: Rulebook) -> list[Reproducer]:
        return list(filter(None, [self._reproducers.of(check, history, self.trials.run_behind(history), rulebook)]))

    def end_scenario(self) -> Reuse:
        self.trials.timelines.forget_series()
        return self._store.take_reuse() if self._store else Reuse()

    def rule_files(self) -> dict[str, str]:
        return self._reproducers.rule_files

    def place_classes(self, kind: str) -> list[PlaceClass]:
        with self._progress.meanwhile(f"working out which {plural(kind)} the monitoring treats alike"):
            return self._places.classes(kind)

    def sizes_to_try(self, faults: Sequence[Fault], threshold: float) -> list[float]:
        ramps = [each for fault in faults for each in fault.effects if isinstance(each, Change) and each.over]
        return sizes_between_bands(self.trials.timelines.rules_touched_by(ramps), self._loaded.rules, threshold)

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
        with self._progress.meanwhile(f"rehearsing {' and '.join(fault.summary for fault in run.faults)}"):
            histories = self._sweep.histories(run)
        if self._loaded.grafana and self._loaded.routing:
            histories = [
                with_grafanas_doubts(history, self._loaded.rules, self._loaded.routing[0]) for history in histories
            ]
        return list(map(self._backdated.noted_in, histories)) if self._backdated else histories
