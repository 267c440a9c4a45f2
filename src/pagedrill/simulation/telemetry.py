"""What Prometheus would have stored had it scraped the simulated fleet."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from operator import attrgetter
from typing import Literal

import numpy as np

from pagedrill.model.faults.fleet_state import Aspect, Flags, FleetState
from pagedrill.model.run.history import Signal
from pagedrill.model.run.trace import LEAD, Point, Trace, thinned
from pagedrill.model.selector import Matcher, Selector
from pagedrill.simulation.samples import Bundle, Samples
from pagedrill.simulation.scrape import Job, Stream

_HEALTHY = FleetState(busy=True)


@dataclass(frozen=True)
class Difference:
    """A series that a fault changes. `uncollected` says why it is not collected, and `place` is the line to blame."""

    signal: Signal
    uncollected: str
    place: str = ""
    is_merged: bool = False


class Telemetry:
    """Every series of a fleet in one state. Only those that something asks for are made, and sampled."""

    def __init__(self, jobs: Iterable[Job], state: FleetState) -> None:
        self.state = state
        self._jobs = list(jobs)
        self.forget()

    def forget(self) -> None:
        """All that it has worked out, which is worked out again if it is needed."""
        self.state.forget()
        self._gathered: set[tuple[Job, str]] = set()
        self._by_metric: dict[str, list[Stream]] = {}
        self._uncollected: dict[str, str] = {}
        self._firsts: dict[str, dict[frozenset[tuple[str, str]], Stream]] = {}
        self._named: set[str] = set()
        self._selected: dict[tuple[Matcher, ...], Sequence[Stream]] = {}
        self._compared: dict[tuple[FleetState, float], dict[Hashable, Signal | None]] = {}

    def _gather(self, names_in: Callable[[Job], list[str]]) -> None:
        for job in self._jobs:
            for name in names_in(job):
                if (job, name) in self._gathered:
                    continue
                self._gathered.add((job, name))
                for metric, (served, uncollected) in job.gathered(job.targets(self.state), name).items():
                    before = self._by_metric.get(metric)
                    self._by_metric[metric] = before + served if before else served
                    self._uncollected |= {metric: uncollected} if uncollected else {}

    def _served(self, metric: str) -> list[Stream] | None:
        if metric not in self._named:
            self._named.add(metric)
            self._gather(lambda job: job.names_stored_as(metric))
        return self._by_metric.get(metric)

    def select(self, selector: Selector) -> Sequence[Stream]:
        if selector.matchers not in self._selected:
            if not selector.metric:
                self._gather(lambda job: job.names_for(selector.matches_name))
            names = filter(selector.matches_name, [selector.metric] if selector.metric else sorted(self._by_metric))
            streams = [stream for name in names for stream in self._served(name) or ()]
            self._selected[selector.matchers] = selector.among(streams, attrgetter("series.labels"))
        return self._selected[selector.matchers]

    def could_serve(self, metric: str) -> bool:
        """Whether a listed exporter has this metric, even if it is switched off or dropped."""
        return any(job.has_when_healthy(metric) for job in self._jobs) or self._served(metric) is not None

    def why_unsimulated(self, metric: str) -> str | None:
        """None if the monitoring gets the metric. The reason is empty if no listed exporter's profile has it."""
        return None if self._served(metric) else self._uncollected.get(metric, "")

    def jobs_serving(self, metrics: Iterable[str]) -> set[Job]:
        return {stream.job for metric in metrics for stream in self._served(metric) or ()}

    def touched_by(self, aspects: set[Aspect], wanted: Callable[[str], bool] = bool) -> Iterator[Stream]:
        return (stream for job in self._jobs for stream in job.touched_by(self.state, aspects, wanted))

    def bundles(self, starts: Mapping[Stream, float], until: float) -> Iterator[Bundle]:
        """The samples of each stream from its own start."""
        alike: dict[Hashable, list[Stream]] = {}
        struck = {job: job.nodes_struck(self.state.differing(_HEALTHY)) for job in self._jobs}
        for stream, start in starts.items():
            node, nodes = stream.target.instance.node, struck[stream.target.job]
            is_spared = node and nodes is not None and node not in nodes
            likeness = stream.usual_likeness if is_spared else (stream.metric, stream.likeness(self.state))
            alike.setdefault((likeness, start), []).append(stream)
        for streams in alike.values():
            samples = streams[0].sample(self.state, starts[streams[0]], until)
            yield Bundle(samples, [stream.series.labels for stream in streams])

    def differences(
        self, other: FleetState, until: float, wanted: Callable[[str], bool], jobs: Iterable[Job] = ()
    ) -> list[Difference]:
        """The series of the wanted metrics that are not what they would be in the other state, in any job or these."""
        compared = self._compared.setdefault((other, until), {})
        differences = []
        aspects, wanted = self.state.differing(other), cache(wanted)
        for stream in (each for job in jobs or self._jobs for each in job.touched_by(self.state, aspects, wanted)):
            if (pair := (stream.likeness(self.state), stream.likeness(other))) not in compared:
                now, otherwise = stream.sample(self.state, 0, until), stream.sample(other, 0, until)
                compared[pair] = difference(now, otherwise, stream.job.profile.name)
            if alike := compared[pair]:
                signal = replace(alike, metric=stream.metric, labels=dict(stream.series.labels))
                own = Difference(signal, stream.series.uncollected, str(stream.dropped_at or ""))
                differences.append(self._merged(stream, signal, other, until) or own)
        return differences

    def _merged(self, stream: Stream, signal: Signal, other: FleetState, until: float) -> Difference | None:
        """Of series with the same labels Prometheus keeps the first, so one that is always there hides the others."""
        if stream.series.uncollected or not stream.job.may_merge_series:
            return None
        if stream.metric not in self._firsts:
            served = reversed(self._served(stream.metric) or ())
            self._firsts[stream.metric] = {frozenset(each.series.labels.items()): each for each in served}
        first = self._firsts[stream.metric][frozenset(signal.labels.items())]
        if first is stream or not all(first.sample(state, 0, until).present.all() for state in (self.state, other)):
            return None
        place = stream.merged_at(first)
        why = f"relabelling at {place} gives several series of {stream.metric} the same labels, and only one is kept"
        return Difference(signal, why, place, is_merged=True)

    def trace(self, signal: Signal, other: FleetState, until: float) -> Trace:
        stream = next(each for each in self._served(signal.metric) or () if each.series.labels == signal.labels)
        now, otherwise = (_points(stream.sample(state, -LEAD, until)) for state in (self.state, other))
        return Trace(signal.metric, signal.labels, now, otherwise)


def _points(samples: Samples) -> list[Point]:
    values = np.where(samples.present, samples.values, np.nan)
    return thinned(zip(samples.times.tolist(), values.tolist(), strict=True))


def difference(now: Samples, otherwise: Samples, exporter: str) -> Signal | None:
    if len(now.times) != len(otherwise.times):  # a series with its own timestamps, which have stopped
        return Signal(now.labels["__name__"], dict(now.labels), "changed", float(now.times[-1]), exporter)
    if now.values.tobytes() == otherwise.values.tobytes() and now.present.tobytes() == otherwise.present.tobytes():
        return None  # most are the very same, which is far cheaper to see
    same = (now.values == otherwise.values) | (np.isnan(now.values) & np.isnan(otherwise.values))
    kinds: dict[Literal["appeared", "changed", "vanished"], Flags] = {
        "appeared": now.present & ~otherwise.present,
        "changed": now.present & otherwise.present & ~same,
        "vanished": ~now.present & otherwise.present,
    }
    for how, when in kinds.items():
        if when.any():
            return Signal(now.labels["__name__"], dict(now.labels), how, float(now.times[when][0]), exporter)
    return None
