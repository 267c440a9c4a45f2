"""Which alerts is a notice about? Those that no server showed become spells of their own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pagedrill.model.run.notices import Mention
from pagedrill.targets.live.inject.identifiers import as_text, holds, places_in
from pagedrill.targets.live.observe.alert_tracker import Key, Spell, agree
from pagedrill.targets.live.observe.stack import Heard, Inlet

_CLOCK_TOLERANCE = 60


@dataclass(frozen=True)
class Linked:
    inlet: Inlet
    heard: Heard
    about: Sequence[tuple[Mention, Spell]]


class Linker:
    """A notice can come between two polls, so a spell may be first seen up to `slack` after the notice about it."""

    def __init__(self, spells: Sequence[Spell], our_words: Collection[str], since: float, slack: float) -> None:
        self._fired = [spell for spell in spells if spell.fired_at is not None]
        self._by_labels: dict[Key, list[Spell]] = {}
        for spell in self._fired:
            self._by_labels.setdefault(frozenset(spell.labels.items()), []).append(spell)
        self._our_words = our_words
        self._since = since
        self._slack = slack
        self._unseen: dict[Key, list[Spell]] = {}

    @property
    def unseen(self) -> list[Spell]:
        return [spell for spells in self._unseen.values() for spell in spells]

    def link(self, inlet: Inlet, heard: Heard) -> Linked:
        about = [
            (mention, spell)
            for mention in heard.notice.mentions
            for spell in self._seen(mention, heard) or [self._stand_in(mention, heard)]
        ]
        return Linked(inlet, heard, about)

    def _seen(self, mention: Mention, heard: Heard) -> list[Spell]:
        notice = heard.notice
        # The text of a notice about several alerts could lend one of them another's host.
        own = as_text(mention.labels, mention.annotations)
        text = own if len(notice.mentions) > 1 and mention.labels else f"{own}\n{notice.text}"
        latest: dict[Key, Spell] = {}
        for spell in self._by_labels.get(frozenset(mention.labels.items())) or self._fired:
            in_time = spell.predates or spell.began <= notice.opened_at + notice.margin + self._slack
            if in_time and (spell.predates or notice.opened_at + notice.margin >= self._since):
                named = mention.labels["alertname"] == spell.name if "alertname" in mention.labels else None
                if (holds(text, [spell.name]) if named is None else named) and self._fits(spell, mention, text):
                    latest[frozenset(spell.labels.items())] = spell
        return list(latest.values())

    def _fits(self, spell: Spell, mention: Mention, text: str) -> bool:
        """The same name is not enough: that rule can fire for any host."""
        if not agree(mention.labels, spell.labels):
            return False
        if spell.labels.keys() <= mention.labels.keys():
            return True
        ours = [word for word in self._our_words if holds(as_text(spell.labels), [word])]
        hosts = ours or [value.split(":")[0] for value in places_in(spell.labels).values()]
        return holds(text, hosts) if hosts else not places_in(mention.labels)

    def _stand_in(self, mention: Mention, heard: Heard) -> Spell:
        notice = heard.notice
        labels = dict(mention.labels)
        annotations = dict(mention.annotations)
        if len(notice.mentions) == 1 and not annotations:
            annotations = {"text": notice.text}
        key = frozenset(labels.items() if "alertname" in labels else {"text": notice.text, **labels}.items())
        spells = self._unseen.setdefault(key, [])
        if not spells or (spells[-1].ended or notice.opened_at) < notice.opened_at:
            # A group is sent whole, with its old alerts, whenever a new one joins it.
            started = (mention.started_at or notice.opened_at) + _CLOCK_TOLERANCE
            predates = min(notice.opened_at + notice.margin, started) < self._since
            spells.append(Spell(labels, annotations, notice.opened_at, predates, fired_at=notice.opened_at))
        spells[-1].ended = spells[-1].ended or mention.cleared_at
        return spells[-1]
