"""Follow each alert through Prometheus and Alertmanager, poll by poll. Times are Unix times."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pagedrill.clients.alertmanager_api import HeldAlert
from pagedrill.clients.prometheus_api import ActiveAlert

Key = frozenset[tuple[str, str]]


@dataclass(eq=False)
class LiveEpisode:
    """One alert, from when it was first seen until it was gone. One that `predates` the drill was there at once."""

    labels: dict[str, str]
    annotations: dict[str, str]
    began: float
    predates: bool = False
    last_seen: float = 0
    fired_at: float | None = None
    ended: float | None = None
    in_prometheus: bool = False
    held: HeldAlert | None = None
    silenced_by: list[str] = field(default_factory=list)
    inhibited_by: list[str] = field(default_factory=list)
    muted_by: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.labels.get("alertname", "")

    def is_still_pending(self, at: float) -> bool:
        return self.fired_at is None and (self.ended is None or self.ended >= at)


def agree(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Alertmanager adds external labels, and a pager may show only some."""
    return all(other.get(name, value) == value for name, value in one.items())


class _Unpaired:
    """The alerts that only one server has shown so far. A real cluster can have thousands of one name."""

    def __init__(self, episodes: Iterable[LiveEpisode]) -> None:
        self._by_keys: dict[str, dict[frozenset[str], list[LiveEpisode]]] = {}
        self._indexes: dict[tuple[str, frozenset[str], frozenset[str]], dict[Key, LiveEpisode]] = {}
        for episode in episodes:
            if not (episode.held and episode.in_prometheus):
                self._by_keys.setdefault(episode.name, {}).setdefault(frozenset(episode.labels), []).append(episode)

    def take(self, labels: Mapping[str, str]) -> LiveEpisode | None:
        """The one that agrees on the most labels."""
        name = labels.get("alertname", "")
        alike = self._by_keys.get(name, {})
        for keys in sorted(alike, key=lambda keys: -len(keys & labels.keys())):
            shared = keys.intersection(labels)
            if (name, keys, shared) not in self._indexes:
                index = {frozenset((key, episode.labels[key]) for key in shared): episode for episode in alike[keys]}
                self._indexes[name, keys, shared] = index
            if twin := self._indexes[name, keys, shared].pop(frozenset((key, labels[key]) for key in shared), None):
                return twin
        return None


class AlertTracker:
    """Turns each poll's lists of alerts into episodes, and pairs Prometheus's alerts with Alertmanager's."""

    def __init__(self) -> None:
        self.all: list[LiveEpisode] = []
        self._in_prometheus: dict[Key, LiveEpisode] = {}
        self._in_alertmanager: dict[str, LiveEpisode] = {}
        self._by_fingerprint: dict[str, LiveEpisode] = {}

    def with_fingerprint(self, fingerprint: str) -> LiveEpisode | None:
        return self._by_fingerprint.get(fingerprint)

    def see_in_prometheus(self, alerts: Sequence[ActiveAlert], now: float) -> None:
        present, twins = {}, _Unpaired(self._in_alertmanager.values())
        for alert in alerts:
            key = frozenset(alert.labels.items())
            episode = self._in_prometheus.get(key) or twins.take(alert.labels)
            episode = present[key] = episode or self._new(alert.labels, now)
            episode.in_prometheus, episode.last_seen, episode.annotations = True, now, alert.annotations
            if alert.is_firing and episode.fired_at is None:
                episode.fired_at = now
        for key in self._in_prometheus.keys() - present.keys():
            self._in_prometheus[key].ended = now
        self._in_prometheus = present

    def see_in_alertmanager(self, alerts: Sequence[HeldAlert], now: float) -> None:
        present, twins = {}, _Unpaired(self._in_prometheus.values())
        for alert in alerts:
            known = self._in_alertmanager.get(alert.fingerprint)
            # Alertmanager may never see the break between two episodes that follow closely.
            episode = known if known and known.ended is None else twins.take(alert.labels) or known
            episode = present[alert.fingerprint] = episode or self._new(alert.labels, now)
            self._by_fingerprint[alert.fingerprint] = episode
            episode.held, episode.labels, episode.annotations = alert, alert.labels, alert.annotations
            episode.fired_at = episode.fired_at or now
            episode.last_seen = episode.last_seen if episode.in_prometheus else now
            episode.silenced_by = alert.silenced_by or episode.silenced_by
            episode.inhibited_by = alert.inhibited_by or episode.inhibited_by
            episode.muted_by = alert.muted_by or episode.muted_by
        for fingerprint in self._in_alertmanager.keys() - present.keys():
            if not (gone := self._in_alertmanager[fingerprint]).in_prometheus:
                gone.ended = now
        self._in_alertmanager = present

    def _new(self, labels: dict[str, str], now: float) -> LiveEpisode:
        self.all.append(LiveEpisode(labels, {}, now))
        return self.all[-1]
