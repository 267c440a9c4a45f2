"""A scenario's plan, and what a target recorded of it. The judge needs nothing else."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from pagedrill.model.durations import DAY
from pagedrill.model.faults.circumstances import Circumstances
from pagedrill.model.faults.fault import Fault
from pagedrill.model.faults.fleet import Component
from pagedrill.model.run.history import History
from pagedrill.model.run.notices import Gap
from pagedrill.model.run.promise import Promise
from pagedrill.model.run.results import Finding, Obligation
from pagedrill.model.run.trial import ALONE, Scope, Trial

Judge = Callable[[History], Finding]
ROTA_AHEAD = 7 * DAY


@dataclass(frozen=True)
class ExpectedNotification:
    """A notification that a desk is owed for one injection, on any of these channels. A hand-over has no `within`.

    `within` is how long it is watched for, and the `promise` says when it is due. `taken_up_within` is how long people
    may take over it. If it `resolves`, the desk is also owed the resolution. One that `escalates` goes on to a second
    desk through the routing.
    """

    injection: int
    desk: str
    channels: tuple[str, ...]
    within: float = 0
    taken_up_within: float = 0
    resolves: bool = False
    escalates: bool = False
    promise: Promise | None = None

    def allowed(self, history: History) -> float:
        return self.promise.allowed(history, self.injection) if self.promise else self.within


@dataclass(frozen=True)
class ExpectedQuiet:
    """A desk that must hear nothing of one injection."""

    injection: int
    desk: str
    channels: tuple[str, ...]
    window: float


@dataclass(frozen=True)
class Control:
    """A fault that should reach a desk, and so show that its silence was real."""

    desk: str
    channels: tuple[str, ...]
    fault: Fault
    watch: float


@dataclass(frozen=True)
class Expectations:
    """All that the checks of a scenario look for. A live fault goes in only once, so this must be known beforehand.

    With `own_checks`, nothing says when enough has been seen. A run that repeats another, but with a repair, is
    `only_repair`. One that is only looked `at_a_glance` is not swept, so it can show a failure and never prove a pass.
    """

    notifications: tuple[ExpectedNotification, ...] = ()
    quiets: tuple[ExpectedQuiet, ...] = ()
    resolves_within: float = 0
    own_checks: bool = False
    controls: tuple[Control, ...] = ()
    only_repair: bool = False
    at_a_glance: bool = False

    def joined(self, other: "Expectations") -> "Expectations":
        return Expectations(
            tuple(dict.fromkeys(self.notifications + other.notifications)),
            tuple(dict.fromkeys(self.quiets + other.quiets)),
            max(self.resolves_within, other.resolves_within),
            self.own_checks or other.own_checks,
        )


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
class Company:
    """What could be broken beside a fault at its `place`: the `same` fault at another, or any of the `others` there."""

    place: Component
    same: Callable[[Component], Fault | None]
    others: Callable[[Component], Sequence[Fault]]


@dataclass(frozen=True)
class FaultRun:
    """Faults that are injected together, and watched until at least `until` seconds after the first injection."""

    faults: Sequence[Fault]
    until: float
    circumstances: Circumstances = field(default_factory=Circumstances)
    expectations: Expectations = field(default_factory=Expectations)
    trial: Trial = field(default_factory=Trial)
    company: Company | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Kept:
    """Whether data as old as was promised was `found`, and the server's `setting` in seconds, if it tells."""

    found: bool
    setting: float | None = None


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

    It speaks only of trials of these `scopes`, whose faults have subjects that it `applies` to. If the term is
    `owed_for` an injection, a change window can excuse it, and its deadline is `within` or later, by its `promise`.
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
    scopes: Collection[Scope] = ALONE
    promise: Promise | None = None
    applies: Callable[[Sequence[Component | None]], bool] = lambda subjects: True

    def allowed(self, history: History) -> float:
        return self.promise.allowed(history, self.owed_for or 0) if self.promise else self.within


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
