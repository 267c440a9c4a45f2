"""What every way of injecting a fault has in common, such as moving it from the simulated fleet to a real node."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.config.exporter_settings import Exporter
from pagedrill.model.config.method_settings import MethodSettings
from pagedrill.model.errors import CannotInject
from pagedrill.model.faults.fault import LONG_AGO, Change, Effect, Fault
from pagedrill.model.faults.fleet import Component

Settings = TypeVar("Settings", bound=MethodSettings)
# These come from the site file. Every other fact is true only of the simulated fleet.
_EXPORTER_FACTS = ("job", "port", "customers")


@dataclass(frozen=True)
class Undo:
    """All that a later process needs to take a fault out, as JSON. It names variables, and never holds a secret.

    Running it must be harmless if the fault never went in, or is already out.
    """

    kind: str
    summary: str
    arguments: Mapping[str, Any]

    @classmethod
    def http(cls, summary: str, service: str, endpoint: Endpoint, folder: Path, **request: Any) -> Self:
        """One that makes an HTTP request: a `method` and a `path`, with any `json` and `headers`."""
        saved = endpoint.model_dump(include=set(Endpoint.model_fields))
        return cls("http", summary, {"service": service, "endpoint": saved, "folder": str(folder.absolute())} | request)


@dataclass(frozen=True)
class PreparedFault:
    """A fault that is ready to go in. `sustain` is called every few seconds with the time since `inject`.

    `facts` are the real identifiers of the fault's subject, such as a GPU's `uuid`. The rest says how the fault
    differs from a real one, so that no rule is judged on the difference:

    - It has `blank_fields` if the part does not report some of what the fault should change.
    - If it is `only_in_dcgm`, the GPU is idle, and neither the kernel log nor nvidia-smi shows anything.
    - Its series may have no past.
    - For `undo_echoes` seconds, the undo itself shows as XID 0.
    """

    undo: Undo
    inject: Callable[[], object]
    sustain: Callable[[float], None] = lambda elapsed: None
    facts: Mapping[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    blank_fields: tuple[int, ...] = ()
    only_in_dcgm: bool = False
    has_a_past: bool = True
    undo_echoes: float = 0


class Method(ABC, Generic[Settings]):
    """A way to inject faults into a real system. Making one contacts nothing, and reads no secret.

    `node` is the real host that it touches, if any, and `aliases` are the monitoring's other names for that host.
    """

    def __init__(self, settings: Settings, folder: Path, exporters: Mapping[str, Exporter]) -> None:
        self.name: str = settings.method
        self.node, self.aliases = settings.node, settings.aliases
        self._settings: Settings = settings
        self._folder = folder.absolute()
        self._exporters = defaultdict(lambda: Exporter.model_validate({}), exporters)

    @property
    def settings(self) -> Settings:
        return self._settings

    def shown(self, fault: Fault) -> Fault:
        """The fault as this method would show it, on its own node. Contacts nothing. Raises CannotInject."""
        whole = unrepaired(fault)
        if whole.alerts:
            raise CannotInject(f"The {self.name} method cannot raise an alert of the customer's.")
        if not (whole.subject and whole.effects):
            raise CannotInject(f"The {self.name} method has nothing to change for {whole.summary}.")
        if any(effect.at == LONG_AGO for effect in whole.effects):
            raise CannotInject(f"The {self.name} method cannot give a reading the past that this fault needs.")
        shown = self._shown(whole, whole.subject)
        return shown if fault.repaired_at is None else shown.repaired(fault.repaired_at)

    @abstractmethod
    def _shown(self, fault: Fault, subject: Component) -> Fault: ...

    @abstractmethod
    def arm(self, fault: Fault, lasts: float) -> PreparedFault:
        """Check, changing nothing, that a `shown` fault may go in for at most that long. Raises Unreproducible."""


def unrepaired(fault: Fault) -> Fault:
    """Live, the repair is the undo."""
    before = fault.before_repair
    return replace(before.delayed(fault.onset - before.onset), repeats=fault.repeats) if before else fault


def only_stops(fault: Fault, exporter: str, quantity: str) -> bool:
    """Whether all that the fault does is to set this quantity of this exporter to zero."""
    part = fault.subject
    assert part
    return (part.kind, part.name) == ("exporter", exporter) and [*fault.effects] == [Change(part, quantity, 0)]


def relocated(fault: Fault, node: str, effects: Sequence[Effect] | None = None, name: str = "") -> Fault:
    """`name` is the real name of the subject. What serves the whole cluster stays on no node."""
    old = fault.subject
    assert old

    def moved(part: Component) -> Component:
        facts = {"hostname": node} if part.kind == "node" else {}
        if part.kind == "exporter":
            facts = {key: part.facts[key] for key in _EXPORTER_FACTS if key in part.facts} | {"host": node}
        # A sibling that has the real name, such as the other power supply, must not become the subject.
        swapped = {name: old.name, old.name: name} if name and (part.kind, part.node) == (old.kind, old.node) else {}
        return Component(part.kind, node if part.node else "", swapped.get(part.name, part.name), facts)

    words = {str(old): str(moved(old))} | ({old.node: node} if old.node else {})
    return replace(
        fault,
        summary=re.sub("|".join(map(re.escape, words)), lambda found: words[found[0]], fault.summary),
        subject=moved(old),
        effects=[replace(e, component=moved(e.component)) for e in (fault.effects if effects is None else effects)],
        symptoms=(),
    )
