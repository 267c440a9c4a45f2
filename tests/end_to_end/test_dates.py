"""A rehearsal starts on the day of the run, and looks ahead from there."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from bench import INJECTORS, PAGE, XID_RULE

from pagedrill.engine.subject import Subject
from pagedrill.model.run.plan import FaultRun

NOW = datetime.now(UTC)


def paged(bench, as_of=None):
    """Whether a fatal XID is delivered, at each moment that is played."""
    subject = Subject(bench.path("site.yaml"), as_of=as_of)
    histories = subject.target.record(FaultRun([INJECTORS["report_xid"].build(subject.cluster, code=79)], 120))
    return [any(history.alerts[n].causes for d in history.deliveries for n in d.alerts) for history in histories]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (f"vector(time()) < {NOW.timestamp() - 2 * 86400:.0f}", [False]),
        (f"vector(time()) > {NOW.timestamp() - 2 * 86400:.0f}", [True]),
        (f"timestamp(up) < {NOW.timestamp() + 90 * 86400:.0f}", [True, False]),
        (f"vector(time() * 1000) < {NOW.timestamp() * 1000 + 1e11:.0f}", [True, False]),
    ],
    ids=["expired", "begun", "expires soon", "expires in years"],
)
def test_a_rule_that_names_a_date_is_played_on_both_sides_of_it_from_today(bench, condition, expected):
    bench.rules(XID_RULE | {"expr": f"{XID_RULE['expr']} and on () {condition}"})

    assert paged(bench) == expected


def test_a_mute_counts_only_while_it_lies_ahead(bench):
    once = [{"name": "move", "time_intervals": [{"years": ["2031"], "months": ["march"]}]}]
    routes = [{"receiver": "only", "mute_time_intervals": ["move"]}]
    bench.routing({"webhook_configs": [{"url": "http://pager.example/"}]}, {"routes": routes}, time_intervals=once)

    assert [paged(bench, day) for day in (date(2031, 2, 1), date(2031, 4, 1))] == [[True, False], [True]]


def test_a_silence_that_has_ended_since_it_was_exported_is_over(bench, tools):
    def in_force(ends, as_of=None):
        silence = {"status": {"state": "active"}, "startsAt": "2020-01-01T00:00:00Z", "endsAt": ends.isoformat()}
        bench.write("silences.json", json.dumps([silence | {"matchers": [{"name": "a", "value": "b"}]}]))
        return bool(bench.loaded(tools, as_of or datetime.now(UTC).date()).silences)

    assert [in_force(NOW - timedelta(seconds=1)), in_force(NOW + timedelta(days=1))] == [False, True]
    assert in_force(NOW - timedelta(days=1), as_of=date(2021, 1, 1))


def test_a_rule_that_feeds_itself_is_played_in_the_future_too(bench):
    """Newer versions of Prometheus refuse to store samples from there."""
    latch = {"record": "xid:seen", "expr": "count by (node) (DCGM_FI_DEV_XID_ERRORS > 0) or xid:seen"}
    bench.rules(latch, {"alert": "Xid", "expr": "xid:seen", "labels": PAGE})

    assert paged(bench, NOW.date() + timedelta(days=30)) == [True]
