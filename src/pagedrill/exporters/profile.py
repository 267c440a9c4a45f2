"""An exporter described as data: which series it serves, and which state of the fleet each one shows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from pagedrill.inputs.documents import load_document
from pagedrill.model.fleet import Component, Fleet
from pagedrill.model.schema import Duration, Labels, Schema
from pagedrill.model.site import Exporter
from pagedrill.model.state import START, UPTIME, Flags, FleetState, Floats

# The values of a series at the given times, and whether the exporter serves it at each.
Sampler = Callable[[FleetState, Floats], tuple[Floats, Flags]]


@dataclass(frozen=True)
class Series:
    """`withheld` says why a series that could exist does not reach the monitoring."""

    labels: Mapping[str, str]
    component: Component
    sample: Sampler
    withheld: str = ""


class Reading(Schema):
    """`base + scale * x + per_second * uptime`.

    x is a quantity or the `time` (`shows`), or a quantity's running total (`counts`).
    """

    base: float = 0
    shows: str = ""
    counts: str = ""
    scale: float = 1
    per_second: float = 0
    whole: bool = False
    zero_reads: float = 0

    def sample(self, component: Component, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        if self.shows:
            raw = times + START.timestamp() if self.shows == "time" else state.read(component, self.shows, times)
        elif self.counts:
            raw = state.total(component, self.counts, times)
        else:
            raw = np.zeros(len(times))
        values = self.base + self.scale * raw + self.per_second * (times + UPTIME)
        if self.whole:
            values = np.floor(values)
        return np.where(values == 0, self.zero_reads, values), np.ones(len(times), dtype=bool)


def _constant_or_reading(value: Any) -> Any:
    return value if isinstance(value, dict) else {"base": value}


class Family(Schema):
    """Metrics that each component of one kind has. Names and labels may use `{name}`, `{node}` and its facts."""

    each: str
    labels: Labels
    metrics: dict[str, Annotated[Reading, BeforeValidator(_constant_or_reading)]]


class Description(Schema):
    job: str
    port: int
    host: str = ""  # empty for an exporter that runs on every node
    collection_interval: Duration | None = None
    timestamps: Literal["scrape", "own"] = "scrape"
    honor_labels: bool = False
    families: tuple[Family, ...] = ()


def data_file(name: str) -> Path:
    return Path(__file__).parent / "profiles" / f"{name}.yml"


@cache
def _description(name: str) -> Description:
    return load_document(Description, data_file(name)).content


class Profile:
    """One of the site's exporters."""

    def __init__(self, name: str, settings: Exporter) -> None:
        self.name = name
        self.settings = settings
        self.description = _description(name)
        self.job = settings.job or self.description.job
        self.collection_interval = settings.collection_interval or self.description.collection_interval or 0
        self.assumptions: list[str] = []

    def instances(self, fleet: Fleet) -> list[Component]:
        if self.description.host:
            facts = {"job": self.job, "host": self.description.host, "address": "10.21.0.10"}
            return [Component("exporter", "", self.name, {**facts, "port": str(self.description.port)})]
        return [
            Component(
                "exporter",
                node.node,
                self.name,
                {"job": self.job, "host": node.node, "address": node.facts["ip"], "port": str(self.description.port)},
            )
            for node in fleet.parts("node")
        ]

    def series(self, instance: Component, fleet: Fleet, state: FleetState) -> Iterator[Series]:
        """Every series that the instance serves at some time, in this state or in a healthy one."""
        settings = {"metric": self.settings.metric, "pushed_job": self.settings.pushed_job}
        for family in self.description.families:
            for part in fleet.parts(family.each, instance.node):
                facts = {**settings, **part.facts, "name": part.name, "node": part.node}
                labels = {label: value.format_map(facts) for label, value in family.labels.items()}
                for metric, reading in family.metrics.items():
                    yield Series({"__name__": metric.format_map(facts), **labels}, part, partial(reading.sample, part))

    def accounts_for(self, metric: str) -> bool:
        """Whether the absence of this metric is a fact about the exporter, and not a gap in its profile."""
        return False
