"""What Prometheus would have stored had it scraped the simulated fleet."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from pagedrill.exporters.profile import Profile, Series
from pagedrill.model.durations import spoken
from pagedrill.model.errors import Place
from pagedrill.model.fleet import Component, Fleet
from pagedrill.model.history import Feed, Signal
from pagedrill.model.state import Flags, FleetState, Floats
from pagedrill.monitoring.prometheus_config import PrometheusConfig, Scrape
from pagedrill.monitoring.promql import Selector
from pagedrill.monitoring.relabel import Relabel, relabel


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
    return np.arange(start // interval, end // interval + 1) * float(interval)


def needs_discovery(rule: Relabel) -> bool:
    """Service discovery is not simulated, so a rule that reads its labels or picks targets cannot be applied."""
    return rule.action != "replace" or any(source.startswith("__meta") for source in rule.sources)


class Job:
    """An exporter, and how the vendor's Prometheus scrapes it."""

    def __init__(self, profile: Profile, config: PrometheusConfig) -> None:
        self.profile = profile
        self.scrape = config.scrapes.get(profile.job, Scrape(config.scrape_interval))
        self.interval = profile.settings.scrape_interval or self.scrape.interval
        self.interval_is_stated = bool(profile.settings.scrape_interval or config.path)
        self._usual_streams: dict[Component, list[Stream]] = {}
        self.unscraped = ""
        if config.path and config.lists_every_job and profile.job not in config.scrapes:
            self.unscraped = f"{config.path.name} has no scrape job '{profile.job}'"

    def feed(self) -> Feed:
        if self.unscraped:
            return Feed(self.profile.name, None, self.unscraped)
        collection = self.profile.collection_interval
        basis = f"collected every {spoken(collection)}, " if collection else ""
        basis += f"scraped every {spoken(self.interval)}{'' if self.interval_is_stated else ' (assumed)'}"
        return Feed(self.profile.name, collection + self.interval, basis, assumed=not self.interval_is_stated)

    def streams(self, instance: Component, fleet: Fleet, state: FleetState) -> list["Stream"]:
        """Only an event can give an exporter a new series, so the usual list is built once."""
        usual = not state.has_events(instance.node)
        if usual and instance in self._usual_streams:
            return self._usual_streams[instance]
        streams = [Stream(series, instance, self) for series in self._series(instance, fleet, state)]
        if usual:
            self._usual_streams[instance] = streams
        return streams

    def _series(self, instance: Component, fleet: Fleet, state: FleetState) -> Iterator[Series]:
        target = self._target_labels(instance)
        served = [self._scraped(series, target) for series in self.profile.series(instance, fleet, state)]
        yield from served
        about_the_scrape = {
            "up": partial(_up, instance),
            "scrape_duration_seconds": partial(_scrape_duration, instance),
            "scrape_samples_scraped": partial(_samples_scraped, instance, served),
        }
        for name, sampler in about_the_scrape.items():
            yield Series({"__name__": name, **target}, instance, sampler, self.unscraped)

    def sample(self, series: Series, instance: Component, state: FleetState, start: float, end: float) -> Samples:
        times = grid(start, end, self.interval)
        if series.component == instance:
            return Samples(series.labels, times, *series.sample(state, times))
        collection = self.profile.collection_interval
        collected = times // collection * collection if collection else times
        values, present = series.sample(state, collected)
        present = present & (state.read(instance, "running", times) > 0)
        if self.profile.description.timestamps == "scrape":
            return Samples(series.labels, times, values, present)
        _, first = np.unique(collected, return_index=True)
        return Samples(series.labels, collected[first], values[first], present[first], lingers=True)

    def _target_labels(self, instance: Component) -> dict[str, str]:
        facts = instance.facts
        labels = {**self.scrape.static_labels, "job": facts["job"], "__address__": f"{facts['host']}:{facts['port']}"}
        for rule in self.scrape.target_relabels:
            if not needs_discovery(rule):
                labels = rule.apply(labels) or labels
        labels.setdefault("instance", labels.get("__address__", ""))
        for name, value in self.profile.settings.labels.items():
            labels[name] = value.replace("{node}", facts["host"]).replace("{ip}", facts["address"])
        return {name: value for name, value in labels.items() if value and not name.startswith("__")}

    def _scraped(self, series: Series, target: dict[str, str]) -> Series:
        honor = self.scrape.honor_labels
        if self.profile.description.honor_labels if honor is None else honor:
            labels = {**target, **series.labels}
        else:
            own = {f"exported_{name}" if name in target else name: value for name, value in series.labels.items()}
            labels = {**own, **target}
        labels = {name: value for name, value in labels.items() if value}
        result = relabel(labels, self.scrape.metric_relabels)
        if isinstance(result, Place) or "__name__" not in result:
            dropped = f"{labels['__name__']} is dropped by relabelling" + f" at {result}" * isinstance(result, Place)
            return replace(series, labels=labels, withheld=series.withheld or dropped)
        return replace(series, labels=result, withheld=series.withheld or self.unscraped)


