"""The simulated hardware, and the identifiers by which monitoring can know each part of it."""

import hashlib
import re
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Component:
    """A node, or something in one. `node` is empty for what serves the whole cluster."""

    kind: str
    node: str
    name: str
    facts: Mapping[str, str] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        title = {"gpu": "GPU {}", "port": "link {}", "exporter": "the {} exporter", "model": "model {}"}
        if self.kind == "node":
            return self.node
        return title.get(self.kind, "{}").format(self.name) + (f" on {self.node}" if self.node else "")

    def own_identifiers(self) -> list[str]:
        """The values that belong to this component and to no other in the fleet."""
        return [self.facts[key] for key in ("hostname", "ip", "uuid", "node_guid", "port_guid") if key in self.facts]


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()


def _parts_of_node(number: int, gpus: int) -> Iterable[Component]:
    host = f"gpu-node-{number:03d}"
    yield Component("node", host, "", {"hostname": host, "ip": f"10.20.{number // 200}.{number % 200 + 10}"})
    for index in range(gpus):
        gpu_id = uuid.UUID(bytes=_digest(host, "gpu", index)[:16])
        bus = f"00000000:{0x18 + 0x0E * index:02X}:00.0"
        yield Component("gpu", host, str(index), {"uuid": f"GPU-{gpu_id}", "pci_bus_id": bus})
        # One single-port adapter for each GPU, as in rail-optimised clusters.
        guid = f"b83fd203{number:05x}{index:02x}"
        yield Component("port", host, f"mlx5_{index}", {"node_guid": f"{guid}0", "port_guid": f"{guid}2"})
    for index in range(8):
        yield Component("cpu", host, str(index))
    yield Component("nic", host, "eth0")
    for disk, mountpoint in (("nvme0n1", "/"), ("nvme1n1", "/scratch")):
        yield Component("disk", host, disk)
        yield Component("mount", host, mountpoint, {"device": f"/dev/{disk}p1", "fstype": "ext4"})


class Fleet:
    def __init__(self, nodes: int, gpus_per_node: int) -> None:
        self._parts: dict[tuple[str, str], list[Component]] = {}
        self._by_identifier: dict[str, Component] = {}
        everything = [part for number in range(1, nodes + 1) for part in _parts_of_node(number, gpus_per_node)]
        for part in [*everything, Component("model", "", "assistant-70b")]:
            self._parts.setdefault((part.kind, ""), []).append(part)
            if part.node:
                self._parts.setdefault((part.kind, part.node), []).append(part)
            self._by_identifier.update(dict.fromkeys(part.own_identifiers(), part))

    def parts(self, kind: str, node: str = "") -> list[Component]:
        """Every component of a kind, in one node or in the whole fleet."""
        return self._parts.get((kind, node), [])

    def subject_of(self, labels: Mapping[str, str]) -> frozenset[Component]:
        """The physical things that a label set is about, whatever its labels are called."""
        words = {word for value in labels.values() for word in (value, *re.split(r"[\s:/,]|0x0*", value))}
        found = {self._by_identifier[word] for word in words if word in self._by_identifier}
        for node in {part.node for part in found}:
            found.update(self.parts("node", node))
            found.update(part for part in self.parts("port", node) if part.name in words)
            found.update(part for part in self.parts("gpu", node) if part.name == labels.get("gpu"))
            found.update(part for part in self.parts("mount", node) if part.name == labels.get("mountpoint"))
        return frozenset(found)
