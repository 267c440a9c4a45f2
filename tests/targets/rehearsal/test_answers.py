"""The bench's shortcut gives what the real binaries give, and never an answer to another question."""

from contextlib import closing

import answers
import numpy as np
import pytest

from pagedrill.simulation.samples import Bundle, Samples
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.rehearsal.rules.database import Database, ExpressionError, empty_database
from pagedrill.targets.rehearsal.rules.query_server import QueryServer
from pagedrill.targets.sandbox.rule_outcome import Episode
from pagedrill.targets.sandbox.safe_config import SafeAlertmanager


def test_prometheus_is_asked_only_a_new_question(tools, tmp_path, monkeypatch):
    asked, request = [], Database.request
    monkeypatch.setattr(Database, "request", lambda *arguments: asked.append(1) or request(*arguments))
    answers.reuse(tmp_path, monkeypatch.setattr)
    query_server = QueryServer(tools.prometheus, None)

    def ask(value, expression):
        samples = Samples({"__name__": "x"}, np.zeros(1), np.array([value]), np.array([True]))
        with empty_database(query_server, 1e9) as database:
            database.add([Bundle(samples, [samples.labels])])
            return *database.query(expression, 0).values(), len(asked)

    assert [ask(1, "x"), ask(1, "x"), ask(2, "x"), ask(1, "x + 5")] == [(1, 1), (1, 1), (2, 2), (6, 3)]
    assert [ask(value, '{__name__=~"[w-y]"}')[0] for value in (1, 2)] == [1, 2]
    for _ in range(2):
        with pytest.raises(ExpressionError):
            ask(1, "x +")


def test_promtool_runs_again_when_a_file_changes(tools, tmp_path):
    (work := tmp_path / "work").mkdir()

    def check(text):
        (work / "rules.yml").write_text(text)
        return answers._run(tmp_path, [tools.promtool.path, "check", "rules", "rules.yml"], work)[0]

    assert [check("groups: []"), check("groups: 1"), check("groups: []")] == [0, 1, 0]


def test_alertmanager_is_asked_again_when_the_routing_or_the_alerts_change(bench, tools, tmp_path, monkeypatch):
    asked, route, check = [], Router.route, SafeAlertmanager.check
    monkeypatch.setattr(Router, "route", lambda *arguments: asked.append("route") or route(*arguments))
    monkeypatch.setattr(SafeAlertmanager, "check", lambda *arguments: asked.append("check") or check(*arguments))
    answers.reuse(tmp_path, monkeypatch.setattr)

    def ask(wait, start):
        asked.clear()
        bench.routing({"webhook_configs": [{"url": "https://pager.example"}]}, {"group_wait": wait})
        with closing(Router(*bench.loaded(tools).routing, tools.alertmanager, None)) as router:
            return router.route([Episode({"alertname": "A"}, {}, start)]).deliveries[0].at, *asked

    assert [ask("5s", 0), ask("5s", 0)] == [(5, "check", "route"), (5,)]
    assert [ask("5s", 10), ask("7s", 0)] == [(15, "route"), (7, "check", "route")]
