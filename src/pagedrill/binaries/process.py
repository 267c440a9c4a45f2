"""Child processes that cannot outlive the run, and whose death is never taken for an answer."""

import ctypes
import errno
import logging
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import requests
from requests.adapters import HTTPAdapter

from pagedrill.binaries.machine import breakdown_behind, need_room, short_of
from pagedrill.binaries.work_folder import SERVER_LOG, is_kept
from pagedrill.library_logs import library_logs_muted
from pagedrill.model.errors import Breakdown, Unreproducible

log = logging.getLogger(__name__)

_START_TIMEOUT = 60
_TAIL = 2048
# Each child does one small job at a time, so collecting garbage and waking spare threads cost more than they give.
_GO_RUNTIME = {"GOGC": "400", "GOMAXPROCS": "1"}
# A process closes its sockets a moment before it can be seen to have ended.
_DYING = 0.5
# Any other signal is the program's own crash.
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_TOLD_TO_STOP = r'msg="Received (SIGTERM|an OS signal)|\treceived signal (terminated|interrupt)'
_LISTENING = r'(?:msg="Listening on".*address=|\tstarted server at http://)(127\.0\.0\.1:\d+)[\s/]'
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


class ExitedAtStart(Unreproducible):
    """A server ended before it was ready. `log` is all that it printed."""

    def __init__(self, program: str, log: str) -> None:
        last_line = (log.strip().splitlines() or ["it logged nothing"])[-1]
        super().__init__(f"{program} exited as it started: {last_line}")
        self.log = log


def _killed(name: str, number: int) -> Breakdown:
    how = signal.Signals(number).name if number in _FROM_OUTSIDE else f"signal {number}"
    memory = " If nobody killed it, the machine may be short of memory; use fewer workers." if how == "SIGKILL" else ""
    return Breakdown(f"{name} was killed by {how}.", f"Run this again.{memory}")


