"""The simulated hardware, and the identifiers by which monitoring can know each part of it."""

import hashlib
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

DEFAULT_HOSTNAMES = "gpu-node-###"
SPARE_PREFIX = "canary-"
TENANT = "research"
IN_A_NODE = ("gpu", "port", "cpu", "fan", "psu", "nic", "disk", "mount")
USUAL_LINK_SPEED = 400  # Gb/s

_USUAL_MOUNTS = {"/": "ext4", "/scratch": "ext4", "/datasets": "nfs", "/checkpoints": "nfs4"}
_NETWORKED = ("nfs", "lustre", "ceph", "gpfs", "beegfs", "wekafs", "cifs", "fuse")
_NODES_PER_JOB = 4
_PORTS_PER_SWITCH = 32
_TITLES = {
    "node": "{node}",
    "gpu": "GPU {name}",
    "port": "link {name}",
    "exporter": "the {name} exporter",
    "model": "model {name}",
    "psu": "power supply {name}",
    "switch": "switch {name}",
    "job": "job {name}",
    "endpoint": "the endpoint of {name}",
    "scheduler": "the scheduler",
    "ceph": "the Ceph cluster",
}
_IDENTIFYING_FACTS = ("hostname", "ip", "bmc", "uuid", "node_guid", "port_guid", "guid")
# Reserved for documentation, so that no real host has a spare node's address.
_SPARE_NETWORKS = {"ip": "192.0.2", "bmc": "198.51.100", "pod_ip": "203.0.113"}
_NAMED_FLEET_WIDE = ("rack", "switch", "ost", "osd")


@dataclass(frozen=True)
class Component:
    """A node, or something in one. `node` is empty for what serves the whole cluster."""

    kind: str
    node: str
    name: str
    facts: Mapping[str, str] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        title = _TITLES.get(self.kind, "{name}").format(name=self.name, node=self.node)
        return title + (f" on {self.node}" if self.node and self.kind != "node" else "")

    def own_identifiers(self) -> list[str]:
        """The values that belong to this component and to no other in the fleet."""
        facts = [self.facts[key] for key in _IDENTIFYING_FACTS if key in self.facts]
        return facts + self.facts.get("aliases", "").split() + ([self.name] if self.kind in _NAMED_FLEET_WIDE else [])


@dataclass(frozen=True)
class Hardware:
    """What the site states about its nodes: a link's speed in Gb/s, and each mount's type. The rest is made up."""

    link_speed: float | None = None
    mounts: Mapping[str, str] | None = None


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()


def _switch(number: int, rail: int, prefix: str) -> Component:
    """Rail-optimised: a leaf switch takes the same port of each of its nodes."""
    unit = (number - 1) // _PORTS_PER_SWITCH + 1
    return Component("switch", "", f"{prefix}leaf-{unit}-{rail}", {"guid": f"fc6a1c0300{unit:03x}{rail:02x}0"})


def _parts_of_node(
    number: int, host: str, gpus: int, rack_size: int, prefix: str, known: Mapping[str, str], hardware: Hardware
) -> Iterator[Component]:
    rack = Component("rack", "", known.get("rack") or f"{prefix}rack-{(number - 1) // rack_size + 1:02d}")
    run = (number - 1) // _NODES_PER_JOB
    job = Component("job", "", f"{prefix}pretrain-{run + 1}", {"owner": TENANT, "slurm_id": str(481516 + run)})
    yield from (rack, job)
    subnet = f"{number // 200}.{number % 200 + 10}"
    addresses = {"ip": f"10.20.{subnet}", "bmc": f"10.22.{subnet}", "pod_ip": f"10.244.{subnet}"}
    if prefix:
        addresses = {key: f"{network}.{number + 10}" for key, network in _SPARE_NETWORKS.items()}
    work = {"job": job.name, "pod": f"{job.name}-worker-{(number - 1) % _NODES_PER_JOB}", **job.facts}
    own = {"hostname": host, "rack": rack.name, "gpus": str(gpus), "suffix": _digest(host).hex()[:5]}
    yield Component("node", host, "", {**own, **addresses, **work, **known})
    for index in range(gpus):
        gpu_id = uuid.UUID(bytes=_digest(host, "gpu", index)[:16])
        bus = f"00000000:{0x18 + 0x0E * index:02X}:00.0"
        nvlink = f"b0cf0e03{number:05x}{index:02x}0"
        yield Component("gpu", host, str(index), {"uuid": f"GPU-{gpu_id}", "pci_bus_id": bus, "guid": nvlink})
        yield (switch := _switch(number, index, prefix))
        guid = f"b83fd203{number:05x}{index:02x}"
        far_end = {
            "switch": switch.name,
            "switch_guid": switch.facts["guid"],
            "switch_port": str((number - 1) % _PORTS_PER_SWITCH + 1),
            "netdev": f"ens{index}np0",
            "lid": str(number * 16 + index),
            "speed": f"{hardware.link_speed or USUAL_LINK_SPEED:g}",
        }
        yield Component("port", host, f"mlx5_{index}", {"node_guid": f"{guid}0", "port_guid": f"{guid}2", **far_end})
    for index in range(8):
        yield Component("cpu", host, str(index))
    for index in range(1, 5):
        yield Component("fan", host, f"Fan{index}A", {"id": str(10 + index)})
    for index in range(1, 3):
        yield Component("psu", host, f"PS{index}", {"id": str(50 + index), "index": str(index - 1)})
    yield Component("nic", host, "eth0")
    yield from _storage(host, hardware.mounts or _USUAL_MOUNTS)


