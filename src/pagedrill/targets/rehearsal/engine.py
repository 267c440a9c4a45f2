"""A Prometheus with no rules, no targets and no data of its own, which evaluates expressions over a shelf."""

import json
import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path

from pagedrill.binaries.process import Server, serve
from pagedrill.binaries.programs import Program
from pagedrill.targets.rehearsal.shelf import Shelf, remote_read_server
from pagedrill.targets.rehearsal.tsdb import STORAGE_FLAGS

# Below this, memory is traded for fewer collections.
_ENVIRONMENT = {"GOMEMLIMIT": "600MiB"}


class Engine:
    """It starts when it is first needed, and serves one timeline after another until it is stopped."""

    def __init__(self, program: Program, scratch: Path | None) -> None:
        self.program = program
        self.shelf = Shelf()
        self._scratch = scratch
        self._server: Server | None = None
        self._held = ExitStack()
        weakref.finalize(self, self._held.close)

    @property
    def server(self) -> Server:
        self._server = self._server or self._start()
        return self._server

    def stop(self) -> None:
        self._server = None
        self._held.close()

    def _start(self) -> Server:
        engine = weakref.proxy(self)  # or the serving thread would keep it alive
        folder = Path(self._held.enter_context(tempfile.TemporaryDirectory(prefix="pagedrill-", dir=self._scratch)))
        address = self._held.enter_context(remote_read_server(lambda request: engine.shelf.reply(request)))
        source = {"url": f"http://{address}/", "read_recent": True, "remote_timeout": "5m"}
        (folder / "prometheus.yml").write_text(json.dumps({"remote_read": [source]}))
        flags = [
            f"--config.file={folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={folder / 'data'}",
            "--query.timeout=5m",
            *STORAGE_FLAGS,
        ]
        return self._held.enter_context(serve("Prometheus", self.program.path, flags, folder, _ENVIRONMENT))
