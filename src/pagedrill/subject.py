"""The monitoring under test, loaded once for a run."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from pagedrill.api import Cluster, Injector
from pagedrill.binaries.locate import Say, locate_tools
from pagedrill.inputs.documents import load_document
from pagedrill.judge.paging import deliveries_to
from pagedrill.model.catalogue import HEALTHY_BASELINE
from pagedrill.model.contract import Contract
from pagedrill.model.durations import MINUTE
from pagedrill.model.errors import InputError, Unreproducible
from pagedrill.model.fault import Fault, NotApplicable
from pagedrill.model.history import History, Target
from pagedrill.model.site import Site
from pagedrill.targets.rehearsal.stage import Stage
from pagedrill.targets.rehearsal.target import Rehearsal

# Watching a little past a deadline tells a late page from none.
GRACE = 5 * MINUTE


class Subject:
    def __init__(
        self,
        site_file: Path,
        contract_file: Path | None,
        injectors: Sequence[Injector],
        say: Say,
        scratch: Path | None = None,
    ) -> None:
        document = load_document(Site, site_file)
        self.site = document.content
        self.name = self.site.name or site_file.resolve().parent.name
        if not (contract_file or self.site.contract):
            raise InputError(document.place(), "name the contract under 'contract', or with --drill-contract")
        contract_file = contract_file or document.file(self.site.contract, "contract")
        self.contract = load_document(Contract, contract_file).content
        self.tools = locate_tools(say)
        stage = Stage(document, self.contract, self.tools)
        self.target: Target = Rehearsal(stage, self.tools, scratch)
        instances = [instance for job in stage.jobs for instance in job.profile.instances(stage.fleet)]
        self.cluster = Cluster(stage.fleet, instances, self.contract.thresholds, self.site.customer_alerts.labels)
        self._injectors = injectors
        self._histories: dict[str, History] = {}

    def record(self, faults: Sequence[Fault], busy: bool, until: float) -> History:
        """A rehearsal gives the same history each time, so a control reuses that of its own scenario."""
        key = repr((faults, busy, until))
        if key not in self._histories:
            self._histories[key] = self.target.record(faults, busy, until)
        return self._histories[key]

    def window(self, fault: Fault) -> float:
        """How long the contract needs a fault to be watched, from its injection."""
        needs = [c.within + GRACE if c.covers else c.quiet_for for c in self.contract.mentioning(fault.id)]
        return fault.onset + max([fault.observe_for, *needs])

    def control(self, desk: str, channels: Collection[str]) -> str:
        """A contracted fault that does reach the desk, replayed apart; nothing if there is none."""
        for fault in self._contracted_faults(desk):
            with suppress(Unreproducible):
                if deliveries_to(self.record([fault], True, self.window(fault)), 0, desk, channels):
                    return fault.id
        return ""

    def _contracted_faults(self, desk: str) -> list[Fault]:
        faults = []
        for injector in self._injectors:
            with suppress(NotApplicable):
                faults.append(injector.build(self.cluster))
        return [
            fault
            for fault in faults
            if fault.id != HEALTHY_BASELINE
            and any(clause.covers or clause.handed_to == desk for clause in self.contract.mentioning(fault.id))
        ]
