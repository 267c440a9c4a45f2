"""Each way of sweeping finds its defects, and accuses nobody of what is sound."""

import gc

import pytest
import yaml
from bench import PAGE, XID_RULE
from swept import members, result_of

from pagedrill.targets.rehearsal.fault_run import RehearsedRun
from pagedrill.targets.rehearsal.sweep import places

XID = "a GPU reports XID 79"
KILLED = "the GPU exporter on a node is killed"
WEBHOOK = {"webhook_configs": [{"url": "http://pager.example/"}]}
PAGER = {"pagerduty_configs": [{"routing_key": "<secret>"}]}
APART = {"group_by": ["..."]}
DOWN = {"alert": "Down", "expr": "up == 0", "labels": PAGE}
HOT = {"alert": "Hot", "expr": "DCGM_FI_DEV_GPU_TEMP > 85", "labels": PAGE}


def xid(expr, **keys):
    return XID_RULE | {"expr": expr} | keys


def on_kubernetes(bench):
    bench.replace("site.yaml", "fields: dcgm-fields.csv}", "fields: dcgm-fields.csv, workload: kubernetes}")


def promise(bench, fault, **terms):
    clause = {"id": "1", "covers": [fault], "desk": "infrastructure", "within": "5m"} | terms
    bench.set("contract.yaml", clauses=[clause], thresholds={"gpu_temperature": 85})


def test_a_sound_site_is_one_class_with_a_tight_latest_time(bench):
    result = result_of(bench, XID)
    coverage = result.checks[0].coverage

    assert (result.verdict, result.time_to_page, result.latest_time_to_page) == ("pass", 30, 30 + 30 + 15 + 15)
    assert (result.margin, result.on_time_share, len(coverage.classes), coverage.total) == (210, 1, 1, 32)


