"""How the vendor's Prometheus scrapes one exporter: its targets, their labels, and the samples that it stores."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from pagedrill.exporters.profile import Profile
from pagedrill.exporters.series import Quantity, Series
from pagedrill.exporters.terms import parse_term
from pagedrill.model.durations import spoken
from pagedrill.model.errors import Place, Unreproducible
from pagedrill.model.fleet import Component, Fleet
from pagedrill.model.history import Feed
from pagedrill.model.state import Aspect, Flags, FleetState, Floats, phases
from pagedrill.monitoring.prometheus_config import PrometheusConfig, Scrape
from pagedrill.monitoring.relabel import relabel
from pagedrill.simulation.discovery import Discovery

MAX_STEPS = 2_000_000

_SAMPLE_COUNT = "scrape_samples_scraped"
_WHILE_UP_AND_DOWN = {"up": (1.0, 0.0), "scrape_duration_seconds": (0.041, 0.001)}


@dataclass(frozen=True)
class Samples:
    """One series on a grid of times. Where it stops being `present`, it goes stale unless it `lingers`."""

    labels: Mapping[str, str]
    times: Floats
    values: Floats
    present: Flags
    lingers: bool = False


@dataclass(frozen=True)
class Bundle:
    """Series of one metric that all have these very samples, as most of a large fleet's do."""

    samples: Samples
    label_sets: Sequence[Mapping[str, str]]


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

    @cached_property
    def stored_names(self) -> dict[str, str | None]:
        """For each name that the exporter or the scrape gives, the one that is stored. None if relabelling decides."""
        unknown = any(rule.may_rename for rule in self.scrape.metric_relabels)
        names = {
            name: None if unknown else self.profile.settings.rename.get(name, name) for name in self.profile.metrics
        }
        own = (*_WHILE_UP_AND_DOWN, _SAMPLE_COUNT)
        return names | {name: name if names.get(name, name) == name else None for name in own}

    def names_for(self, wanted: Callable[[str], bool]) -> list[str]:
        """The names whose series may be stored under a wanted one."""
        return [name for name, stored in self.stored_names.items() if stored is None or wanted(stored)]

    @cached_property
    def honors_labels(self) -> bool:
        return self.profile.description.honor_labels if self.scrape.honor_labels is None else self.scrape.honor_labels

    def feed(self) -> Feed:
        if reason := self.unscraped or self.profile.why_stopped:
            return Feed(self.profile.name, None, reason)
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

    def touched_by(
        self, state: FleetState, aspects: set[Aspect], wanted: Callable[[str], bool] = bool
    ) -> Iterator["Stream"]:
        """The streams of the wanted metrics that these aspects can change. Few of the others are even made."""
        by_node: dict[str, set[Quantity]] = {}
        for part, quantity in aspects:
            by_node.setdefault(part.node, set()).add((part.kind, quantity))
        shared, anywhere = by_node.get("", set()), set().union(*by_node.values())
        names = self.names_for(wanted)
        for target in self.targets(state):
            node = target.instance.node
            if not aspects.isdisjoint(target.gates):
                streams = [stream for name in names for stream in target.streams_of(name)]
            elif near := by_node.get(node, shared) | shared if node else anywhere:
                reading = {name for name, read in self.profile.metrics.items() if not near.isdisjoint(read)}
                candidates = (stream for name in names if name in reading for stream in target.streams_of(name))
                streams = [stream for stream in candidates if not aspects.isdisjoint(stream.series.inputs)]
                streams += target.streams_of(_SAMPLE_COUNT) if reading and _SAMPLE_COUNT in names else ()
            else:
                continue
            yield from (stream for stream in streams if wanted(stream.metric))


