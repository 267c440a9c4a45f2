"""The page of bids: one file with no scripts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pagedrill.judge.real_failures import RealFailures, real_failures
from pagedrill.model.errors import DrillError
from pagedrill.model.run.results import ClauseResult, Run
from pagedrill.report.acceptance.page_times import DEADLINE_AT, TimeRange, time_ranges
from pagedrill.report.bids.same_contract import differences
from pagedrill.report.cases import printable
from pagedrill.report.html_templates import templates_of
from pagedrill.report.storage.record import RECORD
from pagedrill.report.storage.verification import verified
from pagedrill.report.wording import VERDICTS, fault_names, percent

_MOST_DIFFERENCES = 20


@dataclass(frozen=True)
class Bid:
    """One vendor's run. `record` is the digest that its own report quotes."""

    name: str
    run: Run
    record: str
    clauses: dict[str, ClauseResult]
    times: Sequence[TimeRange]
    failures: RealFailures

    @property
    def counts(self) -> Counter[str]:
        return Counter(clause.verdict for clause in self.run.clauses)


def read_bids(folders: Sequence[Path]) -> list[Bid]:
    """Each folder is checked against its record, as a bid may have passed through its vendor's hands."""
    if len(folders) < 2:
        raise DrillError("give at least two run folders")
    found = [verified(each.parent if each.is_file() else each, tolerate_lost_reports=True) for each in folders]
    runs = [each.record.run for each in found]
    for folder, run in zip(folders[1:], runs[1:], strict=True):
        if lines := differences(runs[0].metadata.contract, run.metadata.contract):
            more = [f"and {len(lines) - _MOST_DIFFERENCES} more"] if lines[_MOST_DIFFERENCES:] else []
            heading = f"{folders[0]} and {folder} were judged by different contracts (a bare duration is in seconds):"
            advice = "Drill each vendor with the same --drill-contract."
            raise DrillError("\n  ".join([heading, *map(printable, lines[:_MOST_DIFFERENCES]), *more]) + f"\n{advice}")
    subjects = Counter(run.subject for run in runs)
    return [
        Bid(
            run.subject + (f" ({folder.resolve().name})" if subjects[run.subject] > 1 else ""),
            run,
            each.listed[RECORD],
            {clause.id: clause for clause in run.clauses},
            time_ranges(run),
            real_failures(run),
        )
        for folder, run, each in zip(folders, runs, found, strict=True)
    ]


def bids_html(bids: Sequence[Bid]) -> str:
    environment = templates_of(__package__)
    environment.filters |= {"percent": percent, "fault_names": fault_names}
    contract = bids[0].run.metadata.contract
    return environment.get_template("page.html").render(
        bids=bids,
        contract=contract,
        clauses={id: clause for bid in bids for id, clause in bid.clauses.items()},
        titles={clause.id: clause.title for clause in contract.clauses},
        VERDICTS=VERDICTS,
        DEADLINE_AT=DEADLINE_AT,
    )
