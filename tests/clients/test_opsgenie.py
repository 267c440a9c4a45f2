"""Opsgenie, against a stand-in that follows its published schema."""

import re

import pytest
import responses
from hosted_apis import SECRET, T0, StandIn, listing, nodes, stamp

from pagedrill.clients.http import unix_time
from pagedrill.model.errors import Unavailable
from pagedrill.model.run.notices import Response


class Opsgenie(StandIn):
    url = "https://api.opsgenie.com"
    settings = {"kind": "opsgenie", "responders": "infra"}  # noqa: RUF012

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.alerts, self.recipients, self.queries = {}, {}, []

    def open(self, id="a1", at=10, **fields):
        description = f"Alerts Firing:\n{listing('node-1')}\nAlerts Resolved:\n{listing('node-9')}"
        times = {"createdAt": stamp(at), "updatedAt": stamp(at)}
        self.alerts[id] = {"id": id, "message": "Xid", "status": "open", "description": description} | times | fields
        self.recipients[id] = {}

    def recipient(self, state, added=10, changed=12, user="ann"):
        times = {"createdAt": stamp(added), "updatedAt": stamp(changed)}
        self.recipients["a1"][user] = {"user": {"id": user}, "state": state, "method": "sms"} | times

    def answer(self, request, path, query, headers):
        assert request.headers["Authorization"] == f"GenieKey {SECRET}"
        match path.split("/")[3:]:
            case []:
                self.queries += query["query"]
                after = re.search(r"createdAt > (\d+)$", query["query"][0])
                rows = [
                    {key: value for key, value in row.items() if key not in ("description", "details")}
                    for row in self.alerts.values()
                    if (unix_time(row["createdAt"]) * 1000 > int(after[1]) if after else row["status"] == "open")
                ]
                offset = int(query["offset"][0])
                paging = {"next": "https://elsewhere.invalid/v2/alerts"} if offset + 2 < len(rows) else {}
                return {"data": rows[offset : offset + 2], "paging": paging}
            case [id] if id in self.alerts:
                return {"data": self.alerts[id]}
            case [id, "recipients"]:
                return {"data": list(self.recipients[id].values())}
            case [_, "close"]:
                return {"result": "Request will be processed"}


@pytest.fixture
def api(monkeypatch):
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        yield Opsgenie(mock, monkeypatch)


def test_the_page_is_when_the_first_recipient_was_notified_whatever_they_do_later(api):
    api.open()
    api.recipient("pending", changed=10)
    source = api.source()
    assert source.notices(T0)[0].told_at is None

    api.recipient("sent")
    [notice] = source.notices(T0)
    assert (notice.told_at, nodes(notice), notice.is_open) == (T0 + 12, ["node-1"], True)
    assert "node-9" not in notice.text

    api.recipient("action", changed=29)
    assert source.notices(T0) == [notice]


def test_a_recipient_first_seen_reacting_may_have_been_told_sooner(api):
    api.open()
    api.recipient("action", changed=25)
    [notice] = api.source().notices(T0)

    assert notice.told_at == T0 + 25 and notice.told_at - notice.margin <= T0 + 10


@pytest.mark.parametrize("recipient", [None, ("notactive",), ("failed",), ("seen", 20, 20)])
def test_an_alert_that_notified_nobody_is_not_a_page(api, recipient):
    api.open()
    if recipient:
        api.recipient(*recipient)
    [notice] = api.source().notices(T0)

    assert notice.told_at is None and "Opsgenie" in notice.untold


def test_an_unknown_state_is_neither_a_page_nor_silence(api):
    api.open()
    api.recipient("teleported")

    with pytest.raises(Unavailable, match="does not say if they were told"):
        api.source().notices(T0)
    assert [notice.id for notice in api.source().notices(T0 + 25)] == ["a1"]


def test_details_stand_in_for_labels(api):
    api.open(description="It is hot", details={"node": "node-3"}, tags=["gpu"])
    [notice] = api.source().notices(T0)

    assert (nodes(notice), notice.text) == (["node-3"], "Xid\ngpu\nIt is hot\nnode: node-3")


def test_an_updated_description_does_not_borrow_the_page(api):
    api.open()
    api.recipient("sent")
    source = api.source()
    source.notices(T0)
    api.alerts["a1"]["description"] = listing("node-1", "node-2")

    assert [(nodes(n), n.told_at) for n in source.notices(T0)] == [(["node-1"], T0 + 12), (["node-2"], None)]


