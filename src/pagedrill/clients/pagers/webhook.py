"""A desk whose pages are webhook calls: Alertmanager's, or any other product's as plain text."""

import json
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pagedrill.clients.pagers.content import ListedAlert, plain_text, read_alert
from pagedrill.model.errors import Unavailable
from pagedrill.model.run.notices import Mention, Notice

_GRACE = 0.5


class Webhook:
    """The calls that one webhook has had at `address`. `refused` counts those with a wrong token."""

    def __init__(self, name: str, token: str) -> None:
        self.name = name
        self.token = token
        self.address = ""
        self.refused = 0
        self._changed = threading.Condition()
        self._notices: list[Notice] = []
        self._unread: list[tuple[float, str]] = []
        self._arriving = 0

    def notices(self, since: float) -> Sequence[Notice]:
        with self._changed:
            if not self._changed.wait_for(lambda: not self._arriving, _GRACE):
                raise Unavailable(f"A call to the webhook '{self.name}' is still arriving, and may be a page.")
            if causes := [cause for at, cause in self._unread if at >= since]:
                raise Unavailable(f"A call to the webhook '{self.name}' {causes[0]}, so a page may have been missed.")
            return [notice for notice in self._notices if notice.opened_at >= since]

    def close(self, notice: Notice) -> None:
        """A call leaves nothing open."""

    def on_call_gaps(self, start: float, end: float) -> None:
        return None

    def refuse(self) -> None:
        with self._changed:
            self.refused += 1

    @contextmanager
    def arriving(self) -> Iterator[None]:
        with self._changed:
            self._arriving += 1
        try:
            yield
        finally:
            with self._changed:
                self._arriving -= 1
                self._changed.notify_all()

    def miss(self, cause: str) -> None:
        with self._changed:
            self._unread.append((time.time(), cause))

    def receive(self, body: bytes, claims_json: bool) -> bool:
        """Whether the call could be read."""
        try:
            content = _decoded(body, claims_json)
            if not _is_alertmanagers(content):
                self._record([ListedAlert(plain_text(content), Mention())], [])
                return True
            alerts = content["alerts"]
            if content.get("truncatedAlerts"):
                self.miss("left out some of its alerts ('max_alerts')")
            self._record(
                [read_alert(alert) for alert in alerts if alert["status"] == "firing"],
                [read_alert(alert).mention.labels for alert in alerts if alert["status"] == "resolved"],
            )
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            self.miss("could not be read")
            return False
        return True

    def _record(self, firing: Sequence[ListedAlert], resolved: Sequence[Mapping[str, str]]) -> None:
        ended = {frozenset(labels.items()) for labels in resolved}
        with self._changed:
            now = time.time()
            if ended:
                self._notices = [_cleared(notice, ended, now) for notice in self._notices]
            if firing:
                text = "\n".join(alert.text for alert in firing)
                mentions = tuple(alert.mention for alert in firing)
                self._notices.append(Notice(f"call {len(self._notices) + 1}", now, now, text, mentions))


def _decoded(body: bytes, claims_json: bool) -> Any:
    text = body.decode("utf-8-sig")
    try:
        content = json.loads(text)
    except ValueError:
        if claims_json:
            raise
        content = text
    if not plain_text(content).strip():
        raise ValueError("it says nothing")
    return content


def _is_alertmanagers(content: Any) -> bool:
    """Grafana sends the same shape. One that only half fits must not pass as text: it may be a resolution."""
    if not isinstance(content, dict) or "alerts" not in content:
        return False
    alerts = content["alerts"]
    if isinstance(alerts, list) and alerts and all(map(_is_alert, alerts)):
        return True
    if "groupKey" in content or "truncatedAlerts" in content:
        raise ValueError("its alerts are malformed")
    return False


def _is_alert(alert: Any) -> bool:
    return isinstance(alert, dict) and alert.get("status") in ("firing", "resolved") and bool(alert.get("labels"))


def _cleared(notice: Notice, ended: set[frozenset[tuple[str, str]]], now: float) -> Notice:
    mentions = tuple(
        replace(mention, cleared_at=now)
        if mention.cleared_at is None and frozenset(mention.labels.items()) in ended
        else mention
        for mention in notice.mentions
    )
    return replace(notice, mentions=mentions)
