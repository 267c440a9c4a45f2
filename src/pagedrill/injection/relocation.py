"""From a fault of the simulated fleet to the same fault on a real node."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from pagedrill.model.errors import CannotInject
from pagedrill.model.faults.fault import LONG_AGO, Change, Effect, Fault
from pagedrill.model.faults.fleet import Component

# These come from the site file. Every other fact of the simulated fleet is made up.
_EXPORTER_FACTS = ("job", "port", "customers")


def unrepaired(fault: Fault) -> Fault:
    """Live, the repair is the undo."""
    before = fault.before_repair
    return replace(before.delayed(fault.onset - before.onset), repeats=fault.repeats) if before else fault


def keeping_the_repair(fault: Fault, show: Callable[[Fault], Fault]) -> Fault:
    shown = show(unrepaired(fault))
    return shown if fault.repaired_at is None else shown.repaired(fault.repaired_at)


def subject_of(fault: Fault, method: str) -> Component:
    """Refuses what no method that changes a real system can show."""
    if fault.alerts:
        raise CannotInject(f"The {method} method cannot raise an alert of the customer's.")
    if not (fault.subject and fault.effects):
        raise CannotInject(f"The {method} method has nothing to change for {fault.summary}.")
    if any(effect.at == LONG_AGO for effect in fault.effects):
        raise CannotInject(f"The {method} method cannot give a reading the past that this fault needs.")
    return fault.subject


def refuse_unless_exporter_stops(fault: Fault, method: str, exporter: str, quantity: str, does: str) -> None:
    subject = subject_of(fault, method)
    if (subject.kind, subject.name) != ("exporter", exporter) or [*fault.effects] != [Change(subject, quantity, 0)]:
        raise CannotInject(f"The {method} method only {does}.")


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
