"""The scrape model against a real Prometheus that scrapes, over seeded random scrape configs."""

import json
import random
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from pagedrill.binaries.process import serve
from pagedrill.canary.exposition import Emulated
from pagedrill.files.documents import load_document
from pagedrill.model.config.site import Site
from pagedrill.model.durations import parse_duration
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.simulation.jobs import contracted_jobs, vendors_prometheus
from pagedrill.vendor.prometheus.prometheus_config import PrometheusConfig

NODES, CASES = 3, 60
LABELS = [{"env": "prod"}, {"env": "test"}, {"gpu": "all"}, {"exported_gpu": "x"}, {"device": "d"}, {"tier": ""}]
PER_TARGET = [
    {"__scrape_interval__": "2s"},
    {"__scrape_interval__": "soon"},
    {"__scrape_timeout__": "9s"},
    {"__metrics_path__": "/other"},
    {"__metrics_path__": "/metrics"},
    {"instance": "named"},
]
RELABELS = [
    {"source_labels": ["env"], "regex": "prod", "action": "keep"},
    {"source_labels": ["env"], "regex": "test", "action": "drop"},
    {"source_labels": ["__address__"], "regex": r"127\.0\.0\.[23]:.*", "action": "keep"},
    {"source_labels": ["__address__"], "regex": "(.+):.*", "target_label": "ip"},
    {"source_labels": ["__address__"], "modulus": 2, "target_label": "shard", "action": "hashmod"},
    {"source_labels": ["shard"], "regex": "1", "action": "drop"},
    {"source_labels": ["host"], "target_label": "instance"},
    {"source_labels": ["env"], "target_label": "env", "replacement": None},
    {"source_labels": ["env"], "regex": None, "target_label": "env", "replacement": "none"},
    {"source_labels": ["__meta_filepath"], "regex": r".*/(\w+)-.*", "target_label": "file"},
    {"source_labels": ["__scrape_interval__", "__scheme__", "__param_x"], "target_label": "how"},
    {"target_label": "__scrape_interval__", "replacement": "2s"},
    {"target_label": "UUID", "replacement": "one"},
    {"regex": "(e.*)", "replacement": "copy_$1", "action": "labelmap"},
    {"regex": "env", "action": "labeldrop"},
]
METRIC_RELABELS = [
    {"source_labels": ["__name__"], "regex": ".*TEMP", "action": "drop"},
    {"source_labels": ["__name__"], "regex": ".*_DEV_(GPU|FB).*", "action": "keep"},
    {"source_labels": ["gpu"], "regex": "0", "action": "drop"},
    {"source_labels": ["env"], "regex": "test", "action": "drop"},
    {"source_labels": ["__name__"], "regex": "DCGM_FI_(.*)", "target_label": "__name__", "replacement": "x_$1"},
    {"source_labels": ["Hostname"], "action": "uppercase", "target_label": "host"},
    {"regex": "modelName|pci_bus_id", "action": "labeldrop"},
]
SETTINGS = {
    "honor_labels": [True, False],
    "honor_timestamps": [True, False],
    "metrics_path": ["/metrics", "metrics", "/metrics", "/gpu"],
    "params": [{"x": ["1", "2"]}],
    "scrape_interval": ["1s", "2s"],
    "sample_limit": [0, 4, 10, 20, 30, 40, 1000],
    "target_limit": [1, 2, 3],
    "label_limit": [9, 11, 12, 13, 30],
    "label_name_length_limit": [10, 22, 23, 60],
    "label_value_length_limit": [30, 40, 100],
    "body_size_limit": ["200B", "1MB"],
}


def site_of(folder, exporter, job, **monitoring):
    content = {"format": 1, "monitoring": monitoring, "fleet": {"nodes": NODES, "gpus_per_node": 2}}
    file = folder / f"{job}-site.yaml"
    file.write_text(yaml.safe_dump(content | {"exporters": {exporter: {"job": job}}}))
    return load_document(Site, file)


def jobs_of(site, config):
    return contracted_jobs(site, config)[1]


def exporter_at(host, page, running):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path.partition("?")[0] == "/metrics" else 404)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, *_):
            pass

    server = running.enter_context(ThreadingHTTPServer((host, 0), Handler))
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    running.callback(server.shutdown)
    return f"{host}:{server.server_port}"


