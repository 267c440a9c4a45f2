"""Whose alert is it? A real cluster has incidents of its own, and they must neither pass a drill nor fail it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pagedrill.targets.live.inject.live_site import Ground
from pagedrill.targets.live.inject.identifiers import as_text, holds, places_in, words_for
from pagedrill.targets.live.observe.loaded_rules import Rulebook
from pagedrill.targets.live.observe.alert_tracker import Spell
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.live.inject.active_fault import XID_COUNT, Strike

_ADDRESS = re.compile(r"\[?[\d.:a-f]+\]?:\d+|[\d.]+")
_XID_0 = re.compile(r"(?i)\b(?:xid|err_code)\W{0,3}0\b")
_UNREADABLE = "it names the drill's node, but not the fault, and its rule cannot be read"

# A rank, of which the highest wins, or none; and the doubt, or none.
Fit = tuple[tuple[bool, ...], str]


@dataclass(frozen=True)
class Blame:
    """With no cause and no doubt, the alert is about the drill's own fleet and would have fired anyway."""

    cause: int | None = None
    doubt: str = ""


class Attribution:
    def __init__(
        self, stack: Stack, ground: Ground, rulebook: Rulebook, strikes: Sequence[Strike], spells: Sequence[Spell]
    ) -> None:
        self._stack = stack
        self._ground = ground
        self._rulebook = rulebook
        self._strikes = strikes
        self._spells = spells
        self._is_alone = stack.insight is not None
        self._words_for_nodes = [word for node in ground.fleet.parts("node") for word in words_for(node, ground.fleet)]
        self._is_a_baseline = any(strike.fault.is_a_baseline for strike in strikes)

    def blame(self, spell: Spell) -> Blame | None:
        """None for an alert that has nothing to do with the drill."""
        text = as_text(spell.labels, spell.annotations)
        anyway = Blame() if self._is_alone or holds(text, self._ground.canary_words) else None
        if spell.name in self._ground.site.heartbeats:
            return anyway
        if spell.predates:
            leftover = anyway and self._is_a_baseline and not self._is_alone
            return Blame(doubt="it was there before, and may be left from an earlier drill") if leftover else anyway
        if self.is_an_echo(spell):
            return None
        sure: dict[int, tuple[bool, ...]] = {}
        doubts = []
        for index, strike in enumerate(self._strikes):
            if strike.injected_at and strike.injected_at <= spell.began + self._margin(spell):
                rank, doubt = self._weigh(spell, text, strike)
                sure |= {index: rank} if rank else {}
                doubts += [doubt] * bool(doubt)
        if not sure:
            return Blame(doubt=doubts[0]) if doubts else anyway
        best = [index for index, rank in sure.items() if rank == max(sure.values())]
        if len({(self._strikes[index].fault.id, self._strikes[index].fault.subject) for index in best}) > 1:
            return Blame(doubt="it fits two of the drill's faults equally well")
        if self._fires_on_untouched_nodes(spell):
            return Blame(doubt="it also fired for a node that had no fault")
        return Blame(best[-1])

    def is_an_echo(self, spell: Spell) -> bool:
        """Whether it was raised by the XID 0 with which dcgmi takes a fault out."""
        undone = [
            s for s in self._strikes if s.armed and s.armed.undo_echoes and s.undone_at and spell.began > s.undone_at
        ]
        if not undone:
            return False
        text = as_text(spell.labels, spell.annotations)
        is_of_no_code = not (spell.labels.keys() & {"xid", "err_code"})
        fits = _XID_0.search(text) or (is_of_no_code and self._rulebook.reads(spell.labels, [XID_COUNT]))
        return bool(fits) and any(strike.marks.names_place(text) for strike in undone)

    def would_swallow(self, spell: Spell, strike: Strike) -> bool:
        """Whether an alert that is there already is one that the fault could raise."""
        text, marks = as_text(spell.labels, spell.annotations), strike.marks
        if not marks.names_place(text) or marks.is_about_another_part(spell.labels):
            return False
        reads = self._reads(spell, strike)
        return marks.names_the_fault(text) if reads is None else reads

    def _is_listed(self, spell: Spell, strike: Strike) -> bool:
        names = self._stack.alert_names.get(strike.fault.id, ())
        return spell.name in names if spell.name else holds(as_text(spell.annotations), names)

    def _reads(self, spell: Spell, strike: Strike) -> bool | None:
        if strike.fault.alerts:
            posted = any(alert.labels.items() <= spell.labels.items() for alert in strike.fault.alerts)
            return posted or (False if self._rulebook.behind(spell.labels) else None)
        if self._is_listed(spell, strike):
            return True
        # A command can do what no profile describes.
        return self._rulebook.reads(spell.labels, strike.metrics) if strike.metrics or strike.on_canary else None

    def _weigh(self, spell: Spell, text: str, strike: Strike) -> Fit:
        """How well the alert fits the fault, if it surely does; or else why that is in doubt, if it is."""
        marks, fault, places = strike.marks, strike.fault, places_in(spell.labels)
        is_emulated = holds(text, self._ground.canary_words)
        if fault.is_a_baseline:
            return (), "" if self._is_alone or is_emulated or places else "it names no host"
        if marks.is_about_another_part(spell.labels):
            return (), ""
        reads = self._reads(spell, strike)
        if marks.names_place(text):
            return (self._weigh_on_a_real_node if marks.is_real else self._weigh_in_place)(spell, text, strike, reads)
        if reads is False or holds(text, self._words_for_nodes) or (is_emulated and not strike.on_canary):
            return (), ""
        # It names the rack, the job or the switch; or nothing, where nothing else can have raised it.
        if (is_emulated and reads) or self._is_alone or (not places and self._is_listed(spell, strike)):
            return (False, bool(reads)), ""
        if is_emulated or not places:
            return (), "it names no host"
        if marks.is_real and not marks.knows_its_addresses and all(map(_ADDRESS.fullmatch, places.values())):
            return (), "it names only an address, which may be that of the drill's node"
        if reads and not (strike.on_canary or marks.is_real) and places.keys() <= {"instance", "exported_instance"}:
            return (), "its rule reads what the drill pushed, and it does not say for which model"
        return (), ""

    def _weigh_in_place(self, spell: Spell, text: str, strike: Strike, reads: bool | None) -> Fit:
        names_it = strike.marks.names_the_fault(text)
        if reads is False:
            return (), ""
        if reads or names_it:
            subject = strike.fault.subject
            names_subject = bool(subject and holds(text, words_for(subject, self._ground.fleet)))
            return (True, bool(reads), names_subject, names_it), ""
        return (), _UNREADABLE

    def _weigh_on_a_real_node(self, spell: Spell, text: str, strike: Strike, reads: bool | None) -> Fit:
        """A real fault shows in more than the profiles know, and a real node has troubles of its own."""
        jobs = {each.signal.labels.get("job") for each in strike.expected}
        if strike.undone_at and spell.began > strike.undone_at:
            return (), "it began on the drill's node after the undo"
        if self._is_listed(spell, strike):
            return (True, True), ""
        if reads is False:
            return (), "it names the drill's node, but its rule reads other metrics than the fault should change"
        if jobs and spell.labels.get("job") not in {None, *jobs}:
            return (), "it names the drill's node, but another job"
        return ((True, bool(reads)), "") if reads or strike.marks.names_the_fault(text) else ((), _UNREADABLE)

    def _fires_on_untouched_nodes(self, spell: Spell) -> bool:
        """The canary's other nodes show what a rule does with no fault."""
        fleet = self._ground.fleet
        struck = {e.component.node for strike in self._strikes for e in (*strike.fault.effects, *strike.fault.symptoms)}
        if not spell.name or "" in struck:  # what serves the whole cluster can show on any node
            return False
        spared = [word for node in fleet.parts("node") if node.node not in struck for word in node.own_identifiers()]
        return any(
            other.name == spell.name and other.fired_at and not other.predates and holds(as_text(other.labels), spared)
            for other in self._spells
            if not holds(as_text(other.labels), struck)
        )

    def _margin(self, spell: Spell) -> float:
        """A hosted service gives whole seconds."""
        return 0 if spell.in_prometheus or spell.held else 1
