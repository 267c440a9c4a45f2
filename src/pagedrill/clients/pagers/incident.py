"""An incident or a ticket as it grows. What is added later must not borrow the time of the first notification."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pagedrill.clients.pagers.content import Content
from pagedrill.model.run.notices import Mention, Notice, Response

# Alerts that arrive this soon after the first, and before anyone is told, make one page with it.
_TOGETHER = 60


@dataclass
class _Part:
    """What was added to an incident at one time. Only a notification from `readable_at` on is sure to carry it."""

    key: str
    opened_at: float
    readable_at: float
    text: str
    mentions: list[Mention]


@dataclass
class Incident:
    """An incident or a ticket, on the service's clock. `notified_at` has each time that somebody was notified."""

    id: str
    noun: str
    opened_at: float
    read_at: float | None = None
    closed_at: float | None = None
    notified_at: Sequence[float] = ()
    untold: str = ""
    margin: float = 0
    response: Response | None = None
    doubt: str = ""
    closed_by_hand: bool | None = None
    _parts: list[_Part] = field(default_factory=list)
    _lines: dict[str, set[str]] = field(default_factory=dict)

    @property
    def grew_at(self) -> float:
        return max((part.opened_at for part in self._parts), default=self.opened_at)

    def knows(self, key: str) -> bool:
        return key in self._lines

    def see(self, key: str, content: Content, created_at: float, now: float) -> None:
        """Note what one of its messages says now. Senders rewrite a message in place when their group changes."""
        if self.knows(key):
            self._revise(key, content, created_at if self.read_at is None else now, now)
        else:
            mentions = [alert.mention for alert in content.firing] or [Mention(content.labels)]
            self._parts.append(_Part(key, created_at, created_at, content.text, mentions))
        self._lines.setdefault(key, set()).update(content.text.splitlines())

    def _revise(self, key: str, content: Content, opened_at: float, now: float) -> None:
        self.clear(key, now, [alert.mention for alert in content.resolved])
        own = [mention for part in self._parts if part.key == key for mention in part.mentions]
        firing = [mention.labels for mention in own if mention.cleared_at is None]
        if new := [alert for alert in content.firing if alert.mention.labels not in firing]:
            text = "\n".join(alert.text for alert in new)
            self._parts.append(_Part(key, opened_at, now, text, [alert.mention for alert in new]))
        elif not content.firing and not content.resolved:
            added = "\n".join(line for line in content.text.splitlines() if line not in self._lines[key])
            if added.strip():
                # It may be the same alert with a newer reading, so it never counts as another page.
                self._parts.append(_Part(key, opened_at, math.inf, added, [Mention()]))

    def clear(self, key: str, at: float, only: Sequence[Mention] | None = None) -> None:
        for part in self._parts:
            for index, mention in enumerate(part.mentions):
                meant = only is None or any(mention.labels == other.labels for other in only)
                if part.key == key and meant and mention.cleared_at is None:
                    part.mentions[index] = replace(mention, cleared_at=at)

    def notices(self) -> list[Notice]:
        told_at = min(self.notified_at, default=None)
        cutoff = min([self.opened_at + _TOGETHER, *self.notified_at])
        first = [self._parts[0], *(part for part in self._parts[1:] if part.readable_at <= cutoff)]
        whole = self._notice(first, self.id, self.opened_at, told_at, self.untold)
        notices = [replace(whole, response=self.response, doubt=self.doubt)]
        untold = f"it joined the open {self.noun} {self.id}, and nobody was notified again"
        for number, part in enumerate(self._parts[1:], start=2):
            if part.readable_at > cutoff:
                told_at = min((at for at in self.notified_at if at > part.readable_at), default=None)
                later = self._notice([part], f"{self.id}/{number}", part.opened_at, told_at, untold)
                notices.append(replace(later, joined=self.id, response=self._response_after(told_at)))
        return notices

    def _notice(self, parts: Sequence[_Part], id: str, opened_at: float, told_at: float | None, untold: str) -> Notice:
        mentions = tuple(
            replace(mention, cleared_at=self.closed_at) if mention.cleared_at is None else mention
            for part in parts
            for mention in part.mentions
        )
        text = "\n".join(part.text for part in parts)
        untold = untold if told_at is None else ""
        return Notice(
            id, opened_at, told_at, text, mentions, untold, self.margin, True, closed_by_hand=self.closed_by_hand
        )

    def _response_after(self, told_at: float | None) -> Response | None:
        def later(at: float | None) -> float | None:
            return at if at is not None and told_at is not None and at > told_at else None

        response = self.response
        return response and Response(later(response.acknowledged_at), later(response.escalated_at), response.has_bridge)
