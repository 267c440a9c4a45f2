"""Jira and ServiceNow, against stand-ins."""

import json
import re
from datetime import datetime, timedelta, timezone

import pytest
import responses
from hosted_apis import T0, StandIn, listing, nodes, stamp

from pagedrill.model.errors import Unavailable

GROUP = "ab" * 16


class Desk(StandIn):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.tickets, self.queries = {}, []

    def file(self, name="OPS-1", at=10, **fields):
        ticket = {"name": name, "created": at, "updated": at, "done": None, "ours": True, "text": listing("node-1")}
        self.tickets[name] = ticket | fields

    def edit(self, at, name="OPS-1", **fields):
        self.now = at + 5
        self.tickets[name].update(updated=at, **fields)

    def matching(self, query, span):
        """It ignores the desk, as a service does that drops a term."""
        self.queries.append(query)
        minutes = re.search(span, query)
        return [
            self.row(ticket)
            for ticket in self.tickets.values()
            if (ticket["updated"] >= self.now - 60 * int(minutes[1]) if minutes else ticket["done"] is None)
        ]


class JiraDataCenter(Desk):
    url = "https://jira.example.com"
    settings = {"kind": "jira", "url": url, "projects": "OPS"}  # noqa: RUF012
    api = "/rest/api/2"

    def row(self, ticket):
        def local(offset):
            at = datetime.fromtimestamp(T0 + offset, timezone(timedelta(hours=-7)))
            return at.strftime("%Y-%m-%dT%H:%M:%S.000%z")

        done = ticket["done"] is not None
        fields = {
            "summary": "Xid",
            "description": self.description(ticket["text"]),
            "created": local(ticket["created"]),
            "updated": local(ticket["updated"]),
            "resolutiondate": local(ticket["done"]) if done else None,
            "status": {"statusCategory": {"key": "done" if done else "new"}},
            "project": {"key": "OPS" if ticket["ours"] else "HR"},
            "labels": ticket.get("labels", []),
        }
        return {"key": ticket["name"], "fields": fields}

    def description(self, text):
        return text

    def search(self, path, rows, query):
        start = int(query["startAt"][0])
        return {"issues": rows[start : start + 50], "total": len(rows)} if path == ["search"] else None

    def answer(self, request, path, query, headers):
        match path.removeprefix(self.api).split("/")[1:]:
            case ["search", *_] as path:
                return self.search(path, self.matching(query["jql"][0], r"updated >= -(\d+)m"), query)
            case ["project", "OPS"]:
                return {"key": "OPS"}
            case ["issue", name]:
                return self.row(self.tickets[name])
            case ["issue", name, "transitions"]:
                if request.body and json.loads(request.body)["transition"]["id"] != "1":
                    self.edit(self.now, name, done=self.now)
                steps = [("1", "Start", "indeterminate"), ("2", "Resolve", "done"), ("3", "Discard", "done")]
                return {
                    "transitions": [{"id": i, "name": n, "to": {"statusCategory": {"key": k}}} for i, n, k in steps]
                }


class JiraCloud(JiraDataCenter):
    url = "https://example.atlassian.net"
    settings = {"kind": "jira", "url": url, "projects": "OPS", "username": "drill@example.com"}  # noqa: RUF012
    api = "/rest/api/3"

    def description(self, text):
        def block(line):
            words = [{"type": "text", "text": word} for word in re.split(r"(=)", line.removeprefix(" - "))]
            paragraph = {"type": "paragraph", "content": words}
            bullet = {"type": "bulletList", "content": [{"type": "listItem", "content": [paragraph]}]}
            return bullet if line.startswith(" - ") else paragraph

        return text and {"type": "doc", "content": [block(line) for line in text.splitlines()]}

    def search(self, path, rows, query):
        start = int(query.get("nextPageToken", ["0"])[0])
        more = {"nextPageToken": str(start + 50)} if start + 50 < len(rows) else {"isLast": True}
        return {"issues": rows[start : start + 50], **more} if path == ["search", "jql"] else None


