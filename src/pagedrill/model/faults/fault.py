"""A fault is a change in the physical state of the fleet. It knows nothing about series."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Self

from pagedrill.model.faults.fleet import Component

# For `at`: it was so before anything was recorded.
LONG_AGO = -math.inf
# The event that wipes what a component has counted, and its last XID.
RESET = "reset"
# The event by which an exporter loses a GPU's XIDs, though nothing is repaired.
FORGET_XID = "forget_xid"


@dataclass(frozen=True)
class Change:
    """A change of state: from `at` seconds on, and until `until`, a quantity leaves its healthy value.

    With `over`, it moves from `start` to `to` in that many seconds, by equal factors, and then stays.
    A `relative` change multiplies the value that the quantity would have had. One that `wanders` keeps the
    sensor's usual noise.
    """

    component: Component
    quantity: str
    to: float
    at: float = 0
    start: float = 0
    over: float = 0
    until: float = math.inf
    relative: bool = False
    wanders: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.to, (float, int, Real)):  # the last is slow to ask
            raise TypeError(f"a quantity changes to a number, not to {self.to!r}")
        if self.over and min(self.start, self.to) <= 0:
            raise ValueError("a ramp moves by equal factors, so it needs a 'start' and a 'to' above zero")


@dataclass(frozen=True)
class Event:
    """Something that happens once: an XID with its code, or `value` more of a quantity that is counted."""

    component: Component
    name: str
    value: int
    at: float = 0


Effect = Change | Event


@dataclass(frozen=True)
class NormalEvent:
    """Something that happens on a healthy fleet. `summary` is a clause in the past tense."""

    summary: str
    at: float
    effects: Sequence[Effect]


@dataclass(frozen=True)
class CustomerAlert:
    """An alert from the customer's own tooling that enters the vendor's Alertmanager."""

    labels: Mapping[str, str]
    annotations: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Fault:
    """One fault, ready to inject. `onset` is when deadlines start to run, in seconds from the first injection.

    `symptoms` are what the fault does downstream, such as stalling a job. An alert about them alone is not the fault's
    page, and may go to any desk. A fault that stays `within_threshold` must page nobody. A `planned` one happens in
    the contract's change window, if there is one. A `momentary` one is over at once, whatever traces it leaves.
    One that `needs_work` cannot happen on an idle fleet. The symptoms of a baseline are its `normal_events`.
    """

    id: str
    summary: str
    subject: Component | None = None
    effects: Sequence[Effect] = ()
    alerts: Sequence[CustomerAlert] = ()
    onset: float = 0
    observe_for: float = 0
    assumptions: Sequence[str] = ()
    symptoms: Sequence[Effect] = ()
    within_threshold: bool = False
    planned: bool = False
    repaired_at: float | None = None
    before_repair: "Fault | None" = field(default=None, repr=False)
    repeats: int | None = None  # the index of the same fault earlier in the scenario
    momentary: bool = False
    needs_work: bool = False
    normal_events: Sequence[NormalEvent] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        for effects in (self.effects, self.symptoms):
            if not isinstance(effects, Sequence) or not all(isinstance(effect, Effect) for effect in effects):
                raise TypeError("a fault's effects and symptoms are lists of Change and Event")

    @property
    def is_a_baseline(self) -> bool:
        """Nothing goes wrong, so no alert can be put down to it."""
        return not (self.effects or self.alerts)

    @property
    def is_lasting(self) -> bool:
        """It goes on until it is repaired."""
        end = math.inf if self.repaired_at is None else self.repaired_at
        return not self.momentary and any(isinstance(e, Change) and e.until >= end for e in self.effects)

    @property
    def moments(self) -> list[float]:
        """When something about it begins."""
        return sorted({effect.at for effect in self.effects if effect.at > LONG_AGO})

    def delayed(self, seconds: float) -> Self:
        def later(effect: Effect) -> Effect:
            if not seconds:
                return effect
            if isinstance(effect, Event):
                return replace(effect, at=effect.at + seconds)
            return replace(effect, at=effect.at + seconds, until=effect.until + seconds)

        return replace(
            self,
            effects=[later(effect) for effect in self.effects],
            symptoms=[later(effect) for effect in self.symptoms],
            onset=self.onset + seconds,
        )

    def repaired(self, at: float) -> Self:
        return replace(
            self,
            effects=list(_undone(self.effects, at)),
            symptoms=list(_undone(self.symptoms, at)),
            repaired_at=at,
            before_repair=self,
        )


def _undone(effects: Sequence[Effect], at: float) -> Iterator[Effect]:
    """A GPU is reset and DCGM restarted, and a host is rebooted. A link's counters keep what they have counted."""
    for effect in (effect for effect in effects if effect.at < at):
        if isinstance(effect, Change):
            yield replace(effect, until=min(effect.until, at))
            continue
        yield effect
        if effect.component.kind in ("gpu", "node"):
            yield Event(effect.component, RESET, 1, at)


class NotApplicable(Exception):
    """This site has nothing that the fault could happen to."""
