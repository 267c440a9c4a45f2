"""What a scenario's Given and When steps set up, and the histories that come of playing it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import product
from typing import TYPE_CHECKING

from pagedrill.model.durations import DAY, HOUR, MINUTE, spoken
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.catalogue import HEALTHY_BASELINE
from pagedrill.model.faults.circumstances import NEAR_PROMPTS, Circumstances
from pagedrill.model.faults.expectations import Expectations
from pagedrill.model.faults.fault import Effect, Fault, NotApplicable
from pagedrill.model.run.history import History
from pagedrill.subject import GRACE, Subject

if TYPE_CHECKING:
    from pagedrill.targets.live.inject.schedule import Schedule

MAX_LENGTH = 7 * DAY
MAX_PLAYINGS = 1000

# With no promise about resolution, a fault returns only when any usual range has long forgotten it.
_QUIET_SPELL = 2 * HOUR
_BETWEEN_REPEATS = 30 * MINUTE
_ENOUGH_TO_NOTIFY = 10 * MINUTE


class Script:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.setting = Circumstances()
        self._cases: list[list[Fault]] = []  # for each When step, the faults that it plays in turn
        self._watch = 0.0
        self._played: dict[int | None, list[History]] = {}
        self._expectations = Expectations()
        self.is_foreseeing = False  # it only notes what the checks will need
        self.was_played = False

    @property
    def fault_ids(self) -> list[str]:
        """One for each When step."""
        if any(fault.id != cases[0].id for cases in self._cases for fault in cases):
            raise Unreproducible("That step needs one kind of fault from each When step.")
        return [cases[0].id for cases in self._cases]

    @property
    def all_fault_ids(self) -> list[str]:
        return [fault.id for cases in self._cases for fault in cases]

    @property
    def played(self) -> list[History]:
        return [history for histories in self._played.values() for history in histories]

    def set_load(self, busy: bool) -> None:
        self.setting = replace(self.setting, busy=busy)

    def add_background(self, effects: Sequence[Effect]) -> None:
        self.setting = replace(self.setting, background=(*self.setting.background, *effects))

    def play_at(self, moment: datetime) -> None:
        self.setting = replace(self.setting, moment=moment)

    def play_in_change_window(self, just_after: bool = False) -> None:
        if not (windows := self._subject.contract.change_windows):
            raise NotApplicable("The contract has no change window.")
        self.play_at(windows[0].next_opening(self._subject.start) + timedelta(seconds=windows[0].lasts * just_after))

    def plant_prompt(self) -> None:
        if not (policy := self._subject.contract.payload):
            raise NotApplicable("The contract has no payload policy.")
        self.setting = replace(self.setting, prompt_label=policy.label)

    def inject(self, built: Fault | Sequence[Fault], delay: float | None = None) -> None:
        """A delay runs from the onset of the fault before."""
        cases = [built] if isinstance(built, Fault) else list(built or ())
        if not cases or any(not isinstance(fault, Fault) or fault.id != cases[0].id for fault in cases):
            raise Unreproducible("An injector must return a fault, or a list of faults that have one id.")
        start = 0 if delay is None else self._last()[0].onset + delay
        self._cases.append([fault.delayed(start) for fault in cases])
        if cases[0].planned and self._subject.contract.change_windows and not self.setting.moment:
            self.play_in_change_window()
        excluded = any(clause.excludes for clause in self._subject.contract.mentioning(cases[0].id))
        self.watch_for(0, patiently=excluded or cases[0].within_threshold)

    def inject_each_near_prompts(self) -> None:
        faults = self._subject.default_faults()
        self._cases.append([f for f in faults if any(effect.component.kind in NEAR_PROMPTS for effect in f.effects)])
        self.watch_for(_ENOUGH_TO_NOTIFY)

    def repair(self, after: float | None = None) -> None:
        self._cases[-1] = [self._repaired(fault, after) for fault in self._last()]

    def repeat(self) -> None:
        if len(self._last()) > 1:
            raise Unreproducible("Only a single fault can come back, and that step plays several in turn.")
        [fault] = self._last()
        start = self._subject.window(fault) + _BETWEEN_REPEATS
        if fault.repaired_at is not None:
            promised = self._subject.resolves_within(fault)
            start = fault.repaired_at + (promised + GRACE if promised else _QUIET_SPELL)
        again = replace(fault.before_repair or fault, repeats=len(self._cases) - 1)
        self._cases.append([again.delayed(start - fault.onset)])

    def watch_for(self, after_onset: float, patiently: bool = False) -> None:
        self._watch = max(self._watch, after_onset)
        self.setting = replace(self.setting, patient=self.setting.patient or patiently)

    def need(self, expectations: Expectations) -> None:
        self._expectations = self._expectations.joined(expectations)

    def expect(self, foreseen: "Script") -> None:
        """Start with all that the same steps were seen to need, so that one playing serves every check."""
        self._expectations = foreseen._expectations
        self.watch_for(foreseen._watch, foreseen.setting.patient)

    def live_plans(self) -> list["Schedule"]:
        live = self._subject.live
        return [live.plan(*playing) for playing in self._playings(None)] if live and self.was_played else []

    def histories(self, repairing: int | None = None) -> list[History]:
        """One for each case and each hour. `repairing` plays them with that fault repaired, if it is not already."""
        self.was_played = True
        if self.is_foreseeing:
            return []
        # A live fault is always repaired in the end.
        if repairing is not None and (self._subject.live or self._cases[repairing][0].repaired_at is not None):
            repairing = None
        if not self._played:
            self.live_plans()  # so that nothing goes in if a later case cannot
        histories = [history for playing in self._playings(repairing) for history in self._subject.record(*playing)]
        self._played[repairing] = histories
        return histories

    def _playings(self, repairing: int | None) -> Iterator[tuple[Sequence[Fault], Circumstances, float]]:
        steps = self._cases or [[Fault(HEALTHY_BASELINE, "a healthy cluster")]]
        steps = [[self._repaired(f) for f in cases] if n == repairing else cases for n, cases in enumerate(steps)]
        setting = self.setting
        if self._subject.live:
            setting = self._subject.with_controls(replace(setting, expectations=self._expectations.within(len(steps))))
        if (count := math.prod(map(len, steps))) > MAX_PLAYINGS:
            raise Unreproducible(f"Its When steps give {count:,} cases, over the limit of {MAX_PLAYINGS:,}; split it.")
        for faults in product(*steps):
            until = max(max(self._subject.window(fault), fault.onset + self._watch) for fault in faults)
            if until > MAX_LENGTH:
                raise Unreproducible(f"It lasts {spoken(until)}, over the limit of {MAX_LENGTH // DAY} days; split it.")
            yield faults, setting, until

    def _last(self) -> list[Fault]:
        if not self._cases:
            raise Unreproducible("That step needs a fault in an earlier step.")
        return self._cases[-1]

    def _repaired(self, fault: Fault, after: float | None = None) -> Fault:
        """By default not before its deadline has passed, or the repair could be why no page came."""
        at = max(self._subject.window(fault), fault.onset + GRACE) if after is None else fault.onset + after
        return fault.repaired(at)
