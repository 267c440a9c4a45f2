"""The simulated hardware, and the identifiers by which monitoring can know each part of it."""

import hashlib
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import count

from pagedrill.model.faults.node_type import UNCABLED, USUAL_INTERFACE_SPEED, USUAL_LINK_SPEED, NodeType
from pagedrill.model.faults.quantities import healthy

DEFAULT_HOSTNAMES = "gpu-node-###"
SPARE_PREFIX = "canary-"
TENANT = "research"
IN_A_NODE = ("gpu", "port", "cpu", "fan", "psu", "nic", "disk", "mount")

_WHOLES = ("rack", "job", "switch")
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
    "object_store": "the object store",
}
_IDENTIFYING_FACTS = ("hostname", "ip", "bmc", "uuid", "node_guid", "port_guid", "guid")
# Reserved for documentation, so that no real host has a spare node's address.
_SPARE_NETWORKS = {"ip": "192.0.2", "bmc": "198.51.100", "pod_ip": "203.0.113"}
_OTHER_NAMES = ("netdev", "controller")
_GPU_LABELS = ("gpu", "gpu_id", "deviceid")
_NAMED_FLEET_WIDE = ("rack", "switch", "ost", "osd")


@dataclass(frozen=True)
class Component:
    """A node, or something in one. `node` is empty for what serves the whole cluster.

    `under_load` has the healthy value of each quantity that is not the usual one for its kind.
    """

    kind: str
    node: str
    name: str
    facts: Mapping[str, str] = field(default_factory=dict, compare=False)
    under_load: Mapping[str, float] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        title = _TITLES.get(self.kind, "{name}").format(name=self.name, node=self.node)
        return title + (f" on {self.node}" if self.node and self.kind != "node" else "")

    def own_identifiers(self) -> list[str]:
        """The values that belong to this component and to no other in the fleet."""
        facts = [self.facts[key] for key in _IDENTIFYING_FACTS if key in self.facts]
        facts += [self.facts["uuid"].removeprefix("GPU-")] if "uuid" in self.facts else []  # as some exporters give it
        return facts + self.facts.get("aliases", "").split() + ([self.name] if self.kind in _NAMED_FLEET_WIDE else [])


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()


def _switch(number: int, rail: int, prefix: str) -> Component:
    """Rail-optimised: a leaf switch takes the same port of each of its nodes."""
    unit = (number - 1) // _PORTS_PER_SWITCH + 1
    return Component("switch", "", f"{prefix}leaf-{unit}-{rail}", {"guid": f"fc6a1c0300{unit:03x}{rail:02x}0"})


def _node(
    number: int, slot: int, host: str, kind: NodeType, prefix: str, known: Mapping[str, str]
) -> Iterator[Component]:
    """With its rack, and its job if it has GPUs. `known` gives the rack at least."""
    subnet = f"{number // 200}.{number % 200 + 10}"
    addresses = {"ip": f"10.20.{subnet}", "bmc": f"10.22.{subnet}", "pod_ip": f"10.244.{subnet}"}
    if prefix:
        addresses = {key: f"{network}.{number + 10}" for key, network in _SPARE_NETWORKS.items()}
    facts = {"hostname": host, "gpus": str(kind.gpus), "role": kind.role, "suffix": _digest(host).hex()[:5]}
    yield Component("rack", "", known["rack"])
    if kind.gpus:
        run = (slot - 1) // _NODES_PER_JOB
        job = Component("job", "", f"{prefix}pretrain-{run + 1}", {"owner": TENANT, "slurm_id": str(481516 + run)})
        yield job
        facts |= {"job": job.name, "pod": f"{job.name}-worker-{(slot - 1) % _NODES_PER_JOB}", **job.facts}
    yield Component("node", host, "", {**facts, **addresses, **known})


def _gpus(number: int, host: str, kind: NodeType) -> Iterator[Component]:
    under_load = kind.gpu_model.under_load if kind.gpu_model else {}
    for index in range(kind.gpus):
        gpu_id = uuid.UUID(bytes=_digest(host, "gpu", index)[:16])
        bus = f"00000000:{0x18 + 0x0E * index:02X}:00.0"
        facts = {"uuid": f"GPU-{gpu_id}", "pci_bus_id": bus, "guid": f"b0cf0e03{number:05x}{index:02x}0"}
        yield Component("gpu", host, str(index), facts, under_load)


@cache
def _at_speed(kind: str, factor: float) -> Mapping[str, float]:
    return {name: healthy(kind, name).busy * factor for name in ("rate", "throughput") if factor != 1}


