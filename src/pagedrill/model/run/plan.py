"""A scenario's plan, and what a target recorded of it. The judge needs nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pagedrill.model.faults.circumstances import Circumstances
from pagedrill.model.faults.fault import Fault
from pagedrill.model.run.expectations import Expectations
from pagedrill.model.run.history import History
from pagedrill.model.run.notices import Gap
from pagedrill.model.run.results import Finding, Obligation
from pagedrill.model.run.service_facts import Kept

Judge = Callable[[History], Finding]


@dataclass(frozen=True)
class Step:
    """One line of a scenario. Its `kind` is given, when or then, also where its `keyword` is And."""

    kind: str
    keyword: str
    text: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.keyword} {self.text}"


@dataclass(frozen=True)
class FaultRun:
    """Faults that are injected together, and watched until at least `until` seconds after the first injection."""

    faults: Sequence[Fault]
    until: float
    circumstances: Circumstances = field(default_factory=Circumstances)
    expectations: Expectations = field(default_factory=Expectations)


@dataclass
class Recording:
    """What a target saw of a plan. It lacks what the drill did not get to."""

    histories: dict[int | None, Sequence[History]] = field(default_factory=dict)  # as `Plan.runs`
    kept: Kept | None = None
    rotas: dict[str, list[Gap] | None] = field(default_factory=dict)
    started: float = 0
    stopped: float = 0


@dataclass(frozen=True)
class HistoryCheck:
    """A term that must hold in every history of `Plan.runs[repaired]`, or in those that `counted` picks of them.

    If the term is `owed_for` an injection, a change window can excuse it, and `within` is its deadline.
    """

    step: int
    clause: str
    fault: str
    term: str
    judge: Judge
    obligation: Obligation | None = None
    repaired: int | None = None
    counted: Callable[[Sequence[History]], Sequence[History]] = list
    owed_for: int | None = None
    within: float = 0


@dataclass(frozen=True)
class ServiceCheck:
    """A term about the service itself, for which nothing is injected. It gives None if the answer was not recorded."""

    step: int
    clause: str
    term: str
    judge: Callable[[Recording], Finding | None]


@dataclass
class Plan:
    """What to inject, what to ask the service, and what to check. `steps` are those that could be planned.

    `runs[None]` are the fault runs as the scenario wrote them, and `runs[n]` the same with injection n repaired.
    """

    steps: list[Step] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    runs: dict[int | None, Sequence[FaultRun]] = field(default_factory=dict)
    retention: float = 0
    rotas: list[str] = field(default_factory=list)
    checks: list[HistoryCheck | ServiceCheck] = field(default_factory=list)
    beyond_contract: bool = False  # a step looked for a fault in the contract, and did not find it

    @property
    def every_run(self) -> list[FaultRun]:
        return [run for runs in self.runs.values() for run in runs]
