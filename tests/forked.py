"""Run pytest in a fork of a server that has done the imports, which cost more than most drills.

The server itself never sees a site or a feature, so each run starts from the same state.
"""

import atexit
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import traceback
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

_idle = []
_start_server = None


@contextmanager
def servers(answers):
    """Servers start on demand, but with the environment as it is now, before any test has changed it."""
    global _start_server
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    _start_server = partial(subprocess.Popen, [sys.executable, __file__, answers], env=environment, **pipes)
    yield
    while _idle:
        with _idle.pop() as server:
            server.kill()


def run(arguments, folder, environment, timeout):
    """As `python -m pytest`; return the exit status and everything printed."""
    server = _idle.pop() if _idle else _start_server()
    with tempfile.NamedTemporaryFile("r") as output:
        print(json.dumps([arguments, str(folder), environment, timeout, output.name]), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        _idle.append(server)
        printed = output.read()
    if status == -signal.SIGALRM:
        raise subprocess.TimeoutExpired(arguments, timeout, printed)
    return status, printed


def _serve(answers):
    _warm_up(answers)
    for request in sys.stdin:
        if not (child := os.fork()):
            try:
                os._exit(_as_pytest(*json.loads(request)))
            finally:
                traceback.print_exc()
                os._exit(1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _warm_up(answers):
    # pytest would warn of a plugin that it did not import itself, so a dry run does those imports.
    with tempfile.TemporaryDirectory() as empty:
        pytest.main([empty, "--collect-only", "-p", "no:terminal", "-p", "no:cacheprovider"])
    importlib.import_module("shortcuts").prepare()
    importlib.import_module("answers").keep_in(answers)
    sys.path.pop(0)  # this folder, which a user's run would not have
    gc.collect()
    gc.freeze()


def _as_pytest(arguments, folder, environment, timeout, output):
    os.setsid()
    signal.alarm(timeout)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY), 1)
    os.dup2(1, 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None  # so that TMPDIR is read again
    sys.path.insert(0, folder)
    sys.argv = ["pytest", *arguments]
    status = pytest.main()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    return status


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
