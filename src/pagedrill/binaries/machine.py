"""Tell trouble with the machine that runs the drill from any other error, and say what to do about it."""

import errno
import shutil
from contextlib import suppress
from pathlib import Path

from pagedrill.model.errors import Breakdown, DrillError

# Below this, a server that maps a file into memory can crash without ever being told that the disk is full.
_LEAST_ROOM = 2**20

_FULL = "The disk that holds the temporary folder is full", "Free some space or set TMPDIR to another disk"
_NO_PORT = "No port is free on loopback", "Close other programs or use fewer workers"
_NO_FILES = "The limit on open files was reached", "Raise `ulimit -n` or use fewer workers"
_TROUBLES = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.EADDRINUSE: _NO_PORT,
    errno.EADDRNOTAVAIL: _NO_PORT,
    errno.EMFILE: _NO_FILES,
    errno.ENFILE: _NO_FILES,
    errno.ENOMEM: ("The machine is out of memory", "Use fewer workers"),
}


def short_of(number: int) -> Breakdown:
    """For one of the error numbers that mean a shortage."""
    cause, remedy = _TROUBLES[number]
    return Breakdown(f"{cause}.", f"{remedy}, and run this again.")


def need_room(folder: Path) -> None:
    with suppress(OSError):
        usage = shutil.disk_usage(folder)
        if usage.total and usage.free < _LEAST_ROOM:  # some file systems give no figures
            raise short_of(errno.ENOSPC)


def shortage_behind(error: BaseException | None) -> int | None:
    """Its error number, even if it was turned into another error on its way."""
    while error and not (isinstance(error, OSError) and error.errno in _TROUBLES):
        error = error.__context__
    return error.errno if isinstance(error, OSError) else None


def breakdown_behind(error: BaseException) -> Breakdown | None:
    """An error that is meant for the user keeps its words."""
    if isinstance(error, Breakdown):
        return error
    number = shortage_behind(error)
    if not isinstance(error, DrillError):
        return short_of(number) if number else None
    # To listen on an address that this host does not have is a mistake in the site file.
    return None if number in (None, errno.EADDRNOTAVAIL) else Breakdown(str(error), "Mend that, and run this again.")
