"""A scenario's steps and their checks as they happen, and the result that they add up to."""

import time
from collections.abc import Sequence

from pagedrill.judge import verdicts
from pagedrill.judge.coverage import rules_fired, sightings
from pagedrill.model.config.contract import Contract
from pagedrill.model.run.history import History
from pagedrill.model.run.results import Check, Finding, ScenarioPlan, ScenarioResult, StepResult, Verdict


class Ledger:
    def __init__(self, contract: Contract, plan: ScenarioPlan) -> None:
        self._contract = contract
        self._plan = plan
        self._steps: list[StepResult] = []
        self._evidence: dict[Finding, History] = {}
        self.beyond_contract = False  # a step looked for a fault in the contract, and did not find it

    @property
    def current_step(self) -> str:
        return self._steps[-1].text

    def begin_step(self, text: str) -> None:
        self._steps.append(StepResult(text, time.time()))

    def end_step(self, is_a_check: bool) -> None:
        step = self._steps[-1]
        step.stopped = time.time()
        finding = verdicts.worst(check.finding for check in step.checks)
        step.verdict = finding.verdict if finding else "out_of_scope" if is_a_check else "pass"

    def add(self, check: Check, evidence: History | None) -> None:
        if evidence:
            self._evidence.setdefault(check.finding, evidence)
        self._steps[-1].checks.append(check)

    def result(
        self, injected: list[str], played: Sequence[History], cut_short: tuple[Verdict, Finding] | None
    ) -> ScenarioResult:
        faults = list(dict.fromkeys(injected)) or self._plan.faults
        contracted = [clause.id for fault in faults for clause in self._contract.mentioning(fault)]
        verdict, finding = cut_short or self._conclusion(faults)
        failure = verdicts.worst(check.finding for check in self.checks)
        if cut_short and failure and failure.verdict == "fail":
            verdict, finding = "fail", failure
        clauses = [] if verdict == "out_of_scope" else contracted + [check.clause for check in self.checks]
        finished = verdict == "out_of_scope" or (not cut_short and verdict != "not_shown")
        if cut_short and self._steps and not self._steps[-1].stopped:
            self._steps[-1].stopped, self._steps[-1].verdict = time.time(), cut_short[0]
        history = self._evidence.get(finding) or next(iter(self._evidence.values()), None)
        return ScenarioResult(
            plan=self._plan,
            faults=faults,
            clauses=list(dict.fromkeys(clauses)),
            verdict=verdict,
            finding=finding,
            finished=finished,
            steps=self._steps,
            history=history,
            simulated_s=sum(each.observed_until for each in played),
            further=self._further_to(history) if history else [],
            sightings=sightings(played),
            fired=rules_fired(played),
            oldest_telemetry=max((each.oldest_telemetry for each in played), default=0),
            assumptions=list(dict.fromkeys(text for each in played for text in each.assumptions)),
        )

    def _further_to(self, deciding: History) -> list[History]:
        """The evidence for each other finding that is no pass, and for a repair if no such history shows one."""
        kept = {id(each): each for each in (deciding, *(h for finding, h in self._evidence.items() if finding.code))}
        further = list(kept.values())[1:]
        if not any(each.shows_a_repair for each in kept.values()):
            further += [each for each in self._evidence.values() if each.shows_a_repair][:1]
        return further

    def _conclusion(self, faults: list[str]) -> tuple[Verdict, Finding]:
        if finding := verdicts.worst(check.finding for check in self.checks):
            return finding.verdict, finding
        if self.beyond_contract:
            return "out_of_scope", Finding(None, f"The contract does not mention {', '.join(faults)}.")
        return "not_shown", Finding(None, "None of the scenario's steps had anything to check.")

    @property
    def checks(self) -> list[Check]:
        return [check for step in self._steps for check in step.checks]
