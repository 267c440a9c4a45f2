"""Staging as a black box: the stack is started apart, and the drill is given only URLs."""

import time

import pytest
from rigs.pager import pager
from rigs.vendor import ALERT, HEALTHY, KILLED, METRIC, TOKENS, XID, until

from reports import Page, assert_all_reports_agree

BOTH = ("prometheus", "alertmanager")


def outcome(run):
    [scenario] = run.summary["scenarios"]
    return scenario["code"] or scenario["verdict"]


def checks(run):
    return {check["term"]: check["code"] for scenario in run.summary["scenarios"] for check in scenario["checks"]}


@pytest.fixture
def pagerduty(vendor):
    with pager() as stand_in:
        vendor.receivers["pager"] = stand_in.receiver
        vendor.staging["sources"]["pager"] = stand_in.source
        vendor.staging["settle"] = "15s"
        vendor.bench.replace("contract.yaml", ", resolves_within: 15s", "")
        vendor.bench.replace("contract.yaml", "within: 12s", "within: 16s")  # its clock is less exact
        yield stand_in


def test_working_monitoring_is_accepted_while_the_cluster_has_an_incident_of_its_own(vendor):
    vendor.start(*BOTH)
    process = vendor.drill("features/")
    number = 0
    while process.poll() is None:
        vendor.raise_alert(alertname="GpuFatalXid", instance=f"real-{number}:9400", gpu="1")
        number += 1
        time.sleep(4)
    run = vendor.bench.finish(process)

    assert (run.status, run.summary["verdict"], run.summary["target"]) == (0, "accepted", "staging"), run.output
    assert 2 <= run.scenario("XID")["time_to_page_s"] <= 12
    assert "Measured: telemetry was at most" in run.output and "in the run" in run.output
    assert (vendor.canary.faults, vendor.journal) == ({}, [])
    assert 'target="staging"' in (run.folder / "metrics.prom").read_text()
    assert_all_reports_agree(run)
    page = Page(run.folder)
    assert "Live, canary" in page.text("clauses") and "Exercised by no scenario" in page.text("monitoring")
    assert {"DCGM_FI_DEV_XID_ERRORS", "79", "repaired"} <= set(page.drawn("XID"))
    written = run.output + "".join(file.read_text() for file in run.folder.rglob("*.*"))
    assert [text for text in (*TOKENS.values(), "real-1", str(run.folder.parent) + "/site") if text in written] == []


def test_a_product_with_no_api_is_drilled_through_its_webhook_alone(vendor):
    vendor.start()
    run = vendor.run(XID, METRIC, ALERT)

    in_doubt = {"freshness", "quiet of the infrastructure desk"}
    assert {term for term, code in checks(run).items() if code} == in_doubt, run.output
    assert [s["code"] or s["verdict"] for s in run.summary["scenarios"]] == [*["source_unavailable"] * 2, "not_shown"]
    assert "pending unseen" in run.scenario("metric")["message"]


@pytest.mark.parametrize(
    ("shown", "labels", "code"),
    [
        (BOTH, {"alertname": "GpuFatalXid", "instance": "canary-20:9400", "gpu": "1"}, "never_true"),
        ((), {"alertname": "GpuFatalXid", "instance": "real-7:9400", "gpu": "1"}, "not_paged"),
        (BOTH, {"alertname": "DiskFull", "instance": "canary-2:9100"}, "unattributed"),
        ((), {"alertname": "SomethingIsWrong"}, "unattributed"),
    ],
    ids=["another node", "another node, no API", "the same node", "no node"],
)
def test_someone_elses_page_does_not_pass_a_dead_rule(vendor, shown, labels, code):
    vendor.rules[0]["expr"] = "increase(DCGM_FI_DEV_XID_ERRORS[2s]) > 0"
    vendor.staging["settle"] = "20s"
    vendor.start(*shown)
    time.sleep(2)
    run = vendor.run(XID, once_it_is_in=lambda: vendor.raise_alert(**labels))

    assert checks(run)["page to the infrastructure desk"] == code, run.output


def test_an_exclusion_fails_on_its_own_page_and_is_in_doubt_on_one_that_names_nothing(vendor):
    vendor.rules[2]["labels"] = {"team": "infrastructure"}
    vendor.start(*BOTH)

    assert outcome(vendor.run(METRIC)) == "paged_exclusion"
    assert outcome(vendor.run(HEALTHY, once_it_is_in=lambda: vendor.raise_alert(alertname="Hm"))) == "unattributed"


