"""The samples of one timeline, and what VictoriaMetrics makes of vmalert's queries over them."""

import json
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pagedrill.binaries.process import Server
from pagedrill.binaries.programs import Program
from pagedrill.binaries.victoriametrics import victoriametrics
from pagedrill.binaries.work_folder import work_folder
from pagedrill.model.durations import LOOKBACK
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.fleet_state import Flags, Floats
from pagedrill.model.faults.phase import ALIGNED, Phase
from pagedrill.simulation.samples import Bundle, Samples
from pagedrill.targets.rehearsal.rules.database import Database, ExpressionError, remote_write
from pagedrill.targets.rehearsal.rules.protobuf import STALE_MARKER, Rows, encoded_labels, rows_of
from pagedrill.targets.rehearsal.rules.query_server import QueryServer
from pagedrill.targets.rehearsal.rules.remote_read import Entry, RemoteReadStore
from pagedrill.targets.sandbox.rule_outcome import LabelSet, Result
from pagedrill.vendor.rules.metricsql import analyse_metricsql
from pagedrill.vendor.rules.rule_set import Rule

_FLAGS = (
    "-search.disableCache",
    "-search.maxStepForPointsAdjustment=0s",  # or it would repeat one point over all that lies in the future
    "-search.maxQueryDuration=5m",
    "-search.maxUniqueTimeseries=10000000",
    "-disablePerDayIndex",
    "-memory.allowedBytes=256MB",
)
# A range query looks back by the scrape interval, unless it is held to the five minutes of vmalert's instant queries.
_AS_IF_INSTANT = f"-search.minStalenessInterval={LOOKBACK}s"
_MOST_DELETED = 10_000  # series, which slow each search until the server is replaced
_JUST_AFTER = 0.001
_OUR_LIMITS = re.compile(r"-search\.max|not enough memory|timeout exceeded")


class VictoriaServer(QueryServer):
    """A VictoriaMetrics that serves one timeline after another. It is sent only the metrics that differ."""

    def __init__(self, program: Program, scratch: Path | None, cores: int = 1, flags: tuple[str, ...] = ()) -> None:
        super().__init__(program, scratch, cores)
        self._flags = flags
        self._stored: dict[str, dict[bytes, Entry]] = {}
        self._deleted = 0

    def stop(self) -> None:
        super().stop()
        self._stored, self._deleted = {}, 0

    def renew(self) -> None:
        if self._deleted > _MOST_DELETED:
            self.stop()

    def hold(self, wanted: Mapping[str, dict[bytes, Entry]]) -> None:
        """Exactly these series, by metric."""
        outdated = [name for name, stored in self._stored.items() if not _continues(wanted.get(name, {}), stored)]
        if outdated:
            self._deleted += sum(len(self._stored.pop(name)) for name in outdated)
            names = [f"{{__name__={json.dumps(name, ensure_ascii=False)}}}" for name in outdated]
            self._do("/api/v1/admin/tsdb/delete_series", {"match[]": names})
        news = [series for name, own in wanted.items() for series in _news(own, self._stored.get(name, {}))]
        self._stored = {name: dict(own) for name, own in wanted.items() if own}
        if news:
            remote_write(self.server, news)
            self._do("/internal/force_flush", {})

    def _do(self, path: str, form: Mapping[str, object]) -> None:
        if not (reply := self.server.request("POST", path, data=form)).ok:
            raise Unreproducible(f"VictoriaMetrics did not take the simulated samples: {reply.text.strip()[:200]}")

    def _start(self) -> Server:
        folder = self._held.enter_context(work_folder("victoriametrics-queries", self._scratch, shared=True))
        runtime = {"GOMAXPROCS": str(self._cores), "GOMEMLIMIT": "450MiB"}
        return self._held.enter_context(victoriametrics(self.program, [*_FLAGS, *self._flags], folder, runtime))


def _continues(wanted: Mapping[bytes, Entry], stored: Mapping[bytes, Entry]) -> bool:
    return all(key in wanted and wanted[key][2].encoded.startswith(rows.encoded) for key, _, rows in stored.values())


def _news(wanted: Mapping[bytes, Entry], stored: Mapping[bytes, Entry]) -> Iterator[tuple[Mapping[str, str], Rows]]:
    for key, labels, rows in wanted.values():
        if len(rows) > (had := len(stored[key][2]) if key in stored else 0):
            yield labels, rows.split(rows.milliseconds[had])[1]


class VictoriaServers:
    """One answers `ranges`. Its flag would change a subquery, so any other expression goes to the `plain` one."""

    def __init__(self, program: Program, scratch: Path | None, cores: int = 1) -> None:
        self.ranges = VictoriaServer(program, scratch, cores, (_AS_IF_INSTANT,))
        self.plain = VictoriaServer(program, scratch, cores)

    def stop(self) -> None:
        self.ranges.stop()
        self.plain.stop()

    @contextmanager
    def empty_database(self, epoch: float, phase: Phase = ALIGNED) -> Iterator["VictoriaDatabase"]:
        self.ranges.renew()
        self.plain.renew()
        try:
            yield VictoriaDatabase(self, epoch, phase)
        except BaseException:
            self.stop()
            raise


