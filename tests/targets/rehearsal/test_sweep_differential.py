"""The sweep's shortcuts give what brute force gives: every place, and every phase on a grid."""

import json
import math
import random
from dataclasses import replace
from itertools import product

import pytest
import yaml
from bench import INJECTORS, PAGE
from swept import drilled, members

from pagedrill.judge.paging import deliveries_to
from pagedrill.model.faults.phase import ExporterPhase, GroupPhase, Phase
from pagedrill.model.run.history import Hour
from pagedrill.targets.rehearsal.rules import large_fleet
from pagedrill.targets.rehearsal.sweep.hours import Moment

NODES, GPUS = 4, 3
STEP = 5
WEBHOOK = {"webhook_configs": [{"url": "http://pager.example/"}]}
TEMP, REPLAYS = "DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_PCIE_REPLAY_COUNTER"
ENERGY = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"


def seeds(quick, every):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, every))]


def page_time(subject, run, phase=None):
    history = subject.target.trials.run(run, Moment(subject.start, Hour()), phase or Phase()).history
    pages = deliveries_to(history, 0, "infrastructure", ["page"])
    return pages[0].at - run.faults[0].onset if pages else math.inf


def random_places(bench, dice):
    """Each way of singling places out is used or not, on a few random ones."""

    def some_nodes():
        return f"gpu-node-00[{''.join(dice.sample('1234', dice.randint(1, 2)))}]"

    def gpu():
        return str(dice.randrange(GPUS))

    def maybe():
        return dice.random() < 0.3

    selector = dice.choice(["", "", f'gpu!="{gpu()}"', f'Hostname!~"{some_nodes()}"', f'device!="nvidia{gpu()}"'])
    expr, labels = f"DCGM_FI_DEV_XID_ERRORS{{{selector}}} > 0", {**PAGE}
    routes, silences, inhibitions, rules = [], [], [], []
    if maybe():
        expr = f'label_replace({expr}, "digit", "$1", "instance", ".*(.):9400")'
        routes.append({"matchers": [f'digit="{dice.randint(1, NODES)}"', f'gpu!="{gpu()}"']})
    if maybe():
        labels["slot"] = '{{ reReplaceAll ".*-0+" "" $labels.node }}/{{ $labels.gpu }}'
        routes.append({"match_re": {"slot": f"{dice.randint(1, NODES)}/{gpu()}|{dice.randint(1, NODES)}/."}})
    if maybe():
        routes.append({"matchers": [f'{{node=~"{some_nodes()}", gpu="{gpu()}"}}']})
    if maybe():
        matchers = [{"name": "instance", "value": f"{some_nodes()}:9400", "isRegex": True, "isEqual": True}]
        silences.append({"startsAt": "2024-01-01T00:00:00Z", "endsAt": "2099-01-01T00:00:00Z", "matchers": matchers})
    if maybe():
        rules.append(
            {"record": "retired", "expr": "vector(1)", "labels": {"node": f"gpu-node-00{dice.randint(1, NODES)}"}}
        )
        expr = f"{expr} unless on (node) retired"
    if maybe():
        rules.append({"alert": "Spare", "expr": f'up{{job="node-exporter", node=~"{some_nodes()}"}}'})
        routes.append({"matchers": ['alertname="Spare"']})
        inhibitions.append({"source_match": {"alertname": "Spare"}, "target_match": {"gpu": gpu()}, "equal": ["node"]})
    config = yaml.safe_load(bench.path("prometheus.yml").read_text())
    if maybe():
        drop = {"source_labels": ["__name__", "node", "gpu"], "regex": f".*XID.*;{some_nodes()};{gpu()}"}
        config["scrape_configs"][0]["metric_relabel_configs"] = [drop | {"action": "drop"}]
    if maybe():
        drop = {"source_labels": ["alertname", "node"], "regex": f"Xid;{some_nodes()}", "action": "drop"}
        config["alerting"]["alert_relabel_configs"] = [drop]
    bench.write("prometheus.yml", yaml.safe_dump(config))
    bench.write("silences.json", json.dumps(silences))
    bench.rules({"alert": "Xid", "expr": expr, "labels": labels}, *rules)
    route = {"group_by": ["..."], "routes": [each | {"receiver": "nobody"} for each in routes]}
    receivers = [{"name": "only", **WEBHOOK}, {"name": "nobody"}]
    bench.routing({}, route, receivers=receivers, inhibit_rules=inhibitions)
    mapping = {"only": {"desk": "infrastructure", "as": "page"}, "nobody": "none"}
    bench.set("site.yaml", fleet={"nodes": NODES, "gpus_per_node": GPUS}, receivers=mapping, heartbeats=[])