@pytest.mark.parametrize(("shown", "code"), [(BOTH, "source_unavailable"), (BOTH[:1], "no_control")])
def test_no_exclusion_passes_once_alertmanager_has_stopped(vendor, shown, code):
    vendor.bench.replace("contract.yaml", ", handed_to: model", "")
    vendor.bench.replace("contract.yaml", '  - {id: "4.1"', "#")
    vendor.rules.pop()
    vendor.staging["settle"] = "20s"
    vendor.start(*shown)
    run = vendor.run(METRIC, once_it_is_in=vendor.stop_alertmanager)

    assert (run.status, outcome(run), run.clauses["5.1"]) == (1, code, "not_shown"), run.output
    assert vendor.canary.faults == {}


def test_a_page_with_the_wrong_token_is_no_page_and_no_accusation(vendor):
    vendor.receivers["pager"]["webhook_configs"][0]["http_config"] = {"authorization": {"credentials": "old"}}
    vendor.start(*BOTH)
    run = vendor.run(XID)

    assert (outcome(run), "the wrong token" in run.output) == ("source_unavailable", True), run.output


def test_no_exclusion_passes_if_the_pager_api_failed_even_for_a_while(vendor, pagerduty):
    def outage():
        pagerduty.is_down = True
        time.sleep(6)
        pagerduty.is_down = False

    vendor.start(*BOTH)
    run = vendor.run(METRIC, once_it_is_in=outage)

    assert (run.status, outcome(run)) == (1, "source_unavailable"), run.output
    assert pagerduty.incidents == []  # nobody is paged for a control that could prove nothing

    pagerduty.is_down = True
    assert "Nothing was injected" in vendor.run(XID).scenario("XID")["message"]


def test_people_are_held_to_the_contract_and_only_the_drills_incident_is_closed(vendor, pagerduty):
    terms = "acknowledged_within: 5s, escalates_within: 5s, bridge: true, max_pages"
    vendor.bench.replace("contract.yaml", "max_pages", terms)
    vendor.start(*BOTH)
    response = ("acknowledgement by", "escalation at", "bridge for")

    def codes(run):
        assert checks(run)["page to the infrastructure desk"] is None, run.output
        return [checks(run)[f"{term} the infrastructure desk"] for term in response]

    def incident():
        vendor.raise_alert(alertname="GpuFatalXid", instance="real-7:9400")

    run = vendor.run(XID, "--drill-close-incidents", once_it_is_in=incident)
    assert codes(run) == ["unacknowledged", "not_escalated", "no_bridge"]
    assert len(pagerduty.incidents) == 2 and ["canary-2" in title for title in pagerduty.closed] == [True]

    pagerduty.reactions.append("acknowledge")
    pagerduty.fields = {"conference_bridge": {"conference_url": "https://meet.example/1"}}
    assert codes(vendor.run(XID)) == [None] * 3
    assert len(pagerduty.closed) == 1

    run = vendor.run(XID)  # the last incident would take in the new alert
    assert outcome(run) == "not_steady" and "is still open" in run.output


def test_an_incident_of_which_nobody_is_told_is_no_page(vendor, pagerduty):
    pagerduty.reactions.clear()
    vendor.start(*BOTH)

    assert outcome(vendor.run(XID)) == "delivery_failed"


def test_retention_and_the_rota_are_read_from_the_services(vendor, pagerduty):
    vendor.bench.use_shipped_features()
    vendor.bench.set("contract.yaml", retention={"at_least": "30d"}, on_call="infrastructure")
    vendor.start(*BOTH)

    def codes():
        return [scenario["code"] for scenario in vendor.run("features/", "-m", "staging_only").summary["scenarios"]]

    assert codes() == ["short_retention", "rota_gap"]

    always = {"start": None, "end": None, "escalation_level": 1, "user": {"id": "U1"}}
    pagerduty.shifts.append(always | {"escalation_policy": {"id": "PPOLICY"}})
    vendor.bench.set("contract.yaml", retention={"at_least": "10d"})
    assert codes() == ["not_witnessed", None]

    until(lambda: vendor.prometheus.request("GET", "/api/v1/query?query=up+offset+3s").json()["data"]["result"])
    vendor.bench.set("contract.yaml", retention={"at_least": "2s"})
    assert codes() == [None, None]


@pytest.mark.parametrize(
    ("broken", "says"),
    [("target", "between samples of real-1:9400"), ("coverage", "gives data for 0 of the 3 nodes")],
)
def test_freshness_and_coverage_are_measured_beside_the_drills_own_dead_exporter(vendor, broken, says):
    if broken == "target":
        dead = {"targets": [vendor.hook], "labels": {"instance": "real-1:9400"}}  # which serves no metrics
        vendor.jobs.append({"job_name": "dcgm", "static_configs": [dead]})
    else:
        vendor.staging["expect_nodes"] = 3
    vendor.bench.replace("contract.yaml", "max_age: 15s", "max_age: 10s")
    vendor.start(*BOTH)
    run = vendor.run(KILLED)

    assert (run.clauses["4.1"], run.clauses["freshness"], outcome(run)) == ("pass", "fail", "stale"), run.output
    assert says in run.scenario("killed")["message"]
