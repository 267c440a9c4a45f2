"""All that a fault injector needs. Names here keep working from one release to the next."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pagedrill.model.catalogue import DEFAULT_THRESHOLDS
from pagedrill.model.durations import HOUR, MINUTE
from pagedrill.model.errors import Unreproducible
from pagedrill.model.fault import Change, CustomerAlert, Event, Fault, NotApplicable
from pagedrill.model.fleet import Component, Fleet

__all__ = [
    "HOUR",
    "MINUTE",
    "Change",
    "Cluster",
    "Component",
    "CustomerAlert",
    "Event",
    "Fault",
    "Injector",
    "NotApplicable",
    "Unreproducible",
    "injector",
]


@dataclass(frozen=True)
class Cluster:
    """The parts that a fault can happen to. "A node" is the same one each time: the second, if there are two."""

    fleet: Fleet
    exporters: Sequence[Component]
    thresholds: Mapping[str, float]
    customer_alert_labels: Mapping[str, str]

    def node(self) -> Component:
        return self.fleet.parts("node")[:2][-1]

    def gpu(self, index: int | None = None) -> Component:
        gpus = self.fleet.parts("gpu", self.node().node)
        if index is None:
            return gpus[:4][-1]
        if not 0 <= index < len(gpus):
            raise Unreproducible(f"There is no GPU {index}: the site's nodes have GPUs 0 to {len(gpus) - 1}.")
        return gpus[index]

    def link(self) -> Component:
        return self.fleet.parts("port", self.node().node)[:6][-1]

    def model(self) -> Component:
        return self.fleet.parts("model")[0]

    def exporter(self, name: str) -> Component:
        for instance in self.exporters:
            if instance.name == name and instance.node in ("", self.node().node):
                return instance
        raise NotApplicable(f"The site lists no {name} exporter.")

    def threshold(self, name: str) -> float:
        """The contract's threshold, or the default if it sets none."""
        return self.thresholds.get(name, DEFAULT_THRESHOLDS[name])


@dataclass(frozen=True)
class Injector:
    wordings: tuple[str, ...]
    build: Callable[..., Fault]


def injector(*wordings: str) -> Callable[[Callable[..., Fault]], Injector]:
    """Make a function the `When` step with these wordings.

    It is called with the cluster, then with each `{name}`, `{name:d}`, `{name:g}` or `{name:duration}` of the wording.
    Give each a default: the fault is also replayed on its own, as the control that proves a quiet desk can be reached.
    """
    return lambda build: Injector(wordings, build)
