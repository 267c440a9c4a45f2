"""Whose turn it is on a given night. It follows from the date alone, so no state is kept between runs."""

import math
import os
from dataclasses import dataclass
from datetime import UTC, date, datetime

from pagedrill.model.errors import DrillError

DAY_VARIABLE = "PAGEDRILL_PLACE_AS_OF"
# On this day the usual place is struck, as in a lab.
FIRST_NIGHT = date(2026, 1, 1)


@dataclass(frozen=True)
class Rotation:
    """The number of the `night`. Unless it `moves_parts`, only the node changes."""

    night: int
    moves_parts: bool = True

    def node_number(self, usual: int, nodes: int) -> int:
        """Counted from 1."""
        return (min(usual, nodes) - 1 + self.night) % nodes + 1

    def part_index(self, usual: int, parts: int, nodes: int) -> int:
        """Each time the two counts come round together, one part is skipped, so that every pair has its night."""
        if not self.moves_parts:
            return usual
        skipped = self.night // math.lcm(nodes, parts) % math.gcd(nodes, parts)
        return (usual + self.night + skipped) % parts


def tonight() -> int:
    text = os.environ.get(DAY_VARIABLE, "").strip()
    try:
        day = date.fromisoformat(text) if text else datetime.now(UTC).date()
    except ValueError:
        raise DrillError(f"{DAY_VARIABLE} is not a date; write the year, month and day, as in 2030-01-31") from None
    return (day - FIRST_NIGHT).days
