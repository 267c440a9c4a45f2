"""What a running service says about itself, with no fault injected."""

from dataclasses import dataclass

from pagedrill.model.durations import DAY

ROTA_AHEAD = 7 * DAY


@dataclass(frozen=True)
class Kept:
    """Whether data as old as was promised was `found`, and the server's `setting` in seconds, if it tells."""

    found: bool
    setting: float | None = None
