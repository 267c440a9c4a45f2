"""The vendor's files and the simulated fleet, loaded and checked: all that a rehearsal or the lab runs on."""

import copy
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from pagedrill.binaries.cache import Programs
from pagedrill.binaries.locate import Say
from pagedrill.binaries.programs import Toolset
from pagedrill.binaries.victoriametrics import locate_victoriametrics
from pagedrill.files.digests import Noted, noting
from pagedrill.files.documents import Document
from pagedrill.files.yaml_tree import maps_in, texts_in
from pagedrill.model.config.contract import Contract
from pagedrill.model.config.site import Site
from pagedrill.model.config.versions import dotted
from pagedrill.model.durations import spoken
from pagedrill.model.errors import InputError
from pagedrill.model.faults.circumstances import start_on
from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.run.history import Loss
from pagedrill.simulation.jobs import contracted_jobs, note_scraping, scrape_jobs, vendors_prometheus
from pagedrill.simulation.scrape import Job
from pagedrill.targets.protocol import Setup
from pagedrill.targets.sandbox.fidelity import Fidelity, exporter_doubts
from pagedrill.targets.sandbox.grafana_fidelity import doubts_about_routes, private_labels, why_unrouted
from pagedrill.targets.sandbox.ha_pair import ha_doubts
from pagedrill.targets.sandbox.safe_config import SafeAlertmanager
from pagedrill.targets.sandbox.unread_rules import UnreadRules
from pagedrill.targets.sandbox.unsimulated import UnsimulatedRules
from pagedrill.vendor.credentials import secrets_in
from pagedrill.vendor.grafana.managed_rule import Managed
from pagedrill.vendor.grafana.provisioning import Provisioning
from pagedrill.vendor.notes import STAGING, Complain, Notes, stop
from pagedrill.vendor.prometheus.config_check import why_nothing_is_sent
from pagedrill.vendor.prometheus.prometheus_config import PrometheusConfig
from pagedrill.vendor.prometheus.rule_engine import with_vmalert
from pagedrill.vendor.routing.alertmanager_config import Routing, routing_of
from pagedrill.vendor.routing.desks import Desks
from pagedrill.vendor.routing.matchers import inhibit_rules
from pagedrill.vendor.routing.silences import Silence, read_silences
from pagedrill.vendor.rules.clock_rules import Clocks
from pagedrill.vendor.rules.grafana_loading import running_in, sources_of
from pagedrill.vendor.rules.rule_check import checked, checked_for_grafana
from pagedrill.vendor.rules.rule_files import find_rule_files, with_remedy
from pagedrill.vendor.rules.rule_formats import RuleFile
from pagedrill.vendor.rules.rule_requirements import refuse_names_beyond
from pagedrill.vendor.rules.rule_set import Rule, RuleSet, read_rules
from pagedrill.vendor.rules.unread_files import UnreadFile
from pagedrill.vendor.rules.version_caveats import VersionCaveats
from pagedrill.vendor.rules.vmalert_rules import checked_by_vmalert
from pagedrill.vendor.scraping.relabel import Relabel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sender:
    """What happens to an alert between its rule and Alertmanager."""

    external_labels: dict[str, str]
    relabels: tuple[Relabel, ...]
    unsent: Loss | None
    resend_delay: float = 60


