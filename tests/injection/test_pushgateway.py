"""The pushgateway method, against Debian's Pushgateway."""

from dataclasses import replace

import pytest
from rigs.faults import FLEET, can_show, fault, method, put_in, recover
from rigs.pushgateway import pushgateway
from rigs.state import own_journal  # noqa: F401
from scrapes import parsed, simulated

from pagedrill.injection.journal import Journal
from pagedrill.injection.pushgateway import GROUP_LABEL
from pagedrill.model.config.exporter_settings import Exporter
from pagedrill.model.errors import NotSteady, Unreproducible
from pagedrill.simulation.exporters.profile import Profile

BAD_SCORE = "a model's evaluation score collapses"


@pytest.fixture
def server(tmp_path):
    with pushgateway(tmp_path) as running:
        yield running


def pusher(server, exporter=None, **keys):
    settings = {"method": "pushgateway", "url": f"http://{server.address}", **keys}
    return method(settings, exporters={"pushgateway": exporter} if exporter else {})


def scores(server):
    served = parsed(server.request("GET", "/metrics").text)
    return [sample for sample in served if "job" in sample.labels and not sample.name.startswith("push_")]


def of_the_canary(original):
    canary = replace(original.subject, name="canary-model")
    return replace(original, subject=canary, effects=[replace(each, component=canary) for each in original.effects])


def test_it_pushes_the_series_that_the_profile_says_are_changed(server):
    exporter = Exporter(metric="eval_accuracy", pushed_job="evals/nightly")
    profile, shown = Profile("pushgateway", exporter), can_show(pusher(server, exporter))
    healthy = simulated(profile, fleet=FLEET)

    assert len({each.id for each in shown}) == len(shown) == 7
    for each in shown:
        put_in(pusher(server, exporter), each)
        [pushed] = scores(server)
        del pushed.labels[GROUP_LABEL]

        assert [pushed] == [
            sample for sample in simulated(profile, *each.effects, fleet=FLEET) if sample not in healthy
        ]
        assert recover() == [] and scores(server) == []


def test_the_customers_groups_and_types_are_left_as_they_are(server):
    server.request("PUT", "/metrics/job/model-evals", data='quality{model="assistant-70b"} 0.9\n').raise_for_status()
    customers, renaming = scores(server), pusher(server, Exporter(rename={"model_eval_score": "quality"}))
    with pytest.raises(NotSteady, match="already holds series of model assistant-70b"):
        put_in(renaming, fault(BAD_SCORE))
    armed = put_in(renaming, of_the_canary(fault(BAD_SCORE)))

    assert {(each.name, each.labels["model"], each.value) for each in scores(server)} == {
        ("quality", "assistant-70b", 0.9),
        ("quality", "canary-model", 0.31),
    }
    Journal("rig").record(armed.undo)
    assert recover() == [] and scores(server) == customers


def test_a_score_that_the_gateway_forgot_is_pushed_again(server):
    armed = put_in(pusher(server), fault(BAD_SCORE))
    server.request("DELETE", armed.undo.arguments["path"])
    armed.sustain(20)

    assert [each.value for each in scores(server)] == [0.31]


def test_the_secret_is_needed_only_to_arm(server, monkeypatch):
    monkeypatch.delenv("RIG_TOKEN", raising=False)
    guarded = pusher(server, token_env="RIG_TOKEN")
    shown = guarded.shown(fault(BAD_SCORE))

    with pytest.raises(Unreproducible, match="RIG_TOKEN is not set"):
        guarded.arm(shown, 60)
