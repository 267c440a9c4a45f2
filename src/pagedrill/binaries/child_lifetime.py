"""Start a program so that the kernel kills it when this process dies, however it dies."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def start_child(command: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
    if _prctl and (prefix := _setpriv()) and os.access(command[0], os.X_OK):
        command = [*prefix, *command]
    elif _prctl:
        # This makes Python copy its whole process first, which costs several times as much as setpriv.
        options["preexec_fn"] = partial(_prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
    start: Callable[[], subprocess.Popen[Any]] = partial(subprocess.Popen, command, **options)
    # The signal comes when the starting thread ends, not its process.
    return (
        start()
        if threading.current_thread() is threading.main_thread()
        else _starter(os.getpid()).submit(start).result()
    )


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
