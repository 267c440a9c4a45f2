"""From a fault of the simulated fleet to the same fault on a real node."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pagedrill.model.faults.fault import Change, Effect, Fault
from pagedrill.model.faults.fleet import Component

# These come from the site file. Every other fact is true only of the simulated fleet.
_EXPORTER_FACTS = ("job", "port", "customers")


def unrepaired(fault: Fault) -> Fault:
    """Live, the repair is the undo."""
    before = fault.before_repair
    return replace(before.delayed(fault.onset - before.onset), repeats=fault.repeats) if before else fault


def only_stops(fault: Fault, exporter: str, quantity: str) -> bool:
    """Whether all that the fault does is to set this quantity of this exporter to zero."""
    part = fault.subject
    assert part
    return (part.kind, part.name) == ("exporter", exporter) and [*fault.effects] == [Change(part, quantity, 0)]


def relocated(fault: Fault, node: str, effects: Sequence[Effect] | None = None, name: str = "") -> Fault:
    """`name` is the real name of the subject. What serves the whole cluster stays on no node."""
    old = fault.subject
    assert old

    def moved(part: Component) -> Component:
        facts = {"hostname": node} if part.kind == "node" else {}
        if part.kind == "exporter":
            facts = {key: part.facts[key] for key in _EXPORTER_FACTS if key in part.facts} | {"host": node}
        return Component(part.kind, node if part.node else "", name if name and part == old else part.name, facts)

    words = {str(old): str(moved(old))} | ({old.node: node} if old.node else {})
    return replace(
        fault,
        summary=re.sub("|".join(map(re.escape, words)), lambda found: words[found[0]], fault.summary),
        subject=moved(old),
        effects=[replace(e, component=moved(e.component)) for e in (fault.effects if effects is None else effects)],
        symptoms=(),
    )
