"""What a prometheus.yml leaves out is held against the vendor only where the file is evidence of it."""

import pytest
from bench import BUSY, EVAL_ALERT, XID

from pagedrill.monitoring.prometheus_config import load_prometheus_config

JOBS = "scrape_configs: [{job_name: gpus, file_sd_configs: [{files: [gpus.yml]}]}]\n"
RULES = "rule_files: [rules/*.yml]\n"
ADDRESS = "{static_configs: [{targets: ['alertmanager.example:9093']}]}"
NO_ADDRESS = "{static_configs: [{targets: []}]}"


def alerting(*alertmanagers):
    return f"alerting: {{alertmanagers: [{', '.join(alertmanagers)}]}}\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "prometheus.yml").write_text(text)
        return load_prometheus_config(tmp_path / "prometheus.yml")

    return load


@pytest.mark.parametrize(
    ("text", "sends", "rule_files"),
    [
        (JOBS + RULES + alerting(ADDRESS), True, ("rules/*.yml",)),
        (JOBS + RULES + alerting(NO_ADDRESS, ADDRESS), True, ("rules/*.yml",)),
        (JOBS + RULES + alerting("{kubernetes_sd_configs: [{role: endpoints}]}"), True, ("rules/*.yml",)),
        (JOBS + RULES + alerting(NO_ADDRESS), False, ("rules/*.yml",)),
        (JOBS + RULES, False, ("rules/*.yml",)),
        (JOBS + alerting(ADDRESS), True, ()),
        (alerting(), False, None),
        (JOBS, True, None),
        (RULES, True, ("rules/*.yml",)),
        (JOBS + "alerting: {alert_relabel_configs: [{regex: replica, action: labeldrop}]}\n", True, None),
    ],
)
def test_an_extract_is_told_from_a_whole_file(load, text, sends, rule_files):
    config = load(text)

    assert (config.lacks_alertmanager is None, config.rule_files) == (sends, rule_files)


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("static_configs: [{targets: []}]", "[]", 0),
        ("static_configs: [{targets: [a, b]}]", "[]", 2),
        ("static_configs: [{targets: [a, b]}]", "[c]", 3),
        ("static_configs: [{targets: []}], dns_sd_configs: [{names: [a]}]", "[]", None),
        ("scrape_interval: 30s", "[]", None),
    ],
)
def test_targets_are_counted_across_the_configs_that_share_a_job_label(load, first, second, count):
    spare = f"{{job_name: spare, static_configs: [{{targets: {second}, labels: {{job: gpus}}}}]}}"
    config = load(f"scrape_configs: [{{job_name: gpus, {first}}}, {spare}]\n")

    assert config.scrapes["gpus"].static_targets == count


@pytest.mark.parametrize(("written", "meant"), [("true", True), ("Yes", True), ("y", True), ("n", False)])
def test_a_boolean_is_read_as_prometheus_reads_it(load, written, meant):
    assert load(f"scrape_configs: [{{job_name: gpus, honor_labels: {written}}}]").scrapes["gpus"].honor_labels is meant


def test_with_no_alertmanager_nothing_pages_and_no_silence_passes(bench):
    bench.replace("prometheus.yml", "- targets: [alertmanager.example:9093]", "- targets:")
    run = bench.run()

    assert [run.scenario(words)["code"] for words in (XID, EVAL_ALERT, BUSY)] == ["dropped", "no_control", "no_control"]
    assert "(prometheus.yml:10) names no Alertmanager" in run.scenario(XID)["message"]


def test_limits_and_parameters_of_a_scrape_are_stated_as_assumptions(bench, tools):
    bench.replace("prometheus.yml", "global:\n", "global:\n  sample_limit: 500\n")
    bench.replace("prometheus.yml", "job_name: node-exporter\n", "job_name: node-exporter\n    params: {a: [cpu]}\n")
    bench.replace("prometheus.yml", "job_name: ufm-telemetry\n", "job_name: ufm-telemetry\n    sample_limit: 0\n")

    assert [text for text in bench.stage(tools).assumptions if "lose no series" in text] == [
        "'nvidia-dcgm-exporter' is taken to lose no series to its sample_limit.",
        "'node-exporter' is taken to lose no series to its sample_limit or params.",
        "'pushgateway' is taken to lose no series to its sample_limit.",
    ]
