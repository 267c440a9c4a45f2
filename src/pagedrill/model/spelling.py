"""Names as people type them."""

import re
import unicodedata
from collections.abc import Collection

# A comma within the brackets of a glob is one of its characters.
_BETWEEN_NAMES = re.compile(r"[,;](?:\s*and\s)?(?![^\[]*\])|\s(?:and|&|\+)\s")


def names_in(text: str) -> list[str]:
    """`a, b and c` as three names. Text with no second name in it stays as it is."""
    parts = _BETWEEN_NAMES.split(text)
    return [text] if len(parts) == 1 else [part.strip() for part in parts if part.strip()] or [text]


def as_known(word: str, known: Collection[str]) -> str:
    """The one known name that differs at most in letter case, or in a space or a hyphen for `_`; else the word."""
    if word in known:
        return next(name for name in known if name == word)
    alike = [name for name in known if folded(name) == folded(word)]
    return alike[0] if len(alike) == 1 else word


def folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).strip().casefold().replace(" ", "_").replace("-", "_")
