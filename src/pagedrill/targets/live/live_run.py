"""One live fault run: wait for a clean baseline, inject, watch, send controls, undo, and wait for the resolution."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from pagedrill.injection.interruptions import uninterrupted
from pagedrill.judge.blind_spots import unheard
from pagedrill.judge.paging import deliveries_to
from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.errors import DrillError, NotSteady, Unavailable, Unreproducible
from pagedrill.model.run.history import History
from pagedrill.model.run.plan import Control, ExpectedNotification, ExpectedQuiet
from pagedrill.targets.live.baseline import reasons_to_wait
from pagedrill.targets.live.history.alert_history import AlertHistory
from pagedrill.targets.live.history.builder import HistoryBuilder
from pagedrill.targets.live.inject.active_fault import ActiveFault
from pagedrill.targets.live.inject.schedule import Schedule
from pagedrill.targets.live.live_site import LiveSite
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.live.observer import Observer, RunState
from pagedrill.targets.live.stop_conditions import StopConditions

# The phase, any detail of it, and the seconds that this fault run is likely still to take.
Report = Callable[[str, str, float], None]

_TICK = 0.5


class LiveRun:
    """Carries out one schedule on a running stack, and gives its history."""

    def __init__(self, stack: Stack, live_site: LiveSite, schedule: Schedule, report: Report) -> None:
        self._stack = stack
        self._schedule = schedule
        self._report = report
        self._stop = StopConditions(stack, schedule)
        self._observer = Observer(stack)
        self.loaded_rules = self._observer.loaded_rules
        activate = partial(ActiveFault, stack, live_site, self.loaded_rules)
        span = schedule.most - schedule.begins
        self._active_faults = [activate(timed, span, schedule.prompt_label) for timed in schedule.timed_faults]
        self._background = [activate(schedule.background, 1)] if schedule.background else []
        self._controls = [(control, activate(timed, control.watch)) for control, timed in schedule.controls]
        self._state = RunState(stack, live_site, self._observer, self._active_faults, time.time())
        self._builder = HistoryBuilder(self._state, schedule)

    def run(self) -> History:
        self._refuse_if_no_source()
        self._await_steady([*self._active_faults, *(active for _, active in self._controls[:1])])
        for active in self._all_faults:
            active.arm(self._schedule.longest)
        try:
            self._inject_and_watch()
            self._run_controls()
            self._observer.poll(self._all_faults, everything=True)
            self._builder.stop_watching()
        except BaseException:
            # An undo that fails stays in the journal. It must not hide a Ctrl-C, or the run would go on injecting.
            with suppress(Unreproducible):
                self._undo_everything()
            raise
        self._undo_everything()
        self._await_resolution()
        self._close_incidents()
        self._take_traces()
        return self._builder.history()

    @property
    def _all_faults(self) -> list[ActiveFault]:
        return [*self._background, *self._active_faults]

    @property
    def _elapsed(self) -> float:
        return time.time() - self._state.zero

    def _refuse_if_no_source(self) -> None:
        """A fault that can prove nothing is not worth its risk."""
        expected = self._schedule.expectations
        asked: list[ExpectedNotification | ExpectedQuiet] = [*expected.notifications, *expected.quiets]
        if asked and not any(self._stack.hears(each.desk, each.channels) for each in asked):
            desk = asked[0].desk
            raise Unavailable(f"No source under staging.sources hears the {desk} desk, so nothing was injected.")

    def _await_steady(self, active_faults: list[ActiveFault]) -> None:
        give_up = time.monotonic() + self._stack.settle
        while True:
            self._observer.take_baseline()
            if self._observer.outages:
                raise Unavailable(f"{self._observer.outages[0].cause} Nothing was injected.")
            if self._observer.canary and self._observer.canary.faults:
                reason = "the canary is still showing a fault of another drill"
            elif not (reason := self._reason_to_wait(active_faults)):
                return
            if time.monotonic() > give_up:
                raise NotSteady(f"Nothing was injected, because after {spoken(self._stack.settle)} {reason}.")
            self._report("waiting", f"because {reason}", self._schedule.usual)
            time.sleep(max([self._stack.poll, *(inbox.poll for inbox in self._stack.inboxes)]))

    def _reason_to_wait(self, active_faults: list[ActiveFault]) -> str:
        return next(reasons_to_wait(replace(self._state, faults=active_faults, zero=self._observer.since)), "")

    def _inject(self, active: ActiveFault) -> None:
        active.canary_age = self._observer.canary.age if self._observer.canary else 0
        active.inject()

    def _inject_and_watch(self) -> None:
        schedule, active_faults = self._schedule, sorted(self._all_faults, key=lambda active: active.timed.start)
        self._inject(active_faults[0])
        self._state.zero = (active_faults[0].injected_at or 0) - schedule.begins

        def is_over() -> bool:
            for active in active_faults:
                if active.injected_at is None and self._elapsed >= active.timed.start:
                    self._inject(active)
                if active.timed.repair_at is not None and self._elapsed >= active.timed.repair_at:
                    active.undo()
            return self._elapsed >= schedule.least and not self._stop.must_hold(self._builder.history(), self._elapsed)

        self._wait("watching", is_over, lambda: schedule.usual + schedule.begins - min(self._elapsed, schedule.least))

    def _run_controls(self) -> None:
        """Show that each quiet desk can be reached. The event stays in, so that a router that was down catches up."""
        quiets = self._schedule.expectations.quiets
        for control, active in self._controls:
            history, desk = self._builder.history(), (control.desk, control.channels)
            excluded = {quiet.injection for quiet in quiets if (quiet.desk, quiet.channels) == desk}
            proofs = range(len(self._schedule.timed_faults), len(self._active_faults))
            # A desk that was disturbed needs no proof, and one that was not watched throughout can get none.
            provable = [index for index in excluded if not history.injections[index].unwatched.pending]
            is_decided = all(deliveries_to(history, index, *desk) for index in provable) or unheard(history, *desk)
            if is_decided or any(deliveries_to(history, index, *desk) for index in proofs):
                continue
            try:
                if reason := self._reason_to_wait([active]):
                    raise NotSteady(f"{reason}.")
                active.arm(control.watch)
            except Unreproducible as error:
                self._builder.notes.append(f"The control {control.fault.id} could not be injected: {error}")
                continue
            self._active_faults.append(active)
            self._inject(active)
            self._await_control(control, len(self._active_faults) - 1)

    def _await_control(self, control: Control, index: int) -> None:
        end, desk = self._elapsed + control.watch, (control.desk, control.channels)

        def is_over() -> bool:
            return self._elapsed >= end or bool(deliveries_to(self._builder.history(), index, *desk))

        self._wait(f"proving that the {control.desk} desk can be reached", is_over, lambda: 4 * MINUTE)

    def _undo_everything(self) -> None:
        """Each gets its turn, whichever fails."""
        with uninterrupted(), ExitStack() as undos:
            for active in sorted(self._all_faults, key=lambda active: active.injected_at or 0):
                undos.callback(active.undo)

    def _await_resolution(self) -> None:
        undone = self._elapsed
        # The next scenario must not find what the undo raised, and take it for its own.
        echo_ends = max(active.echo_ends for active in self._active_faults) - self._state.zero
        earliest_end = min(echo_ends + MINUTE, undone + self._stack.settle)

        def is_over() -> bool:
            history, now = self._builder.history(), self._elapsed
            are_back = not any(active.witness.is_down for active in self._active_faults)
            return now >= earliest_end and not self._stop.must_keep_watching(history, undone, now, are_back)

        self._wait("waiting for the resolution", is_over, lambda: max(2 * MINUTE - (self._elapsed - undone), 0))
        self._observer.poll([], everything=True)

    def _close_incidents(self) -> None:
        """Only on a view that is seconds old: a real alert may have joined the incident since any earlier one."""
        alert_history = AlertHistory(self._state)
        for linked in alert_history.notices if self._stack.closes_incidents else ():
            notice = linked.heard.notice
            if notice.is_open and alert_history.was_opened_by_the_drill(linked):
                try:
                    if not (self._observer.is_current(linked.inbox) and alert_history.holds_nothing_real(linked)):
                        raise Unreproducible("it may hold an alert that is not the drill's.")
                    linked.inbox.close(notice)
                except (Unreproducible, DrillError) as error:
                    self._builder.notes.append(f"{notice.id} in '{linked.heard.receiver}' was left open: {error}")

    def _take_traces(self) -> None:
        """They are only drawn, so no verdict suffers if they cannot be had."""
        if api := self._stack.prometheus:
            with suppress(Unavailable):
                for active in self._active_faults[: len(self._schedule.timed_faults)]:
                    active.trace = active.witness.trace(api, self._state.zero)

    def _wait(self, phase: str, is_over: Callable[[], bool], left: Callable[[], float]) -> None:
        while not is_over():
            self._report(phase, "", left())
            time.sleep(_TICK)
            for active in self._all_faults:
                active.sustain()
            self._observer.poll(self._all_faults)
