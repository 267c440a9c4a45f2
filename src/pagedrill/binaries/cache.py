"""The folder that holds what was fetched."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pagedrill.binaries.programs import Program, Unusable
from pagedrill.model.config.versions import Version, dotted, numbers

Programs = dict[str, Program]
Fill = Callable[[Path], None]
Find = Callable[[Path], Programs]

# It has a lock of its own, so that fetching another version holds up no run on the usual one.
_SIDE_BY_SIDE = "versions"


def cache_folder() -> Path:
    if explicit := os.environ.get("PAGEDRILL_CACHE"):
        return Path(explicit).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pagedrill"


def cached_versions(project: str) -> dict[Version, Path]:
    """Newest first."""
    folders = (cache_folder() / _SIDE_BY_SIDE).glob(f"{project}-*")
    named = ((re.fullmatch(rf"{project}-(\d+\.\d+\.\d+)", folder.name), folder) for folder in folders)
    return dict(sorted(((numbers(found[1]), folder) for found, folder in named if found), reverse=True))


def fetch_into_cache(name: str, fill: Fill, find: Find) -> Programs:
    """Only a copy that has been seen to run enters the cache, and only whole. `find` raises Unusable otherwise."""
    return _fetch(cache_folder() / name, fill, find, lambda programs: name)


def fetch_beside_others(project: str, expected: Version, fill: Fill, find: Find) -> Programs:
    """As `fetch_into_cache`, but filed under the version that it turns out to be."""
    home = cache_folder() / _SIDE_BY_SIDE / f"{project}-{dotted(expected)}"
    return _fetch(home, fill, find, lambda programs: f"{project}-{dotted(programs[project].version)}")


def _fetch(expected: Path, fill: Fill, find: Find, name_of: Callable[[Programs], str]) -> Programs:
    with _locked(expected.parent):
        if programs := _found(expected, find):  # another run may have fetched it while this one waited
            return programs
        with tempfile.TemporaryDirectory(prefix="partial-", dir=expected.parent) as scratch:
            staged = Path(scratch) / expected.name
            staged.mkdir()
            fill(staged)
            programs = find(staged)
            home = expected.parent / name_of(programs)
            if home != expected and (in_use := _found(home, find)):
                return in_use
            shutil.rmtree(home, ignore_errors=True)
            staged.rename(home)
    return {key: Program(home / each.path.relative_to(staged), each.version) for key, each in programs.items()}


def _found(folder: Path, find: Find) -> Programs | None:
    try:
        return find(folder)
    except Unusable:
        return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