def _ports(number: int, slot: int, host: str, kind: NodeType, prefix: str) -> Iterator[Component]:
    for index, (name, speed) in enumerate(kind.simulated_ports.items()):
        if speed == UNCABLED:
            yield Component("uncabled_port", host, name)
            continue
        yield (switch := _switch(slot, index, prefix))
        guid = f"b83fd203{number:05x}{index:02x}"
        facts = {
            "node_guid": f"{guid}0",
            "port_guid": f"{guid}2",
            "switch": switch.name,
            "switch_guid": switch.facts["guid"],
            "switch_port": str((slot - 1) % _PORTS_PER_SWITCH + 1),
            "netdev": f"ens{index}np0",
            "lid": str(number * 16 + index),
            "speed": f"{speed:g}",
        }
        yield Component("port", host, name, facts, _at_speed("port", speed / USUAL_LINK_SPEED))


def _chassis(host: str, kind: NodeType) -> Iterator[Component]:
    yield from (Component("cpu", host, str(index)) for index in range(8))
    if not kind.virtual:
        yield from (Component("fan", host, f"Fan{n}A", {"id": str(10 + n)}) for n in range(1, 5))
        yield from (Component("psu", host, f"PS{n}", {"id": str(50 + n), "index": str(n - 1)}) for n in range(1, 3))
    for name, speed in kind.simulated_interfaces.items():
        under_load = _at_speed("nic", speed / USUAL_INTERFACE_SPEED)
        yield Component("uncabled_nic" if speed == UNCABLED else "nic", host, name, {}, under_load)
    yield from _storage(host, kind.simulated_mounts)


def _storage(host: str, mounts: Mapping[str, str]) -> Iterator[Component]:
    """Each local mount has a disk of its own."""
    disks = (f"nvme{number}n1" for number in count())
    for mountpoint, fstype in mounts.items():
        device = f"filer:{mountpoint}"
        if not fstype.startswith(_NETWORKED):
            yield (disk := Component("disk", host, name := next(disks), {"controller": name.removesuffix("n1")}))
            device = f"/dev/{disk.name}p1"
        yield Component("mount", host, mountpoint, {"device": device, "fstype": fstype})


def _shared_parts(prefix: str) -> Iterator[Component]:
    yield from (Component(kind, "", f"{prefix}assistant-70b") for kind in ("model", "endpoint"))
    yield from (Component(kind, "", kind) for kind in ("scheduler", "ceph", "object_store"))
    yield from (Component("ost", "", f"{prefix}lustrefs-OST{index:04x}") for index in range(4))
    yield from (Component("osd", "", f"osd.{index}") for index in range(6))


def host_names(nodes: int, pattern: str) -> list[str]:
    """A run of `#` stands for the node's number."""
    digits = pattern.count("#")
    return [pattern.replace("#" * digits, str(number).zfill(digits)) for number in range(1, nodes + 1)]


