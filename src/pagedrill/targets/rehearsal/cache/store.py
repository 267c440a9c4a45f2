"""The cache on disk. Whatever is wrong with it, or with one entry, is a miss."""

import hashlib
import logging
import os
import pickle
import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

import cramjam
import diskcache

from pagedrill.binaries.cache import cache_folder
from pagedrill.model.run.results import Reuse

log = logging.getLogger(__name__)

SETTING = "PAGEDRILL_RESULT_CACHE"
_MOST_BYTES = 512 * 2**20  # the oldest entries make room
_LONGEST_WAIT = 1  # seconds, for another worker that is writing
_CHECKSUM = hashlib.sha256().digest_size

Kind = Literal["evaluation", "replay", "comparison", "match"]
T = TypeVar("T")


def results_folder() -> Path | None:
    """Never in the project's folder, where whoever hands that over could have planted results."""
    given = os.environ.get(SETTING, "").strip()
    if given.lower() == "off":
        return None
    return (Path(given).expanduser().absolute() if given else cache_folder()) / "results"


class Store:
    """The workers of one `run` share what they find, which does not count as reuse."""

    def __init__(self, folder: Path, run: str) -> None:
        self._folder, self._run = folder, run
        self._opened: diskcache.Cache | None = None
        self._is_broken = self._was_emptied = False
        self._asked, self._reused = Counter[Kind](), Counter[Kind]()

    def close(self) -> None:
        if self._opened is not None:
            self._opened.close()
        self._opened = None

    def recall(self, kind: Kind, key: bytes, work_out: Callable[[], T]) -> T:
        found: T | None = self.get(kind, key)
        if found is None:
            self.put({key: (found := work_out())})
        return found

    def get(self, kind: Kind, key: bytes) -> Any:
        self._asked[kind] += 1
        with self._forgiving():
            entry = None if self._is_broken else self._disk().get(key)
            if isinstance(entry, bytes) and entry[:_CHECKSUM] == _checksum(key, packed := entry[_CHECKSUM:]):
                run, value = pickle.loads(cramjam.zstd.decompress(packed))
                self._reused[kind] += run != self._run
                return value
        return None

    def put(self, values: Mapping[bytes, object]) -> None:
        if self._is_broken or not values:
            return
        packed = {key: bytes(cramjam.zstd.compress(pickle.dumps((self._run, each)), 1)) for key, each in values.items()}
        with self._forgiving(), self._disk().transact():
            for key, data in packed.items():
                self._disk().set(key, _checksum(key, data) + data)

    def take_reuse(self) -> Reuse:
        """Since this was last called."""
        asked, reused = self._asked, self._reused
        self._asked, self._reused = Counter(), Counter()
        return Reuse(asked["evaluation"], reused["evaluation"], asked["replay"], reused["replay"])

    def _disk(self) -> diskcache.Cache:
        if self._opened is None:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)  # the vendor's texts are in it
            self._opened = diskcache.Cache(self._folder, _LONGEST_WAIT, size_limit=_MOST_BYTES)
        return self._opened

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except diskcache.Timeout:
            pass
        except Exception as error:
            log.info("the cache of results cannot be used: %s", type(error).__name__)
            # A disk that is full or read-only leaves the entries as good as they were.
            self._is_broken = self._was_emptied or isinstance(error, OSError | sqlite3.OperationalError)
            if not self._is_broken:
                self.close()
                shutil.rmtree(self._folder, ignore_errors=True)
                self._was_emptied = True


def _checksum(key: bytes, data: bytes) -> bytes:
    """With the key, so that a damaged index cannot serve one question's answer for another."""
    return hashlib.sha256(key + data).digest()