def _storage(host: str, mounts: Mapping[str, str]) -> Iterator[Component]:
    """Each local mount has a disk of its own."""
    disks = (f"nvme{number}n1" for number in count())
    for mountpoint, fstype in mounts.items():
        device = f"filer:{mountpoint}"
        if not fstype.startswith(_NETWORKED):
            yield (disk := Component("disk", host, next(disks)))
            device = f"/dev/{disk.name}p1"
        yield Component("mount", host, mountpoint, {"device": device, "fstype": fstype})


def _shared_parts(prefix: str) -> Iterator[Component]:
    yield from (Component(kind, "", f"{prefix}assistant-70b") for kind in ("model", "endpoint"))
    yield from (Component(kind, "", kind) for kind in ("scheduler", "ceph"))
    yield from (Component("ost", "", f"{prefix}lustrefs-OST{index:04x}") for index in range(4))
    yield from (Component("osd", "", f"osd.{index}") for index in range(6))


def host_names(nodes: int, pattern: str) -> list[str]:
    """A run of `#` stands for the node's number."""
    digits = pattern.count("#")
    return [pattern.replace("#" * digits, str(number).zfill(digits)) for number in range(1, nodes + 1)]


class Fleet:
    """The simulated hardware.

    `listed` names the nodes in place of `hostnames`, each with the facts that the vendor's target lists give.
    A fleet of `spare` hosts lives beside a real cluster, so its racks, switches, jobs and models have a `prefix`.
    """

    def __init__(
        self,
        nodes: int,
        gpus_per_node: int,
        hostnames: str = DEFAULT_HOSTNAMES,
        spare: Sequence[str] = (),
        listed: Mapping[str, Mapping[str, str]] | None = None,
        hardware: Hardware | None = None,
    ) -> None:
        self.hardware = hardware = hardware or Hardware()
        self.prefix = SPARE_PREFIX if spare else ""
        self._parts: dict[tuple[str, str], list[Component]] = {}
        self._by_identifier: dict[str, Component] = {}
        self._by_switch_port: dict[tuple[str, str], Component] = {}
        self._by_whole: dict[tuple[str, str], dict[str, list[Component]]] = {}
        self._subjects = lru_cache(maxsize=2**15)(self._subject_of)
        rack_size = 4 if nodes >= 8 else 2  # so that one rack is not the whole of a small fleet
        hosts = listed or {host: {} for host in spare or host_names(nodes, hostnames)}
        self._numbers = {host: number for number, host in enumerate(hosts, start=1)}
        own = [
            part
            for number, (host, known) in enumerate(hosts.items(), start=1)
            for part in _parts_of_node(number, host, gpus_per_node, rack_size, self.prefix, known, hardware)
        ]
        for part in dict.fromkeys([*own, *_shared_parts(self.prefix)]):
            self._parts.setdefault((part.kind, ""), []).append(part)
            if part.node:
                self._parts.setdefault((part.kind, part.node), []).append(part)
            self._by_identifier.update(dict.fromkeys(part.own_identifiers(), part))
            if part.kind == "node":
                self._by_identifier[part.facts["pod_ip"]] = part
            if part.kind == "port":
                self._by_switch_port[part.facts["switch"], part.facts["switch_port"]] = part

    def parts(self, kind: str, node: str = "") -> list[Component]:
        """Every component of a kind, in one node or in the whole fleet."""
        return self._parts.get((kind, node), [])

    def number_of(self, node: str) -> int:
        """Counted from 1."""
        return self._numbers[node]

    def related(self, part: Component, kind: str) -> list[Component]:
        """A GPU's node, a node's GPUs, a link's switch, a rack's nodes; or all of the kind, if none is closer."""
        if part.kind == kind:
            return [part]
        if not part.node:
            return self._members(kind, part.kind).get(part.name) or self.parts(kind)
        if name := self._fact(part, kind):
            return [Component(kind, "", name) if kind == "job" else self._by_identifier[name]]
        return self.parts(kind, part.node) or self.parts(kind)

    def _members(self, kind: str, whole: str) -> dict[str, list[Component]]:
        """The parts of a kind, by the name of the rack, job or switch that they belong to."""
        if (kind, whole) not in self._by_whole:
            members = self._by_whole[kind, whole] = {}
            for part in self.parts(kind):
                members.setdefault(self._fact(part, whole), []).append(part)
        return self._by_whole[kind, whole]

    def _fact(self, part: Component, key: str) -> str:
        """A part is in the rack, and works for the job, of its node."""
        if key not in ("rack", "job", "switch") or not part.node:
            return ""
        return part.facts.get(key) or self.parts("node", part.node)[0].facts.get(key, "")

    def subject_of(self, labels: Mapping[str, str]) -> frozenset[Component]:
        """The physical things that a label set is about, whatever its labels are called."""
        return self._subjects(frozenset(labels.items()))

    def _subject_of(self, pairs: frozenset[tuple[str, str]]) -> frozenset[Component]:
        labels = dict(pairs)
        words = {word for value in labels.values() for word in (value, *re.split(r"[\s:/,]|0x0*", value))}
        found = {self._by_identifier[word] for word in words if word in self._by_identifier}
        for switch in [part for part in found if part.kind == "switch"]:
            found.update(filter(None, [self._by_switch_port.get((switch.name, labels.get("port", "")))]))
        for node in {part.node for part in found if part.node}:
            found.update(self.parts("node", node))
            for kind in ("port", "disk", "fan", "psu"):
                found.update(part for part in self.parts(kind, node) if words & {part.name, part.facts.get("netdev")})
            found.update(part for part in self.parts("gpu", node) if part.name == labels.get("gpu"))
            found.update(part for part in self.parts("mount", node) if part.name == labels.get("mountpoint"))
        return frozenset(found)
