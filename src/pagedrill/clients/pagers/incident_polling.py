"""Following a pager's incidents, each of which takes several calls to read, within its rate limit."""

from abc import abstractmethod
from collections.abc import Iterable

from pagedrill.clients.http import Client
from pagedrill.clients.pagers.hosted import HostedSource, Row
from pagedrill.clients.pagers.incident import Incident

MOST_INCIDENTS = 200
# How long a log may trail its incident, and how often an older incident that looks unchanged is read again.
_SETTLING = 60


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
