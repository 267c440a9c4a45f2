"""The vendor's files and the simulated fleet, loaded and checked: all that a rehearsal is played on."""

import re
from collections.abc import Iterator
from functools import cached_property

from pagedrill.binaries.programs import Toolset
from pagedrill.inputs.documents import Document
from pagedrill.model.contract import Contract
from pagedrill.model.errors import InputError
from pagedrill.model.site import Site
from pagedrill.monitoring.clocks import Clocks
from pagedrill.monitoring.desks import Desks
from pagedrill.monitoring.routing import Routing, routing_of
from pagedrill.monitoring.rule_check import checked, refuse_names_beyond
from pagedrill.monitoring.rule_files import find_rule_files
from pagedrill.monitoring.rules import RuleSet, read_rules
from pagedrill.monitoring.silences import Silence, read_silences
from pagedrill.monitoring.version_caveats import VersionCaveats
from pagedrill.monitoring.wrappings.notes import Notes
from pagedrill.simulation.jobs import contracted_fleet, scrape_jobs, vendors_prometheus
from pagedrill.targets.rehearsal.safe_config import SafeAlertmanager
from pagedrill.targets.rehearsal.unsimulated import UnsimulatedRules
from pagedrill.targets.rehearsal.unstated import exporter_doubts


class Stage:
    def __init__(self, document: Document[Site], contract: Contract, tools: Toolset) -> None:
        self.site = document.content
        monitoring = self.site.monitoring
        if "rules" not in monitoring.model_fields_set:
            cause = "name the vendor's rules under monitoring.rules; only --drill-target=staging can do without them"
            raise InputError(document.place("monitoring"), cause)
        self.fleet = contracted_fleet(self.site)
        self.change_windows = contract.change_windows
        notes = Notes()

        self.prometheus = vendors_prometheus(document)
        self.jobs = scrape_jobs(document, self.prometheus, self.fleet)

        files = checked(find_rule_files(document, self.prometheus, notes), tools.promtool, notes)
        self.rule_files = [file for file in files if not file.unloaded]
        rules = list(read_rules(files, self.prometheus))
        self.rules = RuleSet(rule for rule in rules if not rule.unloaded)
        self.unloaded_rules = RuleSet(rule for rule in rules if rule.unloaded)
        self.clocks = Clocks(self.rules)
        profiles = [job.profile for job in self.jobs]
        self.unsimulated = UnsimulatedRules(self.rules, profiles, self.site, self.prometheus.scrapes)
        notes.doubts.extend(exporter_doubts(self.rules, profiles))

        self.silences: list[Silence] = []
        if monitoring.silences:
            exported = document.file(monitoring.silences, "monitoring", "silences")
            self.silences = read_silences(exported, contract.change_windows)

        self.routing: tuple[Routing, Desks] | None = None
        if routing := routing_of(document, notes):
            safe = SafeAlertmanager(routing, tools.alertmanager, None)
            safe.check(self.silences)
            notes.doubts.extend(safe.doubts())
            refuse_names_beyond(tools.alertmanager, self.rule_files, notes)
            self.routing = routing, Desks(document, contract, routing)
        self.caveats = VersionCaveats(self.rules, {job.interval for job in self.jobs}, tools.prometheus)
        self.assumptions = list(dict.fromkeys([*notes.assumptions, *self._assumptions(), *self.caveats.assumptions]))
        self.doubts = list(dict.fromkeys([*notes.doubts, *self.caveats.doubts]))

    @cached_property
    def struck_node(self) -> int:
        """The second, unless a silence names others and not it: then the first of those."""
        silences = [silence for silence in self.silences if self.routing and not silence.planned]
        nodes = enumerate(self.fleet.parts("node"), start=1)
        ports = [job.profile.description.port for job in self.jobs]
        named = [number for number, node in nodes if any(silence.names(node, ports) for silence in silences)]
        return 2 if 2 in named or not named else named[0]

    def _assumptions(self) -> Iterator[str]:
        config = self.prometheus
        if not config.path:
            yield "No prometheus.yml was given: intervals not stated elsewhere are 1m, and nothing is relabelled."
        else:
            loads = "" if config.rule_files is not None else "load every rule file, and to "
            sends = "" if config.lacks_alertmanager else " and Alertmanager"
            yield f"{config.path.name} is taken to {loads}reach every node{sends}."
        for job in self.jobs:
            profile = job.profile
            yield from profile.assumptions
            if not profile.settings.job and profile.job not in config.scrapes:
                yield f"The site gives no job for {profile.name}, so '{profile.job}' is assumed."
            if config.path and profile.job not in config.scrapes and not job.unscraped:
                yield f"{config.path.name} does not show how '{profile.job}' is scraped; it is assumed that it is."
            if skipped := [str(rule.place) for rule in job.discovery.skipped()]:
                yield f"The relabelling at {', '.join(skipped)} needs service discovery, and is not applied."
            if keys := job.scrape.unapplied_keys:
                yield f"'{profile.job}' is taken to lose no series to its {' or '.join(keys)}."
            if (listed := job.scrape.static_targets) and listed < len(job.instances):
                yield f"'{profile.job}' lists {listed} of the {len(job.instances)} nodes, but all count as scraped."
        if self.routing and not self.site.monitoring.silences:
            yield "No export of silences was given, so none is taken to be in force."
        if self.silences:
            struck = self.fleet.parts("node")[: self.struck_node][-1]
            yield f"Faults strike {struck}, so no silence on another host is met."
        if any(re.search(r"\bminute\s*\(", rule.expression) for rule in self.rules.alerts):
            yield "Rules that read the minute are rehearsed from the start of an hour only."
