"""What the lab and staging have in common: plan a scenario, get a stack, and record on it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

from pagedrill.binaries.locate import Say
from pagedrill.model.faults.fault import Fault
from pagedrill.model.run.history import History
from pagedrill.model.run.circumstances import Setting
from pagedrill.targets.live.inject.live_site import Ground
from pagedrill.targets.live.inject.schedule import Plan, plan
from pagedrill.targets.live.progress import Progress
from pagedrill.targets.live.recording import Recording
from pagedrill.targets.live.inject.method_choice import Routes
from pagedrill.targets.live.observe.loaded_rules import Rulebook
from pagedrill.targets.live.observe.stack import Stack


class LiveTarget(ABC):
    def __init__(self, ground: Ground, routes: Routes, say: Say) -> None:
        self.name = ground.target
        self.ground = ground
        self.progress = Progress(say)
        self._routes = routes
        self.rulebook = Rulebook(())  # as the last scenario found it

    def plan(self, faults: Sequence[Fault], setting: Setting, until: float) -> Plan:
        """Raises CannotInject, and contacts nothing."""
        self._refuse_hour(faults, setting)
        return plan(faults, setting, until, self._routes, self.ground.fleet)

    def record(self, faults: Sequence[Fault], setting: Setting, until: float) -> list[History]:
        planned = self.plan(faults, setting, until)
        with self.progress.playing(planned.usual), self._stack(setting) as stack:
            recording = Recording(stack, self.ground, planned, self.progress.report)
            self.rulebook = recording.rulebook
            return [recording.play()]

    @abstractmethod
    def _refuse_hour(self, faults: Sequence[Fault], setting: Setting) -> None:
        """Raise CannotInject if the scenario asks for a time of the week that cannot be had."""

    @abstractmethod
    def _stack(self, setting: Setting) -> AbstractContextManager[Stack]: ...