class ServiceNow(Desk):
    url = "https://example.service-now.com"
    settings = {"kind": "servicenow", "url": url, "assignment_group": "GPU Ops"}  # noqa: RUF012
    hidden = 0

    def row(self, ticket):
        def raw(offset):
            return "" if offset is None else stamp(offset).replace("T", " ").rstrip("Z")

        return {
            "sys_id": f"id-{ticket['name']}",
            "number": ticket["name"],
            "short_description": "Xid",
            "description": ticket["text"] or "",
            "assignment_group": GROUP if ticket["ours"] else "",
            "active": "true",
            "state": "1" if ticket["done"] is None else "6",
            "sys_created_on": raw(ticket["created"]),
            "sys_updated_on": raw(ticket["updated"]),
            "resolved_at": raw(ticket["done"]),
        }

    def answer(self, request, path, query, headers):
        match path.split("/")[4:]:
            case ["sys_user_group"]:
                rows = [{"sys_id": GROUP, "name": "GPU Ops"}, {"sys_id": "cd" * 16, "name": "HR"}]
            case ["incident"]:
                rows = self.matching(query["sysparm_query"][0], r"sys_updated_onRELATIVEGE@minute@ago@(\d+)")
            case ["incident", id]:
                if request.body and json.loads(request.body)["close_code"] == "Solution provided":
                    self.edit(self.now, id[3:], done=self.now)
                return {"result": self.row(self.tickets[id[3:]])}
        headers["X-Total-Count"] = str(len(rows) + self.hidden)
        offset = int(query["sysparm_offset"][0])
        return {"result": rows[offset : offset + int(query["sysparm_limit"][0])]}


@pytest.fixture(params=[JiraCloud, JiraDataCenter, ServiceNow])
def api(request, monkeypatch):
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        yield request.param(mock, monkeypatch)


def only(kind):
    return pytest.mark.parametrize("api", [kind], indirect=True)


@pytest.mark.parametrize("skew", [0, -900, 900])
def test_a_ticket_tells_when_it_is_created_and_clears_when_done(api, skew):
    api.skew = skew
    api.file()
    source, zero = api.source(), T0 - skew
    [notice] = source.notices(zero)
    assert (notice.id, notice.opened_at, notice.told_at, notice.is_open) == ("OPS-1", zero + 10, zero + 10, True)
    assert notice.mentions[0].labels == {"alertname": "Xid", "node": "node-1"}
    assert notice.text.startswith("Xid\n") and "node = node-1" in notice.text

    api.edit(4000, done=4000)
    assert [n.mentions[0].cleared_at for n in source.notices(zero)] == [zero + 4000]
    assert source.on_call_gaps(zero, zero + 100) is None


def test_only_the_desks_recent_or_open_tickets_are_listed(api):
    api.file("OPS-1", text=None)
    api.file("OPS-2", ours=False)
    api.file("OPS-3", at=-9000)
    api.file("OPS-4", at=-9000, done=-8000, updated=20)

    assert [notice.id for notice in api.source().notices(T0)] == ["OPS-3", "OPS-1"]


def test_the_backlog_is_read_in_full_and_only_once(api):
    for number in range(230):
        api.file(f"OPS-{number}", at=-9000)
    source = api.source()
    first = source.notices(T0)
    api.queries.clear()

    assert len(first) == 230 and source.notices(T0) == first and len(api.queries) == 1


def test_too_large_a_backlog_gives_no_partial_answer(api, monkeypatch):
    monkeypatch.setattr("pagedrill.clients.pagers.hosted.MOST_ROWS", 100)
    for number in range(150):
        api.file(f"OPS-{number}", at=-9000)

    with pytest.raises(Unavailable, match="more than 100"):
        api.source().notices(T0)


def test_an_alert_added_to_an_open_ticket_does_not_borrow_its_time(api):
    api.file()
    source = api.source()
    source.notices(T0)
    api.edit(600, text=listing("node-1", "node-2"))
    first, later = source.notices(T0)

    assert "node-2" not in first.text
    assert (nodes(later), later.told_at, later.joined) == (["node-2"], None, "OPS-1")


