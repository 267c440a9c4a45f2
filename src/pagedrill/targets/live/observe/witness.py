"""Did the monitoring really collect what a fault changed?"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pagedrill.canary.control_protocol import Status
from pagedrill.canary.exposition import instance_name
from pagedrill.clients.prometheus_api import PrometheusApi, StoredSeries, selector
from pagedrill.model.run.trace import LEAD, Point, Trace, thinned
from pagedrill.targets.live.observe.alert_tracker import Key, agree
from pagedrill.targets.live.observe.expected_series import ExpectedSeries
from pagedrill.targets.live.observe.identifiers import Identifiers, as_text, holds
from pagedrill.vendor.rules.rule_set import RuleSet

_MOST_PROBES = 12
# What a real exporter must have in common with the profile, beside the node.
_IDENTIFYING_LABELS = ("gpu", "err_code", "xid", "model", "workload")


@dataclass
class Probe:
    """One series to look for. `before` holds its values ahead of the fault, by its labels."""

    expected: ExpectedSeries
    before: Mapping[Key, float]
    seen: bool = False
    exists: bool = False


class Witness:
    """Looks in Prometheus for the series that one fault should change.

    With `trusted`, the fault is known to be in what the exporter serves, so a fresh sample is proof enough.
    """

    def __init__(self, expected: list[ExpectedSeries], identifiers: Identifiers, trusted: bool, rules: RuleSet) -> None:
        self._identifiers = identifiers
        self._trusted = trusted
        self._served = [each for each in expected if not each.uncollected]
        usable = [each for each in self._served if trusted or each.is_unmistakable]
        read = {"up", *rules.noticing([each.signal for each in usable]).values()}
        by_metric: dict[str, ExpectedSeries] = {}
        for each in usable:
            by_metric.setdefault(each.signal.metric, each)
        ranked = sorted(by_metric.values(), key=lambda each: (each.signal.metric not in read, not each.is_unmistakable))
        self.probes = [Probe(expected, {}) for expected in ranked[:_MOST_PROBES]]
        self.was_scraped = False
        self.is_down = False  # an exporter that the fault took away

    @property
    def exporters(self) -> set[str]:
        return {instance_name(each.instance) for each in self._served}

    @property
    def saw_it(self) -> bool:
        return any(probe.seen for probe in self.probes)

    def look_before(self, api: PrometheusApi) -> None:
        for probe in self.probes:
            found = self._matching(probe, api.query(self._selector(probe)))
            probe.before = {series.key: series.samples[-1][1] for series in found}
            probe.exists = bool(found)

    def look(self, api: PrometheusApi, injected_at: float) -> None:
        self.is_down = any(probe.expected.signal.metric == "up" and probe.before for probe in self.probes)
        for probe in self.probes:
            signal = probe.expected.signal
            if probe.seen or time.time() < injected_at + signal.at:
                continue
            if signal.how == "vanished":
                left = {series.key for series in api.query(self._selector(probe))}
                probe.seen = bool(probe.before) and left.isdisjoint(probe.before)
                continue
            for series in self._matching(probe, api.since(self._selector(probe), injected_at)):
                probe.exists = True
                values = [value for at, value in series.samples if at >= injected_at + signal.at - 1]
                probe.seen |= any(self._shows_it(probe, value, probe.before.get(series.key)) for value in values)

    def look_for_recovery(self, api: PrometheusApi) -> None:
        for probe in (probe for probe in self.probes if probe.expected.signal.metric == "up"):
            found = self._matching(probe, api.query(self._selector(probe)))
            self.is_down = not any(series.samples[-1][1] for series in found)

    def trace(self, api: PrometheusApi, zero: float) -> Trace | None:
        """What Prometheus stored of the first series in which the fault was seen."""
        if not (probe := next((probe for probe in self.probes if probe.seen), None)):
            return None
        found = self._matching(probe, api.since(self._selector(probe), zero - LEAD))
        if not (series := max(found, key=lambda each: len({value for _, value in each.samples}), default=None)):
            return None
        samples = [(at - zero, value) for at, value in series.samples]
        points = thinned(_with_gaps(samples, probe.expected.job.interval, time.time() - zero))
        return Trace(probe.expected.signal.metric, series.labels, points)

    def note_scrapes(self, status: Status, injected_for: float) -> None:
        """The canary's own word, for a monitoring product that cannot be asked. A dead exporter was scraped before."""
        for each in self._served:
            exporter = status.exporters[instance_name(each.instance)]
            idle = math.inf if exporter.unscraped_for is None else exporter.unscraped_for
            if each.signal.metric == "up":
                self.was_scraped |= exporter.pid is None and idle < math.inf
            else:
                self.was_scraped |= idle < injected_for - each.signal.at

    def _shows_it(self, probe: Probe, value: float, before: float | None) -> bool:
        expected = probe.expected
        if before is None:
            return self._trusted or expected.signal.how == "appeared" or value == expected.faulty
        if expected.signal.how == "appeared" or not expected.is_unmistakable:
            return self._trusted or value != before
        if expected.usual[0] == expected.usual[1] or math.isnan(expected.faulty):
            return value != before
        return self._trusted or abs(value - expected.faulty) < abs(value - before)

    def _selector(self, probe: Probe) -> str:
        signal = probe.expected.signal
        if self._identifiers.is_real:
            return selector(signal.metric, {"job": signal.labels.get("job", "")})
        naming = {name: value for name, value in signal.labels.items() if holds(value, self._identifiers.places)}
        name = "instance" if "instance" in naming and self._trusted else min(naming.keys() - {"instance"}, default="")
        return selector(signal.metric, {name: naming[name]} if name else {})

    def _matching(self, probe: Probe, found: Sequence[StoredSeries]) -> list[StoredSeries]:
        labels = probe.expected.signal.labels
        wanted = labels if self._trusted else {name: labels[name] for name in _IDENTIFYING_LABELS if name in labels}
        # Of two series that differ only by a label, the one with that label is not the one without.
        needed = wanted.keys() & {"err_code", "xid"}
        return [
            series
            for series in found
            if agree(wanted, series.labels) and needed <= series.labels.keys()
            if self._identifiers.names_place(as_text(series.labels))
        ]


def _with_gaps(samples: Sequence[tuple[float, float]], assumed_interval: float, end: float) -> Iterator[Point]:
    """The API leaves out the markers of a stale series, so a gap shows only as samples that did not come."""
    gaps = sorted(later - at for (at, _), (later, _) in pairwise(samples))
    interval = gaps[len(gaps) // 2] if gaps else assumed_interval
    for (at, value), (later, _) in pairwise([*samples, (end, 0)]):
        yield at, value
        if later - at > 2.5 * interval:
            yield from [(at + interval, None), (later - 0.1, None)]
