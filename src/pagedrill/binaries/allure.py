"""Find the Allure generator: a setting, PATH, the cache, or npm."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pagedrill.binaries.cache import Programs, cache_folder, fetch_into_cache
from pagedrill.binaries.locate import Say, setting
from pagedrill.binaries.programs import Program, Unusable
from pagedrill.model.config.versions import dotted

log = logging.getLogger(__name__)

PACKAGE = "allure@3.18.0"
HOW_TO_GET_IT = (
    f"Install Node.js 20 or newer with npm, and run this again to have {PACKAGE} fetched; "
    f"or put Allure 3 on PATH or in {setting('allure')}."
)

_CACHED_AS = PACKAGE.replace("@", "-")
_TIMEOUT = 600


def locate_allure(say: Say) -> Program:
    """One that cannot be used is passed over. Raises Unusable if none can be fetched either."""
    for path in filter(None, [os.environ.get(setting("allure")), shutil.which("allure")]):
        try:
            return _inspect(Path(path).absolute())
        except Unusable as error:
            say(f"{error}, so it is passed over")
    try:
        return _cached(say)
    except OSError as error:
        raise Unusable(str(error)) from None


def run_allure(program: Path, arguments: Sequence[str], folder: Path) -> str:
    """It gets few variables: from a CI system's it would copy links and names, and with a token it would upload."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    return _run([str(program), *arguments], folder, kept | {"ALLURE_NO_ANALYTICS": "1", "LANG": "C.UTF-8"})


def _run(command: Sequence[str], folder: Path, environment: dict[str, str] | None) -> str:
    name = Path(command[0]).name
    log.info("running %s %s", name, command[1])
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT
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
    if (version := tuple(map(int, found.groups()))) < (3,):
        raise Unusable(f"{path} is Allure {dotted(version)}, not Allure 3")
    return Program(path, version)


def _from_prefix(folder: Path) -> Programs:
    return {"allure": _inspect(folder / "node_modules/.bin/allure")}


def _cached(say: Say) -> Program:
    with suppress(Unusable):
        return _from_prefix(cache_folder() / _CACHED_AS)["allure"]
    if not (npm := shutil.which("npm")):
        raise Unusable("there is no Allure 3, and no npm to fetch it with")

    def install(folder: Path) -> None:
        say(f"fetching {PACKAGE} with npm")
        options = ["--prefix", str(folder), "--ignore-scripts", "--no-audit", "--no-fund", "--fetch-retries=1"]
        _run([npm, "install", *options, PACKAGE], folder, None)

    return fetch_into_cache(_CACHED_AS, install, _from_prefix)["allure"]
