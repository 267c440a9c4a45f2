"""When each group of alerts is due to be flushed, and how to fit that into a few real ticks.

The replay checks this prediction against the real Alertmanager, which alone decides what a flush delivers.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from pagedrill.monitoring.routing import Route
from pagedrill.targets.rehearsal.outcome import LabelSet, Spell

Group = tuple[Route, LabelSet]

_STANDING_LEAD_MS = 30_000


def _ms(seconds: float) -> int:
    return round(seconds * 1000)


@dataclass(frozen=True, eq=False)
class Flush:
    """`firing` indexes the spells that are firing in the group at that moment, and `ended` those that just were.

    Its timer has run since the tick `after`, in laps of `period` ticks; none for a group's first flush.
    """

    route: Route
    at: float
    tick: int
    firing: tuple[int, ...]
    ended: tuple[int, ...]
    after: int
    period: int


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
    """Alerts are posted at the start of a tick, and every timer is set to fire in the middle of one.

    Only flushes that can carry news are listed, and idle ticks between them are cut out.
    """

    def __init__(self, spells: Sequence[Spell], groups: Sequence[Sequence[Group]], inhibits: bool) -> None:
        self.inhibits = inhibits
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
        flushes = [flush for (route, _), indexes in members.items() for flush in self._flushes(route, indexes)]
        self._shortened = _cut_idle_ticks({self._full_tick(moment) for moment in moments}, flushes)
        self.flushes = sorted((replace(f, tick=self._shortened[f.tick]) for f in flushes), key=lambda flush: flush.at)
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
        return self._shortened[self._full_tick(moment)]

    def _full_tick(self, moment: int) -> int:
        return (moment - self._first) // self._step

    # A timer that outlasts the last post flushes the same alerts however long it is, so it is cut short.
    def wait_ticks(self, route: Route) -> int:
        return min(_ms(route.group_wait) // self._step, self._span_ticks)

    def interval_ticks(self, route: Route) -> int:
        interval = _ms(route.group_interval)
        return interval // self._step if interval <= self._last - self._first else self._span_ticks + 1

    def _news(self, members: list[int]) -> list[int]:
        """The moments that can change what a group sends. The end of any alert may lift an inhibition."""
        own = [self.posted[index] for index in members]
        ends = [alert.end for alert in (self.posted if self.inhibits else own) if alert.end is not None]
        return sorted([*ends, *(alert.start for alert in own)])

    def _flushes(self, route: Route, members: list[int]) -> Iterator[Flush]:
        waiting = sorted(members, key=lambda index: self.posted[index].start)
        news, interval = self._news(members), _ms(route.group_interval)
        generation = 0
        while waiting:
            created = self.posted[waiting[0]].start
            after, period = self._full_tick(created), 0
            at, tick = created + _ms(route.group_wait), after + self.wait_ticks(route)
            firing: tuple[int, ...] = ()
            while True:
                joined = [index for index in waiting if self.posted[index].start <= at]
                waiting = waiting[len(joined) :]
                for index in joined if generation else ():
                    self.posted[index].labels[generation_label(route)] = str(generation)
                    self.regrouped.add(route)
                ended = tuple(index for index in firing if not self.posted[index].is_firing(at))
                firing = tuple(index for index in (*firing, *joined) if self.posted[index].is_firing(at))
                yield Flush(route, at / 1000, tick, firing, ended, after, period)
                if not firing or at >= news[-1]:
                    break
                laps = math.ceil((news[bisect_right(news, at)] - at) / interval)
                after, period = tick, self.interval_ticks(route)
                at, tick = at + laps * interval, tick + laps * period
            generation += 1


def _cut_idle_ticks(posts: set[int], flushes: list[Flush]) -> dict[int, int]:
    """Each busy tick's new number. A gap loses only whole laps of every timer that runs across it."""
    busy = sorted(posts | {flush.tick for flush in flushes})
    shortened = {busy[0]: busy[0]}
    for before, after in pairwise(busy):
        lap = math.lcm(*(flush.period for flush in flushes if flush.after <= before and flush.tick >= after))
        idle = after - before - 1
        shortened[after] = shortened[before] + 1 + (idle % lap if lap else idle)
    return shortened
