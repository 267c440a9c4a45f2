"""The place that a staging drill strikes changes with the date, and never to one that the site has not allowed."""

from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from itertools import product
from pathlib import Path

import pytest
import yaml
from bench import ROOT
from rigs.faults import CLUSTER, can_show, fault, method
from rigs.scripted import CONTROL, Cluster

from pagedrill.engine.drill import Drill
from pagedrill.engine.features.gherkin import Scenario
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.engine.session import Options, Session
from pagedrill.model.config.staging_settings import Staging
from pagedrill.model.errors import CannotInject, DrillError
from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.run.plan import Step
from pagedrill.targets.live.inject.method_choice import MethodChoice
from pagedrill.targets.live.rotation.real_parts import missing_key, why_parts_stay
from pagedrill.targets.live.rotation.rotated_cluster import rotated
from pagedrill.targets.live.rotation.turns import DAY_VARIABLE, FIRST_NIGHT, Rotation, tonight

XID, PAGED = "a GPU reports XID 79", "the contracted desk is paged in time"
APP_XID, QUIET = "a GPU reports XID 13", "every desk that the contract protects stays quiet"
COMMAND = {"method": "command", "node": "spare-1", "inject": "a", "undo": "b"}
SOURCES = {"unused": {"kind": "webhook", "desk": "infrastructure", "token_env": "UNUSED"}}
ALLOWED = ["canary-1", "canary-2", "spare-1", "spare-2", "spare-3"]


def dcgmi(number, **keys):
    return {"method": "dcgmi", "node": f"spare-{number}", **keys}


def on_night(night, nodes):
    return rotated(replace(CLUSTER, fleet=Fleet(nodes, 8)), Rotation(night))


@pytest.fixture
def previewed(tmp_path, monkeypatch):
    def preview(night, *whens, then=PAGED, **inject):
        """Where each fault goes in, and then each control."""
        monkeypatch.setenv(DAY_VARIABLE, str(FIRST_NIGHT + timedelta(night)))
        site = {"format": 1, "contract": str(ROOT / "fixtures/reference/contract.yaml")}
        site["exporters"] = {"dcgm": {"version": "4.8.2"}, "node": {}}
        site["staging"] = {"allow_nodes": ALLOWED, "sources": SOURCES, "inject": inject | {"*": "canary"}}
        (tmp_path / "site.yaml").write_text(yaml.safe_dump(site, sort_keys=False))
        options = Options(tmp_path / "site.yaml", target="staging", scratch=tmp_path)
        steps = [*(Step("when", "When", when) for when in whens), Step("then", "Then", then)]
        scenario = Scenario(Path("own.feature"), "", "", {}, frozenset(), steps)
        drill = Drill(Session(options, Vocabulary(), ExitStack(), print), scenario)
        drill.prepare()
        assert not drill.cut_short
        return [line.partition(" on ")[2].partition(", by")[0] for line in drill.previews[0].lines[:-1]]

    return preview


@pytest.mark.parametrize("start", [-5, 0, 1003])
def test_every_part_of_every_node_has_its_night_whatever_factors_the_counts_share(start):
    for nodes, parts in product(range(1, 17), repeat=2):
        nights = map(Rotation, range(start, start + nodes * parts))
        struck = {(each.node_number(2, nodes), each.part_index(0, parts, nodes)) for each in nights}
        assert struck == set(product(range(1, nodes + 1), range(parts)))


@pytest.mark.parametrize(("kind", "count"), [("gpu", 8), ("port", 8), ("fan", 4), ("psu", 2), ("disk", 2), ("osd", 6)])
def test_each_kind_of_part_rotates(kind, count):
    assert {on_night(night, 2).part(kind) for night in range(2 * count)} == set(Fleet(2, 8).parts(kind))


@pytest.mark.parametrize("nodes", [2, 3, 4, 5])
def test_another_node_is_another_and_a_named_part_stays_and_a_rack_is_more_than_a_node(nodes):
    for cluster in (on_night(night, nodes) for night in range(nodes)):
        assert cluster.elsewhere().gpu().node not in ("", cluster.gpu().node)
        assert (cluster.gpu(5).name, cluster.part("port", "mlx5_1").name) == ("5", "mlx5_1")
        assert len(cluster.fleet.related(cluster.part("rack"), "node")) == 2


