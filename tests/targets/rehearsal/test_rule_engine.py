"""The staged evaluation gives what one Prometheus running the rules would give."""

import pytest
from bench import XID_RULE

COUNT = "DCGM_EXP_XID_ERRORS_COUNT > 0"  # true from 0 until 300


@pytest.fixture(autouse=True)
def rules_only(bench):
    bench.set("site.yaml", monitoring={"rules": ["rules"], "prometheus": "prometheus.yml"})


def episodes(history):
    return sorted((alert.name, alert.fired_at, alert.resolved_at) for alert in history.alerts)


def test_for_keep_firing_for_and_each_groups_interval_apply(bench):
    bench.groups(
        {"name": "fast", "rules": [{"alert": "Held", "expr": COUNT, "for": "50s", "keep_firing_for": "1m"}]},
        {"name": "slow", "interval": "2m", "rules": [{"alert": "Slow", "expr": COUNT, "for": "50s"}]},
    )

    assert episodes(bench.history("report_xid")) == [("Held", 60, 360), ("Slow", 120, 360)]


def test_recording_rules_feed_alerts_across_groups_and_go_stale(bench):
    bench.groups(
        {"name": "alerts", "rules": [{"alert": "Second", "expr": "max_over_time(xid:again[1m]) > 0"}]},
        {"name": "b", "rules": [{"record": "xid:again", "expr": "xid:any", "labels": {"via": "b"}}]},
        {"name": "a", "rules": [{"record": "xid:any", "expr": COUNT}, {"alert": "First", "expr": "xid:any"}]},
    )
    history = bench.history("report_xid")

    [first, second] = episodes(history)
    assert (first, second[:2]) == (("First", 0, 300), ("Second", 0))
    assert history.alerts[0].labels["via"] == "b"


def test_a_rule_that_reads_a_later_rule_of_its_group_is_one_evaluation_behind(bench):
    bench.rules({"alert": "Behind", "expr": "xid:any"}, {"record": "xid:any", "expr": COUNT})

    assert episodes(bench.history("report_xid")) == [("Behind", 15, 315)]


def test_a_recording_rule_can_feed_itself(bench):
    bench.rules(
        {"record": "xid:latched", "expr": f"{COUNT} or xid:latched"}, {"alert": "Latched", "expr": "xid:latched"}
    )

    assert episodes(bench.history("report_xid")) == [("Latched", 0, None)]


def test_a_rule_can_read_alerts(bench):
    bench.rules(
        {"alert": "Cause", "expr": COUNT, "for": "1m"},
        {"alert": "Soon", "expr": 'ALERTS{alertname="Cause", alertstate="pending"}'},
        {"alert": "Echo", "expr": 'ALERTS{alertname="Cause", alertstate="firing"}'},
    )

    assert episodes(bench.history("report_xid")) == [("Cause", 60, 300), ("Echo", 60, 300), ("Soon", 0, 60)]


def test_a_rule_that_keeps_undoing_itself_through_alerts_proves_nothing(bench):
    bench.rules({"alert": "Toggles", "expr": 'DCGM_FI_DEV_XID_ERRORS unless on () ALERTS{alertname="Toggles"}'})

    assert "state of itself" in bench.history("report_xid").alerts[0].limitation


def test_only_rules_that_read_a_flapping_alert_are_marked(bench):
    beat = "vector(time()) % 60 < 30"
    watched = {
        "OfFlap": 'alertname="Flap"',
        "OfOfFlap": 'alertname="OfFlap"',
        "OfPending": 'alertname="Held", alertstate="pending"',
        "OfFiring": 'alertname="Held", alertstate="firing"',
        "OfSteady": 'alertname="Steady"',
        "OfCause": 'alertname="Cause"',
    }
    bench.rules(
        {"alert": "Flap", "expr": beat},
        {"alert": "Held", "expr": beat, "for": "5m"},
        {"alert": "Steady", "expr": "vector(1)"},
        {"alert": "Cause", "expr": COUNT},
        *({"alert": name, "expr": f"{COUNT} or on () count(ALERTS{{{of}}}) > 99"} for name, of in watched.items()),
    )
    history = bench.history("report_xid")

    for rules in (history.alerts, history.injections[0].readers):
        assert {rule.name for rule in rules} >= set(watched)
        assert {rule.name for rule in rules if rule.limitation} == {"OfFlap", "OfOfFlap", "OfPending"}


