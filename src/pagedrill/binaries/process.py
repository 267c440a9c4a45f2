"""Child processes that cannot outlive the run."""

import ctypes
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import requests

from pagedrill.model.errors import Unreproducible

_START_TIMEOUT = 60
# Each child does one small job at a time, so collecting garbage and waking spare threads cost more than they give.
_GO_RUNTIME = {"GOGC": "400", "GOMAXPROCS": "1"}
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


class ExitedAtStart(Unreproducible):
    def __init__(self, program: str, log: str) -> None:
        super().__init__(f"{program} exited as it started: {_last_line(log)}")
        self.log = log


def _last_line(log: str) -> str:
    return (log.strip().splitlines() or ["it logged nothing"])[-1]


def _die_with_parent() -> None:
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


@contextmanager
def _child(
    command: Sequence[str | Path], output: IO[bytes] | int, folder: Path | None, env: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    # The environment is not inherited: proxies, TZ and cloud credentials would all change what the child does.
    # A session of its own keeps Ctrl-C from reaching it first, which would look like a crash.
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        cwd=folder,
        env={"PATH": "/usr/bin:/bin", **_GO_RUNTIME, **env},
        start_new_session=True,
        preexec_fn=_die_with_parent,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()
            process.wait()


def run(command: Sequence[str | Path], folder: Path | None = None, timeout: float = 600) -> tuple[int, str]:
    """Run to the end; return the exit status and everything printed."""
    with _child(command, subprocess.PIPE, folder, {}) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise Unreproducible(f"{Path(command[0]).name} did not finish in {timeout:g} s.") from None
        return process.returncode, output.decode(errors="replace")


@contextmanager
def first_line_of(command: Sequence[str | Path], env: Mapping[str, str]) -> Iterator[str]:
    """Keep a program running. It prints one line when it is ready, and no more."""
    with _child(command, subprocess.PIPE, None, env) as process:
        assert process.stdout
        yield process.stdout.readline().decode(errors="replace")


@dataclass
class Server:
    """A Prometheus or Alertmanager on a loopback port that it chose itself."""

    name: str
    log_file: Path
    session: requests.Session
    address: str = ""

    def log(self) -> str:
        return self.log_file.read_text(encoding="utf-8", errors="replace")

    def request(self, method: str, path: str, **arguments: Any) -> requests.Response:
        try:
            return self.session.request(method, f"http://{self.address}{path}", timeout=300, **arguments)
        except requests.RequestException:
            raise Unreproducible(f"{self.name} stopped answering in the middle of the scenario.") from None


@contextmanager
def serve(
    name: str, program: Path, flags: Sequence[str], folder: Path, env: Mapping[str, str] | None = None
) -> Iterator[Server]:
    """Start a server and wait until it is ready. Paths in `flags` must be absolute."""
    command = [str(program), "--web.listen-address=127.0.0.1:0", *flags]
    log_file = folder / "server.log"
    # An unpacked Debian Alertmanager finds its templates relative to its own folder.
    with (
        log_file.open("wb") as output,
        _child(command, output, program.parent, env or {}) as process,
        requests.Session() as session,
    ):
        session.trust_env = False
        session.headers["Accept-Encoding"] = "identity"  # on loopback, compression is pure cost
        server = Server(name, log_file, session)
        deadline = time.monotonic() + _START_TIMEOUT
        while not _is_ready(server):
            if process.poll() is not None:
                raise ExitedAtStart(name, server.log())
            if time.monotonic() > deadline:
                raise Unreproducible(f"{name} was not ready after {_START_TIMEOUT} s.")
            time.sleep(0.01)
        yield server


def _is_ready(server: Server) -> bool:
    listening = re.search(r'msg="Listening on".*address=(127\.0\.0\.1:\d+)\s', server.log())
    if not listening:
        return False
    server.address = listening[1]
    try:
        return server.request("GET", "/-/ready").ok
    except Unreproducible:
        return False
