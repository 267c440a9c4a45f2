"""Faults that are a matter of degree."""

from collections.abc import Sequence
from dataclasses import dataclass

from pagedrill.model.durations import DAY, MINUTE
from pagedrill.model.faults.fault import LONG_AGO, Change, Effect, Fault
from pagedrill.model.faults.fleet import Component

_RAMP = 10 * MINUTE


@dataclass(frozen=True)
class Limit:
    """A threshold, and how a scenario means to meet it: with no `side`, by going well past it."""

    name: str
    value: float
    side: str
    stated: bool

    @property
    def onset(self) -> float:
        return 0 if self.side else _RAMP

    def approach(
        self, part: Component, quantity: str, start: float, margin: float, severe: float, scale: float = 1
    ) -> list[Effect]:
        """The quantity is `margin` short of the threshold until the onset, so that no slope decides a deadline.

        On a ramp it is `severe` from then on, and keeps creeping, as a real reading is never twice the same. Close to
        the threshold it has stood there for ever, so that no rule takes it for a trend. `scale` converts all values.
        """
        below, above = (self.value - margin) * scale, (self.value + margin) * scale
        if self.side:
            settled = Change(part, quantity, below, LONG_AGO)
            return [settled, Change(part, quantity, above)] if self.side == "above" else [settled]
        return [
            Change(part, quantity, start=start * scale, to=below, over=_RAMP),
            Change(part, quantity, start=severe * scale, to=severe * scale * 1.005, at=_RAMP, over=DAY),
        ]

    def fault(
        self,
        id: str,
        summary: str,
        subject: Component,
        effects: Sequence[Effect],
        when_severe: Sequence[Effect] = (),
        symptoms: Sequence[Effect] = (),
    ) -> Fault:
        default = f"The contract sets no {self.name} threshold, so the deadline runs from {self.value:g}."
        return Fault(
            id,
            f"{summary}, just {self.side} {self.value:g}" if self.side else summary,
            subject,
            [*effects, *(() if self.side else when_severe)],
            symptoms=() if self.side else symptoms,
            onset=self.onset,
            within_threshold=self.side == "below",
            assumptions=[] if self.stated else [default],
        )
