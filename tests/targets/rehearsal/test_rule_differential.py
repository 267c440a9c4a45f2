"""The rule stage gives the alerts that plain promtool gives for the same rules and the same timeline."""

import random
from dataclasses import dataclass

import pytest
import random_rules
from plain_promtool import Aborted, Span, episodes_of, run_test, write_test
from random_rules import TEMP

from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.circumstances import START
from pagedrill.model.faults.fault import Change
from pagedrill.targets.rehearsal.rules import database, evaluation, large_fleet, promtool_batches, remote_read
from pagedrill.targets.rehearsal.rules.timeline import Conditions, Timelines

UNTIL = 600
QUICK = range(4)


@dataclass
class Pair:
    """Both ways of running some rule groups on the small site."""

    bench: object
    tools: object

    def load(self, groups, interval=15, nodes=2):
        self.groups = [{**group, "interval": f"{interval}s"} for group in groups]
        self.span = Span(-900, UNTIL, interval, evaluation.SCRAPE_LEAD)
        monitoring = {"rules": ["rules"]} | ({"prometheus": "prometheus.yml"} if nodes <= 4 else {})  # it lists four
        self.bench.set("site.yaml", monitoring=monitoring, fleet={"nodes": nodes, "gpus_per_node": 8})
        self.bench.groups(*self.groups)
        self.loaded = self.bench.loaded(self.tools)
        self.gpus = self.loaded.fleet.parts("gpu")

    def ours(self, effects, base=()):
        loaded = self.loaded
        evaluator = evaluation.Evaluator(
            loaded.rules, loaded.prometheus.external_labels, self.tools, self.bench.scratch
        )
        try:
            timelines = Timelines(loaded.rules, [], loaded.jobs, evaluator, START, lambda: ["gpu-node-001"])
            self.timeline = timelines.of(effects, Conditions(START), UNTIL, base)
        finally:
            evaluator.close()
        return episodes_of(self.timeline.outcomes, UNTIL)

    def promtools(self):
        """Each series is sampled on its own, so this also checks that those which share samples may."""
        state = self.timeline.telemetry.state
        streams = [stream for job in self.loaded.jobs for target in job.targets(state) for stream in target.streams]
        series = [s.sample(state, self.span.start, UNTIL) for s in streams if s.metric in random_rules.METRICS]
        write_test(self.bench.folder, self.groups, series, self.span, self.loaded.prometheus.external_labels)
        return run_test(self.tools.promtool.path, self.bench.folder, self.span)

    def random(self, seed):
        rng = random.Random(seed)
        version = self.tools.promtool.version
        keys = ["query_offset"] * (version >= (2, 53)) + ["labels"] * (version >= (3, 0))
        self.load(random_rules.groups(rng, keys), rng.choice([15, 30, 60]))
        effects = random_rules.effects(rng, self.loaded.fleet, self.loaded.jobs, UNTIL)
        return self.ours(effects, base=effects[::2] if seed % 3 else ())  # some are built on another timeline

    def one(self, rule, **group):
        self.load([{"name": "only", "rules": [{"alert": "Only", **rule}], **group}])

    def heat(self, *episodes):
        return [Change(self.gpus[gpu], "temperature", to, at, until=until) for gpu, to, at, until in episodes]


@pytest.fixture
def pair(bench, tools):
    return Pair(bench, tools)


@pytest.mark.parametrize("seed", [*QUICK, *(pytest.param(n, marks=pytest.mark.slow) for n in range(len(QUICK), 60))])
def test_random_rules_on_a_random_timeline(pair, seed, monkeypatch):
    if seed % 2:  # take the paths that only a large fleet takes
        monkeypatch.setattr(large_fleet, "LARGE_FROM", 1)
        monkeypatch.setattr(promtool_batches, "MOST_SERIES", 3)
        monkeypatch.setattr(database, "_MOST_POINTS", 300)
    if seed % 4 == 3:
        monkeypatch.setattr(remote_read, "_MOST_UNSHARED", 1500)
    ours = pair.random(seed)

    assert len(ours) >= 3
    assert ours == pair.promtools()
    assert not any(outcome.unsettled or outcome.errors for outcome in pair.timeline.outcomes.values())


@pytest.mark.parametrize(
    ("recorded", "alerting", "nodes_sampled"),
    [
        (f"max by (node) ({TEMP}) > 80", "count(node:picked) > 1", 3),
        (f"max by (node) ({TEMP}) > 80", f"count({random_rules.CLOCK} unless on (node) node:picked) == 16", 3),
        (f"max by (node) ({TEMP}) < 80", "count(node:picked) == 2", 4),  # healthy nodes are in it
        (f"max by (node) ({TEMP}) > 80", f"count({TEMP} unless on (node) node:picked) == 16", 4),
    ],
)
def test_a_recording_that_is_empty_on_healthy_nodes_is_made_only_on_the_others(
    pair, monkeypatch, recorded, alerting, nodes_sampled
):
    """The second node's fault is in the base, and so is not among what the last timeline changes."""
    monkeypatch.setattr(large_fleet, "LARGE_FROM", 1)
    sampled, put = set(), remote_read.RemoteReadStore.put

    def noted(store, label_sets, rows):
        sampled.update(each["node"] for each in label_sets if each["__name__"] == TEMP)
        put(store, label_sets, rows)

    monkeypatch.setattr(remote_read.RemoteReadStore, "put", noted)
    rules = [{"record": "node:picked", "expr": recorded}, {"alert": "Two", "expr": alerting}]
    pair.load([{"name": "only", "rules": rules}], nodes=4)
    effects = pair.heat((8, 90, 100, 400), (24, 90, 200, 500))
    ours = pair.ours(effects, base=effects[:1])

    assert len(ours) == 1 and ours == pair.promtools()
    assert len(sampled) == nodes_sampled


