"""Following a desk's tickets. The backlog is listed once for each drill; after that, only what changes."""

import math
import time
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from pagedrill.clients.http import Client
from pagedrill.clients.pagers.content import Content
from pagedrill.clients.pagers.hosted import HostedSource
from pagedrill.clients.pagers.incident import Incident
from pagedrill.model.durations import MINUTE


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
    """A hosted ticket system. `lag` is how long a new ticket may take to show in a search."""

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
