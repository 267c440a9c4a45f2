"""Could the drill see each place where an alert waits before it pages: pending in a rule, and queued on a route?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pagedrill.model.run.history import Audience, Unwatched
from pagedrill.targets.live.history.alert_history import AlertHistory
from pagedrill.targets.live.observe.alert_tracker import LiveEpisode
from pagedrill.targets.live.observer import RunState


@dataclass(frozen=True)
class Visibility:
    """Finds the places on an alert's way that the drill could not watch."""

    run: RunState
    alert_history: AlertHistory

    def unwatched(self, index: int) -> Unwatched:
        if self.run.stack.lab:  # the lab's servers are the only ones
            return Unwatched()
        fault = self.run.faults[index].fault
        own = self.alert_history.raised_for_no_fault() if fault.is_a_baseline else self.alert_history.caused_by(index)
        fired = [episode for episode in own if episode.fired_at is not None]
        route = next(self._unknown_routes(fired), "")
        # An alert that is posted to Alertmanager is never pending.
        pending = "" if fault.alerts else next(self._hidden_rules(), "")
        return Unwatched(pending, route, tuple(self._unheard_pagers(fired, route_is_known=not route)))

    def _hidden_rules(self) -> Iterator[str]:
        """The control shows whether the rules that page are those that Prometheus lists."""
        loaded_rules = self.run.observer.loaded_rules
        if not self.run.stack.prometheus:
            yield "the site gives no staging.prometheus"
        if loaded_rules.is_empty:
            yield "staging.prometheus lists no alerting rule"
        for index, active in enumerate(self.run.faults):
            episodes = [] if active.fault.alerts else self.alert_history.caused_by(index)
            for episode in episodes:
                if episode.name and not loaded_rules.behind(episode.labels):
                    yield f"{episode.name} comes of a rule that staging.prometheus does not list"
            if episodes and not any(episode.in_prometheus for episode in episodes):
                yield f"staging.prometheus never listed the alert that {active.fault.summary} raised"

    def _unknown_routes(self, fired: Sequence[LiveEpisode]) -> Iterator[str]:
        listed = {episode.name for episode in self.run.observer.episodes.all if episode.held}
        for episode in fired:
            name, was_heard = episode.name or "An alert", self.alert_history.was_heard(episode)
            if not self.run.stack.alertmanager:
                yield f"{name} fired, and the site gives no staging.alertmanager"
            elif episode.held:
                receivers = episode.held.receivers
                unmapped = [receiver for receiver in receivers if receiver not in self.run.stack.receivers]
                # A source does not say which receiver sent to it, which matters unless there is only one.
                if unmapped and not (was_heard and len(receivers) == 1):
                    yield f"{name} is routed to '{unmapped[0]}', which is not under the site's `receivers`"
            elif was_heard and episode.name and episode.name not in listed:
                yield f"{name} was sent, but staging.alertmanager never listed it"

    def _unheard_pagers(self, fired: Sequence[LiveEpisode], route_is_known: bool) -> Iterator[str]:
        stack, contract = self.run.stack, self.run.live_site.contract
        receivers = [name for episode in fired if episode.held for name in episode.held.receivers]
        possible = receivers if route_is_known else stack.receivers
        reached = {audience for name in possible for audience in stack.receivers.get(name, ())}
        if not route_is_known:
            promised = [clause for clause in contract.clauses if clause.covers and "page" in clause.requires]
            reached |= {Audience(desk, "page") for clause in promised for desk in clause.desks}
        paged = [desk for desk in contract.desks if Audience(desk, "page") in reached]
        return (desk for desk in paged if not stack.hears(desk, ["page"]))
