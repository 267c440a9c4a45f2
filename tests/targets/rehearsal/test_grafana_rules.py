"""Grafana's expressions on the real Prometheus, and its states, held against what its documentation says."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from grafana_files import expression, provisioned, query, rule, threshold

from pagedrill.simulation.samples import Bundle, Samples
from pagedrill.targets.rehearsal.rules.database import empty_database
from pagedrill.targets.rehearsal.rules.expressions import results_of
from pagedrill.targets.rehearsal.rules.query_server import QueryServer
from pagedrill.vendor.notes import Notes
from pagedrill.vendor.prometheus.prometheus_config import PrometheusConfig
from pagedrill.vendor.rules.rule_formats import RuleReader
from pagedrill.vendor.rules.rule_set import read_rules

VALUES = {"_": 0, "n": math.nan}  # a gap, and NaN
ABOVE_5 = query("x"), threshold("A", "gt", 5)


@pytest.fixture(scope="module")
def outcomes(tools):
    """Each character of a series is its sample at one evaluation, and they are 30 s apart."""
    server = QueryServer(tools.prometheus, None, 1)

    def outcomes(written, **series):
        files = RuleReader(Notes(), lambda path: False).read(Path("a.json"), json.dumps(provisioned(written)))
        times = 30.0 * np.arange(len(next(iter(series.values()))))
        with empty_database(server, 1_800_000_000) as database:
            for name, text in series.items():
                metric, _, node = name.partition("_")
                labels = {"__name__": metric} | ({"node": node} if node else {})
                values = np.array([float(VALUES.get(each, each)) for each in text])
                database.add([Bundle(Samples(labels, times, values, np.array([c != "_" for c in text])), [labels])], -1)
            return [results_of(each, times, database) for each in read_rules(files, PrometheusConfig())]

    yield outcomes
    server.stop()


def drawn(outcome):
    """For each node: F while it is firing, and p while it is pending."""

    def state(series, step):
        return "F" if step in outcome.firing.get(series, ()) else "p" if step in outcome.true.get(series, ()) else "."

    every = {*outcome.firing, *outcome.true}
    return {next(iter(dict(s).values()), ""): "".join(state(s, n) for n in range(len(outcome.times))) for s in every}


STATES = {
    "the documented pending period": ({"for": "90s"}, "1999911", "1111111", ".pppF.."),
    "recovering": ({"keepFiringFor": "1m"}, "1919111", "1111111", ".FFFFF."),
    "the documented stale series": ({}, "9___", "1111", "FF.."),
    "stale later": ({"missing_series_evals_to_resolve": 3}, "9___", "1111", "FFF."),
    "stale whatever it keeps firing for": ({"keepFiringFor": "1h"}, "9___", "1111", "FF.."),
    "one gap does not restart `for`": ({"for": "1m"}, "99_9", "1111", "pppF"),
    "no data is normal": ({"noDataState": "OK"}, "9___", "1___", "F..."),
    "no data keeps the last state": ({"noDataState": "KeepLast"}, "9___1", "1___1", "FFFF."),
    "no data is its own alert": ({"noDataState": "NoData"}, "9___", "1___", "FF.."),
}


@pytest.mark.parametrize(("keys", "own", "other", "expected"), STATES.values(), ids=STATES)
def test_the_states_of_a_series(outcomes, keys, own, other, expected):
    assert drawn(outcomes(rule(*ABOVE_5, **keys), x_a=own, x_b=other)[0]) == {"a": expected}


def test_no_data_can_make_every_known_series_alert_or_else_the_rule_itself(outcomes):
    alerting = rule(*ABOVE_5, noDataState="Alerting", **{"for": "30s"})

    assert drawn(outcomes(alerting, x_a="1__1", x_b="1__1")[0]) == {"a": ".pF.", "b": ".pF."}
    assert drawn(outcomes(alerting, y_a="1111")[0]) == {"": "pFFF"}


def test_the_alert_about_an_empty_query_is_in_doubt_if_that_ends_before_its_for(outcomes):
    _, watching = outcomes(rule(*ABOVE_5, **{"for": "1m"}), x_a="1_11____1")

    assert (drawn(watching), watching.early) == ({"": ".F..ppFF."}, {30})


@pytest.mark.parametrize(
    ("state", "expected"),
    [("Error", {"yes": ".FF."}), ("Alerting", {"a": ".FF."}), ("OK", {}), ("KeepLast", {})],
)
def test_a_query_that_fails(outcomes, state, expected):
    ambiguous = rule(query("x * on () group_left y"), threshold("A", "gt", 5), execErrState=state)
    outcome = outcomes(ambiguous, x_a="1111", y_a="1111", y_b="_11_")[0]

    assert (drawn(outcome), sorted(outcome.errors)) == (expected, [30, 60])


def over_a_minute(reducer, **settings):
    ranged = query("x", seconds=60, instant=False, intervalMs=30_000)
    return ranged, expression("reduce", "A", "B", reducer=reducer, settings=settings)


def formula(text):
    return query("x"), query("y", "B"), expression("math", text, "C")


CONDITIONS = {
    "a query by itself": ([query("x")], "0120", ".FF."),
    "a scalar": ([query("1")], "00", "FF"),
    "a filter that gives 0": ([query("x == 0"), threshold("A", "gt", 0)], "1001", None),
    "within": ([query("x"), threshold("A", "within_range", 2, 4)], "2345", ".F.."),
    "within, included": ([query("x"), threshold("A", "within_range_included", 2, 4)], "2345", "FFF."),
    "outside": ([query("x"), threshold("A", "outside_range", 2, 4)], "1245", "F..F"),
    "recovery": (
        [query("x"), threshold("A", "gt", 5, unloadEvaluator={"type": "lt", "params": [3]})],
        "46424",
        ".FF..",
    ),
    "last, after the series is gone": ([*over_a_minute("last"), threshold("B", "gt", 5)], "19__11", ".FFF.."),
    "mean, with both ends": ([*over_a_minute("mean"), threshold("B", "gte", 3)], "009000", "..FFF."),
    "min": ([*over_a_minute("min"), threshold("B", "gt", 5)], "19991", "...F."),
    "count": ([*over_a_minute("count"), threshold("B", "eq", 3)], "1111", "..FF"),
    "sum": ([*over_a_minute("sum"), threshold("B", "gt", 5)], "2221", "..F."),
    "a strict max is NaN": ([*over_a_minute("max"), threshold("B", "gt", 5)], "9n999", "F...F"),
    "NaN dropped": ([*over_a_minute("mean", mode="dropNN"), threshold("B", "gt", 5)], "9n9", "FFF"),
    "NaN replaced": (
        [*over_a_minute("min", mode="replaceNN", replaceWithValue=1), threshold("B", "lt", 5)],
        "9n",
        ".F",
    ),
    "precedence": (formula("$A - $B * 2 > 1 || $A == 0 && !($B < 2)"), "0356", "F..F"),
    "functions": (formula("abs(${A} - 5) ** 2 % 5 == ceil(3.5)"), "3456", "F..."),
    "math on a threshold": ([*ABOVE_5, expression("math", "!$C", "D")], "19", "F."),
}


@pytest.mark.parametrize(("data", "series", "expected"), CONDITIONS.values(), ids=CONDITIONS)
def test_a_condition(outcomes, data, series, expected):
    outcome = outcomes(rule(*data), x_a=series, y_a="2" * len(series))[0]

    assert (list(drawn(outcome).values()), outcome.doubt, outcome.errors) == ([expected] if expected else [], "", {})


def test_any_empty_query_makes_the_rule_empty(outcomes):
    assert drawn(outcomes(rule(query("y", "B"), *ABOVE_5, noDataState="OK"), x_a="999", y_a="1_1")[0]) == {"a": "F.F"}


@pytest.mark.parametrize(("series", "says"), [({"x_a": "1n", "y_a": "11"}, "NaN"), ({"x_a": "1", "y": "1"}, "joins")])
def test_math_that_promql_may_do_otherwise_is_in_doubt(outcomes, series, says):
    assert says in outcomes(rule(*formula("$A > $B")), **series)[0].doubt
