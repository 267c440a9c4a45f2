"""PagerDuty, against a stand-in that follows its published schema."""

import json

import pytest
import responses
from hosted_apis import SECRET, T0, listing, nodes
from pagerduty_api import PagerDuty

from pagedrill.model.errors import Unavailable
from pagedrill.model.run.notices import Gap, Response


@pytest.fixture
def api(monkeypatch):
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        yield PagerDuty(mock, monkeypatch)


def test_opening_contacts_nothing(api):
    api.source()

    assert api.calls == []


def test_the_page_is_the_first_notification_that_did_not_fail(api):
    api.open()
    api.notify(11, status="failed")
    api.notify(14)
    api.notify(20)
    [notice] = api.source().notices(T0)

    assert (notice.id, notice.opened_at, notice.told_at, notice.untold) == ("Q1", T0 + 10, T0 + 14, "")
    assert notice.is_open and "node = node-1" in notice.text
    assert notice.mentions[0].labels == {"alertname": "Xid", "node": "node-1"}
    assert notice.mentions[0].annotations == {"summary": "XID 79"}


@pytest.mark.parametrize(
    ("urgency", "status", "why"),
    [("high", None, "notified nobody"), ("high", "bounced", "every notification failed"), ("low", "success", "low")],
)
def test_an_incident_that_woke_nobody_is_not_a_page(api, urgency, status, why):
    api.open(urgency=urgency)
    if status:
        api.notify(11, status=status)
    [notice] = api.source().notices(T0)

    assert notice.told_at is None and why in notice.untold


@pytest.mark.parametrize("status", ["no_answer", "busy", "queued", "", None])
def test_a_status_that_is_not_known_is_neither_a_page_nor_a_failure(api, status):
    api.open()
    api.notify(11, status=status)
    [notice] = api.source().notices(T0)
    assert notice.told_at is None and "does not say that it arrived" in notice.doubt

    api.log("acknowledge", 15, agent={"id": "bob"})
    assert api.source().notices(T0)[0].told_at is None
    api.log("acknowledge", 20, agent={"id": "ann"})
    assert api.source().notices(T0)[0].told_at == T0 + 20


@pytest.mark.parametrize(("channel", "told"), [("page", 20), ("ticket", 11)])
def test_an_email_is_not_sure_to_be_a_page(api, channel, told):
    api.open()
    api.log("notify", 11, user={"id": "ann"}, channel={"notification": {"type": "email", "status": "success"}})
    api.notify(20)
    [notice] = api.source(**{"as": channel}).notices(T0)

    assert (notice.told_at, "only an email" in notice.doubt) == (T0 + told, channel == "page")


@pytest.mark.parametrize(
    ("agent", "channel", "by_hand"),
    [("user_reference", "website", True), ("service_reference", "timeout", True), ("service_reference", "api", False)],
)
def test_the_log_says_who_closed_an_incident(api, agent, channel, by_hand):
    api.open()
    api.resolve(20)
    api.log("resolve", 20, agent={"type": agent}, channel={"type": channel})

    assert api.source().notices(T0)[0].closed_by_hand is by_hand


def test_low_urgency_is_enough_for_a_ticket(api):
    api.open(urgency="low")
    api.notify(11)

    assert api.source(**{"as": "ticket"}).notices(T0)[0].told_at == T0 + 11


@pytest.mark.parametrize(("urgency_now", "told"), [("high", 21), ("low", 11)])
def test_the_urgency_at_the_time_of_a_notification_decides(api, urgency_now, told):
    api.open(urgency=urgency_now)
    api.notify(11)
    api.log("urgency_change", 20)
    api.notify(21)

    assert api.source().notices(T0)[0].told_at == T0 + told


@pytest.mark.parametrize("encode", [list, json.dumps])
def test_newer_alertmanagers_list_alerts_as_json_and_resolved_ones_are_not_named(api, encode):
    firing, resolved = (encode([{"labels": {"node": node}, "annotations": {}}]) for node in ("node-1", "node-2"))
    api.open(details={"firing": firing, "resolved": resolved})
    [notice] = api.source().notices(T0)

    assert nodes(notice) == ["node-1"] and "node-1" in notice.text and "node-2" not in notice.text


def test_an_incident_without_alerts_is_read_from_its_trigger(api):
    api.open(details="node-1 is on fire")
    api.alerts["Q1"] = []
    [notice] = api.source().notices(T0)

    assert (notice.text, nodes(notice)) == ("[FIRING:1] Xid\nnode-1 is on fire", [None])


