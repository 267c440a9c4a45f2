"""The faults that the canary is showing now. Each ends by itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from pagedrill.model.faults.fault import Change, Effect, Fault
from pagedrill.model.faults.fleet_state import Aspect, FleetState
from pagedrill.model.faults.phase import ALIGNED, Phase


@dataclass(frozen=True)
class Showing:
    """One fault that is being shown. Its effects count their seconds from `began`, a Unix time."""

    effects: Sequence[Effect]
    began: float
    expires: float
    prompt_label: str = ""


class ShownFaults:
    """The faults that are being shown, and the state of the fleet that they give.

    Each change starts a new state, whose zero is that moment: the exporters poll at once, so that none misses a brief
    signal. With `steady_polls` they keep to a timer that has run since the `origin`, as real ones do.
    Counters carry on from where they stood, or a rule would see a reset that no fault caused.
    """

    def __init__(self, origin: float, steady_polls: bool = False) -> None:
        self.origin = origin
        self._steady_polls = steady_polls
        self.showing: dict[str, Showing] = {}
        self._carried: dict[Aspect, float] = {}
        self.state = self._state(origin, [], {})

    def show(self, name: str, showing: Showing) -> None:
        """Showing it again changes nothing, so that the request can be repeated."""
        if name not in self.showing:
            self._change(showing.began, {**self.showing, name: showing})

    def repair(self, name: str, now: float) -> None:
        if name in self.showing:
            self._change(now, {other: showing for other, showing in self.showing.items() if other != name})

    def expire(self, now: float) -> None:
        for name in [name for name, showing in self.showing.items() if showing.expires <= now]:
            self.repair(name, now)

    def _change(self, now: float, remaining: dict[str, Showing]) -> None:
        zero = self.state.epoch
        elapsed = max(now - zero, 0)
        past: list[Effect] = []
        for name, showing in self.showing.items():
            fault = _from(showing, zero)
            past += (fault if name in remaining else fault.repaired(elapsed)).effects
        staying = (remaining[name] for name in self.showing if name in remaining)
        lasting = [effect for showing in staying for effect in _from(showing, now).effects]
        before, after = self._state(zero, past, self._carried), self._state(now, lasting, {})
        touched = {(e.component, e.quantity if isinstance(e, Change) else e.name) for e in past}
        carried = {
            aspect: float(before.total(*aspect, np.array([elapsed]))[0] - after.total(*aspect, np.zeros(1))[0])
            for aspect in touched | self._carried.keys()
            if aspect[1] not in ("xid", "reset")
        }
        effects = [effect for showing in remaining.values() for effect in _from(showing, now).effects]
        carried = {aspect: total for aspect, total in carried.items() if np.isfinite(total)}
        label = next(filter(None, (showing.prompt_label for showing in remaining.values())), "")
        self.state = self._state(now, effects, carried, label)
        self.showing, self._carried = remaining, carried

    def _state(
        self, zero: float, effects: Sequence[Effect], carried: dict[Aspect, float], label: str = ""
    ) -> FleetState:
        age = zero - self.origin
        phase = Phase(rest=-age) if self._steady_polls else ALIGNED
        return FleetState(True, effects, datetime.fromtimestamp(zero, UTC), label, age, carried, phase)


def _from(showing: Showing, zero: float) -> Fault:
    return Fault("", "", effects=showing.effects).delayed(showing.began - zero)
