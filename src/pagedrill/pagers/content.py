"""What a reader sees in a message, and the alerts that Alertmanager's default templates list in it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pagedrill.model.notices import Mention


@dataclass(frozen=True)
class Alert:
    text: str
    mention: Mention


def plain_text(*parts: Any) -> str:
    return "\n".join(_lines(list(parts)))


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, dict | list):
                yield from _lines(item)
            elif item not in (None, ""):
                yield f"{key}: {item}"
    elif isinstance(value, list):
        for item in value:
            yield from _lines(item)
    elif value not in (None, ""):
        yield str(value)


def strings(values: Mapping[str, Any] | None) -> dict[str, str]:
    return {name: str(value) for name, value in (values or {}).items()}


def read_alert(alert: Mapping[str, Any]) -> Alert:
    """One alert as Alertmanager writes it in JSON."""
    labels, annotations = strings(alert["labels"]), strings(alert.get("annotations"))
    return Alert(plain_text(annotations, labels), Mention(labels, annotations))
