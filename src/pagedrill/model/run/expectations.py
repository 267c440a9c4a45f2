"""What a scenario's checks will look for. A live fault goes in only once, so this must be known beforehand."""

from dataclasses import dataclass

from pagedrill.model.faults.fault import Fault


@dataclass(frozen=True)
class ExpectedNotification:
    """A notification that a desk is owed for one injection, on any of these channels. A hand-over has no `within`.

    `taken_up_within` is how long people may take over it. If it `resolves`, the desk is also owed the all-clear.
    """

    injection: int
    desk: str
    channels: tuple[str, ...]
    within: float = 0
    taken_up_within: float = 0
    resolves: bool = False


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
    """All that the checks of a scenario look for. With `own_checks`, nothing says when enough has been seen."""

    notifications: tuple[ExpectedNotification, ...] = ()
    quiets: tuple[ExpectedQuiet, ...] = ()
    resolves_within: float = 0
    own_checks: bool = False
    controls: tuple[Control, ...] = ()

    def joined(self, other: "Expectations") -> "Expectations":
        return Expectations(
            tuple(dict.fromkeys(self.notifications + other.notifications)),
            tuple(dict.fromkeys(self.quiets + other.quiets)),
            max(self.resolves_within, other.resolves_within),
            self.own_checks or other.own_checks,
        )