@pytest.mark.parametrize(
    ("before", "change"),
    [({"at": -9000, "done": -8000}, {"done": None}), ({"done": 20}, {"done": None}), ({"ours": False}, {"ours": True})],
    ids=["last night's reopened", "just closed and reopened", "passed on"],
)
def test_a_ticket_that_reaches_the_desk_later_tells_then(api, before, change):
    api.file(**before)
    api.now = 590
    source = api.source()
    earlier = source.notices(T0)
    api.edit(600, **change)
    *rest, notice = source.notices(T0)

    assert (notice.told_at, notice.is_open, rest) == (T0 + 600, True, earlier)
    assert notice.id not in [other.id for other in earlier]


@only(JiraCloud)
@pytest.mark.parametrize("updated", [10, 200])
def test_a_ticket_that_the_search_shows_late_is_dated_no_better_than_is_known(api, updated):
    api.now = 250
    source = api.source()
    source.notices(T0)
    api.file(updated=updated)
    [notice] = source.notices(T0)

    assert notice.told_at == T0 + updated and T0 < notice.told_at - notice.margin <= T0 + 10


def test_closing_finishes_that_ticket_once(api):
    api.file("OPS-1")
    api.file("OPS-2", at=11)
    source = api.source()
    notice = source.notices(T0)[0]
    source.close(notice)
    source.close(notice)

    assert [n.is_open for n in source.notices(T0)] == [False, True] and len(api.writes()) == 1


def test_a_garbled_reply_is_never_a_traceback(api):
    api.file(text="Labels:")
    api.source().notices(T0)
    complaints = set()
    for _ in api.garbled():
        try:
            api.source().notices(T0)
        except Unavailable as error:
            complaints.add(str(error).partition(") ")[2])

    assert "gave a reply that could not be understood." in complaints


@only(JiraCloud)
def test_jira_labels_stay_text_and_are_checked_again(api):
    api.file("OPS-1", labels=["gpu"])
    api.file("OPS-2")

    assert [notice.id for notice in api.source(labels=["gpu", 'x") OR ("y']).notices(T0)] == ["OPS-1"]
    assert api.queries[0].startswith(r'project in ("OPS") AND labels in ("gpu", "x\") OR (\"y") AND ')


@only(JiraCloud)
def test_a_jira_project_that_cannot_be_seen_is_not_quiet(api):
    with pytest.raises(Unavailable, match="shows no project OSP"):
        api.source(projects="OSP").notices(T0)


@only(JiraDataCenter)
def test_jira_closes_with_the_named_transition(api):
    api.file()
    wrong, right = api.source(close_with="Bin"), api.source(close_with="discard")
    with pytest.raises(Unavailable, match="check 'close_with'"):
        wrong.close(wrong.notices(T0)[0])
    right.close(right.notices(T0)[0])

    assert api.writes() == [("POST", "/rest/api/2/issue/OPS-1/transitions", {"transition": {"id": "3"}})]


@only(ServiceNow)
@pytest.mark.parametrize(
    "change",
    [{"assignment_group": "a^ORactive=true"}, {"assignment_group": " JavaScript:gs.x()"}, {"table": "../sys_user"}],
)
def test_servicenow_settings_cannot_add_to_the_query(api, change):
    with pytest.raises(ValueError, match="write a"):
        api.source(**change)


@only(ServiceNow)
def test_a_mistyped_group_or_hidden_rows_are_not_quiet(api):
    with pytest.raises(Unavailable, match="0 groups named 'GPU Opps'"):
        api.source(assignment_group="GPU Opps").notices(T0)
    api.hidden = 1
    with pytest.raises(Unavailable, match="hides some rows of 'incident'"):
        api.source(assignment_group=GROUP).notices(T0)


@only(ServiceNow)
def test_an_update_that_servicenow_ignores_is_reported(api):
    api.file()
    source = api.source(close_with={"close_code": "No such code"})

    with pytest.raises(Unavailable, match="left the ticket open"):
        source.close(source.notices(T0)[0])
