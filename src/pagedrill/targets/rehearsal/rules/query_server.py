"""A Prometheus with no rules, no targets and no data of its own, which evaluates expressions over remote read."""

import json
import tempfile
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from pagedrill.binaries.process import Server, serve
from pagedrill.binaries.programs import Program
from pagedrill.targets.rehearsal.rules.remote_read import RemoteReadStore, remote_read_server
from pagedrill.targets.rehearsal.rules.tsdb import STORAGE_FLAGS

# Below this, memory is traded for fewer collections.
_MEMORY = "750MiB"

T = TypeVar("T")
U = TypeVar("U")


class QueryServer:
    """It starts when it is first needed, and serves one timeline after another until it is stopped."""

    def __init__(self, program: Program, scratch: Path | None, cores: int = 1) -> None:
        self.program = program
        self.remote_read = RemoteReadStore()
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
        pool = ThreadPoolExecutor(self._cores)
        try:
            return list(pool.map(ask, questions))
        finally:
            pool.shutdown(cancel_futures=True)

    def stop(self) -> None:
        self._server = None
        self._held.close()

    def _start(self) -> Server:
        query_server = weakref.proxy(self)  # or the serving thread would keep it alive
        folder = Path(self._held.enter_context(tempfile.TemporaryDirectory(prefix="pagedrill-", dir=self._scratch)))
        address = self._held.enter_context(remote_read_server(lambda request: query_server.remote_read.reply(request)))
        source = {"url": f"http://{address}/", "read_recent": True, "remote_timeout": "5m"}
        (folder / "prometheus.yml").write_text(json.dumps({"remote_read": [source]}))
        flags = [
            f"--config.file={folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={folder / 'data'}",
            "--query.timeout=5m",
            *STORAGE_FLAGS,
        ]
        runtime = {"GOMAXPROCS": str(self._cores), "GOMEMLIMIT": _MEMORY}
        return self._held.enter_context(serve("Prometheus", self.program.path, flags, folder, runtime))
