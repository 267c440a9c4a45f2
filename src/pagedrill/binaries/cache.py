"""The folder that holds what was fetched."""

import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs.unix import Unix

from pagedrill.binaries.programs import Program, Unusable
from pagedrill.model.config.versions import Version, dotted, numbers

log = logging.getLogger(__name__)

Programs = dict[str, Program]
Fill = Callable[[Path], None]
Find = Callable[[Path], Programs]

# It has a lock of its own, so that fetching another version holds up no run on the usual one.
_SIDE_BY_SIDE = "versions"


def cache_folder() -> Path:
    return Path(os.environ.get("PAGEDRILL_CACHE") or Unix("pagedrill").user_cache_path).absolute()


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
    from filelock import FileLock  # a run that fetches nothing need not import it

    with FileLock(expected.parent / "lock"):
        with suppress(Unusable):  # another run may have fetched it while this one waited
            return find(expected)
        with tempfile.TemporaryDirectory(prefix="partial-", dir=expected.parent) as scratch:
            staged = Path(scratch) / expected.name
            staged.mkdir()
            log.info("fetching %s", expected.name)
            fill(staged)
            programs = find(staged)
            home = expected.parent / name_of(programs)
            if home != expected:
                with suppress(Unusable):  # a copy that runs may be in use
                    return find(home)
            shutil.rmtree(home, ignore_errors=True)
            staged.rename(home)
    return {key: Program(home / each.path.relative_to(staged), each.version) for key, each in programs.items()}
