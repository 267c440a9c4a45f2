"""Polling a hosted pager for incidents, or a ticket system for tickets: clocks, pagination and rate limits."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from pagedrill.clients.http import Client
from pagedrill.clients.pagers.content import Content
from pagedrill.clients.pagers.incident import Incident
from pagedrill.model.durations import MINUTE
from pagedrill.model.errors import Unavailable
from pagedrill.model.run.notices import Gap, Notice, Response

Row = dict[str, Any]
PAGE_SIZE = 100
MOST_ROWS = 5000
# Some services drop the fraction of a second from their timestamps.
_ROUNDING = 1
MOST_INCIDENTS = 200
# How long a log may trail its incident, and how often an older incident that looks unchanged is read again.
_SETTLING = 60


class HostedSource(ABC):
    """A hosted pager or ticket system. A subclass works on the service's clock; times become ours on the way out."""

    def __init__(self, client: Client) -> None:
        self._client = client

    @abstractmethod
    def _incidents(self, since: float) -> Iterable[Incident]:
        """At least those that `notices` must return. `since` is on our clock, as the skew may not be known yet."""

    @abstractmethod
    def _close(self, id: str) -> None: ...

    def notices(self, since: float) -> Sequence[Notice]:
        with self._client.parsing():
            found = [self._on_our_clock(notice) for incident in self._incidents(since) for notice in incident.notices()]
        return sorted((notice for notice in found if _matters(notice, since)), key=lambda notice: notice.opened_at)

    def close(self, notice: Notice) -> None:
        """An alert that joined did not open the incident, which may be a real one."""
        if not notice.joined:
            with self._client.parsing():
                self._close(notice.id)

    def on_call_gaps(self, start: float, end: float) -> Sequence[Gap] | None:
        return None

    def _now(self) -> float:
        return time.time() + self._client.skew

    def _earliest(self, since: float) -> float:
        """The earliest that the service may have stamped something that happened at `since`."""
        return since + self._client.skew - self._client.margin - _ROUNDING

    def _one(self, path: str, key: str, query: Row | None = None) -> Row | None:
        """None if there is no such thing."""
        reply = self._client.request("GET", path, allow=[404], params=query)
        return None if reply.status_code == 404 else dict(reply.json()[key])

    def _all_pages(self, fetch: Callable[[int], tuple[Any, bool]]) -> list[Row]:
        """`fetch` is given the number of rows so far, and returns a page and whether more follow."""
        rows: list[Row] = []
        for _ in range(MOST_ROWS // 10):
            page, more = fetch(len(rows))
            if not isinstance(page, list) or not all(isinstance(row, dict) for row in page):
                raise TypeError("not a list of rows")
            rows += page
            if not more:
                return rows
            if len(rows) >= MOST_ROWS:
                break
        raise self._too_many(MOST_ROWS)

    def _too_many(self, most: int) -> Unavailable:
        return Unavailable(f"{self._client.service} lists more than {most} entries; narrow the source, or close some.")

    def _on_our_clock(self, notice: Notice) -> Notice:
        skew = self._client.skew

        def ours(at: float | None) -> float | None:
            return None if at is None else at - skew

        if response := notice.response:
            response = Response(ours(response.acknowledged_at), ours(response.escalated_at), response.has_bridge)
        return replace(
            notice,
            opened_at=notice.opened_at - skew,
            told_at=ours(notice.told_at),
            mentions=tuple(replace(mention, cleared_at=ours(mention.cleared_at)) for mention in notice.mentions),
            margin=notice.margin + self._client.margin + _ROUNDING,
            response=response,
        )


def _matters(notice: Notice, since: float) -> bool:
    latest = max(notice.opened_at, *(mention.cleared_at or 0 for mention in notice.mentions))
    return notice.is_open or latest >= since - notice.margin


def segment(id: str) -> str:
    return quote(id, safe="")


def quoted(text: str) -> str:
    """A string in JQL or in Opsgenie's search."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


class Pager(HostedSource):
    """A hosted pager. It lists incidents on each poll, and reads in full only those that may have changed."""

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self._known: dict[str, tuple[Row, Incident]] = {}

    @abstractmethod
    def _listed(self, since: float) -> Iterable[Row]:
        """The desk's incidents that are open or were opened since then."""

    @abstractmethod
    def _fetch(self, id: str) -> Row | None:
        """None if it no longer exists."""

    @abstractmethod
    def _new_incident(self, row: Row) -> Incident: ...

    @abstractmethod
    def _update(self, incident: Incident, row: Row, since: float) -> None: ...

    def _incidents(self, since: float) -> list[Incident]:
        rows = {row["id"]: row for row in self._listed(since)}
        if len(rows) > MOST_INCIDENTS:
            raise self._too_many(MOST_INCIDENTS)
        for id, (_, incident) in list(self._known.items()):
            if id in rows or _is_settled(incident):
                continue
            if unlisted := self._fetch(id):
                rows[id] = unlisted
            elif incident.closed_at is None:
                incident.closed_at = self._now()
            else:
                incident.read_at = self._now()
        for id, row in rows.items():
            before, incident = self._known.get(id) or (None, self._new_incident(row))
            if row != before or self._is_due(incident, since):
                self._update(incident, row, since)
                incident.read_at = self._now()
                self._known[id] = row, incident
        return [incident for _, incident in self._known.values()]

    def _is_due(self, incident: Incident, since: float) -> bool:
        earliest = self._earliest(since)
        stale = (incident.read_at or 0) < max(earliest, self._now() - _SETTLING)
        return not _is_settled(incident) and (stale or incident.grew_at >= earliest)


def _is_settled(incident: Incident) -> bool:
    return incident.closed_at is not None and (incident.read_at or 0) > incident.closed_at + _SETTLING


@dataclass(frozen=True)
class Ticket:
    """A ticket as a search shows it. `name` is what people call it, and `address` what the API does."""

    name: str
    address: str
    created_at: float
    updated_at: float
    closed_at: float | None
    content: Content


class TicketSystem(HostedSource):
    """A hosted ticket system. `lag` is how long a new ticket may take to show in a search.

    The backlog is listed once for each drill; after that, only what changes.
    """

    lag: float = MINUTE

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self._openings: dict[str, list[Incident]] = {}  # by address; a ticket that is reopened has several
        self._since: float | None = None
        self._backlog_at = 0.0
        self._read_at: float | None = None

    @abstractmethod
    def _open_tickets(self) -> Iterable[Ticket]: ...

    @abstractmethod
    def _changed_tickets(self, minutes: int) -> Iterable[Ticket]:
        """A span back from now, because both systems read a date in the user's own time zone."""

    @abstractmethod
    def _resolve(self, address: str) -> None: ...

    def _incidents(self, since: float) -> list[Incident]:
        started, anew = time.time(), since != self._since
        backlog_at = started if anew else self._backlog_at
        backlog = list(self._open_tickets()) if anew else []
        minutes = math.ceil((time.time() - min(since, backlog_at) + self.lag) / MINUTE) + 1
        tickets = {ticket.address: ticket for ticket in (*backlog, *self._changed_tickets(minutes))}
        if anew:
            self._openings = {address: each for address, each in self._openings.items() if address in tickets}
            self._read_at = None
        for ticket in tickets.values():
            self._see(ticket)
        self._since, self._backlog_at, self._read_at = since, backlog_at, started + self._client.skew
        return [incident for openings in self._openings.values() for incident in openings]

    def _see(self, ticket: Ticket) -> None:
        openings = self._openings.setdefault(ticket.address, [])
        is_open = ticket.closed_at is None
        if not openings or (is_open and openings[-1].closed_at is not None):
            # Alertmanager reopens last night's ticket, and people pass tickets on. Either reaches the desk only now.
            at = ticket.updated_at if is_open and (openings or self._read_at is not None) else ticket.created_at
            # One that is young enough to have been missed may have been the desk's, and have said this, all along.
            is_young = not openings and ticket.created_at >= (self._read_at or 0) - self.lag
            margin = at - ticket.created_at if is_young else 0
            name = f"{ticket.name} (opening {len(openings) + 1})" if openings else ticket.name
            openings.append(Incident(name, "ticket", at, notified_at=[at], margin=margin))
        latest, now = openings[-1], self._now()
        if is_open or latest.read_at is None:
            latest.see("", ticket.content, latest.opened_at, now)
        latest.read_at, latest.closed_at = now, latest.closed_at or ticket.closed_at

    def _close(self, id: str) -> None:
        for address, openings in self._openings.items():
            if openings[-1].id == id:
                self._resolve(address)
