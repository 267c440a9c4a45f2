"""Following a pager's incidents, each of which takes several calls to read, within its rate limit."""

from abc import abstractmethod
from collections.abc import Iterable

from pagedrill.clients.http import Client
from pagedrill.clients.pagers.hosted import HostedSource, Row
from pagedrill.clients.pagers.incident import Case

MOST_INCIDENTS = 200
# How long a log may trail its incident, and how often an older incident that looks unchanged is read again.
_SETTLING = 60


class Pager(HostedSource):
    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self._known: dict[str, tuple[Row, Case]] = {}

    @abstractmethod
    def _listed(self, since: float) -> Iterable[Row]:
        """The desk's incidents that are open or were opened since then."""

    @abstractmethod
    def _fetch(self, id: str) -> Row | None:
        """None if it no longer exists."""

    @abstractmethod
    def _begin(self, row: Row) -> Case: ...

    @abstractmethod
    def _read(self, case: Case, row: Row, since: float) -> None: ...

    def _cases(self, since: float) -> list[Case]:
        rows = {row["id"]: row for row in self._listed(since)}
        if len(rows) > MOST_INCIDENTS:
            raise self._too_many(MOST_INCIDENTS)
        for id, (_, case) in list(self._known.items()):
            if id in rows or _is_settled(case):
                continue
            if unlisted := self._fetch(id):
                rows[id] = unlisted
            elif case.closed_at is None:
                case.closed_at = self._now()
            else:
                case.read_at = self._now()
        for id, row in rows.items():
            before, case = self._known.get(id) or (None, self._begin(row))
            if row != before or self._is_due(case, since):
                self._read(case, row, since)
                case.read_at = self._now()
                self._known[id] = row, case
        return [case for _, case in self._known.values()]

    def _is_due(self, case: Case, since: float) -> bool:
        earliest = self._earliest(since)
        stale = (case.read_at or 0) < max(earliest, self._now() - _SETTLING)
        return not _is_settled(case) and (stale or case.grew_at >= earliest)


def _is_settled(case: Case) -> bool:
    return case.closed_at is not None and (case.read_at or 0) > case.closed_at + _SETTLING
