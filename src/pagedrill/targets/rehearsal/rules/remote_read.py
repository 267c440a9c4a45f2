"""Samples that Prometheus fetches by remote read as each query needs them, which costs far less than storing them."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter

import cramjam
from werkzeug import Request, Response

from pagedrill.model.selector import Selector
from pagedrill.targets.rehearsal.rules.protobuf import Rows, encoded_labels, head, queries_in, time_series

# Prometheus takes about 100 bytes for each sample of a reply, and this store 26 for each that it does not share.
_MOST_OF_ONE_METRIC = 6_000_000
_MOST_UNSHARED = 15_000_000
_MOST_ENCODED = 50_000

Entry = tuple[bytes, Mapping[str, str], Rows]

_encoded: dict[int, tuple[bytes, Mapping[str, str]]] = {}


def _encoded_once(labels: Mapping[str, str]) -> bytes:
    """A series keeps one mapping for every trial. That is held here too, so that no other can get its id."""
    if (found := _encoded.get(id(labels))) is None:
        if len(_encoded) >= _MOST_ENCODED:
            _encoded.clear()
        found = _encoded[id(labels)] = encoded_labels(labels), labels
    return found[0]


class RemoteReadStore:
    """The series of one timeline, in the encoding that Prometheus reads."""

    def __init__(self) -> None:
        self.by_metric: dict[str, dict[bytes, Entry]] = {}
        self._samples: Counter[str] = Counter()
        self._unshared = 0

    def has_room(self, label_sets: Sequence[Mapping[str, str]], rows: Rows) -> bool:
        samples = self._samples[label_sets[0]["__name__"]] + len(rows) * len(label_sets)
        return samples <= _MOST_OF_ONE_METRIC and self._unshared + len(rows) <= _MOST_UNSHARED

    def put(self, label_sets: Sequence[Mapping[str, str]], rows: Rows) -> None:
        """Series of one metric that have the same samples."""
        metric = label_sets[0]["__name__"]
        self._samples[metric] += len(rows) * len(label_sets)
        self._unshared += len(rows)
        entries = self.by_metric.setdefault(metric, {})
        for labels in label_sets:
            key = _encoded_once(labels)
            entries[key] = key, labels, entries[key][2].merged(rows) if key in entries else rows

    def answer(self, request: Request) -> Response:
        queries = bytes(cramjam.snappy.decompress_raw(request.input_stream.read(request.content_length or 0)))
        try:
            return Response(bytes(cramjam.snappy.compress_raw(self.reply(queries))), mimetype="application/x-protobuf")
        except Exception as error:  # Prometheus passes it on as a warning, which ends the scenario
            return Response(repr(error), 500)

    def reply(self, request: bytes) -> bytes:
        pieces: list[bytes | memoryview] = []
        for query in queries_in(request):
            result = list(self._result(*query))
            pieces += [head(1, sum(map(len, result))), *result]
        return b"".join(pieces)

    def selected(self, selector: Selector) -> Sequence[Entry]:
        names = filter(selector.matches_name, [selector.metric] if selector.metric else self.by_metric)
        entries = [entry for name in names for entry in self.by_metric.get(name, {}).values()]
        return selector.among(entries, itemgetter(1))

    def digest(self, selectors: Sequence[Selector], last: int) -> bytes:
        """Of all that they select, up to that millisecond."""
        of_rows = cache(lambda rows: hashlib.sha256(rows.between(0, last)).digest())
        entries = (entry for selector in selectors for entry in self.selected(selector))
        return hashlib.sha256(b"".join(labels + of_rows(rows) for labels, _, rows in entries)).digest()

    def _result(self, selector: Selector, start: int, end: int) -> Iterator[bytes | memoryview]:
        needed = cache(lambda rows: rows.between(start, end))
        for labels, _, rows in self.selected(selector):
            if samples := needed(rows):
                yield from time_series(labels, samples)
