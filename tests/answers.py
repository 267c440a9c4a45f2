"""Ask Prometheus and promtool each distinct question once in a test session.

An answer is filed under a hash of every byte that led to it, so any change to a rule, a sample or pagedrill's own
requests goes to the real binary. Alertmanager depends on the real clock, and is always run.
"""

import hashlib
import os
import pickle
from functools import partial, partialmethod

from pagedrill.binaries import process
from pagedrill.targets.rehearsal.rules import firing
from pagedrill.targets.rehearsal.rules.database import Database
from pagedrill.vendor.rules import rule_check


def keep_in(folder):
    firing.run = rule_check.run = partial(_run, folder)
    Database.request = remembering(folder)


def remembering(folder):
    return partialmethod(_request, folder, Database.request)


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


def _request(database, answers, ask, endpoint, form):
    """A Prometheus that has stored samples holds more than the remote-read store shows, so it is always asked."""
    if database.has_written:
        return ask(database, endpoint, form)
    remote_read = database.query_server.remote_read
    digests = database.__dict__.setdefault("digests", {})
    for metric, entries in remote_read.by_metric.items():
        contents = [(labels, rows) for labels, _, rows in entries.values()]
        if digests.get(metric, ([], ""))[0] != contents:
            digests[metric] = contents, hashlib.sha256(b"|".join(a + b.encoded for a, b in contents)).hexdigest()
    samples = sorted(digests[metric][1] for metric in remote_read.by_metric)
    file = answers / _hash(database.query_server.program, samples, endpoint, form)
    if not (answer := _recall(file)):
        answer = ask(database, endpoint, form)
        if answer[0] < 500 and b"remote_read" not in answer[1]:
            _file(file, answer)
    return answer
