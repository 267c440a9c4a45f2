"""The undo of each fault, on disk from before the fault goes in until it is known to be out."""

import hashlib
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from platformdirs.unix import Unix

from pagedrill.injection.interruptions import uninterrupted
from pagedrill.injection.method import Undo
from pagedrill.injection.methods import run_undo
from pagedrill.model.errors import DrillError, Unreproducible

FORMAT = 1
RETRY_PAUSES = (1.0, 3.0)


def state_folder() -> Path:
    if explicit := os.environ.get("PAGEDRILL_STATE"):
        return Path(explicit).absolute()
    if base := os.environ.get("XDG_STATE_HOME"):  # platformdirs would pass over a relative one, and its journal
        return Path(base).absolute() / "pagedrill"
    return Unix("pagedrill").user_state_path


@dataclass(frozen=True)
class Entry:
    """One undo, and the file that holds it."""

    path: Path
    undo: Undo


class Journal:
    """The undos of one site. Hold `locked` around `recover`, or it would take out a running drill's faults."""

    def __init__(self, site_name: str, home: Path | None = None) -> None:
        self.site_name = site_name
        readable = re.sub(r"[^A-Za-z0-9]+", "-", site_name)[:40].strip("-") or "site"
        self.folder = (home or state_folder()) / f"{readable}-{hashlib.sha256(site_name.encode()).hexdigest()[:8]}"

    @classmethod
    def of_every_site(cls) -> list[Self]:
        return [cls(file.read_bytes().decode()) for file in sorted(state_folder().glob("*/site"))]

    @contextmanager
    def locked(self) -> Iterator[None]:
        file = self.folder / "lock"
        with ExitStack() as held:
            try:
                self._create()
                held.enter_context(FileLock(file, mode=0o600, blocking=False, preserve_lock_file=True))
                file.write_text(f"pid {os.getpid()}, since {_now()}")
            except Timeout:
                holder = file.read_text(errors="replace")[:200] or "it has only just started"
                raise DrillError(f"another drill of this site is running ({holder})") from None
            except OSError as error:
                raise DrillError(f"{self.folder} cannot be written: {error.strerror}; set PAGEDRILL_STATE") from None
            yield

    def record(self, undo: Undo) -> Entry:
        content = {"kind": undo.kind, "summary": undo.summary, "arguments": dict(undo.arguments)}
        text = json.dumps({"format": FORMAT, "recorded": _now(), **content}, indent=2)
        try:
            self._create()
            number = max(map(_number, self._files()), default=0) + 1
            path = self.folder / f"{number:04d}-{secrets.token_hex(4)}.json"
            _write(path, text)
        except OSError as error:
            cause = f"The undo could not be recorded, so nothing was injected: {error.strerror}."
            raise Unreproducible(cause) from None
        # As a later process would read it, so that both run the same undo.
        return Entry(path, _read(path))

    def complete(self, entry: Entry) -> None:
        with uninterrupted():
            for pause in (*RETRY_PAUSES, None):
                if not (failure := _failure_of(entry.undo)):
                    break
                if pause is None:
                    raise Unreproducible(f"The undo failed ({entry.undo.summary}; {entry.path.name}): {failure}")
                time.sleep(pause)
            # If the entry stays, its undo is only run once more.
            with suppress(OSError):
                entry.path.unlink()
                _flush(self.folder)

    def recover(self) -> list[tuple[str, str]]:
        outcomes = []
        with uninterrupted():
            for path in self._files():
                summary, failure = path.name, ""
                try:
                    undo = _read(path)
                    summary = undo.summary
                    self.complete(Entry(path, undo))
                except Unreproducible as error:
                    failure = str(error)
                outcomes.append((summary, failure))
        return outcomes

    def pending(self) -> list[str]:
        summaries = []
        for path in self._files():
            try:
                summaries.append(_read(path).summary)
            except Unreproducible as error:
                summaries.append(str(error))
        return summaries

    def _files(self) -> list[Path]:
        """Newest first. A folder that cannot be listed is not an empty one."""
        try:
            files = [path for path in self.folder.iterdir() if path.suffix == ".json"]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise DrillError(f"{self.folder} cannot be read: {error.strerror}") from None
        return sorted(files, key=lambda path: (_number(path), path.name), reverse=True)

    def _create(self) -> None:
        if not (self.folder / "site").exists():
            for folder in (self.folder.parent, self.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _write(self.folder / "site", self.site_name)
            _flush(self.folder.parent)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _number(path: Path) -> int:
    digits = path.name.partition("-")[0]
    return int(digits) if digits.isdecimal() else 0


def _write(path: Path, text: str) -> None:
    partial = path.with_name(f"{secrets.token_hex(4)}.partial")
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    _flush(path.parent)


def _flush(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _read(path: Path) -> Undo:
    content = None
    with suppress(OSError, ValueError):
        content = json.loads(path.read_bytes())
    match content:
        case {"format": int(number)} if number > FORMAT:
            raise Unreproducible(f"The journal entry {path.name} has format {number}; upgrade pagedrill to undo it.")
        case {"format": 1, "kind": str(kind), "summary": str(summary), "arguments": dict(arguments)}:
            return Undo(kind, summary, arguments)
    raise Unreproducible(f"The journal entry {path.name} is damaged; take its fault out by hand, then delete it.")


def _failure_of(undo: Undo) -> str:
    try:
        run_undo(undo)
    except (Unreproducible, DrillError) as error:
        return str(error)
    except Exception as error:
        # Whatever went wrong, the other entries must get their turn. Its text may hold a secret.
        return f"it raised {type(error).__name__}."
    return ""
