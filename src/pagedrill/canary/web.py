"""The little that the canary's three kinds of server share."""

import socket
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from pagedrill.model.errors import DrillError

_LARGEST_BODY = 4 * 2**20


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    authorization: str
    read_body: Callable[[], bytes]


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b"{}"
    content_type: str = "application/json"


Answer = Callable[[Request], Reply]


def bound(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        bind = socket.socket(family)
        bind.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bind.bind(address)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DrillError(f"cannot listen on {address_of(host, port)}: {cause}") from None
    return bind


def listening(host: str, port: int) -> socket.socket:
    listener = bound(host, port)
    listener.listen(64)
    return listener


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def converse(connection: socket.socket, answer: Answer, patience: float) -> None:
    """Answer one request, and hang up."""

    class Handler(BaseHTTPRequestHandler):
        timeout = patience

        def do_GET(self) -> None:
            request = Request(self.command, self.path.split("?")[0], self.headers.get("Authorization", ""), self._body)
            reply = answer(request)
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Content-Length", str(len(reply.body)))
            self.end_headers()
            self.wfile.write(reply.body)

        do_PUT = do_DELETE = do_GET

        def _body(self) -> bytes:
            length = int(self.headers.get("Content-Length", 0))
            if not 0 <= length <= _LARGEST_BODY:
                raise ValueError("the body is too long")
            return self.rfile.read(length)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with connection:
        try:
            Handler(connection, ("", 0), None)  # type: ignore[arg-type]
        except OSError:
            return  # the client went away