def test_a_page_that_rests_on_the_past_of_a_flapping_alert_proves_nothing(bench):
    rare = 'on () count_over_time(ALERTS{alertname="Flap"}[1h]) < 10'  # a real server would count 120
    bench.rules({"alert": "Flap", "expr": "vector(time()) % 60 < 30"}, XID_RULE | {"expr": f"{COUNT} and {rare}"})
    bench.routing({"webhook_configs": [{"url": "https://pager.example"}]})
    bench.set(
        "site.yaml", monitoring={"rules": ["rules"], "prometheus": "prometheus.yml", "alertmanager": "alertmanager.yml"}
    )
    bench.only_feature(
        """
        Feature: Flapping
          Scenario: An XID
            When a GPU reports XID 79
            Then the contracted desk is paged in time
        """
    )
    scenario = bench.run().scenario("An XID")

    assert (scenario["verdict"], scenario["code"]) == ("inconclusive", "unsupported"), scenario


def test_at_end_means_each_evaluation_and_not_the_end_of_the_rehearsal(bench):
    bench.rules({"alert": "Pinned", "expr": "DCGM_EXP_XID_ERRORS_COUNT @ end() > 0"})

    assert episodes(bench.history("report_xid")) == [("Pinned", 0, 300)]


def test_a_killed_exporters_series_go_stale_at_once_unless_they_carry_timestamps(bench):
    bench.rules(
        {"alert": "Gpu", "expr": 'absent(DCGM_FI_DEV_GPU_TEMP{node="gpu-node-002"})'},
        {"alert": "Fabric", "expr": "absent(Effective_BER)"},
    )

    assert episodes(bench.history("kill_gpu_exporter")) == [("Gpu", 0, None)]
    assert episodes(bench.history("kill_fabric_exporter")) == [("Fabric", 270, None)]


def test_one_failing_rule_leaves_the_others_running(bench):
    clash = {"alert": "Clash", "expr": "DCGM_FI_DEV_GPU_TEMP and on (node) DCGM_FI_DEV_XID_ERRORS"}
    flattened = dict.fromkeys(("gpu", "UUID", "device", "pci_bus_id"), "same")
    bench.rules({**clash, "labels": flattened}, XID_RULE)
    history = bench.history("report_xid")

    assert episodes(history) == [("Xid", 0, None)]
    assert "same labelset" in history.injections[0].readers[-1].error


def test_a_group_limit_fails_the_evaluation(bench):
    bench.rules({"alert": "Many", "expr": "DCGM_FI_DEV_GPU_TEMP and on (node) DCGM_FI_DEV_XID_ERRORS"}, limit=3)
    history = bench.history("report_xid")

    assert not history.alerts
    assert "exceeded limit of 3" in history.injections[0].readers[0].error


@pytest.mark.parametrize(
    ("expression", "shown"),
    [("1e21", "1e+21"), ("-2.5", "-2.5"), ("1.5e-254", "1.5e-254"), ("NaN", "NaN"), ("-Inf", "-Inf")],
)
def test_any_value_reaches_the_templates(bench, expression, shown):
    bench.rules({"alert": "Value", "expr": expression, "annotations": {"value": "{{ $value }}"}})

    assert bench.history("leave_alone").alerts[0].annotations == {"value": shown}


def test_awkward_text_and_external_labels_survive(bench):
    text = 'a "quote", a \\ and}\na new line: é 🔥 \t'
    awkward = r'label_replace(DCGM_FI_DEV_XID_ERRORS, "note", "x\"y\\z\n}, é", "", "")'
    annotations = {"text": text, "seen": "{{ $labels.note }} in {{ $externalLabels.cluster }}"}
    bench.rules({"alert": "Text", "expr": awkward, "labels": {"flag": "yes"}, "annotations": annotations})
    [alert] = bench.history("report_xid").alerts

    assert alert.annotations == {"text": text, "seen": 'x"y\\z\n}, é in training'}
    assert (alert.labels["cluster"], alert.labels["flag"]) == ("training", "yes")


def test_prometheus_rule_manifests_are_read_with_their_own_lines(bench):
    bench.groups()
    bench.write(
        "rules/manifests.yaml",
        """
        kind: Service
        ---
        kind: PrometheusRule
        spec:
          groups:
            - name: gpu
              partial_response_strategy: warn
              rules:
                - alert: Xid
                  expr: DCGM_FI_DEV_XID_ERRORS > 0
        """,
    )

    assert [alert.source for alert in bench.history("report_xid").alerts] == ["manifests.yaml:9"]


def test_only_the_first_document_of_a_plain_file_is_loaded(bench, tools):
    bench.groups()
    bench.write("rules/two.yml", "groups: []\n---\ngroups: [{name: g, rules: [{alert: A, expr: vector(1)}]}]\n")
    history = bench.history("report_xid")

    assert not history.alerts
    [rule] = bench.loaded(tools).unloaded_rules.alerts
    assert rule.unloaded.why.endswith("only the first document of that file, and this one starts on line 3")