class ScrapeTarget:
    """One instance of an exporter. A metric's series are made when they are first asked for.

    Its `gates` are the aspects that bear on all of them.
    """

    def __init__(self, job: Job, instance: Component, state: FleetState) -> None:
        self.job = job
        self.instance = instance
        self._state = state
        self._labels = job.discovery.labels(instance)
        needs = ("exporter.running", "exporter.discovered", *job.profile.description.needs)
        self._needs = [parse_term(text, "node").about(instance, instance, job.fleet) for text in needs]
        self.gates = [(instance, "updating"), *(aspect for probe in self._needs for aspect in probe.inputs)]
        self._streams: dict[str, list[Stream]] = {}

    @property
    def streams(self) -> list["Stream"]:
        return [stream for name in self.job.stored_names for stream in self.streams_of(name)]

    def streams_of(self, name: str) -> list["Stream"]:
        """By the name that the exporter gives them."""
        if name not in self._streams:
            job = self.job
            served = (
                job.profile.series(self.instance, job.fleet, self._state, name) if name in job.profile.metrics else ()
            )
            self._streams[name] = [Stream(self._scraped(series), self) for series in served]
            if name in _WHILE_UP_AND_DOWN or name == _SAMPLE_COUNT:
                self._streams[name].append(Stream(self._about_the_scrape(name), self, about_the_scrape=True))
        return self._streams[name]

    def answers(self, state: FleetState, times: Floats) -> Flags:
        answers = np.ones(len(times), dtype=bool)
        for probe in self._needs:
            if any(state.is_changed(*aspect) for aspect in probe.inputs):
                answers &= probe.holds(state, times)
        return answers

    def _about_the_scrape(self, name: str) -> Series:
        labels, withheld = {"__name__": name, **self._labels}, self.job.unscraped or self.job.profile.why_stopped
        if name == _SAMPLE_COUNT:
            return Series(labels, self._count, withheld=withheld)
        return Series(labels, partial(self._either, *_WHILE_UP_AND_DOWN[name]), withheld=withheld, formula=name)

    def _either(self, up: float, down: float, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        return np.where(self.answers(state, times), up, down), state.read(self.instance, "discovered", times) > 0

    def _count(self, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        up, discovered = self._either(1.0, 0.0, state, times)
        polled = self.job.polled(self.instance, state, times)
        served = (stream.series for stream in self.streams if not (stream.about_the_scrape or stream.series.withheld))
        return up * sum(series.sample(state, polled)[1].astype(int) for series in served), discovered

    def _scraped(self, series: Series) -> Series:
        job, target, served = self.job, self._labels, series.labels
        if job.honors_labels:
            labels = {**target, **served}
        elif target.keys().isdisjoint(served):
            labels = {**served, **target}
        else:
            labels = {f"exported_{key}" if key in target else key: value for key, value in served.items()} | target
        labels["__name__"] = name = job.profile.settings.rename.get(served["__name__"], served["__name__"])
        if not all(labels.values()):
            labels = {key: value for key, value in labels.items() if value}
        result = relabel(labels, job.scrape.metric_relabels) if job.scrape.metric_relabels else labels
        if isinstance(result, Place) or "__name__" not in result:
            dropped = f"{name} is dropped by relabelling" + f" at {result}" * isinstance(result, Place)
            series.labels, series.withheld = labels, series.withheld or dropped
        else:
            series.labels, series.withheld = result, series.withheld or job.unscraped
        return series


@dataclass(eq=False, slots=True)
class Stream:
    """A series, and the scrape that carries it."""

    series: Series
    target: ScrapeTarget
    about_the_scrape: bool = False
    _phases: tuple[float, ...] | None = field(default=None, init=False)

    @property
    def job(self) -> Job:
        return self.target.job

    @property
    def metric(self) -> str:
        return self.series.labels["__name__"]

    def likeness(self, state: FleetState) -> Hashable:
        """Streams with the same likeness have the same samples in that state."""
        series, target = self.series, self.target
        if series.formula is None or not state.is_usual(series.inputs):
            return self
        if self._phases is None:
            self._phases = phases(series.inputs)
        return target.job if state.is_usual(target.gates) else target, series.formula, len(series.inputs), self._phases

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
