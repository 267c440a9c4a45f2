"""The list of a run folder's files with their SHA-256, and the check of a folder against it."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from pagedrill.model.errors import InputError, Place

MANIFEST = "manifest.json"
ALLURE_PAGE = "allure-report.html"
ALLURE_RESULTS = "allure-results"
SUBFOLDERS = ("histories", ALLURE_RESULTS)
FORMAT = 1


def as_json(content: object, indent: int | None = 2) -> bytes:
    return (json.dumps(content, indent=indent, ensure_ascii=False) + "\n").encode()


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(Place(path, 0), f"cannot be read: {error.strerror}") from None


def read_json(path: Path) -> dict[str, Any]:
    """One of a run folder's files, all of which are at format 1."""
    try:
        content = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise InputError(Place(path, getattr(error, "lineno", 1)), "this is not valid JSON") from None
    if not isinstance(content, dict) or "format" not in content:
        raise InputError(Place(path), "this was not written by pagedrill: it has no 'format'")
    if content["format"] != FORMAT:
        cause = f"this version of pagedrill reads format {FORMAT}, not {content['format']!r}; upgrade pagedrill"
        raise InputError(Place(path), cause)
    return content


def read_manifest(folder: Path) -> dict[str, str]:
    listed = read_json(folder / MANIFEST).get("sha256")
    if not isinstance(listed, dict) or not all(map(is_inside, listed)):
        raise InputError(Place(folder / MANIFEST), "'sha256' must list files inside the run folder")
    return listed


def is_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and "\0" not in name
