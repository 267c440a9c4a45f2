"""The results by fault: which desk was told, how each domain is covered, and what the wait for a page can cost."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pagedrill.judge.waivers import is_waived
from pagedrill.model.durations import HOUR
from pagedrill.model.faults.catalogue import CORE_DOMAINS, domain_of
from pagedrill.model.run.results import Check, Code, Run, ScenarioResult
from pagedrill.report.acceptance.clauses import after_the_onset, how_often_untold, shortfall, went_untold
from pagedrill.report.wording import by_domain

_WORST_FIRST = ("fail", "not_shown", "pass")
UNCONTRACTED = "out_of_scope"


@dataclass(frozen=True)
class Cell:
    """With no verdict, the contract says nothing of this fault and this desk."""

    verdict: str = ""
    text: str = ""


@dataclass(frozen=True)
class FaultRow:
    fault: str
    verdict: str
    clauses: Sequence[str]
    cells: Sequence[Cell]
    is_waived: bool
    scenario: ScenarioResult | None


@dataclass(frozen=True)
class Exposure:
    """GPU-hours from the onset to the page. With no `took`, no page came, and the loss has no bound."""

    fault: str
    took: float | None
    gpu_hours: float | None
    allowed: float


def fault_rows(run: Run) -> dict[str, list[FaultRow]]:
    faults = by_domain(run.metadata.contract.known_faults)
    return {domain: [_row(run, fault) for fault in own] for domain, own in faults.items()}


def tally(rows: Sequence[FaultRow]) -> Counter[str]:
    return Counter(row.verdict for row in rows)


def _row(run: Run, fault: str) -> FaultRow:
    verdicts = {clause.id: clause.faults[fault] for clause in run.clauses if fault in clause.faults}
    scenarios = [scenario for scenario in run.scenarios if fault in scenario.faults]
    checks = [check for check in run.checks if check.fault == fault and check.clause in verdicts]
    short = [clause for clause, verdict in verdicts.items() if verdict != "pass"]
    failing = [s for s in scenarios if any(c.fault == fault and c.finding.verdict == "fail" for c in s.checks)]
    return FaultRow(
        fault=fault,
        verdict=min(verdicts.values(), key=_WORST_FIRST.index) if verdicts else UNCONTRACTED,
        clauses=list(verdicts),
        cells=[_cell(run, fault, desk, checks, scenarios) for desk in run.metadata.contract.desks],
        is_waived=bool(short) and all(is_waived(run, clause, fault) for clause in short),
        scenario=next(iter(failing or scenarios), None),
    )


def _cell(run: Run, fault: str, desk: str, checks: Sequence[Check], scenarios: Sequence[ScenarioResult]) -> Cell:
    own = [check for check in checks if check.obligation and check.obligation.desk == desk]
    clauses = [c.id for c in run.metadata.contract.mentioning(fault) if desk in (*c.desks, c.handed_to)]
    sightings = [sighting for scenario in scenarios for sighting in scenario.sightings if sighting.fault == fault]
    got = sorted({audience.channel for each in sightings for audience in each.reached if audience.desk == desk})
    if not clauses:
        is_a_failure = "page" in got and any(check.finding.code == Code.WRONG_DESK for check in checks)
        return Cell("fail", "paged, wrongly") if is_a_failure else Cell("", f"got a {' and '.join(got)}" if got else "")
    if failed := [check for check in own if check.finding.verdict == "fail"]:
        return Cell("fail", "; ".join(dict.fromkeys(_outcomes(own))) or failed[0].term)
    is_unshown = any(c.faults[fault] == "not_shown" for c in run.clauses if c.id in clauses)
    if is_unshown or not own or any(check.finding.code for check in own) or not all(s.finished for s in scenarios):
        return Cell("not_shown", "not shown")
    return Cell("pass", "; ".join(dict.fromkeys(_outcomes(own))))


def _outcomes(checks: Sequence[Check]) -> Iterator[str]:
    duties = [(check.obligation, check) for check in checks if check.obligation]
    for channel in dict.fromkeys(obligation.channel for obligation, _ in duties if obligation.kind == "told"):
        own = [check for obligation, check in duties if (obligation.kind, obligation.channel) == ("told", channel)]
        late = any(check.finding.code == Code.LATE for check in own)
        if any(map(went_untold, own)):
            yield f"no {channel}{' in time' * late}{how_often_untold(own)}"
        elif times := [check.took for check in own if check.took is not None]:
            yield f"{channel} {'late, ' * late}{after_the_onset(max(times))}"
    told = {check.finding for obligation, check in duties if obligation.kind == "told"}
    failed = [check for check in checks if check.finding.verdict == "fail" and check.finding not in told]
    yield from map(shortfall, failed)
    if not (told or failed):
        yield from (
            {"quiet": "stayed quiet", "handed": "told"}[obligation.kind]
            for obligation, _ in duties
            if obligation.kind != "detail"
        )


def job_gpus(run: Run) -> int:
    return run.metadata.job_gpus or run.metadata.nodes * run.metadata.gpus_per_node


def exposures(run: Run) -> list[Exposure]:
    """For the faults that can stop a job and that the contract pages for, the worst first."""
    cases: dict[str, list[Exposure]] = {}
    for scenario in run.scenarios:
        for fault in scenario.faults:
            pages = [check for check in scenario.checks if check.fault == fault and _is_a_contracted_page(run, check)]
            if pages and domain_of(fault) in CORE_DOMAINS:
                cases.setdefault(fault, []).append(_exposure(fault, pages, job_gpus(run)))
    return sorted((min(own, key=_worst_first) for own in cases.values()), key=_worst_first)


def _worst_first(exposure: Exposure) -> tuple[bool, float]:
    return exposure.took is not None, -(exposure.took or 0)


def _is_a_contracted_page(run: Run, check: Check) -> bool:
    is_a_page = check.obligation and (check.obligation.kind, check.obligation.channel) == ("told", "page")
    return bool(is_a_page and run.metadata.contract.clause(check.clause)) and (
        went_untold(check) or check.took is not None
    )


def _exposure(fault: str, pages: Sequence[Check], gpus: int) -> Exposure:
    """Of a dual page, the first to arrive ends the wait."""
    allowed = gpus * min(check.obligation.period for check in pages if check.obligation) / HOUR
    by_desk: dict[str, list[float]] = {}
    for check in pages:
        by_desk.setdefault(check.obligation.desk if check.obligation else "", []).append(
            math.inf if check.took is None else check.took
        )
    if (took := min(map(max, by_desk.values()))) == math.inf:
        return Exposure(fault, None, None, allowed)
    return Exposure(fault, took, gpus * max(took, 0) / HOUR, allowed)
