"""The vendor's files and the simulated fleet, loaded and checked: all that a rehearsal is played on."""

from collections.abc import Iterator

from pagedrill.binaries.programs import Toolset
from pagedrill.exporters.listed import listed_profiles
from pagedrill.inputs.documents import Document
from pagedrill.model.contract import Contract
from pagedrill.model.errors import InputError, did_you_mean
from pagedrill.model.fleet import Fleet
from pagedrill.model.site import Site
from pagedrill.model.state import START_SPOKEN
from pagedrill.monitoring.desks import Desks
from pagedrill.monitoring.prometheus_config import PrometheusConfig, load_prometheus_config
from pagedrill.monitoring.routing import Routing
from pagedrill.monitoring.rule_files import check_rule_files, find_rule_files
from pagedrill.monitoring.rules import RuleSet
from pagedrill.targets.rehearsal.safe_config import SafeAlertmanager
from pagedrill.targets.rehearsal.telemetry import Job, needs_discovery


class Stage:
    def __init__(self, document: Document[Site], contract: Contract, tools: Toolset) -> None:
        self.site = document.content
        monitoring = self.site.monitoring
        self.fleet = Fleet(self.site.fleet.nodes, self.site.fleet.gpus_per_node)
        self.assumptions: list[str] = []

        self.prometheus = PrometheusConfig()
        if monitoring.prometheus:
            self.prometheus = load_prometheus_config(document.file(monitoring.prometheus, "monitoring", "prometheus"))
        self.jobs = [Job(profile, self.prometheus) for profile in listed_profiles(document)]
        self._refuse_guessed_jobs(document)

        files = find_rule_files(document, self.assumptions)
        check_rule_files(files, tools.promtool)
        self.rules = RuleSet(files, self.prometheus)

        self.routing: tuple[Routing, Desks] | None = None
        if monitoring.alertmanager:
            templates = [
                file
                for index, written in enumerate(monitoring.templates)
                for file in document.files(written, "monitoring", "templates", index)
            ]
            routing = Routing(document.file(monitoring.alertmanager, "monitoring", "alertmanager"), templates)
            SafeAlertmanager(routing, tools.alertmanager, None).check()
            self.routing = routing, Desks(document, contract, routing)
        self.assumptions += dict.fromkeys(self._assumptions())

    def _refuse_guessed_jobs(self, document: Document[Site]) -> None:
        """A job that is missing under our default name is no evidence that the vendor does not scrape it."""
        for job in self.jobs:
            profile = job.profile
            if job.unscraped and not profile.settings.job:
                hint = did_you_mean(profile.job, self.prometheus.scrapes) or "."
                cause = f"say which 'job' scrapes {profile.name}: {job.unscraped}{hint}"
                raise InputError(document.place("exporters", profile.name), cause)

    def _assumptions(self) -> Iterator[str]:
        config = self.prometheus
        if not config.path:
            yield "No prometheus.yml was given: intervals not stated elsewhere are 1m, and nothing is relabelled."
        else:
            yield f"{config.path.name} is taken to load every rule file, and to reach every node and Alertmanager."
        for job in self.jobs:
            profile = job.profile
            yield from profile.assumptions
            if not profile.settings.job and profile.job not in config.scrapes:
                yield f"The site gives no job for {profile.name}, so '{profile.job}' is assumed."
            if config.path and profile.job not in config.scrapes and not job.unscraped:
                yield f"{config.path.name} does not show how '{profile.job}' is scraped; it is assumed that it is."
            if skipped := [str(rule.place) for rule in job.scrape.target_relabels if needs_discovery(rule)]:
                yield f"The relabelling at {', '.join(skipped)} needs service discovery, and is not applied."
        if self.routing and any(route.intervals for route in self.routing[0].routes):
            yield f"The routing has time intervals, and is rehearsed at {START_SPOKEN} only."
