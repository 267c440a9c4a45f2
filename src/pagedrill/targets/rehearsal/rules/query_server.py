"""A Prometheus with no rules, no targets and no data of its own, which evaluates expressions over remote read."""

import weakref
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from pagedrill.binaries.process import Server
from pagedrill.binaries.programs import Program, prometheus
from pagedrill.binaries.work_folder import work_folder
from pagedrill.http_server import HttpServer
from pagedrill.targets.rehearsal.rules.remote_read import RemoteReadStore

STORAGE_FLAGS = (
    "--web.enable-remote-write-receiver",
    # One block wide enough for the whole timeline, so that series can be written one after another.
    "--storage.tsdb.min-block-duration=800d",
    "--storage.tsdb.max-block-duration=800d",
    "--storage.tsdb.retention.time=100y",
)
# Below this, memory is traded for fewer collections.
_MEMORY = "350MiB"

T = TypeVar("T")
U = TypeVar("U")


class QueryServer:
    """The Prometheus that answers queries. It starts when first needed, and serves one timeline after another."""

    def __init__(self, program: Program, scratch: Path | None, cores: int = 1) -> None:
        self.program = program
        self.remote_read = RemoteReadStore()
        self.replies: dict[Hashable, bytes] = {}
        self._scratch = scratch
        self._cores = cores
        self._server: Server | None = None
        self._held = ExitStack()
        weakref.finalize(self, self._held.close)

    @property
    def server(self) -> Server:
        self._server = self._server or self._start()
        return self._server

    def each(self, ask: Callable[[T], U], questions: Sequence[T]) -> list[U]:
        """One at a time for each core."""
        if self._cores == 1:
            return list(map(ask, questions))
        self._server = self.server  # started once, before any thread needs it
        with ThreadPoolExecutor(self._cores) as pool:
            return list(pool.map(ask, questions))

    def stop(self) -> None:
        self._server = None
        self._held.close()

    def _start(self) -> Server:
        query_server = weakref.proxy(self)  # or the serving thread would keep it alive
        folder = self._held.enter_context(work_folder("prometheus-queries", self._scratch, shared=True))
        samples = HttpServer(lambda request: query_server.remote_read.answer(request), keep_alive=True)
        address = self._held.enter_context(samples.running("the remote-read server"))
        source = {"url": f"http://{address}/", "read_recent": True, "remote_timeout": "5m"}
        flags = ["--query.timeout=5m", *STORAGE_FLAGS]
        runtime = {"GOMAXPROCS": str(self._cores), "GOMEMLIMIT": _MEMORY}
        return self._held.enter_context(prometheus(self.program, {"remote_read": [source]}, flags, folder, runtime))
