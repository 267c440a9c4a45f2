"""When each fault goes in and comes out, and how long the drill watches. Times are seconds from the first fault."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pagedrill.injection.method import Method
from pagedrill.model.durations import MINUTE
from pagedrill.model.errors import CannotInject
from pagedrill.model.faults.fault import LONG_AGO, Change, Effect, Fault
from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.faults.quantities import QUANTITIES
from pagedrill.model.run.plan import Control, Expectations, FaultRun
from pagedrill.targets.live.inject.method_choice import InjectionMethod, MethodChoice, ThroughTheCanary

# What a rehearsal makes so for ever is made so this long before the fault.
LEAD_IN = 10 * MINUTE
# How much longer than its window an excluded event is held, while an alert about it is still on its way.
PATIENCE = 30 * MINUTE
_CONTROLS_TRIED = 2


@dataclass(frozen=True)
class TimedFault:
    """One injection. Its fault counts time from `start`."""

    fault: Fault
    method: InjectionMethod
    start: float
    repair_at: float | None = None
    has_lead_in: bool = False

    @property
    def real_node(self) -> str:
        return self.method.node if isinstance(self.method, Method) else ""

    @property
    def onset(self) -> float:
        return self.start + self.fault.onset


@dataclass(frozen=True)
class Schedule:
    """A live fault run in time. Faults are held until `least`, and until `most` while a notification is missing."""

    timed_faults: Sequence[TimedFault]
    background: TimedFault | None
    controls: Sequence[tuple[Control, TimedFault]]
    expectations: Expectations
    prompt_label: str
    least: float
    most: float

    @property
    def injections(self) -> list[TimedFault]:
        return [*self.timed_faults, *(timed for _, timed in self.controls)]

    @property
    def begins(self) -> float:
        return min(timed.start for timed in (*self.timed_faults, *filter(None, [self.background])))

    @property
    def longest(self) -> float:
        """An upper bound on the time for which any fault is in."""
        taking_up = max((due.taken_up_within for due in self.expectations.notifications), default=0)
        waiting = (PATIENCE if self.expectations.quiets else 0) + sum(control.watch for control, _ in self.controls)
        return self.most + taking_up + waiting - self.begins

    @property
    def usual(self) -> float:
        """How long it takes when the monitoring works, with two minutes for each control and three to settle."""
        desks = {(control.desk, control.channels) for control, _ in self.controls}
        return self.least - self.begins + (2 * len(desks) + 3) * MINUTE


def schedule_of(run: FaultRun, methods: MethodChoice, fleet: Fleet) -> Schedule:
    """Real nodes take turns only where that neither joins nor parts two faults, and costs no control."""
    usual = _schedule(run, replace(methods, night=0), fleet)
    if not any(timed.real_node for timed in usual.injections):
        return usual
    tonight = _schedule(run, methods, fleet)
    return tonight if _sharing(tonight) == _sharing(usual) else usual


def _sharing(schedule: Schedule) -> list[tuple[str, int]]:
    """Each fault, with the first that is on the same real node."""
    nodes = [timed.real_node for timed in schedule.injections]
    return [(timed.fault.id, nodes.index(timed.real_node)) for timed in schedule.injections]


def _schedule(run: FaultRun, methods: MethodChoice, fleet: Fleet) -> Schedule:
    faults, until, expectations = run.faults, run.until, run.expectations
    standing = [*run.circumstances.background, *(() if run.circumstances.busy else _idleness(fleet))]
    only_canary = bool(standing or run.circumstances.prompt_label)
    # Without the same run with no fault to compare with, an alert about a symptom could pass for the page.
    owed = {due.injection for due in expectations.notifications if due.within}
    faults = [replace(fault, symptoms=()) if index in owed else fault for index, fault in enumerate(faults)]
    timed_faults = [_timed(fault, methods, only_canary) for fault in faults]
    until += max(timed.onset - fault.onset for timed, fault in zip(timed_faults, faults, strict=True))
    needs = [
        *(timed_faults[due.injection].onset + due.within for due in expectations.notifications),
        *(timed_faults[quiet.injection].onset + quiet.window for quiet in expectations.quiets),
        *(timed.onset + timed.fault.observe_for for timed in timed_faults),
        *(timed.repair_at + expectations.resolves_within for timed in timed_faults if timed.repair_at is not None),
    ]
    knows_enough = any(due.within for due in expectations.notifications) or expectations.quiets
    least = max(needs) if knows_enough and not expectations.own_checks else max(until, *needs)
    # A page that takes twice its deadline is as good as missing, and real time is dear.
    enough = [
        timed_faults[due.injection].onset + 2 * due.within if due.within else until
        for due in expectations.notifications
    ]
    until = min(until, max(enough, default=until))
    background = None
    if standing:
        around = Fault("", "the scenario's circumstances", effects=_led_in(standing))
        background = TimedFault(around, ThroughTheCanary(), -LEAD_IN)
    controls, most = _controls(expectations, methods, timed_faults), max(until, least)
    return Schedule(timed_faults, background, controls, expectations, run.circumstances.prompt_label, least, most)


def _timed(fault: Fault, methods: MethodChoice, only_canary: bool = False) -> TimedFault:
    whole = replace(fault.before_repair or fault, repeats=fault.repeats)
    whole = whole if fault.symptoms else replace(whole, symptoms=())
    start = min([whole.onset, *(e.at for e in (*whole.effects, *whole.symptoms) if e.at != LONG_AGO)])
    method, shown = methods.choose(whole.delayed(-start), only_canary)
    shown = replace(shown, repeats=fault.repeats)
    if all(effect.at != LONG_AGO for effect in shown.effects):
        return TimedFault(shown, method, start, fault.repaired_at)
    later = replace(shown.delayed(LEAD_IN), effects=_led_in(shown.effects))
    return TimedFault(later, method, start - LEAD_IN, fault.repaired_at, has_lead_in=True)


def _led_in(effects: Sequence[Effect]) -> list[Effect]:
    later = Fault("", "", effects=effects).delayed(LEAD_IN)
    return [replace(effect, at=max(effect.at, 0)) for effect in later.effects]


def _idleness(fleet: Fleet) -> list[Effect]:
    return [
        # A reading that wanders must go on wandering, or it would look frozen.
        Change(part, quantity, usual.idle / usual.busy, LONG_AGO, relative=True)
        if usual.wobble
        else Change(part, quantity, usual.idle, LONG_AGO)
        for kind, quantities in QUANTITIES.items()
        for quantity, usual in quantities.items()
        if usual.idle != usual.busy
        for part in fleet.parts(kind)
    ]


def _controls(
    expectations: Expectations, methods: MethodChoice, held: Sequence[TimedFault]
) -> list[tuple[Control, TimedFault]]:
    chosen: list[tuple[Control, TimedFault]] = []
    for control in expectations.controls:
        tried = [other for other, _ in chosen if (other.desk, other.channels) == (control.desk, control.channels)]
        if len(tried) < _CONTROLS_TRIED and all(other.fault.id != control.fault.id for other in tried):
            try:
                timed = _timed(replace(control.fault, symptoms=()), methods)
            except CannotInject:
                continue
            # On one real node, the two could overwrite each other, and their alerts could not be told apart.
            shares_a_node = timed.real_node and any(timed.real_node == other.real_node for other in held)
            if not (timed.has_lead_in or shares_a_node):
                chosen.append((control, timed))
    return chosen
