"""What a scenario's checks will look for. A live fault goes in only once, so this must be known beforehand."""

from dataclasses import dataclass, replace

from pagedrill.model.faults.fault import Fault


@dataclass(frozen=True)
class Due:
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
class Hush:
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
class Agenda:
    """With `own_checks`, nothing says when enough has been seen."""

    dues: tuple[Due, ...] = ()
    hushes: tuple[Hush, ...] = ()
    resolves_within: float = 0
    own_checks: bool = False
    controls: tuple[Control, ...] = ()

    def within(self, injections: int) -> "Agenda":
        """For a check that comes before the scenario's later faults."""
        dues = tuple(due for due in self.dues if due.injection < injections)
        return replace(self, dues=dues, hushes=tuple(hush for hush in self.hushes if hush.injection < injections))

    def joined(self, other: "Agenda") -> "Agenda":
        return Agenda(
            tuple(dict.fromkeys(self.dues + other.dues)),
            tuple(dict.fromkeys(self.hushes + other.hushes)),
            max(self.resolves_within, other.resolves_within),
            self.own_checks or other.own_checks,
        )
