"""Alerts that cannot affect each other are replayed apart, so that trials which have some in common share those."""

from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from functools import lru_cache

from pagedrill.model.faults.circumstances import START
from pagedrill.targets.rehearsal.routing.flush_audit import Routed
from pagedrill.targets.rehearsal.routing.flush_schedule import Group
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.sandbox.rule_outcome import Episode

Replay = Callable[[Sequence[Episode], datetime, bool], Routed]

_Pairs = tuple[tuple[str, str], ...]
_Sent = tuple[_Pairs, _Pairs, float, float | None]  # an episode that can be a key


class Replays:
    """The same alerts, only sooner or later, share one `replay`."""

    def __init__(self, router: Router, replay: Replay) -> None:
        self._router, self._replay = router, replay
        self._replayed = lru_cache(maxsize=512)(self._replay_once)

    def route(self, episodes: Sequence[Episode], now: datetime = START, in_change_window: bool = False) -> Routed:
        routed, (groups, sides) = Routed(), self._router.match([episode.labels for episode in episodes])
        inhibitions = self._router.inhibitors(episodes, sides).shared_kinds()
        in_change_window &= self._router.has_planned_silences
        for part in _parts(episodes, groups, inhibitions):
            own = [episodes[index] for index in part]
            first = min(_moments(own), default=None)
            reads_the_clock = any(route.intervals for index in part for route, _ in groups[index])
            sent = tuple(_sooner(episode, first or 0) for episode in own)
            replayed = self._replayed(sent, now if reads_the_clock else START, in_change_window)
            routed.add(replayed.later(min(_moments(episodes), default=0) if first is None else first).about(part))
        return routed

    def _replay_once(self, sent: tuple[_Sent, ...], now: datetime, in_change_window: bool) -> Routed:
        episodes = [Episode(dict(labels), dict(texts), start, end) for labels, texts, start, end in sent]
        return self._replay(episodes, now, in_change_window)


def _parts(episodes: Sequence[Episode], groups: list[list[Group]], inhibitions: list[set[Hashable]]) -> list[list[int]]:
    """Alerts meet in a group, in what a receiver remembers of one, or in an inhibition.

    Those of one name stay together, and so do those that never change, or each would cost a replay of its own.
    """
    names = [episode.labels.get("alertname", "") for episode in episodes]
    joined = {name: {name} for name in names}
    firsts: dict[Hashable, str] = {}
    for name, own, kinds in zip(names, groups, inhibitions, strict=True):
        for meeting in (*((route.receiver, labels) for route, labels in own), *kinds):
            if (other := firsts.setdefault(meeting, name)) not in joined[name]:
                both = joined[name] | joined[other]
                joined |= dict.fromkeys(both, both)
    changing = {min(joined[name]) for name, episode in zip(names, episodes, strict=True) if _moments([episode])}
    parts: dict[str | None, list[int]] = {}
    for index, name in enumerate(names):
        parts.setdefault(first if (first := min(joined[name])) in changing else None, []).append(index)
    return list(parts.values())


def _moments(episodes: Sequence[Episode]) -> list[float]:
    """What fires on the healthy fleet has a start below zero, which is no moment."""
    return [time for episode in episodes for time in (episode.start, episode.end) if time is not None and time >= 0]


def _sooner(episode: Episode, seconds: float) -> _Sent:
    def moved(time: float) -> float:
        return -1 if time < 0 else round(float(time - seconds), 3)

    end = None if episode.end is None else moved(episode.end)
    return tuple(episode.labels.items()), tuple(episode.annotations.items()), moved(episode.start), end
