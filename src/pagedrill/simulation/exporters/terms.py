"""The small language in which a profile names a state of the fleet: `[not] [kind.]quantity [comparison number]`.

With a kind, it is about the related components of that kind. Of several, a comparison counts those for which it holds,
and a plain quantity is the highest.
"""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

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
_GRAMMAR = re.compile(rf"(not +)?(?:(\w+)\.)?(\w+) *(?:({'|'.join(_COMPARISONS)}) *(-?\d+\.?\d*(?:e-?\d+)?))?")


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
