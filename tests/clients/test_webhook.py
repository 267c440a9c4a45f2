"""The webhook receiver on loopback, and how sources are written in a site file."""

import json
import socket
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
import requests

from pagedrill.binaries.programs import alertmanager
from pagedrill.clients.pagers.sources import open_sources
from pagedrill.files.documents import load_document
from pagedrill.model.config.schema import Schema
from pagedrill.model.config.source_settings import SourceSettings, WebhookSettings
from pagedrill.model.errors import DrillError, InputError, Unavailable

HEAD = b"POST /infra HTTP/1.1\r\nAuthorization: Bearer infra-token\r\n"


def settings(variable="INFRA", listen="127.0.0.1:0"):
    return WebhookSettings(desk="infrastructure", token_env=variable, listen=listen)


@pytest.fixture
def sources(monkeypatch):
    monkeypatch.setenv("INFRA", "infra-token")
    monkeypatch.setenv("MODEL", "model-token")
    with open_sources({"infra": settings(), "model": settings("MODEL")}, Path()) as opened:
        yield opened


@pytest.fixture
def hook(sources):
    return sources["infra"]


def post(hook, path="infra", token="infra-token", headers=(), **arguments):
    with requests.Session() as session:
        session.trust_env = False
        headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
        return session.post(f"http://{hook.address}/{path}", headers=headers, timeout=10, **arguments).status_code


def connect(hook):
    return socket.create_connection(("127.0.0.1", int(hook.address.rpartition(":")[2])), timeout=10)


def body(firing=(), resolved=(), **extra):
    alerts = [
        {"status": status, "labels": {"node": node}, "annotations": {"summary": "XID 79"}}
        for status, nodes in (("firing", firing), ("resolved", resolved))
        for node in nodes
    ]
    return {"groupKey": "{}:{}", "truncatedAlerts": 0, "alerts": alerts} | extra


def eventually(read):
    deadline = time.monotonic() + 20
    while not (found := read()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def test_a_real_alertmanager_pages_and_resolves(hook, tools):
    call = {"url": f"http://{hook.address}/infra", "http_config": {"authorization": {"credentials": "infra-token"}}}
    route = {"receiver": "drill", "group_wait": "0s", "group_interval": "200ms"}
    config = json.dumps({"route": route, "receivers": [{"name": "drill", "webhook_configs": [call]}]})
    alert = {"labels": {"alertname": "Xid", "node": "node-1"}, "annotations": {"summary": "GPU 3 fell off the bus"}}
    with alertmanager(tools.alertmanager, config) as server:
        since = time.time()
        server.request("POST", "/api/v2/alerts", json=[alert])
        [notice] = eventually(lambda: hook.notices(since))
        server.request("POST", "/api/v2/alerts", json=[alert | {"endsAt": datetime.now(UTC).isoformat()}])
        cleared_at = eventually(lambda: hook.notices(since)[0].mentions[0].cleared_at)

    assert since < notice.told_at < cleared_at and len(hook.notices(since)) == 1
    assert notice.mentions[0].labels == alert["labels"] and "GPU 3 fell off the bus" in notice.text


def test_each_call_with_firing_alerts_is_a_notice_and_a_resolution_clears_earlier_ones(hook):
    for call in (body(["a", "b"]), body(["b"], ["a"]), body([], ["b"]), body(["a"])):
        assert post(hook, json=call) == 200
    notices = hook.notices(0)

    assert [[m.cleared_at is not None for m in n.mentions] for n in notices] == [[True, True], [True], [False]]
    assert notices[1].text == "summary: XID 79\nnode: b" and len({n.id for n in notices}) == 3
    assert hook.notices(notices[2].opened_at) == [notices[2]] and not notices[2].is_open


def test_sources_share_a_port_but_not_their_pages_or_tokens(sources):
    infra, model = sources["infra"], sources["model"]

    assert post(infra, "model", json=body(["a"])) == 401
    assert post(infra, "model", token=None, auth=("anyone", "model-token"), json=body(["a"])) == 200
    assert (len(infra.notices(0)), len(model.notices(0)), infra.refused, model.refused) == (0, 1, 0, 1)


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer infra-toke", "Bearer é", "Basic é", "infra-token"])
def test_a_wrong_token_is_counted_and_is_no_page(hook, authorization):
    assert post(hook, token=None, headers={"Authorization": authorization}, data=b"x" * 300_000) == 401
    assert (hook.notices(0), hook.refused) == ([], 1)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        ({"json": {"title": "Hot", "alerts": 2, "tags": [{"host": "node-1"}]}}, "title: Hot\nalerts: 2\nhost: node-1"),
        ({"data": b"node-1 is hot"}, "node-1 is hot"),
        ({"data": iter([b"node-1 ", b"is hot"])}, "node-1 is hot"),
    ],
)
def test_another_products_call_is_text(hook, call, text):
    assert post(hook, **call) == 200
    assert [(n.text, n.mentions[0].labels) for n in hook.notices(0)] == [(text, {})]


