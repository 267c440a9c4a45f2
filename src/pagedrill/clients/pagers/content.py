"""What a reader sees in a message, and the alerts that the default templates of Alertmanager and Grafana list."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pagedrill.model.run.notices import Mention

# Alertmanager's heading, and Grafana's, which loses its asterisks where it is stored as rich text.
_RESOLVED = re.compile(r"^(?:\W*(?:h\d\. )?Alerts Resolved:|[ \t]*\*+Resolved\*+|Resolved(?=\s+Value:))", re.MULTILINE)
# What follows an alert's annotations. All but the first are Grafana's.
_LINKS = re.compile(r"^[ \t]*(?:Source|Silence|Dashboard|Panel|Value):", re.MULTILINE)
_PAIR = re.compile(r"(?:[-*] +)?([\w.]+) =(?: (.*))?")


@dataclass(frozen=True)
class ListedAlert:
    """One alert that a message lists, with the text that a reader sees of it."""

    text: str
    mention: Mention


@dataclass(frozen=True)
class Content:
    """What one message says. `labels` stand in where it lists no alerts.

    `text` leaves out the resolved alerts, or a page about one node would seem to name another.
    """

    text: str
    firing: Sequence[ListedAlert] = ()
    resolved: Sequence[ListedAlert] = ()
    labels: Mapping[str, str] = field(default_factory=dict)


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


def _strings(values: Mapping[str, Any] | None) -> dict[str, str]:
    return {name: str(value) for name, value in (values or {}).items()}


def read_alert(alert: Mapping[str, Any]) -> ListedAlert:
    """One alert as Alertmanager writes it in JSON."""
    labels, annotations = _strings(alert["labels"]), _strings(alert.get("annotations"))
    started_at = None
    with suppress(KeyError, ValueError, TypeError, OverflowError):
        started_at = datetime.fromisoformat(alert["startsAt"]).timestamp()
    return ListedAlert(plain_text(annotations, labels), Mention(labels, annotations, started_at=started_at))


def read_description(title: Any, description: str | None, labels: Mapping[str, Any] | None = None) -> Content:
    firing, *resolved = _RESOLVED.split(description or "", maxsplit=1)
    shown = _strings(labels)
    return Content(plain_text(title, firing.strip(), shown), _listed(firing), _listed("".join(resolved)), shown)


def read_details(title: Any, details: Any) -> Content:
    """PagerDuty's custom details: Alertmanager lists its alerts as text up to 0.29, and as JSON from 0.30."""
    if not isinstance(details, dict):
        return read_description(title, plain_text(details))
    shown = {key: value for key, value in details.items() if key != "resolved"}
    return Content(plain_text(title, shown), _alerts(details.get("firing")), _alerts(details.get("resolved")))


def _alerts(listing: Any) -> list[ListedAlert]:
    if isinstance(listing, str):
        with suppress(ValueError):
            listing = json.loads(listing)
    if isinstance(listing, list):
        return [read_alert(one) for one in listing if isinstance(one, dict) and isinstance(one.get("labels"), dict)]
    return _listed(listing) if isinstance(listing, str) else []


def _listed(text: str) -> list[ListedAlert]:
    alerts = []
    for block in re.split(r"(?m)^[ \t]*Labels:[ \t\r]*$", text)[1:]:
        labels, _, annotations = _LINKS.split(block)[0].partition("Annotations:")
        if pairs := _pairs(labels):
            alerts.append(ListedAlert(block.strip(), Mention(pairs, _pairs(annotations))))
    return alerts


def _pairs(text: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        if pair := _PAIR.fullmatch(line):
            pairs[pair[1]] = pair[2] or ""
        elif pairs:
            pairs[next(reversed(pairs))] += f"\n{line}"
    return pairs
