"""One scenario: the contract's terms that its steps check.

A failed check does not end the scenario, so one run shows everything that is wrong.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pagedrill.judge import service, verdicts
from pagedrill.judge.after_the_page import no_storm, resolved_in_time
from pagedrill.judge.freshness import stays_fresh
from pagedrill.judge.naming import names_action, names_component
from pagedrill.judge.paging import READ_BY_PEOPLE, handed_over, no_other_desk_paged, notified_in_time
from pagedrill.judge.payload import no_prompt_leaks
from pagedrill.judge.quiet import stayed_quiet
from pagedrill.judge.worst_case import allowing_for_the_hour, is_excused, share_like, worst_of
from pagedrill.ledger import Ledger
from pagedrill.model.config.contract import FRESHNESS, ON_CALL, PAYLOAD, RETENTION, STATED, Clause
from pagedrill.model.errors import CannotInject, Unreproducible, did_you_mean
from pagedrill.model.faults.expectations import Expectations, ExpectedNotification, ExpectedQuiet
from pagedrill.model.faults.fault import NotApplicable
from pagedrill.model.run.history import History, Proof
from pagedrill.model.run.results import Check, Code, Finding, Obligation, ScenarioPlan, ScenarioResult, Verdict
from pagedrill.model.run.service_facts import ROTA_AHEAD
from pagedrill.model.spelling import as_known
from pagedrill.script import Script
from pagedrill.subject import GRACE, Subject

if TYPE_CHECKING:
    from pagedrill.targets.staging import StagingCluster

Judge = Callable[[History], Finding]


class Drill:
    def __init__(self, subject: Subject, plan: ScenarioPlan) -> None:
        self.subject = subject
        self.script = Script(subject)
        self._plan = plan
        self.ledger = Ledger(subject.contract, plan)
        # What the scenario's own steps expect, as a clause for each fault that they apply to.
        self._stated: list[Clause] = []

    def expect_contracted_notifications(self) -> None:
        for index, clause in self._clauses():
            for desk in clause.desks if clause.covers else ():
                for channel in clause.requires:
                    self._notified(index, clause, desk, channel)
                self._taken_up(index, clause, desk)
            if clause.handed_to:
                self._handed_over(index, clause)

    def expect_notification(self, desk: str, channel: str, within: float) -> None:
        desk = self._declared(desk)
        stated = self._state(desk, covers=("*",), within=within, requires=(channel,))
        self.script.watch_for(within + GRACE)
        for index, clause in self._clauses(stated):
            if clause.covers and desk in clause.desks and channel in clause.requires:
                self._notified(index, clause, desk, channel)

    def expect_names(self, names: Sequence[str] | None = None) -> None:
        """With no names given, each clause's own. Others are the scenario's expectation, not the contract's."""
        for index, clause, desk in self._covered(*self._stated):
            for name in clause.names if names is None else names:
                judge = partial(names_component, name=name)
                if name == "action":
                    judge = partial(names_action, agreed=clause.action)
                owner = clause if name in clause.names else clause.model_copy(update={"id": self._own_clause_id})
                self._of_the_page(index, owner, desk, verdicts.name_term(desk, name), judge)

    def expect_no_storm(self) -> None:
        for index, clause, desk in self._covered():
            if clause.max_pages:
                judge = partial(no_storm, most=clause.max_pages)
                self._of_the_page(index, clause, desk, verdicts.storm_term(desk), judge)

    def expect_resolution(self) -> None:
        for index, clause, desk in self._covered():
            if verdicts.can_resolve(clause, self.script.fault_ids[index]):
                judge = partial(resolved_in_time, limit=clause.resolves_within)
                due = ExpectedNotification(index, desk, (clause.main_channel,), clause.within, resolves=True)
                self.script.need(Expectations((due,), resolves_within=clause.resolves_within))
                repaired = self.script.histories(repairing=index)
                self._of_the_page(index, clause, desk, verdicts.resolution_term(desk), judge, repaired)

    def expect_no_other_desk(self) -> None:
        clauses = list(self._clauses(*self._stated))
        for index, clause in clauses:
            if clause.covers:
                related = [other for number, other in clauses if number == index]
                expected = {desk for c in related for desk in (c.desks if c.covers else [c.handed_to])}
                judge = partial(no_other_desk_paged, index=index, expected=expected)
                self._check(clause.id, self.script.fault_ids[index], "no other desk", judge)
        self.expect_contracted_quiet()

    def expect_contracted_quiet(self) -> None:
        for index, clause in self._clauses():
            for desk in clause.desks if clause.excludes else ():
                self._quiet(index, clause, desk)

    def expect_quiet_within_threshold(self) -> None:
        for index, clause, desk in self._covered():
            harmless = {"forbids": (clause.main_channel,), "quiet_for": clause.within}
            self._quiet(index, clause.model_copy(update=harmless), desk)

    def expect_quiet(self, desk: str, period: float) -> None:
        desk = self._declared(desk)
        stated = self._state(desk, excludes=("*",), quiet_for=period)
        self.script.watch_for(period, patiently=True)
        for index, clause in self._clauses(stated):
            if clause.excludes and desk in clause.desks:
                self._quiet(index, clause, desk)

    def expect_freshness(self) -> None:
        promised = self.subject.contract.freshness
        if promised and (self.script.was_played or not self.ledger.beyond_contract):
            oldest_first = sorted(self.script.histories(), key=lambda history: -history.oldest_telemetry)
            self._check(FRESHNESS, "", FRESHNESS, partial(stays_fresh, max_age=promised.max_age), oldest_first)

    def expect_no_prompt(self) -> None:
        if not (label := self.script.setting.prompt_label):
            raise Unreproducible("No prompt text was planted; add 'Given prompt text has got into the telemetry'.")
        judge = partial(no_prompt_leaks, label=label)
        # A fault that no rule reads can leak nothing, so it counts only if that is so of them all.
        telling = [h for h in self.script.histories() if judge(h).code not in (Code.NO_CONTROL, Code.NOT_WITNESSED)]
        self._check(PAYLOAD, "", PAYLOAD, judge, telling)

    def expect_retention(self) -> None:
        if not (promised := self.subject.contract.retention):
            raise NotApplicable("The contract promises no retention.")
        if cluster := self._running_cluster():
            finding = service.kept_long_enough(cluster.kept(promised.at_least), promised.at_least)
            self.ledger.add(Check(RETENTION, "", RETENTION, finding), None)

    def expect_rota(self) -> None:
        if not (desks := self.subject.contract.on_call):
            raise NotApplicable("The contract lists no desk under on_call.")
        for desk in desks:
            if cluster := self._running_cluster():
                finding = service.always_on_call(desk, cluster.on_call_gaps(desk), ROTA_AHEAD)
                self.ledger.add(Check(ON_CALL, "", f"rota of the {desk} desk", finding), None)

    def expect(self, judge: Judge) -> None:
        """A check of the user's own."""

        def checked(history: History) -> Finding:
            if not isinstance(finding := judge(history), Finding):
                raise Unreproducible(f"The check '{self.ledger.current_step}' returned no Finding.")
            return finding

        self.script.need(Expectations(own_checks=True))
        self._check(self._own_clause_id, "", self.ledger.current_step, checked)

    def own_assertion_failed(self, said: str) -> None:
        finding = Finding(Code.OWN_CHECK, f"'{self.ledger.current_step}' does not hold: {said}")
        self.ledger.add(Check(self._own_clause_id, "", self.ledger.current_step, finding), None)

    def result(self, cut_short: tuple[Verdict, Finding] | None = None) -> ScenarioResult:
        return self.ledger.result(self.script.all_fault_ids, self.script.played, cut_short)

    @property
    def _own_clause_id(self) -> str:
        return STATED + self._plan.title

    def _running_cluster(self) -> "StagingCluster | None":
        if not self.subject.staging:
            raise CannotInject("Only --drill-target=staging can check this.")
        return None if self.script.is_foreseeing else self.subject.staging

    def _declared(self, typed: str) -> str:
        desks = self.subject.contract.desks
        if (desk := as_known(typed, desks)) not in desks:
            raise Unreproducible(f"The contract has no desk '{desk}'{did_you_mean(desk, desks)}")
        return desk

    def _state(self, desk: str, **terms: object) -> Clause:
        self._stated.append(Clause.model_construct(id=self._own_clause_id, desk=(desk,)).model_copy(update=terms))
        return self._stated[-1]

    def _clauses(self, *stated: Clause) -> Iterator[tuple[int, Clause]]:
        if not self.script.fault_ids:
            raise Unreproducible("The scenario injects nothing; add a step such as 'When nothing goes wrong for 1h'.")
        for index, fault in enumerate(self.script.fault_ids):
            contracted = self.subject.contract.mentioning(fault)
            self.ledger.beyond_contract |= not contracted
            yield from ((index, clause) for clause in (*stated, *contracted))

    def _covered(self, *stated: Clause) -> Iterator[tuple[int, Clause, str]]:
        return (
            (index, clause, desk) for index, clause in self._clauses(*stated) if clause.covers for desk in clause.desks
        )

    def _notified(self, index: int, clause: Clause, desk: str, channel: str) -> None:
        judge = partial(notified_in_time, index=index, desk=desk, channel=channel, within=clause.within)
        self.script.need(Expectations((ExpectedNotification(index, desk, (channel,), clause.within),)))
        obligation = Obligation("told", desk, channel, clause.within)
        self._owed(index, clause, verdicts.notification_term(desk, channel), judge, obligation)

    def _taken_up(self, index: int, clause: Clause, desk: str) -> None:
        """Only a real pager has people behind it."""
        judges: dict[str, Callable[..., Finding]] = {
            "acknowledged_within": partial(service.acknowledged, limit=clause.acknowledged_within),
            "escalates_within": partial(service.escalated, limit=clause.escalates_within),
            "bridge": service.has_bridge,
        }
        for key, term in verdicts.response_terms(clause, desk).items() if self.subject.staging else ():
            longest = max(clause.acknowledged_within, clause.escalates_within)
            self.script.need(
                Expectations((ExpectedNotification(index, desk, (clause.main_channel,), clause.within, longest),))
            )
            self._of_the_page(index, clause, desk, term, judges[key])

    def _handed_over(self, index: int, clause: Clause) -> None:
        """It has no deadline, so a route that is muted at some hours only delays it."""
        judge = partial(handed_over, index=index, desk=clause.handed_to)
        self.script.need(Expectations((ExpectedNotification(index, clause.handed_to, READ_BY_PEOPLE),)))
        judged = [(h, h.injections[index].summary, judge(h).code) for h in self.script.histories()]
        told = {case for _, case, code in judged if code is None}
        counted = [history for history, case, code in judged if not (code == Code.MUTED and case in told)]
        obligation = Obligation("handed", clause.handed_to)
        self._check(clause.id, self.script.fault_ids[index], verdicts.HANDED_OVER, judge, counted, obligation)

    def _quiet(self, index: int, clause: Clause, desk: str) -> None:
        self.script.need(Expectations(quiets=(ExpectedQuiet(index, desk, clause.forbids, clause.quiet_for),)))

        def judge(history: History) -> Finding:
            if history.routed and not history.is_live and (fault := self.subject.control(desk, clause.forbids)):
                history = replace(history, proofs=[Proof(desk, clause.forbids, fault)])
            return stayed_quiet(history, index, desk, clause.forbids, clause.quiet_for)

        obligation = Obligation("quiet", desk, clause.forbids[0], clause.quiet_for)
        self._check(clause.id, self.script.fault_ids[index], verdicts.quiet_term(desk), judge, obligation=obligation)

    def _of_the_page(
        self,
        index: int,
        clause: Clause,
        desk: str,
        term: str,
        judge: Callable[..., Finding],
        histories: Sequence[History] = (),
    ) -> None:
        """A term about the clause's main notification to the desk."""
        self.script.need(Expectations((ExpectedNotification(index, desk, (clause.main_channel,), clause.within),)))
        bound = partial(judge, index=index, desk=desk, channel=clause.main_channel, within=clause.within)
        self._owed(index, clause, term, bound, Obligation("detail", desk, clause.main_channel), histories)

    def _owed(
        self,
        index: int,
        clause: Clause,
        term: str,
        judge: Judge,
        obligation: Obligation,
        histories: Sequence[History] = (),
    ) -> None:
        """Something that a desk is owed. If a change window excuses it throughout, the term itself is not shown."""
        histories = histories or self.script.histories()
        if all(is_excused(history, index) for history in histories):
            term += " in a change window"

        def fairly(history: History) -> Finding:
            return allowing_for_the_hour(history, index, clause.within, judge(history))

        self._check(clause.id, self.script.fault_ids[index], term, fairly, histories, obligation)

    def _check(
        self,
        clause: str,
        fault: str,
        term: str,
        judge: Judge,
        histories: Sequence[History] = (),
        obligation: Obligation | None = None,
    ) -> None:
        if judged := [(history, judge(history)) for history in histories or self.script.histories()]:
            history, finding = worst_of(judged)
            share = share_like(finding, fault, judged)
            self.ledger.add(Check(clause, fault, term, self.subject.with_a_caveat(finding), obligation, share), history)
