"""What the stand-ins for hosted pagers and ticket systems share: a clock that tests move, and a way to answer."""

import json
import re
from datetime import UTC, datetime
from email.utils import formatdate
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from pydantic import TypeAdapter

from pagedrill.clients.pagers.sources import open_sources
from pagedrill.model.config.source_settings import SourceSettings

T0 = 1_800_000_000
SECRET = "s3cret-t0ken"


def stamp(offset):
    return datetime.fromtimestamp(T0 + offset, UTC).isoformat().replace("+00:00", "Z")


def listing(*nodes):
    """Alerts as Alertmanager's default templates print them."""
    return "".join(
        f"Labels:\n - alertname = Xid\n - node = {node}\nAnnotations:\n - summary = XID 79\nSource: http://p/graph\n"
        for node in nodes
    )


def nodes(notice):
    return [mention.labels.get("node") for mention in notice.mentions]


def mutations(value):
    """Copies of a reply with one value missing or of the wrong type."""
    yield from (None, "x", 7, [], {})
    if isinstance(value, dict):
        for key, item in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from ({**value, key: changed} for changed in mutations(item))
    elif isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in mutations(value[0]))


class StandIn:
    """`now` and every time given to a stand-in count from T0 on the service's clock, which is `skew` ahead of ours."""

    url: str
    settings: dict

    def __init__(self, mock, monkeypatch):
        self.now, self.skew = 30, 0
        self.calls, self.pauses, self.replies, self.forced = [], [], {}, {}
        monkeypatch.setenv("DESK_TOKEN", SECRET)
        monkeypatch.setattr("time.time", lambda: T0 + self.now - self.skew + 0.5)
        monkeypatch.setattr("time.sleep", self.pauses.append)
        for method in ("GET", "PUT", "POST", "PATCH"):
            mock.add_callback(method, re.compile(re.escape(self.url) + "/.*"), self._call)

    def source(self, **changes):
        entry = {"desk": "infrastructure", "token_env": "DESK_TOKEN", **self.settings, **changes}
        with open_sources({"desk": TypeAdapter(SourceSettings).validate_python(entry)}, Path()) as sources:
            return sources["desk"]

    def writes(self):
        return [(call.method, urlsplit(call.url).path, json.loads(call.body)) for call in self.calls if call.body]

    def _call(self, request):
        self.calls.append(request)
        address = urlsplit(request.url)
        headers = {"Date": formatdate(T0 + self.now, usegmt=True)}
        if self.forced.get(address.path):
            status, extra, body = self.forced[address.path].pop(0)
            return status, headers | extra, body
        reply = self.answer(request, address.path, parse_qs(address.query), headers)
        self.replies.setdefault(address.path, reply)
        return 404 if reply is None else 200, headers, json.dumps(reply)

    def garbled(self):
        """Yields once for each way to garble the replies given so far, with that reply in force."""
        for path, reply in list(self.replies.items()):
            for body in ["<html>", *map(json.dumps, mutations(reply))]:
                self.forced = {path: [(200, {}, body)]}
                yield
