"""Whole runs: the reference is accepted, and monitoring that does nothing useful is not."""

import json
from xml.etree import ElementTree

import pytest
from bench import BER, BUSY, EVAL_ALERT, EVAL_METRIC, KILLED, PAGE, ROOT, XID

from reports import assert_all_reports_agree

INCLUSIONS = ("2.1", "3.1", "4.1")
WEBHOOK = {"webhook_configs": [{"url": "https://pager.example/hook"}]}


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_reference_is_accepted_and_every_report_says_so(bench, workers):
    run = bench.finish(bench.start("features/", "-n", workers))

    assert run.status == 0
    assert "reference: ACCEPTED" in run.output
    assert_all_reports_agree(run)
    summary = run.summary
    assert (summary["format"], summary["verdict"], summary["subject"]) == (1, "accepted", "reference")
    assert run.clauses == dict.fromkeys((*INCLUSIONS, "5.1", "6.1", "freshness"), "pass")
    assert [run.scenario(words)["time_to_page_s"] for words in (XID, BER, KILLED)] == [30, 150, 150]
    assert run.scenario(XID)["id"] == "gpu.feature::A GPU reports a fatal XID"
    assert run.scenario(XID)["evidence"]["last_hop"] == "delivered"

    histories = [json.loads((run.folder / s["evidence"]["history"]).read_text()) for s in summary["scenarios"]]
    assert summary["simulated_s"] > sum(history["observed_until"] for history in histories)
    suite = ElementTree.parse(run.folder / "junit.xml").find("testsuite")
    assert (int(suite.get("tests")), suite.get("failures"), suite.get("errors")) == (len(histories), "0", "0")
    assert [result["status"] for result in run.allure()] == ["passed"] * len(histories)
    [xid] = [result for result in run.allure() if XID in result["name"]]
    assert [step["name"] for step in xid["steps"]][:3] == [
        "Given a healthy cluster",
        "When a GPU reports XID 79",
        "Then the contracted desk is paged in time",
    ]
    for file in run.folder.rglob("*.*"):
        assert str(bench.folder) not in file.read_text() and str(ROOT) not in file.read_text()
    assert not list(bench.scratch.glob("pagedrill-*"))


def test_an_empty_rule_set_passes_no_inclusion(bench):
    bench.groups()
    run = bench.run()

    assert (run.status, run.summary["verdict"]) == (1, "rejected")
    assert [run.clauses[clause] for clause in INCLUSIONS] == ["fail"] * 3
    assert [run.scenario(words)["code"] for words in (XID, BER, KILLED, BUSY)] == ["no_rule"] * 3 + ["no_control"]
    assert {result["status"] for result in run.allure()} == {"failed", "broken"}
    suite = ElementTree.parse(run.folder / "junit.xml").find("testsuite")
    verdicts = [scenario["verdict"] for scenario in run.summary["scenarios"]]
    assert [int(suite.get(key)) for key in ("failures", "errors")] == [
        verdicts.count("fail"),
        verdicts.count("inconclusive"),
    ]


@pytest.mark.parametrize(
    "expression",
    ["vector(1)", "up >= 0", "Effective_BER > 0", 'max by (node, gpu) ({__name__=~"DCGM_.*_(XID_ERRORS|GPU_TEMP)"})'],
)
def test_an_always_firing_rule_passes_no_inclusion(bench, expression):
    bench.rules({"alert": "Always", "expr": expression, "labels": PAGE})
    bench.set("site.yaml", fleet={"nodes": 2, "gpus_per_node": 2})
    run = bench.run("features/", "-m", "tabletop or healthy_baseline")

    assert [run.clauses[clause] for clause in INCLUSIONS] == ["fail"] * 3
    assert run.scenario(BUSY)["code"] == "false_page"


def test_routing_everything_to_the_infrastructure_desk_fails_the_exclusion(bench):
    bench.routing(WEBHOOK)
    run = bench.run()

    assert (run.clauses["2.1"], run.clauses["5.1"]) == ("pass", "fail")
    assert [run.scenario(words)["code"] for words in (EVAL_METRIC, EVAL_ALERT)] == ["paged_exclusion"] * 2


def test_a_config_that_delivers_nothing_passes_no_inclusion_and_no_exclusion(bench):
    bench.routing({})
    bench.replace("contract.yaml", "    handed_to: model\n", "")
    run = bench.run()

    assert [run.clauses[clause] for clause in (*INCLUSIONS, "5.1", "6.1")] == ["fail"] * 3 + ["not_shown"] * 2
    assert run.scenario(XID)["code"] == "dropped"
    assert (run.scenario(EVAL_ALERT)["verdict"], run.scenario(EVAL_ALERT)["code"]) == ("inconclusive", "no_control")


def test_with_no_routing_a_firing_alert_is_not_a_page(bench):
    bench.set("site.yaml", monitoring={"rules": ["rules"], "prometheus": "prometheus.yml"})
    run = bench.run()

    assert (run.status, run.summary["verdict"]) == (1, "incomplete")
    assert {scenario["code"] for scenario in run.summary["scenarios"]} == {"no_routing"}


def test_a_clause_passes_only_when_every_fault_it_covers_was_shown(bench):
    bench.replace("contract.yaml", "covers: [gpu_xid]", 'covers: ["gpu_*"]')
    run = bench.run()

    assert {scenario["verdict"] for scenario in run.summary["scenarios"]} == {"pass"}
    assert (run.status, run.summary["verdict"], run.clauses["2.1"]) == (1, "incomplete", "not_shown")
    assert "No scenario showed gpu_lost" in run.output
    assert "broken" in {result["status"] for result in run.allure()}
    assert ElementTree.parse(run.folder / "junit.xml").find("testsuite").get("errors") == "1"


def test_a_fault_that_the_contract_leaves_out_is_a_gap_and_no_obstacle(bench):
    clause = {"id": "1", "covers": ["gpu_xid"], "desk": "infrastructure", "within": "5m"}
    bench.set("contract.yaml", clauses=[clause])
    run = bench.run()

    assert (run.status, run.summary["verdict"], run.scenario(BER)["verdict"]) == (0, "accepted", "out_of_scope")
    assert "fabric_ber_ramp" in run.summary["gaps"]


def test_an_exporter_that_the_site_lacks_cannot_be_killed(bench):
    bench.replace("site.yaml", "  ufm: {job: ufm-telemetry}\n", "")
    run = bench.run("features/", "-m", "exporter_killed")

    assert (run.status, run.clauses["4.1"]) == (0, "pass")
    assert run.scenario("fabric exporter")["verdict"] == "out_of_scope"


def test_an_unconfirmed_guess_keeps_a_run_from_being_accepted(bench):
    bench.set("site.yaml", assumed=["exporters.dcgm.job"])
    run = bench.run()

    assert set(run.clauses.values()) == {"pass"}
    assert (run.status, run.summary["verdict"]) == (1, "incomplete")


def test_the_contract_decides_which_way_a_shipped_scenario_is_judged(bench):
    bench.set(
        "contract.yaml",
        clauses=[
            {"id": "1", "covers": ["model_bad_eval"], "desk": "model", "requires": ["chat"], "within": "10m"},
            {"id": "2", "excludes": ["gpu_xid"], "desk": "infrastructure"},
        ],
    )
    run = bench.run("features/", "-m", "tabletop")

    assert (run.clauses["1"], run.scenario(XID)["code"]) == ("pass", "paged_exclusion")
