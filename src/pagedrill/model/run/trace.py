"""The course of one series, in few enough points to store and draw."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

# Seconds from the first injection, and the value; None where the series is absent.
Point = tuple[float, float | None]

LEAD = 120
_MOST_POINTS = 160


@dataclass(frozen=True)
class Trace:
    """A series, whose values each hold until the next point. `otherwise` is the same without the fault, if known."""

    metric: str
    labels: dict[str, str]
    points: Sequence[Point]
    otherwise: Sequence[Point] = ()


def thinned(samples: Iterable[Point]) -> list[Point]:
    """Keep where it changes. If that is too much, keep each stretch's extremes and gaps, so that no spike is lost."""
    points = [(round(at, 1), _rounded(value)) for at, value in samples]
    changes = [next(run) for _, run in groupby(points, key=lambda point: point[1])]
    if len(changes) > _MOST_POINTS:
        size = math.ceil(2 * len(changes) / _MOST_POINTS)
        changes = [point for start in range(0, len(changes), size) for point in _telling(changes[start : start + size])]
    return list(dict.fromkeys([*points[:1], *changes, *points[-1:]]))


def _rounded(value: float | None) -> float | None:
    return float(f"{value:.10g}") if value is not None and math.isfinite(value) else None


def _telling(stretch: Sequence[Point]) -> list[Point]:
    present = sorted((point for point in stretch if point[1] is not None), key=lambda point: point[1] or 0)
    gaps = [point for point in stretch if point[1] is None]
    last = stretch[-1:] if gaps else []
    return sorted({*present[:1], *present[-1:], *gaps[:1], *last}, key=lambda point: point[0])
