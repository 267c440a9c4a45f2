"""Room in a run folder whose disk has filled up, so that it can still say what happened."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pagedrill.report.storage.manifest import MANIFEST, SUBFOLDERS
from pagedrill.report.storage.record import RECORD
from pagedrill.report.storage.run_folder import ACCEPTANCE, JUNIT, METRICS
from pagedrill.report.storage.summary import SUMMARY

_RESERVE = 2**16


@contextmanager
def reserved_room(folder: Path) -> Iterator[None]:
    with tempfile.TemporaryFile(dir=folder, buffering=0) as nameless:
        nameless.write(bytes(_RESERVE))
        yield


def remove_results(folder: Path) -> None:
    """A log or a report that the user sent there stays."""
    for name in (SUMMARY, ACCEPTANCE, JUNIT, METRICS, RECORD, MANIFEST):
        with suppress(OSError):
            (folder / name).unlink()
    for name in SUBFOLDERS:
        shutil.rmtree(folder / name, ignore_errors=True)
