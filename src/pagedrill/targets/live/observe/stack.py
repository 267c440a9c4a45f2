"""A running monitoring stack, and the ways into it and out of it. Staging is told of one; the lab starts one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Protocol

from pagedrill.canary.control_protocol import CanaryClient
from pagedrill.clients.alertmanager_api import AlertmanagerApi
from pagedrill.clients.pagers.webhook import Webhook
from pagedrill.clients.prometheus_api import PrometheusApi
from pagedrill.injection.journal import Journal
from pagedrill.model.run.history import Audience, Setback
from pagedrill.model.run.notices import Notice, Source
from pagedrill.targets.live.lab_knowledge import LabKnowledge

UNKNOWN_ROUTE = "the vendor's router"


@dataclass(frozen=True)
class ReceivedNotice:
    """A notice, and who it was for. If nobody was told, `setback` says what kind of failure that is."""

    notice: Notice
    receiver: str
    integration: str
    audiences: Sequence[Audience]
    route: str = UNKNOWN_ROUTE
    setback: Setback = "failed"
    stand_in: str = ""
    text_is_faithful: bool = True
    holds_prompt: bool = False


class Inbox(Protocol):
    """Somewhere that notifications can be read, once every `poll` seconds."""

    @property
    def audiences(self) -> Sequence[Audience]: ...

    @property
    def poll(self) -> float: ...

    @property
    def refused(self) -> int:
        """How many calls it has turned away."""
        ...

    def read(self, since: float) -> Sequence[ReceivedNotice]: ...

    def close(self, notice: Notice) -> None: ...


@dataclass(frozen=True)
class SourceInbox:
    """One of the site's `staging.sources`, as an inbox."""

    name: str
    kind: str
    source: Source
    audiences: Sequence[Audience]
    poll: float

    @property
    def refused(self) -> int:
        return self.source.refused if isinstance(self.source, Webhook) else 0

    def read(self, since: float) -> list[ReceivedNotice]:
        received = partial(ReceivedNotice, receiver=self.name, integration=self.kind, audiences=self.audiences)
        return [received(each, setback="merged" if each.joined else "failed") for each in self.source.notices(since)]

    def close(self, notice: Notice) -> None:
        self.source.close(notice)


@dataclass(frozen=True)
class Stack:
    """The services of a running monitoring stack.

    `receivers` says whom each of Alertmanager's receivers reaches, as far as that is known. The stack is given
    `settle` seconds to become steady, and after a fault as long to clear. `clock` is the time that its routing
    believes it to be. A notice may take its audience's entry in `lags` to be listed. `why_unproven` says why an
    audience's sources may be looking in the wrong place, if they may.
    """

    inboxes: Sequence[Inbox]
    journal: Journal
    prometheus: PrometheusApi | None
    alertmanager: AlertmanagerApi | None
    canary: CanaryClient | None
    receivers: Mapping[str, Sequence[Audience]]
    poll: float
    settle: float
    lab: LabKnowledge | None = None
    alert_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    expect_nodes: int = 0
    closes_incidents: bool = False
    assumptions: Sequence[str] = ()
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    lags: Mapping[Audience, float] = field(default_factory=dict)
    why_unproven: Callable[[Audience], str] = lambda audience: ""

    def hears(self, desk: str, channels: Collection[str]) -> bool:
        return any(each.desk == desk and each.channel in channels for inbox in self.inboxes for each in inbox.audiences)
