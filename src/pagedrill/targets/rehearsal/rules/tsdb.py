"""Write samples into a Prometheus's own storage."""

from collections.abc import Iterable, Mapping

import cramjam

from pagedrill.binaries.process import Server
from pagedrill.model.errors import Unreproducible
from pagedrill.simulation.scrape import Samples
from pagedrill.targets.rehearsal.rules.protobuf import Rows, encoded_labels, rows_of, time_series

_BATCH_BYTES = 4 * 2**20

STORAGE_FLAGS = (
    "--web.enable-remote-write-receiver",
    # One block wide enough for the whole timeline, so that series can be written one after another.
    "--storage.tsdb.min-block-duration=800d",
    "--storage.tsdb.max-block-duration=800d",
    "--storage.tsdb.retention.time=100y",
)


class Tsdb:
    """The storage of a running Prometheus, filled by remote write. Times are seconds from `epoch`."""

    def __init__(self, server: Server, epoch: float) -> None:
        self._server = server
        self._epoch = epoch

    def write(self, series: Iterable[Samples]) -> None:
        self.write_rows((samples.labels, rows_of(samples, self._epoch)) for samples in series)

    def write_rows(self, series: Iterable[tuple[Mapping[str, str], Rows]]) -> None:
        batch = bytearray()
        for labels, rows in series:
            if rows:
                batch += b"".join(time_series(encoded_labels(labels), rows.encoded))
            if len(batch) > _BATCH_BYTES:
                self._send(batch)
                batch.clear()
        if batch:
            self._send(batch)

    def _send(self, batch: bytearray) -> None:
        headers = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}
        body = bytes(cramjam.snappy.compress_raw(batch))
        reply = self._server.request("POST", "/api/v1/write", data=body, headers=headers)
        if not reply.ok:
            raise Unreproducible(f"Prometheus refused the simulated samples: {reply.text.strip()[:200]}")
