"""Faults that are a matter of degree."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pagedrill.model.durations import DAY, MINUTE
from pagedrill.model.faults.fault import LONG_AGO, Change, Effect, Fault
from pagedrill.model.faults.fleet import Component

_RAMP = 10 * MINUTE
# Each size, after a ramp and in one jump.
SHAPES = tuple((size, jumps) for size in ("typical", "worst", "least") for jumps in (False, True))
_SIZES = {"worst": ", as bad as it gets", "least": ", just past the threshold"}


@dataclass
class Limit:
    """A threshold, and how a scenario means to meet it: with no `side`, by going past it, by one `size`.

    A size that is a number is in the threshold's unit. It becomes the least or the worst if it lies beyond those.
    """

    name: str
    value: float
    side: str
    stated: bool
    size: str | float = "typical"
    jumps: bool = False
    _is_short_of_typical: bool = field(default=False, init=False)

    @property
    def onset(self) -> float:
        return 0 if self.side or self.jumps else _RAMP

    def approach(
        self,
        part: Component,
        quantity: str,
        start: float,
        margin: float,
        severe: float,
        scale: float = 1,
        worst: float = 0,
    ) -> list[Effect]:
        """The quantity is `margin` short of the threshold until the onset, so that no slope decides a deadline.

        On a ramp it is `severe` from then on, and keeps creeping, as a real reading is never twice the same. Close to
        the threshold it has stood there for ever, so that no rule takes it for a trend. `scale` converts all values.
        `worst` is the most that the hardware gives.
        """
        below, above = (self.value - margin) * scale, (self.value + margin) * scale
        if self.side:
            settled = Change(part, quantity, below, LONG_AGO)
            return [settled, Change(part, quantity, above)] if self.side == "above" else [settled]
        if isinstance(size := self.size, str):
            level = {"least": above, "worst": max(worst, severe) * scale}.get(size, severe * scale)
        else:
            level = min(max(size * scale, above), max(worst, severe) * scale)
            self._is_short_of_typical = size < severe
        end = level if level == worst * scale else level * 1.005
        ramp = [] if self.jumps else [Change(part, quantity, start=start * scale, to=below, over=_RAMP)]
        return [*ramp, Change(part, quantity, start=level, to=end, at=self.onset, over=DAY)]

    def climb(self, part: Component, quantity: str, per: float, worst: float) -> list[Effect]:
        """For a counter, whose threshold is a count in `per` seconds. `worst` is a count a second.

        A counter moves in whole steps, so it keeps further from the threshold than a reading does.
        """
        value = self.value
        return self.approach(part, quantity, value / 10, value / 4, value * 4, scale=1 / per, worst=worst * per)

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
        is_mild = self.side or self.size == "least" or self._is_short_of_typical
        how = _SIZES.get(self.size, "") if isinstance(self.size, str) else f", at {self.size:.4g}"
        how = f", just {self.side} {self.value:g}" if self.side else how
        return Fault(
            id,
            f"{summary}{how}{', all at once' if self.jumps else ''}",
            subject,
            [*effects, *(() if is_mild else when_severe)],
            symptoms=() if is_mild else symptoms,
            onset=self.onset,
            within_threshold=self.side == "below",
            assumptions=[] if self.stated else [default],
        )