@pytest.mark.parametrize("polled_before", [False, True])
@pytest.mark.parametrize("how", ["grouped by PagerDuty", "grouped by Alertmanager"])
def test_an_alert_that_joins_later_does_not_borrow_the_page(api, how, polled_before):
    source = api.source()
    api.open()
    api.notify(11)
    if polled_before:
        source.notices(T0)
    api.now = 50
    if how == "grouped by PagerDuty":
        api.join(40, {"firing": listing("node-2")})
    else:
        api.rewrite(firing=listing("node-1", "node-2"), num_firing="2")
    first, later = source.notices(T0)

    assert nodes(first) == ["node-1"] and "node-2" not in first.text and "node-1" not in later.text
    assert (nodes(later), later.told_at, later.joined) == (["node-2"], None, "Q1")
    assert "joined the open incident Q1" in later.untold

    api.now = 100
    api.notify(90, "bob")
    assert [(n.id, n.told_at) for n in source.notices(T0)] == [("Q1", T0 + 11), (later.id, T0 + 90)]


def test_alerts_that_were_there_at_the_notification_make_one_page(api):
    api.open()
    api.join(11, {"firing": listing("node-2")})
    api.notify(12)

    assert [nodes(notice) for notice in api.source().notices(T0)] == [["node-1", "node-2"]]


def test_alerts_of_the_same_second_keep_their_own_details(api):
    api.open()
    api.join(10, {"firing": listing("node-2")})
    api.logs["Q1"][0]["id"] = "L1"
    api.alerts["Q1"][0].update(id="Z", first_trigger_log_entry={"id": "L1"})
    api.alerts["Q1"].reverse()
    api.notify(12)

    assert [nodes(notice) for notice in api.source().notices(T0)] == [["node-1", "node-2"]]


def test_rewritten_text_is_never_a_second_page(api):
    api.open(details={"hot": "node-1"})
    api.notify(11)
    source = api.source()
    source.notices(T0)
    api.rewrite(hot="node-2")
    source.notices(T0)
    api.notify(40)

    assert [(n.text.split()[-1], n.told_at) for n in source.notices(T0)] == [("node-1", T0 + 11), ("node-2", None)]


def test_an_alert_can_clear_and_fire_again_in_an_incident_that_stays_open(api):
    api.open(details={"firing": listing("node-1", "node-2")})
    source = api.source()
    source.notices(T0)
    api.rewrite(firing=listing("node-1"), resolved=listing("node-2"))
    [notice] = source.notices(T0)
    assert [mention.cleared_at for mention in notice.mentions] == [None, T0 + 30.5]

    api.now = 300
    api.rewrite(firing=listing("node-1", "node-2"))
    assert [nodes(notice) for notice in source.notices(T0)] == [["node-1", "node-2"], ["node-2"]]


def test_an_older_incident_is_listed_while_open_and_seen_to_close(api):
    api.open("Q1", at=-90 * 86400)
    api.open("Q2", at=-500)
    api.resolve(-400, "Q2")
    source = api.source()
    assert [(notice.id, notice.is_open) for notice in source.notices(T0)] == [("Q1", True)]

    api.resolve(25)
    assert [notice.mentions[0].cleared_at for notice in source.notices(T0)] == [T0 + 25]
    assert source.notices(T0 + 100) == []


@pytest.mark.parametrize("scope", [{}, {"services": None, "teams": "PTEAM1"}])
def test_another_desks_incident_is_left_out(api, scope):
    api.open("Q1", service={"id": "POTHER"}, teams=[])
    api.open("Q2")

    assert [notice.id for notice in api.source(**scope).notices(T0)] == ["Q2"]


@pytest.mark.parametrize("scope", [{"services": "PTYPO"}, {"services": None, "teams": "PTYPO"}])
def test_a_mistyped_id_is_not_a_quiet_desk(api, scope):
    with pytest.raises(Unavailable, match="has no service"):
        api.source(**scope).notices(T0)


def test_acknowledgement_escalation_and_bridge(api):
    api.open(conference_bridge={"conference_url": "https://meet.example.com/1"})
    api.notify(11)
    api.log("escalate", 20, assignees=[{"id": "bob"}])
    api.notify(21, "ann")
    api.notify(22, "bob")
    api.log("acknowledge", 25)

    assert api.source().notices(T0)[0].response == Response(T0 + 25, T0 + 22, True)


@pytest.mark.parametrize(("user", "status"), [("bob", "failed"), ("ann", "success")])
def test_an_escalation_that_reaches_nobody_new_is_none(api, user, status):
    api.open()
    api.notify(11)
    api.log("escalate", 20, assignees=[{"id": user}])
    api.notify(21, user, status)

    assert api.source().notices(T0)[0].response == Response(None, None, False)