class Fleet:
    """The simulated hardware. `workers` are the nodes with GPUs, which come first.

    `listed` names the nodes in place of `hostnames`, each with the facts that the site and the target lists give.
    Each is of the type that `types` gives it, or else of the `usual` one. A fleet of `spare` hosts lives beside a real
    cluster, so its racks, switches, jobs and models have a `prefix`.
    """

    def __init__(
        self,
        nodes: int,
        gpus_per_node: int,
        hostnames: str = DEFAULT_HOSTNAMES,
        spare: Sequence[str] = (),
        listed: Mapping[str, Mapping[str, str]] | None = None,
        usual: NodeType | None = None,
        types: Mapping[str, NodeType] | None = None,
    ) -> None:
        self.prefix = SPARE_PREFIX if spare else ""
        self._parts: dict[tuple[str, str], list[Component]] = {}
        self._by_identifier: dict[str, Component] = {}
        self._by_switch_port: dict[tuple[str, str], Component] = {}
        self._by_whole: dict[tuple[str, str], dict[str, list[Component]]] = {}
        self._subjects = lru_cache(maxsize=2**15)(self._subject_of)
        hosts = listed or {host: {} for host in spare or host_names(nodes, hostnames)}
        self._numbers = {host: number for number, host in enumerate(hosts, start=1)}
        self._types = types or dict.fromkeys(hosts, usual or NodeType(gpus=gpus_per_node))
        self.types = list(dict.fromkeys(self._types.values()))
        own = self._own_parts(hosts)
        for part in dict.fromkeys([*own, *_shared_parts(self.prefix)]):
            self._parts.setdefault((part.kind, ""), []).append(part)
            if part.node:
                self._parts.setdefault((part.kind, part.node), []).append(part)
            self._by_identifier.update(dict.fromkeys(part.own_identifiers(), part))
            if part.kind == "node":
                self._by_identifier[part.facts["pod_ip"]] = part
            if part.kind == "port":
                self._by_switch_port[part.facts["switch"], part.facts["switch_port"]] = part

        self.workers = [node for node in self.parts("node") if self._types[node.node].gpus]

    def _own_parts(self, hosts: Mapping[str, Mapping[str, str]]) -> Iterator[Component]:
        """Each type starts at a new leaf switch, so that no job, switch or made-up rack holds two types."""
        rack_size = 4 if len(hosts) >= 8 else 2  # so that one rack is not the whole of a small fleet
        slot, previous = 0, None
        for number, (host, known) in enumerate(hosts.items(), start=1):
            kind = self._types[host]
            slot += 1 if kind is previous else -slot % _PORTS_PER_SWITCH + 1
            previous = kind
            rack = f"{self.prefix}{kind.name + '-' if kind.name else ''}rack-{(slot - 1) // rack_size + 1:02d}"
            yield from _node(number, slot, host, kind, self.prefix, {"rack": rack, **known})
            yield from _gpus(number, host, kind)
            yield from _ports(number, slot, host, kind, self.prefix)
            yield from _chassis(host, kind)

    @cached_property
    def one_of_each_type(self) -> list[Component]:
        firsts = {self._types[node.node]: node for node in reversed(self.parts("node"))}
        return [firsts[kind] for kind in self.types]

    def neighbours(self, node: str) -> list[Component]:
        """The next node of its type, which is the likeliest to be confused with it, and a far one of its role."""
        kind = self._types[node]
        peers = [each for each in self.parts("node") if self._types[each.node].role == kind.role]
        alike = [each for each in peers if self._types[each.node] is kind]
        nodes = alike if len(alike) > 1 else peers
        index = [each.node for each in nodes].index(node)
        near = nodes[index - 1 if index % 2 or index == len(nodes) - 1 else index + 1]
        far = peers[0 if [each.node for each in peers].index(node) + 1 > len(peers) / 2 else -1]
        return [each for each in dict.fromkeys((near, far)) if each.node != node]

    def type_of(self, node: str) -> NodeType:
        return self._types[node]

    def parts(self, kind: str, node: str = "") -> list[Component]:
        """Every component of a kind, in one node or in the whole fleet."""
        return self._parts.get((kind, node), [])

    def number_of(self, node: str) -> int:
        """Counted from 1."""
        return self._numbers[node]

    def related(self, part: Component, kind: str) -> list[Component]:
        """A GPU's node, a node's GPUs, a link's switch, a rack's nodes; or all of the kind, if none is closer.

        The nodes of a service are the workers.
        """
        if part.kind == kind:
            return [part]
        is_in_nodes = kind == "node" or kind in IN_A_NODE
        if (part.kind in ("rack", "job") and is_in_nodes) or (part.kind, kind) == ("switch", "port"):
            return self._members(kind, part.kind).get(part.name, [])
        if not part.node:
            return self.workers if kind == "node" else self.parts(kind)
        if name := self._fact(part, kind):
            return [Component(kind, "", name) if kind == "job" else self._by_identifier[name]]
        return self.parts(kind, part.node) if is_in_nodes or kind == "job" else self.parts(kind)

    def _members(self, kind: str, whole: str) -> dict[str, list[Component]]:
        """The parts of a kind, by the name of the rack, job or switch that they belong to."""
        if (kind, whole) not in self._by_whole:
            members = self._by_whole[kind, whole] = {}
            for part in self.parts(kind):
                members.setdefault(self._fact(part, whole), []).append(part)
        return self._by_whole[kind, whole]

    def _fact(self, part: Component, key: str) -> str:
        """A part is in the rack, and works for the job, of its node."""
        if key not in _WHOLES or not part.node:
            return ""
        return part.facts.get(key) or self.parts("node", part.node)[0].facts.get(key, "")

    def subject_of(self, labels: Mapping[str, str]) -> frozenset[Component]:
        """The physical things that a label set is about, whatever its labels are called."""
        return self._subjects(*labels, *labels.values())  # flat, as the cache keeps its keys

    def _subject_of(self, *names_and_values: str) -> frozenset[Component]:
        half = len(names_and_values) // 2
        labels = dict(zip(names_and_values[:half], names_and_values[half:], strict=True))
        words = {word for value in labels.values() for word in (value, *re.split(r"[\s:/,]|0x0*", value))}
        found = {self._by_identifier[word] for word in words if word in self._by_identifier}
        for switch in [part for part in found if part.kind == "switch"]:
            port = labels.get("port") or labels.get("interface", "").removeprefix("swp")
            found.update(filter(None, [self._by_switch_port.get((switch.name, port))]))
        for node in {part.node for part in found if part.node}:
            found.update(self.parts("node", node))
            for kind in ("port", "disk", "fan", "psu"):
                found.update(
                    part for part in self.parts(kind, node) if words & {part.name, *map(part.facts.get, _OTHER_NAMES)}
                )
            index = next(filter(None, map(labels.get, _GPU_LABELS)), "")
            found.update(part for part in self.parts("gpu", node) if part.name == index)
            found.update(part for part in self.parts("mount", node) if part.name == labels.get("mountpoint"))
        # A job comes and goes, so it is the subject only where no hardware is named.
        return frozenset(found or (self._jobs_by_name[word] for word in words if word in self._jobs_by_name))

    @cached_property
    def _jobs_by_name(self) -> dict[str, Component]:
        """By its name, its id in Slurm, and the name of each of its pods."""
        keys = ("job", "slurm_id", "pod")
        return {node.facts[key]: self.related(node, "job")[0] for node in self.workers for key in keys}
