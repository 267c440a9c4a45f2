"""The run's temporary folder, which goes when the run does, even if that is killed outright."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pagedrill.binaries.machine import need_room

# Its input ends when this process does. Servers and workers may take a moment longer to stop writing.
_JANITOR = 'read -r _; for try in 1 2 3 4 5; do rm -rf -- "$1" && exit; sleep 1; done'


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="pagedrill-", ignore_cleanup_errors=True) as name:
        need_room(Path(name))
        with subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "pagedrill-janitor", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        ):
            yield Path(name)


@contextmanager
def temporary_files_in(scratch: Path) -> Iterator[None]:
    """For the checks of the binaries and the vendor's files, which other commands make without a run."""
    usual, tempfile.tempdir = tempfile.tempdir, tempfile.mkdtemp(prefix="loading-", dir=scratch)
    try:
        yield
    finally:
        tempfile.tempdir = usual
