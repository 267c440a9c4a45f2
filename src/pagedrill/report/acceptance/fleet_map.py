"""The fleet as nodes by components, with the places marked at which a check did not pass.

Its size does not grow with the fleet's: neighbouring nodes share a column, and like components share a band.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby, product
from string import ascii_uppercase
from typing import Literal, get_args

from pagedrill.model.faults.fleet import Component
from pagedrill.model.run.results import Check, Run
from pagedrill.model.run.trial import plural
from pagedrill.report.acceptance.fix_list import condition, harm_of, own_failures
from pagedrill.report.places import Places, coverages_by_kind, has_a_place, places_in
from pagedrill.report.wording import counted_parts

# From the worst down. Where it is `blind` a desk is not told in time, and where it is `flawed` another term fails.
State = Literal["blind", "flawed", "unshown", "covered", "untried"]
STATES: dict[State, str] = {
    "blind": "Blind: a desk is not told in time",
    "flawed": "Another term fails",
    "unshown": "Inconclusive",
    "covered": "Every check that was swept here passed",
    "untried": "Not tried",
}
MOST_COLUMNS = 64


@dataclass(frozen=True)
class Mark:
    """A set of places, and what goes wrong at all of them. `faults` is by clause and harm, each with its condition."""

    letter: str
    state: State
    kind: str
    places: Places
    who: str
    faults: dict[tuple[str, str], dict[str, str]]


@dataclass(frozen=True)
class Patch:
    """Neighbouring columns of a band that look alike. `start` counts from 0."""

    start: int
    width: int
    state: State
    letters: tuple[str, ...]


@dataclass(frozen=True)
class Band:
    """The components with these `names`, across every node. One that `is_shared` serves the whole cluster."""

    kind: str
    names: Sequence[str]
    label: str
    is_shared: bool
    patches: Sequence[Patch]
    clauses: Sequence[str]


@dataclass(frozen=True)
class FleetMap:
    """`ends` names the first and last node. The `unplaced` clauses were drilled, did not pass, and have no mark."""

    columns: int
    nodes_per_column: int
    ends: Sequence[str]
    bands: Sequence[Band]
    marks: Sequence[Mark]
    unplaced: Sequence[str]

    @property
    def states(self) -> list[State]:
        drawn = {patch.state for band in self.bands for patch in band.patches}
        return [state for state in STATES if state in drawn]


def fleet_map(run: Run) -> FleetMap | None:
    if not (kinds := coverages_by_kind(run.checks)):
        return None
    classes = {kind: {each for _, coverage in own for each in coverage.classes} for kind, own in kinds.items()}
    spans = {span for own in classes.values() for each in own for span in each.nodes}
    names = {span.first: span.first_name for span in spans} | {span.last: span.last_name for span in spans}
    nodes = max([run.metadata.nodes, *names])
    step = math.ceil(nodes / MOST_COLUMNS)
    columns = [((1 << step) - 1) << first for first in range(0, nodes, step)]
    marks, bands = _marks(run), []
    for kind, own in classes.items():
        is_shared = not any(each.nodes for each in own)
        bands += list(_bands(kind, places_in(own), is_shared, columns, [mark for mark in marks if mark.kind == kind]))
    # A sound service of the whole cluster needs no band of its own.
    if sound := [band for band in bands if band.is_shared and not band.clauses]:
        bands = [band for band in bands if band not in sound]
        is_all = not any(band.is_shared for band in bands)
        bands.append(replace(sound[0], kind="", names=[""], label="Services" if is_all else "Other services"))
    drilled = {clause for scenario in run.scenarios for clause in scenario.clauses}
    marked = {clause for mark in marks for clause, _ in mark.faults}
    return FleetMap(
        columns=len(columns),
        nodes_per_column=step,
        ends=[names.get(number, f"node {number:,}") for number in sorted({1, nodes})],
        bands=sorted(bands, key=lambda band: (band.is_shared, band.kind != "node")),
        marks=marks,
        unplaced=[c.id for c in run.clauses if c.verdict != "pass" and c.id in drilled and c.id not in marked],
    )


def _marks(run: Run) -> list[Mark]:
    found = [(check, harm_of(check), condition(check)) for check, _ in own_failures(run)]
    found += [(check, STATES["unshown"], "") for check in run.checks if check.finding.verdict == "inconclusive"]
    letters = ("".join(letter) for size in count(1) for letter in product(ascii_uppercase, repeat=size))
    marks: dict[object, Mark] = {}
    for check, harm, when in sorted(found, key=lambda each: get_args(State).index(_state(each[0]))):
        if (coverage := check.coverage) and coverage.uncovered and has_a_place(check):
            state, places = _state(check), places_in(coverage.uncovered)
            if (key := (state, coverage.kind, frozenset(places.items()))) not in marks:
                marks[key] = Mark(next(letters), state, coverage.kind, places, coverage.who_is_uncovered, {})
            faults = marks[key].faults.setdefault((check.clause, harm), {})
            # A fault that fails without a condition needs none.
            faults[check.fault] = when and faults.get(check.fault, when)
    return list(marks.values())


def _state(check: Check) -> State:
    if check.finding.verdict != "fail":
        return "unshown"
    return "blind" if check.obligation and check.obligation.kind in ("told", "handed") else "flawed"


def _bands(kind: str, tried: Places, is_shared: bool, columns: Sequence[int], marks: Sequence[Mark]) -> Iterator[Band]:
    def look(name: str, column: int) -> tuple[State, tuple[str, ...]]:
        here = [mark for mark in marks if mark.places.get(name, 0) & column]
        state: State = here[0].state if here else "covered" if tried[name] & column else "untried"
        return state, tuple(mark.letter for mark in here)

    def patches(name: str) -> list[Patch]:
        found: list[Patch] = []
        for (state, letters), alike in groupby(look(name, 1 if is_shared else column) for column in columns):
            found.append(Patch(found[-1].start + found[-1].width if found else 0, len(list(alike)), state, letters))
        return found

    for own, alike in groupby(sorted(tried, key=lambda name: (len(name), name)), patches):
        names, letters = list(alike), {letter for patch in own for letter in patch.letters}
        clauses = dict.fromkeys(clause for mark in marks if mark.letter in letters for clause, _ in mark.faults)
        yield Band(kind, names, _label(kind, names, len(tried)), is_shared, own, list(clauses))


def _label(kind: str, names: Sequence[str], of: int) -> str:
    if kind == "node":
        return "The node"
    if len(names) == 1:
        return str(Component(kind, "", names[0]))
    if len(names) == of:
        return counted_parts(of, kind)
    is_numbered = all(any(map(str.isdigit, name)) for name in names)
    return f"{plural(kind)} {f'{names[0]} to {names[-1]}' if is_numbered else ', '.join(names)}"
