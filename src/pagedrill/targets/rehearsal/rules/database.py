"""The samples of one timeline, and what Prometheus makes of expressions over them."""

import json
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import cramjam
import numpy as np

from pagedrill.binaries.process import Server
from pagedrill.model.durations import LOOKBACK
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.fleet_state import Floats
from pagedrill.model.faults.phase import ALIGNED, Phase
from pagedrill.model.selector import Selector
from pagedrill.simulation.samples import Bundle, Samples
from pagedrill.targets.rehearsal.rules.protobuf import STALE_MARKER, Rows, encoded_labels, rows_of, time_series
from pagedrill.targets.rehearsal.rules.query_server import QueryServer
from pagedrill.targets.rehearsal.rules.remote_read import RemoteReadStore
from pagedrill.targets.sandbox.rule_outcome import LabelSet, Result
from pagedrill.vendor.rules.promql import analyse
from pagedrill.vendor.rules.rule_set import Rule

_BATCH_BYTES = 4 * 2**20

_MOST_STEPS = 10_000  # Prometheus refuses a longer range
_MOST_POINTS = 270_000  # of one metric in one query; with more, Prometheus does little but collect garbage
_REPLIES_KEPT, _LONGEST_KEPT = 4096, 20_000
_VALUES = b',"values":[['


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
        raise Unreproducible(f"{server.name} refused the simulated samples: {reply.text.strip()[:200]}")


class ExpressionError(Exception):
    """The expression itself fails, as it would on the vendor's Prometheus."""


