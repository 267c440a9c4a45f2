"""What every way of injecting a fault has in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from pagedrill.model.fault import Fault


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

    `facts` are the real identifiers of the fault's subject, such as a GPU's `uuid`.
    """

    undo: Undo
    inject: Callable[[], None]
    sustain: Callable[[float], None] = _nothing
    facts: Mapping[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()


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
