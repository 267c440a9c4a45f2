"""The step wording. Each line here is a promise to users: add to it, but never change or remove one."""

from collections.abc import Callable
from datetime import time

from pagedrill.engine.planning.controls import sample_faults
from pagedrill.engine.planning.planner import Planner
from pagedrill.model.config.change_windows import next_weekly

AddToPlan = Callable[..., None]

BUILT_IN: dict[str, dict[str, AddToPlan]] = {"given": {}, "when": {}, "then": {}}


def _step(kind: str, wording: str) -> Callable[[AddToPlan], AddToPlan]:
    return lambda function: BUILT_IN[kind].setdefault(wording, function)


@_step("given", "a healthy cluster")
@_step("given", "a healthy cluster under full load")
def busy_cluster(planner: Planner) -> None:
    planner.script.set_load(busy=True)


@_step("given", "a healthy cluster with no work to do")
def idle_cluster(planner: Planner) -> None:
    planner.script.set_load(busy=False)


@_step("given", "it is {weekday:weekday} at {clock:clock} {zone:zone}")
def at_one_moment(planner: Planner, weekday: str, clock: time, zone: str) -> None:
    planner.script.happen_at(next_weekly(planner.subject.start, weekday, clock, zone))


@_step("given", "the contracted change window is open")
def in_the_change_window(planner: Planner) -> None:
    planner.script.happen_in_change_window()


@_step("given", "the contracted change window has just closed")
def after_the_change_window(planner: Planner) -> None:
    planner.script.happen_in_change_window(just_after=True)


@_step("given", "prompt text has got into the telemetry")
def prompt_in_telemetry(planner: Planner) -> None:
    planner.script.plant_prompt()


@_step("when", "each fault of the model and its endpoint happens in turn")
def each_fault_near_prompts(planner: Planner) -> None:
    planner.script.inject_each_near_prompts(sample_faults(planner.controls.injectors, planner.subject.cluster))


@_step("when", "it is repaired")
def repair(planner: Planner) -> None:
    planner.script.repair()


@_step("when", "it is repaired after {period:duration}")
def repair_after(planner: Planner, period: float) -> None:
    planner.script.repair(period)


@_step("when", "the same fault comes back")
def repeat(planner: Planner) -> None:
    planner.script.repeat()


@_step("then", "the contracted desk is paged in time")
def contracted_desk_is_paged(planner: Planner) -> None:
    planner.expect_contracted_notifications()


@_step("then", "the desk that owns the matter is told")
def owning_desk_is_told(planner: Planner) -> None:
    planner.expect_contracted_notifications()
    planner.expect_names()


@_step("then", "the page names what the contract requires")
def page_names_what_is_contracted(planner: Planner) -> None:
    planner.expect_names()


@_step("then", "the page names {names:names}")
def page_names(planner: Planner, names: list[str]) -> None:
    planner.expect_names(names)


@_step("then", "no other desk is paged")
def no_other_desk_is_paged(planner: Planner) -> None:
    planner.expect_no_other_desk()


@_step("then", "every desk that the contract protects stays quiet")
def protected_desks_stay_quiet(planner: Planner) -> None:
    planner.expect_contracted_quiet()


@_step("then", "the contracted desk is left in peace")
def contracted_desk_is_left_in_peace(planner: Planner) -> None:
    planner.expect_quiet_within_threshold()


@_step("then", "the desk gets no more pages than the contract allows")
def no_storm(planner: Planner) -> None:
    planner.expect_no_storm()


@_step("then", "a repair resolves the page as the contract requires")
def repair_resolves_the_page(planner: Planner) -> None:
    planner.expect_resolution()


@_step("then", "no notification holds the prompt text")
def no_prompt_leaks(planner: Planner) -> None:
    planner.expect_no_prompt()


@_step("then", "telemetry stays fresh")
def telemetry_stays_fresh(planner: Planner) -> None:
    planner.expect_freshness()


@_step("then", "telemetry is kept as long as the contract requires")
def telemetry_is_kept(planner: Planner) -> None:
    planner.expect_retention()


@_step("then", "someone is on call throughout the next seven days")
def someone_is_on_call(planner: Planner) -> None:
    planner.expect_rota()


@_step("then", 'the "{desk}" desk is paged within {period:duration}')
def desk_is_paged(planner: Planner, desk: str, period: float) -> None:
    planner.expect_notification(desk, "page", period)


@_step("then", 'the "{desk}" desk gets a ticket within {period:duration}')
def desk_gets_a_ticket(planner: Planner, desk: str, period: float) -> None:
    planner.expect_notification(desk, "ticket", period)


@_step("then", 'the "{desk}" desk is not paged for {period:duration}')
def desk_is_not_paged(planner: Planner, desk: str, period: float) -> None:
    planner.expect_quiet(desk, period)
