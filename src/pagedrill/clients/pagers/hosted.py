"""What the hosted pagers and ticket systems share: their clocks, their paging and their malformed replies."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from pagedrill.clients.http import Client
from pagedrill.clients.pagers.incident import Case
from pagedrill.model.errors import Unavailable
from pagedrill.model.run.notices import Gap, Notice

Row = dict[str, Any]
PAGE = 100
MOST_ROWS = 5000
# Some services drop the fraction of a second from their timestamps.
_ROUNDING = 1


class HostedSource(ABC):
    """A subclass works on the service's clock throughout; times become ours on the way out."""

    def __init__(self, client: Client) -> None:
        self._client = client

    @abstractmethod
    def _cases(self, since: float) -> Iterable[Case]:
        """At least those that `notices` must return. `since` is on our clock, as the skew may not be known yet."""

    @abstractmethod
    def _close(self, id: str) -> None: ...

    def notices(self, since: float) -> Sequence[Notice]:
        with self._well_formed():
            found = [self._on_our_clock(notice) for case in self._cases(since) for notice in case.notices()]
        return sorted((notice for notice in found if _matters(notice, since)), key=lambda notice: notice.opened_at)

    def close(self, notice: Notice) -> None:
        """An alert that joined did not open the incident, which may be a real one."""
        if not notice.joined:
            with self._well_formed():
                self._close(notice.id)

    def on_call_gaps(self, start: float, end: float) -> Sequence[Gap] | None:
        return None

    def _now(self) -> float:
        return time.time() + self._client.skew

    def _earliest(self, since: float) -> float:
        """The earliest that the service may have stamped something that happened at `since`."""
        return since + self._client.skew - self._client.margin - _ROUNDING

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

    @contextmanager
    def _well_formed(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
            raise Unavailable(f"{self._client.service} gave a reply that could not be understood.") from None

    def _on_our_clock(self, notice: Notice) -> Notice:
        skew = self._client.skew

        def ours(at: float | None) -> float | None:
            return None if at is None else at - skew

        did = notice.response
        return replace(
            notice,
            opened_at=notice.opened_at - skew,
            told_at=ours(notice.told_at),
            mentions=tuple(replace(mention, cleared_at=ours(mention.cleared_at)) for mention in notice.mentions),
            margin=notice.margin + self._client.margin + _ROUNDING,
            response=did
            and replace(did, acknowledged_at=ours(did.acknowledged_at), escalated_at=ours(did.escalated_at)),
        )


def _matters(notice: Notice, since: float) -> bool:
    latest = max(notice.opened_at, *(mention.cleared_at or 0 for mention in notice.mentions))
    return notice.is_open or latest >= since - notice.margin


def moment(stamp: str) -> float:
    """ISO 8601; in UTC unless it says otherwise."""
    parsed = datetime.fromisoformat(stamp)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def segment(id: str) -> str:
    return quote(id, safe="")


def quoted(text: str) -> str:
    """A string in JQL or in Opsgenie's search."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
