"""The physical state of a fleet over time: its healthy behaviour, with faults laid over it."""

import copy
import math
import zlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from functools import cached_property, lru_cache
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from pagedrill.model.durations import DAY
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.circumstances import START
from pagedrill.model.faults.fault import FORGET_XID, RESET, Change, Effect, Event
from pagedrill.model.faults.fleet import Component
from pagedrill.model.faults.phase import ALIGNED, Phase
from pagedrill.model.faults.quantities import QUANTITIES, healthy

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Aspect = tuple[Component, str]  # one quantity of one component

UPTIME = 20 * DAY
_WOBBLE_PERIOD = 431  # prime, so that no scrape interval samples the same phase each time
_WOBBLE_SPEED = 2 * math.pi / _WOBBLE_PERIOD
_NUMBERS = ("job_number", "plugin_number", "pod_number")
_WOBBLING = {(kind, name) for kind, quantities in QUANTITIES.items() for name, q in quantities.items() if q.wobble}
_OF_A_CHANGE, _OF_AN_EVENT = (
    attrgetter(*(field.name for field in fields(kind) if field.name != "component")) for kind in (Change, Event)
)


class FleetState:
    """The state of a fleet. Times are seconds from `start`, the first injection; the healthy past lies below zero.

    A state that takes over from another is `age` seconds older, and its counters have `carried` what faults added.
    `phase` is when the monitoring looks at it, and `tenant` is a name for the owner of its work.
    """

    def __init__(
        self,
        busy: bool,
        effects: Iterable[Effect] = (),
        start: datetime = START,
        prompt_label: str = "",
        age: float = 0,
        carried: Mapping[Aspect, float] | None = None,
        phase: Phase = ALIGNED,
        tenant: str = "",
    ) -> None:
        self.phase = phase
        self.tenant = tenant
        self.uptime = UPTIME + age
        self.age = age
        self._carried = carried or {}
        self.epoch = start.timestamp() + phase.clock
        self.prompt_label = prompt_label
        self.busy = busy
        self._changes: dict[Aspect, list[Change]] = defaultdict(list)
        self._events: dict[Aspect, list[Event]] = defaultdict(list)
        self._sums: dict[Aspect, Floats] = {}
        # A later change overrides an earlier one, but a sensor that reads NaN does so whatever happens to its part.
        for effect in sorted(effects, key=lambda e: (isinstance(e, Change) and math.isnan(e.to), e.at)):
            if isinstance(effect, Event):
                self._events[_checked(effect.component, effect.name)].append(effect)
            else:
                self._changes[_checked(effect.component, effect.quantity)].append(effect)
        self._unusual = {*self._changes, *self._events, *self._carried}
        self._eventful = {part for part, _ in (*self._events, *self._carried)}
        self._restarts: dict[str, tuple[float, ...]] = {}
        for (part, name), changes in self._changes.items():
            if part.kind == "node" and name in ("powered", "booted"):
                ends = [change.until for change in changes if not change.to and change.until < math.inf]
                self._restarts[part.node] = tuple(sorted([*self._restarts.get(part.node, ()), *ends]))
        self._successors = {
            aspect: tuple(sorted({round(change.to) for change in changes if change.to > 0}))
            for aspect, changes in self._changes.items()
            if aspect[1] in _NUMBERS
        }

    def forget(self) -> None:
        """The running sums, which are large, and are added up again if they are needed."""
        self._sums.clear()

    @property
    def is_healthy(self) -> bool:
        return not self._unusual

    @cached_property
    def series_key(self) -> Hashable:
        """In two states with the same key, each exporter has the same list of series."""
        xids = ((gpu, each.value) for (gpu, name), events in self._events.items() if name == "xid" for each in events)
        return self.prompt_label, self.tenant, frozenset(xids), frozenset(self._successors.items())

    def successors(self, component: Component, quantity: str) -> tuple[int, ...]:
        """The numbers of the jobs or pods that follow the first, whose number is 0."""
        return self._successors.get((component, quantity), ())

    def successors_on(self, node: str) -> frozenset[tuple[Aspect, tuple[int, ...]]]:
        """Those of one node, or with no name those of the whole fleet."""
        return frozenset(item for item in self._successors.items() if node in ("", item[0][0].node))

    def differing(self, other: "FleetState") -> set[Aspect]:
        """What is not laid over the two states in the same way."""
        return {aspect for aspect, _ in self.courses.items() ^ other.courses.items()}

    def course_of(self, aspects: Sequence[Aspect]) -> Hashable:
        """What happens to these, in terms that name no component. None if events bear on one of them."""
        if self._unusual.isdisjoint(aspects):
            return ()
        if any(part in self._eventful for part, _ in aspects):
            return None
        nodes = [part.node for part, _ in aspects] if self._restarts else []
        return *map(self.courses.get, aspects), *(self._restarts.get(node) for node in nodes)

    @cached_property
    def courses(self) -> dict[Aspect, str]:
        """All that is laid over each aspect, as a text, which is cheap to compare."""
        laid = {aspect: _as_text(*map(_OF_A_CHANGE, own)) for aspect, own in self._changes.items()}
        for aspect, events in self._events.items():
            laid[aspect] = laid.get(aspect, "") + _as_text(*map(_OF_AN_EVENT, events))
        return laid

    def is_changed(self, component: Component, quantity: str) -> bool:
        return (component, quantity) in self._changes

    def is_usual(self, aspects: Iterable[Aspect]) -> bool:
        return not self._unusual or self._unusual.isdisjoint(aspects)

    def events(self, component: Component, name: str, in_the_log: bool = False) -> list[tuple[Event, float]]:
        """Each event, and when a reset wipes it. An XID stays in the kernel's log when an exporter forgets it."""
        wipes = (RESET, FORGET_XID) if name == "xid" and not in_the_log else (RESET,)
        resets = [reset.at for wipe in wipes for reset in self._events.get((component, wipe), [])]
        return [
            (event, min((at for at in resets if at > event.at), default=math.inf))
            for event in self._events.get((component, name), [])
        ]

    def without_xids(self, codes: Collection[int]) -> "FleetState":
        """The fleet as it looks to an exporter that misses these codes."""
        seen = copy.copy(self)
        for derived in ("courses", "series_key"):
            vars(seen).pop(derived, None)
        seen._events = {
            aspect: [event for event in events if not (event.name == "xid" and event.value in codes)]
            for aspect, events in self._events.items()
        }
        return seen

    def xid_codes(self, node: str) -> frozenset[tuple[Component, int]]:
        """The XIDs raised in a node, or with no name in any. Only these give an exporter series that it never had."""
        return frozenset(
            (gpu, event.value)
            for (gpu, name), events in self._events.items()
            if name == "xid" and node in ("", gpu.node)
            for event in events
        )

    def read(self, component: Component, quantity: str, times: Floats) -> Floats:
        values = self._healthy(component, quantity, times)
        for change in self._changes.get((component, quantity), []):
            level: Floats | float = change.to
            if change.over:
                progress = np.clip((times - change.at) / change.over, 0, 1)
                level = change.start * (change.to / change.start) ** progress
            if change.wanders:
                usual = healthy(component.kind, quantity)
                level = level * (1 + usual.wobble * np.sin(_WOBBLE_SPEED * times + self._wave(component, quantity)[2]))
            lasting = (times >= change.at) & (times < change.until)
            values = np.where(lasting, values * level if change.relative else level, values)
        for event, wiped in self.events(component, quantity) if quantity == "xid" else ():
            values = np.where(times >= event.at, event.value * (times < wiped), values)
        return values

    def total(self, component: Component, quantity: str, times: Floats) -> Floats:
        """A rate added up since boot, with its events, which is what a counter shows."""
        mean, swing, phase = self._wave(component, quantity)
        is_changed = self.is_changed(component, quantity) and len(times)
        usual = np.minimum(times, 0) if is_changed else times
        totals: Floats = mean * (usual + self.uptime) - swing / _WOBBLE_SPEED * np.cos(_WOBBLE_SPEED * usual + phase)
        if self._carried:
            totals += self._carried.get((component, quantity), 0)
        if is_changed:
            since_zero = self._running_sum(component, quantity, times.max())
            totals += np.interp(times, np.arange(len(since_zero)), since_zero)
        for event, wiped in self.events(component, quantity):
            totals += event.value * ((times >= event.at) & (times < wiped))
        return totals

    def moments(self, aspects: Iterable[Aspect]) -> list[float]:
        """When any of these can change, in order. A ramp does so every second."""
        found: set[float] = set()
        for aspect in self._unusual.intersection(aspects):
            for change in self._changes.get(aspect, []):
                found |= {change.until, *(change.at + second for second in range(math.ceil(change.over) + 1))}
            found.update(moment for event, wiped in self.events(*aspect) for moment in (event.at, wiped))
        return sorted(filter(math.isfinite, found))

    def boots(self, node: str) -> Sequence[float]:
        """When the node came back from a loss of power or from a crash."""
        return self._restarts.get(node, ())

    def held(self, component: Component, times: Floats) -> Floats:
        """For each time, that of the newest reading: one that has stopped `updating` serves its last."""
        for change in self._changes.get((component, "updating"), []):
            if not change.to:
                times = np.where((times >= change.at) & (times < change.until), np.minimum(times, change.at), times)
        return times

    def _running_sum(self, component: Component, quantity: str, end: float) -> Floats:
        """What a rate has added by each whole second from zero. It stands exactly still while the rate is zero."""
        known = self._sums.get((component, quantity))
        if known is None or len(known) <= end + 1:
            rates = self.read(component, quantity, np.arange(0, max(end, 0) + 2, dtype=np.float64) + 0.5)
            known = self._sums[component, quantity] = np.concatenate([[0], np.cumsum(rates)])
        return known

    def _healthy(self, component: Component, quantity: str, times: Floats) -> Floats:
        mean, swing, phase = self._wave(component, quantity)
        if not swing:
            return np.full(len(times), float(mean))
        return mean + swing * np.sin(_WOBBLE_SPEED * times + phase)

    def _wave(self, component: Component, quantity: str) -> tuple[float, float, float]:
        usual = healthy(component.kind, quantity)
        mean = usual.busy if self.busy else usual.idle
        if mean == usual.busy:
            mean = component.under_load.get(quantity, mean)
        return mean, mean * usual.wobble, _phase(component, quantity) + _WOBBLE_SPEED * self.age


def wobbles(aspects: Collection[Aspect]) -> tuple[float, ...]:
    """All that tells healthy components of one kind apart."""
    phases = [_phase(part, quantity) for part, quantity in aspects if (part.kind, quantity) in _WOBBLING]
    return (*phases, *(part.under_load.get(quantity, 0) for part, quantity in aspects if part.under_load))


@lru_cache(maxsize=4096)  # a job that dies lays the same few over hundreds of parts
def _as_text(*effects: tuple[str | float, ...]) -> str:
    return repr([(name, *map(float, numbers)) for name, *numbers in effects])


def _phase(component: Component, quantity: str) -> float:
    return zlib.crc32(f"{component.node}/{component.name}/{quantity}".encode()) % 628 / 100


def _checked(component: Component, quantity: str) -> Aspect:
    try:
        if quantity not in (RESET, FORGET_XID):
            healthy(component.kind, quantity)
    except ValueError as error:
        raise Unreproducible(f"The fault cannot be injected: {error}") from None
    return component, quantity
