"""The monitoring under test, loaded once for a run."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pagedrill.api import Cluster, Injector
from pagedrill.binaries.locate import Say, locate_tools
from pagedrill.files.digests import noting
from pagedrill.files.documents import load_agreement, name_of
from pagedrill.judge.guesses import minding_guesses
from pagedrill.judge.paging import deliveries_to
from pagedrill.model.durations import MINUTE
from pagedrill.model.errors import Place, Unreproducible
from pagedrill.model.faults.catalogue import DOMAINS, HARMLESS
from pagedrill.model.faults.circumstances import Circumstances, start_on
from pagedrill.model.faults.expectations import Control
from pagedrill.model.faults.fault import Event, Fault, NotApplicable
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.run.history import LAB, REHEARSAL, STAGING, History, Target
from pagedrill.model.run.metadata import VendorAlert
from pagedrill.model.run.results import Finding
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.rehearsal.target import Rehearsal
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.vendor.credentials import secrets_in
from pagedrill.vendor.rules.alert_review import reviewed
from pagedrill.vendor.rules.rule_requirements import QUERY_OFFSET
from pagedrill.vendor.rules.rule_set import Rule
from pagedrill.vendor.version_requirements import Use

if TYPE_CHECKING:
    from pagedrill.targets.live.target import LiveTarget
    from pagedrill.targets.staging import StagingCluster

# Watching a little past a deadline tells a late page from none.
GRACE = 5 * MINUTE

# Nearly all monitoring pages for these, so the search for a control seldom goes further.
_LIKELY_CONTROLS = ("exporter_killed", "gpu_xid")


class Subject:
    """`live` and `staging` are the target again, if it is one of those."""

    def __init__(
        self,
        site_file: Path,
        contract_file: Path | None,
        injectors: Sequence[Injector],
        say: Say,
        scratch: Path | None = None,
        target: str = REHEARSAL,
        as_of: date | None = None,
    ) -> None:
        self.as_of = as_of or datetime.now(UTC).date()
        self.start = start_on(self.as_of)
        with noting() as self.files_read:
            self._load(site_file, contract_file, say, scratch, target)
        self._injectors = injectors
        self._histories: dict[str, Sequence[History]] = {}
        self._controls: dict[tuple[str, ...], str] = {}

    def _load(self, site_file: Path, contract_file: Path | None, say: Say, scratch: Path | None, target: str) -> None:
        document, promised = load_agreement(site_file, contract_file)
        self.site_file, self.site = site_file, document.content
        self.name = name_of(document)
        self.contract_file, self.contract, self.terms = promised.path, promised.content, promised.tree
        self._loaded: LoadedSite | None = None
        self.target: Target
        self.live: LiveTarget | None = None
        self.staging: StagingCluster | None = None
        self.versions: dict[str, str] = {}
        # The live targets are imported only when they are used, which spares every rehearsal the time.
        if target == STAGING:
            from pagedrill.targets import staging

            self.target = self.live = self.staging = staging.StagingCluster(document, self.contract, self.name, say)
            fleet, jobs, struck_node = self.live.live_site.fleet, self.live.live_site.jobs, 2
        else:
            tools = locate_tools(say, self.site.versions.stated)
            self.versions = tools.versions()
            self._loaded = loaded = LoadedSite(document, self.contract, tools, self.as_of)
            fleet, jobs, struck_node = loaded.fleet, loaded.jobs, loaded.struck_node
            if target == LAB:
                from pagedrill.targets.lab.target import Lab

                if loaded.prometheus.query_offset and not QUERY_OFFSET.works_on(tools.prometheus.version):
                    raise Use(QUERY_OFFSET, Place(loaded.prometheus.path or site_file, 0)).error(tools.prometheus)
                self.target = self.live = Lab(document, self.contract, loaded, tools, scratch, say)
            else:
                self.target = Rehearsal(loaded, tools, scratch)
        self.nodes = len(fleet.parts("node")) if self._loaded else self.site.fleet.nodes
        self.cluster = Cluster(
            fleet,
            [instance for job in jobs for instance in job.instances],
            self.contract.thresholds,
            self.site.customer_alerts.labels,
            self.contract.fatal_xids,
            bool(self.contract.change_windows),
            struck_node,
            "customer_alerts" in self.site.model_fields_set,
        )
        self._jobs = jobs

    @property
    def secrets(self) -> list[str]:
        """Those in the vendor's files, and those that the site has the drill read from its environment."""
        found = [os.environ.get(name, "") for name in _variables(self.site.model_dump())]
        if loaded := self._loaded:
            trees = [loaded.routing and loaded.routing[0].tree, *(file.tree for file in loaded.rule_files)]
            found += [*loaded.prometheus.secrets, *secrets_in(trees)]
        return found + list(self.live.live_site.config.secrets if self.live else ())

    @property
    def doubts(self) -> list[str]:
        """What keeps a run from being accepted, whatever its scenarios show."""
        guesses = ", ".join(self.site.assumed)
        unconfirmed = f"The site still lists these guesses under `assumed`; confirm each, and delete it: {guesses}."
        # On staging, a version that is only assumed matters only to the canary.
        emulated = bool(self.site.staging and self.site.staging.uses_canary)
        doubts = [
            doubt for job in self._jobs if emulated or job.profile.settings.version for doubt in job.profile.doubts
        ]
        doubts = self._loaded.doubts if self._loaded else [*(self.staging.doubts if self.staging else ()), *doubts]
        return [*doubts, unconfirmed] if guesses else doubts

    def with_a_caveat(self, finding: Finding) -> Finding:
        """A failure may be the doing of a version that is not the vendor's, or of a guess about a receiver it names."""
        finding = self._loaded.caveats.softened(finding) if self._loaded else finding
        return minding_guesses(finding, self.site.assumed)

    def vendor_alerts(self) -> list[VendorAlert] | None:
        """From the vendor's files or, on staging, from the Prometheus that a scenario asked."""
        source: Callable[[Rule], str]
        if self._loaded:
            rules, source = self._loaded.rules, lambda rule: str(rule.place)
        elif self.live and not self.live.loaded_rules.is_empty:
            rules, source = self.live.loaded_rules.rules, self.live.loaded_rules.source
        else:
            return None
        # Some of DCGM's series are born with the first XID.
        state = FleetState(True, [Event(self.cluster.fleet.parts("gpu")[0], "xid", 79)])
        telemetry = Telemetry(self._jobs, state)
        return [reviewed(rule, rules, source(rule), telemetry.why_ungiven) for rule in rules.alerts]

    def begin_scenario(self) -> None:
        """A rehearsal gives the same histories each time, but a live scenario must be seen anew."""
        if self.live:
            self._histories.clear()

    def record(self, faults: Sequence[Fault], setting: Circumstances, until: float) -> Sequence[History]:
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
        if (key := (desk, *channels)) not in self._controls:
            candidates = self._candidates(desk, self.cluster)
            self._controls[key] = next((f.id for f in candidates if self._reaches(f, desk, channels)), "")
        return self._controls[key]

    def with_controls(self, setting: Circumstances) -> Circumstances:
        """Live controls are those that the contract sends to that very desk, on another node than the event's."""
        cluster = self.cluster.elsewhere() if len(self.cluster.fleet.parts("node")) > 1 else self.cluster
        controls = [
            Control(desk, channels, fault, fault.onset + 2 * (clause.within or clause.quiet_for))
            for desk, channels in dict.fromkeys((quiet.desk, quiet.channels) for quiet in setting.expectations.quiets)
            for fault in self._candidates(desk, cluster)
            for clause in self.contract.mentioning(fault.id)
            if clause.handed_to == desk
            or (clause.covers and desk in clause.desks and set(clause.requires) & {*channels})
        ]
        controls.sort(key=lambda control: (control.fault.id != "gpu_xid", control.fault.id not in _LIKELY_CONTROLS))
        return replace(setting, expectations=replace(setting.expectations, controls=tuple(controls)))

    def _reaches(self, fault: Fault, desk: str, channels: Collection[str]) -> bool:
        with suppress(Unreproducible):
            histories = self.record([fault], Circumstances(), self.window(fault))
            return any(deliveries_to(history, 0, desk, channels) for history in histories)
        return False

    def _candidates(self, desk: str, cluster: Cluster) -> list[Fault]:
        contracted = [
            fault
            for fault in self.default_faults(cluster)
            if not fault.is_a_baseline and DOMAINS.get(fault.id) != HARMLESS
            if any(clause.covers or clause.handed_to == desk for clause in self.contract.mentioning(fault.id))
        ]
        return sorted(contracted, key=lambda fault: fault.id not in _LIKELY_CONTROLS)

    def default_faults(self, cluster: Cluster | None = None) -> Iterator[Fault]:
        for injector in self._injectors:
            # A user's injector may need a value from its wording.
            with suppress(NotApplicable, Unreproducible, TypeError):
                built = injector.build(cluster or self.cluster)
                yield from [built] if isinstance(built, Fault) else built[:1]


def _variables(settings: object) -> Iterator[str]:
    if isinstance(settings, dict):
        yield from filter(None, [settings.get("token_env")])
        settings = list(settings.values())
    for item in settings if isinstance(settings, list | tuple) else ():
        yield from _variables(item)
