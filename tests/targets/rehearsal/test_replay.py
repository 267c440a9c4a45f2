"""The scaled replay gives the times that Alertmanager's real timers would, or no answer at all."""

import math
import random
import time

import psutil
import pytest
from bench import XID

from pagedrill.binaries.process import Server
from pagedrill.judge.after_the_page import resolved_in_time
from pagedrill.model.errors import Unreproducible
from pagedrill.model.run.history import Alert, Audience, Delivery, History, Injection
from pagedrill.model.run.results import Code
from pagedrill.targets.rehearsal.routing import flush_schedule as schedule_module
from pagedrill.targets.rehearsal.routing import replay as replay_module
from pagedrill.targets.rehearsal.routing import router as router_module
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.sandbox.capture import Capture
from pagedrill.targets.sandbox.rule_outcome import Episode

WEBHOOK = {"webhook_configs": [{"url": "https://pager.example/hook"}]}
PAGERDUTY = {"pagerduty_configs": [{"routing_key": "k"}]}
SLACK = {"slack_configs": [{"api_url": "https://chat.example/hook"}]}
EMAIL = {"email_configs": [{"to": "desk@mail.example"}]}
BIG_OVER_SMALL = {"source_matchers": ["alertname=~Big.*"], "target_matchers": ["alertname=Small"]}


@pytest.fixture
def router(bench, tools):
    def build(route, receiver=WEBHOOK, **sections):
        bench.routing(receiver, {"group_by": []} | (route or {}), **sections)
        return Router(*bench.loaded(tools).routing, tools.alertmanager, None)

    return build


def episode(name, start, end=None, **labels):
    return Episode({"alertname": name, **labels}, {}, start, end)


def first_pages(routed):
    pages = {}
    for delivery in routed.deliveries:
        for index in delivery.alerts:
            pages.setdefault(index, delivery.at)
    return pages


def test_later_alerts_of_a_group_wait_for_its_interval(router):
    episodes = [episode("A", 0, node="1"), episode("A", 15, node="2"), episode("A", 60, node="3"), episode("B", 60)]
    routed = router({"group_by": ["alertname"], "group_wait": "20s"}).route(episodes)

    assert first_pages(routed) == {0: 20, 1: 20, 2: 320, 3: 80}


@pytest.mark.parametrize("group_by", [["alertname"], ["..."], []])
def test_a_group_that_emptied_starts_afresh(router, group_by):
    episodes = [episode("A", 0, 60), episode("A", 420)]
    routed = router({"group_by": group_by}, PAGERDUTY).route(episodes)

    assert first_pages(routed) == {0: 30, 1: 450}


def test_an_alert_pages_once_its_inhibitor_has_gone(router):
    episodes = [episode("Big", 0, 240), episode("Small", 60)]
    routed = router({"group_by": ["alertname"], "group_interval": "2m"}, inhibit_rules=[BIG_OVER_SMALL]).route(episodes)

    assert first_pages(routed) == {0: 30, 1: 330}
    assert [(loss.setback, loss.detail) for loss in routed.losses[1]] == [("inhibited", "Big")]


def test_an_alert_stays_inhibited_while_any_inhibitor_is_left(router):
    episodes = [episode("BigB", 0), episode("BigA", 30, 120), episode("Small", 60)]
    routed = router({"group_by": ["alertname"], "group_interval": "1m"}, inhibit_rules=[BIG_OVER_SMALL]).route(episodes)

    assert 2 not in first_pages(routed)
    assert [loss.detail for loss in routed.losses[2]] == ["BigB"]  # the oldest, where Alertmanager names any


@pytest.mark.parametrize("receiver", [WEBHOOK, SLACK])
def test_firing_again_is_news_only_on_the_route_whose_group_emptied(router, receiver):
    routes = [{"continue": True, "group_interval": "1m"}, {"matchers": ["alertname=A"], "group_interval": "10m"}]
    routed = router({"routes": routes}, receiver).route([episode("A", 0, 60), episode("A", 180)])

    assert [delivery.at for delivery in routed.deliveries] == [30, 30, 210]
    assert [loss.setback for loss in routed.losses[1]] == ["merged"]


def test_firing_again_joins_an_incident_that_was_never_closed(router):
    receiver = {"pagerduty_configs": [{"routing_key": "k", "send_resolved": False}]}
    routed = router({"group_interval": "1m"}, receiver).route([episode("A", 0, 60), episode("A", 180)])

    assert first_pages(routed) == {0: 30}
    assert [loss.setback for loss in routed.losses[1]] == ["merged"]


@pytest.mark.parametrize("receiver", [WEBHOOK, SLACK])
def test_firing_again_after_an_inhibited_resolution_is_not_guessed_at(router, receiver):
    built = router({"group_by": ["alertname"], "group_interval": "1m"}, receiver, inhibit_rules=[BIG_OVER_SMALL])
    twice = [episode("Small", 0, 120), episode("Small", 300)]

    assert first_pages(built.route([*twice, episode("Big", 180, 240)]))[1] == 330
    with pytest.raises(Unreproducible, match="Small resolved while inhibited"):
        built.route([*twice, episode("Big", 60, 240)])