@pytest.mark.parametrize("seed", seeds(5, 60))
def test_one_place_of_each_class_shows_what_every_place_does(bench, seed, monkeypatch):
    if seed % 2:  # take the paths that only a large fleet takes
        monkeypatch.setattr(large_fleet, "LARGE_FROM", 1)
    random_places(bench, random.Random(seed))
    with drilled(bench, "a GPU reports XID 79") as (drill, subject):
        [run], fleet, blind = drill.plan.every_run, subject.cluster.fleet, set()
        for gpu in fleet.parts("gpu"):
            fault = INJECTORS["report_xid"].build(subject.cluster.at(gpu))
            if page_time(subject, replace(run, faults=[fault])) > 300:
                blind.add((fleet.number_of(gpu.node), gpu.name))
    result = drill.result()
    [check] = result.checks

    assert result.verdict == ("fail" if blind else "pass")
    assert members(check.coverage.uncovered) == blind
    assert check.coverage.total == NODES * GPUS


def random_timers(dice):
    """A step, the fault's id, an expression, and whether it reads a recording in another group."""
    minutes = f"[{dice.choice([1, 2, 3])}m]"
    hot = "a GPU's temperature settles just above the contracted threshold", "gpu_thermal"
    replays = "a GPU's PCIe link keeps replaying packets", "pcie_replay"
    return [
        (*hot, f"{TEMP} > 85"),
        (*replays, f"increase({REPLAYS}[3m]) > {dice.randint(20, 200)}"),
        (*hot, f"avg_over_time({TEMP}{minutes}) > {dice.choice([84.6, 85, 85.7])}"),
        ("a GPU has a double-bit memory error", "gpu_ecc", 'DCGM_FI_DEV_XID_ERRORS{err_code="48"} > 0'),
        ("the GPU exporter on a node is killed", "exporter_killed", 'up{job="nvidia-dcgm-exporter"} == 0'),
        (*hot, f"min_over_time({TEMP}{minutes}) > 85"),
        ("a GPU falls off the bus, and its readings freeze", "gpu_lost", f"changes({ENERGY}[2m]) == 0"),
        (*replays, f"{REPLAYS} > {dice.randint(20, 200)}"),
    ]


@pytest.mark.parametrize("seed", seeds(4, 48))
def test_the_latest_time_is_that_of_the_worst_phase_on_a_grid(bench, seed):
    dice = random.Random(seed)
    when, fault, expr = random_timers(dice)[seed % 8]
    poll, scrape, interval = dice.choice([10, 20, 30]), dice.choice([10, 15]), dice.choice([10, 20, 25])
    is_recorded = seed >= 8 and dice.random() < 0.3
    alert = {"alert": "Only", "expr": "recorded" if is_recorded else expr, "for": dice.choice(["0s", "0s", "45s"])}
    recording = {"name": "feeder", "interval": "10s", "rules": [{"record": "recorded", "expr": expr}]}
    bench.groups({"name": "only", "interval": f"{interval}s", "rules": [alert]}, *[recording][:is_recorded])
    bench.routing(WEBHOOK, {"group_by": ["..."], "group_wait": "5s"})
    bench.replace("prometheus.yml", "scrape_interval: 15s", f"scrape_interval: {scrape}s\n  scrape_timeout: 5s")
    bench.write(
        "fields.csv", "".join(f"{name}, gauge, x\n" for name in (TEMP, REPLAYS, ENERGY, "DCGM_FI_DEV_XID_ERRORS"))
    )
    dcgm = {"version": "4.8.2", "job": "nvidia-dcgm-exporter", "fields": "fields.csv"}
    exporters = {"dcgm": dcgm | {"collection_interval": f"{poll}s"}}
    bench.set("site.yaml", fleet={"nodes": NODES, "gpus_per_node": 1}, exporters=exporters, heartbeats=[])
    within = dice.choice([60, 90, 150])
    clause = {"id": "1", "covers": [fault], "desk": "infrastructure", "within": f"{within}s"}
    bench.set("contract.yaml", clauses=[clause], thresholds={"gpu_temperature": 85})

    with drilled(bench, when, given="a healthy cluster under full load") as (drill, subject):
        [run] = drill.plan.every_run
        rules = subject.target.vendor_rules()[0]
        groups = [rule.group for rule in (*rules.recordings, *rules.alerts)]
        times = []
        for polled, scraped, *ticks in product(
            *(range(0, int(each), STEP) for each in (poll, scrape, *(g.interval for g in groups)))
        ):
            exporter = ExporterPhase(polled - 0.01, scraped - 0.02, stamped_exactly=True)
            evaluations = [
                (g, GroupPhase(at, 0.03 + n / 100)) for n, (g, at) in enumerate(zip(groups, ticks, strict=True))
            ]
            times.append(page_time(subject, run, Phase(0, (("dcgm", exporter),), tuple(evaluations))))
    check = drill.result().checks[0]
    latest = math.inf if check.timing.latest is None else check.timing.latest

    assert latest == max(times) or max(times) - 1 <= latest <= max(times) + STEP
    assert min(times) == math.inf or check.timing.earliest <= min(times) + (scrape + interval if "[" in expr else 0)
    if not within - 1 <= max(times) <= within or latest == max(times):
        assert (check.finding.verdict == "pass") == (latest <= within) == (check.timing.on_time_share == 1)
