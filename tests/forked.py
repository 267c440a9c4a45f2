"""Start pytest or the `pagedrill` command in a fork of a warm server. A cold start costs more than most drills.

One server serves all the workers of a session. It never sees a test's files, so each fork starts from the same state.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

FOLDER = "PYTEST_FORK_SERVER"  # the variable that names the folder of the server's socket and its saved answers


@contextmanager
def server():
    """It costs nothing until its first request, and keeps the environment as it is now."""
    # The path of a unix socket may have only about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="forks-", dir="/tmp") as folder:
        with socket.create_server(f"{folder}/socket", family=socket.AF_UNIX) as listener:
            environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
            command = [sys.executable, __file__, folder, str(listener.fileno())]
            options = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "pass_fds": [listener.fileno()]}
            process = subprocess.Popen(command, env=environment, **options)
        os.environ[FOLDER] = folder
        with process:
            try:
                yield
            finally:
                process.kill()
                del os.environ[FOLDER]


class Forked:
    """As much of `subprocess.Popen` as the tests use. `program` is "pytest" or "pagedrill"."""

    def __init__(self, program, arguments, cwd, env, stderr=subprocess.STDOUT, reuse_answers=False):
        self.args, self.returncode = [program, *map(str, arguments)], None
        pipes = [os.pipe() for _ in range(1 if stderr == subprocess.STDOUT else 2)]
        self.stdout, self.stderr, *_ = [*(os.fdopen(reader) for reader, _ in pipes), None]
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(f"{os.environ[FOLDER]}/socket")
        socket.send_fds(connection, [b"."], [pipes[0][1], pipes[-1][1]])
        for _, writer in pipes:
            os.close(writer)
        connection.sendall(json.dumps([self.args, str(cwd), env, reuse_answers]).encode() + b"\n")
        replies = connection.makefile()
        self.pid = int(replies.readline())
        self._waiter = threading.Thread(target=self._await_the_end, args=(connection, replies), daemon=True)
        self._waiter.start()

    def _await_the_end(self, connection, replies):
        with connection, replies:
            self.returncode = int(replies.readline())

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for stream in filter(None, (self.stdout, self.stderr)):
            stream.close()
        self.wait()

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._waiter.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, timeout=None):
        with self, ThreadPoolExecutor(2) as pool:
            reading = [stream and pool.submit(stream.read) for stream in (self.stdout, self.stderr)]
            try:
                self.wait(timeout)
            finally:
                self.kill()
            return tuple(each and each.result() for each in reading)

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _serve(folder, listener):
    # Its input ends when the session does, however that ends. pytest replaces the first descriptor as it warms up.
    session = os.dup(0)
    threading.Thread(target=lambda: (os.read(session, 1), os._exit(0)), daemon=True).start()
    connection, _ = listener.accept()
    importlib.import_module("shortcuts").warm_up()
    reuse = partial(importlib.import_module("answers").reuse, folder, setattr)
    sys.path.pop(0)  # this folder, which a user's run would not have
    gc.collect()
    gc.freeze()
    signal.signal(signal.SIGCHLD, _reap)
    while True:
        with connection:
            _fork(_supervise, connection, listener, reuse)
        connection, _ = listener.accept()


def _reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _fork(function, *arguments):
    if pid := os.fork():
        return pid
    try:
        os._exit(function(*arguments) or 0)
    finally:
        traceback.print_exc()
        os._exit(1)


def _supervise(connection, listener, reuse):
    """Start the program, and tell the test its id and then its exit status. It is killed if the test goes first."""
    listener.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _, outputs, _, _ = socket.recv_fds(connection, 1, 2)
    with connection.makefile() as requests:
        command, cwd, environment, reuse_answers = json.loads(requests.readline())
    if reuse_answers:
        reuse()
    pid = _fork(_run, connection, outputs, command, cwd, environment)
    for output in outputs:
        os.close(output)
    connection.sendall(b"%d\n" % pid)
    if connection in select.select([connection, os.pidfd_open(pid)], [], [])[0]:
        os.kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(OSError):
        connection.sendall(b"%d\n" % status)


def _run(connection, outputs, command, cwd, environment):
    connection.close()
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    for number, file in enumerate([os.open(os.devnull, os.O_RDONLY), *outputs]):
        os.dup2(file, number)
        os.close(file)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None  # so that TMPDIR is read again
    sys.path.insert(0, cwd)
    sys.argv = command
    try:
        if command[0] == "pytest":
            runpy.run_module("pytest", run_name="__main__")
        else:
            sys.modules["pagedrill.cli"].app()
    except SystemExit as end:
        return end.code
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
