"""From what was observed to a history. Alerts that have nothing to do with the drill are left out of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pagedrill.model.run.history import Alert, Audience, Delivery, Leak, Loss, Resolution, Setback
from pagedrill.model.run.circumstances import PROMPT_MARKER
from pagedrill.targets.live.history.attribution import Attribution, Blame
from pagedrill.targets.live.inject.live_site import Ground
from pagedrill.targets.live.history.notification_links import Linked, Linker
from pagedrill.targets.live.inject.identifiers import as_text
from pagedrill.targets.live.observe.observer import Observer
from pagedrill.targets.live.observe.alert_tracker import Spell
from pagedrill.targets.live.observe.stack import UNKNOWN_ROUTE, Stack
from pagedrill.targets.live.inject.active_fault import Strike


class Chronicle:
    """`zero` is the Unix time of the first fault."""

    def __init__(
        self, stack: Stack, ground: Ground, observer: Observer, strikes: Sequence[Strike], zero: float
    ) -> None:
        self._stack = stack
        self._ground = ground
        self._observer = observer
        self._strikes = strikes
        self._zero = zero
        words = ground.canary_words.union(*(strike.marks.places for strike in strikes))
        linker = Linker(observer.spells.all, words, observer.since, stack.poll + 1)
        heard = sorted(observer.heard, key=lambda pair: pair[1].notice.opened_at)
        self.notices = [linker.link(inlet, each) for inlet, each in heard]
        self._notices_about: dict[Spell, list[Linked]] = {}
        for linked in self.notices:
            for spell in dict.fromkeys(spell for _, spell in linked.about):
                self._notices_about.setdefault(spell, []).append(linked)
        spells = [*observer.spells.all, *linker.unseen]
        self.attribution = Attribution(stack, ground, observer.rulebook, strikes, spells)
        self.blames = {spell: blame for spell in spells if (blame := self.attribution.blame(spell))}
        self.echoes = [spell for spell in spells if spell.fired_at and self.attribution.is_an_echo(spell)]
        self._numbers = {spell: n for n, spell in enumerate(s for s in self.blames if s.fired_at is not None)}

    def caused_by(self, index: int) -> list[Spell]:
        return [spell for spell, blame in self.blames.items() if blame.cause == index]

    def raised_for_no_fault(self) -> list[Spell]:
        """On the drill's own fleet. Given time, each could be a false page."""
        ours = [s for s, blame in self.blames.items() if blame.cause is None and (s.predates or not blame.doubt)]
        return [spell for spell in ours if spell.name not in self._ground.site.heartbeats]

    def pending_for_no_fault(self, at: float) -> list[Spell]:
        return [spell for spell in self.raised_for_no_fault() if spell.is_still_pending(at)]

    def was_heard(self, spell: Spell) -> bool:
        return spell in self._notices_about

    def was_opened_by_the_drill(self, linked: Linked) -> bool:
        return not linked.heard.notice.joined and any(self._cause(spell) for _, spell in linked.about)

    def holds_nothing_real(self, linked: Linked) -> bool:
        """Text alone cannot show that: each alert in it must have labels that name the drill's subject."""
        notice = linked.heard.notice
        joiners = [n for n in self.notices if n.inlet is linked.inlet and n.heard.notice.joined == notice.id]
        return all(
            (strike := self._cause(spell))
            and strike.marks.names_place(as_text(mention.labels))
            # What still fires on a real node after the undo may be real.
            and not (strike.real_node and spell.ended is None)
            for each in (linked, *joiners)
            for mention, spell in each.about
        )

    def _cause(self, spell: Spell) -> Strike | None:
        cause = self.blames.get(spell, Blame()).cause
        return None if cause is None else self._strikes[cause]

    def alerts(self) -> list[Alert]:
        return [self._alert(spell) for spell in self._numbers]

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
                self._was_closed_by_hand(linked, spell, mention.cleared_at),
            )
            for linked in self.notices
            for mention, spell in linked.about
            if mention.cleared_at is not None and (number := self._numbers.get(spell)) is not None
        ]
        return list(dict.fromkeys(found))

    def _was_closed_by_hand(self, linked: Linked, spell: Spell, at: float) -> bool:
        """By the source's word, or while the alert still fired. If neither can be seen, it may have been."""
        notice, strike = linked.heard.notice, self._cause(spell)
        lasted = spell.last_seen or (strike and (strike.undone_at or math.inf)) or 0
        is_in_doubt = notice.closed_by_hand is None and not spell.last_seen
        return notice.stays_open and bool(notice.closed_by_hand or is_in_doubt or at + notice.margin < lasted)

    def leaks(self) -> list[Leak]:
        return [
            Leak(heard.receiver, heard.route, self._about(linked), heard.stand_in)
            for linked in self.notices
            if (heard := linked.heard).holds_prompt or PROMPT_MARKER in heard.notice.text.lower()
            if heard.notice.opened_at >= self._observer.since
        ]

    def _at(self, moment: float) -> float:
        return round(moment - self._zero, 1)

    def _about(self, linked: Linked) -> list[int]:
        return sorted({self._numbers[spell] for _, spell in linked.about if spell in self._numbers})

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
        )

    def _alert(self, spell: Spell) -> Alert:
        blame, rulebook = self.blames[spell], self._observer.rulebook
        rule = next(iter(rulebook.behind(spell.labels)), None)
        strike = self._cause(spell)
        source = "the customer's own alert" if strike and strike.fault.alerts else "its rule cannot be read"
        limitation = rulebook.limitation(rule, fires_when_healthy=not strike) if rule else ""
        if (
            strike
            and strike.shot.has_lead_in
            and strike.fault.within_threshold
            and (not rule or rule.query.takes_a_change)
        ):
            limitation = "the reading had to jump to its level first, which a rule on its trend can take for a fault"
        if strike and rule:
            limitation = limitation or strike.unlike_real.get(rule, "")
        assert spell.fired_at
        return Alert(
            name=spell.name or "An alert with no name",
            source=rulebook.source(rule) if rule else source,
            labels=spell.labels,
            annotations=spell.annotations,
            fired_at=self._at(spell.fired_at),
            resolved_at=spell.ended and self._at(spell.ended),
            causes=[] if blame.cause is None else [blame.cause],
            heartbeat=spell.name in self._ground.site.heartbeats,
            limitation=limitation,
            losses=list(self._losses(spell)),
            doubt=blame.doubt,
            rule_number=rulebook.number(rule) if rule else None,
        )

    def _losses(self, spell: Spell) -> Iterator[Loss]:
        """At least one, unless it reached someone."""
        notices = self._notices_about.get(spell, [])
        for linked in notices:
            if (heard := linked.heard).notice.told_at is None:
                setback, detail = heard.setback, heard.notice.untold
                if heard.notice.joined and not self._joined_the_drills_own(linked):
                    setback = "crowded_out"
                yield Loss(setback, heard.receiver, heard.route, detail, heard.audiences)
        reached = {audience for linked in notices for audience in linked.heard.audiences}
        heard_from = {linked.heard.receiver for linked in notices}
        routed_to = spell.held.receivers if spell.held else []
        # A source does not say which receiver sent to it, so only as many as there are routes account for them all.
        all_arrived = len({linked.heard.receiver for linked in notices}) >= len(routed_to)
        for receiver in routed_to:
            meant = self._stack.receivers.get(receiver)
            if receiver not in heard_from and not (all_arrived if meant is None else reached.intersection(meant)):
                yield self._held_back(spell, receiver, meant)
        if not (spell.held or notices):
            sent_on = any(other.held and other.name == spell.name for other in self._observer.spells.all)
            yield Loss("never_arrived" if self._stack.alertmanager and not sent_on else "unheard", "", "")

    def _joined_the_drills_own(self, linked: Linked) -> bool:
        first = [n for n in self.notices if n.inlet is linked.inlet and n.heard.notice.id == linked.heard.notice.joined]
        return bool(first) and all(spell in self.blames and not spell.predates for _, spell in first[0].about)

    def _held_back(self, spell: Spell, receiver: str, meant: Sequence[Audience] | None) -> Loss:
        """An alert that is held back from a receiver of unknown desks could have been for any."""
        insight = self._stack.insight
        route = insight.route_to(receiver) if insight else UNKNOWN_ROUTE
        setback: Setback
        if spell.silenced_by:
            silence = spell.silenced_by[0]
            setback, detail = "silenced", insight.silence(silence) if insight else f"the silence {silence}"
        elif spell.inhibited_by:
            source = self._observer.spells.with_fingerprint(spell.inhibited_by[0])
            setback, detail = "inhibited", source.name if source else "another alert"
            if not (source and (self._cause(source) or (insight and source in self.blames))):
                setback, detail = "crowded_out", f"{detail} inhibited it"
        elif spell.muted_by:
            setback, detail = "muted", ", ".join(spell.muted_by)
        elif known := insight and insight.why_unsent(receiver):
            setback, detail = known
        else:
            # What was sent before the drill began to listen may have gone to any desk.
            return Loss(
                "unheard", receiver, route, "", self._ground.everyone * spell.predates if meant is None else meant
            )
        return Loss(setback, receiver, route, detail, self._ground.everyone if meant is None else meant)
