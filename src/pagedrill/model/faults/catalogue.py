"""The faults that a contract can name, as the shipped fault_injectors/ declare them.

An edition never changes once released: a glob or a default in a signed contract must keep its meaning.
"""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache
from typing import TypeVar, get_args

from pagedrill.model.errors import did_you_mean
from pagedrill.model.faults.declarations import Domain, declared_in, starter_folder
from pagedrill.model.spelling import folded

Value = TypeVar("Value")

HEALTHY_BASELINE = "healthy_baseline"
PLANNED_MAINTENANCE = "planned_maintenance"
MONITOR_DEAD = "monitor_dead"
CARDINALITY_BURST = "cardinality_burst"

# The domains in which a fault can stop a job, and in each of which a whole contract includes something.
CORE_DOMAINS = ("Host and platform", "GPU", "Fabric", "Storage", "Cluster services")
TELEMETRY = "Telemetry"
HARMLESS = "Nothing is wrong"
OWN_DOMAIN = "Your own"
DOMAIN_ORDER = (*get_args(Domain), OWN_DOMAIN)

# These hold every edition. What one contract can name is its `known_faults`.
_DECLARED = [kind for file in sorted(starter_folder().glob("fault_injectors/[!.]*.py")) for kind in declared_in(file)]
_DECLARED.sort(key=lambda kind: (DOMAIN_ORDER.index(kind.domain), kind.edition, not kind.listed_first))
FAULTS = {kind.id: kind for kind in _DECLARED}
DOMAINS: dict[str, str] = {kind.id: kind.domain for kind in _DECLARED}
THRESHOLDS = {kind.threshold.name: kind.threshold for kind in _DECLARED if kind.threshold}
NEWEST_EDITION = max(kind.edition for kind in _DECLARED)


def _in_edition(values: Mapping[int, Value], edition: int) -> Value:
    return values[max((since for since in values if since <= edition), default=min(values))]


def default_threshold(name: str, edition: int) -> float:
    return float(_in_edition(THRESHOLDS[name].defaults, edition))


def default_fatal_xids(edition: int) -> tuple[int, ...]:
    return _in_edition(FAULTS["gpu_xid"].fatal_xids, edition)


def domain_of(fault: str) -> str:
    return DOMAINS.get(fault, OWN_DOMAIN)


@cache
def in_catalogue(pattern: str, edition: int) -> tuple[str, ...]:
    return tuple(fault for fault, kind in FAULTS.items() if kind.edition <= edition and fnmatchcase(fault, pattern))


def expand(patterns: Iterable[str], edition: int) -> tuple[str, ...]:
    """The faults that these ids and globs stand for, each once. A glob never takes in a user's own fault."""
    return _expanded(tuple(patterns), edition)


@cache
def _expanded(patterns: tuple[str, ...], edition: int) -> tuple[str, ...]:
    return tuple(dict.fromkeys(fault for pattern in patterns for fault in in_catalogue(pattern, edition) or [pattern]))


def as_catalogued(pattern: str) -> str:
    """`GPU-XID` as `gpu_xid`. What the catalogue does not know stays as typed."""
    plain = folded(pattern)
    return plain if in_catalogue(plain, NEWEST_EDITION) and not in_catalogue(pattern, NEWEST_EDITION) else pattern


def why_unknown(pattern: str, edition: int, own: Iterable[str]) -> str:
    """For an id or a glob that matches no fault. One fault is never offered for what may stand for a family."""
    if later := in_catalogue(pattern, NEWEST_EDITION):
        return came_later(f"the fault '{later[0]}'", FAULTS[later[0]].edition, edition)
    known, unknown = in_catalogue("*", edition), f"'{pattern}' matches no fault in the catalogue"
    families = {fault.partition("_")[0] for fault in known}
    stem = re.sub(r"_?(all|any|faults?|errors?|failures?)$|^(all|any)_", "", folded(pattern).strip("*_."))
    close = get_close_matches(stem, families, n=1, cutoff=0.75) if "_" not in stem else []
    if close and len(in_catalogue(f"{close[0]}_*", edition)) > 1:
        return f"{unknown}; did you mean '{close[0]}_*'?"
    if "*" in pattern:
        return f"{unknown}; a glob stands for the faults whose ids it matches, as 'gpu_*' does"
    return unknown + (did_you_mean(pattern, [*known, *own]) or "; list your own under 'own_faults'")


def came_later(what: str, since: int, edition: int) -> str:
    return (
        f"{what} came with edition {since} of the catalogue, and the contract is on edition {edition}; "
        f"'catalogue: {since}' allows it, and gives the contract's globs and defaults that edition's meaning"
    )
