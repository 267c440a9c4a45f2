"""Once all that an expression reads has stopped changing, its results repeat, and need not be asked for."""

import math
from collections.abc import Sequence

import numpy as np

from pagedrill.model.durations import LOOKBACK
from pagedrill.model.selector import Selector
from pagedrill.targets.rehearsal.rules.protobuf import STALE_MARKER, Rows
from pagedrill.targets.rehearsal.rules.remote_read import RemoteReadStore
from pagedrill.targets.sandbox.rule_outcome import Result


def steps_to_ask(
    remote_read: RemoteReadStore, selectors: Sequence[Selector], first: int, step: int, steps: int
) -> tuple[int, int]:
    """How many steps from `first` must be asked for, and how many of the last of those then repeat. In milliseconds."""
    end, steady_from, period = first + (steps - 1) * step, first, step
    for selector in selectors:
        for rows in {rows for _, _, rows in remote_read.selected(selector)}:
            settled, spacing = _final_run(rows, end)
            steady_from = max(steady_from, settled + round(selector.reach * 1000) + 1)
            period = math.lcm(period, spacing)
            if steady_from + period > end:
                return steps, 0
    return min(math.ceil((steady_from - first + period) / step), steps), period // step


def _final_run(rows: Rows, end: int) -> tuple[int, int]:
    """From when a series is gone, or has one value at even spaces until the end; and that space."""
    times, bits = rows.milliseconds, rows.bits
    if bits[-1] == STALE_MARKER:
        return int(times[-1]), 1
    if len(rows) < 2 or 2 * times[-1] - times[-2] <= end:
        return int(times[-1]) + LOOKBACK * 1000, 1
    spaces = np.diff(times)
    breaks = np.flatnonzero((bits[:-1] != bits[-1]) | (spaces != spaces[-1]))
    return int(times[breaks[-1] + 1 if len(breaks) else 0]), int(spaces[-1])


def repeated(result: Result, asked: int, period: int, steps: int) -> Result:
    longer: dict[int, dict[int, float]] = {}
    for values in result.values():
        if id(values) not in longer:
            models = ((step, asked - period + (step - asked) % period) for step in range(asked, steps))
            longer[id(values)] = values | {step: values[model] for step, model in models if model in values}
    return {series: longer[id(values)] for series, values in result.items()}
