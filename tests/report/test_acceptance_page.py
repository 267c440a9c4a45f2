"""acceptance.html says what happened, and no more than that."""

import hashlib

from bench import BER, EVAL_METRIC, KILLED, PAGE, XID

from pagedrill.model.run.trace import thinned
from reports import Page, assert_all_reports_agree, words

XID_ROW = "Fatal GPU error (XID)"


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def break_three_things(bench):
    """The worst comes last in the features' order, so that the page has to sort them."""
    bench.replace("rules/fabric.yml", "for: 2m", "for: 11m")
    bench.replace("alertmanager.yml", "receiver: model-team", "receiver: infrastructure-pager")
    bench.replace("rules/gpu.yml", "          ) > 0", "          ) > 1000")


def test_an_accepted_run_shows_what_was_promised_and_measured(bench):
    bench.set("site.yaml", fleet={"job_gpus": 720})
    bench.replace("contract.yaml", "names: [node, link]", "names: [node, link]\n    resolves_within: 15m")
    bench.replace("alertmanager.yml", "        smarthost:", "        send_resolved: true\n        smarthost:")
    feature = bench.folder / "features/fabric.feature"
    feature.write_text(feature.read_text() + "    And a repair resolves the page as the contract requires\n")
    run = bench.run()
    page = Page(run.folder)

    assert "Accepted All 6 clauses passed." in page.text("verdict")
    assert "Nothing: no check failed." in page.text("next")
    assert "A rehearsal" in page.text("basis") and "that a real pager rings" in page.text("basis")
    assert page.clause("2.1") == {
        "clause": "2.1 Fatal GPU errors Fatal GPU error (XID)",
        "promised": "Page and ticket to infrastructure within 5m; names node, gpu",
        "measured": "Slowest: 1m30s (fatal GPU error (XID))",
        "margin": "3m30s",
        "evidence": "Rehearsed 1 scenario",
        "verdict": "Pass",
    }
    assert page.clause("freshness")["evidence"].startswith("Configuration only")
    assert page.desks("model_bad_eval") == [("pass", "stayed quiet"), ("pass", "told")]
    assert page.desks("gpu_lost") == [("", ""), ("", "")]
    assert page.rows("coverage")["GPU"][1:] == ["1", "\u2013", "\u2013", "8"]
    assert page.rows("exposure") == {
        "Rising link errors": ["3m45s", "45.0", "120.0"],
        XID_ROW: ["1m30s", "18.0", "60.0"],
    }
    assert "Not in the contract: node power loss" in page.text("untested")

    course = {"Effective_BER (log scale)", "ramp begins", "onset", "FabricLinkBitErrors", "3m45s", "deadline 10m"}
    assert course | {"repaired", "all-clear"} <= set(page.drawn(BER))
    assert "must stay quiet: nothing arrived" in page.drawn(EVAL_METRIC)
    messages = [words(message) for message in page.scenario(XID).iter("pre")]
    assert len(messages) == 2 and all("GPU 3 on gpu-node-002 reported XID 79" in text for text in messages)

    listed = {row[1].text: words(row[2]) for row in page.part("inputs").iter("tr") if row.find("td") is not None}
    for file in [*bench.path(".").rglob("*.*"), *(bench.folder / "features").iterdir(), bench.folder / "pytest.ini"]:
        name = file.relative_to(bench.path(".")).as_posix() if "site" in file.parts[-3:] else file.name
        assert listed[name] == sha256(file)
    assert f"prometheus {run.summary['tools']['prometheus']}" in page.text("inputs")
    assert page.text("fingerprint") == sha256(run.folder / "run.json")


def test_a_rejected_run_puts_the_worst_first_and_shows_no_margin_for_a_page_that_never_came(bench):
    break_three_things(bench)
    run = bench.run("features/", "-n", "2")
    page = Page(run.folder)

    assert_all_reports_agree(run)
    assert "Rejected 3 of 6 clauses failed." in page.text("verdict")
    assert [words(ask.find("p/strong")) for ask in page.part("next").find("ol")] == [
        "No page arrives: fatal GPU error (XID).",
        "The desk is told late: rising link errors.",
        "The agreed message does not arrive: bad model evaluation.",
        "The desk is disturbed for nothing: bad model evaluation.",
    ]
    assert "GpuFatalXid (gpu.yml:7)" in page.text("next") and "Ask for a shorter for" in page.text("next")
    assert [page.clause(id)["margin"] for id in ("2.1", "3.1", "4.1")] == ["\u2013", "2m45s over", "1m45s"]
    assert page.desks("gpu_xid")[0] == ("fail", "no page; no ticket")
    assert page.desks("model_bad_eval") == [("fail", "needless page"), ("fail", "not handed over")]
    assert page.rows("exposure")[XID_ROW][:2] == ["no page seen", "32 each hour"]
    assert {"never true", "nothing arrived"} <= set(page.drawn(XID))
    assert "late: 12m45s" in page.drawn(BER)
    assert ["open" in page.scenario(title).attrib for title in (XID, KILLED)] == [True, False]