class Database:
    """The samples of one timeline, which the query server can read. Times are seconds from `epoch`."""

    def __init__(self, query_server: QueryServer, epoch: float, phase: Phase = ALIGNED) -> None:
        self._phase = phase
        self.query_server = query_server
        self.has_written = False
        self._epoch = epoch
        self._now = int(time.time() * 1000)
        self._series: Counter[str] = Counter()

    def offset_of(self, rule: Rule) -> float:
        """How long before each of its evaluations the rule reads and writes."""
        return rule.group.query_offset + self._phase.of_group(rule.group).lead

    def written_before(self, rule: Rule) -> float:
        """How long before each of its evaluations other rules find what it records."""
        return self.offset_of(rule)

    def add(self, bundles: Iterable[Bundle], shift: float = 0) -> None:
        """What is too large for the remote-read store goes into Prometheus's own storage. Queries see both."""

        def left_over() -> Iterator[tuple[Mapping[str, str], Rows]]:
            for bundle in bundles:
                if rows := rows_of(bundle.samples, self._epoch + shift):
                    self._series[bundle.label_sets[0]["__name__"]] += len(bundle.label_sets)
                    if self.query_server.remote_read.has_room(bundle.label_sets, rows):
                        self.query_server.remote_read.put(bundle.label_sets, rows)
                    else:
                        yield from self._storable(bundle.label_sets, rows)

        self._write(left_over())

    def replace(self, metric: str, bundles: Iterable[Bundle]) -> None:
        """These go by remote read whatever their size, as nothing can be taken out of Prometheus's storage."""
        self.query_server.remote_read.by_metric.pop(metric, None)
        for bundle in bundles:
            self.query_server.remote_read.put(bundle.label_sets, rows_of(bundle.samples, self._epoch))

    def append(self, values: Mapping[LabelSet, float], stale: Iterable[LabelSet], time: float) -> None:
        """The result of one evaluation, later than all that these series have so far."""
        marker = np.array([STALE_MARKER], dtype="<u8").view("<f8")
        columns = {series: np.array([value]) for series, value in values.items()} | dict.fromkeys(stale, marker)
        every = (Samples(dict(s), np.array([time]), column, np.array([True])) for s, column in columns.items())
        self._write(past for each in every for past in self._storable([each.labels], rows_of(each, self._epoch)))

    def finish_appending(self) -> None:
        """Other rules are now to find what was appended as they would had it been recorded all at once."""

    def _storable(self, label_sets: Sequence[Mapping[str, str]], rows: Rows) -> list[tuple[Mapping[str, str], Rows]]:
        """Prometheus 2.54 and later store no sample from the future, so those always go by remote read."""
        past, future = rows.split(self._now)
        if future:
            self.query_server.remote_read.put(label_sets, future)
        return [(labels, past) for labels in label_sets] if past else []

    def _write(self, series: Iterator[tuple[Mapping[str, str], Rows]]) -> None:
        if first := next(series, None):
            self.has_written = True
            remote_write(self.query_server.server, chain([first], series))

    def query_range(self, expression: str, times: Floats, step: float) -> Result:
        """Series with the same values share one dictionary of them."""
        if self.has_written:
            return self._every_step(expression, times + self._epoch, step)
        return self._until_steady(expression, times + self._epoch, step, self.query_server.remote_read)

    def _until_steady(
        self, expression: str, times: Floats, step: float, samples: RemoteReadStore, further: float = 0
    ) -> Result:
        """Once all that an expression reads has stopped changing, its results repeat, and need not be asked for.

        A result may rest on samples that lie up to `further` before its range.
        """
        if not (query := analyse(expression)).timeless:
            return self._every_step(expression, times, step)
        selectors = [replace(each, reach=each.reach + further) for each in query.selectors]
        first, length = round(times[0] * 1000), round(step * 1000)
        asked, period = _steps_to_ask(samples, selectors, first, length, len(times))
        result = self._every_step(expression, times[:asked], step)
        return _repeated(result, asked, period, len(times)) if asked < len(times) else result

    def _every_step(self, expression: str, times: Floats, step: float) -> Result:
        steps = min(_MOST_STEPS, _MOST_POINTS // max(self._series.values(), default=1) + 1)
        printed: dict[LabelSet, tuple[bytes, ...]] = {}
        for first in range(0, len(times), steps):
            span = {"start": times[first], "end": times[first : first + steps][-1], "step": step}
            rest, lists = _lists_apart(self._ask("query_range", query=expression, **span))
            for series, points in zip(_parsed(rest)["data"]["result"], lists, strict=True):
                labels = frozenset(series["metric"].items())
                printed[labels] = (*printed.get(labels, ()), points)
        start = float(times[0])

        @cache
        def parsed(parts: tuple[bytes, ...]) -> dict[int, float]:
            points = json.loads(b"[[" + b"],[".join(parts) + b"]]")
            return {round((time - start) / step): float(value) for time, value in points}

        return {labels: parsed(parts) for labels, parts in printed.items()}

    def query(self, expression: str, time: float) -> dict[LabelSet, float]:
        data = _parsed(self._ask("query", query=expression, time=time + self._epoch))["data"]
        if data["resultType"] == "scalar":
            return {frozenset(): float(data["result"][1])}
        if data["resultType"] != "vector":
            raise ExpressionError("rule result is not a vector or scalar")
        return {frozenset(series["metric"].items()): float(series["value"][1]) for series in data["result"]}

    def _ask(self, endpoint: str, **form: object) -> bytes:
        status, body = self.request(endpoint, form)
        if status == 200:
            return body
        text = body.decode(errors="replace")
        if status in (400, 422) and "too many samples" not in text and "remote_read" not in text:
            raise ExpressionError(_parsed(body)["error"])
        raise Unreproducible(f"Prometheus could not evaluate a rule: {text.strip()[:200]}")

    def request(self, endpoint: str, form: Mapping[str, object]) -> tuple[int, bytes]:
        """A fault leaves most of what a rule reads as it was in some earlier trial, so many queries come again."""
        replies, query = self.query_server.replies, analyse(str(form["query"]))
        key = None
        if query.timeless and not (query.is_rough or self.has_written):
            last = round(float(str(form.get("end", form.get("time")))) * 1000)
            key = *form.items(), self.query_server.remote_read.digest(query.selectors, last)
        if key in replies:
            return 200, replies[key]
        reply = self.query_server.server.request("POST", f"/api/v1/{endpoint}", data=form)
        if (
            key
            and reply.status_code == 200
            and len(reply.content) < _LONGEST_KEPT
            and b"remote_read" not in reply.content
        ):
            replies[key] = reply.content
            if len(replies) > _REPLIES_KEPT:
                del replies[next(iter(replies))]
        return reply.status_code, reply.content


@contextmanager
def empty_database(query_server: QueryServer, epoch: float, phase: Phase = ALIGNED) -> Iterator[Database]:
    """A Prometheus that has stored anything, or may have broken down, is not used again."""
    database, reusable = Database(query_server, epoch, phase), False
    try:
        yield database
        reusable = not database.has_written
    finally:
        query_server.remote_read = RemoteReadStore()
        if not reusable:
            query_server.stop()


def _lists_apart(reply: bytes) -> tuple[bytes, list[bytes]]:
    """The reply without its lists of points, and those lists. Most are alike, and need to be parsed only once."""
    start, *pieces = reply.split(_VALUES)
    split = [piece.partition(b"]]") for piece in pieces]
    return b"".join([start, *(rest for _, _, rest in split)]), [points for points, _, _ in split]


def _parsed(reply: bytes) -> Any:
    """A failed remote read is only a warning, beside a result that looks as if nothing had been scraped."""
    content = json.loads(reply)
    for warning in content.get("warnings") or ():
        if not warning.startswith("PromQL "):
            raise Unreproducible(f"Prometheus could not read the simulated samples: {warning[:200]}")
    return content


def _steps_to_ask(
    remote_read: RemoteReadStore, selectors: Sequence[Selector], first: int, step: int, steps: int
) -> tuple[int, int]:
    """How many steps from `first` must be asked for, and how many of the last of those then repeat. In milliseconds."""
    end, steady_from, period = first + (steps - 1) * step, first, step
    for selector in selectors:
        for rows in {rows for _, _, rows in remote_read.selected(selector)}:
            settled, spacing = _final_run(rows, end)
            steady_from = max(steady_from, settled + round(selector.reach * 1000) + 1)
            period = math.lcm(period, spacing)
            if steady_from + period > end:
                return steps, 0
    return min(math.ceil((steady_from - first + period) / step), steps), period // step


def _final_run(rows: Rows, end: int) -> tuple[int, int]:
    """From when a series is gone, or has one value at even spaces until the end; and that space."""
    times, bits = rows.milliseconds, rows.bits
    if bits[-1] == STALE_MARKER:
        return int(times[-1]), 1
    if len(rows) < 2 or 2 * times[-1] - times[-2] <= end:
        return int(times[-1]) + LOOKBACK * 1000, 1
    spaces = np.diff(times)
    breaks = np.flatnonzero((bits[:-1] != bits[-1]) | (spaces != spaces[-1]))
    return int(times[breaks[-1] + 1 if len(breaks) else 0]), int(spaces[-1])


def _repeated(result: Result, asked: int, period: int, steps: int) -> Result:
    longer: dict[int, dict[int, float]] = {}
    for values in result.values():
        if id(values) not in longer:
            models = ((step, asked - period + (step - asked) % period) for step in range(asked, steps))
            longer[id(values)] = values | {step: values[model] for step, model in models if model in values}
    return {series: longer[id(values)] for series, values in result.items()}
