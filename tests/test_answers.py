"""The bench's shortcut gives what the real binaries give, and never an answer to another question."""

from functools import partial

import answers
import numpy as np
import pytest

from pagedrill.binaries import process
from pagedrill.simulation.scrape import Samples
from pagedrill.targets.rehearsal import tsdb


def test_prometheus_starts_only_for_a_new_question(tools, tmp_path, monkeypatch):
    started, serve = [], process.serve
    monkeypatch.setattr(process, "serve", lambda *arguments: started.append(1) or serve(*arguments))
    monkeypatch.setattr(tsdb, "serve", partial(answers._serve, tmp_path))

    def ask(value, expression):
        with tsdb.throwaway_prometheus(tools.prometheus, None, 1e9) as database:
            database.write([Samples({"__name__": "x"}, np.zeros(1), np.array([value]), np.array([True]))])
            return *database.query(expression, 0).values(), len(started)

    assert [ask(1, "x"), ask(1, "x"), ask(2, "x"), ask(1, "x + 5")] == [(1, 1), (1, 1), (2, 2), (6, 3)]
    for _ in range(2):
        with pytest.raises(tsdb.ExpressionError):
            ask(1, "x +")


def test_promtool_runs_again_when_a_file_changes(tools, tmp_path):
    (work := tmp_path / "work").mkdir()

    def check(text):
        (work / "rules.yml").write_text(text)
        return answers._run(tmp_path, [tools.promtool.path, "check", "rules", "rules.yml"], work)[0]

    assert [check("groups: []"), check("groups: 1"), check("groups: []")] == [0, 1, 0]