class SiteLoader:
    """The steps that load a site, in their order.

    `pagedrill doctor` goes on after one that fails, so what a step gives starts empty. It may also lack the `tools`.
    VictoriaMetrics is fetched only if there is somebody to `say` so to.
    """

    def __init__(
        self, document: Document[Site], contract: Contract, tools: Toolset | None, as_of: date, say: Say | None = None
    ) -> None:
        self._say = say
        self.victoriametrics: Programs = {}
        self.document, self.tools, self._as_of = document, tools, as_of
        self.site = document.content
        self.start = start_on(as_of)
        self.change_windows = contract.change_windows
        self.holiday_years = {year for clause in contract.clauses for year in clause.deadline.years}
        self.notes = Notes()
        self.prometheus = PrometheusConfig()
        self.jobs: list[Job] = []
        self.rule_files: list[RuleFile] = []
        self.unread_files: list[UnreadFile] = []
        self.grafana: list[Provisioning] = []
        self._managed: list[Managed] = []
        self.rules = self.unloaded_rules = RuleSet([])
        self.silences: list[Silence] = []
        self.routing: tuple[Routing, Desks] | None = None

    def read_prometheus_config(self) -> None:
        log.info("Reading the Prometheus config")
        self.prometheus = with_vmalert(vendors_prometheus(self.document), self.document)
        self.alert_relabels = self.prometheus.alerting.relabels if self.prometheus.alerting else ()
        self.unsent = why_nothing_is_sent(self.prometheus, self.tools, self.notes) if self.tools else None

    def build_fleet(self) -> None:
        log.info("Building the fleet")
        self._contracted, self.jobs = contracted_jobs(self.document, self.prometheus)
        self.fleet = self._contracted.fleet
        self.notes.doubts.extend(self._contracted.doubts)
        note_scraping(self.jobs, self.prometheus, self.notes)

    def check_rules(self, otherwise: Complain = stop) -> None:
        """A file that cannot be read or run is set aside. Any other error, such as a wrong path, goes `otherwise`."""

        def complain(error: InputError) -> None:
            if isinstance(error, UnreadFile):
                self.unread_files.append(error)
            else:
                otherwise(error)

        log.info("Reading the rule files")
        files = find_rule_files(self.document, self.prometheus, self.notes, complain)
        self.grafana, self._managed = sources_of(files), running_in(files)
        if not self.tools:
            return
        log.info("Checking %d rule files", len({file.path for file in files}))
        for_vmalert = [file for file in files if file.on_vmalert and not file.grafana]
        for_grafana = [file for file in files if file.grafana]
        others = [file for file in files if not (file.grafana or file.on_vmalert)]
        files = checked(others, self.tools.promtool, self.notes, complain)
        files += checked_for_grafana(for_grafana, self.tools.promtool, self.notes)
        if for_vmalert or any(file.on_vmalert and file.tree for file in for_grafana):
            self.victoriametrics = locate_victoriametrics(self._say)
            files += checked_by_vmalert(for_vmalert, self.victoriametrics, self.notes, complain)
        files = [file for file in files if self._can_run(file, self.tools, complain)]
        self.rule_files = [file for file in files if not file.unloaded]
        rules = list(read_rules(files, self.prometheus))
        self.rules = RuleSet(rule for rule in rules if not rule.unloaded)
        self.unloaded_rules = RuleSet(rule for rule in rules if rule.unloaded)
        if self.has_only_grafanas_alerts and (alerting := self.prometheus.alerting):
            self.notes.doubts[:] = [doubt for doubt in self.notes.doubts if doubt not in alerting.doubts]
        self.notes.doubts.extend(exporter_doubts(self.rules, [job.profile for job in self.jobs]))
        intervals = {scrape.interval for job in self.jobs for scrapes in job.scrapes.values() for scrape in scrapes}
        self.caveats = VersionCaveats(self.rules, intervals, self.tools.prometheus)
        self.notes.doubts.extend(self.caveats.doubts)

    @property
    def has_only_grafanas_alerts(self) -> bool:
        """Grafana sends its alerts itself, so Prometheus then needs no `alerting` section."""
        return bool(self.rules.alerts) and all(rule.grafana for rule in self.rules.alerts)

    def _can_run(self, file: RuleFile, tools: Toolset, complain: Complain) -> bool:
        """What its engine has accepted may still be beyond a drill, or beyond this Alertmanager."""
        monitoring = self.site.monitoring
        try:
            list(read_rules([file], self.prometheus))
            if (monitoring.alertmanager or monitoring.alertmanager_configs) and not file.unloaded:
                refuse_names_beyond(tools.alertmanager, [file], Notes())
        except InputError as error:
            unread = with_remedy(error, file.tree)
            unread.may_be_loaded = not file.unloaded
            complain(unread)
            return False
        return True

    def read_silences(self) -> None:
        if exported := self.site.monitoring.silences:
            path = self.document.file(exported, "monitoring", "silences")
            self.silences = read_silences(path, self.change_windows, self._as_of)

    def read_routing(self) -> Routing | None:
        return routing_of(self.document, self.notes, self.grafana, self._managed)

    def check_routing(self, routing: Routing) -> None:
        if self.tools:
            log.info("Checking the routing")
            safe = SafeAlertmanager(routing, self.tools.alertmanager, None)
            safe.check(self.silences)
            self.notes.doubts.extend(safe.doubts())
            refuse_names_beyond(self.tools.alertmanager, self.rule_files, self.notes)

    def review(self) -> None:
        """What shows only once all the files are taken together. It needs every step before it."""
        self.clocks = Clocks(self.rules, self.rules.alerts)
        self.fidelity = Fidelity(self.rules, self.jobs, self._contracted, self.prometheus, self.site.heartbeats)
        profiles = [job.profile for job in self.jobs]
        self.unsimulated = UnsimulatedRules(self.rules, profiles, self.site, self.prometheus.jobs, self.fleet)
        inhibits = inhibit_rules(self.routing[0]) if self.routing and self.unread_files else []
        self.unread = UnreadRules(self.unread_files, self.rules, self.site.heartbeats, inhibits)
        self.feeds = [job.feed() for job in self.jobs]
        self.notes.doubts.extend(self._doubts())
        self.assumptions = list(dict.fromkeys([*self.notes.assumptions, *self._assumptions()]))
        self.doubts = list(dict.fromkeys(self.notes.doubts))

    def _doubts(self) -> Iterator[str]:
        config = self.prometheus
        yield from self.fidelity.doubts()
        yield from ha_doubts(self.site.monitoring, config, self.rules, self.routing[0] if self.routing else None)
        if self.routing and not self.site.monitoring.silences:
            yield (
                "No export of silences was supplied, and one of them could hold back a page. Ask for the output of "
                "`amtool silence query -o json`, and name it under monitoring.silences."
            )
        yield from doubts_about_routes(self.rules, self.routing[0] if self.routing else None)
        is_the_sender = not self.has_only_grafanas_alerts
        if is_the_sender and not (config.path or config.alerting):
            yield "No supplied file shows that alerts are sent. Ask for the `alerting` section of prometheus.yml."
        elif is_the_sender and config.path and not (config.alerting or config.sources[0].refusal):
            yield (
                f"{config.path.name} sends its series to a separate ruler, and nothing shows how that runs the rules "
                "or where it sends alerts. Ask for its config, and name it under monitoring.ruler."
            )
        texts: list[str] = [*texts_in(self.routing[0].tree if self.routing else None)]
        texts += [name for rule in self.alert_relabels for name in rule.reads]
        keys = {key for section in maps_in(self.routing[0].tree if self.routing else None) for key in section}
        for name, ask in config.unknown_labels.items():
            if name in keys or any(re.search(rf"(^|[{{,]\s*){re.escape(name)}\s*([=!]|$)", text) for text in texts):
                yield f"The routing reads the external label `{name}`, whose value no supplied file shows. {ask}"
        if config.retention and (rule := max(self.rules.alerts, key=self.rules.reach, default=None)):
            kept, place = config.retention
            if self.rules.reach(rule) > kept:
                yield (
                    f"{rule} reads {spoken(self.rules.reach(rule))} back, and Prometheus keeps only {spoken(kept)} "
                    f"({place}). Ask for a longer retention, or a shorter range."
                )

    def _assumptions(self) -> Iterator[str]:
        if path := self.prometheus.path:
            yield f"The addresses in {path.name} are taken to answer, and its credentials to be right."
        for job in self.jobs:
            yield from job.profile.assumptions


