"""When each group of alerts is due to be flushed, and how to fit that into a few real ticks.

The replay checks this prediction against the real Alertmanager, which alone decides what a flush delivers.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from pagedrill.targets.sandbox.rule_outcome import Episode, LabelSet
from pagedrill.vendor.routing.alertmanager_config import Route

Group = tuple[Route, LabelSet]
# A group as Alertmanager's log names it: the route's number, and the labels with the generation among them.
GroupName = tuple[int, LabelSet]

_STANDING_LEAD_MS = 30_000
_SWEEP_MS = 30_000
_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


def _ms(seconds: float) -> int:
    return round(seconds * 1000)


def fingerprint(labels: dict[str, str]) -> str:
    """Alertmanager's name for a label set: FNV-1a over the sorted names and values."""
    digest = 0xCBF29CE484222325
    for name, value in sorted(labels.items()):
        for byte in name.encode() + b"\xff" + value.encode() + b"\xff":
            digest = (digest ^ byte) * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF
    return f"{digest:016x}"


def generation_label(route: Route) -> str:
    """Alertmanager keeps an emptied group for some real seconds, which is hours here. A group that is due to start
    afresh is told apart from it by this label."""
    return f"__again{route.number}"


def _generation_mark(route: Route, generation: int) -> dict[str, str]:
    """In letters, since it can show in a page, where a digit could pass for the number of a GPU."""
    return {generation_label(route): str(generation).translate(_AS_LETTERS)} if generation else {}


@dataclass(frozen=True, eq=False)
class Flush:
    """One flush of a group. `firing` indexes the episodes that fire in it then, and `ended` those just resolved.

    It has had news since the tick `news`. Its timer has run since the tick `after`, in laps of `period` ticks; none
    for a group's first flush. That one has `emptied_at` if the group before it had emptied only just then.
    """

    group: Group
    generation: int
    at: float
    tick: int
    firing: tuple[int, ...]
    ended: tuple[int, ...]
    news: int
    after: int
    period: int
    emptied_at: float | None = None

    @property
    def route(self) -> Route:
        return self.group[0]

    @cached_property
    def name(self) -> GroupName:
        return self.route.number, self.group[1].union(_generation_mark(self.route, self.generation).items())


@dataclass
class Posted:
    """An episode as the replay posts it. Times are virtual milliseconds. `marks` are its generation labels."""

    own_labels: LabelSet
    annotations: dict[str, str]
    start: int
    end: int | None
    routes: list[Route]
    marks: dict[str, str] = field(default_factory=dict)

    @cached_property
    def labels(self) -> dict[str, str]:
        return dict(self.own_labels) | self.marks

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.labels)

    def is_firing(self, at: int) -> bool:
        return self.start <= at and (self.end is None or self.end > at)


@dataclass
class Round:
    """One post, and the flushes that are due before the next. Within it nothing changes, so their times do not matter.

    The groups in `waiting` have news that is not due yet. It `ends_idle` if no timer that matters runs on.
    """

    tick: int
    resolved: list[Posted]
    firing: list[Posted]
    flushes: list[Flush] = field(default_factory=list)
    waiting: set[GroupName] = field(default_factory=set)
    ends_idle: bool = True


