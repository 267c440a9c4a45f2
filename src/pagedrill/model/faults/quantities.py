"""What can be true of each kind of component, and what is true of it while all is well."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import yaml

from pagedrill.model.errors import did_you_mean

# A user's injector and a user's exporter can share a quantity of their own. It is zero while all is well.
OWN_PREFIX = "own_"


class Scheduling(IntEnum):
    """The values of a node's `scheduling`."""

    IDLE = 0
    ALLOCATED = 1
    DOWN = 2
    DRAINED = 3


@dataclass(frozen=True)
class Healthy:
    """A quantity's usual value under load and when idle, and how far it wanders as a share of that."""

    busy: float
    idle: float
    wobble: float = 0


def _as_written(value: list[str] | str) -> Healthy:
    return Healthy(*map(float, value if isinstance(value, list) else (value, value)))


QUANTITIES = {
    kind: {name: _as_written(value) for name, value in quantities.items()}
    for kind, quantities in yaml.safe_load(Path(__file__).with_suffix(".yml").read_text()).items()
}


def healthy(kind: str, quantity: str) -> Healthy:
    """Raises ValueError, with a hint, for a quantity that the kind does not have."""
    if kind not in QUANTITIES:
        raise ValueError(f"there is no kind of component '{kind}'{did_you_mean(kind, QUANTITIES)}")
    if quantity.startswith(OWN_PREFIX):
        return Healthy(0, 0)
    if quantity not in QUANTITIES[kind]:
        raise ValueError(f"a {kind} has no quantity '{quantity}'{did_you_mean(quantity, QUANTITIES[kind])}")
    return QUANTITIES[kind][quantity]
