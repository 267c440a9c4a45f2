"""Break the routing or a receiver, and see the finding that names it."""

import pytest
from bench import EVAL_ALERT, PAGE, XID, XID_RULE

PAGER_ROUTE = "          receiver: infrastructure-pager\n"
WEBHOOK = {"webhook_configs": [{"url": "https://pager.example/hook"}]}
STANDING = {"alert": "Standing", "expr": "vector(1)", "labels": PAGE}
# What a message must add to the fields, by the text that is replaced.
DETAILS = {
    'team = "model"': "to the model desk as chat",
    "group_wait: 30s": "held it for 20m",
    "        severity: critical": "severity 'P1'",
    "'{{ .CommonAnnotations.action }}'": "Nope",
    "(index .Alerts 0)": "out of range",
    "description: '": "empty",
    "inhibit_rules:\n": "Watchdog",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "code", "cause"),
    [
        ("alertmanager.yml", 'severity = "critical"', 'severity = "crit"', "wrong_desk", "routed_elsewhere"),
        ("alertmanager.yml", 'team = "model"', 'team =~ ".+"', "wrong_desk", "routed_elsewhere"),
        ("alertmanager.yml", "          continue: true\n", "", "no_ticket", "routed_elsewhere"),
        ("alertmanager.yml", "group_wait: 30s", "group_wait: 20m", "late", "slow_route"),
        ("alertmanager.yml", 'alertname = "Watchdog"', 'alertname =~ ".+"', "dropped", "reaches_nobody"),
        ("alertmanager.yml", "        severity: critical", "        severity: P1", "delivery_failed", "sending_failed"),
        ("alertmanager.yml", "'{{ .CommonAnnotations.action }}'", "'{{ .Nope }}'", "delivery_failed", "sending_failed"),
        ("alertmanager.yml", "(index .Alerts 0)", "(index .Alerts 7)", "delivery_failed", "sending_failed"),
        (
            "alertmanager.yml",
            "description: '",
            "description: '{{ .CommonLabels.typo }}' # ",
            "delivery_failed",
            "sending_failed",
        ),
        (
            "alertmanager.yml",
            "inhibit_rules:\n",
            "inhibit_rules:\n  - {source_matchers: [alertname=Watchdog], target_matchers: [team=~.+], equal: [a]}\n",
            "inhibited",
            "inhibited",
        ),
        (
            "prometheus.yml",
            "alerting:\n",
            "alerting:\n  alert_relabel_configs: [{source_labels: [severity], regex: critical, action: drop}]\n",
            "dropped",
            "alert_dropped",
        ),
        (
            "site.yaml",
            "infrastructure-tickets: {desk: infrastructure, as: ticket}",
            "infrastructure-tickets: [{desk: infrastructure, as: ticket}, {desk: model, as: page}]",
            "wrong_desk",
            "unwanted_route",
        ),
    ],
)
def test_broken_routing_gives_its_finding(bench, file, old, new, code, cause):
    bench.replace(file, old, new)
    scenario = bench.scenario(XID)

    assert (scenario["verdict"], scenario["code"]) == ("fail", code)
    assert (scenario["cause"], scenario["rules"][0]["name"]) == (cause, "GpuFatalXid")
    assert scenario["place"].startswith("prometheus.yml:" if file == "prometheus.yml" else "alertmanager.yml:")
    assert DETAILS.get(old, "") in scenario["message"]


@pytest.mark.parametrize(
    ("use", "period", "code", "said"),
    [
        ("mute", "weekdays: [saturday, sunday]", "muted", "On Sunday 03:00 UTC"),
        ("mute", "weekdays: ['monday:friday']", "muted", "On Monday 00:00 UTC"),
        ("active", "times: [{start_time: 09:00, end_time: 17:00}], location: Asia/Tokyo", "muted", "Sunday 08:00 UTC"),
        ("mute", "months: [december], days_of_month: ['-8:-6']", "muted", "24 December 2025"),
        ("mute", "years: ['2031']", "muted", "1 January 2031"),
        ("mute", "years: ['2019']", None, "was paged"),
        ("active", "weekdays: ['sunday:saturday']", None, "was paged"),
        ("mute", "times: [{start_time: '12:00', end_time: '12:02'}]", "unsupported", "That lasts only 2m"),
    ],
)
def test_every_state_of_a_time_interval_is_played_in_its_own_zone(bench, use, period, code, said):
    bench.replace("alertmanager.yml", PAGER_ROUTE, f"{PAGER_ROUTE}          {use}_time_intervals: [hours]\n")
    intervals = f"time_intervals: [{{name: hours, time_intervals: [{{{period}}}]}}]\n"
    bench.replace("alertmanager.yml", "receivers:\n", intervals + "receivers:\n")
    scenario = bench.scenario(XID)

    assert scenario["code"] == code
    assert said in scenario["message"]


