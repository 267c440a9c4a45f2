"""A fault is a change in the physical state of the fleet. It knows nothing about series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pagedrill.model.fleet import Component


@dataclass(frozen=True)
class Change:
    """From `at` seconds on, a quantity leaves its healthy value.

    With `over`, it moves from `start` to `to` in that many seconds, by equal factors, and then stays.
    """

    component: Component
    quantity: str
    to: float
    at: float = 0
    start: float = 0
    over: float = 0

    def __post_init__(self) -> None:
        if self.over and min(self.start, self.to) <= 0:
            raise ValueError("a ramp moves by equal factors, so it needs a 'start' and a 'to' above zero")


@dataclass(frozen=True)
class Event:
    """Something that happens once, such as an XID."""

    component: Component
    name: str
    value: int
    at: float = 0


@dataclass(frozen=True)
class CustomerAlert:
    """An alert from the customer's own tooling that enters the vendor's Alertmanager."""

    labels: Mapping[str, str]
    annotations: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Fault:
    """`onset` is when deadlines start to run, in seconds from the start of the injection."""

    id: str
    summary: str
    subject: Component | None = None
    effects: Sequence[Change | Event] = ()
    alerts: Sequence[CustomerAlert] = ()
    onset: float = 0
    observe_for: float = 0
    assumptions: Sequence[str] = ()


class NotApplicable(Exception):
    """This site has nothing that the fault could happen to."""
