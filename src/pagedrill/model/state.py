"""The physical state of a fleet over time: its healthy behaviour, with faults laid over it."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from pagedrill.model.durations import DAY
from pagedrill.model.errors import Unreproducible, did_you_mean
from pagedrill.model.fault import Change, Event, Fault
from pagedrill.model.fleet import Component

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Every rehearsal starts at this moment, so that no result depends on the day of the run. It is the hour at which
# a round-the-clock promise is least likely to hold.
START = datetime(2025, 1, 5, 3, 0, tzinfo=UTC)
START_SPOKEN = "Sunday 03:00 UTC"

UPTIME = 20 * DAY
_WOBBLE_PERIOD = 431  # prime, so that no scrape interval samples the same phase each time


@dataclass(frozen=True)
class Healthy:
    """A quantity's usual value under load and when idle, and how far it wanders as a share of that."""

    busy: float
    idle: float
    wobble: float = 0


def _steady(value: float, wobble: float = 0) -> Healthy:
    return Healthy(value, value, wobble)


# Base units throughout: bytes, hertz, watts, degrees Celsius, ratios, and events per second.
QUANTITIES: dict[str, dict[str, Healthy]] = {
    "gpu": {
        "sm_clock": Healthy(1980e6, 345e6),
        "temperature": Healthy(66, 33, 0.04),
        "memory_temperature": Healthy(71, 38, 0.04),
        "power": Healthy(610, 74, 0.06),
        "utilisation": Healthy(0.98, 0, 0.015),
        "memory_utilisation": Healthy(0.45, 0, 0.1),
        "tensor_activity": Healthy(0.5, 0, 0.08),
        "memory_used": Healthy(68_000 * 2**20, 0),
        "nvlink_throughput": Healthy(120e9, 0, 0.1),
        "pcie_throughput": Healthy(4e9, 3e5, 0.1),
        "clock_event_mask": Healthy(0, 1),
    },
    "port": {
        "throughput": Healthy(28e9, 2e4, 0.1),
        "raw_ber": _steady(1e-9, 0.2),
        "effective_ber": _steady(0),
        "symbol_errors": _steady(0),
        "cable_temperature": Healthy(52, 46, 0.02),
    },
    "node": {
        "load": Healthy(3.6, 0.1, 0.1),
        "memory_used": Healthy(0.52, 0.03, 0.02),
        "temperature": Healthy(58, 41, 0.04),
        "clock_offset": _steady(0.0002, 0.9),
    },
    "cpu": {"utilisation": Healthy(0.42, 0.01, 0.1)},
    "disk": {"operations": Healthy(120, 2, 0.2)},
    "mount": {"used": _steady(0.38)},
    "nic": {"throughput": Healthy(2e8, 5e4, 0.2)},
    "model": {"eval_score": _steady(0.87)},
    "exporter": {"running": _steady(1)},
}


class FleetState:
    """Times are seconds from the first injection; the healthy past lies below zero."""

    def __init__(self, busy: bool, faults: Iterable[Fault] = ()) -> None:
        self._busy = busy
        self._changes: dict[tuple[Component, str], list[Change]] = defaultdict(list)
        self._events: dict[tuple[Component, str], list[Event]] = defaultdict(list)
        self.touched: set[Component] = set()
        for effect in sorted((effect for fault in faults for effect in fault.effects), key=lambda effect: effect.at):
            self.touched.add(effect.component)
            if isinstance(effect, Event):
                self._events[effect.component, effect.name].append(effect)
                continue
            known = QUANTITIES.get(effect.component.kind, {})
            if effect.quantity not in known:
                hint = did_you_mean(effect.quantity, known)
                raise Unreproducible(f"A {effect.component.kind} has no quantity '{effect.quantity}'{hint}")
            self._changes[effect.component, effect.quantity].append(effect)

    def events(self, component: Component, name: str) -> list[Event]:
        return self._events.get((component, name), [])

    def has_events(self, node: str) -> bool:
        """Whether any event happens in a node or, given none, anywhere."""
        return any(node in ("", component.node) for component, _ in self._events)

    def read(self, component: Component, quantity: str, times: Floats) -> Floats:
        values = self._healthy(component, quantity, times)
        for change in self._changes.get((component, quantity), []):
            level: Floats | float = change.to
            if change.over:
                progress = np.clip((times - change.at) / change.over, 0, 1)
                level = change.start * (change.to / change.start) ** progress
            values = np.where(times >= change.at, level, values)
        return values

    def total(self, component: Component, quantity: str, times: Floats) -> Floats:
        """A rate added up since boot, which is what a counter shows."""
        mean, swing, phase = self._wave(component, quantity)
        speed = 2 * np.pi / _WOBBLE_PERIOD
        totals: Floats = mean * (times + UPTIME) - swing / speed * np.cos(speed * times + phase)
        if (component, quantity) in self._changes and len(times):
            seconds = np.arange(0, max(times[-1], 0) + 1, dtype=np.float64)
            excess = self.read(component, quantity, seconds) - self._healthy(component, quantity, seconds)
            totals += np.interp(times, seconds, np.cumsum(excess) - excess)
        return totals

    def _healthy(self, component: Component, quantity: str, times: Floats) -> Floats:
        mean, swing, phase = self._wave(component, quantity)
        return mean + swing * np.sin(2 * np.pi / _WOBBLE_PERIOD * times + phase)

    def _wave(self, component: Component, quantity: str) -> tuple[float, float, float]:
        healthy = QUANTITIES[component.kind][quantity]
        mean = healthy.busy if self._busy else healthy.idle
        phase = zlib.crc32(f"{component.node}/{component.name}/{quantity}".encode()) % 628 / 100
        return mean, mean * healthy.wobble, phase
