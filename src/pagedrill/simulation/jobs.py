"""A site's exporters as scrape jobs over a fleet."""

from pagedrill.exporters.listed import listed_profiles
from pagedrill.inputs.documents import Document
from pagedrill.model.errors import InputError, did_you_mean
from pagedrill.model.fleet import Fleet
from pagedrill.model.site import Site
from pagedrill.monitoring.prometheus_config import PrometheusConfig, load_prometheus_config
from pagedrill.simulation.scrape import Job


def contracted_fleet(site: Site) -> Fleet:
    return Fleet(site.fleet.nodes, site.fleet.gpus_per_node, site.fleet.hostnames)


def spare_fleet(site: Site) -> Fleet:
    return Fleet(len(site.canary.nodes), site.fleet.gpus_per_node, spare=site.canary.nodes)


def vendors_prometheus(document: Document[Site]) -> PrometheusConfig:
    written = document.content.monitoring.prometheus
    return load_prometheus_config(document.file(written, "monitoring", "prometheus")) if written else PrometheusConfig()


def scrape_jobs(document: Document[Site], config: PrometheusConfig, fleet: Fleet) -> list[Job]:
    on_kubernetes = document.content.discovery == "kubernetes"
    jobs = [Job(profile, config, fleet, on_kubernetes) for profile in listed_profiles(document, fleet)]
    for job in jobs:
        profile = job.profile
        # A job that is missing under our default name is no evidence that the vendor does not scrape it.
        if job.unscraped and not profile.settings.job and profile.job not in config.scrapes:
            hint = did_you_mean(profile.job, config.scrapes) or "."
            cause = f"say which 'job' scrapes {profile.name}: {job.unscraped}{hint}"
            raise InputError(document.place("exporters", profile.name), cause)
    return jobs
