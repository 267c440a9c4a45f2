"""The digests of a run's reports, which its record holds, so that any later version can check them."""

from pagedrill.files.digests import digest

# The page quotes the digest of the record, which holds the page's. So the page is digested with this in that place.
BLANK = digest(b"the place of a record's digest")
_QUOTED_IN_SHORT = 16


def stamped(report: bytes, fingerprint: str) -> bytes:
    return _swapped(report, BLANK, fingerprint)


def is_sealed(report: bytes, sha256: str | None, fingerprint: str) -> bool:
    blank = _swapped(report, fingerprint, BLANK)
    return digest(blank) == sha256 and stamped(blank, fingerprint) == report


def _swapped(report: bytes, old: str, new: str) -> bytes:
    short_old, short_new = old[:_QUOTED_IN_SHORT].encode(), new[:_QUOTED_IN_SHORT].encode()
    return report.replace(old.encode(), new.encode()).replace(short_old, short_new)
