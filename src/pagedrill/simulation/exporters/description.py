"""The format of the files in `profiles/`: which series an exporter serves, and which state each one shows."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from pagedrill.files.documents import load_document
from pagedrill.model.config.schema import Duration, Labels, Schema
from pagedrill.simulation.exporters.series import MetricType, Reading, Terms


def _readings(value: Any) -> Any:
    """A metric is a constant, a reading, or a list of readings with labels of their own."""
    return [
        item if isinstance(item, dict) else {"base": item} for item in (value if isinstance(value, list) else [value])
    ]


class Histogram(Schema):
    """Observations arrive at the rate of `counts`, spread log-normally around `median`."""

    counts: str
    median: float
    buckets: tuple[str, ...]

    def readings(self, metric: str) -> Iterator[tuple[str, Reading]]:
        def share(part: float, **labels: str) -> Reading:
            return Reading.model_validate({"counts": self.counts, "scale": part, "type": "histogram", "labels": labels})

        for bound in (*self.buckets, "+Inf"):
            yield f"{metric}_bucket", share((1 + math.erf(2 * math.log(float(bound) / self.median))) / 2, le=bound)
        yield f"{metric}_count", share(1)
        yield f"{metric}_sum", share(self.median)


class Family(Schema):
    """Metrics that each component of one kind has, or `only` those with some facts.

    Labels may use `{name}`, `{node}`, and the facts of the component and of its node. A name may use `{metric}`.
    """

    each: str
    only: dict[str, Terms] = Field(default_factory=dict)
    collector: str = ""
    served_while: Terms = Field((), alias="while")
    labels: Labels
    type: MetricType = ""
    metrics: dict[str, Annotated[tuple[Reading, ...], BeforeValidator(_readings)]] = Field(default_factory=dict)
    histograms: dict[str, Histogram] = Field(default_factory=dict)

    def readings(self) -> list[tuple[str, Reading]]:
        plain = [(metric, reading) for metric, readings in self.metrics.items() for reading in readings]
        return plain + [pair for metric, histogram in self.histograms.items() for pair in histogram.readings(metric)]


class Pod(Schema):
    """How an exporter runs under Kubernetes. With `host_network`, it has its node's address."""

    namespace: str
    name: str
    endpoint: str
    host_network: bool = False


class Description(Schema):
    """`runs` on every `node`, once for every node's `bmc`, or once for the `cluster` on `host`.

    It answers while what it `needs` holds. A `customers` exporter carries nothing that the provider has to watch.
    It serves its series at any of the `paths`, which are globs. If they are `fixed`, no setting can move them.
    No other exporter's names start with its `prefix`. `about` is a word that its names leave out.
    """

    job: str
    port: int
    runs: Literal["node", "bmc", "cluster"] = "node"
    host: str = ""
    paths: Terms = ("/metrics",)
    fixed: bool = False
    needs: Terms = ()
    customers: bool = False
    prefix: str = ""
    about: str = ""
    version: str = ""
    collection_interval: Duration | None = None
    timestamps: Literal["scrape", "own"] = "scrape"
    honor_labels: bool = False
    pod: Pod | None = None
    off_by_default: Terms = ()
    families: tuple[Family, ...] = ()


def data_file(name: str) -> Path:
    return Path(__file__).parent / "profiles" / f"{name}.yml"


@cache
def described(name: str) -> Description:
    return load_document(Description, data_file(name)).content