def random_configs(dice, job, addresses, folder):
    """One or two scrape configs that share the nodes, or leave one out, and give one `job` label."""
    count = dice.choice([1, 1, 2])
    groups = [[] for _ in range(count)]
    for number, address in enumerate(addresses, start=1):
        extra = dice.sample(LABELS, dice.randint(0, 2)) + dice.sample(PER_TARGET, dice.random() < 0.2)
        labels = {"job": job, "host": f"gpu-node-{number:03}"} | {k: v for each in extra for k, v in each.items()}
        if dice.random() < 0.95:
            dice.choice(groups).append({"targets": [address], "labels": labels})
    for index, listed in enumerate(groups):
        config = {"job_name": f"{job}-{index}" if index else job}
        config |= {key: dice.choice(values) for key, values in SETTINGS.items() if dice.random() < 0.2}
        config["relabel_configs"] = dice.sample(RELABELS, dice.randint(0, 3))
        config["metric_relabel_configs"] = dice.sample(METRIC_RELABELS, dice.randint(0, 2))
        if suffix := dice.choice(["", ".yml", ".json"]):
            (folder / f"targets/list-{job}-{index}{suffix}").write_text(json.dumps(listed))
            yield config | {"file_sd_configs": [{"files": [f"targets/list-{job}-{index}{suffix}"]}]}
        else:
            yield config | {"static_configs": listed}


def write_config(file, configs):
    settings = {"scrape_interval": "1s", "scrape_timeout": "1s"}
    file.write_text(yaml.safe_dump({"global": settings, "scrape_configs": configs}))


def modelled(folder, exporter, name):
    site, state = site_of(folder, exporter, name, prometheus=f"{name}.yml"), FleetState(busy=True)
    [job] = jobs_of(site, vendors_prometheus(site))
    series, targets, stamped = set(), set(), set()
    for target in job.targets(state):
        for stream in (stream for stream in target.streams if not stream.series.uncollected):
            samples = stream.sample(state, 0, 0)
            if stream.metric == "up":
                targets.add((frozenset(target.scrape.labels.items()), stream.interval, samples.values[-1] == 1))
            elif samples.present[-1] and not stream.about_the_scrape:
                series.add(frozenset(samples.labels.items()))
                stamped.add(samples.lingers)
    return targets, series, stamped


def scraped(server, active, name, stamp):
    def query(expression):
        return server.request("GET", "/api/v1/query", params={"query": expression}).json()["data"]["result"]

    targets = {
        (frozenset(each["labels"].items()), parse_duration(each["scrapeInterval"]), each["health"] == "up")
        for each in active
        if each["labels"]["job"] == name
    }
    stored = query(f'{{job="{name}", __name__!~"up|scrape_.*"}}[1h]')
    series = {frozenset(each["metric"].items()) for each in stored}
    return targets, series, {each["values"][-1][0] == stamp for each in stored}


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 9))])
def test_the_scrape_model_agrees_with_a_prometheus_that_scrapes(tmp_path, tools, seed):
    dice, state = random.Random(seed), FleetState(busy=True)
    stamp = int(time.time())
    (tmp_path / "targets").mkdir()
    with ExitStack() as running:
        addresses = {}
        for exporter in ("dcgm", "ufm"):
            [job] = jobs_of(site_of(tmp_path, exporter, exporter), PrometheusConfig())
            pages = [Emulated(job, instance).render(state, state.epoch) for instance in job.instances]
            pages = [page.replace(b" %d000\n" % state.epoch, b" %d000\n" % stamp) for page in pages]
            addresses[exporter] = [exporter_at(f"127.0.0.{n}", page, running) for n, page in enumerate(pages, start=2)]
        cases, every = {f"case{number}": "dcgm" if number % 5 else "ufm" for number in range(CASES)}, []
        for name, exporter in cases.items():
            configs = list(random_configs(dice, name, addresses[exporter], tmp_path))
            if exporter == "ufm":  # it is not known to refuse other paths, so the model only doubts them
                configs = [
                    c | {"relabel_configs": [{"target_label": "__metrics_path__", "replacement": "/metrics"}]}
                    for c in configs
                ]
            write_config(tmp_path / f"{name}.yml", configs)
            every += configs
        write_config(tmp_path / "all.yml", every)
        ours = {name: modelled(tmp_path, exporter, name) for name, exporter in cases.items()}

        flags = [f"--config.file={tmp_path / 'all.yml'}", f"--storage.tsdb.path={tmp_path / 'data'}"]
        server = running.enter_context(serve("Prometheus", tools.prometheus.path, flags, tmp_path))
        # On a busy machine a scrape can time out, so the comparison is made until each has had its turn.
        for _ in range(60):
            time.sleep(2)
            active = server.request("GET", "/api/v1/targets").json()["data"]["activeTargets"]
            theirs = {name: scraped(server, active, name, stamp) for name in cases}
            if theirs == ours:
                break

    for name in cases:
        assert ours[name] == theirs[name], (tmp_path / f"{name}.yml").read_text()
    assert {up for targets, _, _ in ours.values() for _, _, up in targets} == {True, False}
    assert {len(targets) for targets, _, _ in ours.values()} >= {0, 1, 2, 3}
    assert {stamped for name in cases for stamped in ours[name][2]} == {True, False}
