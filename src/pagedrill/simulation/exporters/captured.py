"""A user's own exporter: a capture of its /metrics is the healthy state, and the site says what changes it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from pagedrill.files.documents import Document
from pagedrill.files.text import read_text
from pagedrill.model.config.exporter_settings import Shown
from pagedrill.model.config.site import Site
from pagedrill.model.errors import InputError, Place, did_you_mean
from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.model.faults.fleet_state import Flags, FleetState, Floats
from pagedrill.model.selector import parse_selector
from pagedrill.simulation.exporters.checks import Checked
from pagedrill.simulation.exporters.description import Description
from pagedrill.simulation.exporters.profile import Profile, Unsimulated
from pagedrill.simulation.exporters.series import Gauge, MetricType, Reading, Sampler, Series
from pagedrill.simulation.exporters.terms import Probe, Quantity, Term, parse_term

_COUNTING = re.compile(r"_(total|count|sum|bucket)$")
_UNIX_TIMES = [(1.5e9 * unit, 2.5e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]


@dataclass(frozen=True)
class _Sample:
    labels: Mapping[str, str]
    value: float
    type: MetricType
    is_typed_a_counter: bool


def _sampler(shown: Shown, probe: Probe, sample: _Sample) -> Sampler:
    def switch(state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        """The captured value, except while a term holds. Then it `reads` another, or with none is absent."""
        holds = probe.holds(state, times)
        if shown.reads is None:
            return np.full(len(times), sample.value), ~holds
        return np.where(holds, shown.reads, sample.value), holds | (not shown.born_at_fault)

    if shown.when or shown.absent_when:
        return switch
    before = 0 if shown.born_at_fault else sample.value
    reading = {"counts": shown.counts, "time_of": shown.time_of, "scale": shown.scale}
    reading |= {"base": before if shown.counts else 0, "zero_reads": before if shown.time_of else 0}
    return Gauge(Reading.model_validate(reading | {"born_at_first": shown.born_at_fault}), probe, None, (), host="")


class CapturedProfile(Profile):
    """An exporter that is simulated from a capture."""

    def __init__(self, name: str, site: Document[Site]) -> None:
        settings = site.content.exporters[name]
        needs = ["node.reachable"] if settings.per == "node" else []
        described = {"job": name, "port": settings.port or 9500, "runs": settings.per, "host": name, "needs": needs}
        described["gpu_exporter"] = 1 if name == "dcgm" else 9 * settings.gpu_exporter
        super().__init__(name, settings, Description.model_validate(described))
        self._path = site.file(settings.capture, "exporters", name, "capture")
        self._samples = list(self._read_capture())
        self._numbers: dict[str, list[int]] = {}
        for index, sample in enumerate(self._samples):
            self._numbers.setdefault(sample.labels["__name__"], []).append(index)
        values = (value for sample in self._samples for value in sample.labels.values())
        if settings.captured_on and not any(settings.captured_on in value for value in values):
            cause = f"no label in {self._path.name} holds '{settings.captured_on}'"
            raise InputError(site.place("exporters", name, "captured_on"), cause)
        self._shown: dict[int, tuple[Shown, Term]] = {}
        for index, shown in enumerate(settings.series):
            try:
                self._shown |= self._matches(shown)
            except ValueError as error:
                raise InputError(site.place("exporters", name, "series", index), str(error)) from None
        self.assumptions.append(f"The series of {self._path.name} are taken to change as the site maps them.")

    def _read_capture(self) -> Iterator[_Sample]:
        counters, seen = set(), set()
        for number, line in enumerate(read_text(self._path).split("\n"), start=1):
            if typed := re.match(r"#\s*TYPE\s+(\S+)\s+counter", line):
                counters.add(typed[1])
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            place = Place(self._path, number)
            try:
                [[sample]] = [family.samples for family in text_string_to_metric_families(line)]
                labels = {"__name__": sample.name, **sample.labels}
                if not re.fullmatch(r"[a-zA-Z_:][\w:]*", sample.name):
                    raise ValueError
            except (ValueError, IndexError):
                raise InputError(place, 'expected a sample such as: name{label="value"} 1') from None
            if frozenset(labels.items()) in seen:
                raise InputError(place, "this series is here twice; keep one scrape of one target")
            seen.add(frozenset(labels.items()))
            counts = sample.name in counters or _COUNTING.search(sample.name)
            yield _Sample(labels, float(sample.value), "counter" if counts else "gauge", sample.name in counters)
        if not seen:
            raise InputError(Place(self._path), "the capture holds no samples")

    def _matches(self, shown: Shown) -> dict[int, tuple[Shown, Term]]:
        selector = parse_selector(shown.match)
        term = parse_term(shown.state, "node")
        matched = [index for index, sample in enumerate(self._samples) if selector.matches(sample.labels)]
        if not matched:
            hint = "" if selector.metric in self._numbers else did_you_mean(selector.metric, self._numbers)
            raise ValueError(f"'{shown.match}' matches nothing in {self._path.name}{hint}")
        if shown.by and any(shown.by not in self._samples[index].labels for index in matched):
            raise ValueError(f"'{shown.match}' matches a series that has no label '{shown.by}'")
        if any(index in self._shown for index in matched):
            raise ValueError(f"'{shown.match}' matches a series that an earlier entry has taken")
        return dict.fromkeys(matched, (shown, term))

    @cached_property
    def metrics(self) -> dict[str, set[Quantity]]:
        quantities = {index: (term.kind, term.quantity) for index, (_, term) in self._shown.items()}
        return {name: {quantities[n] for n in numbers if n in quantities} for name, numbers in self._numbers.items()}

    def series(self, instance: Component, fleet: Fleet, state: FleetState, only: str = "") -> Iterator[Series]:
        """One exporter for the cluster serves the captured host's series for each node with GPUs."""
        numbers = self._numbers[only] if only else range(len(self._samples))
        copied = [] if instance.node else [index for index in numbers if self._is_about_the_host(index)]
        copies = [each for index in copied for node in fleet.workers for each in self._of(index, node, instance, fleet)]
        yield from copies
        taken = {frozenset(each.labels.items()) for each in copies}
        for index in sorted(set(numbers).difference(copied)):
            own = self._of(index, instance, instance, fleet)
            yield from (each for each in own if not taken or frozenset(each.labels.items()) not in taken)

    def _is_about_the_host(self, index: int) -> bool:
        """Unless the label that holds its name is one that a series is mapped `by`."""
        host, by = self.settings.captured_on, self._shown[index][0].by if index in self._shown else None
        holding = {name for name, value in self._samples[index].labels.items() if host and host in value} - {"__name__"}
        return bool(holding) and by not in holding

    def _of(self, index: int, place: Component, instance: Component, fleet: Fleet) -> Iterator[Series]:
        host, sample = self.settings.captured_on if place.node else "", self._samples[index]
        labels = {
            name: value.replace(host, place.node) if host and name != "__name__" else value
            for name, value in sample.labels.items()
        }
        probes = list(self._probes(index, place, instance, fleet))
        is_a_time = any(low < sample.value < high for low, high in _UNIX_TIMES)
        for own, probe in probes:
            shown = self._shown[index][0]
            sampler = _sampler(shown, probe, sample)
            if period := self.check_interval:
                sampler = Checked(sampler, self.name_of_target, period, None)
            about = probe.parts[0] if len(probe.parts) == 1 else None
            is_guessed = is_a_time and not (shown.counts or shown.time_of or shown.born_at_fault)
            yield Series(labels | own, sampler, probe.inputs, sample.type, "", is_guessed, False, index, about, period)
        if not probes and not (index in self._shown and self._shown[index][0].born_at_fault):
            constant = Reading.model_validate({"base": sample.value}).bind(instance, instance, fleet)
            moves = sample.type == "counter" or is_a_time
            yield Series(labels, constant, type=sample.type, guessed=moves, formula=index)

    def _probes(
        self, index: int, place: Component, instance: Component, fleet: Fleet
    ) -> Iterator[tuple[dict[str, str], Probe]]:
        """With `by`, that label's values stand for the components: by name, or else in their order.

        The first one's series are copied for any component that the capture lacks, or a fault there would go unseen.
        """
        if index not in self._shown:
            return
        shown, term = self._shown[index]
        probe = term.about(place, instance, fleet)
        if not probe.parts:
            return
        if not shown.by:
            yield {}, probe
            return
        values = dict.fromkeys(self._samples[n].labels[shown.by] for n in self._shown if self._shown[n][0] is shown)
        named = {part.name or part.node: part for part in probe.parts}
        by_name = {value: named[value] for value in values if value in named}
        taken = by_name or dict(zip(values, probe.parts, strict=False))
        if (value := self._samples[index].labels[shown.by]) in taken:
            yield {}, Probe(term, [taken[value]])
        for name, part in named.items() if value == next(iter(taken), None) else ():
            if part not in taken.values():
                yield {shown.by: name}, Probe(term, [part])

    @property
    def reading_age(self) -> float:
        return max(self.collection_interval, self.check_interval if self.is_all_that_watches_gpus else 0)

    def is_a_counter(self, metric: str) -> bool:
        return self._samples[self._numbers[metric][0]].is_typed_a_counter

    def accounts_for(self, metric: str) -> bool:
        return metric in self._numbers

    def unsimulated(self, metric: str) -> Unsimulated | None:
        if metric not in self._numbers or self.metrics[metric]:
            return None
        remedy = f"Say what changes it under exporters.{self.name}.series."
        return Unsimulated(f"stands still at its value in {self._path.name}", remedy)
