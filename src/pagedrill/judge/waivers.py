"""Which shortfalls the customer has agreed to live with. A waiver stands beside a verdict, and never changes it."""

from pagedrill.model.config.attestations import Waiver
from pagedrill.model.run.results import ClauseResult, Run


def in_force(run: Run) -> list[Waiver]:
    """On the day of the run, so that its report reads the same whenever it is built."""
    return [waiver for waiver in run.metadata.contract.waivers if run.metadata.started.date() <= waiver.expires]


def is_waived(run: Run, clause: str, fault: str) -> bool:
    return any(waiver.covers(clause, fault) for waiver in in_force(run))


def is_wholly_waived(run: Run, clause: ClauseResult) -> bool:
    short = [fault for fault, verdict in clause.faults.items() if verdict != "pass"] or [""]
    return clause.verdict != "pass" and all(is_waived(run, clause.id, fault) for fault in short)


def waiver_note(run: Run, clause: ClauseResult) -> str:
    own = [waiver for waiver in run.metadata.contract.waivers if waiver.clause == clause.id]
    if clause.verdict == "pass" or not own:
        return ""
    short = ["", *(fault for fault, verdict in clause.faults.items() if verdict != "pass")]
    fitting = [waiver for waiver in own if any(waiver.covers(clause.id, fault) for fault in short)]
    if current := [waiver.expires for waiver in fitting if waiver in in_force(run)]:
        return f"Waived {'' if is_wholly_waived(run, clause) else 'in part '}until {min(current)}"
    return f"Its waiver expired on {max(waiver.expires for waiver in fitting)}" if fitting else ""
