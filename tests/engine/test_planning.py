"""A plan is made with no target at work, and holds all that its checks need."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from bench import AS_OF, ROOT

from pagedrill.engine.drill import Drill
from pagedrill.engine.features.gherkin import Scenario, read_feature
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.engine.session import Options, Session
from pagedrill.model.run.plan import Step

XID = "a GPU reports XID 79"


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    options = Options(ROOT / "fixtures/reference/site.yaml", as_of=AS_OF, scratch=tmp_path_factory.mktemp("scratch"))
    session = Session(options, Vocabulary(), ExitStack(), print)
    session.subject.target.record = None

    def prepare(when, *thens):
        steps = [Step("when", "When", when), *(Step("then", "Then", text) for text in thens)]
        drill = Drill(session, Scenario(Path("own.feature"), "Own", "Own", {}, frozenset(), steps))
        drill.prepare()
        return drill

    return prepare


def test_one_fault_run_is_long_enough_for_every_step(prepared):
    plan = prepared(XID, "the contracted desk is paged in time", 'the "model" desk is not paged for 3h').plan
    [run] = plan.every_run

    assert (plan.faults, run.until, run.circumstances.patient) == (["gpu_xid"], 3 * 3600, True)
    assert {(control.desk, control.channels) for control in run.expectations.controls} == {("model", ("page",))}


def test_a_promise_of_resolution_adds_a_run_with_the_repair(prepared):
    resolves = "a repair resolves the page as the contract requires"
    plan = prepared("a fabric link goes down", "the contracted desk is paged in time", resolves).plan

    assert {key: run.faults[0].repaired_at is not None for key, [run] in plan.runs.items()} == {None: False, 0: True}


def test_the_steps_before_one_that_cannot_be_planned_are_kept(prepared):
    drill = prepared(XID, "the contracted desk is paged in time", 'the "nobody" desk is paged within 5m')

    assert ({check.step for check in drill.plan.checks}, drill.steps_reached) == ({1}, 2)
    assert drill.cut_short[1].code == "unsupported"


def test_a_rehearsal_has_no_service_to_ask(prepared):
    drill = prepared(XID, "telemetry is kept as long as the contract requires")

    assert (drill.result().verdict, drill.plan.every_run) == ("not_shown", [])


def test_backgrounds_rules_and_rows_give_each_scenario_its_steps_and_tags(tmp_path):
    file = tmp_path / "own.feature"
    file.write_text(
        "@a\nFeature: F\nBackground:\nGiven one\n@b\nRule: R\nBackground:\nGiven two\n"
        "Scenario Outline: S\nWhen x is <x>\n* y\nThen z\n@c\nExamples:\n|x|\n|1|\nExamples:\n|x|\n|2|\n"
    )
    first, second = read_feature(file).scenarios

    assert [(step.kind, step.text) for step in first.steps] == [
        ("given", "one"),
        ("given", "two"),
        ("when", "x is 1"),
        ("when", "y"),
        ("then", "z"),
    ]
    assert (first.tags, second.tags, second.heading.title) == ({"a", "b", "c"}, {"a", "b"}, "S[2]")
