"""A message that was sent is not always a page, and its text is not always a name or an action."""

from dataclasses import replace

import pytest
from bench import EVAL_ALERT, EVAL_METRIC, XID, XID_RULE

from pagedrill.judge.after_the_page import no_storm
from pagedrill.judge.identities import Identity, gives_an_action
from pagedrill.judge.paging import notified_in_time
from pagedrill.judge.quiet import stayed_quiet
from pagedrill.model.errors import Unreproducible
from pagedrill.model.run.history import Alert, Audience, Delivery, Feed, History, Injection, Proof
from pagedrill.model.run.results import Code
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.sandbox.rule_outcome import Episode

DESK = "infrastructure"
WEBHOOK = {"webhook_configs": [{"url": "https://pager.example/hook"}]}
FAULT = Injection("gpu_xid", "an XID", None, None, 0, "simulated fleet")
NEEDS = {
    "pagerduty": {"routing_key": "k"},
    "opsgenie": {"api_key": "k"},
    "victorops": {"api_key": "k", "routing_key": "ops"},
    "pushover": {"user_key": "k", "token": "k"},
    "telegram": {"bot_token": "k", "chat_id": 1},
}


def receiver(kind, **keys):
    return {f"{kind}_configs": [NEEDS[kind] | keys]}


def episode(name, start, end=None, **labels):
    return Episode({"alertname": name, **labels}, {}, start, end)


@pytest.fixture
def played(bench, tools):
    """The history of some alerts, of which the fault caused the last, on an Alertmanager of the vendor's version."""

    def play(episodes, receiver=WEBHOOK, route=None, vendors=(), mapping=None, **sections):
        bench.routing(receiver, {"group_by": []} | (route or {}), mapping, **sections)
        router = Router(*bench.loaded(tools).routing, replace(tools.alertmanager, vendors=vendors), None)
        routed = router.route(episodes)
        router.close()
        alerts = [
            Alert(s.labels["alertname"], "rules.yml:1", s.labels, {}, s.start, s.end, losses=routed.losses[n])
            for n, s in enumerate(episodes)
        ]
        alerts[-1] = replace(alerts[-1], causes=[0])
        fault = replace(FAULT, onset=episodes[-1].start)
        return History("rehearsal", [fault], 3600, True, alerts, routed.deliveries, [Feed("dcgm", 30, "")])

    return play


def paged(history, within=300):
    return notified_in_time(history, 0, DESK, "page", within)


def quiet(history):
    return stayed_quiet(replace(history, proofs=[Proof(DESK, ("page",), "gpu_xid")]), 0, DESK, ["page"], 600)


@pytest.mark.parametrize(
    ("kind", "keys", "is_low"),
    [
        ("pagerduty", {}, False),
        ("pagerduty", {"severity": "info"}, True),
        ("pagerduty", {"severity": "{{ .CommonLabels.severity }}"}, True),
        ("opsgenie", {"priority": "P3"}, False),
        ("opsgenie", {"priority": "P5"}, True),
        ("victorops", {"message_type": "CRITICAL"}, False),
        ("victorops", {"message_type": "{{ .CommonLabels.severity | toUpper }}"}, True),
        ("pushover", {"priority": "-2"}, True),
        ("telegram", {"disable_notifications": True}, True),
    ],
)
def test_a_low_urgency_is_neither_a_page_nor_an_accusation(played, kind, keys, is_low):
    history = played([episode("A", 0, severity="warning")], receiver(kind, **keys))

    expected = (Code.UNSUPPORTED, Code.UNSUPPORTED) if is_low else (None, Code.PAGED_EXCLUSION)
    assert (paged(history).code, quiet(history).code) == expected


@pytest.mark.parametrize(
    ("urgency", "codes"), [("high", (None, Code.PAGED_EXCLUSION)), ("by_severity", (Code.WRONG_DESK, None))]
)
def test_the_site_settles_it_by_saying_how_the_service_sets_urgency(played, urgency, codes):
    history = played(
        [episode("A", 0)], receiver("pagerduty", severity="info"), mapping={"desk": DESK, "urgency": urgency}
    )

    assert (paged(history).code, quiet(history).code) == codes


def test_a_stand_in_runs_the_templates_of_its_original(played):
    assert paged(played([episode("A", 0)], receiver("telegram", message="{{ .Status }}"))).code is None
    assert paged(played([episode("A", 0)], receiver("telegram", message="{{ .Nope }}"))).code == Code.DELIVERY_FAILED


@pytest.mark.parametrize("keys", [{}, {"state_message": "{{ .Status }}"}])
def test_an_alert_that_joins_an_open_incident_in_victorops_pages_nobody(played, keys):
    pager, route = receiver("victorops", **keys), {"group_interval": "1m"}

    assert paged(played([episode("A", 0), episode("B", 60)], pager, route)).code == Code.DROPPED
    assert paged(played([episode("A", 0, 60), episode("B", 180)], pager, route)).code is None


def test_opsgenie_shows_nothing_beyond_its_lengths(played):
    pager = receiver("opsgenie", description="near " + "." * 15_000 + " far")
    [delivery] = played([episode("A", 0)], pager).deliveries

    assert ("near" in delivery.text, "far" in delivery.text) == (True, False)


