"""What a real exporter may show of a fault, on a metric that its profile has, though the profile does not show it."""

from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np

from pagedrill.model.faults.fault import Change, Fault
from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.selector import Selector
from pagedrill.simulation.exporters.description import Family
from pagedrill.simulation.exporters.profile import Profile, Unsimulated
from pagedrill.simulation.exporters.series import Reading
from pagedrill.simulation.exporters.terms import parse_condition
from pagedrill.simulation.exporters.topics import is_about

_SETTLED = 30  # seconds after the onset
_A_SLIP = 0.85


def may_have_gaps(profile: Profile, metric: str) -> bool:
    readings, open_labels = profile.readings_stored_as(metric), profile.open_labels.get(metric)
    return any(open_labels or family.guessed_labels or reading.perhaps for family, reading in readings)


def gaps_in(profile: Profile, selector: Selector, alert: str, fault: Fault, fleet: Fleet) -> Iterator[Unsimulated]:
    """Each says why this selector of this alert may see the fault on the real site."""
    readings, open_labels = profile.readings_stored_as(selector.metric), profile.open_labels.get(selector.metric, ())
    capture = f"List a capture of that metric as an exporter, with the job '{profile.job}' and what shows the fault."
    changed = {(e.component.kind, e.quantity if isinstance(e, Change) else e.name) for e in fault.effects}
    asked = {matcher.label for matcher in selector.matchers}
    for family, reading in readings:
        labels = {**family.labels, **reading.labels}
        guessed = sorted(asked.intersection(family.guessed_labels))
        fixed = {label: value for label, value in labels.items() if "{" not in value and label not in guessed}
        if not all(selector.allows(label, value) for label, value in fixed.items()):
            continue
        is_changed = any((term.kind, term.quantity) in changed for term in reading.terms(family.each))
        if guessed and is_changed and any(_struck(profile, family, fault, fleet)):
            yield Unsimulated(f"has a label `{guessed[0]}` whose real values are not known", capture)
        if reading.perhaps and _may_show(profile, family, reading, fault, fleet):
            yield Unsimulated("is not simulated for this fault, as no source says what it would read", capture)
    for label in open_labels:
        known = {value for family, reading in readings if (value := {**family.labels, **reading.labels}.get(label))}
        for name in _unknown_names(selector, label, known):
            if is_about(fault, name, alert):
                remedy = "Say when it is true under exporters.node_problem_detector.conditions."
                yield Unsimulated(f"is simulated with no {label} '{name}'", remedy)


def _unknown_names(selector: Selector, label: str, known: set[str]) -> Iterator[str]:
    """A slip for a known name is wrong, and not unknown."""
    for matcher in (each for each in selector.matchers if each.label == label and not each.negated):
        for name in matcher.value.strip("()").split("|") if matcher.regex else [matcher.value]:
            is_a_slip = get_close_matches(name.lower().removeprefix("not"), [*map(str.lower, known)], 1, _A_SLIP)
            if not (is_a_slip or (not name.isalnum() and any(map(matcher.matches, known)))):
                yield name


def _struck(profile: Profile, family: Family, fault: Fault, fleet: Fleet) -> Iterator[Component]:
    """The family's components on the nodes that the fault happens to."""
    for node in dict.fromkeys(effect.component.node for effect in fault.effects):
        parts = fleet.parts(family.each, node) or fleet.parts(family.each)
        yield from (part for part in parts if profile.has(family, part, fleet))


def _may_show(profile: Profile, family: Family, reading: Reading, fault: Fault, fleet: Fleet) -> bool:
    state, times = FleetState(True, fault.effects), np.array([fault.onset + _SETTLED], dtype=np.float64)
    condition = parse_condition(reading.perhaps, family.each)
    sources = (condition.about(part, part, fleet) for part in _struck(profile, family, fault, fleet))
    return any(not state.is_usual(source.inputs) and source.holds(state, times)[0] for source in sources)