def test_trials_are_freed_without_a_collection(bench):
    """A large fleet is seldom collected, and one trial there can hold hundreds of megabytes."""

    def trials():
        return sum(type(each) is RehearsedRun for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = trials()
        assert result_of(bench, KILLED).histories
        assert trials() == before
    finally:
        gc.enable()


def test_a_failure_says_who_is_uncovered_unless_the_step_names_its_place(bench):
    bench.rules(xid('DCGM_FI_DEV_XID_ERRORS{gpu=~"[0-3]"} > 0'))
    coverage = result_of(bench, XID).checks[0].coverage

    assert coverage.who_is_uncovered == "GPUs 4-7 of every node: 16 of 32"
    assert result_of(bench, "GPU 1 on a node reports XID 79").verdict == "pass"


def test_a_message_that_names_only_some_nodes_is_found(bench):
    summary = '{{ if ne $labels.node "gpu-node-004" }}GPU {{ $labels.gpu }} on {{ $labels.node }}{{ end }}'
    bench.rules(XID_RULE | {"annotations": {"summary": summary}})
    bench.routing(
        {"slack_configs": [{"channel": "#a", "title": "x", "text": "{{ .CommonAnnotations.summary }}"}]}, APART
    )
    result = result_of(bench, XID, then="the page names the node")

    assert result.finding.code == "unnamed"
    assert {number for number, _ in members(result.checks[0].coverage.uncovered)} == {4}


def test_too_many_classes_are_inconclusive_and_never_sampled(bench, monkeypatch):
    monkeypatch.setattr(places, "MAX_CLASSES", 3)
    bench.routing(WEBHOOK, {"routes": [{"match": {"node": f"gpu-node-00{number}"}} for number in range(1, 4)]})
    result = result_of(bench, XID)

    assert (result.verdict, result.histories) == ("inconclusive", [])
    assert "in 4 different ways, by the labels node" in result.finding.message


@pytest.mark.parametrize(
    ("matcher", "setting"),
    [
        ('pod!=""', "on an idle fleet"),
        ('namespace=~"research|"', "under the tenant 'another-tenant'"),
        ('namespace!~"team-.*"', "under the tenant 'team-'"),
        ('namespace!="kube-system"', ""),
    ],
)
def test_any_load_and_any_tenant(bench, matcher, setting):
    on_kubernetes(bench)
    bench.rules(xid(f"DCGM_FI_DEV_XID_ERRORS{{{matcher}}} > 0"))
    result = result_of(bench, XID)

    assert (result.history.trial.setting if result.verdict == "fail" else "") == setting
    assert result.verdict == ("fail" if setting else "pass")


def test_a_step_that_names_the_load_keeps_it(bench):
    on_kubernetes(bench)
    bench.rules(xid('DCGM_FI_DEV_XID_ERRORS{pod!=""} > 0'))

    assert result_of(bench, XID, given="a healthy cluster under full load").verdict == "pass"


@pytest.mark.parametrize(
    ("rule", "group", "latest", "share"),
    [
        ({"for": "3m30s"}, {}, 300, 1),
        ({"for": "4m"}, {}, 330, 0.5),
        ({"for": "4m30s"}, {}, 360, 0),
        ({}, {"interval": "1h"}, 3675, 0.069),
        ({"expr": "max_over_time(DCGM_FI_DEV_XID_ERRORS[10m:5m]) > 0"}, {}, 390, 0.8),
    ],
)
def test_the_worst_phase_decides(bench, rule, group, latest, share):
    bench.rules(XID_RULE | rule, **group)
    result = result_of(bench, XID)

    assert (result.latest_time_to_page, result.on_time_share) == (latest, pytest.approx(share, abs=0.001))
    assert result.finding.code == (None if share == 1 else "late")


@pytest.mark.parametrize(("hold", "verdict"), [("3m", "inconclusive"), ("5m", "fail")])
def test_a_timer_that_is_only_assumed_makes_nobody_late(bench, hold, verdict):
    bench.replace("site.yaml", "  prometheus: prometheus.yml\n", "")
    bench.rules(XID_RULE | {"for": hold})

    assert result_of(bench, XID).verdict == verdict


def test_a_group_that_is_always_open_is_timed_at_its_longest_wait(bench):
    bench.rules(XID_RULE, {"alert": "Watchdog", "expr": "vector(1)"})
    bench.routing(WEBHOOK, {"group_by": ["cluster"], "group_interval": "4m10s"})
    result = result_of(bench, "GPU 1 on a node reports XID 79")

    assert (result.finding.code, result.history.trial.scope, result.latest_time_to_page) == ("late", "usual", 60 + 250)


def test_a_code_that_only_a_lucky_poll_sees_is_missed(bench):
    bench.rules(xid("DCGM_FI_DEV_XID_ERRORS == 48"))
    bench.routing(WEBHOOK, {"group_wait": "5s"})
    promise(bench, "gpu_ecc")
    result = result_of(bench, "a GPU has a double-bit memory error")

    assert (result.verdict, result.finding.cause) == ("fail", "seen_by_luck")
    assert (result.time_to_page, result.latest_time_to_page, result.on_time_share) == (5, None, 0.167)


@pytest.mark.parametrize(
    ("gate", "share"),
    [("minute() < 20", 0.38), ("vector(time()) % 600 >= 120", 1), ("minute() >= 0", 1)],
)
def test_conditions_finer_than_an_hour(bench, gate, share):
    bench.rules(xid(f"DCGM_FI_DEV_XID_ERRORS > 0 and on () {gate}"))
    result = result_of(bench, XID)

    assert result.on_time_share == pytest.approx(share, abs=0.06)
    assert result.finding.code == (None if share == 1 else "late")


@pytest.mark.parametrize(
    ("expr", "summary"),
    [
        ("DCGM_FI_DEV_GPU_TEMP > 85 < 100", "as bad as it gets"),
        ("DCGM_FI_DEV_GPU_TEMP > 88", "just past the threshold"),
        ("avg_over_time(DCGM_FI_DEV_GPU_TEMP[5m]) > 85", "all at once"),
        ("DCGM_FI_DEV_GPU_TEMP > 85 < 150", ""),
    ],
)
def test_every_size_after_a_ramp_and_in_one_jump(bench, expr, summary):
    bench.rules(HOT | {"expr": expr})
    promise(bench, "gpu_thermal")
    result = result_of(bench, "a GPU overheats")

    assert result.verdict == ("fail" if summary else "pass")
    assert summary in result.history.injections[0].summary


LOST = "group by (node, gpu) (last_over_time(DCGM_FI_DEV_GPU_TEMP[30m]){}) unless on (node, gpu) DCGM_FI_DEV_GPU_TEMP"


@pytest.mark.parametrize(("latch", "cause"), [("", "resolved_too_early"), (' or ALERTS{alertname="Lost"}', None)])
def test_no_all_clear_while_the_fault_lasts(bench, latch, cause):
    bench.rules({"alert": "Lost", "expr": LOST.format(latch), "labels": PAGE})
    bench.routing(WEBHOOK, APART)
    promise(bench, "gpu_lost")

    assert (
        result_of(bench, "a GPU falls off the bus, and its series vanish before the XID shows").finding.cause == cause
    )


@pytest.mark.parametrize(("interval", "latest"), [("1m", 60 + 180), ("30m", 60 + 1800)])
def test_a_brief_mute_delays_the_page_until_the_next_flush(bench, interval, latest):
    bench.rules(DOWN)
    nightly = {"name": "nightly", "time_intervals": [{"times": [{"start_time": "01:00", "end_time": "01:02"}]}]}
    route = {"mute_time_intervals": ["nightly"], "group_interval": interval}
    bench.routing(WEBHOOK, APART | {"routes": [route]}, time_intervals=[nightly])
    result = result_of(bench, KILLED)

    assert (result.verdict, result.latest_time_to_page) == ("pass" if latest <= 300 else "fail", latest)


@pytest.mark.parametrize(
    ("expr", "receiver", "route", "code"),
    [
        ("DCGM_FI_DEV_XID_ERRORS > 0", PAGER, {"group_by": ["node"]}, "dropped"),
        ("DCGM_FI_DEV_XID_ERRORS > 0", WEBHOOK, {"group_by": ["alertname"], "group_interval": "5m"}, "late"),
        ("DCGM_FI_DEV_XID_ERRORS > 0", WEBHOOK, {"group_by": ["alertname"], "group_interval": "4m"}, None),
        ("group (DCGM_FI_DEV_XID_ERRORS > 0)", WEBHOOK, APART, "dropped"),
        ("topk(5, DCGM_FI_DEV_XID_ERRORS > 0)", WEBHOOK, APART, "never_true"),
        ("topk(40, DCGM_FI_DEV_XID_ERRORS > 0)", WEBHOOK, APART, None),
        ("DCGM_FI_DEV_XID_ERRORS > 0 and on () count(DCGM_FI_DEV_XID_ERRORS) < 3", WEBHOOK, APART, "never_true"),
    ],
)
def test_beside_more_of_its_own_kind(bench, expr, receiver, route, code):
    bench.rules(xid(expr))
    bench.routing(receiver, route)
    result = result_of(bench, XID)

    assert result.finding.code == code
    assert not code or result.history.trial.scope in ("company", "wide")


def test_a_group_label_that_only_the_missing_scrape_config_could_give_accuses_nobody(bench):
    bench.replace("site.yaml", "  prometheus: prometheus.yml\n", "")
    bench.rules(XID_RULE)
    bench.routing(PAGER, {"group_by": ["node", "gpu"]})
    finding = result_of(bench, XID).finding

    assert (finding.verdict, "`node`" in finding.message) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("rival", "equal", "code"),
    [
        (HOT, ["cluster"], "inhibited"),
        (DOWN, [], "inhibited"),
        (DOWN, ["node"], None),
        (HOT, ["node", "gpu"], None),
        ({"alert": "ApiDown", "expr": "apiserver_healthy == 0"}, ["cluster"], "inhibited"),
        ({"alert": "Clock", "expr": "abs(node_timex_offset_seconds) > 0.05"}, ["node"], "inhibited"),
    ],
)
def test_behind_an_inhibitor_that_is_not_its_cause(bench, rival, equal, code):
    bench.rules(XID_RULE, rival)
    rule = {"source_match": {"alertname": rival["alert"]}, "target_match": {"alertname": "Xid"}, "equal": equal}
    bench.routing(WEBHOOK, APART, inhibit_rules=[rule])

    assert result_of(bench, XID).finding.code == code


