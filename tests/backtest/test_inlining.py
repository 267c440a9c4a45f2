"""An expression with its recordings written into it gives what it gives on series that were really recorded."""

from pathlib import Path

import numpy as np
import pytest
from pasts import MONDAY, store

from pagedrill.backtest.inlining import Inliner, Unfaithful
from pagedrill.binaries.programs import prometheus
from pagedrill.model.errors import Place
from pagedrill.simulation.samples import Samples
from pagedrill.targets.rehearsal.rules.database import remote_write
from pagedrill.targets.rehearsal.rules.protobuf import rows_of
from pagedrill.targets.rehearsal.rules.query_server import STORAGE_FLAGS
from pagedrill.vendor.rules.promql import analyse
from pagedrill.vendor.rules.rule_set import Group, Rule, RuleSet


def rule(name, expression, interval=60, is_alert=False, **labels):
    group = Group(interval, 0, 0)
    return Rule(0, name, is_alert, expression, analyse(expression), 0, 0, labels, {}, group, Place(Path("rules.yml")))


RECORDINGS = [
    rule("rec", "raw * 2 # doubled", kind="a.$1"),
    rule("rec", "raw + 5", kind="other"),
    rule("slow", "sum(rec)", interval=300),
    rule("clock", "time() % 600"),
]


def ask(server, expression, step=60, start=MONDAY + 1800):
    form = {"query": expression, "start": start, "end": MONDAY + 5400, "step": step}
    reply = server.request("POST", "/api/v1/query_range", data=form).json()
    assert reply["status"] == "success", reply
    return reply["data"]["result"]


@pytest.fixture(scope="module")
def server(tools, tmp_path_factory):
    with prometheus(tools.prometheus, {}, STORAGE_FLAGS, tmp_path_factory.mktemp("recorded")) as server:
        store(server, "raw", "00:42-00:53", "01:07-01:11", node="a")
        store(server, "raw", "00:50-01:02", node="b", rec="x")
        for each in RECORDINGS:
            for series in ask(server, each.expression, each.group.interval, MONDAY):
                times, values = np.array(series["values"], dtype=float).T
                labels = series["metric"] | each.labels | {"__name__": each.name}
                remote_write(server, [(labels, rows_of(Samples(labels, times, values, times > 0), 0))])
        yield server


def inlined(expression, interval=60):
    reader = rule("Reader", expression, interval, is_alert=True)
    return Inliner(RuleSet([*RECORDINGS, reader]), lambda rule, selector: {}).expression(reader)


@pytest.mark.parametrize("interval", [60, 20])
@pytest.mark.parametrize(
    "expression",
    [
        "rec > 1 # not rec",
        'rec{kind="a.$1", node!~"b|}"}',
        '{__name__="rec", rec=""}',
        'sum by (rec, node) (rec) / on (rec) group_left () raw{rec!="rec"}',
        'label_replace(rec, "a", "rec", "", "")',
        "rate(rec[5m]) > 0",
        "rec offset 7m != rec",
        "sum_over_time(rec[3m] offset 90s)",
        "avg_over_time(rec[10m:45s])",
        "slow + on () clock",
        'absent(rec{node="c"}) or absent_over_time(rec{node="d"}[5m])',
    ],
)
def test_it_gives_what_the_recorded_series_give(server, expression, interval):
    text = inlined(expression, interval)

    assert {selector.metric for selector in analyse(text).selectors} == {"raw"}
    assert sorted(ask(server, text, interval), key=str) == sorted(ask(server, expression, interval), key=str) != []


@pytest.mark.parametrize("expression", ["raw @ end()", "raw offset -5m", '{__name__=~"re."}', "ALERTS_FOR_STATE"])
def test_what_it_cannot_rewrite_is_refused(expression):
    with pytest.raises(Unfaithful):
        inlined(expression)
