"""The SHA-256 of each file that is read, taken from the very bytes that were used."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_noted: ContextVar[dict[Path, str] | None] = ContextVar("noted", default=None)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def note(path: Path, data: bytes) -> None:
    if (noted := _noted.get()) is not None:
        noted[path] = digest(data)


class Noted(dict[Path, str]):
    """The digests of the files that were read within one `noting` block."""

    def keep(self) -> None:
        """Once its block has ended, count these files in the block around it too."""
        if (outer := _noted.get()) is not None:
            outer |= self


@contextmanager
def noting() -> Iterator[Noted]:
    noted = Noted()
    token = _noted.set(noted)
    try:
        yield noted
    finally:
        _noted.reset(token)
