"""One scenario: the faults that it injects, and the contract's terms that its steps check.

A failed check does not end the scenario, so one run shows everything that is wrong.
"""

import time
from collections.abc import Iterator, Sequence
from functools import partial

from pagedrill.judge import verdicts
from pagedrill.judge.freshness import stays_fresh
from pagedrill.judge.naming import names_component
from pagedrill.judge.paging import handed_over, no_other_desk_paged, notified_in_time
from pagedrill.judge.quiet import stayed_quiet
from pagedrill.model.catalogue import HEALTHY_BASELINE
from pagedrill.model.contract import FRESHNESS, Clause
from pagedrill.model.errors import Unreproducible, did_you_mean
from pagedrill.model.fault import Fault
from pagedrill.model.history import History
from pagedrill.model.results import Check, Finding, ScenarioPlan, ScenarioResult, StepResult, Verdict
from pagedrill.subject import GRACE, Subject


class Drill:
    def __init__(self, subject: Subject, plan: ScenarioPlan) -> None:
        self.subject = subject
        self.busy = True
        self._plan = plan
        self._faults: list[Fault] = []
        self._steps: list[StepResult] = []
        self._history: History | None = None
        self._until = 0.0
        # What the scenario's own steps expect, as a clause for each fault that they apply to.
        self._stated: list[Clause] = []
        self._beyond_contract = False

    def begin_step(self, text: str) -> None:
        self._steps.append(StepResult(text, time.time()))

    def end_step(self, is_a_check: bool) -> None:
        step = self._steps[-1]
        step.stopped = time.time()
        finding = verdicts.worst(check.finding for check in step.checks)
        step.verdict = finding.verdict if finding else "out_of_scope" if is_a_check else "pass"

    def inject(self, fault: Fault) -> None:
        self._faults.append(fault)

    def expect_contracted_notifications(self) -> None:
        for index, clause in self._clauses():
            for desk in clause.desks if clause.covers else ():
                for channel in clause.requires:
                    self._notified(index, clause, desk, channel)
            if clause.handed_to:
                self._add(index, clause, verdicts.HANDED_OVER, handed_over(self._record(), index, clause.handed_to))

    def expect_notification(self, desk: str, channel: str, within: float) -> None:
        stated = self._state(desk, covers=("*",), within=within, requires=(channel,))
        self._record(within + GRACE)
        for index, clause in self._clauses(stated):
            if clause.covers and desk in clause.desks and channel in clause.requires:
                self._notified(index, clause, desk, channel)

    def expect_names(self, names: Sequence[str] | None = None) -> None:
        """With no names given, each clause's own. Others are the scenario's expectation, not the contract's."""
        for index, clause in self._clauses(*self._stated):
            channel = "page" if "page" in clause.requires else clause.requires[0]
            for desk in clause.desks if clause.covers else ():
                for name in clause.names if names is None else names:
                    finding = names_component(self._record(), index, desk, channel, clause.within, name)
                    owner = clause if name in clause.names else clause.model_copy(update={"id": self._own_clause_id})
                    self._add(index, owner, verdicts.name_term(desk, name), finding)

    def expect_no_other_desk(self) -> None:
        clauses = list(self._clauses(*self._stated))
        for index, clause in clauses:
            if clause.covers:
                related = [other for number, other in clauses if number == index]
                expected = {desk for c in related for desk in (c.desks if c.covers else [c.handed_to])}
                self._add(index, clause, "no other desk", no_other_desk_paged(self._record(), index, expected))
        self.expect_contracted_quiet()

    def expect_contracted_quiet(self) -> None:
        for index, clause in self._clauses():
            for desk in clause.desks if clause.excludes else ():
                self._quiet(index, clause, desk)

    def expect_quiet(self, desk: str, period: float) -> None:
        stated = self._state(desk, excludes=("*",), quiet_for=period)
        self._record(period)
        for index, clause in self._clauses(stated):
            if clause.excludes and desk in clause.desks:
                self._quiet(index, clause, desk)

    def expect_freshness(self) -> None:
        promised = self.subject.contract.freshness
        if promised and (self._checks or not self._beyond_contract):
            self._steps[-1].checks.append(
                Check(FRESHNESS, "", FRESHNESS, stays_fresh(self._record(), promised.max_age))
            )

    def result(self, cut_short: tuple[Verdict, Finding] | None = None) -> ScenarioResult:
        faults = list(dict.fromkeys(fault.id for fault in self._faults)) or self._plan.faults
        contracted = [clause.id for fault in faults for clause in self.subject.contract.mentioning(fault)]
        verdict, finding = cut_short or self._conclusion(faults)
        failure = verdicts.worst(check.finding for check in self._checks)
        if cut_short and failure and failure.verdict == "fail":
            verdict, finding = "fail", failure
        clauses = [] if verdict == "out_of_scope" else contracted + [check.clause for check in self._checks]
        finished = verdict == "out_of_scope" or (not cut_short and verdict != "not_shown")
        if cut_short and self._steps and not self._steps[-1].stopped:
            self._steps[-1].stopped, self._steps[-1].verdict = time.time(), cut_short[0]
        return ScenarioResult(
            self._plan, faults, list(dict.fromkeys(clauses)), verdict, finding, finished, self._steps, self._history
        )

    def _conclusion(self, faults: list[str]) -> tuple[Verdict, Finding]:
        if finding := verdicts.worst(check.finding for check in self._checks):
            return finding.verdict, finding
        if self._beyond_contract:
            return "out_of_scope", Finding(None, f"The contract does not mention {', '.join(faults)}.")
        return "not_shown", Finding(None, "None of the scenario's steps had anything to check.")

    @property
    def _checks(self) -> list[Check]:
        return [check for step in self._steps for check in step.checks]

    @property
    def _own_clause_id(self) -> str:
        return f"scenario: {self._plan.title}"

    def _state(self, desk: str, **terms: object) -> Clause:
        desks = self.subject.contract.desks
        if desk not in desks:
            raise Unreproducible(f"The contract has no desk '{desk}'{did_you_mean(desk, desks)}")
        self._stated.append(Clause.model_construct(id=self._own_clause_id, desk=(desk,)).model_copy(update=terms))
        return self._stated[-1]

    def _clauses(self, *stated: Clause) -> Iterator[tuple[int, Clause]]:
        if not self._faults:
            raise Unreproducible("The scenario injects nothing; add a step such as 'When nothing goes wrong for 1h'.")
        for index, fault in enumerate(self._faults):
            contracted = self.subject.contract.mentioning(fault.id)
            self._beyond_contract |= not contracted
            yield from ((index, clause) for clause in (*stated, *contracted))

    def _record(self, after_onset: float = 0) -> History:
        faults = self._faults or [Fault(HEALTHY_BASELINE, "a healthy cluster")]
        self._until = max(self._until, *(max(self.subject.window(f), f.onset + after_onset) for f in faults))
        self._history = self.subject.record(faults, self.busy, self._until)
        return self._history

    def _notified(self, index: int, clause: Clause, desk: str, channel: str) -> None:
        finding = notified_in_time(self._record(), index, desk, channel, clause.within)
        self._add(index, clause, verdicts.notification_term(desk, channel), finding)

    def _quiet(self, index: int, clause: Clause, desk: str) -> None:
        control = partial(self.subject.control, desk, clause.forbids)
        finding = stayed_quiet(self._record(), index, desk, clause.forbids, clause.quiet_for, control)
        self._add(index, clause, verdicts.quiet_term(desk), finding)

    def _add(self, index: int, clause: Clause, term: str, finding: Finding) -> None:
        self._steps[-1].checks.append(Check(clause.id, self._faults[index].id, term, finding))
