"""From the vendor's target lists to the nodes that are scraped. The labels are held against a real Prometheus apart."""

import json

import pytest
import yaml
from bench import KILLED, PAGE, XID, XID_RULE
from swept import drilled, members, result_of

from pagedrill.files.documents import load_document
from pagedrill.model.config.site import Site
from pagedrill.model.errors import InputError
from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.simulation.jobs import scrape_jobs, vendors_prometheus
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.lab.struck_node import striking_one_node

DCGM = "  - job_name: nvidia-dcgm-exporter\n"
NODE = "  - job_name: node-exporter\n"
DISCOVERED = "    file_sd_configs:\n      - files: [targets/dcgm.yml]\n"
SHARE = {"alert": "Down", "expr": "up == 0 and on (job) avg by (job) (up) < 0.9", "labels": PAGE}


def listing(bench, dcgm, node=None, **labels):
    for name, hosts, port in (("dcgm", dcgm, 9400), ("node", node or dcgm, 9100)):
        targets = [f"{host}:{port}" for host in hosts.split()]
        bench.write(f"targets/{name}.yml", yaml.safe_dump([{"targets": targets, "labels": labels}]))


def missed(loaded):
    """By exporter, the nodes that give no series."""
    found = {
        job.profile.name: [each.node for each, scrapes in job.scrapes.items() if all(s.outage for s in scrapes)]
        for job in loaded.jobs
    }
    return {name: nodes for name, nodes in found.items() if nodes}


def nodes(loaded):
    return " ".join(node.node for node in loaded.fleet.parts("node"))


@pytest.mark.parametrize(
    ("dcgm", "node", "names", "gaps"),
    [
        ("a1 a2 a5 a9", "login a9 a5 a2 a1", "a1 a2 a5 a9", {}),
        ("a1 a2 a5 a9", "login a1 a2 a5", "a1 a2 a5 a9", {"node": ["a9"]}),
        ("a1 a2 a5 a9", "a1 a2 a5 a8", "a1 a2 a5 a9", {"node": ["a9"]}),
        ("10.0.0.1 10.0.0.2 10.0.0.3 10.0.0.4", "10.0.0.1 10.0.0.2 10.0.0.4 10.0.0.9", "", {"node": ["gpu-node-003"]}),
        ("gpu-node-001.hpc gpu-node-002.hpc GPU-NODE-003.hpc gpu-node-004.hpc", None, "", {}),
        (
            "gpu-node-001 gpu-node-002 gpu-node-030 gpu-node-004",
            "gpu-node-001 gpu-node-002 gpu-node-003 gpu-node-004",
            "",
            {"dcgm": ["gpu-node-003"]},
        ),
    ],
)
def test_listed_hosts_are_matched_with_the_nodes(bench, tools, dcgm, node, names, gaps):
    listing(bench, dcgm, node)
    loaded = bench.loaded(tools)

    assert (nodes(loaded), missed(loaded)) == (names or "gpu-node-001 gpu-node-002 gpu-node-003 gpu-node-004", gaps)
    struck = nodes(loaded).split()[striking_one_node(loaded).struck_node - 1]
    assert all(node == struck for found in gaps.values() for node in found)
    assert loaded.doubts == []


def test_a_page_that_gives_the_listed_address_names_the_node(bench):
    listing(bench, "10.9.0.1 10.9.0.2 10.9.0.3 10.9.0.4")

    assert bench.scenario(KILLED)["verdict"] == "pass"


def test_a_list_of_other_hosts_than_the_site_states_is_a_doubt(bench, tools):
    bench.set("site.yaml", fleet={"nodes": 4, "hostnames": "dgx##"})
    [doubt] = bench.loaded(tools).doubts

    assert "lists gpu-node-001 (dcgm.yml:2) and not dgx01" in doubt


