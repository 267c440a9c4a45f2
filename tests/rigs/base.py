"""Programs fetched once into the cache, and servers that cannot outlive a test."""

import ctypes
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from pagedrill.binaries.cache import cache_folder
from pagedrill.binaries.debian import Apt
from pagedrill.binaries.programs import Unusable

NODE = "spare-7"

_PR_SET_PDEATHSIG = 1
# All that starts in these namespaces dies with their first process, and their mounts go with them.
_NAMESPACES = ["unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]


def cached(name, fetch):
    """The folder of the files that `fetch(scratch folder)` returns."""
    home = cache_folder() / "test-rigs" / name
    home.parent.mkdir(parents=True, exist_ok=True)
    with (home.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not home.exists():
            with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
                (staged := Path(scratch, "staged")).mkdir()
                for file in fetch(Path(scratch)):
                    shutil.copy(file, staged)
                staged.rename(home)
    return home


def from_debian(name, packages, patterns):
    def fetch(scratch):
        if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
            pytest.skip(f"there is no apt-get to download {packages[0]} with")
        apt = Apt(scratch, print)
        try:
            for package in packages:
                apt.extract(package)
        except Unusable as error:
            pytest.skip(str(error))
        found = [next((file for file in apt.root.glob(pattern) if file.is_file()), None) for pattern in patterns]
        if None in found:
            pytest.skip(f"this system's packages hold no {patterns[found.index(None)]}")
        return found

    return cached(name, fetch)


def need_namespaces():
    if os.geteuid() or not shutil.which("unshare"):
        pytest.skip("this rig needs root and unshare")
    if subprocess.run([*_NAMESPACES, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no new namespaces")


def as_host(name, script):
    """A command that runs the script as if on a machine of that name."""
    return [*_NAMESPACES, "sh", "-ec", f"hostname {name}\n{script}"]


def short_folder():
    """The path of a unix socket may have only about 100 bytes."""
    return tempfile.TemporaryDirectory(prefix="rig-", dir="/tmp")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def eventually(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return result


@contextmanager
def server(name, command, folder, is_ready=lambda: True):
    """Skips the test if the program cannot run here. One that is only slow to come up is waited for."""
    log, prctl = folder / f"{name}.log", ctypes.CDLL(None).prctl
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            start_new_session=True,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
    try:
        assert eventually(lambda: process.poll() is not None or is_ready(), 600), log.read_text(errors="replace")
        if process.poll() is not None:
            pytest.skip(f"{name} did not start: {log.read_text(errors='replace').strip()[-300:]}")
        yield process
    finally:
        process.kill()
        process.wait()
