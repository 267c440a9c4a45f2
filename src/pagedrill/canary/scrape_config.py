"""The scrape jobs that collect the canary. Its targets get the `job` and the labels that the real ones have."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from pagedrill.simulation.scrape import Job
from pagedrill.vendor.scraping.scrape_configs import as_duration

Config = dict[str, Any]


def discovered(job: Job, address: str, refresh: str = "15s") -> Config:
    url = f"http://{address}/targets/{quote(job.profile.name, safe='')}"
    return {"http_sd_configs": [{"url": url, "refresh_interval": refresh}]}


def scrape_configs(targets: Mapping[Job, Config]) -> list[Config]:
    """A job that the vendor's own file leaves out stays out, or the canary would be watched better than the cluster."""
    return [{**_settings(job), **found} for job, found in targets.items() if not job.unscraped]


def _settings(job: Job) -> Config:
    scrape = job.usual_scrape
    relabels: Sequence[Config] = [rule.as_config() for rule in scrape.config.metric_relabels]
    settings = {
        "job_name": f"pagedrill-canary-{job.profile.name}",
        "scrape_interval": job.interval_is_stated and as_duration(job.interval),
        "honor_labels": scrape.config.honor_labels,
        "metric_relabel_configs": relabels,
    }
    stamped_here = {} if scrape.config.honor_timestamps else {"honor_timestamps": False}
    return {key: value for key, value in settings.items() if value} | stamped_here
