"""What each target can show. Code above the targets asks for an ability, and never for a target's name."""

from dataclasses import dataclass

from pagedrill.model.errors import DrillError, did_you_mean

REHEARSAL, LAB, STAGING = "rehearsal", "lab", "staging"


@dataclass(frozen=True)
class Abilities:
    """What a target can do.

    In `real_time` a fault goes in once, at the present hour, with its controls beside it, and is always repaired.
    A `real_service` is the vendor's own running one: it pages people, has a rota and keeps telemetry.
    """

    real_time: bool
    real_service: bool


TARGETS = {
    REHEARSAL: Abilities(real_time=False, real_service=False),
    LAB: Abilities(real_time=True, real_service=False),
    STAGING: Abilities(real_time=True, real_service=True),
}


def abilities_of(target: str) -> Abilities:
    if target not in TARGETS:
        raise DrillError(f"there is no target '{target}'{did_you_mean(target, TARGETS)}")
    return TARGETS[target]
