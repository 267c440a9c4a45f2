"""Match a step's text against wordings, and against those that `fault_injectors/` folders define."""

import re
from collections.abc import Iterable
from typing import Any

from pytest_bdd import parsers

from pagedrill.api import Circumstance, Injector, OwnCheck
from pagedrill.injectors import Definition
from pagedrill.model.config.change_windows import known_zone, time_of_day, weekday
from pagedrill.model.config.contract import NAMEABLE
from pagedrill.model.durations import DAY, parse_duration
from pagedrill.model.errors import DrillError

KEYWORDS = {Circumstance: "given", Injector: "when", OwnCheck: "then"}
# Any injector's wording may follow a delay, a change of node, or both.
_PREFIXED = re.compile(r"(?:(?P<delay>[^,]+) later,? )?(?P<elsewhere>on another node,? )?(?P<rest>.*)", re.IGNORECASE)


def _duration(text: str) -> float:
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


class Wording(parsers.parse):
    """A wording whose values do not convert, such as a duration with no unit, does not match."""

    def __init__(self, wording: str) -> None:
        types = {"duration": _duration, "names": _names, "clock": time_of_day, "zone": known_zone}
        super().__init__(wording, extra_types=types | {"side": _one_of(("above", "below")), "weekday": weekday})


class Defined(parsers.StepParser):
    """One step stands for the wordings of all the definitions of a keyword. A later one replaces an earlier."""

    def __init__(self, keyword: str) -> None:
        super().__init__(f"a {keyword} step from fault_injectors/")
        self.keyword = keyword
        self.wordings: dict[str, tuple[Wording, Definition]] = {}

    def add(self, definition: Definition) -> None:
        for text in definition.wordings:
            try:
                self.wordings[text] = Wording(text), definition
            except (ValueError, TypeError, AttributeError) as error:
                raise DrillError(f"the wording {text!r} in fault_injectors/ cannot be used: {error}") from None

    def is_matching(self, name: str) -> bool:
        return self.parse_arguments(name) is not None

    def parse_arguments(self, name: str) -> dict[str, Any] | None:
        if found := self._find(name):
            return {**found, "delay": None, "elsewhere": False}
        parts = _PREFIXED.fullmatch(name)
        if self.keyword != "when" or not parts or not (found := self._find(parts["rest"])):
            return None
        try:
            return {
                **found,
                "delay": parts["delay"] and _duration(parts["delay"]),
                "elsewhere": bool(parts["elsewhere"]),
            }
        except ValueError:
            return None

    def _find(self, text: str) -> dict[str, Any] | None:
        for wording, definition in reversed(self.wordings.values()):
            if wording.is_matching(text):
                return {"definition": definition, "values": wording.parse_arguments(text)}
        return None
