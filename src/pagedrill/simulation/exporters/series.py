"""One series of an exporter, and the arithmetic that makes its values from the state of the fleet."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from pagedrill.model.config.schema import Labels, OneOrMany, Schema
from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.model.faults.fleet_state import Aspect, Flags, FleetState, Floats
from pagedrill.model.faults.gpu_models import GpuModel
from pagedrill.simulation.exporters.terms import Source, Term, parse_condition

_CLOCKS = ("", "time", "boot")
# The values of a series at the given times, and whether the exporter serves it at each.
Sampler = Callable[[FleetState, Floats], tuple[Floats, Flags]]
Terms = Annotated[tuple[str, ...], OneOrMany]
MetricType = Literal["", "gauge", "counter", "histogram", "untyped"]


@dataclass(slots=True)
class Series:
    """A series. `inputs` are all that can change it. `uncollected` says why it does not reach the monitoring.

    A series is `guessed` when it stands still here only because nobody said what it shows. Those of one exporter
    that have the same `formula` differ only in their inputs. It is `about` one component, or about its exporter.
    It changes only once in each `period`, if a health check gives it.
    """

    labels: Mapping[str, str]
    sample: Sampler
    inputs: Sequence[Aspect] = ()
    type: MetricType = "gauge"
    uncollected: str = ""
    guessed: bool = False
    holds_prompt: bool = False
    formula: Hashable = None
    about: Component | None = None
    period: float = 0


class Reading(Schema):
    """The formula of a series: `base + scale * x + per_second * uptime`, served `while` some terms hold.

    x is a term, the `time` or the time of the last `boot` (`shows`), a quantity's running total (`counts`), or the
    `time_of` a term's last beginning, `plus` another term. `steps` turns x into a state: the value of the highest limit
    that it has reached. `since` and `before` are exporter versions.

    With an `xid_label` there is a series for each code that is raised, and for each of the `known_xids`, but for no
    `ignored_xids`; `{xid}` in a term is that code.
    A `base` that is `rated` is an H100's, and on another model is in proportion to that rating.
    In the states under `perhaps` the real series may change too, so a rule on it is never said to miss those.
    """

    base: float = 0
    shows: str = ""
    counts: str = ""
    time_of: str = ""
    plus: str = ""
    perhaps: str = ""
    xid_label: str = ""
    known_xids: tuple[int, ...] = ()
    ignored_xids: tuple[int, ...] = ()
    rated: str = ""
    scale: float = 1
    per_second: float = 0
    steps: dict[float, float] = Field(default_factory=dict)
    whole: bool = False
    born_at_first: bool = False  # it has no series while it is zero
    zero_reads: float = 0
    sticks_at: float = np.inf
    served_while: Terms = Field((), alias="while")
    labels: Labels
    type: MetricType = ""
    since: str = "0"
    before: str = "999"

    def on(self, model: GpuModel) -> Self:
        factor = model.against_h100(self.rated) if self.rated else 1
        return self if factor == 1 else self.model_copy(update={"base": round(self.base * factor)})

    def of_xid(self, code: int) -> Self:
        terms = {key: getattr(self, key).replace("{xid}", str(code)) for key in ("shows", "counts", "time_of")}
        return self.model_copy(update={**terms, "labels": {**self.labels, self.xid_label: str(code)}})

    def bind(self, part: Component, instance: Component, fleet: Fleet, also_while: Sequence[str] = ()) -> "Gauge":
        def probe(text: str) -> Source:
            return parse_condition(text, part.kind).about(part, instance, fleet)

        source = self.counts or self.time_of or self.shows
        return Gauge(
            self,
            probe(source) if source not in _CLOCKS else None,
            probe(self.plus) if self.plus else None,
            tuple(map(probe, (*also_while, *self.served_while))),
            instance.node,
        )

    def terms(self, kind: str, also_while: Sequence[str] = ()) -> Iterator[Term]:
        """All that it reads, when it is about a component of this kind."""
        texts = (self.counts or self.time_of or self.shows, self.plus, *also_while, *self.served_while)
        return (t for text in texts if text not in _CLOCKS for t in parse_condition(text.replace("{xid}", "1"), kind))

    def type_of(self, metric: str) -> MetricType:
        return self.type or ("counter" if self.counts or self.per_second or metric.endswith("_total") else "gauge")


@dataclass(slots=True)
class Gauge:
    """A reading, bound to the components that it is about. What it counts starts again when its `host` does."""

    reading: Reading
    source: Source | None
    addend: Source | None
    conditions: tuple[Source, ...]
    host: str

    @property
    def inputs(self) -> list[Aspect]:
        return [aspect for probe in (self.source, self.addend, *self.conditions) if probe for aspect in probe.inputs]

    def __call__(self, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        reading = self.reading
        raw = times + state.epoch if reading.shows == "time" else np.zeros(len(times))
        if self.source and reading.time_of:
            raw = self.source.last_time(state, times)
        elif self.source:
            raw = self.source.total(state, times) if reading.counts else self.source.read(state, times)
        uptime = times + state.uptime
        if reading.shows == "boot":
            raw += round(state.epoch - state.uptime)
        for boot in state.boots(self.host) if reading.counts or reading.per_second or reading.shows == "boot" else ():
            uptime = np.where(times >= boot, times - boot, uptime)
            if reading.shows == "boot":
                raw = np.where(times >= boot, round(state.epoch + boot), raw)
            elif reading.counts and self.source:
                since = self.source.total(state, times) - self.source.total(state, np.array([boot]))
                raw = np.where(times >= boot, np.maximum(since, 0), raw)
        if self.addend:
            raw = raw + self.addend.read(state, times)
        if reading.steps:
            state_so_far = raw * 0  # which keeps a NaN
            for limit, step in sorted(reading.steps.items()):
                state_so_far = np.where(raw >= limit, step, state_so_far)
            raw = state_so_far
        values = reading.base + reading.scale * raw + reading.per_second * uptime
        values = np.minimum(values, reading.sticks_at)
        if reading.whole:
            values = np.floor(values + 1e-9)
        present = values != 0 if reading.born_at_first else np.ones(len(times), dtype=bool)
        for condition in self.conditions:
            present &= condition.holds(state, times)
        return np.where(values == 0, reading.zero_reads, values), present
