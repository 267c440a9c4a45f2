"""Run a command, here or at the far end of a connection, so that it cannot outlive the harness.

A small shell script stands between the two. It starts the command only when it is told to, and kills it when its
input closes, which happens when the harness dies in any way. If the far end never hears of that, because the network
is cut, the undo finds the script by its tag and stops it first.
"""

import logging
import os
import re
import select
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pagedrill.model.errors import Unavailable, Unreproducible

log = logging.getLogger(__name__)

# In it, the brackets keep grep from finding itself. `stop` kills the group first, because the child's death ends the
# script, and then the child, which may have no group of its own yet.
_SCRIPT = Path(__file__).with_suffix(".sh").read_text()
_READY = re.compile(rb"pagedrill-ready\n")
_STATUS = re.compile(rb"\npagedrill-status (\d+)\n")
# These variables would send a client somewhere that the site file does not name.
_REDIRECTING = re.compile(r"KUBECONFIG|KUBERNETES_(MASTER|SERVICE_\w+)|DOCKER_(HOST|CONTEXT|TLS\w*|CERT_PATH)")
_TIME_TO_STOP = 3
NOT_INSTALLED = 127  # the shell's status for a program that it cannot find


@dataclass(frozen=True)
class Finished:
    """A command that has ended. Its output may hold a secret, so it never goes into a message or a log."""

    status: int
    output: str = field(repr=False)


@dataclass(frozen=True)
class CommandRunner:
    """Runs commands on the machine that messages call `name`. `wrap` turns a command into one that runs it there.

    Only the user's own commands have `whole_environment`.
    """

    name: str
    folder: Path
    wrap: Callable[[list[str]], list[str]] = list
    whole_environment: bool = False

    def run(
        self, what: str, command: Sequence[str], timeout: float, *, read: bool = False, tag: str = "", stops: str = ""
    ) -> Finished:
        """A command with a `tag` is killed by a later one that `stops` that tag.

        Raises Unavailable if the connection fails, which is never taken for a failure of the command.
        """
        title = f"pagedrill-inject-{tag}" if tag else "pagedrill"
        words = self.wrap(["sh", "-c", _SCRIPT, title, stops, "keep" if read else "drop", *command])
        deadline = time.monotonic() + timeout
        with self._start(words) as process:
            assert process.stdin and process.stdout
            try:
                if _read_until(_READY, process.stdout.fileno(), deadline):
                    with suppress(BrokenPipeError):
                        process.stdin.write(b"go\n")
                    if ended := _read_until(_STATUS, process.stdout.fileno(), deadline):
                        log.debug("%s on %s exited with status %d", what, self.name, int(ended[1]))
                        return Finished(int(ended[1]), ended.string[: ended.start()].decode(errors="replace"))
            except TimeoutError:
                raise Unavailable(f"{what} did not finish on {self.name} in {timeout:g} s.") from None
            finally:
                process.stdin.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TIME_TO_STOP)
                process.kill()
        status = f"{words[0]} exited with status {process.returncode}"
        raise Unavailable(f"{self.name} could not be reached, or the connection broke: {status}.")

    def _start(self, words: list[str]) -> subprocess.Popen[bytes]:
        confined = {key: value for key, value in os.environ.items() if not _REDIRECTING.fullmatch(key)}
        try:
            # A session of its own keeps Ctrl-C from an undo, and leaves ssh no terminal to ask questions on.
            return subprocess.Popen(
                words,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=self.folder if self.folder.is_dir() else "/",
                env=None if self.whole_environment else confined,
                start_new_session=True,
            )
        except OSError as error:
            raise Unreproducible(f"{words[0]} could not be started: {error.strerror}.") from None


def _read_until(mark: re.Pattern[bytes], descriptor: int, deadline: float) -> re.Match[bytes] | None:
    """None if the output ends first."""
    output, poll = b"", select.poll()
    poll.register(descriptor, select.POLLIN)
    while not (found := mark.search(output)):
        remaining = deadline - time.monotonic()
        if remaining <= 0 or not poll.poll(remaining * 1000):
            raise TimeoutError
        if not (more := os.read(descriptor, 1 << 20)):
            return None
        output += more
    return found
