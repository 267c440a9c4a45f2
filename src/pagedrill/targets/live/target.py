"""What the lab and staging have in common: plan a scenario, get a stack, and record on it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

from pagedrill.binaries.locate import Say
from pagedrill.model.faults.circumstances import Circumstances
from pagedrill.model.faults.fault import Fault
from pagedrill.model.run.history import History
from pagedrill.targets.live.inject.method_choice import MethodChoice
from pagedrill.targets.live.inject.schedule import Schedule, plan
from pagedrill.targets.live.live_site import LiveSite
from pagedrill.targets.live.observe.loaded_rules import LoadedRules
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.live.progress import Progress
from pagedrill.targets.live.recording import Recording


class LiveTarget(ABC):
    def __init__(self, live_site: LiveSite, routes: MethodChoice, say: Say) -> None:
        self.name = live_site.target
        self.live_site = live_site
        self.progress = Progress(say)
        self._routes = routes
        self.loaded_rules = LoadedRules(())  # as the last scenario found it

    def plan(self, faults: Sequence[Fault], setting: Circumstances, until: float) -> Schedule:
        """Raises CannotInject, and contacts nothing."""
        self._refuse_hour(faults, setting)
        return plan(faults, setting, until, self._routes, self.live_site.fleet)

    def record(self, faults: Sequence[Fault], setting: Circumstances, until: float) -> list[History]:
        planned = self.plan(faults, setting, until)
        with self.progress.playing(planned.usual), self._stack(setting) as stack:
            recording = Recording(stack, self.live_site, planned, self.progress.report)
            self.loaded_rules = recording.loaded_rules
            return [recording.play()]

    @abstractmethod
    def _refuse_hour(self, faults: Sequence[Fault], setting: Circumstances) -> None:
        """Raise CannotInject if the scenario asks for a time of the week that cannot be had."""

    @abstractmethod
    def _stack(self, setting: Circumstances) -> AbstractContextManager[Stack]: ...
