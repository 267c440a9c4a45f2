"""Poll everything that can be asked, and remember what could not be. Times are Unix times."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pagedrill.canary.control_protocol import Status
from pagedrill.model.errors import Unavailable
from pagedrill.model.run.history import Audience, BlindSpot
from pagedrill.targets.live.inject.active_fault import ActiveFault
from pagedrill.targets.live.observe.alert_tracker import AlertTracker
from pagedrill.targets.live.observe.loaded_rules import LoadedRules
from pagedrill.targets.live.observe.stack import Heard, Inbox, Stack

# Looking for series and reading every rule cost the server more than listing its alerts does.
_COSTLY_POLLS = 3


class Observer:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.loaded_rules = LoadedRules(stack.prometheus.rules() if stack.prometheus else (), stack.insight)
        self.canary: Status | None = None
        self.since = time.time()
        self._asked_at: dict[object, float] = {}
        self._heard: dict[int, Sequence[Heard]] = {}
        self._current: set[int] = set()
        self._refused = [inbox.refused for inbox in stack.inboxes]
        self.episodes = AlertTracker()
        self.outages: list[BlindSpot] = []

    @property
    def heard(self) -> list[tuple[Inbox, Heard]]:
        return [(self._stack.inboxes[number], each) for number, heard in self._heard.items() for each in heard]

    @property
    def is_canary_busy(self) -> bool:
        return bool(self.canary and self.canary.faults)

    def is_current(self, inbox: Inbox) -> bool:
        """Whether its last reading succeeded."""
        return self._stack.inboxes.index(inbox) in self._current

    def take_baseline(self) -> None:
        """Whatever is there now was not caused by the drill."""
        self.since, self.episodes, self.outages = time.time(), AlertTracker(), []
        self._refused = [inbox.refused for inbox in self._stack.inboxes]
        self.poll([], everything=True, before_the_drill=True)

    def poll(
        self, active_faults: Sequence[ActiveFault], everything: bool = False, before_the_drill: bool = False
    ) -> None:
        stack = self._stack

        def is_due(what: object, period: float) -> bool:
            if due := everything or time.monotonic() - self._asked_at.get(what, -period) >= period:
                self._asked_at[what] = time.monotonic()
            return due

        # Notices first, so that the alerts in each have been seen by the end of the same poll.
        for number, inbox in enumerate(stack.inboxes):
            if is_due(number, inbox.poll):
                self._current.discard(number)
                with self._noting(inbox.audiences):
                    self._heard[number] = inbox.read(self.since)
                    self._current.add(number)
                    if inbox.refused > self._refused[number]:
                        raise Unavailable(
                            "A webhook turned away a call with the wrong token, which may have been a page."
                        )
        if is_due("alerts", stack.poll):
            self._ask(lambda: self._list_alerts(before_the_drill))
            self._ask(lambda: self._list_held_alerts(before_the_drill))
        if is_due("series", stack.poll * _COSTLY_POLLS):
            self._ask(lambda: self._look_for(active_faults))
            self._ask(lambda: self._ask_the_canary([active for active in active_faults if active.is_in]))

    def _list_alerts(self, before_the_drill: bool) -> None:
        if api := self._stack.prometheus:
            self.episodes.see_in_prometheus(api.alerts(), time.time(), before_the_drill)

    def _list_held_alerts(self, before_the_drill: bool) -> None:
        if api := self._stack.alertmanager:
            self.episodes.see_in_alertmanager(api.alerts(), time.time(), before_the_drill)

    def _look_for(self, active_faults: Sequence[ActiveFault]) -> None:
        if not (api := self._stack.prometheus):
            return
        for active in active_faults:
            if active.is_in:
                active.witness.look(api, active.injected_at or 0)
            elif active.witness.is_down:
                active.witness.look_for_recovery(api)
        if any(active.is_in for active in active_faults):
            self.loaded_rules.note_errors(api.rules())

    def _ask_the_canary(self, active_faults: Sequence[ActiveFault]) -> None:
        if not self._stack.canary:
            return
        known, self.canary = self.canary, self._stack.canary.status()
        showing = [active for active in active_faults if active.on_canary]
        if showing and (len(self.canary.faults) != len(showing) or (known and self.canary.age < known.age)):
            raise Unavailable("The canary was restarted or given other orders, so it did not show this drill alone.")
        for active in showing:
            active.witness.note_scrapes(self.canary, time.time() - (active.injected_at or 0))

    def _ask(self, question: Callable[[], None]) -> None:
        with self._noting(()):
            question()

    @contextmanager
    def _noting(self, audiences: Sequence[Audience]) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            outage = BlindSpot(str(error), "Run this again when it answers throughout.", audiences)
            self.outages += [outage] * (outage not in self.outages)
