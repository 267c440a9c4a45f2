"""What the lab and staging have in common: schedule a fault run, get a stack, and record on it."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from pagedrill.model.durations import spoken
from pagedrill.model.faults.circumstances import Circumstances
from pagedrill.model.run.history import History
from pagedrill.model.run.plan import FaultRun
from pagedrill.targets.live.inject.method_choice import MethodChoice
from pagedrill.targets.live.inject.schedule import Schedule, TimedFault, schedule_of
from pagedrill.targets.live.live_run import LiveRun
from pagedrill.targets.live.live_site import LiveSite
from pagedrill.targets.live.observe.loaded_rules import LoadedRules
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.progress import Progress, roughly
from pagedrill.targets.protocol import Preview, Target
from pagedrill.vendor.rules.rule_set import Rule, RuleSet


class LiveTarget(Target):
    """A target in real time."""

    def __init__(self, live_site: LiveSite, methods: MethodChoice, progress: Progress) -> None:
        self.name = live_site.target
        self.live_site = live_site
        self._progress = progress
        self._methods = methods
        self._loaded_rules = LoadedRules(())  # as the last scenario found them

    def preview(self, run: FaultRun) -> Preview:
        schedule = self._schedule(run)
        return Preview(list(_described(schedule)), schedule.usual, schedule.longest)

    def record(self, run: FaultRun) -> list[History]:
        schedule = self._schedule(run)
        self._progress.begin_run(schedule.usual)
        with self._stack(run.circumstances) as stack:
            live_run = LiveRun(stack, self.live_site, schedule, self._progress.report)
            self._loaded_rules = live_run.loaded_rules
            return [live_run.run()]

    def vendor_rules(self) -> tuple[RuleSet, Callable[[Rule], str]] | None:
        return None if self._loaded_rules.is_empty else (self._loaded_rules.rules, self._loaded_rules.source)

    def _schedule(self, run: FaultRun) -> Schedule:
        self._refuse_hour(run.circumstances)
        return schedule_of(run, self._methods, self.live_site.fleet)

    @abstractmethod
    def _refuse_hour(self, circumstances: Circumstances) -> None:
        """Raise CannotInject if the scenario asks for a time of the week that cannot be had."""

    @abstractmethod
    def _stack(self, circumstances: Circumstances) -> AbstractContextManager[Stack]: ...


def _described(schedule: Schedule) -> Iterator[str]:
    def how(timed: TimedFault) -> str:
        return f"{timed.fault.summary}, by {timed.method.name}"

    for timed in filter(None, (schedule.background, *schedule.timed_faults)):
        yield f"at {spoken(timed.start - schedule.begins)}: {how(timed)}"
    for number, (control, timed) in enumerate(schedule.controls):
        yield f"{'if need be' if number else 'then'}, as a control for the {control.desk} desk: {how(timed)}"
    expected = schedule.expectations.notifications
    told = [f"{each.desk} ({each.channels[0]})" for each in expected if each.within]
    told += [each.desk for each in expected if not each.within]
    told += [f"{control.desk} ({control.channels[0]})" for control, _ in schedule.controls]
    notifies = f"notifies {', '.join(dict.fromkeys(told))}; " if told else ""
    yield f"{notifies}about {roughly(schedule.usual)}"
