"""The cluster that injectors are given, with tonight's node and parts as those that a step leaves open."""

from dataclasses import dataclass, field, fields

from pagedrill.api import Cluster, Component
from pagedrill.targets.live.rotation.turns import Rotation


@dataclass(frozen=True)
class RotatedCluster(Cluster):
    """`chosen` holds one component, and a night has one of each kind."""

    rotation: Rotation = field(kw_only=True)

    def _any(self, parts: list[Component]) -> Component:
        usual = super()._any(parts)
        if self.chosen and self.chosen.kind == usual.kind:
            return usual
        if usual.kind == "rack" and len(self.fleet.related(usual, "node")) == 1:
            # An odd node has a rack to itself, whose fault no rule could tell from the node's.
            return self.fleet.parts("rack")[0]
        return parts[self.rotation.part_index(parts.index(usual), len(parts), len(self.fleet.parts("node")))]


def rotated(cluster: Cluster, rotation: Rotation) -> Cluster:
    values = {each.name: getattr(cluster, each.name) for each in fields(cluster)}
    values["node_number"] = rotation.node_number(cluster.node_number, len(cluster.fleet.parts("node")))
    return RotatedCluster(**values, rotation=rotation)
