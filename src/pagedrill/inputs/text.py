"""Text files as editors save them."""

import codecs
from pathlib import Path

from pagedrill.inputs.digests import note
from pagedrill.model.errors import InputError, Place

MAX_BYTES = 32 * 2**20


def read_text(path: Path) -> str:
    """Read UTF-8 or marked UTF-16, with plain newlines."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(Place(path, 0), f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(Place(path), f"the file is over the limit of {MAX_BYTES // 2**20} MB")
    note(path, data)
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(Place(path, line), "this is not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
