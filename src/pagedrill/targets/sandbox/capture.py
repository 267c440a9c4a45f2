"""Loopback HTTP and SMTP servers that stand where the vendor's receivers would deliver."""

import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from socketserver import StreamRequestHandler
from typing import Any

from werkzeug import Request, Response

from pagedrill.http_server import HttpServer, TcpServer
from pagedrill.model.faults.circumstances import PROMPT_MARKER
from pagedrill.targets.sandbox import messages
from pagedrill.targets.sandbox.messages import Message, Refused
from pagedrill.vendor.routing.receivers import Integration


@dataclass(frozen=True)
class Arrival:
    """One notification, received `at` a real time. `refusal` is the error that the real service would have given."""

    at: float
    entry: Integration
    message: Message
    refusal: str = ""
    holds_prompt: bool = False


@dataclass
class Capture:
    """The notifications that have arrived, and the addresses that take them."""

    entries: dict[int, Integration]
    arrivals: list[Arrival] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    http: str = ""
    smtp: str = ""

    def take(self, number: str, raw: bytes, read: Callable[[Integration], Message | None]) -> bool:
        """Record a request, and say whether the real service would have accepted it."""
        at = time.time()
        try:
            entry = self.entries[int(number)]
            if message := read(entry):
                self.arrivals.append(Arrival(at, entry, message, holds_prompt=_holds_prompt(raw, message)))
        except Refused as refusal:
            self.arrivals.append(Arrival(at, entry, Message(), str(refusal)))
            return False
        except (LookupError, ValueError, TypeError, StopIteration) as error:
            self.unreadable.append(type(error).__name__)
            return False
        return True

    def answer(self, request: Request) -> Response:
        """A path starts with the number of the receiver entry."""
        data = request.input_stream.read(request.content_length or 0)
        accepted = self.take(request.path.split("/")[1], data, lambda entry: _read(entry, json.loads(data), request))
        return Response("ok") if accepted else Response("no", 400)  # Slack's client wants exactly `ok`


def _holds_prompt(raw: bytes, message: Message) -> bool:
    """Anywhere counts, shown or not. Mail breaks its long lines."""
    return PROMPT_MARKER in message.text.lower() or PROMPT_MARKER.encode() in raw.replace(b"=\r\n", b"").lower()


def _read(entry: Integration, body: Any, request: Request) -> Message | None:
    if entry.is_stood_in_for:
        return messages.read_stand_in(entry, body)
    if entry.runs_as == "opsgenie":
        return messages.read_opsgenie(body, request.path, request.headers.get("Authorization", ""))
    readers = {"webhook": messages.read_webhook, "pagerduty": messages.read_pagerduty, "slack": messages.read_slack}
    return readers[entry.runs_as](body)


class _Smtp(StreamRequestHandler):
    """Just enough SMTP for Go's client. The sender's name is the number of the receiver entry."""

    disable_nagle_algorithm = True

    def __init__(self, capture: Capture, *connection: Any) -> None:
        self._capture = capture
        super().__init__(*connection)

    def handle(self) -> None:
        addresses: list[str] = []
        self.wfile.write(b"220 pagedrill\r\n")
        for line in self.rfile:
            command = line[:4].upper()
            if command in (b"MAIL", b"RCPT"):
                addresses += re.findall(r"<(.*)>", line.decode(errors="replace"))
            elif command == b"DATA":
                self._take_mail(addresses[0].partition("@")[0], addresses[1:])
            elif command == b"QUIT":
                self.wfile.write(b"221 bye\r\n")
                return
            self.wfile.write(b"250 ok\r\n")

    def _take_mail(self, sender: str, recipients: list[str]) -> None:
        self.wfile.write(b"354 go on\r\n")
        data = bytearray()
        for line in self.rfile:
            if line == b".\r\n":
                break
            data += line.removeprefix(b".")
        self._capture.take(sender, bytes(data), lambda _: messages.read_email(bytes(data), recipients))


@contextmanager
def capturing(entries: Sequence[Integration]) -> Iterator[Capture]:
    capture = Capture({entry.number: entry for entry in entries})
    with (
        HttpServer(capture.answer).running("the HTTP capture") as capture.http,
        TcpServer(("127.0.0.1", 0), partial(_Smtp, capture)).running("the SMTP capture") as capture.smtp,
    ):
        yield capture
