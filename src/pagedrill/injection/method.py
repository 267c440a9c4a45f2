"""What every way of injecting a fault has in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from pagedrill.model.faults.fault import Fault


@dataclass(frozen=True)
class Undo:
    """All that a later process needs to take a fault out, as JSON. It names variables, and never holds a secret.

    Running it must be harmless if the fault never went in, or is already out.
    """

    kind: str
    summary: str
    arguments: Mapping[str, Any]


def _nothing(elapsed: float) -> None:
    pass


@dataclass(frozen=True)
class Armed:
    """A fault that is ready to go in. `sustain` is called every few seconds with the time since `inject`.

    `facts` are the real identifiers of the fault's subject, such as a GPU's `uuid`. The rest says how the fault
    differs from a real one, so that no rule is judged on the difference:

    - It has `blank_fields` if the part does not report some of what the fault should change.
    - If it is `only_in_dcgm`, the GPU is idle, and neither the kernel log nor nvidia-smi shows anything.
    - Its series may have no past.
    - For `undo_echoes` seconds, the undo itself shows as XID 0.
    """

    undo: Undo
    inject: Callable[[], None]
    sustain: Callable[[float], None] = _nothing
    facts: Mapping[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    blank_fields: tuple[int, ...] = ()
    only_in_dcgm: bool = False
    has_a_past: bool = True
    undo_echoes: float = 0


class Method(Protocol):
    """`node` is the real host that it touches, if any, and `aliases` are the monitoring's other names for that host."""

    name: str
    node: str
    aliases: tuple[str, ...]

    def shown(self, fault: Fault) -> Fault:
        """The fault as this method would show it, on its own node. Contacts nothing. Raises CannotInject."""
        ...

    def arm(self, fault: Fault, lasts: float) -> Armed:
        """Check, changing nothing, that a `shown` fault may go in for at most that long. Raises Unreproducible."""
        ...
