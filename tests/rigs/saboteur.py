"""The conftest.py of a drill whose machine breaks down. Each tag of a scenario names a mishap, which ends with it.

It runs inside the drill and touches only that process's own children. It strikes just after the drill has started a
program or slept, and just before each request, so that load on the machine cannot make it miss its moment.
"""

import http.client
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import sleep

import psutil
import pytest

PORT_RANGE = Path("/proc/sys/net/ipv4/ip_local_port_range")

# What shows that a scenario is under way: a program, and words in its log.
MOMENTS = {
    "started": None,
    "ready": ("prometheus", "Server is ready"),
    "alerted": ("alertmanager", "Received alert"),
    "flushing": ("alertmanager", "flushing"),
}


def is_running(child):
    return child.status() != psutil.STATUS_ZOMBIE


def children(name):
    for listing in Path("/proc/self/task").glob("*/children"):
        with suppress(OSError, psutil.Error):
            for child in filter(is_running, map(psutil.Process, map(int, listing.read_text().split()))):
                while not (words := child.cmdline()):  # as it is for a moment when a program starts
                    sleep(0.001)
                if any(re.fullmatch(rf"/.*[/-]{name}|pagedrill\.targets\.lab\.{name}_main", word) for word in words):
                    yield child


def has_logged(child, pattern):
    with suppress(OSError):
        return re.search(pattern, Path(f"/proc/{child.pid}/fd/1").read_text(errors="replace"))


def has_come(moment):
    return not MOMENTS[moment] or any(has_logged(child, MOMENTS[moment][1]) for child in children(MOMENTS[moment][0]))


def in_a_private(kind):
    assert str(Path(f"/proc/self/ns/{kind}").readlink()) != os.environ[f"OUTER_{kind.upper()}"]


@contextmanager
def full_disk(folder):
    in_a_private("mnt")
    assert os.statvfs(folder).f_blocks * os.statvfs(folder).f_frsize <= 2**26
    with tempfile.TemporaryFile(dir=folder, buffering=0) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(2**16))
        yield


@contextmanager
def no_free_port():
    in_a_private("net")
    usual = PORT_RANGE.read_text()
    with socket.create_server(("127.0.0.1", 20000)):
        PORT_RANGE.write_text("20000 20000")
        yield
        PORT_RANGE.write_text(usual)


def mishap(deed, victim):
    """Those that last are returned. A program is struck as often as it comes back."""
    if deed == "fill":
        return full_disk(os.environ["TMPDIR"] if victim == "temp" else "results")
    if deed == "take":
        return no_free_port()
    for child in children(victim):
        with suppress(psutil.Error):
            child.send_signal({"kill": signal.SIGKILL, "term": signal.SIGTERM}[deed])
            while is_running(child) and (deed == "kill" or not has_logged(child, "Received (SIGTERM|an OS signal)")):
                sleep(0.001)


@pytest.fixture(scope="session")
def whole_run(request):
    stack = ExitStack()
    request.config.add_cleanup(stack.close)
    return stack


@pytest.fixture(autouse=True)
def sabotage(request, whole_run, monkeypatch):
    """A tag reads @DEED-VICTIM-when-MOMENT."""
    tags = [mark.name for mark in request.node.iter_markers() if "-when-" in mark.name]
    if not tags:
        yield
        return
    deed, victim, _, moment = tags[0].split("-")
    struck = []

    def strike():
        if not struck and has_come(moment) and (lasting := mishap(deed, victim)):
            struck.append((whole_run if victim == "results" else scenario).enter_context(lasting))

    def striking_at(owner, name, first):
        function = getattr(owner, name)

        def call(*arguments, **options):
            if first:
                strike()
            result = function(*arguments, **options)
            if not first:
                strike()
            return result

        monkeypatch.setattr(owner, name, call)

    striking_at(subprocess.Popen, "__init__", first=False)
    striking_at(time, "sleep", first=False)
    striking_at(http.client.HTTPConnection, "putrequest", first=True)
    with ExitStack() as scenario:
        strike()
        yield
