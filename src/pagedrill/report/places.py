"""Sets of components. Each name has one bit for each node, so that the largest fleet costs little."""

from collections.abc import Iterable

from pagedrill.model.config.contract import FRESHNESS
from pagedrill.model.run.results import Check
from pagedrill.model.run.trial import Coverage, PlaceClass
from pagedrill.report.wording import counted_parts

# Nodes themselves have the name "", and what serves the whole cluster has only the first bit.
Places = dict[str, int]

_FIRST_KINDS = ("gpu", "node", "port")


def places_in(classes: Iterable[PlaceClass]) -> Places:
    places: Places = {}
    for each in set(classes):
        nodes = sum((1 << span.last) - (1 << span.first - 1) for span in each.nodes) or 1
        for name in each.names or ("",):
            places[name] = places.get(name, 0) | nodes
    return places


def count_of(classes: Iterable[PlaceClass]) -> int:
    """A component counts once, however many of the classes hold it."""
    return sum(nodes.bit_count() for nodes in places_in(classes).values())


def share_of_places(check: Check) -> str:
    """Such as "16 of 32 GPUs", if it passed at the others."""
    if not (coverage := check.coverage) or not 0 < len(coverage.uncovered) < len(coverage.classes):
        return ""
    return f"{count_of(coverage.uncovered):,} of {counted_parts(coverage.total, coverage.kind)}"


def has_a_place(check: Check) -> bool:
    """Freshness is judged of the whole fleet at once, so it comes out the same wherever the fault was."""
    return check.coverage is not None and check.clause != FRESHNESS


def coverages_by_kind(checks: Iterable[Check]) -> dict[str, list[tuple[Check, Coverage]]]:
    found: dict[str, list[tuple[Check, Coverage]]] = {kind: [] for kind in _FIRST_KINDS}
    for check in checks:
        if check.coverage and has_a_place(check):
            found.setdefault(check.coverage.kind, []).append((check, check.coverage))
    return {kind: own for kind, own in found.items() if own}
