"""What a live drill could not see, or could not cause, neither passes the monitoring nor fails it."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
from rigs.scripted import CHAT, CONTROL, PAGE, REAL, Cluster, Incident, commanded
from rigs.state import own_journal  # noqa: F401

from pagedrill.clients.pagers.opsgenie import Opsgenie
from pagedrill.model.errors import Unavailable
from pagedrill.model.run.history import Audience
from pagedrill.targets.live.observe.witness import Witness

XID, EVAL, HOT = "a GPU reports XID 79", "a model's evaluation score collapses", "a GPU overheats"
HEALTHY = "nothing goes wrong for 1 hour"
PAGED, QUIET = "the contracted desk is paged in time", "every desk that the contract protects stays quiet"
RESOLVED = "a repair resolves the page as the contract requires"
OURS = replace(CONTROL, labels=CONTROL.labels | {"Hostname": "canary-2"}, after=0)
TOLD = Incident({"alertname": "Eval", "model": "canary-assistant-70b"}, "model_eval_score < 0.7", tells={CHAT: 50})
URL = {"url": "https://never-called.invalid"}
UNTOLD = replace(TOLD, tells={})


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    return lambda *incidents, **options: Cluster(tmp_path, monkeypatch, incidents, **options)


def says(finding, code, words=""):
    assert (finding.code, words in finding.message) == (code, True), finding.message


@pytest.mark.parametrize("event", [EVAL, HEALTHY])
@pytest.mark.parametrize(
    ("control", "stack", "cause"),
    [
        (CONTROL, {"prometheus": None}, "gives no staging.prometheus"),
        (replace(CONTROL, rule=""), {}, "lists no alerting rule"),
    ],
)
def test_quiet_proves_nothing_where_no_pending_alert_can_be_seen(cluster, event, control, stack, cause):
    staged = cluster(control).with_stack(**stack)

    says(staged.drill(event, QUIET), "source_unavailable", cause)
    assert len(staged.injected) == 1  # nobody is paged for a control


def test_nor_where_the_rules_that_page_run_elsewhere(cluster):
    says(cluster(TOLD, replace(CONTROL, rule="")).drill(EVAL, QUIET), "source_unavailable", "Xid comes of a rule")


def test_nor_where_the_rules_are_listed_without_their_alerts(cluster):
    staged = cluster(CONTROL)
    staged.stack.prometheus.alerts = list

    says(staged.drill(HEALTHY, QUIET), "source_unavailable", "never listed the alert")


@pytest.mark.parametrize(("interval", "code"), [(60, None), (1200, None), (7200, "unsupported")])
def test_a_rule_must_have_had_its_turn(cluster, interval, code):
    staged = cluster(replace(UNTOLD, pending=10**6, fires=10**6, interval=interval), CONTROL)

    says(staged.drill(EVAL, QUIET), code)
    assert staged.injected[1] - staged.injected[0] >= min(interval, 2400)


@pytest.mark.parametrize(
    ("incident", "stack", "code", "cause"),
    [
        (TOLD, {}, None, ""),
        (TOLD, {"alertmanager": None}, "source_unavailable", "gives no staging.alertmanager"),
        (UNTOLD, {}, "source_unavailable", "routed to 'r'"),
        (replace(TOLD, routes=2), {}, "source_unavailable", "routed to 'r'"),
        (UNTOLD, {"receivers": {"r": []}}, None, ""),
        (UNTOLD, {"receivers": {"r": [PAGE]}}, "unsupported", "has not arrived"),
    ],
)
def test_an_alert_that_fired_must_be_known_to_go_elsewhere(cluster, incident, stack, code, cause):
    says(cluster(incident, CONTROL).with_stack(**stack).drill(EVAL, QUIET), code, cause)


@pytest.mark.parametrize(
    ("stack", "code"),
    [
        ({}, None),
        ({"alertmanager": None}, "source_unavailable"),
        ({"receivers": {"r": [PAGE, Audience("model", "page")]}}, "source_unavailable"),
    ],
)
def test_a_desk_whose_pager_is_not_read_must_be_known_to_be_spared(cluster, stack, code):
    says(cluster(OURS).with_stack(**stack).drill(XID, "no other desk is paged"), code)


@pytest.mark.parametrize(("told", "code"), [(50, None), (400, "source_unavailable"), (None, "source_unavailable")])
def test_a_notification_that_may_not_have_arrived_decides_nothing(cluster, told, code):
    notice = {"doubt": "nobody picked up"} | ({} if told else {"told_at": None})

    says(cluster(replace(OURS, tells={PAGE: told or 50}, notice=notice)).drill(XID, PAGED), code)


def test_a_source_that_never_found_anything_accuses_nobody_of_a_lost_page(cluster):
    def judged(incident):
        return cluster(incident).with_stack(why_unproven=lambda _: "It may be mistyped.").drill(XID, PAGED)

    says(judged(replace(OURS, tells={})), "source_unavailable", "mistyped")
    says(judged(replace(OURS, tells={}, pending=10**6, fires=10**6)), "never_true")


def test_a_ticket_that_is_slow_to_be_listed_is_waited_for(cluster):
    says(cluster(replace(OURS, tells={PAGE: 290}, listed=850)).with_stack(lags={PAGE: 300}).drill(XID, PAGED), None)
    late = replace(TOLD, tells={CHAT: 50, PAGE: 590}, listed=880)
    says(cluster(late, CONTROL).with_stack(lags={PAGE: 300}).drill(EVAL, QUIET), "paged_exclusion")


LINK = Incident(
    {"alertname": "LinkDown", "instance": "canary-2:9100", "device": "mlx5_5"}, "node_infiniband_state_id != 4"
)


@pytest.mark.parametrize(
    ("has_api", "by_hand", "code"),
    [(True, None, None), (True, True, "unsupported"), (False, None, "unsupported"), (False, False, None)],
)
def test_only_the_monitorings_own_all_clear_counts(cluster, has_api, by_hand, code):
    incident = replace(LINK, closed=650, notice={"closed_by_hand": by_hand})
    staged = cluster(incident, has_api=has_api, alert_names={"fabric_link_down": ["LinkDown"]})

    says(staged.drill("a fabric link goes down", RESOLVED), code)


TEMPERATURE = "DCGM_FI_DEV_GPU_TEMP"
HEAT = Incident({"alertname": "Hot", "Hostname": "canary-2", "gpu": "3"}, f"{TEMPERATURE} > 85", 620, 620, {PAGE: 650})
BOTH = {"up": 15, TEMPERATURE: 15}


@pytest.mark.parametrize(
    ("fault", "incident", "real", "stack", "cause"),
    [
        (HOT, HEAT, BOTH, {}, None),
        (HOT, HEAT, {}, {}, None),
        (HOT, HEAT, {}, {"expect_nodes": 4}, "only the canary is scraped"),
        (HOT, HEAT, {"up": 15}, {}, "from no real target"),
        (HOT, HEAT, BOTH | {"up": 120}, {}, "every 2m"),
        (HOT, replace(HEAT, rule=f'{TEMPERATURE}{{Hostname=~"canary.*"}} > 85'), BOTH, {}, "only the canary has"),
        (HOT, replace(HEAT, rule=f"{HEAT.rule} or DCGM_FI_DEV_MEMORY_TEMP > 95"), BOTH, {}, None),
        (XID, OURS, {"up": 15}, {}, None),  # a healthy GPU has no such series
        (XID, replace(OURS, rule='DCGM_FI_DEV_XID_ERRORS{err_code="79"}'), {"up": 15}, {}, None),
        (XID, replace(OURS, rule='DCGM_FI_DEV_XID_ERRORS{rack!=""}'), {"up": 15}, {}, "only the canary has"),
    ],
)
def test_a_page_for_the_canary_counts_only_if_real_nodes_are_stored_alike(cluster, fault, incident, real, stack, cause):
    staged = cluster(incident).with_stack(**stack)
    staged.stores(real)
    live_site = staged.subject.target.live_site
    live_site.contract = live_site.contract.model_copy(update={"freshness": None})

    says(staged.drill(fault, PAGED), cause and "unsupported", cause or "")


def test_nor_if_the_real_ones_could_not_be_looked_at(cluster):
    def since(selector, moment):
        if '"up"' in selector:
            raise Unavailable("Prometheus did not answer in time.")
        return []

    staged = cluster(OURS)
    staged.stack.prometheus.since = since

    says(staged.drill(XID, PAGED), "unsupported", "did not answer")


def silent(rule):
    return Incident({"alertname": "Silent"}, rule, 10**6, 10**6, {})


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("DCGM_FI_DEV_XID_ERRORS > 500", "never_true"),
        ("DCGM_FI_DEV_XID_ERRORS > 0 and DCGM_FI_DEV_GPU_UTIL > 50", "unsupported"),
        ('increase(problem_counter{reason="GpuXid"}[5m]) > 0', "unsupported"),
        ("probe_success == 0", "no_rule"),
    ],
)
def test_no_rule_is_blamed_for_what_dcgmi_cannot_cause(cluster, rule, code):
    staged = cluster(silent(rule), **commanded("gpu_xid")).armed_as(only_in_dcgm=True, undo_echoes=300)

    says(staged.drill(XID, PAGED), code)


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("avg_over_time(model_eval_score[1m]) < 0.1", None),
        ("model_eval_score < 0.8 * model_eval_score offset 1h", "unsupported"),
        ("delta(model_eval_score[5m]) < -0.1", "unsupported"),
    ],
)
def test_a_pushed_score_cannot_clear_a_rule_that_needs_its_past(cluster, rule, code):
    pushed = {"model_bad_eval": {"method": "pushgateway", **URL}, "*": "canary"}
    staged = cluster(silent(rule), CONTROL, inject=pushed).armed_as(has_a_past=False)

    says(staged.drill(EVAL, QUIET), code)


def test_a_rule_on_a_field_that_the_gpu_leaves_blank_has_no_signal(cluster, monkeypatch):
    def sees_all_but_that_field(self, api, injected_at):
        for probe in self.probes:
            probe.seen = probe.exists = probe.expected.signal.metric != "DCGM_FI_DEV_ROW_REMAP_FAILURE"

    staged = cluster(silent("DCGM_FI_DEV_ROW_REMAP_FAILURE > 0"), **commanded("gpu_row_remap"))
    monkeypatch.setattr(Witness, "look", sees_all_but_that_field)

    says(staged.armed_as(blank_fields=(395,)).drill("a GPU fails to remap a memory row", PAGED), "no_signal", "N/A")


def test_staging_knows_which_of_its_sources_lag_or_may_be_mistyped(cluster, monkeypatch):
    monkeypatch.setenv("UNUSED", "token")
    monkeypatch.setattr(Opsgenie, "has_ever_matched", lambda _: False)
    desk = {"desk": "infrastructure", "token_env": "UNUSED", **URL}
    sources = {"pager": {"kind": "opsgenie", "responders": "infra"}, "tickets": {"kind": "jira", "projects": "OPS"}}
    staged = cluster(sources={name: desk | each for name, each in sources.items()}, inject={"*": "none"})
    staged.journal.locked = nullcontext
    with staged.subject.target.opened():
        assert staged.stack.lags == {Audience("infrastructure", "ticket"): 300}
        assert "'pager'" in staged.stack.why_unproven(PAGE) and not staged.stack.why_unproven(CHAT)


COUNT = "sum by (Hostname, gpu) (DCGM_EXP_XID_ERRORS_COUNT) > 0"


@pytest.mark.parametrize("labels", [{}, {"xid": "0"}])
def test_the_page_that_the_undo_raises_is_the_undos(cluster, labels):
    where = {"Hostname": REAL, "gpu": "3"}
    page = Incident({"alertname": "Xid", **where}, CONTROL.rule)
    echo = Incident({"alertname": "Count", **where, **labels}, COUNT, 340, 340, {PAGE: 370}, lasting=True)
    staged = cluster(page, echo, **commanded("gpu_xid")).armed_as(undo_echoes=300)
    finding = staged.drill(XID, PAGED)

    says(finding, None)
    assert [alert.name for alert in staged.history.alerts] == ["Xid"]
    assert any("XID 0 raised Count" in each for each in staged.history.assumptions)
    assert staged.now > staged.undone + 300


def test_a_count_that_the_undo_keeps_up_is_not_a_late_all_clear(cluster):
    count = Incident({"alertname": "Count", "Hostname": REAL, "gpu": "3"}, COUNT, lasting=True)
    staged = cluster(count, **commanded("gpu_xid")).armed_as(undo_echoes=300)
    staged.drill(XID, PAGED)

    assert staged.history.injections[0].repaired_at == staged.undone - staged.injected[0] + 300


@pytest.mark.parametrize(
    ("staging", "asks_for"),
    [
        ({"prometheus": URL}, "Give staging.expect_nodes"),
        ({"prometheus": URL, "expect_nodes": 8}, None),
        ({"prometheus": URL, "expect_nodes": 0}, None),
        ({}, "Give staging.prometheus"),
        ({"expect_nodes": 8}, "Give staging.prometheus"),
        ({"expect_nodes": 0}, None),
    ],
)
def test_a_run_is_not_accepted_while_nothing_speaks_for_the_real_nodes(cluster, staging, asks_for):
    assert [asks_for in doubt for doubt in cluster(**staging).subject.doubts] == ([True] if asks_for else [])
