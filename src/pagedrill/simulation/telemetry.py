"""What Prometheus would have stored had it scraped the simulated fleet."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pagedrill.model.history import Signal
from pagedrill.model.selector import Selector
from pagedrill.model.state import Flags, FleetState
from pagedrill.model.trace import LEAD, Point, Trace, thinned
from pagedrill.simulation.scrape import Job, Samples, Stream


@dataclass(frozen=True)
class Difference:
    """`withheld` says why the monitoring does not get to see it, if it does not."""

    signal: Signal
    withheld: str


class Telemetry:
    """Every series of a fleet in one state. Samples are made only for those that something asks for."""

    def __init__(self, jobs: Iterable[Job], state: FleetState) -> None:
        self.state = state
        self._targets = [target for job in jobs for target in job.targets(state)]
        self._by_metric: dict[str, list[Stream]] = {}
        self._withheld: dict[str, str] = {}
        for target in self._targets:
            for stream in target.streams:
                served = self._by_metric.setdefault(stream.series.labels["__name__"], [])
                if stream.series.withheld:
                    self._withheld[stream.series.labels["__name__"]] = stream.series.withheld
                else:
                    served.append(stream)
        self._compared: dict[tuple[FleetState, float], dict[Stream, Signal | None]] = {}

    def select(self, selector: Selector) -> list[Stream]:
        names = [selector.metric] if selector.metric else filter(selector.matches_name, self._by_metric)
        return [s for name in names for s in self._by_metric.get(name, []) if selector.matches(s.series.labels)]

    def could_serve(self, metric: str) -> bool:
        """Whether a listed exporter has this metric, even if it is switched off or dropped."""
        return metric in self._by_metric

    def why_ungiven(self, metric: str) -> str | None:
        """None if the monitoring gets the metric. The reason is empty if no listed exporter's profile has it."""
        return None if self._by_metric.get(metric) else self._withheld.get(metric, "")

    def jobs_serving(self, metrics: Iterable[str]) -> set[Job]:
        return {stream.job for metric in metrics for stream in self._by_metric[metric]}

    def differences(self, other: FleetState, until: float, wanted: Callable[[str], bool]) -> list[Difference]:
        """The series of the wanted metrics that are not what they would be in the other state."""
        compared = self._compared.setdefault((other, until), {})
        aspects = self.state.differing(other)
        touched = (stream for target in self._targets for stream in target.touched_by(aspects))
        streams = [stream for stream in touched if wanted(stream.series.labels["__name__"])]
        for stream in streams:
            if stream not in compared:
                now, otherwise = stream.sample(self.state, 0, until), stream.sample(other, 0, until)
                compared[stream] = difference(now, otherwise, stream.job.profile.name)
        return [Difference(signal, stream.series.withheld) for stream in streams if (signal := compared[stream])]

    def trace(self, signal: Signal, other: FleetState, until: float) -> Trace:
        stream = next(each for each in self._by_metric[signal.metric] if each.series.labels == signal.labels)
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