def test_a_gap_in_one_job_is_struck_and_a_gap_elsewhere_in_another_is_a_doubt(bench, tools):
    listing(bench, "gpu-node-001 gpu-node-002 gpu-node-003", "gpu-node-001 gpu-node-002 gpu-node-004")
    loaded = bench.loaded(tools)

    assert [job.feed().shortfall.partition(":")[0] for job in loaded.jobs[:2]] == ["only 3 of 4 nodes"] * 2
    lab = striking_one_node(loaded)
    assert (lab.struck_node, ["of gpu-node-003 than of gpu-node-004" in doubt for doubt in lab.doubts]) == (4, [True])
    assert {number for number, _ in members(result_of(bench, "a GPU reports XID 79").checks[0].coverage.uncovered)} == {
        4
    }


@pytest.mark.parametrize(
    ("labels", "relabelling"),
    [
        ("{__scrape_interval__: 10m}", ""),
        ("{__metrics_path__: /none}", ""),
        ("{old: 'yes'}", "    metric_relabel_configs: [{source_labels: [old], regex: 'yes', action: drop}]\n"),
        ("{}", "    metric_relabel_configs: [{source_labels: [node], regex: .*4, action: drop}]\n"),
        ("{}", "    metric_relabel_configs: [{source_labels: [Hostname], regex: .*4, action: drop}]\n"),
    ],
)
def test_a_node_that_is_scraped_worse_is_a_class_of_its_own_and_the_one_that_a_lab_strikes(
    bench, tools, labels, relabelling
):
    bench.replace(
        "targets/dcgm.yml", "    - gpu-node-004:9400", f"- {{targets: [gpu-node-004:9400], labels: {labels}}}"
    )
    bench.replace("prometheus.yml", DCGM, DCGM + relabelling)

    with drilled(bench, "a GPU reports XID 79") as (_, subject):
        assert [members([each]) for each in subject.target.place_classes("node")][1:] == [{(4, "")}]
    assert striking_one_node(bench.loaded(tools)).struck_node == 4


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[]", "dcgm.yml:1 lists no targets"),
        ("# none yet\n", "dcgm.yml:1 lists no targets"),
        ("targets: [gpu-node-001:9400]", "cannot read dcgm.yml:1"),
        ("- target: [gpu-node-001:9400]", "cannot read dcgm.yml:1"),
        ("- targets: ['http://gpu-node-001:9400/metrics']", "its address is not a host and a port"),
    ],
)
def test_a_target_file_that_gives_nothing_is_named(bench, tools, text, said):
    bench.write("targets/dcgm.yml", text)

    assert said in bench.loaded(tools).jobs[0].unscraped


def test_a_target_file_is_found_by_the_end_of_its_path_and_asked_for_if_missing(bench, tools):
    bench.replace("prometheus.yml", "targets/dcgm.yml", "/etc/prometheus/targets/dcgm*.yml")
    assert bench.loaded(tools).doubts == []

    bench.path("targets/dcgm.yml").unlink()
    loaded = bench.loaded(tools)
    assert (missed(loaded), ["were not supplied" in doubt for doubt in loaded.doubts]) == ({}, [True])


def test_scrape_configs_in_other_files_are_read_or_asked_for(bench, tools):
    config = yaml.safe_load(bench.path("prometheus.yml").read_text())
    bench.set("prometheus.yml", scrape_configs=config["scrape_configs"][1:], scrape_config_files=["jobs/*.yml"])
    assert "'jobs/*.yml'" in str(bench.loaded(tools).doubts)

    bench.write("jobs/gpu.yml", yaml.safe_dump({"scrape_configs": [config["scrape_configs"][0] | {"sample_limit": 9}]}))
    assert "`sample_limit: 9` (gpu.yml:" in bench.loaded(tools).jobs[0].unscraped