class FlushSchedule:
    """The posts and flushes of one replay. Alerts are posted at the start of a tick, and timers fire later in one.

    Only flushes that can carry news are listed, and idle ticks between them are cut out. The routes that are `left_out`
    never flush.
    """

    def __init__(
        self,
        episodes: Sequence[Episode],
        groups: Sequence[Sequence[Group]],
        inhibits: bool,
        left_out: Collection[Route] = (),
    ) -> None:
        self.inhibits = inhibits
        self.posted = [
            Posted(
                frozenset(label for label in episode.labels.items() if label[1]),  # Alertmanager drops an empty one
                episode.annotations,
                _ms(episode.start),
                None if episode.end is None else _ms(episode.end),
                [route for route, _ in own],
            )
            for episode, own in zip(episodes, groups, strict=True)
        ]
        self._backdate_standing_alerts()
        members: dict[Group, list[int]] = defaultdict(list)
        for index, alert in enumerate(self.posted):
            alert.routes = [route for route in alert.routes if route not in left_out]
            for group in groups[index]:
                if group[0] not in left_out:
                    members[group].append(index)
        self.group_by: dict[Route, set[str]] = {route: {generation_label(route)} for route, _ in members}
        for route, labels in members:
            self.group_by[route].update(name for name, _ in labels)

        self._ends = {alert.end for alert in self.posted if alert.end is not None}
        moments = {alert.start for alert in self.posted} | self._ends
        self._first, self._last = min(moments), max(moments)
        self._step, self._within_a_step = self._fewest_ticks({time - self._first for time in moments})
        self._span_ticks = self._full_tick(self._last)
        flushes = [flush for group, indexes in members.items() for flush in self._flushes(group, indexes)]
        short = self._shortened = _cut_idle_ticks({self._full_tick(moment) for moment in moments}, flushes)
        self.flushes = [
            replace(flush, tick=short[flush.tick], news=short[flush.news], after=short[flush.after])
            for flush in sorted(flushes, key=lambda flush: flush.at)
        ]
        self.ticks = max((flush.tick for flush in self.flushes), default=0) + 1
        self.flushed_again = {flush.route for flush in flushes if flush.period}

    def conflicting_routes(self) -> set[Route]:
        """The routes on which one alert would look like two, for the generation label of another route."""
        routes = set()
        known: dict[tuple[GroupName, LabelSet], str] = {}
        for flush in self.flushes:
            for alert in (self.posted[index] for index in (*flush.firing, *flush.ended)):
                if known.setdefault((flush.name, alert.own_labels), alert.fingerprint) != alert.fingerprint:
                    routes.add(flush.route)
        return routes

    @cached_property
    def rounds(self) -> list[Round]:
        rounds = list(self._posts())
        starts = [round_.tick for round_ in rounds]
        for flush in self.flushes:
            after, news, due = (bisect_right(starts, tick) - 1 for tick in (flush.after, flush.news, flush.tick))
            rounds[due].flushes.append(flush)
            for round_ in rounds[news:due]:
                round_.waiting.add(flush.name)
            for round_ in rounds[after:due]:
                round_.ends_idle = False
        return rounds[: bisect_right(starts, self.ticks - 1)]

    def _posts(self) -> Iterator[Round]:
        changes: dict[int, list[int]] = defaultdict(list)
        for index, alert in enumerate(self.posted):
            for moment in {alert.start} | ({alert.end} if alert.end is not None else set()):
                changes[moment].append(index)
        live: set[int] = set()
        for moment, changed in sorted(changes.items()):
            started = {index for index in changed if self.posted[index].is_firing(moment)}
            live = live.difference(changed) | started
            # Two rules can raise the very same alert, which then resolves only when both have.
            firing = {self.posted[index].fingerprint: self.posted[index] for index in sorted(live)}
            touched = {self.posted[index].fingerprint: self.posted[index] for index in changed}
            resolved = [alert for key, alert in touched.items() if key not in firing]
            # Alertmanager 0.33 remembers one inhibitor of a kind, and needs Prometheus's repeats to find the next.
            sent = [alert for key, alert in firing.items() if self.inhibits or key in touched]
            yield Round(self._shortened[self._full_tick(moment)], resolved, sent)

    def _backdate_standing_alerts(self) -> None:
        """What fires on the healthy fleet is posted just early enough to be flushed before anything else happens.

        That is the worst case for a new alert that joins its group, and a promise has to hold in the worst case.
        """
        standing = [alert for alert in self.posted if alert.start < 0]
        events = [time for alert in self.posted for time in (alert.start, alert.end) if time is not None and time >= 0]
        routes = {route for alert in standing for route in alert.routes}
        lead = math.gcd(_STANDING_LEAD_MS, *(_ms(route.group_interval) for route in routes))
        wait = max((_ms(route.group_wait) for route in routes), default=0)
        start = min(events, default=0) - lead * (wait // lead + 1)
        for alert in standing:
            alert.start = start

    def _fewest_ticks(self, moments: set[int]) -> tuple[int, list[int]]:
        """A step, and the times within it that each get a tick.

        If every timer is a whole number of steps, only the order of those times matters, and not their distance.
        """
        span = max(moments)
        intervals = [interval for route in self.group_by if (interval := _ms(route.group_interval)) <= span]
        waits = [wait for route in self.group_by if (wait := _ms(route.group_wait)) <= span]
        steps = math.gcd(*moments, *intervals) or 1, math.gcd(*intervals, *waits) or span + 1
        choices = [(step, sorted({moment % step for moment in moments})) for step in steps]
        return min(choices, key=lambda choice: len(choice[1]) / choice[0])

    def _full_tick(self, moment: int) -> int:
        steps, rest = divmod(moment - self._first, self._step)
        return steps * len(self._within_a_step) + self._within_a_step.index(rest)

    # A timer that outlasts the last post flushes the same alerts however long it is, so it is cut short.
    def wait_ticks(self, route: Route) -> int:
        wait = _ms(route.group_wait)
        return wait // self._step * len(self._within_a_step) if wait <= self._last - self._first else self._span_ticks

    def interval_ticks(self, route: Route) -> int:
        interval = _ms(route.group_interval)
        is_short = interval <= self._last - self._first
        return interval // self._step * len(self._within_a_step) if is_short else self._span_ticks + 1

    def _news(self, members: list[int]) -> list[int]:
        """The moments that can change what a group sends. The end of any alert may lift an inhibition."""
        own = [self.posted[index] for index in members]
        ends = self._ends if self.inhibits else {alert.end for alert in own if alert.end is not None}
        return sorted(ends | {alert.start for alert in own})

    def _flushes(self, group: Group, members: list[int]) -> Iterator[Flush]:
        route = group[0]
        waiting = sorted(members, key=lambda index: self.posted[index].start)
        news, interval = self._news(members), _ms(route.group_interval)
        generation, emptied = 0, None
        while waiting:
            since = self.posted[waiting[0]].start
            after, period = self._full_tick(since), 0
            at, tick = since + _ms(route.group_wait), after + self.wait_ticks(route)
            firing: tuple[int, ...] = ()
            just_emptied = emptied / 1000 if emptied is not None and since - emptied <= _SWEEP_MS else None
            while True:
                joined = waiting[: bisect_right(waiting, at, key=lambda index: self.posted[index].start)]
                waiting = waiting[len(joined) :]
                for index in joined:
                    self.posted[index].marks |= _generation_mark(route, generation)
                ended = tuple(index for index in (*firing, *joined) if not self.posted[index].is_firing(at))
                firing = tuple(index for index in (*firing, *joined) if self.posted[index].is_firing(at))
                news_tick = self._full_tick(since)
                yield Flush(group, generation, at / 1000, tick, firing, ended, news_tick, after, period, just_emptied)
                just_emptied = None
                if not firing or at >= news[-1]:
                    break
                since = news[bisect_right(news, at)]
                laps = math.ceil((since - at) / interval)
                after, period = tick, self.interval_ticks(route)
                at, tick = at + laps * interval, tick + laps * period
            generation, emptied = generation + 1, at


def _cut_idle_ticks(posts: set[int], flushes: list[Flush]) -> dict[int, int]:
    """Each busy tick's new number. A gap loses only whole laps of every timer that runs across it."""
    timers = {(flush.after, flush.tick, flush.period) for flush in flushes}
    busy = sorted(posts | {tick for _, tick, _ in timers})
    shortened = {busy[0]: busy[0]}
    for before, after in pairwise(busy):
        lap = math.lcm(*(period for start, end, period in timers if start <= before and end >= after))
        idle = after - before - 1
        shortened[after] = shortened[before] + 1 + (idle % lap if lap else idle)
    return shortened
