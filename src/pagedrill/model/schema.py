"""What the contract and site schemas share."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pagedrill.model.catalogue import as_catalogued
from pagedrill.model.durations import DAY, parse_duration
from pagedrill.model.errors import did_you_mean
from pagedrill.model.spelling import as_known

LABEL_NAME = r"[a-zA-Z_][a-zA-Z0-9_]*"


class Misfit(ValueError):
    """A validation error that points below the value being validated, so that its line can be found."""

    def __init__(self, cause: str, *below: str | int) -> None:
        super().__init__(cause)
        self.below = below


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if not isinstance(data, dict):
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        data = respelt(data, known)
        for key in data:
            if key not in known:
                raise Misfit(f"unknown key '{key}'{did_you_mean(key, known)}", key)
        return cls._tidied({key: value for key, value in data.items() if value is not None})

    @classmethod
    def _tidied(cls, data: dict[str, Any]) -> dict[str, Any]:
        return data


def respelt(data: Any, known: Collection[str]) -> Any:
    """A mapping with its keys as they are known."""
    if not isinstance(data, dict):
        return data
    tidy: dict[str, Any] = {}
    for key, value in data.items():
        if (name := as_known(key, known)) in tidy:
            raise Misfit(f"the key '{name}' is set twice", key)
        tidy[name] = value
    return tidy


def each_as_known(names: Any, known: Collection[str]) -> Any:
    """One name, or a list of them."""
    if isinstance(names, list | tuple):
        return [each_as_known(name, known) for name in names]
    return as_known(names, known) if isinstance(names, str) else names


def _seconds(value: object) -> float:
    seconds = value if isinstance(value, int | float) else parse_duration(str(value))
    if not 1 <= seconds <= DAY:
        raise ValueError(f"'{value}' is out of range; a duration runs from 1s to 24h")
    return seconds


def _long_seconds(value: object) -> float:
    seconds = value if isinstance(value, int | float) else parse_duration(str(value))
    if not 1 <= seconds <= 3650 * DAY:
        raise ValueError(f"'{value}' is out of range; a period runs from 1s to 10y")
    return seconds


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _label_name(name: str) -> str:
    if not re.fullmatch(LABEL_NAME, name) or name.startswith("__"):
        raise ValueError(f"'{name}' is not a valid label name")
    return name


def _edition(number: int) -> int:
    if number != 1:
        raise ValueError(f"this version of pagedrill reads 1, not {number}; upgrade pagedrill if the file is newer")
    return number


@dataclass(frozen=True)
class Choice:
    what: str
    choices: tuple[str, ...]

    def __call__(self, value: object) -> str:
        word = as_known(str(value), self.choices)
        if word not in self.choices:
            raise ValueError(f"unknown {self.what} '{value}'{did_you_mean(word, self.choices)}")
        return word


def one_of(what: str, known: Iterable[str]) -> BeforeValidator:
    """Accept one of a few words, in any letter case."""
    return BeforeValidator(Choice(what, tuple(known)))


OneOrMany = BeforeValidator(_as_list)
Duration = Annotated[float, BeforeValidator(_seconds)]
Period = Annotated[float, BeforeValidator(_long_seconds)]
Edition = Annotated[int, AfterValidator(_edition)]
Name = Annotated[str, Field(min_length=1)]
LabelName = Annotated[str, AfterValidator(_label_name)]
MetricName = Annotated[str, Field(pattern=r"^[a-zA-Z_:][a-zA-Z0-9_:]*$")]
Labels = Annotated[dict[LabelName, str], Field(default_factory=dict)]
Faults = Annotated[tuple[Annotated[Name, AfterValidator(as_catalogued)], ...], OneOrMany]
CHANNELS = ("page", "ticket", "chat", "automation")
Channel = Annotated[str, one_of("kind of notification", CHANNELS)]
