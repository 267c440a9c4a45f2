"""Write a command's files where `--out` says."""

from collections.abc import Mapping
from pathlib import Path

from pagedrill.model.errors import DrillError


def write_out(folder: Path, files: Mapping[str, bytes]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise DrillError(f"--out: cannot write to {error.filename or folder}: {error.strerror}") from None
