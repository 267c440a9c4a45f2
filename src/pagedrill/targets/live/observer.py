"""Poll everything that can be asked, and remember what could not be. Times are Unix times."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pagedrill.canary.control_protocol import CanaryClient, Status
from pagedrill.clients.prometheus_api import PrometheusApi
from pagedrill.model.errors import Unavailable
from pagedrill.model.run.history import Audience, BlindSpot
from pagedrill.targets.live.inject.active_fault import ActiveFault
from pagedrill.targets.live.live_site import LiveSite
from pagedrill.targets.live.observe.alert_tracker import AlertTracker
from pagedrill.targets.live.observe.loaded_rules import LoadedRules
from pagedrill.targets.live.observe.stack import Inbox, ReceivedNotice, Stack

log = logging.getLogger(__name__)

# Looking for series and reading every rule cost the server more than listing its alerts does.
_COSTLY_POLLS = 3
_TURNED_AWAY = "A webhook turned away a call with the wrong token, which may have been a page."


class Observer:
    """Keeps what a stack's inboxes, alerts, series and canary have shown, and the `outages` of each."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.loaded_rules = LoadedRules(stack.prometheus.rules() if stack.prometheus else (), stack.lab)
        self.canary: Status | None = None
        self.since = time.time()
        self._asked_at: dict[object, float] = {}
        self._heard: dict[int, Sequence[ReceivedNotice]] = {}
        self._current: set[int] = set()
        self._refused = [inbox.refused for inbox in stack.inboxes]
        self.episodes = AlertTracker()
        self.outages: list[BlindSpot] = []

    @property
    def heard(self) -> list[tuple[Inbox, ReceivedNotice]]:
        return [(self._stack.inboxes[number], each) for number, heard in self._heard.items() for each in heard]

    def is_current(self, inbox: Inbox) -> bool:
        """Whether its last reading succeeded."""
        return self._stack.inboxes.index(inbox) in self._current

    def take_baseline(self) -> None:
        """Whatever is there now was not caused by the drill."""
        self.since, self.episodes, self.outages = time.time(), AlertTracker(), []
        self._refused = [inbox.refused for inbox in self._stack.inboxes]
        self.poll([], everything=True)
        for episode in self.episodes.all:
            episode.predates = True

    def poll(self, active_faults: Sequence[ActiveFault], everything: bool = False) -> None:
        """Ask each service whose turn it is; or with `everything`, all of them."""
        stack = self._stack

        def is_due(what: object, period: float) -> bool:
            if due := everything or time.monotonic() - self._asked_at.get(what, -period) >= period:
                self._asked_at[what] = time.monotonic()
            return due

        # Notices first, so that the alerts in each have been seen by the end of the same poll.
        for number, inbox in enumerate(stack.inboxes):
            if is_due(number, inbox.poll):
                self._current.discard(number)
                with self._noting_outage(inbox.audiences):
                    self._heard[number] = inbox.read(self.since)
                    self._current.add(number)
                    if inbox.refused > self._refused[number]:
                        raise Unavailable(_TURNED_AWAY)
        if is_due("alerts", stack.poll):
            if stack.prometheus:
                with self._noting_outage():
                    self.episodes.see_in_prometheus(stack.prometheus.alerts(), time.time())
            if stack.alertmanager:
                with self._noting_outage():
                    self.episodes.see_in_alertmanager(stack.alertmanager.alerts(), time.time())
        if is_due("series", stack.poll * _COSTLY_POLLS):
            if stack.prometheus:
                with self._noting_outage():
                    self._look_for(stack.prometheus, active_faults)
            if stack.canary:
                with self._noting_outage():
                    self._ask_the_canary(stack.canary, active_faults)

    def _look_for(self, api: PrometheusApi, active_faults: Sequence[ActiveFault]) -> None:
        for active in active_faults:
            if active.is_in:
                active.witness.look(api, active.injected_at or 0)
            elif active.witness.is_down:
                active.witness.look_for_recovery(api)
        if any(active.is_in for active in active_faults):
            self.loaded_rules.note_errors(api.rules())

    def _ask_the_canary(self, client: CanaryClient, active_faults: Sequence[ActiveFault]) -> None:
        known, self.canary = self.canary, client.status()
        showing = [active for active in active_faults if active.is_in and active.on_canary]
        if showing and (len(self.canary.faults) != len(showing) or (known and self.canary.age < known.age)):
            raise Unavailable("The canary was restarted or given other orders, so it did not show this drill alone.")
        for active in showing:
            active.witness.note_scrapes(self.canary, time.time() - (active.injected_at or 0))

    @contextmanager
    def _noting_outage(self, audiences: Sequence[Audience] = ()) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            log.debug("A poll failed: %s", error)
            outage = BlindSpot(str(error), "Run this again when it answers throughout.", audiences)
            if outage not in self.outages:
                self.outages.append(outage)


@dataclass
class RunState:
    """A live fault run so far. `faults` grows as controls go in, and `zero` is the Unix time of the first fault."""

    stack: Stack
    live_site: LiveSite
    observer: Observer
    faults: list[ActiveFault]
    zero: float
