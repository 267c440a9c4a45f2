"""With every logger at DEBUG, a live drill's log says what was done and holds no secret."""

import base64
import json
import logging
import threading
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import requests
from rigs.base import NODE
from rigs.faults import fault, method, put_in, recover
from rigs.scripted import Cluster
from rigs.state import own_journal  # noqa: F401

from pagedrill.clients import http
from pagedrill.injection import docker_engine
from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.errors import Unavailable

SECRET = "s3cret"


class Indiscreet(BaseHTTPRequestHandler):
    """urllib3 quotes a malformed header in a warning."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(f"HTTP/1.0 201 OK\r\nSet-Cookie: {SECRET}\r\n{SECRET} with no colon\r\n\r\n{SECRET}".encode())


@pytest.fixture(autouse=True)
def everything_is_logged(caplog):
    caplog.set_level(logging.DEBUG)


@pytest.fixture
def url():
    with HTTPServer(("127.0.0.1", 0), Indiscreet) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{SECRET}"
        server.shutdown()


@pytest.fixture(params=[True, False], ids=["muted", "the libraries would leak"])
def is_muted(request, monkeypatch):
    if not request.param:
        for module in (http, docker_engine):
            monkeypatch.setattr(module, "library_logs_muted", nullcontext)
    return request.param


def logged(caplog, module):
    return [(record.levelname, *record.args) for record in caplog.records if record.name == f"pagedrill.{module}"]


def test_a_call_is_logged_by_its_method_service_and_status(caplog, monkeypatch, url, is_muted):
    monkeypatch.setenv("TOKEN", SECRET)
    client = http.Client("The pager", Endpoint(url=url, token_env="TOKEN"), headers={"X-Tenant": SECRET})
    client.request("POST", "/a", params={"key": SECRET}, json=SECRET)

    assert logged(caplog, "clients.http") == [("DEBUG", "POST", "The pager", 201)]
    assert (SECRET not in caplog.text) == is_muted


def test_a_call_that_fails_is_logged_without_its_address(caplog, monkeypatch, url):
    monkeypatch.setattr(Indiscreet, "do_POST", lambda _: None)
    with pytest.raises(Unavailable):
        http.Client("The pager", Endpoint(url=url), attempts=1).request("POST", "/a")

    assert logged(caplog, "clients.http") == [("DEBUG", "POST", "The pager", "ConnectionError")]
    assert SECRET not in caplog.text


def test_a_users_own_calls_are_still_logged(caplog, url):
    http.Client("The pager", Endpoint(url=url)).request("POST", "/a", json=1)
    with requests.Session() as session:
        session.trust_env = False
        session.post(url, json=1)

    assert any(record.name == "urllib3.connectionpool" for record in caplog.records)


def test_dockers_logins_are_not_logged(caplog, monkeypatch, tmp_path, is_muted):
    login = base64.b64encode(f"{SECRET}:x".encode()).decode()
    (tmp_path / "config.json").write_text(json.dumps({"auths": {"registry.invalid": {"auth": login}}}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    access = {"docker_host": f"unix://{tmp_path}/none.sock", "container": "dcgm"}
    killer = method({"method": "docker", "node": NODE, "exporter": "dcgm", **access})
    with pytest.raises(Unavailable):
        put_in(killer, fault("the GPU exporter on a node is killed"))

    assert (SECRET not in caplog.text) == is_muted


def test_commands_and_their_undo_are_logged_without_their_words_or_output(caplog):
    commands = dict.fromkeys(("check", "inject", "undo"), f"echo {SECRET}; echo {SECRET} >&2")
    armed = put_in(method({"method": "command", "node": NODE, **commands}), fault("a GPU reports XID {code:d}"))

    assert recover() == []
    assert logged(caplog, "injection.methods") == [("INFO", armed.undo.summary)]
    assert [(level, status) for level, *_, status in logged(caplog, "injection.command_runner")] == [("DEBUG", 0)] * 3
    assert SECRET not in caplog.text


def test_each_injection_and_failed_poll_is_logged(caplog, monkeypatch, tmp_path):
    cluster, outage = Cluster(tmp_path, monkeypatch, []), Unavailable("Alertmanager could not be reached.")

    def alerts():
        if cluster.injected:
            raise outage
        return []

    cluster.with_stack(alertmanager=SimpleNamespace(alerts=alerts))
    cluster.drill("a GPU reports XID 79", "the contracted desk is paged in time")

    [(level, summary, _)] = logged(caplog, "targets.live.inject.active_fault")
    assert (level, "XID 79" in summary) == ("INFO", True)
    assert set(logged(caplog, "targets.live.observer")) == {("DEBUG", outage)}