def start_child(command: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
    """Start a program so that the kernel kills it when this process dies, however it dies."""
    if _prctl and (prefix := _setpriv()) and os.access(command[0], os.X_OK):
        command = [*prefix, *command]
    elif _prctl:
        # This makes Python copy its whole process first, which costs several times as much as setpriv.
        options["preexec_fn"] = partial(_prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
    if threading.current_thread() is threading.main_thread():
        return subprocess.Popen(command, **options)
    # The signal comes when the starting thread ends, not its process.
    return _starter(os.getpid()).submit(lambda: subprocess.Popen(command, **options)).result()


@cache
def _setpriv() -> list[str]:
    """That of util-linux 2.33 or newer, which sets the signal and then becomes the program."""
    if not (program := shutil.which("setpriv")):
        return []
    prefix = [program, "--pdeathsig=KILL", "--"]
    return [] if subprocess.run([*prefix, "/bin/sh", "-c", ":"], capture_output=True).returncode else prefix


@cache
def _starter(pid: int) -> ThreadPoolExecutor:
    """A thread that lasts as long as the process. A fork needs one of its own."""
    return ThreadPoolExecutor(1, "starter")


@contextmanager
def child(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a program until the block ends at the latest. Its arguments are logged, so they must hold no secret."""
    began = time.monotonic()
    with start_child(command, **options) as process:
        log.debug("process %d started: %s", process.pid, shlex.join(map(str, command)))
        try:
            yield process
        finally:
            process.kill()
            status = process.wait()
            log.debug("process %d ended with status %d after %.2f s", process.pid, status, time.monotonic() - began)


@contextmanager
def _isolated(
    command: Sequence[str | Path], output: IO[bytes] | int, folder: Path | None, env: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    # The environment is not inherited: proxies, TZ and cloud credentials would all change what the child does.
    # A session of its own keeps Ctrl-C from reaching it first, which would look like a crash.
    env = {"PATH": "/usr/bin:/bin", **_GO_RUNTIME, **env}
    streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
    with child(command, cwd=folder, env=env, start_new_session=True, **streams) as process:
        yield process


def run(command: Sequence[str | Path], folder: Path | None = None, timeout: float = 600) -> tuple[int, str]:
    """Run to the end; return the exit status and everything printed."""
    with _isolated(command, subprocess.PIPE, folder, {}) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise Unreproducible(f"{Path(command[0]).name} did not finish in {timeout:g} s.") from None
        if -process.returncode in _FROM_OUTSIDE:
            raise _killed(Path(command[0]).name, -process.returncode)
        return process.returncode, output.decode(errors="replace")


@dataclass
class Running:
    """A program that must keep running for as long as it is used."""

    name: str
    process: subprocess.Popen[bytes]

    def check(self, patience: float = 0) -> None:
        """Raise Breakdown if it has ended, or does within `patience` seconds."""
        with suppress(subprocess.TimeoutExpired):
            status = self.process.wait(patience)
            raise _killed(self.name, -status) if status < 0 else Breakdown(f"{self.name} ended with status {status}.")

    @contextmanager
    def relied_on(self) -> Iterator[None]:
        """For work that depends on it without asking it. Whatever came of that work is void if it broke down."""
        try:
            yield
        except Breakdown:
            raise
        except Exception:
            self.check(_DYING)
            raise
        self.check()


@contextmanager
def first_line_of(name: str, command: Sequence[str | Path], env: Mapping[str, str]) -> Iterator[tuple[Running, str]]:
    """Keep a program running. It prints one line when it is ready, and no more."""
    with _isolated(command, subprocess.PIPE, None, env) as process:
        assert process.stdout
        yield Running(name, process), process.stdout.readline().decode(errors="replace")


@dataclass
class Server(Running):
    """A server on a loopback port that it chose itself."""

    folder: Path
    log_file: Path
    adapter: HTTPAdapter
    address: str = ""
    _checked_up_to: int = 0

    def log(self) -> str:
        return self.log_file.read_text(encoding="utf-8", errors="replace")

    def request(self, method: str, path: str, **arguments: Any) -> requests.Response:
        try:
            reply = self._send(method, path, 300, **arguments)
        except requests.RequestException as error:
            self.check(_DYING)
            raise breakdown_behind(error) or Breakdown(f"{self.name} stopped answering.") from None
        # A refusal would otherwise be put down to the vendor's rule or silence. A failed remote read is only a warning.
        if not reply.ok or b'"warnings":["remote_read' in reply.content[-_TAIL:]:
            self._refuse_trouble_in(reply.text)
            self.check()
        return reply

    @library_logs_muted()
    def _send(self, method: str, path: str, timeout: float, **arguments: Any) -> requests.Response:
        """With no session, whose proxies, cookies and compression are pure cost on loopback."""
        request = requests.Request(method, f"http://{self.address}{path}", **arguments)
        reply = self.adapter.send(request.prepare(), timeout=timeout)
        _ = reply.content  # so that a reply that is cut short fails here
        return reply

    def check(self, patience: float = 0) -> None:
        """Also if it runs on, but has logged that it is stopping or lacks something."""
        try:
            super().check(patience)
        except Breakdown:
            self._check_the_machine()
            raise
        self._check_the_log()

    def _check_the_machine(self) -> None:
        self._check_the_log()
        if self.process.returncode > 0:
            need_room(self.folder)

    def _check_the_log(self) -> None:
        with self.log_file.open("rb") as file:
            file.seek(self._checked_up_to)
            news = file.read()
        self._refuse_trouble_in(news.decode(errors="replace"))
        self._checked_up_to += news.rfind(b"\n") + 1

    def _refuse_trouble_in(self, text: str) -> None:
        """The vendor's own alerts may speak of full disks, so only Go's words about our folder and ports count."""
        if re.search(_TOLD_TO_STOP, text):
            raise Breakdown(f"{self.name} was told to stop, by a signal from outside the drill.")
        file, port = rf"{re.escape(str(self.folder))}\S*", r"tcp 127\.0\.0\.1:\d+: \w+"
        shortages = {
            errno.ENOSPC: rf"{file}: (no space left on device|disk quota exceeded)",
            errno.EADDRINUSE: rf"{port}: (address already in use|cannot assign requested address)",
            errno.EMFILE: rf"({file}|{port}): too many open files",
        }
        for number, pattern in shortages.items():
            if re.search(pattern, text):
                raise short_of(number)

    def await_ready(self) -> None:
        deadline = time.monotonic() + _START_TIMEOUT
        while not self._is_ready():
            if (status := self.process.poll()) is not None:
                self._check_the_machine()
                raise _killed(self.name, -status) if -status in _FROM_OUTSIDE else ExitedAtStart(self.name, self.log())
            if time.monotonic() > deadline:
                raise Breakdown(f"{self.name} was not ready after {_START_TIMEOUT} s.", "Use fewer workers.")
            time.sleep(0.004)

    def _is_ready(self) -> bool:
        listening = re.search(_LISTENING, self.log())
        if not listening:
            return False
        self.address = listening[1]
        try:
            return self._send("GET", "/-/ready", _START_TIMEOUT).ok
        except requests.RequestException as error:
            if breakdown := breakdown_behind(error):
                raise breakdown from None
            return False


@contextmanager
def serve(
    name: str,
    program: Path,
    flags: Sequence[str],
    folder: Path,
    env: Mapping[str, str] | None = None,
    listen: str = "--web.listen-address=127.0.0.1:0",
) -> Iterator[Server]:
    """Start a server and wait until it is ready. Paths in `flags` must be absolute."""
    command = [str(program), listen, *flags]
    # An unpacked Debian Alertmanager finds its templates relative to its own folder.
    with (
        _log(folder) as (log_file, output),
        _isolated(command, output, program.parent, env or {}) as process,
        closing(HTTPAdapter()) as adapter,
    ):
        server = Server(name, process, folder, log_file, adapter)
        server.await_ready()
        log.debug("%s (process %d) listens on %s", name, process.pid, server.address)
        yield server


@contextmanager
def _log(folder: Path) -> Iterator[tuple[Path, IO[bytes]]]:
    """In memory where that can be had. The log is evidence, and a full disk would drop lines from it unnoticed."""
    in_memory = hasattr(os, "memfd_create") and Path("/proc/self/fd").is_dir()
    with os.fdopen(os.memfd_create(SERVER_LOG), "wb") if in_memory else (folder / SERVER_LOG).open("wb") as output:
        path = Path(f"/proc/self/fd/{output.fileno()}") if in_memory else folder / SERVER_LOG
        try:
            yield path, output
        finally:
            if is_kept(folder):
                with suppress(OSError):  # a full disk must not hide why the server ended
                    shutil.copyfile(path, folder / SERVER_LOG)
