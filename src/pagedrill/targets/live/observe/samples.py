"""The raw samples that Prometheus stored for a job, and the metrics to expect among them."""

import time
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median

import numpy as np

from pagedrill.clients.prometheus_api import PrometheusApi, StoredSeries, selector
from pagedrill.model.durations import MINUTE
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.simulation.scrape import Job
from pagedrill.targets.live.observe.alert_tracker import Key

_LONGEST_QUERY = 15 * MINUTE


def job_selector(job: Job, metric: str) -> str:
    return selector(metric, {"job": job.profile.job})


def stored_since(api: PrometheusApi, series: str, start: float) -> list[StoredSeries]:
    """A piece at a time, so that no query over a large fleet is too big."""
    found: dict[Key, StoredSeries] = {}
    pieces = int((time.time() - start) // _LONGEST_QUERY) + 1
    span = (time.time() - start) / pieces
    began = time.time()
    for piece in reversed(range(pieces)):
        ago = piece * span + time.time() - began if piece else 0
        for part in api.query(f"{series}[{span + 30:.0f}s]", ago):
            found.setdefault(part.key, StoredSeries(part.labels, [])).samples.extend(part.samples)
    return [StoredSeries(each.labels, sorted(set(each.samples))) for each in found.values()]


def usual_gap(timelines: Iterable[Sequence[float]]) -> float:
    """Zero if none has two samples."""
    return median([later - earlier for times in timelines for earlier, later in pairwise(times)] or [0])


def served_when_healthy(job: Job) -> list[str]:
    """The metrics that its profile says a target always has, by their stored names."""
    state = FleetState(busy=True)
    served = (
        series.labels["__name__"]
        for series in (stream.series for stream in job.targets(state)[0].streams if not stream.about_the_scrape)
        if not series.uncollected and series.labels.get("job") == job.profile.job
        if series.sample(state, np.zeros(1))[1][0]
    )
    return list(dict.fromkeys(served))