@pytest.mark.parametrize("skew", [0, -600])
def test_acknowledgement_escalation_and_closing_on_our_clock(api, skew):
    api.now, api.skew = 500, skew
    api.open(status="closed", acknowledged=True, report={"ackTime": 320_000, "closeTime": 400_000})
    api.recipient("sent")
    api.recipient("sent", added=11, changed=70, user="same step")
    api.recipient("sent", added=310, changed=312, user="bob")
    zero = T0 - skew
    [notice] = api.source().notices(zero)

    assert notice.response == Response(zero + 330, zero + 312, None)
    assert notice.mentions[0].cleared_at == zero + 410


def test_closing_alone_is_no_acknowledgement(api):
    api.open(status="closed", acknowledged=False, report={"ackTime": 5000, "closeTime": 5000})

    assert api.source().notices(T0)[0].response.acknowledged_at is None


def test_pages_are_counted_off_and_older_open_alerts_included(api):
    for number in range(5):
        api.open(f"a{number}", at=-1000 + number)
    api.open("closed", at=-900, status="closed")

    assert [notice.id for notice in api.source().notices(T0)] == ["a0", "a1", "a2", "a3", "a4"]
    assert all(call.url.startswith(api.url) for call in api.calls)


def test_a_deleted_alert_is_no_longer_open(api):
    api.open()
    source = api.source()
    source.notices(T0)
    api.alerts.clear()

    assert [notice.is_open for notice in source.notices(T0)] == [False]


def test_names_stay_text_in_the_query(api):
    api.source(responders=['a" OR "b', "c\\"], query="tag: gpu OR tag: ib").notices(T0)

    expected = r'(responders: "a\" OR \"b" OR responders: "c\\") AND (tag: gpu OR tag: ib) AND status: open'
    assert api.queries[0] == expected


@pytest.mark.parametrize("query", ["a) OR (b", 'tag: "a', "(a", "a\\"])
def test_a_query_cannot_reach_out_of_its_brackets(api, query):
    with pytest.raises(ValueError, match="left open"):
        api.source(query=query)


def test_closing_and_the_rota(api):
    api.open()
    source = api.source()
    source.close(source.notices(T0)[0])

    assert [write[:2] for write in api.writes()] == [("POST", "/v2/alerts/a1/close")]
    assert source.on_call_gaps(T0, T0 + 100) is None


def test_a_garbled_reply_is_never_a_traceback(api):
    api.open(report={"ackTime": 1}, acknowledged=True, details={"a": "b"})
    api.recipient("sent")
    api.source().notices(T0)
    complaints = set()
    for _ in api.garbled():
        try:
            api.source().notices(T0)
        except Unavailable as error:
            complaints.add(str(error))

    assert "Opsgenie ('desk') gave a reply that could not be understood." in complaints


@pytest.mark.parametrize("heading", ["**Resolved**", "*Resolved*", "Resolved"])
def test_grafanas_resolved_alerts_are_not_named(api, heading):
    def grafanas(node):
        return f"\nValue: A=1\nLabels:\n - node = {node}\nAnnotations:\n - summary = XID\nSilence: http://g/new\n"

    api.open(description=f"**Firing**\n{grafanas('node-1')}\n\n{heading}\n{grafanas('node-9')}")
    [notice] = api.source().notices(T0)

    assert nodes(notice) == ["node-1"] and "node-9" not in notice.text
    assert notice.mentions[0].annotations == {"summary": "XID"}


@pytest.mark.parametrize(("channel", "told"), [("page", None), ("ticket", T0 + 12)])
def test_an_email_is_not_sure_to_be_a_page(api, channel, told):
    api.open()
    api.recipient("sent")
    api.recipients["a1"]["ann"]["method"] = "email"
    [notice] = api.source(**{"as": channel}).notices(T0)

    assert (notice.told_at, bool(notice.doubt)) == (told, not told)


@pytest.mark.parametrize(("sent_again", "told"), [(11, T0 + 12), (25, None)])
def test_an_alert_that_may_have_joined_before_the_first_poll_does_not_borrow_the_page(api, sent_again, told):
    api.open(description=listing("node-1", "node-2"), count=2, lastOccurredAt=stamp(sent_again))
    api.recipient("sent")
    [notice] = api.source().notices(T0)

    assert (notice.told_at, bool(notice.doubt)) == (told, not told)


def test_a_source_says_whether_it_has_ever_found_anything(api):
    assert not api.source().has_ever_matched()
    api.open(at=-9000)
    assert api.source().has_ever_matched()
