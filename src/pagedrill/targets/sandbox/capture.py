"""Loopback HTTP and SMTP servers that stand where the vendor's receivers would deliver."""

import json
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import BaseRequestHandler, StreamRequestHandler, ThreadingTCPServer
from typing import Any

from pagedrill.model.faults.circumstances import PROMPT_MARKER
from pagedrill.targets.sandbox import messages
from pagedrill.targets.sandbox.messages import Message, Refused
from pagedrill.vendor.routing.receivers import Integration

_MOST_CONNECTIONS = 64


@dataclass(frozen=True)
class Arrival:
    """`at` is real time. `refusal` is what the real service would have answered instead of taking it."""

    at: float
    entry: Integration
    message: Message
    refusal: str = ""
    holds_prompt: bool = False


@dataclass
class Capture:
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


def _holds_prompt(raw: bytes, message: Message) -> bool:
    """Anywhere counts, shown or not. Mail breaks its long lines."""
    return PROMPT_MARKER in message.text.lower() or PROMPT_MARKER.encode() in raw.replace(b"=\r\n", b"").lower()


class _Server(ThreadingTCPServer):
    """A fleet's groups all connect at once. They wait in the kernel's queue, where they cost no thread and no file."""

    daemon_threads = True
    request_queue_size = 65535

    def __init__(self, handler: type[BaseRequestHandler], capture: Capture) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.capture = capture
        self.closing = False
        self._places = threading.Semaphore(_MOST_CONNECTIONS)

    def serve(self) -> None:
        while not self.closing:
            self.handle_request()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._places.acquire()
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        super().shutdown_request(request)
        self._places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Alertmanager is killed with its connections open. Anything really lost fails the replay's audit."""


class _Http(BaseHTTPRequestHandler):
    server: _Server
    wbufsize = -1

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        accepted = self.server.capture.take(
            self.path.split("/")[1], data, lambda entry: self._read(entry, json.loads(data))
        )
        self.send_response(200 if accepted else 400)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok" if accepted else b"no")  # Slack's client wants exactly `ok`

    do_PUT = do_POST

    def _read(self, entry: Integration, body: Any) -> Message | None:
        if entry.is_stood_in_for:
            return messages.read_stand_in(entry, body)
        if entry.runs_as == "opsgenie":
            return messages.read_opsgenie(body, self.path, self.headers.get("Authorization", ""))
        readers = {"webhook": messages.read_webhook, "pagerduty": messages.read_pagerduty, "slack": messages.read_slack}
        return readers[entry.runs_as](body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Smtp(StreamRequestHandler):
    """Just enough SMTP for Go's client. The sender's name is the number of the receiver entry."""

    server: _Server
    disable_nagle_algorithm = True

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
        self.server.capture.take(sender, bytes(data), lambda _: messages.read_email(bytes(data), recipients))


@contextmanager
def _listening(handler: type[BaseRequestHandler], capture: Capture) -> Iterator[str]:
    with _Server(handler, capture) as server:
        serving = threading.Thread(target=server.serve, daemon=True)
        serving.start()
        port = server.server_address[1]
        try:
            yield f"127.0.0.1:{port}"
        finally:
            server.closing = True
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):  # this wakes it
                serving.join(1)


@contextmanager
def capturing(entries: Sequence[Integration]) -> Iterator[Capture]:
    capture = Capture({entry.number: entry for entry in entries})
    with _listening(_Http, capture) as capture.http, _listening(_Smtp, capture) as capture.smtp:
        yield capture
