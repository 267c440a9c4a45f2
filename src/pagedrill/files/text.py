"""Text files as editors save them."""

import codecs
import re
from contextlib import suppress
from os import PathLike
from os.path import abspath
from pathlib import Path
from typing import Any

import yaml

from pagedrill.files.digests import note
from pagedrill.model.errors import InputError, Place, near_miss

MAX_BYTES = 32 * 2**20
QUOTED_STRING = r'"(?:[^"\\]|\\.)*"'  # as Go and PromQL write one


def data_beside(module: str) -> Any:
    """The YAML file of a module's name, which holds the facts that it knows about other programs."""
    return yaml.safe_load(Path(module).with_suffix(".yml").read_text(encoding="utf-8"))


def absolute(given: str | PathLike[str]) -> Path:
    return Path(abspath(Path(given).expanduser()))  # noqa: PTH100 (a link must keep its name)


def read_text(path: Path) -> str:
    """Read UTF-8 or marked UTF-16, with plain newlines."""
    if re.search("[\ud800-\udfff]", path.name):
        raise InputError(Place(path, 0), "its name is not UTF-8; rename it")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(Place(path, 0), f"cannot be read: {error.strerror}") from None
    note(path, data)
    return decoded(path, data)


def decoded(path: Path, data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise InputError(Place(path, 0), f"the file is over the limit of {MAX_BYTES // 2**20} MB; split it")
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise InputError(Place(path, 0), "this is an archive or an office document; unpack it, or save it as text")
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(Place(path, line), "this is not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def does_not_exist(path: Path) -> str:
    """The end of a sentence about a missing file."""
    hint = ""
    with suppress(OSError):
        hint = near_miss(path.name, [sibling.name for sibling in path.parent.iterdir()])
    return f"does not exist{hint}"
