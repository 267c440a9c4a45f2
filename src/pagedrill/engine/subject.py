"""The monitoring under test, loaded once for a run: its site, its contract, and the target that shows it."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

from pagedrill.api import Cluster
from pagedrill.files.digests import noting
from pagedrill.files.documents import load_agreement, name_of
from pagedrill.judge.diagnosis import minding_guesses
from pagedrill.judge.scenario import Judged
from pagedrill.model.faults.circumstances import start_on
from pagedrill.model.faults.fault import Event
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.run.abilities import REHEARSAL, abilities_of
from pagedrill.model.run.metadata import NodesOfAType, VendorAlert
from pagedrill.model.run.results import Finding
from pagedrill.rulebook.advice import advised
from pagedrill.rulebook.rulebook import Rulebook
from pagedrill.simulation.stated_nodes import stated_nodes
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.loading import load_target
from pagedrill.targets.progress import Progress
from pagedrill.vendor.rendered import load_rendered
from pagedrill.vendor.rules.alert_review import reviewed


class Subject:
    """The monitoring under test. Loading it injects nothing, and contacts no running service."""

    def __init__(
        self,
        site_file: Path,
        contract_file: Path | None = None,
        target: str = REHEARSAL,
        as_of: date | None = None,
        scratch: Path | None = None,
        say: Callable[[str], None] = print,
        closes_incidents: bool = False,
        uses_the_cache: bool = False,
    ) -> None:
        self.as_of = as_of or datetime.now(UTC).date()
        self.start = start_on(self.as_of)
        self.abilities = abilities_of(target)
        self.progress = Progress(say)
        with noting() as self.files_read:
            site, promised = load_agreement(site_file, contract_file)
            self.site_file, self.site, self.name = site_file, site.content, name_of(site)
            self.contract_file, self.contract, self.terms = promised.path, promised.content, promised.tree
            self.rendered = load_rendered(site)
            self.target = load_target(
                target, site, self.contract, self.as_of, scratch, self.progress, closes_incidents, uses_the_cache
            )
        self.setup = self.target.setup
        self.rulebook = Rulebook(self.setup.jobs, self.contract)
        self.node_types = [
            NodesOfAType(kind.name, kind.role, count, kind.gpus, kind.gpu_model.name if kind.gpu_model else "")
            for kind, count in Counter(node.type for node in stated_nodes(site).values()).items()
        ]
        usual = Cluster(
            self.setup.fleet,
            [instance for job in self.setup.jobs for instance in job.instances],
            self.contract.thresholds,
            self.site.customer_alerts.labels,
            self.contract.fatal_xids,
            bool(self.contract.change_windows),
            min(self.setup.struck_node, len(self.setup.fleet.workers)),
            "customer_alerts" in self.site.model_fields_set,
            edition=self.contract.catalogue,
        )
        self.cluster = self.setup.rotated(usual)

    @property
    def secrets(self) -> list[str]:
        """Those in the vendor's files, and those that the site has the drill read from its environment."""
        return [*(os.environ.get(name, "") for name in _variables(self.site.model_dump())), *self.setup.secrets]

    @property
    def doubts(self) -> list[str]:
        """What keeps a run from being accepted, whatever its scenarios show."""
        left_in = self.target.faults_left_in()
        doubts = [f"A FAULT IS STILL IN PLACE. Run `pagedrill recover` to {undo}." for undo in left_in]
        doubts += self.setup.doubts
        if guesses := ", ".join(self.site.assumed):
            doubts.append(
                f"The site still lists these guesses under `assumed`; confirm each, and delete it: {guesses}."
            )
        return doubts

    def with_caveats(self, finding: Finding) -> Finding:
        """A failure may be the doing of a version that is not the vendor's, or of a guess about a receiver."""
        return minding_guesses(self.setup.with_caveats(finding), self.site.assumed)

    def with_advice(self, judged: Judged) -> Judged:
        """The labels of a real cluster are not those that are simulated, so no rule is written out for one."""
        check, history = judged.check, judged.evidence
        own = [each for each in history.injections if each.fault == check.fault] if history else []
        if not own or self.abilities.real_service:
            return judged
        return replace(judged, check=replace(check, finding=advised(check.finding, own[-1], self.rulebook)))

    def vendor_alerts(self) -> list[VendorAlert] | None:
        if not (known := self.target.vendor_rules()):
            return None
        rules, source = known
        # Some of DCGM's series are born with the first XID.
        state = FleetState(True, [Event(self.cluster.fleet.parts("gpu")[0], "xid", 79)])
        telemetry = Telemetry(self.setup.jobs, state)
        written = [rule for rule in rules.alerts if not rule.only_watches]
        return [reviewed(rule, rules, source(rule), telemetry.why_unsimulated) for rule in written]


def _variables(settings: object) -> Iterator[str]:
    if isinstance(settings, dict):
        yield from filter(None, [settings.get("token_env")])
        settings = list(settings.values())
    for item in settings if isinstance(settings, list | tuple) else ():
        yield from _variables(item)
