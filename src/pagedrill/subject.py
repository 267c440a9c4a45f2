"""The monitoring under test, loaded once for a run."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pagedrill.api import Cluster, Injector
from pagedrill.binaries.locate import Say, locate_tools
from pagedrill.inputs.documents import load_document
from pagedrill.judge.paging import deliveries_to
from pagedrill.model.catalogue import DOMAINS
from pagedrill.model.contract import Contract
from pagedrill.model.durations import MINUTE
from pagedrill.model.errors import InputError, Unreproducible
from pagedrill.model.fault import Fault, NotApplicable
from pagedrill.model.history import History, Target
from pagedrill.model.setting import Setting
from pagedrill.model.site import Site
from pagedrill.targets.rehearsal.stage import Stage
from pagedrill.targets.rehearsal.target import Rehearsal

# Watching a little past a deadline tells a late page from none.
GRACE = 5 * MINUTE

# Nearly all monitoring pages for these, so the search for a control seldom goes further.
_LIKELY_CONTROLS = ("exporter_killed", "gpu_xid")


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
        self.cluster = Cluster(
            stage.fleet,
            [instance for job in stage.jobs for instance in job.instances],
            self.contract.thresholds,
            self.site.customer_alerts.labels,
            self.contract.fatal_xids,
            bool(self.contract.change_windows),
            stage.struck_node,
        )
        self._injectors = injectors
        self._histories: dict[str, Sequence[History]] = {}
        self._controls: dict[tuple[str, ...], str] = {}

    def record(self, faults: Sequence[Fault], setting: Setting, until: float) -> Sequence[History]:
        """A rehearsal gives the same histories each time, so a control reuses those of its own scenario."""
        key = repr((tuple(faults), setting, float(until)))
        if key not in self._histories:
            self._histories[key] = self.target.record(faults, setting, until)
        return self._histories[key]

    def window(self, fault: Fault) -> float:
        """How long the contract needs a fault to be watched, from the first injection."""
        needs = [c.within + GRACE if c.covers else c.quiet_for for c in self.contract.mentioning(fault.id)]
        resolved = 0 if fault.repaired_at is None else fault.repaired_at + self.resolves_within(fault) + GRACE
        return max(fault.onset + max([fault.observe_for, *needs]), resolved)

    def resolves_within(self, fault: Fault) -> float:
        return max((clause.resolves_within for clause in self.contract.inclusions(fault.id)), default=0)

    def control(self, desk: str, channels: Collection[str]) -> str:
        """A contracted fault that does reach the desk, replayed apart; nothing if there is none."""
        if (key := (desk, *channels)) not in self._controls:
            self._controls[key] = next((f.id for f in self._candidates(desk) if self._reaches(f, desk, channels)), "")
        return self._controls[key]

    def _reaches(self, fault: Fault, desk: str, channels: Collection[str]) -> bool:
        with suppress(Unreproducible):
            histories = self.record([fault], Setting(), self.window(fault))
            return any(deliveries_to(history, 0, desk, channels) for history in histories)
        return False

    def _candidates(self, desk: str) -> list[Fault]:
        contracted = [
            fault
            for fault in self.default_faults()
            if (fault.effects or fault.alerts) and DOMAINS.get(fault.id) != "Nothing is wrong"
            if any(clause.covers or clause.handed_to == desk for clause in self.contract.mentioning(fault.id))
        ]
        return sorted(contracted, key=lambda fault: fault.id not in _LIKELY_CONTROLS)

    def default_faults(self) -> Iterator[Fault]:
        for injector in self._injectors:
            # A user's injector may need a value from its wording.
            with suppress(NotApplicable, Unreproducible, TypeError):
                built = injector.build(self.cluster)
                yield from [built] if isinstance(built, Fault) else built[:1]