@contextmanager
def _noting_apart() -> Iterator[Noted]:
    with noting() as noted:
        yield noted
    noted.keep()


class LoadedSite(SiteLoader):
    """A site on which every step has succeeded. The first error is raised, but for one in a rule file among others.

    It has the digests of the files behind its telemetry, its rules and its routing.
    """

    tools: Toolset

    def __init__(
        self, document: Document[Site], contract: Contract, tools: Toolset, as_of: date, say: Say | None = None
    ) -> None:
        super().__init__(document, contract, tools, as_of, say)
        self.contract = contract
        with _noting_apart() as self.telemetry_files:
            self.read_prometheus_config()
            self.build_fleet()
        with _noting_apart() as self.rule_files_read:
            self.check_rules()
        if self.unread_files and not (self.rules.alerts or self.rules.recordings or self.unloaded_rules.alerts):
            raise self.unread_files[0]  # there is nothing else to show
        self.notes.doubts[:0] = [file.doubt for file in self.unread_files]
        with _noting_apart() as self.routing_files:
            self.read_silences()
            if routing := self.read_routing():
                self.check_routing(routing)
        if routing:
            delays = [rule.group.delays.least if rule.group.delays else 0 for rule in self.rules.alerts]
            if least := min(delays, default=0):
                routing.skip_waits(least)
            self.routing = routing, Desks(document, contract, routing)
        self.review()

    def with_fleet(self, fleet: Fleet, prometheus: PrometheusConfig) -> Self:
        """The same monitoring over another fleet, whose targets that config lists."""
        other = copy.copy(self)
        other.fleet, other.prometheus, other.notes = fleet, prometheus, copy.deepcopy(self.notes)
        other._contracted = replace(self._contracted, fleet=fleet)
        other.jobs = scrape_jobs(self.document, prometheus, fleet)
        other.review()
        return other

    def refuse_grafana(self, who: str) -> None:
        """For whatever would run the rules as Prometheus's own."""
        if managed := next((rule for rule in self.rules.alerts if rule.grafana), None):
            raise InputError(managed.place, f"{who} cannot run Grafana-managed rules; rehearse them, or {STAGING}")
        if self.routing and self.routing[0].source.is_only_grafanas:
            cause = f"{who} cannot run Grafana's notification policies; rehearse them, or {STAGING}"
            raise InputError(self.routing[0].root.place, cause)

    def sender_of(self, rule: Rule) -> Sender:
        """The supplied config stands in for a vmalert that no file shows."""
        own = Sender(self.prometheus.external_labels, self.alert_relabels, self.unsent)
        if self.routing and (why := why_unrouted(rule, self.routing[0])):
            return Sender({}, (), Loss("no_alertmanager", "", "", why))
        if rule.grafana:
            return Sender(private_labels(rule.grafana, self.silences), (), None, resend_delay=30)
        if not (vmalert := rule.group.vmalert):
            return own
        if vmalert.place:
            unsent = Loss("no_alertmanager", "", "", vmalert.alerting.unsent) if vmalert.alerting.unsent else None
            own = Sender({}, vmalert.alerting.relabels, unsent)
        return replace(own, resend_delay=vmalert.resend_delay)

    def setup(self) -> Setup:
        trees = [self.routing and self.routing[0].tree, *(file.tree for file in self.rule_files)]
        return Setup(
            fleet=self.fleet,
            jobs=self.jobs,
            nodes=len(self.fleet.parts("node")),
            secrets=[*self.prometheus.secrets, *secrets_in(trees)],
            doubts=self.doubts,
            versions=self.tools.versions() | {name: dotted(p.version) for name, p in self.victoriametrics.items()},
            with_caveats=self.caveats.softened,
        )
