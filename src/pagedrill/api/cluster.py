"""The parts that a fault can happen to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from pagedrill.api.limits import Limit
from pagedrill.model.errors import Unreproducible, did_you_mean
from pagedrill.model.faults.catalogue import default_fatal_xids, default_threshold
from pagedrill.model.faults.fault import NotApplicable
from pagedrill.model.faults.fleet import Component, Fleet


@dataclass(frozen=True)
class Cluster:
    """The fleet and the contract's terms, as an injector sees them. "A node" is always one: by default the second."""

    fleet: Fleet
    exporters: Sequence[Component]
    thresholds: Mapping[str, float]
    customer_alert_labels: Mapping[str, str]
    fatal_xids: Sequence[int] = default_fatal_xids(1)
    has_change_window: bool = False
    node_number: int = 2
    customer_sends_alerts: bool = True
    edition: int = 1  # the contract's `catalogue`

    def node(self) -> Component:
        return self.fleet.parts("node")[: self.node_number][-1]

    def elsewhere(self) -> Self:
        """The same cluster, with a neighbour as "a node": one in the same rack is the likeliest to be confused."""
        nodes = len(self.fleet.parts("node"))
        if nodes < 2:
            raise NotApplicable("The site's fleet has only one node.")
        return replace(
            self, node_number=self.node_number + (1 if self.node_number % 2 and self.node_number < nodes else -1)
        )

    def parts(self, kind: str) -> list[Component]:
        """Those of "a node", or those that serve it: its GPUs, its rack, its job, every Ceph OSD."""
        if not (parts := self.fleet.related(self.node(), kind)):
            raise Unreproducible(f"The fleet has no component of the kind '{kind}'.")
        return parts

    def part(self, kind: str, name: str = "") -> Component:
        """The one with this name; with none given, the second if there are two."""
        parts = self.parts(kind)
        by_name = {part.name: part for part in parts}
        if name and name not in by_name:
            raise Unreproducible(f"There is no {kind} '{name}'{did_you_mean(name, by_name)}")
        return by_name[name] if name else parts[:2][-1]

    def gpu(self, index: int | None = None) -> Component:
        gpus = self.parts("gpu")
        if index is None:
            return gpus[:4][-1]
        if not 0 <= index < len(gpus):
            raise Unreproducible(f"There is no GPU {index}: the site's nodes have GPUs 0 to {len(gpus) - 1}.")
        return gpus[index]

    def link(self) -> Component:
        return self.parts("port")[:6][-1]

    def model(self) -> Component:
        return self.part("model")

    def exporter(self, name: str) -> Component:
        for instance in self.exporters_of_the_node():
            if instance.name == name:
                return instance
        raise NotApplicable(f"The site lists no {name} exporter.")

    def exporters_of_the_node(self) -> list[Component]:
        """One instance of each listed exporter: that on "a node", or the cluster's only one."""
        return [instance for instance in self.exporters if instance.node in ("", self.node().node)]

    def threshold(self, name: str) -> float:
        """The contract's threshold, or the default if it sets none."""
        return self.thresholds.get(name, default_threshold(name, self.edition))

    def limit(self, name: str, side: str = "") -> Limit:
        """`side` is "above" or "below" to stay close to the threshold, which the contract must then state."""
        if side and name not in self.thresholds:
            raise NotApplicable(f"The contract sets no {name} threshold.")
        return Limit(name, self.threshold(name), side, stated=name in self.thresholds)