def test_a_fault_that_fails_in_one_shape_is_not_said_to_fail_in_all(bench):
    bench.rules({"alert": "Down", "expr": 'up{job!="node-exporter"} == 0', "labels": PAGE})
    page = Page(bench.run("features/", "-m", "exporter_killed").folder)

    assert "No page arrives: killed exporter (some cases)." in page.text("next")
    assert page.clause("4.1")["measured"].startswith("No page: killed exporter in some cases")
    assert page.clause("4.1")["margin"] == "\u2013"


def test_a_page_that_never_comes_on_weekdays_is_not_hidden_by_a_late_one_on_sunday(bench):
    weekdays = [{"name": "weekdays", "time_intervals": [{"weekdays": ["monday:friday"]}]}]
    route = {"group_by": ["..."], "routes": [{"mute_time_intervals": ["weekdays"]}]}
    bench.routing({"webhook_configs": [{"url": "https://pager.example"}]}, route, time_intervals=weekdays)
    bench.replace("contract.yaml", "within: 5m", "within: 20s")
    run = bench.run("features/gpu.feature")
    page = Page(run.folder)

    assert run.scenario(XID)["code"] == "muted"
    assert "No page arrives: fatal GPU error (XID) (some cases)." in page.text("next")
    assert page.rows("exposure")[XID_ROW][0] == "no page seen"


def test_half_of_a_dual_page_is_not_called_no_page(bench):
    bench.replace(
        "contract.yaml", "desk: infrastructure\n    requires: [page, ticket]", "desk: [infrastructure, model]"
    )
    page = Page(bench.run("features/gpu.feature").folder)

    assert "No page arrives: fatal GPU error (XID) (model desk)." in page.text("next")
    assert page.clause("2.1")["measured"].startswith("No page to model: ")
    assert page.rows("exposure")[XID_ROW][0] == "1m30s"


def test_a_page_to_a_desk_that_the_contract_leaves_out_shows_in_the_matrix(bench):
    also = {"desk": "model", "as": "page"}
    webhook = {"webhook_configs": [{"url": "https://pager.example"}]}
    bench.routing(webhook, {"group_by": ["..."]}, [{"desk": "infrastructure"}, also])
    page = Page(bench.run("features/gpu.feature").folder)

    assert page.desks("gpu_xid") == [("pass", "page 1m30s"), ("fail", "paged, wrongly")]
    assert "Another desk is paged too" in page.text("next")


def test_what_was_not_shown_is_never_green(bench):
    bench.replace("contract.yaml", "covers: [gpu_xid]", "covers: [gpu_xid, gpu_lost]")
    bench.replace("contract.yaml", "names: [node, link]", "names: [node, link]\n    max_pages: 1")
    run = bench.run("features/", "-m", "gpu_xid or fabric_ber_ramp")
    page = Page(run.folder)

    assert_all_reports_agree(run)
    assert "Incomplete No clause failed" in page.text("verdict") and "Only a chosen part" in page.text("verdict")
    assert "No scenario showed gpu_lost" in page.text("next")
    assert (page.clause("2.1")["margin"], page.clause("4.1")["evidence"]) == ("\u2013", "None")
    faults = ("gpu_xid", "gpu_lost", "fabric_ber_ramp", "exporter_killed")
    assert [page.desks(fault)[0][0] for fault in faults] == ["pass", "not_shown", "not_shown", "not_shown"]
    assert "not shown by this run: lost GPU, rising link errors" in page.text("untested")


def test_a_long_trace_keeps_its_spike_and_its_gap():
    samples = {float(at): at % 7 for at in range(5000)} | {1234.0: 1e6, 4000.0: float("nan")}
    points = thinned(samples.items())

    assert len(points) < 170 and points == sorted(points, key=lambda point: point[0])
    assert {(0, 0), (1234, 1e6), (4000, None), (4999, 4999 % 7)} <= set(points)
