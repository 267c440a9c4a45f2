"""The step wording. Each line here is a promise to users: add to it, but never change or remove one."""

import re
from collections.abc import Callable
from typing import Any, Literal

import pytest_bdd
from pytest_bdd import parsers

from pagedrill.api import Injector
from pagedrill.drill import Drill
from pagedrill.injectors import load_injectors, shipped_folder
from pagedrill.model.contract import NAMEABLE
from pagedrill.model.durations import DAY, parse_duration

Step = Callable[..., None]

WORDINGS: dict[str, list[str]] = {"given": [], "then": []}


def _duration(text: str) -> float:
    seconds = parse_duration(re.sub(r"(?i)^(an?|one) ", "1 ", text))
    if not 1 <= seconds <= DAY:
        raise ValueError("a duration runs from 1s to 24h")
    return seconds


def _names(text: str) -> list[str]:
    names = [name.removeprefix("the ") for name in re.split(r",? and |, ", text.lower())]
    if not set(names) <= set(NAMEABLE):
        raise ValueError("not a list of things that a page can name")
    return names


class _Wording(parsers.parse):
    """A wording whose values do not convert, such as a duration with no unit, does not match."""

    def __init__(self, wording: str) -> None:
        super().__init__(wording, extra_types={"duration": _duration, "names": _names})


def _step(kind: Literal["given", "then"], wording: str) -> Callable[[Step], Step]:
    WORDINGS[kind].append(wording)
    return pytest_bdd.step(_Wording(wording), kind)


INJECTORS = load_injectors(shipped_folder())
WORDINGS["when"] = [wording for injector in INJECTORS for wording in injector.wordings]
_INJECTOR_WORDINGS = [(_Wording(wording), injector) for injector in INJECTORS for wording in injector.wordings]


class _AnyInjector(parsers.StepParser):
    """One `When` step stands for the wordings of all the injectors."""

    def is_matching(self, name: str) -> bool:
        return self.parse_arguments(name) is not None

    def parse_arguments(self, name: str) -> dict[str, Any] | None:
        for wording, injector in _INJECTOR_WORDINGS:
            if wording.is_matching(name):
                return {"injector": injector, "values": wording.parse_arguments(name)}
        return None


@pytest_bdd.when(_AnyInjector("a fault"))
def inject(drill: Drill, injector: Injector, values: dict[str, Any]) -> None:
    drill.inject(injector.build(drill.subject.cluster, **values))


@_step("given", "a healthy cluster")
@_step("given", "a healthy cluster under full load")
def busy_cluster(drill: Drill) -> None:
    drill.busy = True


@_step("given", "a healthy cluster with no work to do")
def idle_cluster(drill: Drill) -> None:
    drill.busy = False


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


@_step("then", "telemetry stays fresh")
def telemetry_stays_fresh(drill: Drill) -> None:
    drill.expect_freshness()


@_step("then", 'the "{desk}" desk is paged within {period:duration}')
def desk_is_paged(drill: Drill, desk: str, period: float) -> None:
    drill.expect_notification(desk, "page", period)


@_step("then", 'the "{desk}" desk gets a ticket within {period:duration}')
def desk_gets_a_ticket(drill: Drill, desk: str, period: float) -> None:
    drill.expect_notification(desk, "ticket", period)


@_step("then", 'the "{desk}" desk is not paged for {period:duration}')
def desk_is_not_paged(drill: Drill, desk: str, period: float) -> None:
    drill.expect_quiet(desk, period)