def _up(instance: Component, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
    return state.read(instance, "running", times), np.ones(len(times), dtype=bool)


def _scrape_duration(instance: Component, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
    running, always = _up(instance, state, times)
    return 0.001 + 0.04 * running, always


def _samples_scraped(
    instance: Component, served: list[Series], state: FleetState, times: Floats
) -> tuple[Floats, Flags]:
    running, always = _up(instance, state, times)
    count = sum(series.sample(state, times)[1].astype(int) for series in served if not series.withheld)
    return running * count, always


@dataclass(frozen=True, eq=False)
class Stream:
    """A series, and the scrape that carries it."""

    series: Series
    instance: Component
    job: Job

    def sample(self, state: FleetState, start: float, end: float) -> Samples:
        return self.job.sample(self.series, self.instance, state, start, end)


class Telemetry:
    """Every series of a fleet in one state. Samples are made only for those that something asks for."""

    def __init__(self, jobs: Iterable[Job], fleet: Fleet, state: FleetState) -> None:
        self.state = state
        self._streams = [
            stream
            for job in jobs
            for instance in job.profile.instances(fleet)
            for stream in job.streams(instance, fleet, state)
        ]
        self._known = {stream.series.labels["__name__"] for stream in self._streams}
        self._by_metric: dict[str, list[Stream]] = {}
        for stream in self._streams:
            if not stream.series.withheld:
                self._by_metric.setdefault(stream.series.labels["__name__"], []).append(stream)

    def select(self, selector: Selector) -> list[Stream]:
        names = [selector.metric] if selector.metric else filter(selector.matches_name, self._by_metric)
        return [s for name in names for s in self._by_metric.get(name, []) if selector.matches(s.series.labels)]

    def could_serve(self, metric: str) -> bool:
        """Whether a listed exporter has this metric, even if it is switched off or dropped."""
        return metric in self._known

    def jobs_serving(self, metrics: Iterable[str]) -> set[Job]:
        return {stream.job for metric in metrics for stream in self._by_metric[metric]}

    def differences(self, other: FleetState, until: float) -> list[tuple[Series, Signal]]:
        """The series that are not what they would be in the other state."""
        touched = self.state.touched
        nodes = {component.node for component in touched}
        found = []
        for stream in self._streams:
            series = stream.series
            counts_others = series.component == stream.instance and stream.instance.node in (*nodes, "")
            if series.component in touched or stream.instance in touched or (touched and counts_others):
                signal = _difference(stream.sample(self.state, 0, until), stream.sample(other, 0, until))
                if signal:
                    found.append((series, signal))
        return found


def _difference(now: Samples, otherwise: Samples) -> Signal | None:
    kinds: dict[Literal["appeared", "changed", "vanished"], Flags] = {
        "appeared": now.present & ~otherwise.present,
        "changed": now.present & otherwise.present & (now.values != otherwise.values),
        "vanished": ~now.present & otherwise.present,
    }
    for how, when in kinds.items():
        if when.any():
            return Signal(now.labels["__name__"], dict(now.labels), how, float(now.times[when][0]))
    return None
