"""How old telemetry really got, from the samples that Prometheus stored."""

import time
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

import numpy as np

from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.history import Feed
from pagedrill.model.state import FleetState
from pagedrill.monitoring.prometheus_api import PrometheusApi, Stored, selector
from pagedrill.simulation.scrape import Job
from pagedrill.targets.live.marks import as_text, holds

_LOOKBACK = 5 * MINUTE
_LONGEST_QUERY = 15 * MINUTE
_SENTINELS_TRIED = 5

IsExempt = Callable[[Job, str], bool]


def measured_feed(
    api: PrometheusApi, job: Job, start: float, is_exempt: IsExempt, spare: Collection[str], expect_nodes: int
) -> Feed | None:
    """From `start` until now. None if the drill itself struck every target of the job."""
    end, name = time.time(), job.profile.name
    targets = _stored(api, selector("up", {"job": job.profile.job}), start - _LOOKBACK)
    targets = [target for target in targets if target.samples[-1][0] >= start]
    if not targets:
        return Feed(name, None, f"Prometheus has no target of the job '{job.profile.job}'")
    data = _data_times(api, job, start - _LOOKBACK, {t.labels.get("instance", "") for t in targets})
    ages: dict[str, float] = {}
    for target in targets:
        if not is_exempt(job, as_text(target.labels)):
            instance = target.labels.get("instance", "")
            first, last = target.samples[0][0], end if not _was_replaced(target, targets) else target.samples[-1][0]
            scraped = _longest_gap([at for at, up in target.samples if up], first, start, last)
            stored = scraped if data is None else _longest_gap(data.get(instance, []), first, start, last)
            own_stamps = job.profile.description.timestamps == "own" and data is not None
            ages[instance] = max(ages.get(instance, 0), scraped + stored if own_stamps else max(scraped, stored))
    if not ages:
        return None
    oldest = max(ages, key=lambda instance: ages[instance])
    # A sample is dated by its scrape, and the reading in it can be a whole collection interval older.
    collection = job.profile.collection_interval * (job.profile.description.timestamps == "scrape")
    real = [target for target in targets if not holds(as_text(target.labels), spare)]
    basis = f"{spoken(ages[oldest])} between samples of {oldest}"
    basis += f", and collected every {spoken(collection)}" * bool(collection)
    basis += "; only emulated targets" * (not real)
    giving = len({t.labels.get("instance") for t in real if any(up for at, up in t.samples if at >= start)})
    short = job.profile.description.runs != "cluster" and giving < expect_nodes
    return Feed(name, ages[oldest] + collection, basis, shortfall=f"{giving} of the {expect_nodes} nodes" * short)


def _was_replaced(target: Stored, targets: Sequence[Stored]) -> bool:
    """A pod that moves leaves one target and makes another."""
    last = target.samples[-1][0]
    newcomers = [other for other in targets if other.samples[0][0] > last - MINUTE > target.samples[0][0]]
    leavers = [other for other in targets if other.samples[-1][0] <= last]
    return len(newcomers) >= len(leavers)


def _longest_gap(times: Sequence[float], first: float, start: float, end: float) -> float:
    """A target with no sample before `start` counts from when it was `first` listed."""
    before = [at for at in times if at <= start][-1:] or [first]
    points = sorted([*before, *(at for at in times if start < at < end), end])
    return max(later - earlier for earlier, later in pairwise(points))


def _data_times(api: PrometheusApi, job: Job, start: float, instances: set[str]) -> dict[str, list[float]] | None:
    """When each instance had data. `up` alone would take an exporter that answers with nothing for a fresh one."""
    state = FleetState(busy=True)
    served = [
        series.labels["__name__"]
        for series in (stream.series for stream in next(job.targets(state)).streams if not stream.about_the_scrape)
        if not series.withheld and series.labels.get("job") == job.profile.job
        if series.sample(state, np.zeros(1))[1][0]
    ]
    times: dict[str, set[float]] = {}
    for metric in list(dict.fromkeys(served))[:_SENTINELS_TRIED]:
        for series in (
            _stored(api, selector(metric, {"job": job.profile.job}), start) if instances - times.keys() else ()
        ):
            times.setdefault(series.labels.get("instance", ""), set()).update(at for at, _ in series.samples)
    return {instance: sorted(moments) for instance, moments in times.items()} if served else None


def _stored(api: PrometheusApi, series: str, start: float) -> list[Stored]:
    """Raw samples, a piece at a time, so that no query over a large fleet is too big."""
    found: dict[str, Stored] = {}
    pieces = int((time.time() - start) // _LONGEST_QUERY) + 1
    span = (time.time() - start) / pieces
    began = time.time()
    for piece in reversed(range(pieces)):
        ago = piece and piece * span + time.time() - began
        for part in api.query(f"{series}[{span + 30:.0f}s]", ago):
            found.setdefault(repr(sorted(part.labels.items())), Stored(part.labels, [])).samples.extend(part.samples)
    return [Stored(each.labels, sorted(set(each.samples))) for each in found.values()]