def test_two_scrapes_of_one_target_add_up(bench):
    only = "    metric_relabel_configs: [{source_labels: [__name__], regex: .*XID.*, action: %s}]\n"
    same_job = "{job: nvidia-dcgm-exporter}"
    slow = f"  - job_name: slow\n    scrape_interval: 1m\n    static_configs: [{{targets: %s, labels: {same_job}}}]\n"
    hosts = [f"gpu-node-00{number}:9400" for number in range(1, 5)]
    bench.replace("prometheus.yml", DCGM, slow % hosts + only % "drop" + DCGM + only % "keep")
    bench.rules(
        {"alert": "Xid", "expr": "DCGM_FI_DEV_XID_ERRORS > 0 and on (UUID) DCGM_FI_DEV_GPU_TEMP", "labels": PAGE}
    )

    assert [alert.name for alert in bench.history("report_xid", code=79).alerts if alert.causes] == ["Xid"]


@pytest.mark.parametrize(
    ("added", "settings", "outage", "doubt"),
    [
        ("sample_limit: 50", {}, "down", ""),
        ("sample_limit: 5000", {}, "", "exporters.node.samples"),
        ("sample_limit: 5000", {"samples": 3000}, "", ""),
        ("sample_limit: 5000", {"samples": 6000}, "down", ""),
        ("sample_limit: 200000", {}, "", ""),
        ("target_limit: 3", {}, "down", ""),
        ("target_limit: 4", {}, "", ""),
        ("label_limit: 15", {}, "", "Ask for at least"),
        ("body_size_limit: 1KB", {}, "down", ""),
        ("metrics_path: /node", {}, "", "exporters.node.metrics_path"),
        ("metrics_path: /node", {"metrics_path": "/node"}, "", ""),
        ("metrics_path: /node", {"metrics_path": "/host"}, "down", ""),
        ("params: {format: [short]}", {}, "", "`format`"),
        ("params: {format: [short]}", {"metrics_path": "/metrics?format=short"}, "", ""),
        ("params: {'collect[]': [systemd]}", {}, "down", ""),
        ("scheme: ftp", {}, "down", ""),
        ("scheme: https", {}, "", "exporters.node.scheme"),
        ("scheme: https", {"scheme": "https"}, "", ""),
        ("scheme: http", {"scheme": "https"}, "down", ""),
        ("scrape_timeout: 5ms", {}, "", "too short"),
        ("scrape_interval: 1m", {"scrape_interval": "15s"}, "", "exporters.node.scrape_interval"),
        ("honor_labels: false", {"port": 9101}, "down", ""),
        ("honor_labels: false", {"labels": {"env": "prod"}}, "", "exporters.node.labels"),
    ],
)
def test_a_setting_of_a_scrape_is_applied_or_doubted(bench, tools, added, settings, outage, doubt):
    bench.replace("prometheus.yml", NODE, f"{NODE}    {added}\n")
    bench.set("site.yaml", exporters={"node": {"job": "node-exporter", **settings}})
    loaded = bench.loaded(tools)
    doubts = [text for text in loaded.doubts if "absence" not in text]

    assert loaded.jobs[0].usual_scrape.outage == outage
    assert [doubt in text for text in doubts] == ([True] if doubt else [])


def test_collectors_that_the_parameters_leave_out_give_no_series(bench):
    bench.replace("prometheus.yml", NODE, f"{NODE}    params: {{'collect[]': [cpu, meminfo]}}\n")

    assert "leaves out the filesystem collector" in bench.history("remount_read_only").injections[0].uncollected


def test_relabelling_that_sends_every_scrape_to_one_host_gives_one_node(bench, tools):
    bench.replace(
        "prometheus.yml",
        "target_label: node\n",
        "target_label: node\n      - {target_label: __address__, replacement: 'a:9400'}\n",
    )

    assert missed(bench.loaded(tools))["dcgm"] == ["gpu-node-002", "gpu-node-003", "gpu-node-004"]


