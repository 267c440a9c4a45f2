"""Could the drill see each place where an alert waits before it pages: pending in a rule, and queued on a route?"""

from collections.abc import Iterator, Sequence

from pagedrill.model.run.history import Audience
from pagedrill.model.run.unwatched import Unwatched
from pagedrill.targets.live.history.alert_history import Chronicle
from pagedrill.targets.live.inject.live_site import Ground
from pagedrill.targets.live.observe.observer import Observer
from pagedrill.targets.live.observe.alert_tracker import Spell
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.live.inject.active_fault import Strike


class Visibility:
    def __init__(
        self, stack: Stack, ground: Ground, observer: Observer, chronicle: Chronicle, strikes: Sequence[Strike]
    ) -> None:
        self._stack = stack
        self._ground = ground
        self._observer = observer
        self._chronicle = chronicle
        self._strikes = strikes

    def unwatched(self, index: int) -> Unwatched:
        if self._stack.insight:  # the lab's servers are the only ones
            return Unwatched()
        fault = self._strikes[index].fault
        own = self._chronicle.raised_for_no_fault() if fault.is_a_baseline else self._chronicle.caused_by(index)
        fired = [spell for spell in own if spell.fired_at is not None]
        route = next(self._unknown_routes(fired), "")
        # An alert that is posted to Alertmanager is never pending.
        pending = "" if fault.alerts else next(self._hidden_rules(), "")
        return Unwatched(pending, route, tuple(self._unheard_pagers(fired, route_is_known=not route)))

    def _hidden_rules(self) -> Iterator[str]:
        """The control shows whether the rules that page are those that Prometheus lists."""
        rulebook = self._observer.rulebook
        if not self._stack.prometheus:
            yield "the site gives no staging.prometheus"
        if rulebook.is_empty:
            yield "staging.prometheus lists no alerting rule"
        for index, strike in enumerate(self._strikes):
            spells = [] if strike.fault.alerts else self._chronicle.caused_by(index)
            for spell in spells:
                if spell.name and not rulebook.behind(spell.labels):
                    yield f"{spell.name} comes of a rule that staging.prometheus does not list"
            if spells and not any(spell.in_prometheus for spell in spells):
                yield f"staging.prometheus never listed the alert that {strike.fault.summary} raised"

    def _unknown_routes(self, fired: Sequence[Spell]) -> Iterator[str]:
        listed = {spell.name for spell in self._observer.spells.all if spell.held}
        for spell in fired:
            name, was_heard = spell.name or "An alert", self._chronicle.was_heard(spell)
            if not self._stack.alertmanager:
                yield f"{name} fired, and the site gives no staging.alertmanager"
            elif spell.held:
                receivers = spell.held.receivers
                unmapped = [receiver for receiver in receivers if receiver not in self._stack.receivers]
                # A source does not say which receiver sent to it, which matters unless there is only one.
                if unmapped and not (was_heard and len(receivers) == 1):
                    yield f"{name} is routed to '{unmapped[0]}', which is not under the site's `receivers`"
            elif was_heard and spell.name and spell.name not in listed:
                yield f"{name} was sent, but staging.alertmanager never listed it"

    def _unheard_pagers(self, fired: Sequence[Spell], route_is_known: bool) -> Iterator[str]:
        stack, contract = self._stack, self._ground.contract
        receivers = [name for spell in fired if spell.held for name in spell.held.receivers]
        reached = {each for name in (receivers if route_is_known else stack.receivers) for each in self._whom(name)}
        if not route_is_known:
            promised = [clause for clause in contract.clauses if clause.covers and "page" in clause.requires]
            reached |= {Audience(desk, "page") for clause in promised for desk in clause.desks}
        return (
            desk for desk in contract.desks if Audience(desk, "page") in reached and not stack.hears(desk, ["page"])
        )

    def _whom(self, receiver: str) -> Sequence[Audience]:
        return self._stack.receivers.get(receiver, ())
