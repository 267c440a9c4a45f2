"""The HTTP server behind the webhooks. It answers at once, since a slow receiver stalls Alertmanager's whole group."""

import base64
import hmac
import re
import socket
import socketserver
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import unquote

from pagedrill.clients.pagers.webhook import Webhook
from pagedrill.model.errors import DrillError

LARGEST_BODY = 16 * 2**20
LONGEST_CALL = 10.0
MOST_CALLERS = 256


class _Unread(Exception):
    def __init__(self, status: int, cause: str) -> None:
        self.status, self.cause = status, cause


class _Call(BaseHTTPRequestHandler):
    server: "_Server"

    def handle(self) -> None:
        # A socket's timeout starts again with each byte, so it would never stop a caller that drips.
        deadline = threading.Timer(LONGEST_CALL, self._hang_up)
        deadline.daemon = True
        deadline.start()
        try:
            with suppress(OSError):
                self.handle_one_request()
        finally:
            deadline.cancel()

    def _hang_up(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def do_POST(self) -> None:
        status = self._deliver()
        self.send_response(status)
        if status == 401:
            self.send_header("WWW-Authenticate", 'Basic realm="pagedrill"')
        self.send_header("Content-Length", "0")
        self.end_headers()
        # Closing over an unread body resets the connection, and the caller would never see the status.
        self.connection.shutdown(socket.SHUT_WR)
        while self.connection.recv(65536):
            pass

    do_PUT = do_POST

    def _deliver(self) -> int:
        offered = _offered_token(self.headers.get("Authorization", ""))
        webhooks = self.server.webhooks
        opened = [hook for hook in webhooks.values() if hmac.compare_digest(offered, hook.token.encode())]
        named = webhooks.get(unquote(self.path.partition("?")[0]).strip("/"))
        if named is None and opened:
            for webhook in opened:
                webhook.miss("had its token, but a path that names no source")
            return 404
        if named is None or named not in opened:
            for webhook in [named] if named else webhooks.values():
                webhook.refuse()
            return 401
        with named.arriving():
            try:
                body = self._body()
            except _Unread as unread:
                named.miss(unread.cause)
                return unread.status
            return 200 if named.receive(body, "json" in self.headers.get_content_type()) else 400

    def _body(self) -> bytes:
        try:
            if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
                return self._exactly(self.headers.get("Content-Length", ""), 10, LARGEST_BODY)
            body = bytearray()
            while chunk := self._exactly(self._line().partition(";")[0], 16, LARGEST_BODY - len(body)):
                body += chunk
                self._line()
            return bytes(body)
        except (OSError, ValueError):
            raise _Unread(400, "did not arrive whole") from None

    def _line(self) -> str:
        return self.rfile.readline(256).decode("ascii")

    def _exactly(self, written: str, base: int, room: int) -> bytes:
        if not re.fullmatch(r"[0-9a-fA-F]+", written.strip()):
            raise ValueError("no length")
        size = int(written, base)
        if size > room:
            raise _Unread(413, f"was larger than {LARGEST_BODY // 2**20} MB")
        data = self.rfile.read(size)
        if len(data) < size:
            raise ValueError("cut short")
        return data

    def log_message(self, format: str, *args: Any) -> None:
        """A path may hold a secret."""


def _offered_token(authorization: str) -> bytes:
    scheme, _, value = authorization.strip().partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode() if scheme.lower() == "bearer" else b""


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, host: str, port: int, webhooks: Mapping[str, Webhook]) -> None:
        self.address_family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        self.webhooks = webhooks
        self._room = threading.Semaphore(MOST_CALLERS)
        super().__init__((host.strip("[]"), port), _Call)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if self._room.acquire(blocking=False):
            return True
        for webhook in self.webhooks.values():
            webhook.miss("was turned away, because too many came at once")
        return False

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._room.release()


@contextmanager
def listen(address: str, webhooks: Mapping[str, Webhook]) -> Iterator[None]:
    """Serve each webhook at /<its name>."""
    host, _, port = address.rpartition(":")
    try:
        server = _Server(host, int(port), webhooks)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "the host name is not valid")
        raise DrillError(f"the webhook '{next(iter(webhooks))}' cannot listen on {address}: {cause}") from None
    for webhook in webhooks.values():
        webhook.address = f"{host}:{server.server_address[1]}"
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), name="webhooks", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
