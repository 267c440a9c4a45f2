"""One live playing of a scenario: wait for calm, inject, watch, prove the line with a control, undo, let it clear."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import chain

from pagedrill.injection.signals import uninterrupted
from pagedrill.judge.paging import deliveries_to
from pagedrill.judge.blind_spots import unheard
from pagedrill.model.run.expectations import Control, Due, Hush
from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.errors import DrillError, NotSteady, Unavailable, Unreproducible
from pagedrill.model.run.history import History
from pagedrill.targets.live.inject.live_site import Ground
from pagedrill.targets.live.observe.observer import Observer
from pagedrill.targets.live.stop_conditions import Patience
from pagedrill.targets.live.inject.schedule import Plan
from pagedrill.targets.live.history.builder import Scribe
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.live.observe.baseline import unrest
from pagedrill.targets.live.inject.active_fault import Strike

# What is going on, and the seconds that this playing is likely still to take.
Report = Callable[[str, float], None]

_TICK = 0.5


class Recording:
    def __init__(self, stack: Stack, ground: Ground, plan: Plan, report: Report) -> None:
        self._stack = stack
        self._ground = ground
        self._plan = plan
        self._report = report
        self._patience = Patience(stack, plan)
        self._observer = Observer(stack)
        self.rulebook = rulebook = self._observer.rulebook
        span = plan.most - plan.begins
        self._strikes = [Strike(shot, ground, rulebook, span, plan.prompt_label) for shot in plan.shots]
        self._background = [Strike(plan.background, ground, rulebook, 1)] if plan.background else []
        self._controls = [(control, Strike(shot, ground, rulebook, control.watch)) for control, shot in plan.controls]
        self._scribe = Scribe(stack, ground, self._observer, self._strikes, plan)

    def play(self) -> History:
        self._refuse_if_deaf()
        self._await_steady([*self._strikes, *(strike for _, strike in self._controls[:1])])
        for strike in (*self._background, *self._strikes):
            strike.arm(self._stack, self._plan.longest)
        try:
            self._hold()
            self._prove_the_lines()
            self._observer.poll(self._every_strike, everything=True)
            self._scribe.stop_watching()
        except BaseException:
            # An undo that fails stays in the journal. It must not hide a Ctrl-C, or the run would go on injecting.
            with suppress(Unreproducible):
                self._undo_everything()
            raise
        self._undo_everything()
        self._let_it_clear()
        self._close_incidents()
        self._take_traces()
        return self._scribe.history()

    @property
    def _every_strike(self) -> list[Strike]:
        return [*self._background, *self._strikes]

    @property
    def _elapsed(self) -> float:
        return time.time() - self._scribe.zero

    def _refuse_if_deaf(self) -> None:
        """A fault that can prove nothing is not worth its risk."""
        asked: list[Due | Hush] = [*self._plan.agenda.dues, *self._plan.agenda.hushes]
        if asked and not any(self._stack.hears(each.desk, each.channels) for each in asked):
            raise Unavailable(
                f"No source under staging.sources hears the {asked[0].desk} desk, so nothing was injected."
            )

    def _await_steady(self, strikes: list[Strike]) -> None:
        give_up = time.monotonic() + self._stack.settle
        while True:
            self._observer.take_baseline()
            if self._observer.outages:
                raise Unavailable(f"{self._observer.outages[0].cause} Nothing was injected.")
            busy = ["the canary is still showing a fault of another drill"] * self._observer.is_canary_busy
            if not (reason := next(chain(busy, unrest(self._stack, self._ground, self._observer, strikes)), "")):
                return
            if time.monotonic() > give_up:
                raise NotSteady(f"Nothing was injected, because after {spoken(self._stack.settle)} {reason}.")
            self._report(f"waiting, because {reason}", self._plan.usual)
            time.sleep(max([self._stack.poll, *(inlet.poll for inlet in self._stack.inlets)]))

    def _inject(self, strike: Strike) -> None:
        if self._stack.prometheus:
            strike.witness.look_before(self._stack.prometheus)
        strike.canary_age = self._observer.canary.age if self._observer.canary else 0
        strike.inject(self._stack)

    def _hold(self) -> None:
        plan, strikes = self._plan, sorted(self._every_strike, key=lambda strike: strike.shot.start)
        self._inject(strikes[0])
        self._scribe.zero = (strikes[0].injected_at or 0) - plan.begins

        def act() -> None:
            for strike in strikes:
                if strike.injected_at is None and self._elapsed >= strike.shot.start:
                    self._inject(strike)
                if strike.shot.repair_at is not None and self._elapsed >= strike.shot.repair_at:
                    strike.undo(self._stack)

        def is_over() -> bool:
            act()
            return self._elapsed >= plan.least and not self._patience.must_hold(self._scribe.history(), self._elapsed)

        self._wait("watching", is_over, lambda: plan.usual + plan.begins - min(self._elapsed, plan.least))

    def _prove_the_lines(self) -> None:
        """The event stays in meanwhile, so that what a router that was down had missed still arrives."""
        for control, strike in self._controls:
            history, desk = self._scribe.history(), (control.desk, control.channels)
            hushed = {hush.injection for hush in self._plan.agenda.hushes if (hush.desk, hush.channels) == desk}
            proofs = range(len(self._plan.shots), len(self._strikes))
            # A desk that was disturbed needs no proof, and one that was not watched throughout can get none.
            provable = [index for index in hushed if not history.injections[index].unwatched.pending]
            is_decided = all(deliveries_to(history, index, *desk) for index in provable) or unheard(history, *desk)
            if is_decided or any(deliveries_to(history, index, *desk) for index in proofs):
                continue
            try:
                if reason := next(unrest(self._stack, self._ground, self._observer, [strike]), ""):
                    raise NotSteady(f"{reason}.")
                strike.arm(self._stack, control.watch)
            except Unreproducible as error:
                self._scribe.notes.append(f"The control {control.fault.id} could not be injected: {error}")
                continue
            self._strikes.append(strike)
            self._inject(strike)
            self._await_control(control, len(self._strikes) - 1)

    def _await_control(self, control: Control, index: int) -> None:
        end = self._elapsed + control.watch

        def is_over() -> bool:
            return self._elapsed >= end or bool(
                deliveries_to(self._scribe.history(), index, control.desk, control.channels)
            )

        self._wait(f"proving that the {control.desk} desk can be reached", is_over, lambda: 4 * MINUTE)

    def _undo_everything(self) -> None:
        """Each gets its turn, whichever fails."""
        with uninterrupted(), ExitStack() as undos:
            for strike in sorted(self._every_strike, key=lambda strike: strike.injected_at or 0):
                undos.callback(strike.undo, self._stack)

    def _let_it_clear(self) -> None:
        undone = self._elapsed
        # The next scenario must not find what the undo raised, and take it for its own.
        echo_ends = max(strike.echo_ends for strike in self._strikes) - self._scribe.zero
        calm_at = min(echo_ends + MINUTE, undone + self._stack.settle)

        def is_over() -> bool:
            history = self._scribe.history()
            repaired = max([undone, *(injection.repaired_at or 0 for injection in history.injections)])
            are_back = not any(strike.witness.is_down for strike in self._strikes)
            return self._elapsed >= calm_at and not self._patience.must_linger(
                history, repaired, self._elapsed, are_back
            )

        self._wait("waiting for the all-clear", is_over, lambda: max(2 * MINUTE - (self._elapsed - undone), 0))
        self._observer.poll([], everything=True)

    def _close_incidents(self) -> None:
        """Only on a view that is seconds old: a real alert may have joined the incident since any earlier one."""
        chronicle = self._scribe.chronicle()
        for linked in chronicle.notices if self._stack.closes_incidents else ():
            notice = linked.heard.notice
            if notice.is_open and chronicle.was_opened_by_the_drill(linked):
                try:
                    if not (self._observer.is_current(linked.inlet) and chronicle.holds_nothing_real(linked)):
                        raise Unreproducible("it may hold an alert that is not the drill's.")
                    linked.inlet.close(notice)
                except (Unreproducible, DrillError) as error:
                    self._scribe.notes.append(f"{notice.id} in '{linked.heard.receiver}' was left open: {error}")

    def _take_traces(self) -> None:
        """They are only drawn, so no verdict suffers if they cannot be had."""
        with suppress(Unavailable):
            for strike in self._strikes[: len(self._plan.shots)]:
                if api := self._stack.prometheus:
                    strike.trace = strike.witness.trace(api, self._scribe.zero)

    def _wait(self, doing: str, is_over: Callable[[], bool], left: Callable[[], float]) -> None:
        while not is_over():
            self._report(doing, left())
            time.sleep(_TICK)
            for strike in self._every_strike:
                strike.sustain()
            self._observer.poll(self._every_strike)
