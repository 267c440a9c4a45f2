"""The protobuf messages of Prometheus's remote read and remote write."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pagedrill.model.selector import Matcher, Selector
from pagedrill.simulation.samples import Samples

STALE_MARKER = 0x7FF0000000000002

_ROW = 18
_VALUE = slice(3, 11)
_VARINT_SHIFTS = np.arange(0, 42, 7)
_VARINT_MORE = np.array([0x80] * 5 + [0])
_NEGATED, _REGEX = 1, 2  # the bits of a matcher's type


@dataclass(frozen=True, eq=False, slots=True)
class Rows:
    """The samples of a series, encoded. Every one takes 18 bytes, so numpy can lay them out and they can be sliced."""

    milliseconds: NDArray[np.int64]
    encoded: bytes

    def __len__(self) -> int:
        return len(self.milliseconds)

    @property
    def bits(self) -> NDArray[np.uint64]:
        """The values, in a form in which one NaN differs from another."""
        return np.ndarray(len(self), "<u8", self.encoded, _VALUE.start, (_ROW,))

    def between(self, start: int, end: int) -> memoryview:
        first, last = self.milliseconds.searchsorted((start, end + 1))
        return memoryview(self.encoded)[first * _ROW : last * _ROW]

    def split(self, millisecond: int) -> tuple["Rows", "Rows"]:
        """Those before it, and the rest."""
        count = int(self.milliseconds.searchsorted(millisecond))
        times, cut = self.milliseconds, count * _ROW
        return Rows(times[:count], self.encoded[:cut]), Rows(times[count:], self.encoded[cut:])

    def merged(self, later: "Rows") -> "Rows":
        """Where both have a sample the first stays, unless it is a stale marker."""
        milliseconds = np.concatenate([self.milliseconds, later.milliseconds])
        rows = np.frombuffer(self.encoded + later.encoded, dtype=np.uint8).reshape(-1, _ROW)
        order = np.lexsort((np.concatenate([self.bits, later.bits]) == STALE_MARKER, milliseconds))
        times, firsts = np.unique(milliseconds[order], return_index=True)
        return Rows(times, rows[order[firsts]].tobytes())


def rows_of(samples: Samples, shift: float) -> Rows:
    bits = samples.values.astype("<f8").view("<u8")
    keep = samples.present.copy()
    if not samples.lingers:
        keep[1:] |= samples.present[:-1]
        bits[~samples.present] = STALE_MARKER
    milliseconds = np.round((samples.times[keep] + shift) * 1000).astype(np.int64)
    rows = np.empty((len(milliseconds), _ROW), dtype=np.uint8)
    rows[:, :3] = (0x12, 16, 0x09)
    rows[:, _VALUE] = bits[keep].view(np.uint8).reshape(-1, 8)
    rows[:, 11] = 0x10
    rows[:, 12:] = milliseconds[:, None] >> _VARINT_SHIFTS & 0x7F | _VARINT_MORE
    return Rows(milliseconds, rows.tobytes())


@lru_cache(maxsize=4096)
def head(number: int, length: int) -> bytes:
    """What goes before a length-delimited field."""
    encoded = bytearray([number << 3 | 2])
    while length > 0x7F:
        encoded.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*encoded, length])


def _field(number: int, content: bytes) -> bytes:
    return head(number, len(content)) + content


@lru_cache(maxsize=2**17)
def _label(name: str, value: str) -> bytes:
    return _field(1, _field(1, name.encode()) + _field(2, value.encode()))


def encoded_labels(labels: Mapping[str, str]) -> bytes:
    return b"".join(starmap(_label, sorted(labels.items())))


def time_series(labels: bytes, rows: bytes | memoryview) -> tuple[bytes, bytes, bytes | memoryview]:
    """In pieces. A list of these is a write request, and also the result of one query."""
    return head(1, len(labels) + len(rows)), labels, rows


def queries_in(request: bytes) -> Iterator[tuple[Selector, int, int]]:
    """Each selector of a read request, with the first and last millisecond that it needs."""
    for query in (list(_fields(content)) for number, content in _fields(request) if number == 1):
        matchers = [_matcher(dict(_fields(content))) for number, content in query if number == 3]
        whole = dict(query)
        hints = dict(_fields(whole.get(4, b"")))
        yield Selector(tuple(matchers)), hints.get(3, whole.get(1, 0)), hints.get(4, whole.get(2, 0))


def _matcher(fields: dict[int, Any]) -> Matcher:
    kind, label, value = fields.get(1, 0), fields.get(2, b""), fields.get(3, b"")
    return Matcher(label.decode(), value.decode(), bool(kind & _REGEX), bool(kind & _NEGATED))


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """A read request has only integers and length-delimited fields."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        value, position = _varint(message, position)
        if tag & 7 == 2:
            yield tag >> 3, message[position : position + value]
            position += value
        else:
            yield tag >> 3, value - (value >> 63 << 64)


def _varint(message: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = message[position]
        value, shift, position = value | (byte & 0x7F) << shift, shift + 7, position + 1
        if byte < 0x80:
            return value, position
