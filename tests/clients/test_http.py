"""The HTTP client: retries and clocks against `responses`, timeouts and TLS against loopback servers."""

import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import responses

from pagedrill.clients.http import Client, Refusal
from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.errors import DrillError, Unavailable

URL = "https://api.example.com"


@pytest.fixture
def mock():
    with responses.RequestsMock() as mock:
        yield mock


@pytest.fixture
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    return pauses


def client(url=URL, **settings):
    return Client("The pager", Endpoint(url=url, **settings))


@pytest.mark.parametrize(("username", "header"), [("", "Bearer s3cret"), ("ann", "Basic YW5uOnMzY3JldA==")])
def test_the_secret_comes_from_the_environment_and_no_netrc_replaces_it(mock, monkeypatch, tmp_path, username, header):
    (tmp_path / "netrc").write_text("default login bob password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("TOKEN", "s3cret\n")
    mock.get(f"{URL}/a", json={"ok": True})

    assert client(token_env="TOKEN", username=username).json("GET", "/a") == {"ok": True}
    assert mock.calls[0].request.headers["Authorization"] == header


@pytest.mark.parametrize("value", ["", "s3cret\nmore", "s3cr\xe9t"])
def test_an_unusable_secret_is_not_repeated(monkeypatch, value):
    monkeypatch.setenv("TOKEN", value)

    with pytest.raises(DrillError, match="variable TOKEN") as raised:
        client(token_env="TOKEN")
    assert "s3cr" not in str(raised.value)


@pytest.mark.parametrize(
    ("status", "headers", "pause"),
    [
        (429, {"Retry-After": "9"}, 9),
        (429, {"ratelimit-reset": "4"}, 4),
        (429, {"Retry-After": "soon"}, 0.5),
        (503, {"Retry-After": "9"}, 9),
        (500, {"ratelimit-reset": "59"}, 0.5),
    ],
)
def test_a_busy_service_is_asked_again_when_it_says(mock, pauses, status, headers, pause):
    mock.get(f"{URL}/a", status=status, headers=headers)
    mock.get(f"{URL}/a", json=1)

    assert (client().json("GET", "/a"), pauses) == (1, [pause])


@pytest.mark.parametrize(
    ("reply", "calls", "message"),
    [
        ({"status": 502}, 3, "kept answering with status 502"),
        ({"status": 429, "headers": {"Retry-After": "3600"}}, 1, "kept answering with status 429"),
        ({"status": 401}, 1, "answered with status 401; check the credentials"),
        ({"status": 302, "headers": {"Location": "https://elsewhere.invalid/"}}, 1, "answered with status 302"),
        ({"status": 200}, 1, "did not answer with JSON"),
    ],
)
def test_a_failure_quotes_nothing_of_the_reply(mock, pauses, reply, calls, message):
    mock.get(f"{URL}/a", body="s3cret", **reply)

    with pytest.raises(Unavailable) as raised:
        client().json("GET", "/a")
    assert (str(raised.value), len(mock.calls)) == (f"The pager {message}.", calls)


def test_a_status_can_be_allowed(mock):
    mock.get(f"{URL}/a", status=404)

    assert client().request("GET", "/a", allow=[404]).status_code == 404
    with pytest.raises(Refusal):
        client().request("GET", "/a")


@pytest.mark.parametrize(("ahead", "skew"), [(0, 0), (300, 300), (-300, -300)])
def test_the_services_clock_is_read_from_its_date(mock, ahead, skew):
    mock.get(f"{URL}/a", json=1, headers={"Date": formatdate(time.time() + ahead, usegmt=True)})
    asked = client()
    asked.json("GET", "/a")

    assert asked.skew == pytest.approx(skew, abs=asked.margin if skew else 0)


def test_a_date_that_cannot_be_read_is_no_skew(mock):
    mock.get(f"{URL}/a", json=1, headers={"Date": "yesterday"})
    asked = client()

    assert (asked.json("GET", "/a"), asked.skew) == (1, 0)


@pytest.mark.parametrize(("listens", "message"), [(True, "did not answer in time"), (False, "could not be reached")])
def test_a_silent_service(listens, message):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        endpoint = Endpoint(url=f"http://127.0.0.1:{server.getsockname()[1]}").model_copy(update={"timeout": 0.1})

        with pytest.raises(Unavailable, match=message):
            Client("The pager", endpoint, attempts=1).json("GET", "/a")


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("tls")

    def issue(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    for name in ("ca", "stranger"):
        issue(name, "-addext", "keyUsage=keyCertSign")
    for name, address in (("server", "IP:127.0.0.1"), ("client", "DNS:client.invalid")):
        leaf = ["-addext", f"subjectAltName={address}", "-addext", "basicConstraints=CA:FALSE"]
        issue(name, "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    return folder


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\n1")


@contextmanager
def tls_client(folder, presents="server", asks_for_certificate=False, **files):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    context.load_cert_chain(folder / f"{presents}.pem", folder / f"{presents}.key")
    context.verify_mode = ssl.CERT_REQUIRED if asks_for_certificate else ssl.CERT_NONE
    with HTTPServer(("127.0.0.1", 0), Answer) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield Client(
                "The pager", Endpoint(url=f"https://127.0.0.1:{server.server_port}", **files), folder, attempts=1
            )
        finally:
            server.shutdown()


def test_a_private_authority_is_trusted_when_named(certificates):
    with tls_client(certificates, ca_file="ca.pem") as asked:
        assert asked.json("GET", "/") == 1


@pytest.mark.parametrize(
    "case",
    [{}, {"ca_file": "stranger.pem"}, {"ca_file": "ca.key"}, {"ca_file": "ca.pem", "presents": "client"}],
    ids=["no authority", "another authority", "not a certificate", "another host's certificate"],
)
def test_any_other_certificate_is_refused(certificates, case):
    with tls_client(certificates, **case) as asked, pytest.raises(Unavailable, match="TLS handshake"):
        asked.json("GET", "/")


def test_a_client_certificate_is_presented(certificates):
    mutual = {"asks_for_certificate": True, "ca_file": "ca.pem"}
    with tls_client(certificates, cert_file="client.pem", key_file="client.key", **mutual) as asked:
        assert asked.json("GET", "/") == 1
    with tls_client(certificates, **mutual) as asked, pytest.raises(Unavailable):
        asked.json("GET", "/")


def test_a_missing_file_is_named():
    with pytest.raises(DrillError, match=r"'nowhere\.pem' does not exist"):
        client(ca_file="nowhere.pem")
