"""Whose alert is it? A real cluster has incidents of its own, and they must neither pass a drill nor fail it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pagedrill.targets.live.inject.active_fault import XID_COUNT, ActiveFault
from pagedrill.targets.live.observe.alert_tracker import LiveEpisode
from pagedrill.targets.live.observe.identifiers import as_text, holds, places_in, words_for
from pagedrill.targets.live.observer import RunState

_ADDRESS = re.compile(r"\[?[\d.:a-f]+\]?:\d+|[\d.]+")
_XID_0 = re.compile(r"(?i)\b(?:xid|err_code)\W{0,3}0\b")
_UNREADABLE = "it names the drill's node, but not the fault, and its rule cannot be read"

# A rank, of which the highest wins, or none; and the doubt, or none.
Fit = tuple[tuple[bool, ...], str]


@dataclass(frozen=True)
class Blame:
    """The fault behind an alert. With no cause and no doubt, it is about the drill's fleet and fires anyway."""

    cause: int | None = None
    doubt: str = ""


class Attribution:
    """Puts each live alert down to one of the drill's faults, or to none."""

    def __init__(self, run: RunState, episodes: Sequence[LiveEpisode]) -> None:
        self._run = run
        self._loaded_rules = run.observer.loaded_rules
        self._episodes = episodes
        self._is_alone = run.stack.lab is not None
        fleet = run.live_site.fleet
        self._words_for_nodes = [word for node in fleet.parts("node") for word in words_for(node, fleet)]
        self._is_a_baseline = any(active.fault.is_a_baseline for active in run.faults)

    def blame(self, episode: LiveEpisode) -> Blame | None:
        """None for an alert that has nothing to do with the drill."""
        text = as_text(episode.labels, episode.annotations)
        anyway = Blame() if self._is_alone or holds(text, self._run.live_site.canary_words) else None
        if episode.name in self._run.live_site.site.heartbeats:
            return anyway
        if episode.predates:
            leftover = anyway and self._is_a_baseline and not self._is_alone
            return Blame(doubt="it was there before, and may be left from an earlier drill") if leftover else anyway
        if self.is_an_echo(episode):
            return None
        sure: dict[int, tuple[bool, ...]] = {}
        doubts = []
        margin = 0 if episode.in_prometheus or episode.held else 1  # a hosted service gives whole seconds
        for index, active in enumerate(self._run.faults):
            if active.injected_at and active.injected_at <= episode.began + margin:
                rank, doubt = self._weigh(episode, text, active)
                sure |= {index: rank} if rank else {}
                doubts += [doubt] if doubt else []
        if not sure:
            return Blame(doubt=doubts[0]) if doubts else anyway
        best = [index for index, rank in sure.items() if rank == max(sure.values())]
        if len({(self._run.faults[index].fault.id, self._run.faults[index].fault.subject) for index in best}) > 1:
            return Blame(doubt="it fits two of the drill's faults equally well")
        if self._fires_on_untouched_nodes(episode):
            return Blame(doubt="it also fired for a node that had no fault")
        return Blame(best[-1])

    def is_an_echo(self, episode: LiveEpisode) -> bool:
        """Whether it was raised by the XID 0 with which dcgmi takes a fault out."""
        echoing = [active for active in self._run.faults if active.prepared and active.prepared.undo_echoes]
        undone = [active for active in echoing if active.undone_at and episode.began > active.undone_at]
        if not undone:
            return False
        text = as_text(episode.labels, episode.annotations)
        is_of_no_code = not (episode.labels.keys() & {"xid", "err_code"})
        fits = _XID_0.search(text) or (is_of_no_code and self._loaded_rules.reads(episode.labels, [XID_COUNT]))
        return bool(fits) and any(active.identifiers.names_place(text) for active in undone)

    def would_swallow(self, episode: LiveEpisode, active: ActiveFault) -> bool:
        """Whether an alert that is there already is one that the fault could raise."""
        text, identifiers = as_text(episode.labels, episode.annotations), active.identifiers
        if not identifiers.names_place(text) or identifiers.is_about_another_part(episode.labels):
            return False
        reads = self._reads(episode, active)
        return identifiers.names_the_fault(text) if reads is None else reads

    def _is_listed(self, episode: LiveEpisode, active: ActiveFault) -> bool:
        names = self._run.stack.alert_names.get(active.fault.id, ())
        return episode.name in names if episode.name else holds(as_text(episode.annotations), names)

    def _reads(self, episode: LiveEpisode, active: ActiveFault) -> bool | None:
        if active.fault.alerts:
            posted = any(alert.labels.items() <= episode.labels.items() for alert in active.fault.alerts)
            return posted or (False if self._loaded_rules.behind(episode.labels) else None)
        if self._is_listed(episode, active):
            return True
        # A command can do what no profile describes.
        return self._loaded_rules.reads(episode.labels, active.metrics) if active.metrics or active.on_canary else None

    def _weigh(self, episode: LiveEpisode, text: str, active: ActiveFault) -> Fit:
        """How well the alert fits the fault, if it surely does; or else why that is in doubt, if it is."""
        identifiers, fault, places = active.identifiers, active.fault, places_in(episode.labels)
        is_emulated = holds(text, self._run.live_site.canary_words)
        if fault.is_a_baseline:
            return (), "" if self._is_alone or is_emulated or places else "it names no host"
        if identifiers.is_about_another_part(episode.labels):
            return (), ""
        reads = self._reads(episode, active)
        if identifiers.names_place(text):
            weigh = self._weigh_on_a_real_node if identifiers.is_real else self._weigh_in_place
            return weigh(episode, text, active, reads)
        if reads is False or holds(text, self._words_for_nodes) or (is_emulated and not active.on_canary):
            return (), ""
        # It names the rack, the job or the switch; or nothing, where nothing else can have raised it.
        if (is_emulated and reads) or self._is_alone or (not places and self._is_listed(episode, active)):
            return (False, bool(reads)), ""
        if is_emulated or not places:
            return (), "it names no host"
        names_only_addresses = all(map(_ADDRESS.fullmatch, places.values()))
        if identifiers.is_real and not identifiers.knows_its_addresses and names_only_addresses:
            return (), "it names only an address, which may be that of the drill's node"
        is_pushed = not (active.on_canary or identifiers.is_real)
        if reads and is_pushed and places.keys() <= {"instance", "exported_instance"}:
            return (), "its rule reads what the drill pushed, and it does not say for which model"
        return (), ""

    def _weigh_in_place(self, episode: LiveEpisode, text: str, active: ActiveFault, reads: bool | None) -> Fit:
        names_it = active.identifiers.names_the_fault(text)
        if reads is False:
            return (), ""
        if reads or names_it:
            subject = active.fault.subject
            names_subject = bool(subject and holds(text, words_for(subject, self._run.live_site.fleet)))
            return (True, bool(reads), names_subject, names_it), ""
        return (), _UNREADABLE

    def _weigh_on_a_real_node(self, episode: LiveEpisode, text: str, active: ActiveFault, reads: bool | None) -> Fit:
        """A real fault shows in more than the profiles know, and a real node has troubles of its own."""
        jobs = {each.signal.labels.get("job") for each in active.expected}
        if active.undone_at and episode.began > active.undone_at:
            return (), "it began on the drill's node after the undo"
        if self._is_listed(episode, active):
            return (True, True), ""
        if reads is False:
            return (), "it names the drill's node, but its rule reads other metrics than the fault should change"
        if jobs and episode.labels.get("job") not in {None, *jobs}:
            return (), "it names the drill's node, but another job"
        return ((True, bool(reads)), "") if reads or active.identifiers.names_the_fault(text) else ((), _UNREADABLE)

    def _fires_on_untouched_nodes(self, episode: LiveEpisode) -> bool:
        """The canary's other nodes show what a rule does with no fault."""
        fleet = self._run.live_site.fleet
        faults = [active.fault for active in self._run.faults]
        struck = {effect.component.node for fault in faults for effect in (*fault.effects, *fault.symptoms)}
        if not episode.name or "" in struck:  # what serves the whole cluster can show on any node
            return False
        spared = [word for node in fleet.parts("node") if node.node not in struck for word in node.own_identifiers()]
        namesakes = [each for each in self._episodes if each.name == episode.name]
        texts = [as_text(each.labels) for each in namesakes if each.fired_at and not each.predates]
        return any(holds(text, spared) and not holds(text, struck) for text in texts)
