import numpy as np

from pagedrill.model.faults.circumstances import START
from pagedrill.simulation.samples import Bundle, Samples
from pagedrill.targets.rehearsal.rules.database import empty_database
from pagedrill.targets.rehearsal.rules.query_server import QueryServer
from pagedrill.targets.rehearsal.rules.short_labels import ShortLabels

TIMES = np.zeros(1)
SERIES = [
    ({"__name__": "clock", "host": "h1", "card": "0", "pod": "a"}, 900),
    ({"__name__": "clock", "host": "h1", "card": "1", "pod": "a"}, 1900),
    ({"__name__": "clock", "host": "h2", "card": "0"}, 1800),
    ({"__name__": "busy", "host": "h1", "card": "0", "pod": "a"}, 99),
    ({"__name__": "busy", "host": "h1", "card": "1", "pod": "b"}, 98),
    ({"__name__": "busy", "host": "h2", "card": "0"}, 97),
    ({"__name__": "power", "host": "h1"}, 5),
    ({"__name__": "wait_bucket", "host": "h1", "le": "1"}, 2),
    ({"__name__": "wait_bucket", "host": "h1", "le": "+Inf"}, 2),
]
EXPECTED = {
    "clock and busy": [900, 1800],
    "clock unless busy": [1900],
    "clock and ignoring (pod) busy": [900, 1800, 1900],
    "clock < on () group_left () 0.8 * quantile(0.5, clock)": [900],
    "sum by (host) (busy) + power": [202],
    "sum without (card, pod) (busy) + power": [202],
    'count(clock{card="0"})': [2],
    "histogram_quantile(0.5, wait_bucket)": [0.5],
}


def test_prometheus_finds_the_same_values_under_short_labels(tools, tmp_path):
    bundles = [Bundle(Samples(labels, TIMES, TIMES + value, TIMES == 0), [labels]) for labels, value in SERIES]
    server = QueryServer(tools.prometheus, tmp_path)
    for expression, values in EXPECTED.items():
        for shown in (bundles, map(ShortLabels(expression), bundles)):
            with empty_database(server, START.timestamp()) as database:
                database.add(shown)
                assert sorted(database.query(expression, 0).values()) == values, expression
    server.stop()


def test_labels_stay_whole_where_they_can_break_a_tie():
    labels, value = SERIES[0]
    bundle = Bundle(Samples(labels, TIMES, TIMES + value, TIMES == 0), [labels])
    assert ShortLabels("topk(1, clock)")(bundle).label_sets == [labels]
    assert ShortLabels("max by (host) (clock)")(bundle).label_sets[0].keys() == {"__name__", "host", "__rest__"}