def test_the_preview_follows_the_night_and_keeps_the_control_on_another_node(previewed):
    assert previewed(0, APP_XID, then=QUIET)[:2] == ["GPU 3 on canary-2", "GPU 3 on canary-1"]
    assert previewed(1, APP_XID, then=QUIET)[:2] == ["GPU 4 on canary-1", "GPU 4 on canary-2"]


@pytest.mark.parametrize(("keys", "gpu"), [({"gpu": 0}, 0), ({}, 3)])
@pytest.mark.parametrize("settings", [dcgmi(1), COMMAND])
def test_a_real_method_never_leaves_its_node_or_its_gpu(previewed, settings, keys, gpu):
    assert {previewed(night, XID, gpu_xid=settings | keys)[0] for night in range(3)} == {f"GPU {gpu} on spare-1"}


def test_methods_of_one_kind_take_turns_and_a_fallback_of_another_kind_does_not(previewed):
    listed = [dcgmi(1, gpu=0), dcgmi(1, gpu=1), dcgmi(2, gpu=7), COMMAND | {"node": "spare-3", "gpu": 0}, "canary"]
    struck = [previewed(night, XID, gpu_xid=listed)[0] for night in range(4)]

    assert struck == ["GPU 0 on spare-1", "GPU 7 on spare-2"] * 2


def test_no_turn_puts_an_event_on_the_node_of_its_control_or_of_the_other_fault(previewed):
    inject = {"app_xid": [dcgmi(1, gpu=0), dcgmi(2, gpu=0)], "gpu_xid": dcgmi(2, gpu=0)}
    apart = ["GPU 0 on spare-1", "GPU 0 on spare-2"]

    assert previewed(1, APP_XID, then=QUIET, **inject)[:2] == apart
    assert previewed(1, APP_XID, f"on another node, {XID}", **inject)[:2] == apart


def test_each_shipped_fault_that_would_take_its_real_part_from_the_scenario_holds_the_parts_still():
    def reason(fault_id):
        staging = Staging.model_validate({"allow_nodes": ALLOWED, "sources": SOURCES, "inject": {fault_id: COMMAND}})
        return why_parts_stay(staging, [fault_id])

    bare = method(COMMAND)
    for shown in can_show(bare):
        key = missing_key(bare.settings, shown.subject)
        assert f"'{key}'" in reason(shown.id) if key else not reason(shown.id), shown.id


def test_a_rotated_part_that_reaches_such_a_method_all_the_same_is_refused():
    choice = MethodChoice(lambda _: [method(COMMAND)], False, moves_parts=True)
    with pytest.raises(CannotInject, match="under 'gpu'"):
        choice.choose(replace(fault("a GPU reports XID {code:d}"), id="node_not_ready"))


def test_a_named_power_supply_is_not_confused_with_the_other_one():
    [build] = [each.build for each in Vocabulary().injectors if each.kind and each.kind.id == "psu_loss"]
    shown = [method(COMMAND | {"part": "PS2"}).shown(build(on_night(night, 2))) for night in range(2)]

    assert shown[0].effects == shown[1].effects


def test_a_day_that_is_no_date_is_refused(monkeypatch):
    monkeypatch.setenv(DAY_VARIABLE, "last night")
    with pytest.raises(DrillError, match=DAY_VARIABLE):
        tonight()


def test_a_history_says_what_was_struck_and_how_much_later_another_phase_could_page(tmp_path, monkeypatch):
    ours = replace(CONTROL, labels=CONTROL.labels | {"gpu": "0"}, after=0, interval=20)
    staged = Cluster(tmp_path, monkeypatch, [ours], night=1)

    assert staged.drill(XID, PAGED).code is None
    assert "one place was struck, GPU 0 on canary-1, at one phase" in staged.history.assumptions[0]
    assert staged.history.slack == 30 + staged.subject.setup.jobs[0].interval + 20
