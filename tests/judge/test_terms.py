"""Contract terms and shapes, at the edges that the planted defects do not reach."""

import base64
import json

import pytest
from bench import EVAL_ALERT, EVAL_METRIC, PAGE, XID, XID_RULE

from pagedrill.judge.identities import gives_an_action
from pagedrill.model.errors import InputError
from pagedrill.vendor.prometheus.rule_patterns import RulePatterns

WEBHOOK = {"webhook_configs": [{"url": "https://pager.example/hook"}]}
WINDOW = {"days": "tuesday", "opens": "06:00", "lasts": "2h", "mutes": ["gpu_xid"]}
XID_CLAUSE = {"id": "1", "covers": "gpu_xid", "desk": "infrastructure", "within": "5m"}


@pytest.fixture(autouse=True)
def shipped_features(bench):
    bench.use_shipped_features()


def silence(bench, alertname, starts="2025-01-01T00:00:00Z", ends="2026-01-01T00:00:00Z", **matcher):
    matchers = [{"name": "alertname", "value": alertname, "isRegex": False, **matcher}]
    exported = [{"startsAt": starts, "endsAt": ends, "matchers": matchers, "comment": "private words 🔥"}]
    bench.write("silences.json", json.dumps(exported, indent=1))


@pytest.mark.parametrize(
    ("mutes", "ends", "code"), [("gpu_xid", "08", None), ("gpu_ecc", "08", "silenced"), ("gpu_xid", "09", "silenced")]
)
def test_a_silence_is_agreed_only_inside_a_window_that_mutes_the_fault(bench, mutes, ends, code):
    bench.set("contract.yaml", change_windows=[{**WINDOW, "mutes": [mutes]}])
    silence(bench, "GpuFatalXid", "2025-03-04T06:00:00.000Z", f"2025-03-04T{ends}:00:00.000Z")

    assert bench.scenario(XID)["code"] == code
    assert "private words" not in "".join(file.read_text() for file in bench.out.rglob("*.*"))


def test_faults_strike_a_node_that_a_silence_names(bench):
    bench.set("contract.yaml", change_windows=[WINDOW])
    silence(bench, "gpu-node-00[34]:9400", "0001-01-01T00:00:00.000Z", name="instance", isRegex=True)

    assert bench.scenario(XID)["code"] == "silenced"


@pytest.mark.parametrize(
    ("patterns", "loaded"),
    [
        ((), ""),
        (("/etc/prometheus/rules/*.yml",), "a/rules/x.yml"),
        (("rules/*.yml", "/etc/extra/*.yml"), "a/rules/x.yml b/z.yml"),
        (("/etc/prometheus/alerts/[xy].yml",), "a/rules/x.yml a/rules/off/y.yml"),
    ],
)
def test_rule_files_are_matched_by_their_last_folder_and_name(tmp_path, patterns, loaded):
    files = [tmp_path / name for name in ("a/rules/x.yml", "a/rules/off/y.yml", "b/z.yml")]

    assert RulePatterns(patterns, tmp_path).loaded(files) == {tmp_path / name for name in loaded.split()}


@pytest.mark.parametrize(
    ("text", "annotations", "gives"),
    [
        ("Drain the node.", {"next_step": "Drain the node."}, True),
        ("*Runbook:* <https://docs.example/gpu|open>", {}, True),
        ("See https://wiki.example/runbooks/xid", {}, True),
        ("See https://wiki.example/runbooks/xid/.", {}, True),
        ("Please reset the GPU", {}, True),
        ("GPU 3 failed", {"action": "Drain the node."}, False),
        ("Runbook:  Severity critical", {}, False),
        ("Runbook: https://wiki.example/runbooks/", {"runbook_url": "https://wiki.example/runbooks/"}, False),
    ],
)
def test_what_counts_as_a_next_action(text, annotations, gives):
    assert gives_an_action(text, annotations, agreed="reset the GPU") == gives


def test_a_negated_silence_leaves_its_exception_alone(bench):
    silence(bench, "GpuFatalXid", isEqual=False)

    assert bench.scenario(XID)["code"] is None
    assert bench.scenario("GPU exporter on one node")["code"] == "silenced"


