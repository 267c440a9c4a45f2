"""Find every feature file that a whole run must play, whichever of them pytest was told to collect."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from pagedrill.plugin.entry import is_feature_file, is_litter, is_passed_over, named_path

_FEATURES = "features"
_TOOLS_OWN = (".git", ".hg", ".svn", ".ipynb_checkpoints", ".pytest_cache", "__pycache__")
_BACKUP = re.compile(r"(.+\.feature)(?:~|\.bak|\.orig|\.rej)|\.(.+\.feature)\.sw\w|#(.+\.feature)#", re.IGNORECASE)
_NAMED_AS_ONE = re.compile(r"\.features?\b(?!.*\.py$)", re.IGNORECASE)


@dataclass
class Suite:
    """`strays` may hold scenarios, but cannot be collected; each has the reason, and what to do."""

    files: list[Path] = field(default_factory=list)
    strays: dict[Path, str] = field(default_factory=dict)


def stable_name(path: Path) -> str:
    """The file's path below `features/`, which does not move with pytest's rootdir."""
    root = next((parent for parent in path.parents if parent.name == _FEATURES), path.parent)
    return path.relative_to(root).as_posix()


def find_suite(config: pytest.Config, chosen: Sequence[Path]) -> Suite:
    home = config.inipath.parent if config.inipath else config.invocation_params.dir
    named = [named_path(config, argument) for argument in config.args]
    roots = list(dict.fromkeys(root for file in chosen for root in _roots_of(file, home, named)))
    listed = [path for pattern in config.getini("testpaths") for path in _matches(home, pattern)]
    if any(file.is_relative_to(path) for file in chosen for path in listed):
        roots += listed
    suite = Suite([file for file in chosen if file.is_file()])
    for root in roots:
        for path, why_not in _walk(root, root, set()):
            if why_not:
                suite.strays[path] = why_not
            else:
                suite.files.append(path)
    # Two names may lead to one file.
    suite.files = sorted({file.resolve(): file for file in reversed(suite.files)}.values())
    run = {file.resolve() for file in suite.files}
    suite.strays = {path: why for path, why in suite.strays.items() if Path(os.path.realpath(path)) not in run}
    return suite


def _matches(home: Path, pattern: str) -> list[Path]:
    path = Path(os.path.normpath(home / pattern))
    return sorted(Path(path.anchor).glob(str(path.relative_to(path.anchor)))) if "*" in pattern else [path]


def _roots_of(file: Path, home: Path, named: Sequence[Path]) -> list[Path]:
    """Its `features` folder. If it has none, what lies with it, and the project's own `features`."""
    folders = [parent for parent in file.parents if parent.name == _FEATURES]
    if inside := [folder for folder in folders if folder.is_relative_to(home)]:
        return inside[-1:]
    if folders:
        return folders[:1]
    if file.is_relative_to(home):
        around = [] if file.parent == home else [home / file.relative_to(home).parts[0]]
    else:
        around = [path for path in named if path in file.parents]
    # A lone file may lie in /tmp or a home folder, so the search does not go down from there.
    around = around or [path for path in sorted(file.parent.glob("*")) if _NAMED_AS_ONE.search(path.name)]
    return [*around, home / _FEATURES] if file.is_relative_to(home) else around


def _walk(path: Path, root: Path, above: set[Path]) -> Iterator[tuple[Path, str]]:
    """Each file that may hold scenarios, and why it cannot be run, if it cannot."""
    try:
        if not path.is_dir():
            yield from _examined(path, root)
        elif path.resolve() not in above and (path == root or not _is_foreign(path, root)):
            for child in sorted(path.iterdir()):
                yield from _walk(child, root, above | {path.resolve()})
    except OSError as error:
        yield path, f"it cannot be read ({error.strerror}). Make it readable, or move it away"


def _is_foreign(folder: Path, root: Path) -> bool:
    is_of_packages = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return folder.name in _TOOLS_OWN or is_of_packages or (root.name != _FEATURES and is_passed_over(folder.name))


def _examined(path: Path, root: Path) -> Iterator[tuple[Path, str]]:
    if is_litter(path) or _is_a_backup(path):
        return
    if not path.is_file():
        if path.is_symlink() and (root.name == _FEATURES or is_feature_file(path)):
            yield path, "it is a link to nothing. Mend it, or delete it"
    elif not is_feature_file(path):
        if _NAMED_AS_ONE.search(path.name) or _starts_as_gherkin(path):
            yield path, "its name does not end in .feature. Rename it, or move it away"
    elif hidden := next(filter(is_passed_over, path.relative_to(root).parts[:-1]), None):
        yield path, f"pytest does not look in {hidden}. Move it out of there, or away"
    else:
        yield path, ""


def _is_a_backup(path: Path) -> bool:
    """Only while the file itself is there: one that was renamed to switch it off is a stray."""
    match = _BACKUP.fullmatch(path.name)
    return bool(match and path.with_name(match[match.lastindex or 0]).is_file())


def _starts_as_gherkin(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4096)
    # Without the bytes of a byte-order mark and of UTF-16.
    lines = start.decode("ascii", errors="ignore").replace("\0", "").splitlines()
    first = next((line for line in map(str.strip, lines) if line and line[0] not in "#@"), "")
    return first.startswith("Feature:")
