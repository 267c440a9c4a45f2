"""Follow each alert through Prometheus and Alertmanager, poll by poll. Times are Unix times."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pagedrill.clients.alertmanager_api import HeldAlert
from pagedrill.clients.prometheus_api import ActiveAlert

Key = frozenset[tuple[str, str]]


@dataclass(eq=False)
class Spell:
    """One alert, from when it was first seen until it was gone. One that `predates` the drill was there at once."""

    labels: dict[str, str]
    annotations: dict[str, str]
    began: float
    predates: bool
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

    def __init__(self, spells: Iterable[Spell]) -> None:
        self._by_shape: dict[str, dict[frozenset[str], list[Spell]]] = {}
        self._indexes: dict[tuple[str, frozenset[str], frozenset[str]], dict[Key, Spell]] = {}
        for spell in spells:
            if not (spell.held and spell.in_prometheus):
                self._by_shape.setdefault(spell.name, {}).setdefault(frozenset(spell.labels), []).append(spell)

    def take(self, labels: Mapping[str, str]) -> Spell | None:
        """The one that agrees on the most labels."""
        name = labels.get("alertname", "")
        shapes = self._by_shape.get(name, {})
        for shape in sorted(shapes, key=lambda shape: -len(shape & labels.keys())):
            shared = shape.intersection(labels)
            if (name, shape, shared) not in self._indexes:
                index = {frozenset((key, spell.labels[key]) for key in shared): spell for spell in shapes[shape]}
                self._indexes[name, shape, shared] = index
            if twin := self._indexes[name, shape, shared].pop(frozenset((key, labels[key]) for key in shared), None):
                return twin
        return None


class Spells:
    def __init__(self) -> None:
        self.all: list[Spell] = []
        self._in_prometheus: dict[Key, Spell] = {}
        self._in_alertmanager: dict[str, Spell] = {}
        self._by_fingerprint: dict[str, Spell] = {}

    def with_fingerprint(self, fingerprint: str) -> Spell | None:
        return self._by_fingerprint.get(fingerprint)

    def see_in_prometheus(self, alerts: Sequence[ActiveAlert], now: float, before_the_drill: bool) -> None:
        present, twins = {}, _Unpaired(self._in_alertmanager.values())
        for alert in alerts:
            key = frozenset(alert.labels.items())
            spell = self._in_prometheus.get(key) or twins.take(alert.labels)
            spell = present[key] = spell or self._new(alert.labels, now, before_the_drill)
            spell.in_prometheus, spell.last_seen, spell.annotations = True, now, alert.annotations
            if alert.is_firing and spell.fired_at is None:
                spell.fired_at = now
        for key in self._in_prometheus.keys() - present.keys():
            self._in_prometheus[key].ended = now
        self._in_prometheus = present

    def see_in_alertmanager(self, alerts: Sequence[HeldAlert], now: float, before_the_drill: bool) -> None:
        present, twins = {}, _Unpaired(self._in_prometheus.values())
        for alert in alerts:
            known = self._in_alertmanager.get(alert.fingerprint)
            # Alertmanager may never see the break between two spells that follow closely.
            spell = known if known and known.ended is None else twins.take(alert.labels) or known
            spell = present[alert.fingerprint] = spell or self._new(alert.labels, now, before_the_drill)
            self._by_fingerprint[alert.fingerprint] = spell
            spell.held, spell.labels, spell.annotations = alert, alert.labels, alert.annotations
            spell.fired_at = spell.fired_at or now
            spell.last_seen = spell.last_seen if spell.in_prometheus else now
            spell.silenced_by = alert.silenced_by or spell.silenced_by
            spell.inhibited_by = alert.inhibited_by or spell.inhibited_by
            spell.muted_by = alert.muted_by or spell.muted_by
        for fingerprint in self._in_alertmanager.keys() - present.keys():
            if not (gone := self._in_alertmanager[fingerprint]).in_prometheus:
                gone.ended = now
        self._in_alertmanager = present

    def _new(self, labels: dict[str, str], now: float, predates: bool) -> Spell:
        self.all.append(Spell(labels, {}, now, predates))
        return self.all[-1]