@pytest.mark.parametrize(
    ("call", "status", "cause"),
    [
        ({"data": b""}, 400, "could not be read"),
        ({"data": b"\xff\xfe"}, 400, "could not be read"),
        ({"data": b"[" * 5000}, 400, "could not be read"),
        ({"data": b'{"alerts": [', "headers": {"Content-Type": "application/json"}}, 400, "could not be read"),
        ({"json": body(alerts=[{"status": "firing"}])}, 400, "could not be read"),
        ({"json": body(alerts=[{"status": "firing", "labels": "x"}])}, 400, "could not be read"),
        ({"json": body(["a"], truncatedAlerts=3)}, 200, "left out some of its alerts"),
        ({"data": b"x" * 20_000}, 413, "was larger than"),
        ({"data": iter([b"x" * 6000] * 2)}, 413, "was larger than"),
        ({"path": "infar", "json": body(["a"])}, 404, "a path that names no source"),
    ],
)
def test_a_call_that_may_have_been_a_page_is_not_quiet(sources, hook, monkeypatch, call, status, cause):
    monkeypatch.setattr("pagedrill.clients.pagers.webhook_server.LARGEST_BODY", 10_000)

    assert post(hook, **call) == status
    with pytest.raises(Unavailable, match=cause):
        hook.notices(0)
    assert hook.notices(time.time()) == sources["model"].notices(0) == []


@pytest.mark.parametrize("rest", [b"Content-Length: 99\r\n\r\nnode", b"Content-Length: -1\r\n\r\n", b"\r\nnode-1"])
def test_a_call_that_is_cut_short_is_not_quiet(hook, rest):
    with connect(hook) as caller:
        caller.sendall(HEAD + rest)
        caller.shutdown(socket.SHUT_WR)
        assert b" 400 " in caller.recv(100)

    with pytest.raises(Unavailable, match="did not arrive whole"):
        hook.notices(0)


def test_a_slow_caller_holds_up_nobody_and_is_hung_up_on(request, monkeypatch):
    monkeypatch.setattr("pagedrill.clients.pagers.webhook_server.LONGEST_CALL", 0.8)
    hook = request.getfixturevalue("hook")
    with connect(hook) as caller:
        caller.sendall(HEAD + b"Content-Length: 99\r\n\r\nnode")
        assert post(hook, "model", "model-token", json=body(["a"])) == 200
        assert caller.recv(100) == b""

    with pytest.raises(Unavailable, match="did not arrive whole"):
        hook.notices(0)


def test_a_call_that_is_turned_away_is_not_quiet(monkeypatch):
    monkeypatch.setenv("INFRA", "infra-token")
    monkeypatch.setattr("pagedrill.clients.pagers.webhook_server._Server.most_callers", 1)
    with open_sources({"infra": settings()}, Path()) as opened:
        with connect(opened["infra"]), connect(opened["infra"]) as second:
            assert second.recv(100) == b""

        with pytest.raises(Unavailable, match="turned away"):
            opened["infra"].notices(0)


def test_a_call_on_its_way_is_not_quiet(hook, monkeypatch):
    monkeypatch.setattr("pagedrill.clients.pagers.webhook._GRACE", 0)

    with hook.arriving(), pytest.raises(Unavailable, match="still arriving"):
        hook.notices(0)


def test_a_missing_secret_and_a_taken_port_are_named(hook):
    with pytest.raises(DrillError, match="NO_SUCH is not set"), open_sources({"a": settings("NO_SUCH")}, Path()):
        pass
    taken = {"a": settings(listen=hook.address)}
    with pytest.raises(DrillError, match=f"'a' cannot listen on {hook.address}"), open_sources(taken, Path()):
        pass


def test_the_port_is_free_again_afterwards(monkeypatch):
    monkeypatch.setenv("INFRA", "infra-token")
    address = "127.0.0.1:0"
    for _ in range(2):
        with open_sources({"infra": settings(listen=address)}, Path()) as opened:
            address = opened["infra"].address
            assert post(opened["infra"], data=b"hot") == 200


class Staging(Schema):
    sources: dict[str, SourceSettings]


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        (["kind: pagerdty"], 5, "did you mean 'pagerduty'"),
        (["poll: 5s"], 2, "the key 'kind' is missing"),
        (["kind: webhook", "listne: x"], 6, "did you mean 'listen'"),
        (["kind: webhook", "listen: 9751"], 6, "a host and a port"),
        (["kind: pagerduty"], 5, "'services' or 'teams'"),
        (["kind: pagerduty", "services:", "- PT4KHLK", "- GPU cluster"], 8, "the id from PagerDuty"),
        (["kind: opsgenie"], 5, "'responders' or 'query'"),
        (["kind: jira", "projects: OPS"], 2, "the key 'url' is missing"),
        (["kind: jira", "url: https://j.example.com", "projects: []"], 7, "at least one"),
    ],
)
def test_a_mistake_in_the_settings_is_shown_with_its_line(tmp_path, lines, line, cause):
    entry = "".join(f"    {text}\n" for text in ["desk: infrastructure", "token_env: TOKEN", *lines])
    (tmp_path / "site.yaml").write_text(f"sources:\n  infra:\n{entry}")

    with pytest.raises(InputError, match=cause) as raised:
        load_document(Staging, tmp_path / "site.yaml")
    assert raised.value.place.line == line
