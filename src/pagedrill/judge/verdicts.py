"""From checks to verdicts. Fail outranks inconclusive, which outranks pass."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from pagedrill.model import catalogue
from pagedrill.model.contract import FRESHNESS, PAYLOAD, Clause, Contract
from pagedrill.model.durations import spoken
from pagedrill.model.results import ClauseResult, Finding, ScenarioResult

HANDED_OVER = "hand-over"
RANKS = ("fail", "inconclusive", "pass")


def notification_term(desk: str, channel: str) -> str:
    return f"{channel} to the {desk} desk"


def name_term(desk: str, name: str) -> str:
    return f"naming of the {name} to the {desk} desk"


def quiet_term(desk: str) -> str:
    return f"quiet of the {desk} desk"


def storm_term(desk: str) -> str:
    return f"number of pages to the {desk} desk"


def resolution_term(desk: str) -> str:
    return f"resolution to the {desk} desk"


def can_resolve(clause: Clause, fault: str) -> bool:
    """The page for a dead monitor is the outside watcher's to resolve."""
    return bool(clause.resolves_within) and fault != catalogue.MONITOR_DEAD


def _terms(clause: Clause, fault: str) -> list[str]:
    """What must be seen to hold, for each of a clause's faults, before the clause passes."""
    if clause.excludes:
        return [quiet_term(desk) for desk in clause.desks] + [HANDED_OVER] * bool(clause.handed_to)
    return [
        *(notification_term(desk, channel) for desk in clause.desks for channel in clause.requires),
        *(name_term(desk, name) for desk in clause.desks for name in clause.names),
        *(storm_term(desk) for desk in clause.desks if clause.max_pages),
        *(resolution_term(desk) for desk in clause.desks if can_resolve(clause, fault)),
    ]


def worst(findings: Iterable[Finding]) -> Finding | None:
    """The first finding of the worst kind."""
    return min(findings, key=lambda finding: RANKS.index(finding.verdict), default=None)


def promise(clause: Clause) -> str:
    faults, desks = ", ".join(clause.covers or clause.excludes), " and ".join(clause.desks)
    if clause.covers:
        return f"{faults}: {' and '.join(clause.requires)} to {desks} within {spoken(clause.within)}"
    handed = f", handed to {clause.handed_to}" if clause.handed_to else ""
    return f"{faults}: no {' or '.join(clause.forbids)} to {desks}{handed}"


def judge_clauses(contract: Contract, scenarios: Sequence[ScenarioResult]) -> list[ClauseResult]:
    """The contract's clauses, then each scenario that states expectations of its own."""
    results = [_judge(c.id, promise(c), scenarios, list(_unshown(c, scenarios))) for c in contract.clauses]
    promises = {PAYLOAD: "no prompt text in any notification"} if contract.payload else {}
    if contract.freshness:
        promises[FRESHNESS] = f"telemetry at most {spoken(contract.freshness.max_age)} old"
    for name, text in promises.items():
        checked = any(check.clause == name for scenario in scenarios for check in scenario.checks)
        results.append(_judge(name, text, scenarios, [] if checked else [f"No scenario checked {name}."]))
    known = {result.id for result in results}
    own = dict.fromkeys(check.clause for s in scenarios for check in s.checks if check.clause not in known)
    return results + [_judge(clause, "stated in the scenario's own steps", scenarios, []) for clause in own]


def _unshown(clause: Clause, scenarios: Sequence[ScenarioResult]) -> Iterator[str]:
    shown = {(c.fault, c.term) for scenario in scenarios for c in scenario.checks if c.clause == clause.id}
    attempted = {fault for s in scenarios if s.verdict != "out_of_scope" for fault in s.faults}
    if absent := [fault for fault in clause.faults if fault not in attempted]:
        yield f"No scenario showed {', '.join(absent)}."
    for fault in clause.faults:
        finished = any(s.finished and fault in s.faults for s in scenarios if s.verdict != "out_of_scope")
        if finished and (missing := [term for term in _terms(clause, fault) if (fault, term) not in shown]):
            yield f"No {fault} scenario checked the {missing[0]}."


def _judge(clause: str, text: str, scenarios: Sequence[ScenarioResult], unshown: list[str]) -> ClauseResult:
    findings = [check.finding for scenario in scenarios for check in scenario.checks if check.clause == clause]
    unfinished = [scenario.finding for scenario in scenarios if clause in scenario.clauses and not scenario.finished]
    failures = [finding for finding in findings if finding.verdict == "fail"]
    doubts = [finding for finding in findings if finding.verdict == "inconclusive"] + unfinished
    doubts += [Finding(None, reason) for reason in unshown]
    if failures or doubts:
        return ClauseResult(clause, text, "fail" if failures else "not_shown", list(dict.fromkeys(failures + doubts)))
    return ClauseResult(clause, text, "pass", list(dict.fromkeys(findings)))


def judge_run(clauses: Sequence[ClauseResult], doubts: Sequence[str]) -> Literal["accepted", "rejected", "incomplete"]:
    if any(clause.verdict == "fail" for clause in clauses):
        return "rejected"
    return "incomplete" if doubts or any(clause.verdict != "pass" for clause in clauses) else "accepted"


def untested_terms(contract: Contract) -> list[str]:
    """What no rehearsal can show, to be read beside the verdict."""
    terms = ["that real exporters are scraped and that a real pager rings"]
    if contract.freshness:
        terms.append("the measured age of telemetry (freshness is judged from configuration only)")
    if contract.inclusions(catalogue.MONITOR_DEAD):
        terms.append("that the outside watcher really pages when the heartbeat stops")
    if acting := [clause.id for clause in contract.clauses if clause.action]:
        terms.append(f"that the desk takes the agreed action ({', '.join(acting)})")
    return terms


def gaps(contract: Contract, scenarios: Sequence[ScenarioResult]) -> list[str]:
    """The faults that were drilled for, but that the contract does not mention."""
    faults = dict.fromkeys(fault for scenario in scenarios for fault in scenario.faults)
    return [fault for fault in faults if not contract.mentioning(fault)]
