"""The parts that a fault can happen to."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self, TypeVar

from pagedrill.api.limits import SHAPES, Limit
from pagedrill.model.errors import Unreproducible, did_you_mean
from pagedrill.model.faults.catalogue import default_fatal_xids, default_threshold
from pagedrill.model.faults.fault import Change, Fault, NotApplicable
from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.model.faults.quantities import QUANTITIES
from pagedrill.model.run.trial import plural

T = TypeVar("T")

_USUAL = {"gpu": 4, "port": 6}


@dataclass
class LeftOpen:
    """What a scenario's injectors left for the cluster to choose: components of these `kinds`, and among `variants`.

    A step that says where its fault happens is `aimed_at` some nodes. Any other may strike `anywhere`.
    A fault may have any size past its stated threshold, which is among the `thresholds`.
    """

    kinds: set[str] = field(default_factory=set)
    variants: int = 1
    aimed_at: set[str] = field(default_factory=set)
    anywhere: bool = False
    thresholds: set[float] = field(default_factory=set)


@dataclass(frozen=True)
class Cluster:
    """The fleet and the contract's terms, as an injector sees them.

    "A node" is one node at a time, by default the second. A rehearsal calls the injector again for each other place
    and variant that could be treated differently, with a `chosen` component, a `variant` number or a `size`.
    """

    fleet: Fleet
    exporters: Sequence[Component]
    thresholds: Mapping[str, float]
    customer_alert_labels: Mapping[str, str]
    fatal_xids: Sequence[int] = default_fatal_xids(1)
    has_change_window: bool = False
    node_number: int = 2
    customer_sends_alerts: bool = True
    edition: int = 1  # the contract's `catalogue`
    chosen: Component | None = None
    variant: int = 0
    size: float | None = None
    left_open: LeftOpen = field(default_factory=LeftOpen, compare=False)

    def at(self, place: Component) -> Self:
        """The same cluster, with this as "a node", or as "a GPU" or whatever else it is."""
        number = self.fleet.number_of(place.node) if place.node else self.node_number
        return replace(self, node_number=number, chosen=place)

    def on(self, nodes: Sequence[str]) -> Self:
        """The same cluster, with one of these as "a node"."""
        self.left_open.aimed_at.update(nodes)
        return self if self.node().node in nodes else replace(self, node_number=self.fleet.number_of(nodes[0]))

    def any_of(self, values: Sequence[T]) -> T:
        """A rehearsal tries each of these in turn, and a live drill the first."""
        self.left_open.variants = max(self.left_open.variants, len(values))
        return values[self.variant % len(values)]

    def node(self) -> Component:
        self.left_open.kinds.add("node")
        nodes = self.fleet.parts("node")
        return nodes[min(self.node_number, len(nodes)) - 1]

    def elsewhere(self) -> Self:
        """The same cluster, with a neighbour as "a node": one in the same rack is the likeliest to be confused."""
        if not (others := self.fleet.neighbours(self.node().node)):
            raise NotApplicable("The site's fleet has only one such node.")
        return replace(self, node_number=self.fleet.number_of(others[0].node))

    def parts(self, kind: str) -> list[Component]:
        """Those of "a node", or those that serve it: its GPUs, its rack, its job, every Ceph OSD."""
        if kind not in QUANTITIES:
            raise Unreproducible(f"The fleet has no component of the kind '{kind}'.")
        return self.fleet.related(self.node(), kind)

    def _some(self, kind: str) -> list[Component]:
        if not (parts := self.parts(kind)):
            raise NotApplicable(f"{self.node()} has no {plural(kind)}.")
        return parts

    def part(self, kind: str, name: str = "") -> Component:
        """The one with this name; with none given, any."""
        parts = self._some(kind)
        by_name = {part.name: part for part in parts}
        if name and name not in by_name:
            self._unless_no_type_has(kind, name)
            raise Unreproducible(f"There is no {kind} '{name}'{did_you_mean(name, by_name)}")
        return by_name[name] if name else self._any(parts)

    def _unless_no_type_has(self, kind: str, name: str) -> None:
        if any(part.name == name for node in self.fleet.one_of_each_type for part in self.fleet.parts(kind, node.node)):
            raise NotApplicable(f"{self.node()} has no {kind} '{name}'.")

    def refuse_what_it_lacks(self, faults: Iterable[Fault]) -> None:
        """A login node cannot stop reporting to the scheduler, for example, and an AMD GPU cannot raise an XID."""
        for fault in faults:
            on_nodes = [each for each in fault.effects if isinstance(each, Change) and each.component.kind == "node"]
            lacking = [each for each in on_nodes if self.fleet.type_of(each.component.node).lacks(each.quantity)]
            if lacking and len(lacking) == len(fault.effects):
                raise NotApplicable(f"On nodes of their type, {fault.summary} cannot happen.")
            if not ((part := fault.subject) and part.node):
                continue
            kind = self.fleet.type_of(part.node)
            changed = [e.quantity if isinstance(e, Change) else e.name for e in fault.effects if e.component == part]
            if part.kind == "node" and any(map(kind.lacks, changed)):
                raise NotApplicable(f"On a node of its type, {fault.summary} cannot happen.")
            if part.kind == "gpu" and (model := kind.gpu_model) and changed and all(map(model.lacks, changed)):
                raise NotApplicable(f"An {model.name} has no XIDs, NVLink or row remapping.")

    def _any(self, parts: list[Component]) -> Component:
        kind = parts[0].kind
        self.left_open.kinds.add(kind)
        chosen = [
            part for part in parts if self.chosen and (part.kind, part.name) == (self.chosen.kind, self.chosen.name)
        ]
        return chosen[0] if chosen else parts[: _USUAL.get(kind, 2)][-1]

    def gpu(self, index: int | None = None) -> Component:
        gpus = self._some("gpu")
        if index is None:
            return self._any(gpus)
        if not 0 <= index < len(gpus):
            self._unless_no_type_has("gpu", str(index))
            raise Unreproducible(f"There is no GPU {index}: the site's nodes have GPUs 0 to {len(gpus) - 1}.")
        return gpus[index]

    def link(self) -> Component:
        return self.part("port")

    def model(self) -> Component:
        return self.part("model")

    def exporter(self, name: str) -> Component:
        for instance in self.exporters_of_the_node():
            if instance.name == name:
                return instance
        is_elsewhere = any(instance.name == name for instance in self.exporters)
        raise NotApplicable(f"The site lists no {name} exporter{f' on {self.node()}' * is_elsewhere}.")

    def gpu_exporters(self) -> list[Component]:
        """Those of "a node" that serve its GPUs' readings, with the likeliest to be called the GPU exporter first."""
        if not (own := [instance for instance in self.exporters_of_the_node() if instance.facts["gpu_exporter"]]):
            is_elsewhere = any(instance.facts["gpu_exporter"] for instance in self.exporters)
            raise NotApplicable(f"The site lists no GPU exporter{f' on {self.node()}' * is_elsewhere}.")
        return sorted(own, key=lambda instance: instance.facts["gpu_exporter"])

    def exporters_of_the_node(self) -> list[Component]:
        """One instance of each listed exporter: that on "a node", or the cluster's only one."""
        return list(self._exporters_on(self.node().node))

    @cached_property
    def _exporters_on(self) -> Callable[[str], list[Component]]:
        exporters = self.exporters
        return cache(lambda node: [instance for instance in exporters if instance.node in ("", node)])

    def threshold(self, name: str) -> float:
        """The contract's threshold, or the default if it sets none."""
        return self.thresholds.get(name, default_threshold(name, self.edition))

    def limit(self, name: str, side: str = "") -> Limit:
        """`side` is "above" or "below" to stay close to the threshold, which the contract must then state."""
        if side and name not in self.thresholds:
            raise NotApplicable(f"The contract sets no {name} threshold.")
        stated = name in self.thresholds
        if stated and not side:
            self.left_open.thresholds.add(self.threshold(name))
            if self.size is not None:
                return Limit(name, self.threshold(name), side, stated, self.size, jumps=True)
        size, jumps = SHAPES[0] if side else self.any_of([each for each in SHAPES if stated or each[0] != "least"])
        return Limit(name, self.threshold(name), side, stated, size, jumps)
