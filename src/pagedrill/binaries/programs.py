"""The three programs that a rehearsal runs, and what makes a copy of one usable."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pagedrill.binaries.process import Server, run, serve
from pagedrill.binaries.work_folder import work_folder
from pagedrill.model.config.versions import TITLES, Version, dotted, read_version
from pagedrill.model.errors import DrillError, Unreproducible, did_you_mean

OLDEST: dict[str, Version] = {"prometheus": (2, 42), "promtool": (2, 42), "alertmanager": (0, 25)}

# What each upstream project ships. Prometheus and promtool must agree on PromQL, so they come from one place.
PROJECTS = {"prometheus": ("prometheus", "promtool"), "alertmanager": ("alertmanager",)}
_SMALLEST_CONFIG = "{route: {receiver: nobody}, receivers: [{name: nobody}]}"
SETTING = "PAGEDRILL_VERSIONS"
# The pairs that pagedrill is tested on.
STACKS = {"oldest": "2.42/0.25", "middle": "2.53/0.28", "newest": "3.5/0.33"}


class Unusable(Exception):
    """One way of getting a program did not work; the next may."""


@dataclass(frozen=True)
class Program:
    """A usable binary. `vendors` is the version that the site states, and `chosen_by` a setting that overrode it."""

    path: Path
    version: Version
    vendors: Version = ()
    chosen_by: str = ""


@dataclass(frozen=True)
class Toolset:
    """The binaries that one run uses."""

    prometheus: Program
    promtool: Program
    alertmanager: Program

    def versions(self) -> dict[str, str]:
        return {name: dotted(program.version) for name, program in vars(self).items()}


def inspect(name: str, path: Path) -> Program:
    """Check that a file is this program, new enough, and able to run here."""
    try:
        _, output = run([path, "--version"], timeout=30)
    except (OSError, Unreproducible) as error:
        raise Unusable(f"{path} cannot run: {getattr(error, 'strerror', error)}") from None
    found = re.search(rf"{name}, version (\d+)\.(\d+)\.(\d+)", output)
    if not found:
        raise Unusable(f"{path} is not {name}, or cannot run on this machine")
    program = Program(path, tuple(map(int, found.groups())))
    if program.version < OLDEST[name]:
        raise Unusable(f"{path} is version {dotted(program.version)}, older than {dotted(OLDEST[name])}")
    if name == "alertmanager":
        try:
            with alertmanager(program, _SMALLEST_CONFIG, name="alertmanager-check-binary"):
                pass
        except Unreproducible as error:
            raise Unusable(f"{path} cannot start: {error}") from None
    return program


def prometheus(
    program: Program, config: object, flags: Sequence[str], folder: Path, env: Mapping[str, str] | None = None
) -> AbstractContextManager[Server]:
    """Serve a config, which must hold loopback addresses only."""
    (folder / "prometheus.yml").write_text(json.dumps(config))
    files = [f"--config.file={folder / 'prometheus.yml'}", f"--storage.tsdb.path={folder / 'data'}"]
    return serve("Prometheus", program.path, [*files, *flags], folder, env)


@contextmanager
def alertmanager(
    program: Program,
    config: str,
    files: Mapping[str, bytes] | None = None,
    scratch: Path | None = None,
    name: str = "alertmanager",
    shared: bool = False,
) -> Iterator[Server]:
    """Serve a config, which must hold loopback addresses only. `files` are written beside it, in a work folder."""
    with work_folder(name, scratch, shared) as folder:
        for file, content in {"alertmanager.yml": config.encode(), **(files or {})}.items():
            (folder / file).write_bytes(content)
        flags = [
            f"--config.file={folder / 'alertmanager.yml'}",
            f"--storage.path={folder / 'data'}",
            "--cluster.listen-address=",
            "--web.external-url=http://alertmanager.invalid",
            "--log.level=debug",
        ]
        # When a whole fleet's groups send at once, garbage would otherwise take it to several gigabytes.
        env = {"ZONEINFO": str(folder), "GOMEMLIMIT": "1GiB"}
        with serve("Alertmanager", program.path, flags, folder, env) as server:
            yield server


@dataclass(frozen=True)
class Choice:
    """A version chosen for one run. Unlike one that a site states, it is used, or nothing is."""

    version: Version
    or_later: bool = False

    def is_met_by(self, offered: Version) -> bool:
        return offered[: len(self.version)] == self.version or (self.or_later and offered > self.version)


def choices(option: str = "") -> dict[str, Choice]:
    """By project, from the option or else the environment."""
    text = (option or os.environ.get(SETTING, "")).strip().lower()
    try:
        return _read(text)
    except ValueError as error:
        raise DrillError(f"{'--versions' if option else SETTING}: {error}") from None


def _read(text: str) -> dict[str, Choice]:
    if text and text not in STACKS and not re.search(r"\d", text):
        raise ValueError(f"'{text}' is neither a name nor versions such as 3.5/0.33{did_you_mean(text, STACKS)}")
    chosen: dict[str, Choice] = {}
    for word in re.findall(r"[^\s,/]+", STACKS.get(text, text)):
        project = "alertmanager" if word.removeprefix("v").startswith("0") else "prometheus"
        version = read_version(project, word)
        if project in chosen:
            raise ValueError(f"'{text}' names two versions of {TITLES[project]}")
        if version < OLDEST[project]:
            raise ValueError(f"{TITLES[project]} {word} is older than {dotted(OLDEST[project])}, the oldest that works")
        chosen[project] = Choice(version, or_later=text == "newest")  # Debian's testing suite moves on
    return chosen