def test_an_exclusion_that_is_quiet_only_because_of_a_silence_is_no_pass(bench):
    silence(bench, "ModelEvalRegression")
    bench.routing(WEBHOOK)
    bench.replace("contract.yaml", "    handed_to: model\n", "")

    assert bench.scenario(EVAL_ALERT)["code"] == "unsupported"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"2026-01-01T00:00:00Z"', '"next year"', "needs 'endsAt' as a time"),
        ('"name": "alertname",', "", "each with a 'name'"),
        ("false", "true", "Alertmanager refuses this silence"),
    ],
)
def test_a_bad_silence_is_named(bench, old, new, cause):
    silence(bench, "(")
    bench.replace("silences.json", old, new)

    with pytest.raises(InputError, match=rf"silences\.json:\d+: .*{cause}"):
        bench.subject()


def test_a_fault_that_is_seen_only_in_its_change_window_shows_no_clause(bench):
    bench.set("contract.yaml", change_windows=[WINDOW], clauses=[XID_CLAUSE])
    bench.groups()
    run = bench.run("features/change_windows.feature")

    assert (run.scenario("GPU fails during")["verdict"], run.clauses["1"]) == ("pass", "not_shown")


def test_a_window_over_the_start_does_not_excuse_the_whole_week(bench):
    bench.set("contract.yaml", change_windows=[{**WINDOW, "days": "sunday", "opens": "02:00"}])
    bench.groups()

    assert bench.scenario(XID)["code"] == "no_rule"


@pytest.mark.parametrize(("opens", "code"), [("06:00", None), ("12:00", "paged_exclusion")])
def test_planned_work_may_be_kept_quiet_by_the_windows_own_mute(bench, opens, code):
    quiet = {"id": "2", "excludes": "planned_maintenance", "desk": "infrastructure"}
    hours = [{"weekdays": ["tuesday"], "times": [{"start_time": "06:00", "end_time": "08:00"}]}]
    route = {"routes": [{"matchers": ["alertname=ExporterDown"], "mute_time_intervals": ["work"]}]}
    bench.routing(
        WEBHOOK, {"group_by": ["alertname"], **route}, time_intervals=[{"name": "work", "time_intervals": hours}]
    )
    bench.set("contract.yaml", change_windows=[{**WINDOW, "opens": opens}], clauses=[XID_CLAUSE, quiet])

    assert bench.scenario("planned reboot")["code"] == code


@pytest.mark.parametrize(
    ("rules", "code"),
    [
        ([{**XID_RULE, "expr": f"{XID_RULE['expr']} and on () (hour() >= 2 < 20)"}], "never_true"),
        (
            [
                {"record": "hour:now", "expr": "hour()"},
                {**XID_RULE, "expr": f"{XID_RULE['expr']} unless on () hour:now == 13"},
            ],
            "never_true",
        ),
        (
            [
                {"record": "local:time", "expr": "time() + 3600"},
                {"record": "local:hour", "expr": "hour(local:time)", "labels": {"zone": "paris"}},
                {"record": "local:day", "expr": "day_of_week(local:time)"},
                {**XID_RULE, "expr": f"{XID_RULE['expr']} unless on () (local:hour >= 22 and on () local:day == 5)"},
            ],
            "never_true",
        ),
        ([{**XID_RULE, "expr": f"{XID_RULE['expr']} unless on () vector(time() % 86400) > 72000"}], "never_true"),
        ([{**XID_RULE, "expr": f"{XID_RULE['expr']} unless on () day_of_week(timestamp(up) + 60) == 2"}], "never_true"),
        ([{**XID_RULE, "expr": f"{XID_RULE['expr']} unless on () month() == 8"}], "never_true"),
        ([XID_RULE, {"alert": "QuietHours", "expr": "day_of_week() == 3"}], "inhibited"),
        ([XID_RULE, {"alert": "Unrelated", "expr": "day_of_week() == 3"}], None),
    ],
)
def test_rules_that_read_the_clock_are_played_in_each_of_their_states(bench, rules, code):
    bench.rules(*rules)
    quiet_hours = {"source_matchers": ["alertname=QuietHours"], "target_matchers": ["alertname=Xid"]}
    bench.routing(WEBHOOK, inhibit_rules=[quiet_hours])
    bench.set("contract.yaml", clauses=[XID_CLAUSE])

    assert bench.scenario(XID)["code"] == code


