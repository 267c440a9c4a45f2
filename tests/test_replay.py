"""The scaled replay gives the times that Alertmanager's real timers would, or no answer at all."""

import random

import pytest

from pagedrill.model.errors import Unreproducible
from pagedrill.targets.rehearsal import router as router_module
from pagedrill.targets.rehearsal import schedule as schedule_module
from pagedrill.targets.rehearsal.outcome import Spell
from pagedrill.targets.rehearsal.router import Router

WEBHOOK = {"webhook_configs": [{"url": "https://pager.example/hook"}]}


@pytest.fixture
def router(bench, tools):
    def build(route, receiver=WEBHOOK, **sections):
        bench.routing(receiver, route, **sections)
        return Router(*bench.stage(tools).routing, tools.alertmanager, None)

    return build


def spell(name, start, end=None, **labels):
    return Spell({"alertname": name, **labels}, {}, start, end)


def first_pages(routed):
    pages = {}
    for delivery in routed.deliveries:
        for index in delivery.alerts:
            pages.setdefault(index, delivery.at)
    return pages


def test_later_alerts_of_a_group_wait_for_its_interval(router):
    spells = [spell("A", 0, node="1"), spell("A", 15, node="2"), spell("A", 60, node="3"), spell("B", 60)]
    routed = router({"group_by": ["alertname"], "group_wait": "20s"}).route(spells)

    assert first_pages(routed) == {0: 20, 1: 20, 2: 320, 3: 80}


@pytest.mark.parametrize("group_by", [["alertname"], ["..."], []])
def test_a_group_that_emptied_starts_afresh(router, group_by):
    spells = [spell("A", 0, 60), spell("A", 420)]
    routed = router({"group_by": group_by}, {"pagerduty_configs": [{"routing_key": "k"}]}).route(spells)

    assert first_pages(routed) == {0: 30, 1: 450}


def test_an_alert_pages_once_its_inhibitor_has_gone(router):
    rule = {"source_matchers": ["alertname=Big"], "target_matchers": ["alertname=Small"]}
    spells = [spell("Big", 0, 240), spell("Small", 60)]
    routed = router({"group_by": ["alertname"], "group_interval": "2m"}, inhibit_rules=[rule]).route(spells)

    assert first_pages(routed) == {0: 30, 1: 330}
    assert [(loss.setback, loss.detail) for loss in routed.losses[1]] == [("inhibited", "Big")]


@pytest.mark.parametrize("seed", range(4))
def test_every_alert_of_a_random_timeline_is_accounted_for(router, seed):
    dice = random.Random(seed)
    routes = [
        {
            "matchers": [f"team={team}"],
            "continue": dice.random() < 0.5,
            "group_wait": f"{dice.choice([0, 10, 45, 90])}s",
        }
        for team in "aab"
    ]
    spells = []
    for number in range(8):
        start = dice.randrange(10) * 60
        end = dice.choice([None, start + dice.randrange(1, 6) * 60])
        spells.append(spell(dice.choice("XY"), start, end, team=dice.choice("abc"), node=str(number)))
    routed = router({"group_by": ["alertname"], "group_interval": "2m", "routes": routes}).route(spells)

    pages = first_pages(routed)
    for index, alert in enumerate(spells):
        if index in pages:
            assert alert.start <= pages[index] <= alert.start + 120
        else:
            assert alert.end <= alert.start + 120
            assert {loss.setback for loss in routed.losses[index]} == {"too_brief"}


@pytest.mark.parametrize(
    "tamper",
    [
        lambda trace: trace.arrivals.clear(),
        lambda trace: trace.log.clear(),
        lambda trace: trace.arrivals.extend(trace.arrivals),
        lambda trace: setattr(trace, "on_time", False),
    ],
)
def test_a_replay_that_fails_its_audit_is_repeated_more_slowly_and_never_believed(router, monkeypatch, tamper):
    real_replay, paces = router_module.replay, []

    def tampered(*arguments):
        trace = real_replay(*arguments)
        paces.append(trace.tick_length)
        tamper(trace)
        return trace

    monkeypatch.setattr(router_module, "replay", tampered)
    with pytest.raises(Unreproducible, match="could not be replayed faithfully"):
        router({}).route([spell("A", 0)])
    assert len(paces) > 1 and paces == sorted(set(paces))


@pytest.mark.parametrize("seed", [0, 3])  # in others an alert ends while inhibited, which costs two slow replays
def test_cutting_idle_time_changes_no_delivery_loss_or_resolution(router, monkeypatch, seed):
    dice = random.Random(seed)
    spells = []
    for number in range(6):
        start = dice.randrange(40) * 30
        spells.append(
            spell(dice.choice("XYZ"), start, dice.choice([None, start + dice.randrange(1, 20) * 30]), node=str(number))
        )
    route = {
        "group_by": ["alertname"],
        "group_interval": "1m",
        "routes": [{"matchers": ["alertname=Z"], "group_interval": "90s"}],
    }
    built = router(route, inhibit_rules=[{"source_matchers": ["alertname=X"], "target_matchers": ["alertname=Y"]}])
    real_replay, lengths = router_module.replay, []

    def measured(safe, schedule, *arguments):
        lengths.append(schedule.ticks)
        return real_replay(safe, schedule, *arguments)

    def outcome():
        routed = built.route(spells)
        resolved = {(resolution.at, index) for resolution in routed.resolutions for index in resolution.alerts}
        return first_pages(routed), resolved, {index: losses for index, losses in routed.losses.items() if losses}

    monkeypatch.setattr(router_module, "replay", measured)
    short = outcome()
    monkeypatch.setattr(schedule_module, "_cut_idle_ticks", lambda posts, flushes: range(10**6))

    assert short == outcome()
    assert lengths[0] < lengths[-1]


@pytest.mark.parametrize("receiver", [WEBHOOK, {"pagerduty_configs": [{"routing_key": "k"}]}])
def test_a_resolution_that_a_hurried_replay_lost_is_looked_for_again(router, monkeypatch, receiver):
    real_replay, replays = router_module.replay, []

    def hurried(*arguments):
        replays.append(real_replay(*arguments))
        if len(replays) == 1:
            del replays[0].arrivals[1:]
        return replays[-1]

    monkeypatch.setattr(router_module, "replay", hurried)
    routed = router({"group_interval": "1m"}, receiver).route([spell("A", 0, 60)])

    assert [resolution.at for resolution in routed.resolutions] == [90]
