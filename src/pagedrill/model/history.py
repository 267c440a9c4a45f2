"""What a target saw happen. Checks read nothing else.

Times are seconds from the first injection.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pagedrill.model.fault import Fault
from pagedrill.model.fleet import Component


@dataclass(frozen=True)
class Signal:
    """A series that differs because of a fault: the witness that it really happened."""

    metric: str
    labels: dict[str, str]
    how: Literal["appeared", "changed", "vanished"]
    at: float


@dataclass(frozen=True)
class Reader:
    """An alerting rule that reads one of a fault's signals, and how far it got."""

    name: str
    source: str
    metric: str
    hold: float
    pending_at: float | None = None
    true_for: float = 0
    fires_when_healthy: bool = False
    error: str = ""
    limitation: str = ""


@dataclass(frozen=True)
class Injection:
    """`unseen` says why there are no signals; `near_miss` names a rule that almost reads one."""

    fault: str
    summary: str
    subject: Component | None
    node: Component | None
    onset: float
    method: str
    signals: Sequence[Signal] = ()
    readers: Sequence[Reader] = ()
    unseen: str = ""
    near_miss: str = ""


@dataclass(frozen=True)
class Fate:
    """What Alertmanager did with an alert on one of the routes that it took."""

    outcome: Literal["delivered", "failed", "inhibited", "muted", "merged", "unsent", "too_brief"]
    receiver: str
    route: str
    detail: str = ""


@dataclass(frozen=True)
class Alert:
    """One spell of firing. `causes` indexes the injections without which it would not have fired."""

    name: str
    source: str
    labels: dict[str, str]
    annotations: dict[str, str]
    fired_at: float
    resolved_at: float | None = None
    causes: Sequence[int] = ()
    heartbeat: bool = False
    limitation: str = ""
    fates: Sequence[Fate] = ()


@dataclass(frozen=True)
class Audience:
    desk: str
    channel: str


@dataclass(frozen=True)
class Delivery:
    """A notification that arrived. `alerts` indexes the firing alerts that it was about.

    `stand_in` says how it differs from what the real receiver would get, if it does.
    """

    at: float
    receiver: str
    integration: str
    route: str
    alerts: Sequence[int]
    text: str
    audiences: Sequence[Audience] = ()
    destination: str = ""
    stand_in: str = ""
    text_is_faithful: bool = True


@dataclass(frozen=True)
class Feed:
    """How old one exporter's newest data can get. `max_age` is None when nothing collects it."""

    exporter: str
    max_age: float | None
    basis: str


@dataclass(frozen=True)
class History:
    """`slack` is how much later a real page could be, from the phase of polls, scrapes and evaluations."""

    target: str
    injections: Sequence[Injection]
    observed_until: float
    routed: bool
    alerts: Sequence[Alert] = ()
    deliveries: Sequence[Delivery] = ()
    feeds: Sequence[Feed] = ()
    slack: float = 0
    unmodelled_readers: Sequence[str] = ()
    exporters_assumed: bool = False
    assumptions: Sequence[str] = field(default_factory=tuple)


class Target(Protocol):
    name: str

    def record(self, faults: Sequence[Fault], busy: bool, until: float) -> History:
        """Inject the faults into a healthy fleet and watch until at least `until`."""
        ...