def test_the_comparison_notices_a_range_query_that_pins_the_end(pair, monkeypatch):
    pair.one({"expr": f"{TEMP} @ end() > 80"})
    [rule] = pair.loaded.rules.alerts
    monkeypatch.setitem(rule.query.__dict__, "stepwise", False)

    assert pair.ours(pair.heat((0, 90, 100, 200))) != pair.promtools()


def test_a_tie_in_topk_is_broken_one_way_throughout(pair):
    """Prometheus promises no winner, and promtool picks another from run to run."""
    pair.one({"expr": f"topk(2, {TEMP} > 80)"})
    runs = [pair.ours(pair.heat(*((gpu, 90, 100, 400) for gpu in range(5)))) for _ in range(3)]

    assert runs[0] == runs[1] == runs[2]
    assert {dict(labels)["gpu"] for labels, *_ in runs[0]} < set("01234")
    assert [episode[1:] for episode in runs[0]] == [episode[1:] for episode in pair.promtools()]


def test_a_rule_that_counts_all_alerts_counts_its_own(pair):
    rules = [{"alert": "Hot", "expr": f"{TEMP} > 80"}, {"alert": "Storm", "expr": "count(ALERTS) > 1"}]
    pair.load([{"name": "only", "rules": rules}])
    ours = pair.ours(pair.heat((0, 90, 100, 200), (1, 90, 100, 200)))

    assert ours == pair.promtools()
    assert not any(outcome.unsettled for outcome in pair.timeline.outcomes.values())


def test_a_rule_that_holds_itself_up_does_so_for_as_long(pair):
    pair.one({"expr": f'{TEMP} > 90 or {TEMP} > 80 and on (node, gpu) ALERTS{{alertname="Only"}}'})
    ours = pair.ours(pair.heat((0, 85, 100, 500), (0, 95, 100, 150)))

    assert ours == pair.promtools()
    assert [outcome.unsettled for outcome in pair.timeline.outcomes.values()] == [False]


def test_a_rule_that_keeps_undoing_itself_is_marked(pair):
    pair.one({"expr": f'{TEMP} > 80 unless on (node, gpu) ALERTS{{alertname="Only"}}'})
    pair.ours(pair.heat((0, 85, 100, 500)))

    assert [outcome.unsettled for outcome in pair.timeline.outcomes.values()] == [True]


def test_the_query_function_changes_only_text_and_that_text_is_marked(pair):
    text = f'{{{{ range query "count({TEMP})" }}}}{{{{ value . }}}}{{{{ end }}}}'
    pair.one({"expr": f"{TEMP} > 80", "annotations": {"gpus": text}})
    [ours], [promtools] = pair.ours(pair.heat((0, 90, 100, 200))), pair.promtools()

    assert (ours[:3], promtools[3]) == (promtools[:3], (("gpus", "16"),))
    assert pair.loaded.rules.alerts[0].queries_in_annotations


def test_a_group_limit_is_first_exceeded_when_promtool_says(pair):
    pair.one({"expr": f"{TEMP} > 80"}, limit=2)
    pair.ours(pair.heat((0, 90, 30, 500), (1, 90, 90, 500), (2, 90, 240, 300)))
    [outcome] = pair.timeline.outcomes.values()

    assert min(outcome.errors) == 240
    with pytest.raises(Aborted, match="time: 19m0s, err: exceeded limit of 2"):
        pair.promtools()


@pytest.mark.slow
def test_more_alerts_than_promtool_takes_at_once(pair):
    rule = {"alert": "All", "expr": f"{TEMP} > 80", "for": "1m", "annotations": {"is": "{{ $value }}"}}
    pair.load([{"name": "only", "rules": [rule]}], interval=60, nodes=660)
    ours = pair.ours(pair.heat(*((gpu, 81 + gpu % 9, 60, 300) for gpu in range(len(pair.gpus)))))

    assert len(ours) == 5280
    assert {episode[1:] for episode in ours} == {(120, 300, (("is", str(value)),)) for value in range(81, 90)}


@pytest.mark.parametrize(
    "expression",
    ["absent({})", "timestamp({})", "max_over_time(rate({}[2m])[5m:])", "absent_over_time({}[1m])", "topk(1, {})"],
)
def test_samples_that_prometheus_cannot_fetch_never_look_like_a_quiet_fleet(pair, monkeypatch, expression):
    pair.one({"expr": expression.format(TEMP)})
    monkeypatch.setattr(remote_read.RemoteReadStore, "reply", lambda *_: 1 / 0)

    with pytest.raises(Unreproducible, match="ZeroDivisionError"):
        pair.ours([])
    assert not list(pair.bench.scratch.iterdir())


def test_a_label_with_a_name_that_only_prometheus_3_allows(pair):
    if pair.tools.promtool.version < (3, 0):
        pytest.skip("needs Prometheus 3")
    pair.one({"expr": f'label_replace({TEMP} > 80, "gpu.id", "$1", "gpu", "(.*)")'})
    [(labels, *_)] = pair.ours(pair.heat((2, 90, 100, 200)))

    assert ("gpu.id", "2") in labels
