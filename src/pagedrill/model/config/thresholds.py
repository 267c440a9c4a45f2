"""A contract's thresholds, each read in the units of what it measures."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from pagedrill.model.durations import parse_duration
from pagedrill.model.faults.catalogue import THRESHOLDS, default_threshold
from pagedrill.model.units import NUMBER, read_celsius, read_number, read_share


def _read_seconds(text: str) -> float:
    plain = text.strip().removeprefix("±").strip()
    return float(read_number(plain)) if re.fullmatch(NUMBER, plain) else parse_duration(plain)


def _threshold(given: tuple[str, int, object]) -> float:
    """Pydantic does not tell a value its key or the contract's edition, so it brings both along."""
    name, edition, written = given
    if name not in THRESHOLDS:
        return 0  # its key is refused
    unit, (low, high), default = THRESHOLDS[name].unit, THRESHOLDS[name].between, default_threshold(name, edition)
    if not isinstance(written, str | int | float):
        raise ValueError("expected a number")
    try:
        value = float(written)
    except ValueError:
        value = {"°C": read_celsius, "seconds": _read_seconds}.get(unit, read_share)(str(written))
    if not low <= value <= high:
        hint = f" (any other unit must be written, as in {default * 1000:g}ms)" if unit == "seconds" else ""
        raise ValueError(f"it must lie between {low:g} and {high:g} {unit}{hint}; the default is {default:g}")
    return value


ThresholdValue = Annotated[float, BeforeValidator(_threshold)]
