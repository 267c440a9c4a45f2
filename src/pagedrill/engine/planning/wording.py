"""Match a step's text against a wording, and read the values in it."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import parse

from pagedrill.model.config.change_windows import known_zone, time_of_day, weekday
from pagedrill.model.config.contract import NAMEABLE
from pagedrill.model.durations import DAY, parse_duration


def duration(text: str) -> float:
    seconds = parse_duration(text)
    if not 1 <= seconds <= DAY:
        raise ValueError("a duration runs from 1s to 24h")
    return seconds


def _one_of(choices: Iterable[str]) -> Any:
    def choose(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError("not one of the choices")
        return text.lower()

    return choose


def _names(text: str) -> list[str]:
    return [_one_of(NAMEABLE)(re.sub(r"^(the|a) (next )?", "", name)) for name in re.split(r",? and |, ", text.lower())]


@cache
def compiled(wording: str) -> parse.Parser:
    types = {"duration": duration, "names": _names, "clock": time_of_day, "zone": known_zone, "weekday": weekday}
    return parse.compile(wording, extra_types=types | {"side": _one_of(("above", "below"))})


def values_in(text: str, wording: str) -> dict[str, Any] | None:
    """None if the text has other words, or a value that does not convert, such as a duration with no unit."""
    try:
        found = compiled(wording).parse(text)
    except ValueError:
        return None
    return dict(found.named) if isinstance(found, parse.Result) else None
