"""When each group of alerts is due to be flushed, and how to fit that into a few real ticks.

The replay checks this prediction against the real Alertmanager, which alone decides what a flush delivers.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pagedrill.monitoring.routing import Route
from pagedrill.targets.rehearsal.outcome import Spell
from pagedrill.targets.rehearsal.tsdb import LabelSet

Group = tuple[Route, LabelSet]

_STANDING_LEAD_MS = 30_000


def _ms(seconds: float) -> int:
    return round(seconds * 1000)


@dataclass(frozen=True, eq=False)
class Flush:
    """`firing` indexes the spells that are firing in the group at that moment."""

    route: Route
    at: float
    tick: int
    firing: tuple[int, ...]


@dataclass
class Posted:
    """A spell as the replay posts it. Times are virtual milliseconds."""

    labels: dict[str, str]
    annotations: dict[str, str]
    start: int
    end: int | None
    routes: list[Route] = field(default_factory=list)

    def is_firing(self, at: int) -> bool:
        return self.start <= at and (self.end is None or self.end > at)


def generation_label(route: Route) -> str:
    """Alertmanager keeps an emptied group for some real seconds, which is hours here. A group that is due to start
    afresh is told apart from it by this label."""
    return f"__again{route.number}"


class Schedule:
    """Alerts are posted at the start of a tick, and every timer is set to fire in the middle of one."""

    def __init__(self, spells: Sequence[Spell], groups: Sequence[Sequence[Group]]) -> None:
        self.posted = [
            Posted(
                dict(s.labels), s.annotations, _ms(s.start), None if s.end is None else _ms(s.end), [r for r, _ in g]
            )
            for s, g in zip(spells, groups, strict=True)
        ]
        self._backdate_standing_alerts()
        moments = {time for alert in self.posted for time in (alert.start, alert.end) if time is not None}
        self._first, self._last = min(moments), max(moments)
        span = self._last - self._first
        intervals = {_ms(route.group_interval) for alert in self.posted for route in alert.routes}
        self._step = math.gcd(*(time - self._first for time in moments), *(i for i in intervals if i <= span)) or 1
        self._span_ticks = span // self._step
        self.regrouped: set[Route] = set()
        members: dict[Group, list[int]] = defaultdict(list)
        for index, own in enumerate(groups):
            for group in own:
                members[group].append(index)
        self.flushes = sorted(
            (flush for (route, _), indexes in members.items() for flush in self._flushes(route, indexes)),
            key=lambda flush: flush.at,
        )
        self.ticks = max((flush.tick for flush in self.flushes), default=0) + 1

    def _backdate_standing_alerts(self) -> None:
        """What fires on the healthy fleet is posted just early enough to be flushed before anything else happens.

        That is the worst case for a new alert that joins its group, and a promise has to hold in the worst case.
        """
        standing = [alert for alert in self.posted if alert.start < 0]
        events = [time for alert in self.posted for time in (alert.start, alert.end) if time is not None and time >= 0]
        routes = {route for alert in standing for route in alert.routes}
        lead = math.gcd(_STANDING_LEAD_MS, *(_ms(route.group_interval) for route in routes))
        wait = max((_ms(route.group_wait) for route in routes), default=0)
        for alert in standing:
            alert.start = min(events, default=0) - lead * (wait // lead + 1)

    def tick_of(self, moment: int) -> int:
        return (moment - self._first) // self._step

    # A timer that outlasts the last post flushes the same alerts however long it is, so it is cut short.
    def wait_ticks(self, route: Route) -> int:
        return min(_ms(route.group_wait) // self._step, self._span_ticks)

    def interval_ticks(self, route: Route) -> int:
        interval = _ms(route.group_interval)
        return interval // self._step if interval <= self._last - self._first else self._span_ticks + 1

    def _flushes(self, route: Route, members: list[int]) -> Iterator[Flush]:
        waiting = sorted(members, key=lambda index: self.posted[index].start)
        generation = 0
        while waiting:
            created = self.posted[waiting[0]].start
            at, tick = created + _ms(route.group_wait), self.tick_of(created) + self.wait_ticks(route)
            firing: tuple[int, ...] = ()
            while True:
                joined = [index for index in waiting if self.posted[index].start <= at]
                waiting = waiting[len(joined) :]
                for index in joined if generation else ():
                    self.posted[index].labels[generation_label(route)] = str(generation)
                    self.regrouped.add(route)
                firing = tuple(index for index in (*firing, *joined) if self.posted[index].is_firing(at))
                yield Flush(route, at / 1000, tick, firing)
                if not firing or at >= self._last:
                    break
                at, tick = at + _ms(route.group_interval), tick + self.interval_ticks(route)
            generation += 1
