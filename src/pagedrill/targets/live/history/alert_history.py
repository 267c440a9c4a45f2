"""From what was observed to a history. Alerts that have nothing to do with the drill are left out of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pagedrill.model.faults.circumstances import PROMPT_MARKER
from pagedrill.model.run.history import Alert, Audience, Delivery, Leak, Loss, Resolution, Setback
from pagedrill.targets.live.history.attribution import Attribution, Blame
from pagedrill.targets.live.history.notification_links import Linked, Linker
from pagedrill.targets.live.inject.active_fault import ActiveFault
from pagedrill.targets.live.observe.alert_tracker import LiveEpisode
from pagedrill.targets.live.observe.identifiers import as_text
from pagedrill.targets.live.observe.stack import UNKNOWN_ROUTE
from pagedrill.targets.live.observer import RunState


class AlertHistory:
    """The alerts and notifications of a live fault run."""

    def __init__(self, run: RunState) -> None:
        self._run = run
        observer = run.observer
        words = run.live_site.canary_words.union(*(active.identifiers.places for active in run.faults))
        linker = Linker(observer.episodes.all, words, observer.since, run.stack.poll + 1)
        heard = sorted(observer.heard, key=lambda pair: pair[1].notice.opened_at)
        self.notices = [linker.link(inbox, each) for inbox, each in heard]
        self._notices_about: dict[LiveEpisode, list[Linked]] = {}
        for linked in self.notices:
            for episode in dict.fromkeys(episode for _, episode in linked.about):
                self._notices_about.setdefault(episode, []).append(linked)
        episodes = [*observer.episodes.all, *linker.unlisted]
        self.attribution = Attribution(run, episodes)
        self.blames = {episode: blame for episode in episodes if (blame := self.attribution.blame(episode))}
        self.echoes = [episode for episode in episodes if episode.fired_at and self.attribution.is_an_echo(episode)]
        self._numbers = {episode: n for n, episode in enumerate(s for s in self.blames if s.fired_at is not None)}

    def caused_by(self, index: int) -> list[LiveEpisode]:
        return [episode for episode, blame in self.blames.items() if blame.cause == index]

    def raised_for_no_fault(self) -> list[LiveEpisode]:
        """On the drill's own fleet. Given time, each could be a false page."""
        ours = [s for s, blame in self.blames.items() if blame.cause is None and (s.predates or not blame.doubt)]
        return [episode for episode in ours if episode.name not in self._run.live_site.site.heartbeats]

    def pending_for_no_fault(self, at: float) -> list[LiveEpisode]:
        return [episode for episode in self.raised_for_no_fault() if episode.is_still_pending(at)]

    def was_heard(self, episode: LiveEpisode) -> bool:
        return episode in self._notices_about

    def was_opened_by_the_drill(self, linked: Linked) -> bool:
        return not linked.heard.notice.joined and any(self._cause(episode) for _, episode in linked.about)

    def holds_nothing_real(self, linked: Linked) -> bool:
        """Text alone cannot show that: each alert in it must have labels that name the drill's subject."""
        notice = linked.heard.notice
        joiners = [n for n in self.notices if n.inbox is linked.inbox and n.heard.notice.joined == notice.id]
        return all(
            (active := self._cause(episode))
            and active.identifiers.names_place(as_text(mention.labels))
            # What still fires on a real node after the undo may be real.
            and not (active.real_node and episode.ended is None)
            for each in (linked, *joiners)
            for mention, episode in each.about
        )

    def _cause(self, episode: LiveEpisode) -> ActiveFault | None:
        cause = self.blames.get(episode, Blame()).cause
        return None if cause is None else self._run.faults[cause]

    def alerts(self) -> list[Alert]:
        return [self._alert(episode) for episode in self._numbers]

    def deliveries(self) -> list[Delivery]:
        told = [(linked, linked.heard.notice.told_at) for linked in self.notices]
        deliveries = [self._delivery(linked, at) for linked, at in told if at is not None and self._about(linked)]
        return sorted(deliveries, key=lambda delivery: delivery.at)

    def resolutions(self) -> list[Resolution]:
        found = [
            Resolution(
                self._at(mention.cleared_at),
                linked.heard.receiver,
                (number,),
                tuple(linked.heard.audiences),
                self._was_closed_by_hand(linked, episode, mention.cleared_at),
            )
            for linked in self.notices
            for mention, episode in linked.about
            if mention.cleared_at is not None and (number := self._numbers.get(episode)) is not None
        ]
        return list(dict.fromkeys(found))

    def _was_closed_by_hand(self, linked: Linked, episode: LiveEpisode, at: float) -> bool:
        """By the source's word, or while the alert still fired. If neither can be seen, it may have been."""
        notice, active = linked.heard.notice, self._cause(episode)
        lasted = episode.last_seen or (active and (active.undone_at or math.inf)) or 0
        is_in_doubt = notice.closed_by_hand is None and not episode.last_seen
        return notice.stays_open and bool(notice.closed_by_hand or is_in_doubt or at + notice.margin < lasted)

    def leaks(self) -> list[Leak]:
        return [
            Leak(heard.receiver, heard.route, self._about(linked), heard.stand_in)
            for linked in self.notices
            if (heard := linked.heard).holds_prompt or PROMPT_MARKER in heard.notice.text.lower()
            if heard.notice.opened_at >= self._run.observer.since
        ]

    def _at(self, moment: float) -> float:
        return round(moment - self._run.zero, 1)

    def _about(self, linked: Linked) -> list[int]:
        return sorted({self._numbers[episode] for _, episode in linked.about if episode in self._numbers})

    def _delivery(self, linked: Linked, told_at: float) -> Delivery:
        heard, response = linked.heard, linked.heard.notice.response
        if response:
            times = [moment and self._at(moment) for moment in (response.acknowledged_at, response.escalated_at)]
            response = replace(response, acknowledged_at=times[0], escalated_at=times[1])
        return Delivery(
            at=self._at(told_at),
            receiver=heard.receiver,
            integration=heard.integration,
            route=heard.route,
            alerts=self._about(linked),
            text=heard.notice.text,
            audiences=heard.audiences,
            stand_in=heard.stand_in,
            text_is_faithful=heard.text_is_faithful,
            margin=heard.notice.margin,
            response=response,
            measured=True,
        )

    def _alert(self, episode: LiveEpisode) -> Alert:
        blame, loaded_rules = self.blames[episode], self._run.observer.loaded_rules
        rule = next(iter(loaded_rules.behind(episode.labels)), None)
        active = self._cause(episode)
        source = "the customer's own alert" if active and active.fault.alerts else "its rule cannot be read"
        limitation = loaded_rules.limitation(rule, fires_when_healthy=not active) if rule else ""
        has_jumped = active and active.timed.has_lead_in and active.fault.within_threshold
        if has_jumped and (not rule or rule.query.takes_a_change):
            limitation = "the reading had to jump to its level first, which a rule on its trend can take for a fault"
        if active and rule:
            limitation = limitation or active.unlike_real.get(rule, "")
        assert episode.fired_at
        return Alert(
            name=episode.name or "An alert with no name",
            source=loaded_rules.source(rule) if rule else source,
            labels=episode.labels,
            annotations=episode.annotations,
            fired_at=self._at(episode.fired_at),
            resolved_at=episode.ended and self._at(episode.ended),
            causes=[] if blame.cause is None else [blame.cause],
            heartbeat=episode.name in self._run.live_site.site.heartbeats,
            limitation=limitation,
            losses=list(self._losses(episode)),
            doubt=blame.doubt,
            rule_number=loaded_rules.number(rule) if rule else None,
        )

    def _losses(self, episode: LiveEpisode) -> Iterator[Loss]:
        """At least one, unless it reached someone."""
        notices = self._notices_about.get(episode, [])
        for linked in notices:
            if (heard := linked.heard).notice.told_at is None:
                setback, detail = heard.setback, heard.notice.untold
                if heard.notice.joined and not self._joined_the_drills_own(linked):
                    setback = "crowded_out"
                yield Loss(setback, heard.receiver, heard.route, detail, heard.audiences)
        reached = {audience for linked in notices for audience in linked.heard.audiences}
        heard_from = {linked.heard.receiver for linked in notices}
        routed_to = episode.held.receivers if episode.held else []
        # A source does not say which receiver sent to it, so only as many as there are routes account for them all.
        all_arrived = len(heard_from) >= len(routed_to)
        for receiver in routed_to:
            meant = self._run.stack.receivers.get(receiver)
            if receiver not in heard_from and not (all_arrived if meant is None else reached.intersection(meant)):
                yield self._held_back(episode, receiver, meant)
        if not (episode.held or notices):
            sent_on = any(other.held and other.name == episode.name for other in self._run.observer.episodes.all)
            yield Loss("never_arrived" if self._run.stack.alertmanager and not sent_on else "unheard", "", "")

    def _joined_the_drills_own(self, linked: Linked) -> bool:
        first = [n for n in self.notices if n.inbox is linked.inbox and n.heard.notice.id == linked.heard.notice.joined]
        return bool(first) and all(episode in self.blames and not episode.predates for _, episode in first[0].about)

    def _held_back(self, episode: LiveEpisode, receiver: str, meant: Sequence[Audience] | None) -> Loss:
        """An alert that is held back from a receiver of unknown desks could have been for any."""
        lab = self._run.stack.lab
        route = lab.route_to(receiver) if lab else UNKNOWN_ROUTE
        setback: Setback
        if episode.silenced_by:
            silence = episode.silenced_by[0]
            setback, detail = "silenced", lab.silence(silence) if lab else f"the silence {silence}"
        elif episode.inhibited_by:
            source = self._run.observer.episodes.with_fingerprint(episode.inhibited_by[0])
            setback, detail = "inhibited", source.name if source else "another alert"
            if not (source and (self._cause(source) or (lab and source in self.blames))):
                setback, detail = "crowded_out", f"{detail} inhibited it"
        elif episode.muted_by:
            setback, detail = "muted", ", ".join(episode.muted_by)
        elif known := lab and lab.why_unsent(receiver):
            setback, detail = known
        else:
            # What was sent before the drill began to listen may have gone to any desk.
            anyone = self._run.live_site.everyone if episode.predates else ()
            return Loss("unheard", receiver, route, "", anyone if meant is None else meant)
        return Loss(setback, receiver, route, detail, self._run.live_site.everyone if meant is None else meant)
