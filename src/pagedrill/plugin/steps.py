"""The step wording. Each line here is a promise to users: add to it, but never change or remove one."""

from collections.abc import Callable
from datetime import time
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, Literal

import pytest_bdd

from pagedrill.api import Circumstance, Injector, OwnCheck
from pagedrill.drill import Drill
from pagedrill.injectors import load_definitions, shipped_folder
from pagedrill.model.config.change_windows import next_weekly
from pagedrill.plugin.vocabulary import KEYWORDS, Defined, Wording

Step = Callable[..., None]

WORDINGS: dict[str, list[str]] = {"given": [], "when": [], "then": []}
INJECTORS: list[Injector] = []
_STEPS: list[tuple[str, Wording | Defined, Step]] = []
_DEFINED = {keyword: Defined(keyword) for keyword in WORDINGS}


def learn(folder: Path) -> None:
    for definition in load_definitions(folder):
        keyword = KEYWORDS[type(definition)]
        _DEFINED[keyword].add(definition)
        WORDINGS[keyword] += definition.wordings
        if isinstance(definition, Injector):
            INJECTORS.append(definition)


learn(shipped_folder())
_SHIPPED = {keyword: dict(defined.wordings) for keyword, defined in _DEFINED.items()}


def is_redefined(kind: str, text: str) -> bool:
    """Whether a definition of the user's own takes this step."""
    if _DEFINED[kind].wordings == _SHIPPED[kind]:
        return False
    found = _DEFINED[kind].parse_arguments(text)
    return found is not None and not any(found["definition"] is shipped for _, shipped in _SHIPPED[kind].values())


def _step(kind: Literal["given", "when", "then"], wording: str) -> Callable[[Step], Step]:
    WORDINGS[kind].append(wording)
    return _registered(kind, Wording(wording))


def _registered(kind: Literal["given", "when", "then"], parser: Wording | Defined) -> Callable[[Step], Step]:
    def register(function: Step) -> Step:
        _STEPS.append((kind, parser, function))
        # pytest-bdd puts its fixture in the frame of whoever applies the decorator.
        return pytest_bdd.step(parser, kind, stacklevel=2)(function)

    return register


def perform(drill: Drill, kind: str, text: str) -> None:
    """Run a step without pytest, if it is one of these."""
    for own_kind, parser, function in reversed(_STEPS):
        if own_kind == kind and parser.is_matching(text):
            values = parser.parse_arguments(text) or {}
            return function(drill, **{name: values[name] for name in list(signature(function).parameters)[1:]})


@_registered("given", _DEFINED["given"])
def arrange(drill: Drill, definition: Circumstance, values: dict[str, Any]) -> None:
    drill.script.add_background(definition.build(drill.subject.cluster, **values))


@_registered("when", _DEFINED["when"])
def inject(drill: Drill, definition: Injector, values: dict[str, Any], delay: float | None, elsewhere: bool) -> None:
    cluster = drill.subject.cluster
    drill.script.inject(definition.build(cluster.elsewhere() if elsewhere else cluster, **values), delay)


@_registered("then", _DEFINED["then"])
def own_check(drill: Drill, definition: OwnCheck, values: dict[str, Any]) -> None:
    drill.expect(partial(definition.judge, **values))


@_step("given", "a healthy cluster")
@_step("given", "a healthy cluster under full load")
def busy_cluster(drill: Drill) -> None:
    drill.script.set_load(busy=True)


@_step("given", "a healthy cluster with no work to do")
def idle_cluster(drill: Drill) -> None:
    drill.script.set_load(busy=False)


@_step("given", "it is {weekday:weekday} at {clock:clock} {zone:zone}")
def at_one_moment(drill: Drill, weekday: str, clock: time, zone: str) -> None:
    drill.script.play_at(next_weekly(drill.subject.start, weekday, clock, zone))


@_step("given", "the contracted change window is open")
def in_the_change_window(drill: Drill) -> None:
    drill.script.play_in_change_window()


@_step("given", "the contracted change window has just closed")
def after_the_change_window(drill: Drill) -> None:
    drill.script.play_in_change_window(just_after=True)


@_step("given", "prompt text has got into the telemetry")
def prompt_in_telemetry(drill: Drill) -> None:
    drill.script.plant_prompt()


@_step("when", "each fault of the model and its endpoint happens in turn")
def each_fault_near_prompts(drill: Drill) -> None:
    drill.script.inject_each_near_prompts()


@_step("when", "it is repaired")
def repair(drill: Drill) -> None:
    drill.script.repair()


@_step("when", "it is repaired after {period:duration}")
def repair_after(drill: Drill, period: float) -> None:
    drill.script.repair(period)


@_step("when", "the same fault comes back")
def repeat(drill: Drill) -> None:
    drill.script.repeat()


@_step("then", "the contracted desk is paged in time")
def contracted_desk_is_paged(drill: Drill) -> None:
    drill.expect_contracted_notifications()


@_step("then", "the desk that owns the matter is told")
def owning_desk_is_told(drill: Drill) -> None:
    drill.expect_contracted_notifications()
    drill.expect_names()


@_step("then", "the page names what the contract requires")
def page_names_what_is_contracted(drill: Drill) -> None:
    drill.expect_names()


@_step("then", "the page names {names:names}")
def page_names(drill: Drill, names: list[str]) -> None:
    drill.expect_names(names)


@_step("then", "no other desk is paged")
def no_other_desk_is_paged(drill: Drill) -> None:
    drill.expect_no_other_desk()


@_step("then", "every desk that the contract protects stays quiet")
def protected_desks_stay_quiet(drill: Drill) -> None:
    drill.expect_contracted_quiet()


@_step("then", "the contracted desk is left in peace")
def contracted_desk_is_left_in_peace(drill: Drill) -> None:
    drill.expect_quiet_within_threshold()


@_step("then", "the desk gets no more pages than the contract allows")
def no_storm(drill: Drill) -> None:
    drill.expect_no_storm()


@_step("then", "a repair resolves the page as the contract requires")
def repair_resolves_the_page(drill: Drill) -> None:
    drill.expect_resolution()


@_step("then", "no notification holds the prompt text")
def no_prompt_leaks(drill: Drill) -> None:
    drill.expect_no_prompt()


@_step("then", "telemetry stays fresh")
def telemetry_stays_fresh(drill: Drill) -> None:
    drill.expect_freshness()


@_step("then", "telemetry is kept as long as the contract requires")
def telemetry_is_kept(drill: Drill) -> None:
    drill.expect_retention()


@_step("then", "someone is on call throughout the next seven days")
def someone_is_on_call(drill: Drill) -> None:
    drill.expect_rota()


@_step("then", 'the "{desk}" desk is paged within {period:duration}')
def desk_is_paged(drill: Drill, desk: str, period: float) -> None:
    drill.expect_notification(desk, "page", period)


@_step("then", 'the "{desk}" desk gets a ticket within {period:duration}')
def desk_gets_a_ticket(drill: Drill, desk: str, period: float) -> None:
    drill.expect_notification(desk, "ticket", period)


@_step("then", 'the "{desk}" desk is not paged for {period:duration}')
def desk_is_not_paged(drill: Drill, desk: str, period: float) -> None:
    drill.expect_quiet(desk, period)