def test_slurms_own_series_come_from_the_paths_that_are_scraped(bench, tools):
    def scraped(*pages):
        target = [{"targets": ["slurm.example:6817"]}]
        jobs = [{"job_name": page, "metrics_path": f"/metrics/{page}", "static_configs": target} for page in pages]
        bench.set("prometheus.yml", scrape_configs=jobs)
        bench.set("site.yaml", exporters={"slurm": {"job": pages[0], "dialect": "native"}})
        telemetry = Telemetry(bench.loaded(tools).jobs, FleetState(busy=True))
        return [name for name in ("slurm_nodes_down", "slurm_jobs_pending") if telemetry.why_unsimulated(name) is None]

    assert scraped("jobs") == ["slurm_jobs_pending"]
    assert scraped("jobs", "nodes") == ["slurm_nodes_down", "slurm_jobs_pending"]


def test_a_spare_node_gets_the_labels_of_the_real_ones_and_none_of_their_names(bench):
    listing(bench, "gpu-node-001", env="prod", rack="r1", nodename="gpu-node-001")
    site = load_document(Site, bench.path("site.yaml"))
    job = scrape_jobs(site, vendors_prometheus(site), Fleet(1, 8, spare=["drill-1"]))[0]
    labels = job.job_scrapes.labels(job.instances[0])

    assert [labels[name] for name in ("env", "rack", "nodename", "node")] == [
        "prod",
        "canary-rack-01",
        *["drill-1"] * 2,
    ]


def test_an_unusual_port_is_a_doubt_until_the_site_states_it(bench, tools):
    bench.replace("targets/dcgm.yml", "002:9400", "002:9401")

    assert ["exporters.dcgm.port" in doubt for doubt in bench.loaded(tools).doubts] == [True]


@pytest.mark.parametrize(
    ("rule", "is_dropped", "is_doubted"),
    [
        ("source_labels: [__address__], regex: 'old-.*'", True, False),
        ("source_labels: [__address__], regex: 'gpu-.*'", False, False),
        (r"source_labels: [__address__], regex: '10\.1\..*'", False, True),
        ("source_labels: [__meta_dns_name], regex: gpus", False, True),
    ],
)
def test_a_filter_on_discovered_targets_counts_only_if_it_reads_what_is_known(
    bench, tools, rule, is_dropped, is_doubted
):
    config = f"    dns_sd_configs: [{{names: [gpus]}}]\n    relabel_configs: [{{{rule}, action: keep}}]\n"
    bench.replace("prometheus.yml", DCGM, f"{DCGM}{config}  - job_name: other\n")
    bench.set("site.yaml", exporters={"dcgm": {"job": "nvidia-dcgm-exporter", "version": "4.8.2"}})
    loaded = bench.loaded(tools)

    assert (bool(loaded.jobs[0].unscraped), "monitoring.targets" in str(loaded.doubts)) == (is_dropped, is_doubted)


def test_a_saved_reply_of_the_targets_stands_in_for_discovery(bench, tools):
    bench.replace("prometheus.yml", DISCOVERED, "    dns_sd_configs: [{names: [gpus]}]\n")
    found = [{"__address__": f"gpu-node-00{number}:9400"} for number in (1, 2, 4)]
    active = [{"scrapePool": "nvidia-dcgm-exporter", "discoveredLabels": labels, "health": "up"} for labels in found]
    bench.write("targets.json", json.dumps({"status": "success", "data": {"activeTargets": active}}))
    assert missed(bench.loaded(tools)) == {}

    bench.replace("site.yaml", "monitoring:\n", "monitoring:\n  targets: targets.json\n")
    assert missed(bench.loaded(tools)) == {"dcgm": ["gpu-node-003"]}


