"""What the engine needs of a target: the rehearsal, the lab, staging, or any that comes after them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import date
from typing import Protocol

from pagedrill.api import Cluster
from pagedrill.model.errors import CannotInject
from pagedrill.model.faults.fault import Fault
from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.run.history import History
from pagedrill.model.run.notices import Gap
from pagedrill.model.run.plan import FaultRun, Kept
from pagedrill.model.run.results import Check, Finding, Reproducer, Reuse
from pagedrill.model.run.trial import PlaceClass
from pagedrill.rulebook.rulebook import Rulebook
from pagedrill.simulation.scrape import Job
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

NEEDS_A_REAL_SERVICE = "Only --drill-target=staging can check this."


@dataclass(frozen=True)
class Setup:
    """What a target knows before any fault goes in.

    Faults strike node number `struck_node` of `fleet`. `nodes` is the size that the verdict speaks for, `doubts` keep
    any run from being accepted, and `as_of` is the day of a virtual clock. `rotated` moves the usual place
    to that of the night.
    """

    fleet: Fleet
    jobs: Sequence[Job]
    nodes: int
    secrets: Sequence[str]
    doubts: Sequence[str]
    struck_node: int = 2
    versions: dict[str, str] = field(default_factory=dict)
    as_of: date | None = None
    with_caveats: Callable[[Finding], Finding] = lambda finding: finding
    rotated: Callable[[Cluster], Cluster] = lambda cluster: cluster


@dataclass(frozen=True)
class Preview:
    """What a fault run would do, in words, and for how many seconds of real time: usually, and at the most."""

    lines: Sequence[str] = ()
    usual: float = 0
    longest: float = 0


class Target(Protocol):
    """Where faults are injected. Its abilities are declared under its `name` in `model/run/abilities.py`."""

    name: str
    setup: Setup

    def opened(self) -> AbstractContextManager[None]:
        """Hold what the run needs. Nothing is recorded or asked outside this."""
        return nullcontext()

    def preview(self, run: FaultRun) -> Preview:
        """Contact nothing, and raise CannotInject if this target cannot show the run."""
        return Preview()

    def place_classes(self, kind: str) -> Sequence[PlaceClass]:
        """The components of a kind, by how the monitoring treats them. A target that tries one place has none."""
        return ()

    def sizes_to_try(self, faults: Sequence[Fault], threshold: float) -> Sequence[float]:
        """Those past the threshold that the monitoring may treat otherwise than the least and the worst."""
        return ()

    def record(self, run: FaultRun) -> Sequence[History]:
        """Inject, watch and prove the controls. There is a history for each trial whose outcome can differ."""
        ...

    def vendor_rules(self) -> tuple[RuleSet, Callable[[Rule], str]] | None:
        """The rules under test and where each comes from, as far as they are known by now."""
        ...

    def reproducers(self, check: Check, history: History, rulebook: Rulebook) -> Sequence[Reproducer]:
        """Tests of a failed check, which the vendor can run with their own tools."""
        return ()

    def end_scenario(self) -> Reuse:
        """Let go of what only this scenario needed, and say how much it took from earlier runs."""
        return Reuse()

    def rule_files(self) -> dict[str, str]:
        """The text of each file that such a test of rules reads."""
        return {}

    def faults_left_in(self) -> Sequence[str]:
        """What would undo each."""
        return ()

    def kept(self, period: float) -> Kept:
        raise CannotInject(NEEDS_A_REAL_SERVICE)

    def on_call_gaps(self, desk: str) -> list[Gap] | None:
        raise CannotInject(NEEDS_A_REAL_SERVICE)
