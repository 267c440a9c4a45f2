"""Each exporter is a process of its own, so that one that is killed is really dead and its port really refuses."""

import multiprocessing
import os
import signal
import socket
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from werkzeug import Request, Response

from pagedrill.canary.exposition import Emulated
from pagedrill.http_server import HttpServer, bound, listening
from pagedrill.model.faults.fleet_state import FleetState

_FORK = multiprocessing.get_context("fork")  # which shares the parent's memory, and starts at once
_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


class ExporterProcess:
    """The process that serves one emulated exporter. Use it from a process that has one thread, as it forks."""

    def __init__(self, exporter: Emulated, host: str, port: int) -> None:
        self.exporter = exporter
        self._host = host
        self._reservation = bound(host, port)  # so that nothing takes the port while the exporter is dead
        self.port: int = self._reservation.getsockname()[1]
        self.scraped_at = _FORK.RawValue("d", 0)
        self._child: tuple[BaseProcess, Connection] | None = None
        self._state: FleetState | None = None

    @property
    def pid(self) -> int | None:
        return self._child[0].pid if self._child else None

    @property
    def parents_ends(self) -> list[Connection | socket.socket]:
        return [self._reservation, *([self._child[1]] if self._child else [])]

    def follow(self, state: FleetState, now: float, not_for_children: Sequence[Connection | socket.socket]) -> None:
        """One that was killed from outside comes back too, as under a service manager."""
        should_run = self.exporter.is_running(state, now)
        if self._child and not (should_run and self._child[0].is_alive()):
            self.kill()
        if should_run and not self._child:
            self._start(state, not_for_children)
        elif self._child and state is not self._state:
            try:
                self._child[1].send(state)
            except OSError:
                self.kill()
        self._state = state

    def kill(self) -> None:
        if self._child:
            process, pipe = self._child
            process.kill()
            process.join()
            pipe.close()
            self._child = None

    def _start(self, state: FleetState, not_for_children: Sequence[Connection | socket.socket]) -> None:
        receiver, sender = _FORK.Pipe(duplex=False)
        with listening(self._host, self.port) as listener, receiver:
            arguments = (listener, receiver, state, [sender, *not_for_children])
            process = _FORK.Process(target=self._serve, args=arguments, daemon=True)
            process.start()
        self._child = process, sender

    def _serve(
        self,
        listener: socket.socket,
        states: Connection,
        state: FleetState,
        inherited: Sequence[Connection | socket.socket],
    ) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for end in inherited:
            end.close()
        recent = [state]

        def answer(request: Request) -> Response:
            now = time.time()
            body = self.exporter.render(self.exporter.still_needed(recent, now)[0], now)
            self.scraped_at.value = now
            return Response(body, content_type=_TEXT_FORMAT)

        try:
            with HttpServer(answer, listener, longest_call=30).running(self.exporter.name):
                while True:
                    state = states.recv()
                    recent = [*self.exporter.still_needed(recent, time.time()), state]
        finally:
            os._exit(0)  # the pipe closes when the parent dies, however it dies
