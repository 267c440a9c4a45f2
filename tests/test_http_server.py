"""The shared HTTP server, with callers that behave badly."""

import logging
import socket

import pytest
from werkzeug import Response

from pagedrill.http_server import HttpServer, body_of

CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"


def echo(request):
    return Response(body_of(request, 10))


def connect(address):
    return socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])), timeout=20)


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        (CHUNKED + b"4\r\nnode\r\n6\r\n-1-hot\r\n0\r\n\r\n", 200),
        (CHUNKED + b"4\r\nnode\r\n7\r\n-12-hot\r\n0\r\n\r\n", 413),
        (CHUNKED + b"4\r\nnode\r\n", 400),
        (CHUNKED + b"ffffff\r\nnode", 400),
        (CHUNKED + b"-4\r\nnode\r\n", 400),
        (b"Content-Length: 10\r\n\r\nnode-1-hot", 200),
        (b"Content-Length: 11\r\n\r\n", 413),
        (b"Content-Length: 10\r\n\r\nnode", 400),
    ],
)
def test_only_a_whole_body_within_the_limit_is_taken(rest, status):
    with HttpServer(echo, longest_call=20).running("echo") as address, connect(address) as caller:
        caller.sendall(b"POST / HTTP/1.1\r\n" + rest)
        caller.shutdown(socket.SHUT_WR)

        assert int(caller.makefile("rb").readline().split()[1]) == status


def test_a_kept_connection_serves_one_request_after_another():
    server = HttpServer(echo, keep_alive=True)
    with server.running("echo") as address, connect(address) as caller, caller.makefile("rb") as replies:
        for word in (b"one\n", b"two\n"):
            caller.sendall(b"POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\n" + word)
            assert word in iter(replies.readline, b"")


def test_the_address_is_logged_but_no_path_and_no_error(caplog, capfd):
    def broken(request):
        raise ValueError(request.path)

    caplog.set_level(logging.DEBUG)
    with HttpServer(broken).running("the test") as address:
        for line, answer in ((b"GET /hunter2 HTTP/1.1", b"500"), (b"GET /hunter2 hunter2 HTTP/1.1", b"400")):
            with connect(address) as caller:
                caller.sendall(line + b"\r\n\r\n")
                assert answer in caller.makefile("rb").read()

    assert address in caplog.text and "hunter2" not in caplog.text + "".join(capfd.readouterr())
    with pytest.raises(ConnectionRefusedError):
        connect(address)
