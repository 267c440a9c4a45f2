"""Scrapes of a profile and of a real exporter, in one form."""

import re
from typing import NamedTuple

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.faults.fleet_state import FleetState

FLEET = Fleet(1, 1)
[NODE], [GPU], [PORT] = (FLEET.parts(kind) for kind in ("node", "gpu", "port"))


class Sample(NamedTuple):
    """As Prometheus stores it: a label with no value is no label."""

    name: str
    labels: dict[str, str]
    value: float
    type: str


def _sample(name, labels, value, kind):
    return Sample(name, {key: text for key, text in labels.items() if text and key != "__name__"}, value, kind)


def simulated(profile, *effects, at=0, busy=True, fleet=FLEET):
    state = FleetState(busy, effects)
    scrape = []
    for series in profile.series(profile.instances(fleet)[0], fleet, state):
        [value], [present] = series.sample(state, np.array([float(at)]))
        if present and not series.uncollected:
            scrape.append(_sample(series.labels["__name__"], series.labels, value, series.type))
    return scrape


def parsed(text):
    """The parser sees no comments, because it would add `_total` to the name of every counter."""
    types = dict(re.findall(r"^# TYPE (\S+) (\w+)", text, re.MULTILINE))
    return [
        _sample(name, labels, value, types.get(name) or types.get(name.rpartition("_")[0], "untyped"))
        for family in text_string_to_metric_families(re.sub(r"(?m)^#.*", "", text))
        for name, labels, value, *_ in family.samples
    ]


def invented(scrape, real):
    """The metrics with a series whose name, type and label names no real series has."""
    shapes = {(sample.name, sample.type, frozenset(sample.labels)) for sample in real}
    return {sample.name for sample in scrape if (sample.name, sample.type, frozenset(sample.labels)) not in shapes}


def readings(scrape, *metrics):
    """The value of each series of these metrics."""
    found = {(name, *sorted(labels.items())): value for name, labels, value, _ in scrape if name in metrics}
    assert {name for name, *_ in found} == set(metrics)
    return found
