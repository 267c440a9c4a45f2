"""What the contract and site schemas share."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pagedrill.model.durations import DAY, parse_duration
from pagedrill.model.errors import did_you_mean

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
        for key in data:
            if key not in known:
                raise Misfit(f"unknown key '{key}'{did_you_mean(key, known)}", key)
        return {key: value for key, value in data.items() if value is not None}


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


def one_of(what: str, known: Iterable[str]) -> BeforeValidator:
    """Accept one of a few words, in any letter case."""
    choices = tuple(known)

    def choose(value: object) -> str:
        word = str(value).lower()
        if word not in choices:
            raise ValueError(f"unknown {what} '{value}'{did_you_mean(word, choices)}")
        return word

    return BeforeValidator(choose)


OneOrMany = BeforeValidator(_as_list)
Duration = Annotated[float, BeforeValidator(_seconds)]
Period = Annotated[float, BeforeValidator(_long_seconds)]
Edition = Annotated[int, AfterValidator(_edition)]
Name = Annotated[str, Field(min_length=1)]
LabelName = Annotated[str, AfterValidator(_label_name)]
MetricName = Annotated[str, Field(pattern=r"^[a-zA-Z_:][a-zA-Z0-9_:]*$")]
Labels = Annotated[dict[LabelName, str], Field(default_factory=dict)]
CHANNELS = ("page", "ticket", "chat", "automation")
Channel = Annotated[str, one_of("kind of notification", CHANNELS)]
