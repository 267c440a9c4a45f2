"""Alerts are replayed apart only if they cannot meet, and then give what one replay of them all gives."""

from datetime import UTC, datetime

import pytest

from pagedrill.model.errors import Unreproducible
from pagedrill.targets.rehearsal.routing.replays import Replays
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.sandbox.rule_outcome import Episode

WEBHOOK = {"webhook_configs": [{"url": "https://pager.example/hook"}]}
ON_ITS_NODE = {"source_matchers": ["alertname=Big"], "target_matchers": ["alertname=Small"], "equal": ["node"]}
MONDAY, SUNDAY = datetime(2026, 3, 2, 12, tzinfo=UTC), datetime(2026, 3, 8, 12, tzinfo=UTC)


@pytest.fixture
def routed_by(bench, tools):
    def build(route, **sections):
        bench.routing(WEBHOOK, route, **sections)
        router, asked = Router(*bench.loaded(tools).routing, tools.alertmanager, None), []

        def replay(episodes, *when):
            asked.append(" ".join(each.labels["alertname"] for each in episodes))
            return router.route(episodes, *when)

        return router, Replays(router, replay), asked

    return build


def episode(name, start, end=None, **labels):
    return Episode({"alertname": name, **labels}, {}, start, end)


def told(routed):
    lost = {index: [loss.setback for loss in own] for index, own in routed.losses.items() if own}
    return sorted((d.at, d.alerts) for d in routed.deliveries), [(r.at, r.alerts) for r in routed.resolutions], lost


@pytest.mark.parametrize(
    ("group_by", "big_on", "parts"),
    [
        ("alertname", "2", ["Other", "Small", "Big"]),
        ("alertname", "1", ["Other", "Small Big"]),
        ("node", "3", ["Other Big", "Small"]),
        ("cluster", "2", ["Other Small Big"]),
    ],
)
def test_alerts_stay_together_where_a_group_or_an_inhibition_joins_them(routed_by, group_by, big_on, parts):
    router, replays, asked = routed_by({"group_by": [group_by], "group_interval": "1m"}, inhibit_rules=[ON_ITS_NODE])
    episodes = [episode("Other", 0, 240, node="3"), episode("Small", 120, node="1"), episode("Big", 60, node=big_on)]

    assert told(replays.route(episodes)) == told(router.route(episodes))
    assert asked == parts


def test_an_alert_is_replayed_once_whatever_comes_beside_it_and_however_late(routed_by):
    _, replays, asked = routed_by({"group_by": ["alertname", "node"]})
    standing = [episode("Watchdog", -1), episode("Cordoned", -1)]

    replays.route([episode("A", 0, node="1"), episode("A", 0, node="2"), *standing], MONDAY)
    later = replays.route([*standing, episode("B", 60), episode("A", 90, node="1"), episode("A", 90, node="2")], SUNDAY)

    assert asked == ["A A", "Watchdog Cordoned", "B"]
    assert told(later)[0] == [(30, [0]), (30, [1]), (90, [2]), (120, [3]), (120, [4])]


def test_a_route_with_a_time_interval_is_replayed_at_each_hour(routed_by):
    weekend = {"name": "weekend", "time_intervals": [{"weekdays": ["sunday"]}]}
    _, replays, _ = routed_by({"routes": [{"mute_time_intervals": ["weekend"]}]}, time_intervals=[weekend])

    monday, sunday = (replays.route([episode("A", 0)], now) for now in (MONDAY, SUNDAY))

    assert (told(monday)[0], told(sunday)[2], sunday.intervals) == ([(30, [0])], {0: ["muted"]}, {"weekend"})


def test_like_routes_that_share_a_record_are_still_refused(routed_by):
    twin = {"matchers": ["node=1"], "group_by": ["node"]}
    first = twin | {"continue": True, "routes": [{"matchers": ["alertname=B"], "group_by": ["alertname"]}]}
    _, replays, _ = routed_by({"routes": [first, twin]})

    with pytest.raises(Unreproducible, match="same matchers and receiver"):
        replays.route([episode("A", 0, node="1"), episode("B", 0, node="1")])