@pytest.mark.parametrize("skew", [-600, 600])
def test_times_are_moved_to_our_clock(api, skew):
    api.skew = skew
    api.open()
    api.notify(11)
    api.log("acknowledgement", 12)
    api.resolve(20)
    [notice] = api.source().notices(T0 - skew)

    times = (notice.opened_at, notice.told_at, notice.response.acknowledged_at, notice.mentions[0].cleared_at)
    assert [at - T0 + skew for at in times] == [10, 11, 12, 20] and 1 <= notice.margin <= 5


def test_every_page_of_a_list_is_read(api):
    api.open()
    api.notify(11)
    for _ in range(250):
        api.log("annotate", 12)

    assert api.source().notices(T0)[0].told_at == T0 + 11


def test_too_many_incidents_give_no_partial_answer(api):
    for number in range(201):
        api.open(f"Q{number}")

    with pytest.raises(Unavailable, match="more than 200"):
        api.source().notices(T0)


def test_finished_and_idle_incidents_are_not_read_at_every_poll(api):
    api.open("Q1")
    api.resolve(20)
    api.open("Q2", at=-500)
    api.now = 100
    source = api.source()
    first = source.notices(T0)
    api.calls.clear()

    assert source.notices(T0) == first and len(api.calls) == 2


def test_a_log_that_trails_a_resolved_incident_is_still_read(api):
    api.open()
    api.resolve(20)
    source = api.source()
    source.notices(T0)
    api.notify(11)

    assert source.notices(T0)[0].told_at == T0 + 11


def test_a_rate_limit_is_waited_out_and_an_outage_loses_nothing(api):
    api.open()
    api.notify(11)
    source = api.source()
    api.forced["/incidents"] = [(429, {"ratelimit-reset": "7"}, "")]
    api.forced["/incidents/Q1/log_entries"] = [(503, {}, SECRET)] * 3
    with pytest.raises(Unavailable, match=r"^PagerDuty \('desk'\) kept answering with status 503.$"):
        source.notices(T0)

    assert api.pauses[0] == 7 and source.notices(T0)[0].told_at == T0 + 11


def test_a_garbled_reply_is_never_a_traceback(api):
    api.open()
    api.notify(11)
    api.source().notices(T0)
    complaints = set()
    for _ in api.garbled():
        try:
            api.source().notices(T0)
        except Unavailable as error:
            complaints.add(str(error))

    assert "PagerDuty ('desk') gave a reply that could not be understood." in complaints


@pytest.mark.parametrize("body", ["{}", '{"incidents": null}', '{"incidents": {}}', '{"incidents": [], "more": true}'])
def test_a_list_that_is_not_whole_is_not_quiet(api, body):
    api.forced["/incidents"] = [(200, {}, body)] * 1000

    with pytest.raises(Unavailable):
        api.source().notices(T0)


def test_closing_resolves_that_incident_and_never_one_that_was_only_joined(api):
    api.open()
    api.notify(11)
    api.join(20, {"firing": listing("node-2")})
    source = api.source()
    first, later = source.notices(T0)
    source.close(later)
    assert api.writes() == []

    source.close(first)
    assert api.writes() == [
        ("PUT", "/incidents/Q1", {"incident": {"type": "incident_reference", "status": "resolved"}})
    ]
    assert api.calls[-1].headers["From"] == "drill@example.com"
    with pytest.raises(Unavailable, match="under 'from'"):
        api.source(**{"from": None}).close(first)


@pytest.mark.parametrize(
    ("shifts", "gaps"),
    [
        ([], [(0, 100)]),
        ([(None, None)], []),
        ([(-50, 40), (40, 150)], []),
        ([(70, None), (None, 50), (10, 20), (30, 60)], [(60, 70)]),
        ([(10, 90), (0, 100, 2), (0, 100, 1, "POTHER")], [(0, 10), (90, 100)]),
        ([(-20, -10), (110, 120), (130, 140)], [(0, 100)]),
    ],
)
def test_gaps_in_the_first_level(api, shifts, gaps):
    for shift in shifts:
        api.shift(*shift)

    assert api.source().on_call_gaps(T0, T0 + 100) == [Gap("Infra", T0 + start, T0 + end) for start, end in gaps]


def test_named_escalation_policies_replace_the_services_own(api):
    assert api.source(escalation_policies="PNIGHTS").on_call_gaps(T0, T0 + 9) == [Gap("Nights", T0, T0 + 9)]
    with pytest.raises(Unavailable, match="no escalation policy PTYPO"):
        api.source(escalation_policies="PTYPO").on_call_gaps(T0, T0 + 9)
