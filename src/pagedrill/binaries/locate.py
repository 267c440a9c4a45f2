"""Find usable binaries, or fetch them: a setting, PATH, the cache, Debian's packages, the upstream archive."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pagedrill.binaries import debian, upstream
from pagedrill.binaries.programs import OLDEST, PROJECTS, Program, Toolset, Unusable, dotted, inspect
from pagedrill.model.errors import DrillError

Say = Callable[[str], None]
Programs = dict[str, Program]


def setting(program: str) -> str:
    return f"PAGEDRILL_{program.upper()}"


def cache_folder() -> Path:
    if explicit := os.environ.get("PAGEDRILL_CACHE"):
        return Path(explicit).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pagedrill"


def locate_tools(say: Say | None) -> Toolset:
    """With nobody to tell, nothing is fetched."""
    return Toolset(**_locate("prometheus", say), **_locate("alertmanager", say))


def _locate(project: str, say: Say | None) -> Programs:
    if any(os.environ.get(setting(program)) for program in PROJECTS[project]):
        return _from_settings(project)
    sources: dict[str, Callable[[], Programs]] = {
        "PATH": lambda: _from_path(project),
        "the cache": lambda: _from_folder(project, cache_folder() / project),
    }
    if say:
        sources["Debian's packages"] = partial(_fetch, project, debian.unpack, say)
        sources["the upstream release"] = partial(_fetch, project, upstream.unpack, say)
    failures = []
    for name, source in sources.items():
        try:
            return source()
        except (Unusable, OSError) as error:
            failures.append(f"  {name}: {error}")
    if not say:
        raise DrillError(
            "\n".join([f"no usable {project} was found:", *failures, "Run `pagedrill setup` to fetch it."])
        )
    programs = PROJECTS[project]
    raise DrillError(
        "\n".join([f"no usable {project} was found or could be fetched:", *failures])
        + f"\nInstall {' and '.join(programs)} {dotted(OLDEST[project])} or newer: unpack "
        f"{upstream.archive_name(project)} from https://prometheus.io/download/ and put its folder on PATH, "
        f"or set {' and '.join(map(setting, programs))}."
    )


def _from_settings(project: str) -> Programs:
    """An explicit choice is never passed over in favour of another copy."""
    chosen = {name: Path(path) for name in PROJECTS[project] if (path := os.environ.get(setting(name)))}
    folder = next(iter(chosen.values())).parent
    programs = {}
    for name in PROJECTS[project]:
        try:
            programs[name] = inspect(name, chosen.get(name, folder / name).resolve())
        except Unusable as error:
            raise DrillError(f"{setting(name)}: {error}") from None
    return programs


def _from_path(project: str) -> Programs:
    programs = {}
    for name in PROJECTS[project]:
        found = shutil.which(name) or shutil.which(f"prometheus-{name}")
        if not found:
            raise Unusable(f"{name} is not there")
        programs[name] = inspect(name, Path(found).resolve())
    if len({program.version[:2] for program in programs.values()}) > 1:
        raise Unusable(f"{' and '.join(programs)} are of different versions")
    return programs


def _from_folder(project: str, folder: Path) -> Programs:
    if not folder.is_dir():
        raise Unusable(f"{folder} does not exist")
    return {name: inspect(name, folder / name) for name in PROJECTS[project]}


def _fetch(project: str, unpack: Callable[[str, Path, Say], None], say: Say) -> Programs:
    return fetch_into_cache(project, lambda folder: unpack(project, folder, say), partial(_from_folder, project))


def fetch_into_cache(name: str, fill: Callable[[Path], None], find: Callable[[Path], Programs]) -> Programs:
    """Only a copy that has been seen to run enters the cache, and only whole. `find` raises Unusable otherwise."""
    home = cache_folder() / name
    home.parent.mkdir(parents=True, exist_ok=True)
    with (home.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            return find(home)  # another run may have fetched it while this one waited
        except Unusable:
            pass
        with tempfile.TemporaryDirectory(prefix="partial-", dir=home.parent) as scratch:
            staged = Path(scratch) / name
            staged.mkdir()
            fill(staged)
            programs = find(staged)
            shutil.rmtree(home, ignore_errors=True)
            staged.rename(home)
    return {key: Program(home / each.path.relative_to(staged), each.version) for key, each in programs.items()}