@pytest.mark.parametrize(
    ("fleet", "listed", "rule", "played", "is_doubted"),
    [
        ({}, 12, SHARE, 12, False),
        ({}, 0, SHARE, 4, True),
        ({"nodes": 4}, 12, SHARE, 4, True),
        ({"nodes": 4}, 0, SHARE, 4, False),
        ({}, 0, {"alert": "Few", "expr": "count(DCGM_FI_DEV_GPU_TEMP) < 8"}, 4, True),
        ({}, 0, {"alert": "Few", "expr": "count by (node) (DCGM_FI_DEV_GPU_TEMP) < 8"}, 4, False),
        ({}, 0, {"alert": "Hot", "expr": "max(DCGM_FI_DEV_GPU_TEMP) > 90"}, 4, False),
    ],
)
def test_the_size_of_the_fleet_is_a_doubt_only_where_a_rule_can_turn_on_it(
    bench, tools, fleet, listed, rule, played, is_doubted
):
    listing(bench, " ".join(f"gpu-node-{number:03}" for number in range(1, listed + 1)))
    for file in bench.path("targets").iterdir() if not listed else ():
        file.unlink()
    bench.set("site.yaml", fleet=fleet)
    bench.rules(rule)
    loaded = bench.loaded(tools)

    assert (len(loaded.fleet.parts("node")), "fleet.nodes" in str(loaded.doubts)) == (played, is_doubted)


@pytest.mark.parametrize(
    ("selector", "fires", "is_doubted"),
    [
        ('up{job="dcgm"}', True, False),
        ('up{job=~"dcgm.*"}', True, False),
        ('up{job="node-exporter", env="prod"}', True, False),
        ('node_load1{job="node"}', True, False),
        ('up{job="emptied"}', True, False),
        ('up{job="blackbox"}', False, False),
        ('probe_success{job="blackbox"}', False, False),
        ("probe_success", False, True),
    ],
)
def test_the_absence_of_what_no_job_scrapes_is_played(bench, selector, fires, is_doubted):
    jobs = "  - {job_name: blackbox, static_configs: [{targets: [a:1]}]}\n  - {job_name: emptied}\n"
    bench.replace("prometheus.yml", DCGM, jobs + DCGM)
    bench.rules({"alert": "Gone", "expr": f"absent({selector})"})
    alerts = bench.history("report_xid", until=60, code=79).alerts

    assert (bool(alerts), bool(bench.subject().doubts)) == (fires, is_doubted)


@pytest.mark.parametrize(
    ("expression", "is_doubted"),
    [
        (SHARE["expr"], True),
        ("count without (instance, node) (up == 0) > 1", True),
        ("count by (node) (up == 0) > 1", False),
        ('avg(up{node=~"gpu.*"}) < 0.9', False),
    ],
)
def test_other_hosts_in_a_job_are_a_doubt_only_for_a_rule_that_counts_them(bench, tools, expression, is_doubted):
    bench.replace("targets/node.yml", "- targets:\n", "- targets:\n    - login:9100\n")
    bench.rules({"alert": "Down", "expr": expression})

    assert ["such as that at node.yml:2" in doubt for doubt in bench.loaded(tools).doubts] == [True] * is_doubted


def test_a_scrape_interval_of_a_millisecond_is_refused_at_once(bench, tools):
    line = bench.replace("prometheus.yml", DCGM, f"{DCGM}    scrape_interval: 1ms\n") + 1

    with pytest.raises(InputError, match=f"prometheus.yml:{line}: a drill simulates no scrape interval below"):
        bench.loaded(tools)


def test_listed_nodes_beyond_the_stated_size_must_be_scraped_like_the_rest(bench, tools):
    listing(bench, " ".join(f"gpu-node-00{number}" for number in range(1, 7)))
    bench.rules(XID_RULE)
    assert bench.loaded(tools).doubts == []

    bench.replace(
        "prometheus.yml",
        "&node_label\n",
        "&node_label\n      - {source_labels: [__address__], regex: .*6:.*, action: drop}\n",
    )
    assert ["fleet.nodes" in doubt for doubt in bench.loaded(tools).doubts] == [True]


def test_a_node_that_is_in_no_list_fails_with_the_line_of_its_job(bench):
    listing(bench, "gpu-node-001 gpu-node-002 gpu-node-003", "gpu-node-001 gpu-node-002 gpu-node-003 gpu-node-004")
    scenario = bench.scenario(XID)

    assert scenario["code"] == "no_signal"
    assert "(prometheus.yml:17) lists no target for gpu-node-004" in scenario["message"]