def test_a_scenario_can_name_its_own_moment(bench):
    bench.rules({**XID_RULE, "expr": f"{XID_RULE['expr']} and on () hour() == 13"})
    steps = "    When a GPU reports XID 79\n    Then the contracted desk is paged in time\n"
    bench.only_feature(
        "Feature: Own\n"
        + "".join(
            f"  Scenario: {zone}\n    Given it is Friday at 14:10 {zone}\n{steps}" for zone in ("Europe/Paris", "UTC")
        )
    )

    assert [scenario["code"] for scenario in bench.run().summary["scenarios"]] == [None, "never_true"]


@pytest.mark.parametrize(
    "receiver",
    [
        WEBHOOK,
        {"opsgenie_configs": [{"api_key": "k"}]},
        {"slack_configs": [{"channel": "#ops", "send_resolved": True}]},
        {"email_configs": [{"to": "ops@example.org", "send_resolved": True}]},
    ],
    ids=lambda receiver: next(iter(receiver)),
)
def test_each_receiver_type_tells_of_a_resolution_only_if_it_is_set_to(bench, receiver):
    def code(sends):
        [(kind, [entry])] = receiver.items()
        bench.routing({kind: [{**entry, "send_resolved": sends}]})
        bench.set("contract.yaml", clauses=[{**XID_CLAUSE, "resolves_within": "10m"}])
        return bench.scenario(XID)["code"]

    assert (code(True), code(False)) == (None, "never_resolved")


def test_a_term_that_no_scenario_checked_keeps_its_clause_from_passing(bench):
    bench.set("contract.yaml", clauses=[{**XID_CLAUSE, "resolves_within": "10m"}])
    run = bench.run("features/gpu.feature::A harmless code overwrites a fatal one")

    assert run.clauses["1"] == "not_shown"
    assert "checked the resolution" in run.output


def test_a_symptom_may_page_its_own_desk_but_is_not_the_faults_page(bench):
    idle = {"alert": "Idle", "expr": "DCGM_FI_DEV_GPU_UTIL == 0"}
    bench.set("contract.yaml", clauses=[{**XID_CLAUSE, "covers": "gpu_ecc"}])
    bench.replace("site.yaml", "{desk: model, as: chat}", "{desk: model, as: page}")

    bench.rules(XID_RULE, {**idle, "labels": {"team": "model"}})
    assert bench.scenario("double-bit")["code"] is None
    bench.rules({**idle, "labels": PAGE})
    assert bench.scenario("double-bit")["code"] == "no_rule"


@pytest.mark.parametrize(
    ("receiver", "code"),
    [
        ({"slack_configs": [{"title": "Look", "text": "at it", "fallback": "Look"}]}, None),
        ({"slack_configs": [{"title": "Look", "text": "at it"}]}, "payload_leak"),  # in the fallback, which no one sees
        ({"email_configs": [{"to": "ops@example.org"}]}, "payload_leak"),
        ({"msteams_configs": [{"webhook_url": "https://teams.example"}]}, "unsupported"),
        ({}, "no_control"),
    ],
)
def test_prompt_text_is_looked_for_in_all_that_is_sent(bench, receiver, code):
    bench.routing(receiver, {"group_by": ["alertname"]})
    bench.set("contract.yaml", payload={"prompts": "forbidden"})

    assert bench.scenario("Prompt text")["code"] == code


