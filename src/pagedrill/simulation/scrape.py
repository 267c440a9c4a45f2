"""How the vendor's Prometheus scrapes one exporter: its targets, their labels, and the samples that it stores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pagedrill.exporters.profile import Profile
from pagedrill.exporters.series import Series
from pagedrill.exporters.terms import parse_term
from pagedrill.model.durations import spoken
from pagedrill.model.errors import Place, Unreproducible
from pagedrill.model.fleet import Component, Fleet
from pagedrill.model.history import Feed
from pagedrill.model.state import Aspect, Flags, FleetState, Floats
from pagedrill.monitoring.prometheus_config import PrometheusConfig, Scrape
from pagedrill.monitoring.relabel import relabel
from pagedrill.simulation.discovery import Discovery

MAX_STEPS = 2_000_000


@dataclass(frozen=True)
class Samples:
    """One series on a grid of times. Where it stops being `present`, it goes stale unless it `lingers`."""

    labels: Mapping[str, str]
    times: Floats
    values: Floats
    present: Flags
    lingers: bool = False


def grid(start: float, end: float, interval: float) -> Floats:
    """The multiples of `interval` from the last one at or before `start`. Zero, the injection, is always on it."""
    if (end - start) / interval > MAX_STEPS:
        cause = f"An interval of {interval:g}s over {spoken(end - start)} is past the limit of {MAX_STEPS:,} steps"
        raise Unreproducible(f"{cause}; shorten the window, or ask why the interval is so short.")
    return np.arange(start // interval, end // interval + 1) * float(interval)


class Job:
    def __init__(self, profile: Profile, config: PrometheusConfig, fleet: Fleet, on_kubernetes: bool) -> None:
        self.profile = profile
        self.fleet = fleet
        self.scrape = config.scrapes.get(profile.job, Scrape(config.scrape_interval))
        self.discovery = Discovery(profile, config.scrapes.get(profile.job), fleet, on_kubernetes)
        self.interval = profile.settings.scrape_interval or self.scrape.interval
        self.interval_is_stated = bool(profile.settings.scrape_interval or config.states_intervals)
        self.instances = profile.instances(fleet)
        self._targets: dict[object, ScrapeTarget] = {}
        self.unscraped = ""
        if config.path and config.lists_every_job:
            if profile.job not in config.scrapes:
                self.unscraped = f"{config.path.name} has no scrape job '{profile.job}'"
            elif self.scrape.static_targets == 0:
                self.unscraped = f"{config.path.name} lists no targets for the job '{profile.job}'"

    @property
    def honors_labels(self) -> bool:
        return self.profile.description.honor_labels if self.scrape.honor_labels is None else self.scrape.honor_labels

    def feed(self) -> Feed:
        if self.unscraped:
            return Feed(self.profile.name, None, self.unscraped)
        collection = self.profile.collection_interval
        basis = f"collected every {spoken(collection)}, " if collection else ""
        basis += f"scraped every {spoken(self.interval)}{'' if self.interval_is_stated else ' (assumed)'}"
        return Feed(self.profile.name, collection + self.interval, basis, assumed=not self.interval_is_stated)

    def polled(self, instance: Component, state: FleetState, times: Floats) -> Floats:
        """When the exporter took the readings that it serves at these times."""
        collection = self.profile.collection_interval
        return state.held(instance, times // collection * collection if collection else times)

    def targets(self, state: FleetState) -> Iterator["ScrapeTarget"]:
        for instance in self.instances:
            key = instance, self.profile.shape(instance, state)
            if key not in self._targets:
                self._targets[key] = ScrapeTarget(self, instance, state)
            yield self._targets[key]


class ScrapeTarget:
    """One instance of an exporter, with every series that it can serve."""

    def __init__(self, job: Job, instance: Component, state: FleetState) -> None:
        self.job = job
        self.instance = instance
        self._labels = job.discovery.labels(instance)
        needs = ("exporter.running", "exporter.discovered", *job.profile.description.needs)
        self._needs = [parse_term(text, "node").about(instance, instance, job.fleet) for text in needs]
        self._served = [self._scraped(series) for series in job.profile.series(instance, job.fleet, state)]
        self.streams = [Stream(series, self) for series in self._served]
        self.streams += [Stream(series, self, about_the_scrape=True) for series in self._about_the_scrape()]

    def touched_by(self, aspects: set[Aspect]) -> list["Stream"]:
        gates = [(self.instance, "updating"), *(aspect for probe in self._needs for aspect in probe.inputs)]
        if not aspects.isdisjoint(gates):
            return self.streams
        numbers = {number for aspect in aspects & self._readers.keys() for number in self._readers[aspect]}
        return [self.streams[number] for number in sorted(numbers)] + self.streams[-1:] * bool(numbers)

    @cached_property
    def _readers(self) -> dict[Aspect, list[int]]:
        readers: dict[Aspect, list[int]] = {}
        for number, series in enumerate(self._served):
            for aspect in series.inputs:
                readers.setdefault(aspect, []).append(number)
        return readers

    def answers(self, state: FleetState, times: Floats) -> Flags:
        answers = np.ones(len(times), dtype=bool)
        for probe in self._needs:
            if any(state.is_changed(*aspect) for aspect in probe.inputs):
                answers &= probe.holds(state, times)
        return answers

    def _about_the_scrape(self) -> Iterator[Series]:
        """The count of samples comes last, as it is the one that any other series can change."""

        def sample(up: float, down: float, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
            return np.where(self.answers(state, times), up, down), state.read(self.instance, "discovered", times) > 0

        def count(state: FleetState, times: Floats) -> tuple[Floats, Flags]:
            up, discovered = sample(1.0, 0.0, state, times)
            polled = self.job.polled(self.instance, state, times)
            return up * sum(s.sample(state, polled)[1].astype(int) for s in self._served if not s.withheld), discovered

        samplers = {"up": partial(sample, 1.0, 0.0), "scrape_duration_seconds": partial(sample, 0.041, 0.001)}
        for name, sampler in samplers.items():
            yield Series({"__name__": name, **self._labels}, sampler, withheld=self.job.unscraped)
        yield Series({"__name__": "scrape_samples_scraped", **self._labels}, count, withheld=self.job.unscraped)

    def _scraped(self, series: Series) -> Series:
        job, target = self.job, self._labels
        name = series.labels["__name__"]
        served = {**series.labels, "__name__": job.profile.settings.rename.get(name, name)}
        if job.honors_labels:
            labels = {**target, **served}
        else:
            labels = {f"exported_{key}" if key in target else key: value for key, value in served.items()} | target
        labels = {key: value for key, value in labels.items() if value}
        result = relabel(labels, job.scrape.metric_relabels)
        if isinstance(result, Place) or "__name__" not in result:
            dropped = f"{labels['__name__']} is dropped by relabelling" + f" at {result}" * isinstance(result, Place)
            return replace(series, labels=labels, withheld=series.withheld or dropped)
        return replace(series, labels=result, withheld=series.withheld or job.unscraped)


@dataclass(frozen=True, eq=False, slots=True)
class Stream:
    """A series, and the scrape that carries it."""

    series: Series
    target: ScrapeTarget
    about_the_scrape: bool = False

    @property
    def job(self) -> Job:
        return self.target.job

    def sample(self, state: FleetState, start: float, end: float) -> Samples:
        labels, times = self.series.labels, grid(start, end, self.job.interval)
        if self.about_the_scrape:
            return Samples(labels, times, *self.series.sample(state, times))
        polled = self.job.polled(self.target.instance, state, times)
        values, present = self.series.sample(state, polled)
        present = present & self.target.answers(state, times)
        if self.job.profile.description.timestamps == "scrape":
            return Samples(labels, times, values, present)
        _, first = np.unique(polled, return_index=True)
        return Samples(labels, polled[first], values[first], present[first], lingers=True)
