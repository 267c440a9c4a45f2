"""One series of an exporter, and the arithmetic that makes its values from the state of the fleet."""

import operator
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from pagedrill.model.config.schema import Labels, OneOrMany, Schema
from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.model.faults.fleet_state import Aspect, Flags, FleetState, Floats
from pagedrill.model.faults.quantities import healthy

_COMPARISONS: dict[str, Callable[[Floats, float], Flags]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_CLOCKS = ("", "time", "boot")
_GRAMMAR = re.compile(rf"(not +)?(?:(\w+)\.)?(\w+) *(?:({'|'.join(_COMPARISONS)}) *(-?\d+\.?\d*(?:e-?\d+)?))?")
# The values of a series at the given times, and whether the exporter serves it at each.
Sampler = Callable[[FleetState, Floats], tuple[Floats, Flags]]
Terms = Annotated[tuple[str, ...], OneOrMany]
Quantity = tuple[str, str]  # a kind of component, and one of its quantities
MetricType = Literal["", "gauge", "counter", "histogram", "untyped"]


@dataclass(frozen=True)
class Term:
    """A state of the fleet, as a profile names it."""

    negated: bool
    kind: str
    quantity: str
    comparison: str
    number: float

    def about(self, part: Component, instance: Component, fleet: Fleet) -> "Probe":
        """`exporter.` means the instance that serves the series."""
        return Probe(self, [instance] if self.kind == "exporter" else fleet.related(part, self.kind))


@cache
def parse_term(text: str, default_kind: str) -> Term:
    found = _GRAMMAR.fullmatch(text.strip())
    if not found:
        raise ValueError(f"'{text}' is not a state; write it as 'gpu.remap_failed' or 'gpu.temperature > 85'")
    negation, kind, quantity, comparison, number = found.groups()
    healthy(kind or default_kind, quantity)
    return Term(bool(negation), kind or default_kind, quantity, comparison or "", float(number or 0))


@dataclass(slots=True)
class Probe:
    """A term, and the components that it is about."""

    term: Term
    parts: list[Component]

    @property
    def inputs(self) -> list[Aspect]:
        return [(part, self.term.quantity) for part in self.parts]

    def read(self, state: FleetState, times: Floats) -> Floats:
        term = self.term
        each = np.array([state.read(part, term.quantity, times) for part in self.parts])
        if term.negated or term.comparison:
            holds = _COMPARISONS[term.comparison or "!="](each, term.number) != term.negated
            return np.asarray(holds.sum(axis=0), dtype=np.float64)
        return np.asarray(each.max(axis=0))

    def holds(self, state: FleetState, times: Floats) -> Flags:
        return np.asarray(self.read(state, times) != 0)

    def total(self, state: FleetState, times: Floats) -> Floats:
        return np.asarray(np.sum([state.total(part, self.term.quantity, times) for part in self.parts], axis=0))


@dataclass(slots=True)
class Series:
    """A series. `inputs` are all that can change it. `uncollected` says why it does not reach the monitoring.

    A series is `guessed` when it stands still here only because nobody said what it shows. Those of one exporter
    that have the same `formula` differ only in their inputs. It is `about` one component, or about its exporter.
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


class Reading(Schema):
    """The formula of a series: `base + scale * x + per_second * uptime`, served `while` some terms hold.

    x is a term, the `time` or the time of the last `boot` (`shows`), or a quantity's running total (`counts`),
    `plus` another term. `steps` turns x into a state: the value of the highest limit that it has reached.
    `since` and `before` are exporter versions.
    """

    base: float = 0
    shows: str = ""
    counts: str = ""
    plus: str = ""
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

    def bind(self, part: Component, instance: Component, fleet: Fleet, also_while: Sequence[str] = ()) -> "Gauge":
        def probe(text: str) -> Probe:
            return parse_term(text, part.kind).about(part, instance, fleet)

        source = self.counts or self.shows
        return Gauge(
            self,
            probe(source) if source not in _CLOCKS else None,
            probe(self.plus) if self.plus else None,
            [probe(text) for text in (*also_while, *self.served_while)],
            instance.node,
        )

    def terms(self, kind: str, also_while: Sequence[str] = ()) -> Iterator[Term]:
        """All that it reads, when it is about a component of this kind."""
        texts = (self.counts or self.shows, self.plus, *also_while, *self.served_while)
        return (parse_term(text, kind) for text in texts if text not in _CLOCKS)

    def type_of(self, metric: str) -> MetricType:
        return self.type or ("counter" if self.counts or self.per_second or metric.endswith("_total") else "gauge")


@dataclass(slots=True)
class Gauge:
    """A reading, bound to the components that it is about. What it counts starts again when its `host` does."""

    reading: Reading
    source: Probe | None
    addend: Probe | None
    conditions: list[Probe]
    host: str

    @property
    def inputs(self) -> list[Aspect]:
        return [aspect for probe in (self.source, self.addend, *self.conditions) if probe for aspect in probe.inputs]

    def __call__(self, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        reading = self.reading
        raw = times + state.epoch if reading.shows == "time" else np.zeros(len(times))
        if self.source:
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
