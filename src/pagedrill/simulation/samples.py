"""The samples of a series, on the grid of times at which a timer ticks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pagedrill.model.durations import spoken
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.fleet_state import Flags, Floats

MAX_STEPS = 2_000_000


@dataclass(frozen=True)
class Samples:
    """One series on a grid of times. Where it stops being `present`, it goes stale unless it `lingers`."""

    labels: Mapping[str, str]
    times: Floats
    values: Floats
    present: Flags
    lingers: bool = False


@dataclass(frozen=True)
class Bundle:
    """Series of one metric that all have these very samples, as most of a large fleet's do."""

    samples: Samples
    label_sets: Sequence[Mapping[str, str]]


def grid(start: float, end: float, interval: float, through: float = 0) -> Floats:
    """The ticks of a timer, from the last one at or before `start`. One falls on `through`."""
    if (end - start) / interval > MAX_STEPS:
        cause = f"An interval of {interval:g}s over {spoken(end - start)} is past the limit of {MAX_STEPS:,} steps"
        raise Unreproducible(f"{cause}; shorten the window, or ask why the interval is so short.")
    return np.arange((start - through) // interval, (end - through) // interval + 1) * float(interval) + through
