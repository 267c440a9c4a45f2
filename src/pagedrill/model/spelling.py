"""Names as people type them."""

import unicodedata
from collections.abc import Collection


def as_known(word: str, known: Collection[str]) -> str:
    """The one known name that differs at most in letter case, or in a space or a hyphen for `_`; else the word."""
    if word in known:
        return next(name for name in known if name == word)
    alike = [name for name in known if folded(name) == folded(word)]
    return alike[0] if len(alike) == 1 else word


def folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).strip().casefold().replace(" ", "_").replace("-", "_")
