"""Find the Allure generator: a setting, PATH, the cache, or npm."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pagedrill.binaries.locate import Say, cache_folder, setting
from pagedrill.binaries.programs import Program, Unusable, dotted

PACKAGE = "allure@3.18.0"
HOW_TO_GET_IT = (
    f"Install Node.js 20 or newer with npm, and run this again to have {PACKAGE} fetched; "
    f"or put Allure 3, or Allure 2.24 or newer, on PATH or in {setting('allure')}."
)

_OLDEST = (2, 24)  # the first that makes a single file
_IN_A_PREFIX = Path("node_modules/.bin/allure")
_TIMEOUT = 600


def locate_allure(say: Say) -> Program:
    """Raises Unusable, with the reason for each place that was tried."""
    if chosen := os.environ.get(setting("allure")):
        return _inspect(Path(chosen).absolute())
    failures = []
    home = cache_folder() / PACKAGE.replace("@", "-")
    if on_path := shutil.which("allure"):
        try:
            return _inspect(Path(on_path).absolute())
        except Unusable as error:
            failures.append(str(error))
    try:
        return _cached(home, say)
    except (Unusable, OSError) as error:
        raise Unusable("; ".join([*(failures or ["there is no allure on PATH"]), str(error)])) from None


def run_allure(program: Path, arguments: Sequence[str], folder: Path) -> str:
    """It gets few variables: from a CI system's it would copy links and names, and with a token it would upload."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "JAVA_HOME") if name in os.environ}
    return _run([str(program), *arguments], folder, kept | {"ALLURE_NO_ANALYTICS": "1", "LANG": "C.UTF-8"})


def _run(command: Sequence[str], folder: Path, environment: dict[str, str] | None) -> str:
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
            check=False,
        )
    except OSError as error:
        raise Unusable(f"{command[0]} cannot run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise Unusable(f"{name} did not finish in {_TIMEOUT} s") from None
    if done.returncode:
        # Only a line that names the error, since another can hold a registry's address with its password.
        said = re.search(r"(?m)code (E\w+)$|^(\w*Error\b.*)", (done.stdout + done.stderr).decode(errors="replace"))
        raise Unusable(f"{name} ended with status {done.returncode}" + (f" ({said[1] or said[2]})" if said else ""))
    return done.stdout.decode(errors="replace")


def _inspect(path: Path) -> Program:
    found = re.search(r"(?m)^(\d+)\.(\d+)\.(\d+)", run_allure(path, ["--version"], Path(tempfile.gettempdir())))
    if not found:
        raise Unusable(f"{path} is not Allure")
    if (version := tuple(map(int, found.groups()))) < _OLDEST:
        raise Unusable(f"{path} is Allure {dotted(version)}, older than {dotted(_OLDEST)}")
    return Program(path, version)


def _cached(home: Path, say: Say) -> Program:
    """Only a copy that has been seen to run enters the cache, and only whole."""
    with suppress(Unusable):
        return _inspect(home / _IN_A_PREFIX)
    if not (npm := shutil.which("npm")):
        raise Unusable("there is no npm to fetch one with")
    home.parent.mkdir(parents=True, exist_ok=True)
    with (home.parent / "allure.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with suppress(Unusable):
            return _inspect(home / _IN_A_PREFIX)  # another run may have fetched it while this one waited
        say(f"fetching {PACKAGE} with npm")
        with tempfile.TemporaryDirectory(prefix="partial-", dir=home.parent) as partial:
            staged = Path(partial) / "allure"
            staged.mkdir()
            options = ["--prefix", str(staged), "--ignore-scripts", "--no-audit", "--no-fund", "--fetch-retries=1"]
            _run([npm, "install", *options, PACKAGE], staged, None)
            version = _inspect(staged / _IN_A_PREFIX).version
            shutil.rmtree(home, ignore_errors=True)
            staged.rename(home)
    return Program(home / _IN_A_PREFIX, version)
