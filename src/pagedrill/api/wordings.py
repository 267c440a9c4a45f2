"""Turn functions into steps.

Each is called with the cluster (a check, with the history), then with each `{name}`, `{name:d}`, `{name:g}`,
`{name:duration}` or `{name:side}` of its wording.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pagedrill.model.faults.fault import Effect, Fault
from pagedrill.model.run.results import Finding

Build = Callable[..., Fault | Sequence[Fault]]


@dataclass(frozen=True)
class Injector:
    wordings: tuple[str, ...]
    build: Build


@dataclass(frozen=True)
class Circumstance:
    wordings: tuple[str, ...]
    build: Callable[..., Sequence[Effect]]


@dataclass(frozen=True)
class OwnCheck:
    wordings: tuple[str, ...]
    judge: Callable[..., Finding]


def injector(*wordings: str) -> Callable[[Build], Injector]:
    """A `When` step. It returns a fault, or several with one id, each of which is then played on its own.

    Give each value a default: the fault is also replayed as the control that proves a quiet desk can be reached.
    """
    return lambda build: Injector(wordings, build)


def circumstance(*wordings: str) -> Callable[[Callable[..., Sequence[Effect]]], Circumstance]:
    """A `Given` step. It returns effects that are there with or without the faults, and that no page is due for."""
    return lambda build: Circumstance(wordings, build)


def check(*wordings: str) -> Callable[[Callable[..., Finding]], OwnCheck]:
    """A `Then` step. It returns a finding, which passes if it has no code."""
    return lambda judge: OwnCheck(wordings, judge)
