"""Durations as people and Prometheus write them, in seconds."""

import re

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_UNITS: dict[str, float] = {
    "ms": 0.001,
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
    "y": 365 * DAY,
}
_PART = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"


def parse_duration(text: str) -> float:
    """Read `5m`, `1h30m`, `5 min` or `300 seconds`. A bare number has no unit and is refused."""
    plain = re.sub(r"(?<=[a-z])(\.$|,? and |, )", " ", text.strip().lower())
    if plain == "0":
        return 0
    parts = re.findall(_PART, plain)
    if not re.fullmatch(f"(?:{_PART})+", plain) or any(unit not in _UNITS for _, unit in parts):
        raise ValueError(f"'{text}' is not a duration; write a number and a unit, such as 90s, 5m or 1h")
    return sum(float(amount) * _UNITS[unit] for amount, unit in parts)


def spoken(seconds: float) -> str:
    """`330` as `5m30s`."""
    rest = abs(round(seconds))
    parts = []
    for unit, size in (("h", HOUR), ("m", MINUTE), ("s", 1)):
        amount, rest = divmod(rest, size)
        if amount:
            parts.append(f"{amount}{unit}")
    return ("-" if round(seconds) < 0 else "") + ("".join(parts) or "0s")
