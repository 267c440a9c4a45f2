"""A scenario gives the same result and the same history, whichever others are in the run and in whatever order."""

import json
import re

from bench import PAGE

PAGED = "Then the contracted desk is paged in time"
BER = "When the bit error rate"
# They share a healthy fleet and symptoms, and are watched for different lengths of time.
SCENARIOS = {
    "Repaired": f"{BER} of a fabric link climbs past the contracted threshold\n{PAGED}\n"
    "And a repair resolves the page as the contract requires",
    "Pegged": f"{BER} climbs on a link whose error counters have stuck at their maximum\n{PAGED}",
    "Harmless": 'When a GPU reports XID 13\nThen the "infrastructure" desk is not paged for 1 hour',
    "Killed": f"When the GPU exporter on a node is killed\n{PAGED}",
}
RULES = [
    # This never becomes true once the counter has stuck.
    {"alert": "SymbolErrors", "expr": "rate(node_infiniband_symbol_error_total[2m]) > 0.4", "labels": PAGE},
    {"alert": "AnyXid", "expr": "DCGM_FI_DEV_XID_ERRORS > 0", "labels": PAGE},
    {"alert": "ExporterDown", "expr": "up == 0", "for": "20m", "labels": PAGE},
    {"alert": "Watchdog", "expr": "vector(1)"},
    {"alert": "Pending", "expr": 'count(ALERTS{alertstate="pending", alertname="ExporterDown"})'},
]
# Alertmanager writes the real time of day into some pages.
REAL_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


def results(bench, titles, *options):
    """Every binary really runs, as its state may be what one scenario leaves for the next."""
    run = bench.run_warm(*(f"features/own.feature::{title}" for title in titles), *options, reuse_answers=False)
    found = {}
    for scenario in run.summary["scenarios"]:
        name = re.sub(r"(-\d+)?\.json$", "", scenario["evidence"]["history"])
        histories = [json.loads(REAL_TIME.sub("", file.read_text())) for file in sorted(run.folder.glob(f"{name}*"))]
        assert histories
        found[scenario["title"]] = {key: scenario[key] for key in ("verdict", "code", "message", "time_to_page_s")}
        found[scenario["title"]]["histories"] = histories
    assert found.keys() == set(titles)
    return found


def test_a_scenario_gives_the_same_alone_in_any_order_and_on_workers(bench):
    bench.rules(*RULES)
    bench.replace("contract.yaml", "covers: [fabric_ber_ramp]", "covers: [fabric_ber_ramp]\n    resolves_within: 20m")
    bench.only_feature("Feature: Own\n" + "".join(f"Scenario: {each}\n{SCENARIOS[each]}\n" for each in SCENARIOS))
    titles = list(SCENARIOS)
    alone = {title: results(bench, [title])[title] for title in titles}

    assert [alone[title]["code"] for title in titles] == ["never_resolved", "never_true", "paged_exclusion", "late"]
    assert results(bench, titles) == alone
    assert results(bench, titles[::-1]) == alone
    assert results(bench, titles[1::2] + titles[::2], "-n", "2") == alone