def test_a_prompt_label_that_is_dropped_at_the_scrape_cannot_leak(bench):
    bench.routing(WEBHOOK)
    bench.set("contract.yaml", payload={"prompts": "forbidden", "label": "input"})
    bench.replace(
        "prometheus.yml",
        "    honor_labels: true\n",
        "    honor_labels: true\n    metric_relabel_configs: [{regex: input, action: labeldrop}]\n",
    )

    assert bench.scenario("Prompt text")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("role", "code"),
    [
        ("none", "unsupported"),
        ("{desk: infrastructure, as: heartbeat, timeout: 2m}", None),
        ("{desk: infrastructure, as: heartbeat, timeout: 1h}", "late"),
        ("{desk: model, as: heartbeat, timeout: 2m}", "wrong_desk"),
    ],
)
def test_a_dead_monitor_needs_a_watcher_that_pages_the_right_desk_in_time(bench, role, code):
    bench.set("contract.yaml", clauses=[{**XID_CLAUSE, "covers": "monitor_dead", "within": "10m"}])
    bench.replace("site.yaml", "dead-mans-switch: none", f"dead-mans-switch: {role}")

    assert bench.scenario("itself dies")["code"] == code


def test_only_a_threshold_that_the_contract_states_is_probed(bench):
    bench.set("contract.yaml", thresholds={})

    assert bench.scenario("Link errors just below")["verdict"] == "out_of_scope"


def test_the_contract_can_say_which_xids_are_fatal(bench):
    bench.set("contract.yaml", fatal_xids=[79, 109])
    scenario = bench.scenario("Every fatal code")

    assert (scenario["verdict"], "XID 109" in scenario["message"]) == ("fail", True)


def test_a_range_that_is_short_only_for_an_assumed_interval_accuses_nobody(bench):
    bench.rules({"alert": "Errors", "expr": "rate(SymbolErrorCounterExtended[1m]) > 0", "labels": PAGE})
    bench.replace("site.yaml", "  prometheus: prometheus.yml\n", "")

    assert bench.scenario("bit error rate climbs")["code"] == "unsupported"


def test_a_hand_over_has_no_deadline_so_its_route_may_sleep_at_night(bench):
    bench.replace(
        "alertmanager.yml", "receiver: model-team", "receiver: model-team\n      active_time_intervals: [day]"
    )
    day = "time_intervals: [{name: day, time_intervals: [{times: [{start_time: '09:00', end_time: '17:00'}]}]}]\n"
    bench.replace("alertmanager.yml", "receivers:\n", day + "receivers:\n")

    assert bench.scenario(EVAL_ALERT)["verdict"] == "pass"


def test_a_hand_over_fails_if_its_rule_sleeps_at_night(bench):
    bench.replace("rules/model.yml", "model_eval_score < 0.7", "model_eval_score < 0.7 and on () hour() >= 9")

    assert bench.scenario(EVAL_METRIC)["code"] == "never_true"


def test_a_score_can_have_the_customers_own_name(bench):
    bench.replace("site.yaml", "metric: model_eval_score", "rename: {model_eval_score: acme_accuracy}")
    assert bench.scenario(EVAL_METRIC)["code"] == "no_rule"

    bench.replace("rules/model.yml", "model_eval_score", "acme_accuracy")
    assert bench.scenario(EVAL_METRIC)["code"] is None


def test_the_operators_labels_push_the_workloads_aside(bench):
    bench.set("site.yaml", discovery="kubernetes", monitoring={"rules": "rules"})
    [signal] = [s for s in bench.history("report_xid").injections[0].signals if s.metric == "DCGM_FI_DEV_XID_ERRORS"]

    assert (signal.labels["namespace"], signal.labels["exported_namespace"]) == ("gpu-operator", "research")
    assert signal.labels["instance"] == "10.244.0.12:9400"


@pytest.mark.parametrize("section", ["stringData", "data"])
def test_routing_is_read_from_the_operators_secret(bench, section):
    config = bench.path("alertmanager.yml").read_text()
    content = config if section == "stringData" else base64.b64encode(config.encode()).decode()
    bench.write("alertmanager.yml", json.dumps({"kind": "Secret", section: {"alertmanager.yaml": content}}))

    assert bench.scenario(XID)["verdict"] == "pass"