def test_labels_that_the_inhibitor_does_not_compare_leave_no_doubt(bench):
    bench.replace("site.yaml", "  prometheus: prometheus.yml\n", "")
    bench.rules(XID_RULE, DOWN)
    anywhere = {"source_match": {"alertname": "Down"}, "target_match": {"alertname": "Xid"}}
    unrelated = {"source_match": {"alertname": "A"}, "target_match": {"alertname": "B"}, "equal": ["rack"]}
    bench.routing(WEBHOOK, {"group_by": ["Hostname", "gpu", "switch"]}, inhibit_rules=[anywhere, unrelated])

    assert result_of(bench, XID).finding.code == "inhibited"


def test_behind_another_fault_that_opened_its_group(bench):
    bench.rules(DOWN | {"expr": 'up{job="nvidia-dcgm-exporter"} == 0'}, XID_RULE)
    bench.routing(PAGER, {"group_by": ["node"]})
    result = result_of(bench, KILLED)

    assert (result.finding.cause, result.history.injections[1].fault) == ("taken_for_a_repeat", "gpu_xid")


def test_an_inhibitor_that_can_come_too_late_lets_a_second_page_through(bench):
    bench.rules(DOWN | {"expr": 'up{job="nvidia-dcgm-exporter"} == 0'})
    cause = {"alert": "Gone", "expr": 'up{job="node-exporter"} == 0', "labels": PAGE}
    bench.write("rules/slow.yml", yaml.safe_dump({"groups": [{"name": "slow", "interval": "2m", "rules": [cause]}]}))
    rule = {"source_match": {"alertname": "Gone"}, "target_match": {"alertname": "Down"}, "equal": ["node"]}
    bench.routing(WEBHOOK, APART, inhibit_rules=[rule])
    promise(bench, "node_power_loss", max_pages=1)
    result = result_of(bench, "a node loses power", then="the desk gets no more pages than the contract allows")

    assert (result.finding.code, result.history.trial.phase != "earliest") == ("page_storm", True)
