"""The circumstances in which a scenario's faults happen."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime

from pagedrill.model.faults.fault import Effect

# For what does not depend on the date.
START = datetime(2025, 1, 5, 3, 0, tzinfo=UTC)

# Short, and of letters and digits only, so that no cut or escaping in a notification can hide it.
PROMPT_MARKER = "zq7pdk"
# The kinds of component whose series could come to hold prompt text.
NEAR_PROMPTS = ("model", "endpoint")


def start_on(day: date) -> datetime:
    """When a rehearsal as of that day begins."""
    return datetime.combine(day, START.timetz())


@dataclass(frozen=True)
class Circumstances:
    """The state of the fleet around a scenario's faults.

    `background` is there with or without the faults. With no `moment`, every hour that can differ is rehearsed.
    `prompt_label` is a label in which prompt text has found its way into telemetry. A `patient` scenario waits for
    every rule that reads the faults, because it has to show that a desk stays quiet. Unless the `load_is_named`, an
    idle fleet is tried too. A `tenant` owns all the work in place of the usual one.
    """

    busy: bool = True
    background: Sequence[Effect] = ()
    moment: datetime | None = None
    prompt_label: str = ""
    patient: bool = False
    load_is_named: bool = False
    tenant: str = ""
