"""The WSGI server, Werkzeug's, behind the canary, the webhooks, the notification capture and remote read."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from socketserver import ThreadingTCPServer
from typing import Any

from werkzeug import Request, Response
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge
from werkzeug.serving import ThreadedWSGIServer, WSGIRequestHandler

from pagedrill.model.errors import DrillError

log = logging.getLogger(__name__)


class TcpServer(ThreadingTCPServer):
    """A server with a thread for each of its first callers. The rest wait in the kernel's queue, at no cost."""

    daemon_threads = True
    request_queue_size = 65535  # a fleet's alert groups all connect at once
    most_callers = 64

    @contextmanager
    def running(self, name: str) -> Iterator[str]:
        """Serve in the background until the block ends, and give the address."""
        self.places, stopped = threading.Semaphore(self.most_callers), threading.Event()

        def accept() -> None:  # `serve_forever` would take up to half a second to stop
            while not stopped.is_set():
                with suppress(ValueError):  # it has just been closed
                    self.handle_request()

        address = address_of(*self.socket.getsockname()[:2])
        log.debug("%s listens on %s", name, address)
        threading.Thread(target=accept, name=name, daemon=True).start()
        try:
            yield address
        finally:
            stopped.set()
            with self, suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self.places.acquire()

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        super().process_request_thread(request, client_address)
        self.places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Callers are killed with their connections open."""


class HttpServer(TcpServer, ThreadedWSGIServer):
    """An HTTP server that takes over a `listener`, by default on loopback. It hangs up after `longest_call` seconds."""

    def __init__(
        self,
        answer: Callable[[Request], Response],
        listener: socket.socket | None = None,
        longest_call: float = 0,
        keep_alive: bool = False,
    ) -> None:
        self.answer, self.longest_call = answer, longest_call
        with listener or socket.create_server(("127.0.0.1", 0), backlog=self.request_queue_size) as taken:
            host, port = taken.getsockname()[:2]
            handler = _PersistentCall if keep_alive else _Call
            super().__init__(host, port, Request.application(answer), handler, fd=taken.fileno())

    def answer_one(self) -> None:
        """In this thread, for a process that forks."""
        with suppress(OSError, ValueError), self.socket.accept()[0] as connection:
            self.finish_request(connection, ("", 0))

    def log(self, type: str, message: str, *args: Any) -> None:
        log.debug("a request to port %d ended in an error", self.port)  # whose text may hold a secret


class _Call(WSGIRequestHandler):
    server: HttpServer
    disable_nagle_algorithm = True

    def handle(self) -> None:
        if not self.server.longest_call:
            return super().handle()
        # A socket's timeout starts again with each byte, so it would never stop a caller that drips.
        deadline = threading.Timer(self.server.longest_call, self._hang_up)
        deadline.start()
        try:
            super().handle()
            # Closing over an unread body resets the connection, and the caller would never see the status.
            self.connection.shutdown(socket.SHUT_WR)
            while self.connection.recv(65536):
                pass
        finally:
            deadline.cancel()
            deadline.join()

    def _hang_up(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def log(self, type: str, message: str, *args: Any) -> None:
        """A path may hold a secret."""


class _PersistentCall(_Call):
    """Werkzeug closes each connection, which adds half to the cost of a remote read. The answer must read the body."""

    def run_wsgi(self) -> None:
        reply = self.server.answer(Request(self.make_environ()))
        self.send_response_only(reply.status_code)
        for header in reply.headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply.data)


def body_of(request: Request, largest: int) -> bytes:
    """Raises RequestEntityTooLarge, or BadRequest for a body that is cut short or of no stated length."""
    if not (request.headers.get("Content-Length", "").isdecimal() or request.environ.get("wsgi.input_terminated")):
        raise BadRequest
    if (request.content_length or 0) > largest:
        raise RequestEntityTooLarge
    try:
        # Only through a buffer does Werkzeug notice a chunk that is cut short.
        body = BufferedReader(request.stream).read(request.content_length or largest + 1)  # type: ignore[type-var]
    except (OSError, ValueError):
        raise BadRequest from None
    if len(body) > largest:
        raise RequestEntityTooLarge
    return body


def bound(host: str, port: int) -> socket.socket:
    """On IPv4, where a name has both kinds of address."""
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda a: a[0])
        bind = socket.socket(family)
        bind.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bind.bind(address)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = getattr(error, "strerror", "that is no valid address")
        raise DrillError(f"cannot listen on {address_of(host, port)}: {cause}") from None
    return bind


def listening(host: str, port: int) -> socket.socket:
    listener = bound(host, port)
    listener.listen(128)
    return listener


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
