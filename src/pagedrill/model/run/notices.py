"""What a pager, a ticket system or a webhook has received. Times are Unix times on this machine's clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol


@dataclass(frozen=True)
class Mention:
    """One firing alert in a notice, with as much as the source reveals. `cleared_at` is when the desk heard it end."""

    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    cleared_at: float | None = None
    started_at: float | None = field(default=None, compare=False)  # on the sender's clock


@dataclass(frozen=True)
class Response:
    """What people did about a page. `has_bridge` is None where the pager does not tell."""

    acknowledged_at: float | None = None
    escalated_at: float | None = None
    has_bridge: bool | None = None


@dataclass(frozen=True)
class Notice:
    """An incident, a ticket or one webhook call. It has at least one mention.

    `text` is what the first person to be told could read, and `told_at` is when. If nobody was told, `untold` says why.
    `margin` is how far the times may be off. A notice that `stays_open` takes in later alerts until it is closed.
    Each such latecomer is a notice of its own, whose `joined` is the id of the first.

    `doubt` says why somebody may have been told, or told sooner, though the source does not prove it.
    `closed_by_hand` is whether anything but the sender closed it, and None where the source does not tell.
    """

    id: str
    opened_at: float
    told_at: float | None
    text: str
    mentions: Sequence[Mention] = (Mention(),)
    untold: str = ""
    margin: float = 0
    stays_open: bool = False
    response: Response | None = None
    joined: str = ""
    doubt: str = ""
    closed_by_hand: bool | None = None

    @property
    def is_open(self) -> bool:
        return self.stays_open and any(mention.cleared_at is None for mention in self.mentions)


@dataclass(frozen=True)
class Gap:
    """A stretch in which nobody is first in line under an escalation policy."""

    policy: str
    start: float
    end: float


class Source(Protocol):
    """A pager or ticket system that can be read. Each method raises Unavailable rather than give a partial answer."""

    def notices(self, since: float) -> Sequence[Notice]:
        """Everything opened since then, and everything older that is still open or was seen to close since."""
        ...

    def close(self, notice: Notice) -> None: ...

    def on_call_gaps(self, start: float, end: float) -> Sequence[Gap] | None:
        """None if this kind of source has no rota to read."""
        ...
