"""A contract's thresholds, each read in the units of what it measures."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator

from pagedrill.model.durations import parse_duration
from pagedrill.model.faults.catalogue import DEFAULT_THRESHOLDS, THRESHOLD_RANGES
from pagedrill.model.units import NUMBER, read_celsius, read_number, read_share


def _read_seconds(text: str) -> float:
    plain = text.strip().removeprefix("±").strip()
    return float(read_number(plain)) if re.fullmatch(NUMBER, plain) else parse_duration(plain)


# How each is read, and what a bare number means.
_MEASURES: dict[str, tuple[Callable[[str], float], str]] = {
    "fabric_ber": (read_share, "errors for each bit"),
    "gpu_temperature": (read_celsius, "°C"),
    "inlet_temperature": (read_celsius, "°C"),
    "disk_used": (read_share, "of the size (a percentage needs its %)"),
    "storage_latency": (_read_seconds, "seconds (any other unit must be written, as in 100ms)"),
    "clock_offset": (_read_seconds, "seconds (any other unit must be written, as in 50ms)"),
}


def in_their_units(thresholds: dict[str, Any]) -> dict[str, tuple[str, object]]:
    """Pydantic does not tell a value its key, so each takes it along."""
    return {name: (name, written) for name, written in thresholds.items()}


def _threshold(named: tuple[str, object]) -> float:
    name, written = named
    if name not in _MEASURES:
        return 0  # its key is refused
    read, unit = _MEASURES[name]
    if not isinstance(written, str | int | float):
        raise ValueError("expected a number")
    try:
        value = float(written)
    except ValueError:
        value = read(str(written))
    low, high = THRESHOLD_RANGES[name]
    if not low <= value <= high:
        raise ValueError(
            f"it must lie between {low:g} and {high:g} {unit}; the default is {DEFAULT_THRESHOLDS[name]:g}"
        )
    return value


Threshold = Annotated[float, BeforeValidator(_threshold)]
