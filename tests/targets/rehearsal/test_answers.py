"""The bench's shortcut gives what the real binaries give, and never an answer to another question."""

import answers
import numpy as np
import pytest

from pagedrill.simulation.scrape import Bundle, Samples
from pagedrill.targets.rehearsal.rules.database import Database, ExpressionError, empty_database
from pagedrill.targets.rehearsal.rules.query_server import QueryServer


def test_prometheus_is_asked_only_a_new_question(tools, tmp_path, monkeypatch):
    asked, request = [], Database.request
    monkeypatch.setattr(Database, "request", lambda *arguments: asked.append(1) or request(*arguments))
    monkeypatch.setattr(Database, "request", answers.remembering(tmp_path))
    query_server = QueryServer(tools.prometheus, None)

    def ask(value, expression):
        samples = Samples({"__name__": "x"}, np.zeros(1), np.array([value]), np.array([True]))
        with empty_database(query_server, 1e9) as database:
            database.add([Bundle(samples, [samples.labels])])
            return *database.query(expression, 0).values(), len(asked)

    assert [ask(1, "x"), ask(1, "x"), ask(2, "x"), ask(1, "x + 5")] == [(1, 1), (1, 1), (2, 2), (6, 3)]
    for _ in range(2):
        with pytest.raises(ExpressionError):
            ask(1, "x +")


def test_promtool_runs_again_when_a_file_changes(tools, tmp_path):
    (work := tmp_path / "work").mkdir()

    def check(text):
        (work / "rules.yml").write_text(text)
        return answers._run(tmp_path, [tools.promtool.path, "check", "rules", "rules.yml"], work)[0]

    assert [check("groups: []"), check("groups: 1"), check("groups: []")] == [0, 1, 0]