@pytest.mark.parametrize(("days", "code"), [("sunday", "paged_exclusion"), ("'sunday:saturday'", "unsupported")])
def test_an_exclusion_that_is_quiet_only_because_it_is_muted_is_no_pass(bench, days, code):
    bench.replace("contract.yaml", "    handed_to: model\n", "")
    bench.replace(
        "alertmanager.yml", "receiver: model-team", "receiver: infrastructure-pager\n      mute_time_intervals: [w]"
    )
    bench.replace(
        "alertmanager.yml",
        "receivers:\n",
        f"time_intervals: [{{name: w, time_intervals: [{{weekdays: [{days}]}}]}}]\nreceivers:\n",
    )

    assert bench.scenario(EVAL_ALERT)["code"] == code


def test_an_exclusion_that_is_quiet_only_because_the_pager_refused_it_is_no_pass(bench):
    bench.routing({"pagerduty_configs": [{"routing_key": "k", "severity": "{{ .CommonLabels.severity }}"}]})
    bench.set("site.yaml", customer_alerts={"labels": {"severity": "P1"}})
    bench.replace("contract.yaml", "    handed_to: model\n", "")

    assert bench.scenario(EVAL_ALERT)["code"] == "unsupported"


def test_an_excluded_event_that_is_handed_to_nobody_fails(bench):
    bench.replace("site.yaml", "model-team: {desk: model, as: chat}", "model-team: none")

    assert bench.scenario(EVAL_ALERT)["code"] == "dropped"


def test_a_clause_can_forbid_more_than_pages(bench):
    bench.replace("site.yaml", "{team: model}", "{team: infrastructure, severity: warning}")
    bench.replace("contract.yaml", "    handed_to: model\n", "")
    assert bench.scenario(EVAL_ALERT)["verdict"] == "pass"

    bench.replace("contract.yaml", "    quiet_for: 30m\n", "    forbids: [page, ticket]\n")
    assert bench.scenario(EVAL_ALERT)["code"] == "paged_exclusion"


def test_an_alert_that_joins_a_standing_group_waits_for_its_interval(bench):
    bench.rules(XID_RULE, STANDING)
    bench.routing(WEBHOOK, {"group_by": [], "group_interval": "2h"})
    scenario = bench.scenario(XID)

    assert (scenario["code"], scenario["time_to_page_s"]) == ("late", 2 * 3600 - 30)


def test_an_alert_that_joins_an_open_incident_pages_nobody(bench):
    bench.rules(XID_RULE, STANDING)
    bench.routing({"pagerduty_configs": [{"routing_key": "abc"}]}, {"group_by": [], "group_interval": "1m"})
    scenario = bench.scenario(XID)

    assert (scenario["code"], scenario["cause"], scenario["receiver"]) == ("dropped", "taken_for_a_repeat", "only")


def test_an_alert_that_resolves_during_group_wait_pages_nobody(bench):
    bench.rules({**XID_RULE, "expr": "DCGM_EXP_XID_ERRORS_COUNT > 0"})
    bench.routing(WEBHOOK, {"group_wait": "6m"})
    scenario = bench.scenario(XID)

    assert (scenario["code"], scenario["cause"]) == ("dropped", "resolved_before_sent")


def test_another_alert_in_the_message_cannot_lend_it_a_name(bench):
    bench.rules({**XID_RULE, "expr": "max(DCGM_FI_DEV_XID_ERRORS) > 0"}, {**STANDING, "expr": "DCGM_FI_DEV_GPU_UTIL"})
    bench.routing(WEBHOOK, {"group_interval": "1m"})

    assert bench.scenario(XID)["code"] == "unnamed"


def test_a_chat_message_beside_a_failing_pager_is_not_the_page(bench):
    pager = {"routing_key": "abc", "severity": "urgent"}
    bench.routing({"pagerduty_configs": [pager], "slack_configs": [{"channel": "#ops"}]}, {"group_by": ["alertname"]})

    assert bench.scenario(XID)["code"] == "delivery_failed"