class VictoriaDatabase(Database):
    """The samples are kept here, and reach a server just before it is asked."""

    def __init__(self, servers: VictoriaServers, epoch: float, phase: Phase) -> None:
        super().__init__(servers.ranges, epoch, phase)
        self._servers = servers
        self._samples = RemoteReadStore()
        self._up_to_date: set[VictoriaServer] = set()
        self._appended: set[LabelSet] = set()
        self._lock = threading.Lock()

    def written_before(self, rule: Rule) -> float:
        """vmalert writes in the background, so no rule finds what another has only just recorded."""
        return self.offset_of(rule) - _JUST_AFTER

    def add(self, bundles: Iterable[Bundle], shift: float = 0) -> None:
        self._up_to_date.clear()
        for bundle in bundles:
            if rows := rows_of(bundle.samples, self._epoch + shift):
                self._series[bundle.label_sets[0]["__name__"]] += len(bundle.label_sets)
                self._samples.put(bundle.label_sets, rows)

    def replace(self, metric: str, bundles: Iterable[Bundle]) -> None:
        self._samples.by_metric.pop(metric, None)
        self.add(bundles)

    def append(self, values: Mapping[LabelSet, float], stale: Iterable[LabelSet], time: float) -> None:
        marker = np.array([STALE_MARKER], dtype="<u8").view("<f8")
        columns = {series: np.array([value]) for series, value in values.items()} | dict.fromkeys(stale, marker)
        self._up_to_date.clear()
        self._appended.update(columns)
        for series, column in columns.items():
            samples = Samples(dict(series), np.array([time]), column, np.array([True]))
            self._samples.put([samples.labels], rows_of(samples, self._epoch))

    def finish_appending(self) -> None:
        self._up_to_date.clear()
        while self._appended:
            labels = dict(self._appended.pop())
            *_, rows = self._samples.by_metric[labels["__name__"]].pop(encoded_labels(labels))
            whole = Samples(labels, rows.milliseconds / 1000, rows.bits.view("<f8"), np.ones(len(rows), dtype=bool))
            self._samples.put([labels], rows_of(whole, _JUST_AFTER))

    def query_range(self, expression: str, times: Floats, step: float) -> Result:
        """What an instant query would give at each of these times."""
        query = analyse_metricsql(expression)
        result: Result = {}
        one_by_one = np.ones(len(times), dtype=bool)
        if not (query.stepwise or (step > LOOKBACK and "timestamp" in expression)):
            result = self._until_steady(expression, times + self._epoch, step, self._samples, LOOKBACK)
            one_by_one = self._unlike_a_range(expression, times)
        if steps := set(np.flatnonzero(one_by_one).tolist()):
            result = {series: {n: v for n, v in values.items() if n not in steps} for series, values in result.items()}
            for number in steps:
                for series, value in self.query(expression, times[number]).items():
                    result.setdefault(series, {})[number] = value
            result = {series: dict(sorted(values.items())) for series, values in result.items() if values}
        return result

    def _unlike_a_range(self, expression: str, times: Floats) -> Flags:
        """A change is worked out from the samples on both sides of its window, of which a range query has more.

        That shows only at the first sample of a series, and for one window after a long gap in it.
        """
        query, asked = analyse_metricsql(expression), np.round((times + self._epoch) * 1000)
        unlike = np.zeros(len(times), dtype=bool)
        for selector in query.selectors if query.takes_a_change else ():
            reach = selector.reach * 1000
            for rows in {rows for _, _, rows in self._samples.selected(selector)}:
                stamps = rows.milliseconds[~np.isnan(rows.bits.view("<f8"))]
                if len(stamps) > 1:
                    unlike |= (asked >= stamps[0]) & (asked < stamps[1] + reach * ("offset" in expression.lower()))
                for back in stamps[1:][np.diff(stamps) >= LOOKBACK * 1000]:
                    unlike |= (asked >= back) & (asked <= back + reach)
        return unlike

    def _ask(self, endpoint: str, **form: object) -> bytes:
        server = self._servers.plain if analyse_metricsql(str(form["query"])).stepwise else self._servers.ranges
        with self._lock:
            if server not in self._up_to_date:
                server.hold(self._samples.by_metric)
                self._up_to_date.add(server)
            running = server.server
        lookback = {"step" if endpoint == "query" else "max_lookback": f"{LOOKBACK}s"}
        reply = running.request("POST", f"/api/v1/{endpoint}", data={**form, **lookback, "nocache": 1})
        if reply.ok:
            return reply.content
        if reply.status_code in (400, 422) and not _OUR_LIMITS.search(reply.text):
            raise ExpressionError(re.sub(r"(?s)^error when executing query=.*?step=\d+\): ", "", reply.json()["error"]))
        raise Unreproducible(f"VictoriaMetrics could not evaluate a rule: {reply.text.strip()[-200:]}")