@pytest.mark.parametrize(("inhibitor_ends", "in_doubt"), [(240, [0]), (None, [])])
def test_an_inhibited_all_clear_is_in_doubt_if_its_inhibitor_ends(router, inhibitor_ends, in_doubt):
    built = router({"group_by": ["alertname"], "group_interval": "1m"}, inhibit_rules=[BIG_OVER_SMALL])
    routed = built.route([episode("Small", 0, 120), episode("Big", 60, inhibitor_ends)])

    assert not any(0 in resolution.alerts for resolution in routed.resolutions)
    assert list(routed.deliveries[0].all_clear_in_doubt) == in_doubt


@pytest.mark.parametrize(("in_doubt", "code"), [([0], Code.UNSUPPORTED), ([], Code.NEVER_RESOLVED)])
def test_an_all_clear_in_doubt_is_not_held_against_the_vendor(in_doubt, code):
    fault = Injection("gpu_xid", "an XID", None, None, 0, "simulated fleet", repaired_at=120)
    alert = Alert("Small", "rules.yml:1", {}, {}, 0, 120, causes=[0])
    page = Delivery(30, "only", "webhook", "", [0], "", [Audience("desk", "page")], all_clear_in_doubt=in_doubt)
    history = History("rehearsal", [fault], 900, routed=True, alerts=[alert], deliveries=[page])

    assert resolved_in_time(history, 0, "desk", "page", 300, 600).code == code


def test_a_mail_template_that_fails_for_one_group_spares_the_others(router):
    text = '{{ if eq .GroupLabels.alertname "Bad" }}{{ index .Alerts 5 }}{{ end }}fine'
    receiver = {"email_configs": [{"to": "desk@mail.example", "text": text}]}
    routed = router({"group_by": ["alertname"]}, receiver).route([episode("Bad", 0), episode("Good", 0)])

    assert first_pages(routed) == {1: 30}
    assert [loss.setback for loss in routed.losses[0]] == ["failed"]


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
    episodes = []
    for number in range(8):
        start = dice.randrange(10) * 60
        end = dice.choice([None, start + dice.randrange(1, 6) * 60])
        episodes.append(episode(dice.choice("XY"), start, end, team=dice.choice("abc"), node=str(number)))
    routed = router({"group_by": ["alertname"], "group_interval": "2m", "routes": routes}).route(episodes)

    pages = first_pages(routed)
    for index, alert in enumerate(episodes):
        if index in pages:
            assert alert.start <= pages[index] <= alert.start + 120
        else:
            assert alert.end <= alert.start + 120
            assert {loss.setback for loss in routed.losses[index]} == {"too_brief"}


def watch_replays(monkeypatch, tamper=None, times=math.inf):
    """Collect the length of each replay's tick, and spoil the first few replays."""
    real_replay, ticks = router_module.replay, []

    def watched(safe, schedule, entries, pace, *arguments):
        ticks.append(pace.tick)
        rounds = real_replay(safe, schedule, entries, pace, *arguments)
        if tamper and len(ticks) <= times:
            tamper(rounds[0])
        return rounds

    monkeypatch.setattr(router_module, "replay", watched)
    return ticks


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (lambda seen: seen.arrivals.clear(), "neither delivered nor held back"),
        (lambda seen: seen.flushed.clear(), "not flushed when it was due"),
        (lambda seen: seen.arrivals.extend(seen.arrivals), "arrived when none was due"),
    ],
)
def test_a_replay_that_fails_its_audit_is_repeated_more_slowly_and_never_believed(router, monkeypatch, tamper, cause):
    ticks = watch_replays(monkeypatch, tamper)
    with pytest.raises(Unreproducible, match=f"could not be replayed faithfully: .*{cause}"):
        router({}).route([episode("A", 0)])
    assert len(ticks) > 1 and ticks == sorted(set(ticks))


def test_a_slower_replay_that_passes_its_audit_is_believed(router, monkeypatch):
    ticks = watch_replays(monkeypatch, lambda seen: seen.arrivals.clear(), times=2)

    assert first_pages(router({}).route([episode("A", 0)])) == {0: 30}
    assert len(ticks) >= 3 and ticks == sorted(set(ticks))


def test_a_scenario_whose_replays_all_fail_is_inconclusive(bench):
    (bench.folder / "conftest.py").write_text(
        "from pagedrill.targets.rehearsal.routing import router\n"
        "from pagedrill.targets.sandbox import capture\n"
        "capture.Capture.take = lambda *arguments: True\n"
        "router._SLOWDOWNS = (1, 3)\n"
    )
    scenario = bench.scenario(XID)

    assert scenario["verdict"] == "inconclusive"
    assert "could not be replayed faithfully" in str(scenario)


