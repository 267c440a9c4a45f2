"""How the thing that has the fault is told from everything else that can page."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pagedrill.judge.identities import identity
from pagedrill.model.faults.fault import Event, Fault
from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.model.run.history import Injection

# The labels in which monitoring usually says where something happened.
_PLACE_LABEL = re.compile(r"(?i)(exported_|kubernetes_|k8s_)?(instance|(node|host)(_?name)?|model|workload|\w*_guid)")
_PART_LABELS = {"port": "device", "disk": "device", "mount": "mountpoint"}
_SELF_NAMED = ("model", "endpoint", "job")


def as_text(*fields: Mapping[str, str]) -> str:
    return "\n".join(f"{key}: {value}" for field in fields for key, value in field.items())


def holds(text: str, words: Iterable[str]) -> bool:
    """gpu-1 is not in gpu-17, gpu-1-b or old-gpu-1, and 10.0.0.1 is not in 110.0.0.1."""
    lowered = text.lower()
    return any(
        re.search(rf"(?<![0-9a-z])(?<![0-9a-z]-)(?:0x0*)?{re.escape(word)}(?![0-9a-z]|-[0-9a-z])", lowered)
        for word in map(str.lower, words)
        if word and word in lowered
    )


def places_in(labels: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in labels.items() if value and _PLACE_LABEL.fullmatch(name)}


def words_for(part: Component, fleet: Fleet) -> list[str]:
    """What in a simulated fleet can only mean this part or its node. Beside a real cluster, an OSD's name cannot."""
    if part.kind == "osd" and fleet.prefix:
        return []
    words = list(part.own_identifiers())
    if part.kind in _SELF_NAMED:
        words.append(part.name)
    if part.kind == "exporter":
        words.append(part.facts["host"])
    nodes = fleet.related(part, "node") if part.kind == "rack" else fleet.parts("node", part.node) if part.node else []
    for node in nodes:
        words += [*node.own_identifiers(), node.facts["pod_ip"], node.facts["pod"]]
    return words


def every_word(fleet: Fleet, instances: Sequence[Component]) -> frozenset[str]:
    kinds = ("node", "gpu", "port", "switch", "rack", "ost", *_SELF_NAMED)
    parts = [*instances, *(part for kind in kinds for part in fleet.parts(kind))]
    return frozenset(word for part in parts for word in words_for(part, fleet))


@dataclass
class Identifiers:
    """The words by which an alert is known to be about one fault. A real node gains `places` from its series."""

    fault: Fault
    node: Component | None
    places: set[str]
    is_real: bool
    knows_its_addresses: bool = False

    def names_place(self, text: str) -> bool:
        return holds(text, self.places)

    def is_about_another_part(self, labels: Mapping[str, str]) -> bool:
        subject = self.fault.subject
        codes = {labels[name] for name in ("xid", "err_code") if labels.get(name, "").isdigit()}
        if codes and self._xids and codes.isdisjoint(self._xids):
            return True
        if not subject:
            return False
        if subject.kind == "gpu":
            touched = {e.component.name for e in self.fault.symptoms if e.component.kind == "gpu"} | {subject.name}
            return labels.get("gpu", "").isdigit() and labels["gpu"] not in touched
        label = _PART_LABELS.get(subject.kind, "") if self.is_real else ""
        return labels.get(label, subject.name) != subject.name

    def names_the_fault(self, text: str) -> bool:
        """For an alert whose rule cannot be read: more than the node, on which much else can go wrong."""
        subject = self.fault.subject
        if not subject:
            return False
        stub = Injection(self.fault.id, "", subject, self.node, 0, "")
        thing = identity(stub, "exporter") or identity(stub, "device")
        if self._xids and re.search(r"(?i)xid", text):
            codes = set(re.findall(r"(?i)(?:xid|err_code)\W{0,3}(?:\([^)]*\)\W{0,3})?(\d+)\b", text))
            if self.is_real:
                return bool(codes & self._xids and thing and thing.is_in(text))
            return not codes or bool(codes & self._xids)
        if not thing:
            return not self.is_real
        # A real GPU has other troubles, and any alert from an exporter carries its job.
        if subject.kind == "exporter":
            return thing.is_in(text) and bool(re.search(r"(?i)down|dead|absent|missing|unreach|scrap", text))
        return thing.is_in(text) and not self.is_real

    @property
    def _xids(self) -> set[str]:
        return {str(event.value) for event in self.fault.effects if isinstance(event, Event) and event.name == "xid"}
