"""Write samples into a Prometheus's own storage."""

from collections.abc import Iterable, Mapping

import cramjam

from pagedrill.binaries.process import Server
from pagedrill.model.errors import Unreproducible
from pagedrill.targets.rehearsal.rules.protobuf import Rows, encoded_labels, time_series

_BATCH_BYTES = 4 * 2**20

STORAGE_FLAGS = (
    "--web.enable-remote-write-receiver",
    # One block wide enough for the whole timeline, so that series can be written one after another.
    "--storage.tsdb.min-block-duration=800d",
    "--storage.tsdb.max-block-duration=800d",
    "--storage.tsdb.retention.time=100y",
)


def remote_write(server: Server, series: Iterable[tuple[Mapping[str, str], Rows]]) -> None:
    batch = bytearray()
    for labels, rows in series:
        if rows:
            batch += b"".join(time_series(encoded_labels(labels), rows.encoded))
        if len(batch) > _BATCH_BYTES:
            _send(server, batch)
            batch.clear()
    if batch:
        _send(server, batch)


def _send(server: Server, batch: bytearray) -> None:
    headers = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}
    reply = server.request("POST", "/api/v1/write", data=bytes(cramjam.snappy.compress_raw(batch)), headers=headers)
    if not reply.ok:
        raise Unreproducible(f"Prometheus refused the simulated samples: {reply.text.strip()[:200]}")
