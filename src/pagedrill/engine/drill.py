"""One scenario's way through the engine: plan, record, judge."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from pagedrill.api.cluster import Cluster, LeftOpen
from pagedrill.binaries.machine import breakdown_behind
from pagedrill.engine.features.gherkin import Scenario
from pagedrill.engine.planning.placing import everywhere, only_as_written
from pagedrill.engine.planning.planner import Planner, failed_assertion
from pagedrill.engine.session import Session
from pagedrill.engine.true_threshold import threshold_tried_in, true_threshold
from pagedrill.injectors import first_line, own_place
from pagedrill.judge.scenario import CutShort, Judged, conclude, judge_checks
from pagedrill.model.config.contract import STATED
from pagedrill.model.errors import CannotInject, DrillError, NotSteady, Unavailable, Unreproducible
from pagedrill.model.faults.fault import NotApplicable
from pagedrill.model.run.history import History
from pagedrill.model.run.plan import Recording
from pagedrill.model.run.results import (
    Check,
    Code,
    Finding,
    Reproducer,
    Reuse,
    ScenarioHeading,
    ScenarioResult,
    TrueThreshold,
)
from pagedrill.targets.protocol import Preview

log = logging.getLogger(__name__)

INTERRUPTED: CutShort = "inconclusive", Finding(Code.INTERRUPTED, "The run was interrupted before this scenario ended.")
SKIPPED: CutShort = "not_shown", Finding(None, "The scenario was skipped.")

_CODES = {Unavailable: Code.SOURCE_UNAVAILABLE, NotSteady: Code.NOT_STEADY}


class Drill:
    """One scenario. Call `prepare`, `run` and `result` in that order; what stops it early becomes its result.

    `bug` is an error in pagedrill or in a user's step that stopped it, for a caller that can show a traceback.
    """

    def __init__(self, session: Session, scenario: Scenario, heading: ScenarioHeading | None = None) -> None:
        self.heading = heading or scenario.heading
        self.scenario = scenario
        self._session = session
        self._subject = session.subject
        self._planner = self._new_planner(replace(self._where_it_applies(), left_open=LeftOpen()))
        self.plan = self._planner.plan
        self.previews: list[Preview] = []
        self.cut_short: CutShort | None = None
        self.bug: Exception | None = None
        self._recording = Recording(started=time.time())
        self._judged: list[Judged] = []
        self._reproducers: list[Reproducer] = []
        self._true_threshold: TrueThreshold | None = None
        self._reuse = Reuse()
        self._can_run = False
        self.steps_reached = 0  # how many of its steps come before the one that ends it

    @property
    def takes(self) -> float:
        """How much real time it usually needs."""
        return sum(preview.usual for preview in self.previews)

    def prepare(self) -> None:
        """Plan it, which contacts nothing. A step that is not pagedrill's is left to the caller."""
        with self._stopping():
            for step in self.scenario.steps:
                self.plan.steps.append(step)
                if add_to := self._session.vocabulary.meaning(step.kind, step.text):
                    add_to(self._planner)
                self.steps_reached += 1
        with self._stopping():  # the steps before one that cannot be planned are still checked
            self._planner.finish()
            # Nothing goes in if a later fault run cannot.
            self.previews = [self._subject.target.preview(run) for run in self.plan.every_run]
            self._can_run = True

    def run(self, at_a_glance: bool = False) -> None:
        """Record the plan on the target, and judge what was recorded. A pass `at_a_glance` proves nothing."""
        self._recording.started = time.time()
        if self._can_run:
            with self._stopping(), self._session.keeping(self.heading.id):
                self._record(at_a_glance)
            with self._stopping():
                for judged in judge_checks(self.plan, self._recording, self._subject.with_caveats):
                    self._judged.append(self._subject.with_advice(judged))
        self.steps_reached = min([self.steps_reached, *(each.step for each in self.plan.checks[len(self._judged) :])])

    def look_further(self) -> None:
        """Find what the report shows beside the verdict. None of it can change that, so a mishap only leaves it out."""
        subject, cluster = self._subject, replace(self._planner.cluster, left_open=LeftOpen())
        failed: dict[object, tuple[Check, History]] = {}
        for each in self._judged:
            if each.evidence and each.check.finding.verdict == "fail":
                failed.setdefault(each.check.finding.cause, (each.check, each.evidence))
        with suppress(Unreproducible, DrillError, OSError, NotApplicable):
            for check, history in failed.values():
                self._reproducers += subject.target.reproducers(check, history, subject.rulebook)
            if self.cut_short is not SKIPPED and (threshold := threshold_tried_in(self.scenario, subject)):
                self._true_threshold = true_threshold(threshold, subject, cluster, self._planned_on)

    def result(self) -> ScenarioResult:
        recording = replace(self._recording, stopped=time.time())
        result = conclude(self._subject.contract, self.heading, self.plan, recording, self._judged, self.cut_short)
        self._reuse += self._subject.target.end_scenario()
        log.info("%s: %s", result.title, result.finding.code or result.verdict)
        return replace(result, reproducers=self._reproducers, true_threshold=self._true_threshold, reuse=self._reuse)

    def stop(self, error: BaseException) -> None:
        """End the scenario for this reason. Of a bug's text, only that of a user's own is safe to report."""
        self.cut_short = _expected(error)
        if self.cut_short:  # only here are a remote worker's folders known
            self.cut_short = self._session.redacted(self.cut_short)
            return
        where = own_place(error)
        said = f": {first_line(error)}" if where and not isinstance(error, OSError) else ""
        finding = Finding(Code.UNSUPPORTED, f"The scenario stopped on {type(error).__name__}{said}{where}.")
        self.cut_short, self.bug = ("inconclusive", finding), error if isinstance(error, Exception) else None

    def fail_step(self, number: int, error: AssertionError) -> None:
        """A Then step that the caller ran itself does not hold."""
        step = self.plan.steps[number]
        check = Check(STATED + self.heading.title, "", str(step), failed_assertion(step, error))
        self._judged.append(Judged(number, check))
        self.cut_short = "inconclusive", Finding(Code.UNSUPPORTED, "An assertion ended the scenario.")

    def _where_it_applies(self) -> Cluster:
        """The usual node, unless the scenario can happen, or is promised, only on another type of node."""
        usual, vocabulary = self._subject.cluster, self._session.vocabulary
        others = [usual.fleet.number_of(node.node) for node in usual.fleet.one_of_each_type]
        possible = None
        for number in [usual.node_number, *others] if len(others) > 1 else ():
            planner = self._new_planner(replace(usual, node_number=number, left_open=LeftOpen()))
            try:
                for step in self.scenario.steps:
                    if step.kind != "then" and (add_to := vocabulary.meaning(step.kind, step.text)):
                        add_to(planner)
            except NotApplicable:
                continue
            except Exception:  # `prepare` meets it again, and reports it
                break
            if planner.is_promised_here():
                return planner.cluster
            possible = possible or planner.cluster
        return possible or usual

    def _new_planner(self, cluster: Cluster) -> Planner:
        return Planner(self._subject, self._session.controls, self.heading.title, cluster)

    def _planned_on(self, cluster: Cluster, steps: int | None = None) -> Planner:
        """With its first `steps`, or with all."""
        planner = self._new_planner(cluster)
        for step in self.scenario.steps[:steps]:
            planner.plan.steps.append(step)
            if add_to := self._session.vocabulary.meaning(step.kind, step.text):
                add_to(planner)
        planner.finish()
        return planner

    def _record(self, at_a_glance: bool) -> None:
        plan, target, recording = self.plan, self._subject.target, self._recording
        plan_on = partial(self._planned_on, steps=self.steps_reached)
        swept = only_as_written(plan) if at_a_glance else everywhere(self._planner, plan_on)
        self._planner.keep_checks_for([run for runs in swept.values() for run in runs])
        for repaired, runs in swept.items():
            recording.histories[repaired] = [history for run in runs for history in target.record(run)]
        if plan.retention:
            recording.kept = target.kept(plan.retention)
        for desk in plan.rotas:
            recording.rotas[desk] = target.on_call_gaps(desk)

    @contextmanager
    def _stopping(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.stop(error)


def _expected(error: BaseException) -> CutShort | None:
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    if isinstance(error, CannotInject | NotApplicable):
        return "not_shown" if isinstance(error, CannotInject) else "out_of_scope", Finding(None, str(error))
    if breakdown := breakdown_behind(error):
        return "inconclusive", Finding(Code.BREAKDOWN, str(breakdown), breakdown.remedy)
    if isinstance(error, Unreproducible):
        code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), Code.UNSUPPORTED)
        return "inconclusive", Finding(code, str(error))
    return None