def test_a_post_that_comes_after_its_flush_is_noticed(router, monkeypatch):
    """Believed, it would put the second alert one group_interval late."""
    real_post, ticks = replay_module.post_alerts, watch_replays(monkeypatch)

    def dawdling(server, alerts):
        if len(ticks) == 1 and alerts[0]["labels"]["node"] == "2":
            time.sleep(0.3)
        real_post(server, alerts)

    monkeypatch.setattr(replay_module, "post_alerts", dawdling)
    routed = router({"group_interval": "1m"}).route([episode("A", 0, node="1"), episode("A", 15, node="2")])

    assert first_pages(routed) == {0: 30, 1: 30}
    assert len(ticks) > 1


@pytest.mark.parametrize("receiver", [WEBHOOK, PAGERDUTY])
def test_a_message_that_is_slow_to_arrive_is_waited_for(router, monkeypatch, receiver):
    """Alertmanager gives no reason for a missing resolution, so one still on its way could pass for none."""
    real_take, taken = Capture.take, []

    def slow(*arguments):
        taken.append(arguments)
        time.sleep(0.4 * (len(taken) > 1))
        return real_take(*arguments)

    monkeypatch.setattr(Capture, "take", slow)
    monkeypatch.setattr(router_module, "replay", lambda *arguments: taken.clear() or replay_module.replay(*arguments))
    routed = router({"group_interval": "1m"}, receiver).route([episode("A", 0, 60)])

    assert [resolution.at for resolution in routed.resolutions] == [90]


def test_freezing_alertmanager_at_random_changes_no_result(router, monkeypatch):
    episodes = [
        episode("Big", 60, 240),
        episode("Small", 0, 120),
        episode("Small", 90, 360, node="2"),
        episode("Big", 420),
    ]
    built = router({"group_by": ["alertname"], "group_interval": "1m"}, inhibit_rules=[BIG_OVER_SMALL])
    calm = built.route(episodes)
    real_request, dice, others = Server.request, random.Random(1), set(psutil.Process().children())

    def freezing(server, *arguments, **options):
        reply = real_request(server, *arguments, **options)
        if dice.random() < 0.25:
            [process] = set(psutil.Process().children()) - others
            process.suspend()
            time.sleep(dice.uniform(0.02, 0.15))
            process.resume()
        return reply

    monkeypatch.setattr(Server, "request", freezing)

    assert calm.deliveries and calm.resolutions and calm.losses
    assert [built.route(episodes) for _ in range(2)] == [calm, calm]


@pytest.mark.parametrize("seed", range(3))
def test_cutting_idle_time_changes_no_delivery_loss_or_resolution(router, monkeypatch, seed):
    dice = random.Random(seed)
    episodes = []
    for number in range(6):
        start = dice.randrange(40) * 30
        episodes.append(
            episode(
                dice.choice("XYZ"), start, dice.choice([None, start + dice.randrange(1, 20) * 30]), node=str(number)
            )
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
        routed = built.route(episodes)
        resolved = {(resolution.at, index) for resolution in routed.resolutions for index in resolution.alerts}
        return first_pages(routed), resolved, {index: losses for index, losses in routed.losses.items() if losses}

    monkeypatch.setattr(router_module, "replay", measured)
    short = outcome()
    monkeypatch.setattr(schedule_module, "_cut_idle_ticks", lambda posts, flushes: range(10**6))

    assert short == outcome()
    assert lengths[0] < lengths[-1]


@pytest.mark.parametrize(
    ("count", "group_by", "receiver"),
    [
        (1024, "alertname", EMAIL),
        (1024, "node", WEBHOOK),
        *(
            pytest.param(8192, group_by, receiver, marks=pytest.mark.slow)
            for group_by in ("alertname", "node")
            for receiver in (WEBHOOK, PAGERDUTY)
        ),
    ],
)
def test_a_whole_fleet_can_fire_at_once(router, count, group_by, receiver):
    routed = router({"group_by": [group_by]}, receiver).route([episode("A", 60, node=str(n)) for n in range(count)])

    assert first_pages(routed) == dict.fromkeys(range(count), 90)
    assert len(routed.deliveries) == (count if group_by == "node" else 1)


def test_labels_that_the_log_must_quote_are_read_back(router):
    values = ['a"b', "c\\d", "e\nf\t", "ü\u2028\x7f😀", '}:{x="y", z="', "k=v, w"]
    route = {"group_by": ["..."], "routes": [{"matchers": ['odd!="}:{a=\\"b\\"}"']}]}
    routed = router(route).route([episode("A", 0, odd=value, blank="") for value in values])

    assert [delivery.alerts for delivery in routed.deliveries] == [[index] for index in range(len(values))]


def test_one_alertmanager_sorts_for_every_scenario_and_is_replaced_if_it_dies(router):
    others = set(psutil.Process().children())
    built = router({"routes": [{"matchers": ["alertname=B"], "group_wait": "10s"}]})
    assert first_pages(built.route([episode("A", 0)])) == {0: 30}
    assert first_pages(built.route([episode("B", 0)])) == {0: 10}
    [probe] = set(psutil.Process().children()) - others
    probe.kill()
    assert first_pages(built.route([episode("C", 0)])) == {0: 30}

    built.close()
    assert set(psutil.Process().children()) <= others