@pytest.mark.parametrize(("ahead", "code"), [(119, None), (600, Code.UNSUPPORTED)])
def test_a_page_behind_more_events_than_pagerduty_takes_may_be_late(ahead, code):
    alerts = [Alert("A", "rules.yml:1", {}, {}, 0, causes=[] if n else [0]) for n in range(ahead + 1)]
    pages = [Delivery(30, "a", "pagerduty", "", [n], "", [Audience(DESK, "page")], "key") for n in range(ahead + 1)]

    assert paged(History("rehearsal", [FAULT], 900, True, alerts, pages)).code == code


@pytest.mark.parametrize(
    ("vendors", "again", "code"), [((0, 28), 360, Code.UNSUPPORTED), ((0, 28), 390, None), ((0, 33), 360, None)]
)
def test_a_group_that_has_only_just_emptied_can_hold_a_page_back(played, vendors, again, code):
    assert paged(played([episode("A", 0, 60), episode("A", again)], vendors=vendors), within=120).code == code


@pytest.mark.parametrize(
    ("vendors", "sources", "code"),
    [((0, 33), ["=~Big.*"], Code.UNSUPPORTED), ((0, 28), ["=~Big.*"], None), ((0, 33), ["=BigA", "=BigB"], None)],
)
def test_an_inhibition_can_lapse_when_one_of_two_like_sources_ends(played, vendors, sources, code):
    rules = [{"source_matchers": [f"alertname{each}"], "target_matchers": ["alertname=Small"]} for each in sources]
    episodes = [episode("BigA", 0, 180), episode("BigB", 0), episode("Small", 60)]
    history = played(episodes, route={"group_by": ["alertname"]}, vendors=vendors, inhibit_rules=rules)
    assert quiet(history).code == code

    all_its_doing = replace(history, alerts=[replace(alert, causes=[0]) for alert in history.alerts])
    assert no_storm(all_its_doing, 0, DESK, "page", 300, most=2).code == code


@pytest.mark.parametrize(("repeat", "code"), [("4h", Code.DROPPED), ("2m", Code.UNSUPPORTED)])
def test_an_alert_that_is_no_news_is_not_called_dropped_if_a_reminder_is_due(played, repeat, code):
    episodes = [episode("A", 0, 60), episode("A", 120)]

    assert paged(played(episodes, route={"group_interval": "3m", "repeat_interval": repeat})).code == code


def test_a_reminder_comes_one_flush_after_its_interval(played):
    [delivery] = played([episode("A", 0)], route={"group_interval": "1m", "repeat_interval": "5m"}).deliveries

    assert delivery.repeats_every == 360


def test_like_routes_that_hold_different_alerts_are_not_guessed_at(played):
    first = {"match": {"team": "a"}, "continue": True}
    episodes = [episode("A", 0, team="a"), episode("B", 0, team="a")]
    assert paged(played(episodes, route={"routes": [first, {"matchers": ['team = "a"']}]})).code is None

    first["routes"] = [{"matchers": ["alertname=B"]}]
    with pytest.raises(Unreproducible, match="same matchers and receiver"):
        played(episodes, route={"routes": [first, {"matchers": ['team = "a"']}]})


FAILED = (
    '<error expanding template: error executing template __alert_A: executing "__alert_A" at <humanize>: '
    'error calling humanize: strconv.ParseFloat: parsing "gpu-node-002": invalid syntax>'
)


@pytest.mark.parametrize(
    "broken",
    [FAILED, FAILED[:150], "<no value>", "Drain %!d(string=gpu-node-002) now", "https://wiki.example/a/<no value>"],
)
def test_a_template_error_is_no_action_and_no_name(broken):
    node = Identity("the node", ("gpu-node-002",))
    for text in (f"next_action: {broken}", f"Action: {broken}".replace("<", "\\u003c").replace(">", "\\u003e")):
        assert not gives_an_action(text, {"action": broken}, "")
        assert not gives_an_action(text, {}, "")
        assert not node.is_in(text)

    sound = f"summary: {broken}\naction: Drain gpu-node-002, which is at 100%!"
    assert gives_an_action(sound, {}, "") and node.is_in(sound)


def test_a_node_that_only_a_failed_template_quotes_is_unnamed(bench):
    bench.rules(XID_RULE | {"annotations": {"summary": "GPU {{ $labels.gpu }}", "b": "{{ $labels.node | humanize }}"}})
    bench.routing(
        {"slack_configs": [{"title": "{{ .CommonAnnotations.summary }}", "text": "{{ .CommonAnnotations.b }}"}]}
    )
    scenario = bench.scenario(XID)

    assert (scenario["code"], scenario["cause"], "the node" in scenario["message"]) == ("unnamed", "name_missing", True)


def test_the_customers_own_alert_is_played_only_if_the_site_says_that_there_are_any(bench):
    bench.replace("site.yaml", "customer_alerts:\n  labels: {team: model}\n", "")
    bench.replace("alertmanager.yml", "receiver: triage #", "receiver: infrastructure-pager #")
    run = bench.run("features/", "-k", "evaluation")
    assert [run.scenario(words)["verdict"] for words in (EVAL_METRIC, EVAL_ALERT)] == ["pass", "out_of_scope"]
    assert run.clauses["5.1"] == "pass"

    bench.set("site.yaml", customer_alerts={})
    assert bench.scenario(EVAL_ALERT)["code"] == "paged_exclusion"
