"""A throw-away Prometheus with no rules and no targets: samples are written in, and expressions asked of it."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import cramjam
import numpy as np

from pagedrill.binaries.process import Server, serve
from pagedrill.binaries.programs import Program
from pagedrill.model.errors import Unreproducible
from pagedrill.model.state import Floats
from pagedrill.simulation.scrape import Samples

_STALE_MARKER = 0x7FF0000000000002
_BATCH_BYTES = 4 * 2**20
_MAX_POINTS = 10_000
_VARINT_SHIFTS = np.arange(0, 42, 7)
_VARINT_MORE = np.array([0x80] * 5 + [0])

LabelSet = frozenset[tuple[str, str]]
Result = dict[LabelSet, dict[int, float]]  # each series' values, by the index of the time asked for


class ExpressionError(Exception):
    """The expression itself fails, as it would on the vendor's Prometheus."""


class Tsdb:
    """Times are seconds from `epoch`."""

    def __init__(self, server: Server, epoch: float) -> None:
        self._server = server
        self._epoch = epoch

    def write(self, series: Iterable[Samples], shift: float = 0) -> None:
        batch = bytearray()
        for samples in series:
            batch += _encode(samples, shift + self._epoch)
            if len(batch) > _BATCH_BYTES:
                self._send(batch)
                batch.clear()
        if batch:
            self._send(batch)

    def mark_stale(self, series: Iterable[dict[str, str]], time: float) -> None:
        marker = np.array([_STALE_MARKER], dtype="<u8").view("<f8")
        self.write(Samples(labels, np.array([time]), marker, np.array([True])) for labels in series)

    def _send(self, batch: bytearray) -> None:
        headers = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}
        body = bytes(cramjam.snappy.compress_raw(batch))
        reply = self._server.request("POST", "/api/v1/write", data=body, headers=headers)
        if not reply.ok:
            raise Unreproducible(f"Prometheus refused the simulated samples: {reply.text.strip()[:200]}")

    def query_range(self, expression: str, times: Floats, step: float) -> Result:
        result: Result = {}
        for first in range(0, len(times), _MAX_POINTS):
            part = times[first : first + _MAX_POINTS] + self._epoch
            for series in self._ask("query_range", query=expression, start=part[0], end=part[-1], step=step)["result"]:
                values = result.setdefault(frozenset(series["metric"].items()), {})
                for time, value in series["values"]:
                    values[first + round((time - part[0]) / step)] = float(value)
        return result

    def query(self, expression: str, time: float) -> dict[LabelSet, float]:
        data = self._ask("query", query=expression, time=time + self._epoch)
        if data["resultType"] == "scalar":
            return {frozenset(): float(data["result"][1])}
        if data["resultType"] != "vector":
            raise ExpressionError("rule result is not a vector or scalar")
        return {frozenset(series["metric"].items()): float(series["value"][1]) for series in data["result"]}

    def _ask(self, endpoint: str, **form: object) -> Any:
        reply = self._server.request("POST", f"/api/v1/{endpoint}", data=form)
        if reply.ok:
            return reply.json()["data"]
        if reply.status_code in (400, 422) and "too many samples" not in reply.text:
            raise ExpressionError(reply.json()["error"])
        raise Unreproducible(f"Prometheus could not evaluate a rule: {reply.text.strip()[:200]}")


@contextmanager
def throwaway_prometheus(program: Program, scratch: Path | None, epoch: float) -> Iterator[Tsdb]:
    with tempfile.TemporaryDirectory(prefix="pagedrill-", dir=scratch) as name:
        folder = Path(name)
        (folder / "prometheus.yml").write_text("{}")
        flags = [
            f"--config.file={folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={folder / 'data'}",
            "--web.enable-remote-write-receiver",
            # One block wide enough for the whole timeline, so that series can be written one after another.
            "--storage.tsdb.min-block-duration=800d",
            "--storage.tsdb.max-block-duration=800d",
            "--storage.tsdb.retention.time=100y",
        ]
        with serve("Prometheus", program.path, flags, folder) as server:
            yield Tsdb(server, epoch)


def _field(number: int, content: bytes) -> bytes:
    """A length-delimited protobuf field."""
    head, length = bytearray([number << 3 | 2]), len(content)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes(head) + bytes([length]) + content


@lru_cache(maxsize=4096)
def _label(name: str, value: str) -> bytes:
    return _field(1, _field(1, name.encode()) + _field(2, value.encode()))


def _encode(samples: Samples, shift: float) -> bytes:
    """One TimeSeries of a remote-write request. Every sample takes 18 bytes, so numpy can lay them all out at once."""
    bits = samples.values.astype("<f8").view("<u8")
    keep = samples.present.copy()
    if not samples.lingers:
        keep[1:] |= samples.present[:-1]
        bits[~samples.present] = _STALE_MARKER
    if not keep.any():
        return b""
    milliseconds = np.round((samples.times[keep] + shift) * 1000).astype(np.int64)
    rows = np.empty((len(milliseconds), 18), dtype=np.uint8)
    rows[:, :3] = (0x12, 16, 0x09)
    rows[:, 3:11] = bits[keep].view(np.uint8).reshape(-1, 8)
    rows[:, 11] = 0x10
    rows[:, 12:] = milliseconds[:, None] >> _VARINT_SHIFTS & 0x7F | _VARINT_MORE
    labels = b"".join([_label(name, value) for name, value in sorted(samples.labels.items())])
    return _field(1, labels + rows.tobytes())
