"""Ask Prometheus and promtool each distinct question once in a test session.

An answer is filed under a hash of every byte that led to it, so any change to a rule, a sample or pagedrill's own
requests goes to the real binary. Alertmanager depends on the real clock, and is always run.
"""

import hashlib
import os
import pickle
from contextlib import ExitStack, contextmanager
from functools import partial

import requests

from pagedrill.binaries import process
from pagedrill.monitoring import rule_check
from pagedrill.targets.rehearsal import firing, tsdb


def keep_in(folder):
    firing.run = rule_check.run = partial(_run, folder)
    tsdb.serve = partial(_serve, folder)


def _hash(*question):
    return hashlib.sha256(repr(question).encode()).hexdigest()


def _files(folder):
    return [(file.name, file.read_bytes()) for file in sorted(folder.iterdir())]


def _recall(file):
    return pickle.loads(file.read_bytes()) if file.exists() else None


def _file(file, answer):
    """Whole or not at all, as other workers read the same folder."""
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_bytes(pickle.dumps(answer))
    draft.rename(file)


def _run(answers, command, folder):
    file = answers / _hash(command, _files(folder))
    if not (answer := _recall(file)):
        answer = process.run(command, folder)
        if answer[0] in (0, 1):  # anything else is a crash, which says nothing of the question
            _file(file, answer)
    return answer


@contextmanager
def _serve(answers, name, program, flags, folder):
    setup = _hash(program, [flag.replace(str(folder), "") for flag in flags], _files(folder))
    with ExitStack() as stack:
        yield _Prometheus(answers, setup, lambda: stack.enter_context(process.serve(name, program, flags, folder)))


class _Prometheus:
    """It starts only at the first new question, and is then given the writes that it missed."""

    def __init__(self, answers, setup, start):
        self._answers = answers
        self._contents = setup
        self._start = start
        self._server = None
        self._missed = []

    def request(self, *route, **arguments):
        key = _hash(self._contents, route, arguments)
        is_write = not route[-1].startswith("/api/v1/query")
        if is_write:
            self._contents = key
        if not (answer := _recall(self._answers / key)):
            answer = self._ask(route, arguments)
            if answer[0] < 500:
                _file(self._answers / key, answer)
        elif is_write:
            self._missed.append((route, arguments))
        reply = requests.Response()
        reply.status_code, reply._content = answer
        return reply

    def _ask(self, route, arguments):
        self._server = self._server or self._start()
        for missed_route, missed_arguments in self._missed:
            self._server.request(*missed_route, **missed_arguments).raise_for_status()
        self._missed.clear()
        reply = self._server.request(*route, **arguments)
        return reply.status_code, reply.content
