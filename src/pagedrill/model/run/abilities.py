"""What each target can do."""

from dataclasses import dataclass

from pagedrill.model.errors import DrillError
from pagedrill.model.run.history import LAB, REHEARSAL, STAGING


@dataclass(frozen=True)
class Abilities:
    """What a target can show."""

    real_time: bool
    real_service: bool


_BY_TARGET = {REHEARSAL: Abilities(False, False), LAB: Abilities(True, False), STAGING: Abilities(True, True)}


def abilities_of(target: str) -> Abilities:
    if target not in _BY_TARGET:
        raise DrillError(f"there is no target {target!r}")
    return _BY_TARGET[target]
