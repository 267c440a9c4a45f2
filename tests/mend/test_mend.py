"""`pagedrill mend` as a user runs it: the patch is applied with `patch`, and the result is drilled afresh."""

import json
import runpy
import shutil
import subprocess

import pytest
import yaml
from bench import ROOT

from reports import pagedrill

XID = """
    Feature: GPU
      @gpu_xid
      Scenario: A fatal XID
        Given a healthy cluster
        When a GPU reports XID 79
        Then the contracted desk is paged in time
        And the page names what the contract requires
"""
HOT = XID.replace("gpu_xid", "gpu_thermal").replace("reports XID 79", "overheats").replace("A fatal XID", "Heat")


HANG = """
    Feature: Jobs
      Scenario: A hang
        Given a healthy cluster
        When a job hangs, with no error anywhere
        Then the contracted desk is paged in time
        And the desk gets no more pages than the contract allows
"""


EXPORTERS = """
    Feature: Exporters
      Scenario: A second exporter dies
        Given a healthy cluster
        When the GPU exporter on a node is killed
        And 6 minutes later, on another node, the GPU exporter on a node is killed
        Then the contracted desk is paged in time
      Scenario: Each other exporter dies
        Given a healthy cluster
        When each of the other exporters is killed in turn
        Then the contracted desk is paged in time
        And the desk gets no more pages than the contract allows
"""


def quiet_when(step):
    return f"""
      Scenario: Nobody is paged
        Given a healthy cluster under full load
        When {step}
        Then every desk that the contract protects stays quiet
"""


def mend(bench, *more):
    files = {path: path.read_bytes() for path in bench.path(".").rglob("*") if path.is_file()}
    out, features = bench.folder / "repair", bench.folder / "features"
    done = pagedrill("mend", "--site", bench.path("site.yaml"), "--features", features, "--out", out, *more)
    assert {path: path.read_bytes() for path in bench.path(".").rglob("*") if path.is_file()} == files
    assert done.exit_code in (0, 1), done.output
    return done.exit_code, json.loads((out / "mend.json").read_text()), (out / "mend.patch").read_text()


def passes_once_patched(bench, patch, folder="."):
    subprocess.run(["patch", "-p1", "-d", folder], input=patch, text=True, cwd=bench.path("."), check=True)
    return {scenario["verdict"] for scenario in bench.run().summary["scenarios"]} == {"pass"}


def with_the_defect(bench, name, feature):
    shutil.rmtree(bench.path("."))
    runpy.run_path(str(ROOT / "fixtures/plant.py"))["plant"](ROOT / f"fixtures/broken/{name}.yaml", bench.path("."))
    bench.only_feature(feature)


def test_a_missing_rule_is_added_with_its_field_and_with_labels_that_reach_the_desk(bench):
    bench.only_feature(
        XID.replace("gpu_xid", "gpu_power_brake").replace("GPU reports XID 79", "GPU's power brake engages")
    )
    bench.replace("contract.yaml", "[gpu_xid]", "[gpu_power_brake]")
    fields = bench.path("dcgm-fields.csv")
    fields.write_text("".join(line for line in fields.read_text().splitlines(True) if "CLOCKS_EVENT" not in line))
    assert "DCGM_FI_DEV_CLOCKS_EVENT_REASONS to be switched on" in bench.run().scenario("XID")["remedy"]
    fields.write_text(fields.read_text().rstrip())

    status, repair, patch = mend(bench)

    assert (status, repair["failed"], repair["mended"], repair["requests"]) == (0, 1, 1, [])
    assert "No newline" in patch and "No newline" not in repair["hunks"][0]["diff"]
    assert [hunk["clauses"] for hunk in repair["hunks"]] == [["2.1"]]
    assert "+DCGM_FI_DEV_CLOCKS_EVENT_REASONS, gauge" in patch and "team: infrastructure" in patch
    assert "gpu-node-" not in patch and "\n-" not in repair["hunks"][0]["diff"].replace("\n---", "")
    assert passes_once_patched(bench, patch)


def test_a_change_that_would_break_an_exclusion_is_withdrawn_for_one_that_does_not(bench):
    """Letting the alert go on to the pager's route would let the tenant's XID through too."""
    quiet = "  - {id: t, excludes: [app_xid], desk: infrastructure, quiet_for: 5m}\n"
    bench.replace("contract.yaml", "clauses:\n", f"clauses:\n{quiet}")
    bench.replace("contract.yaml", "[exporter_killed]", "[exporter_killed]\n    requires: [page]")
    tenant = "      Scenario: A tenant's XID\n        Given a healthy cluster\n        When a GPU reports XID 13\n"
    bench.only_feature(f"{XID}{tenant}        Then every desk that the contract protects stays quiet\n")
    labels = "        labels: {team: infrastructure, severity: critical}\n"
    bench.write("rules/any.yml", f"groups:\n  - name: any\n    rules:\n      - alert: XidSeen\n        expr: DCGM_FI_DEV_XID_ERRORS == 13\n{labels}")  # fmt: skip  # noqa: E501
    chat = "    - matchers: ['alertname =~ \"XidSeen|GpuFatalXid\"']\n      receiver: triage\n"
    bench.replace("alertmanager.yml", "  routes:\n", f"  routes:\n{chat}")

    status, repair, patch = mend(bench)

    assert (status, repair["failed"], repair["mended"]) == (0, 1, 1)
    assert not any("go on" in hunk["title"] for hunk in repair["hunks"])
    assert passes_once_patched(bench, patch)


def test_files_outside_the_sites_folder_are_patched_from_above_and_their_secrets_stay_out(bench):
    bench.only_feature(XID)
    bench.replace("alertmanager.yml", "severity: critical\n", "severity: P1\n")
    bench.replace("alertmanager.yml", "routing_key_file: /etc/alertmanager/secrets/pagerduty-routing-key", f"routing_key: {'a1' * 16}")  # fmt: skip  # noqa: E501
    moved = bench.path("alertmanager.yml").rename(bench.folder / "alertmanager.yml")
    bench.replace("site.yaml", "alertmanager.yml", str(moved))

    status, repair, patch = mend(bench)

    assert (status, repair["folder"]) == (0, "..")
    assert [file.name for file in (bench.folder / "repair").iterdir() if "a1a1" in file.read_text()] == []
    assert "severity: P1" in moved.read_text()
    assert passes_once_patched(bench, patch, "..")


def test_rules_that_cannot_be_edited_get_an_extra_file(bench):
    bench.only_feature(HOT)
    bench.replace("contract.yaml", "[gpu_xid]", "[gpu_thermal]")
    bench.replace("prometheus.yml", "  - rules/*.yml", '  - rules/*.yml\n  - "contracted-*.yml"')
    for file in bench.path("rules").iterdir():
        file.write_text(file.read_text(), encoding="utf-16")

    status, _, patch = mend(bench)

    assert (status, "+++ b/contracted-faults.yml" in patch) == (0, True)
    assert passes_once_patched(bench, patch)


def test_what_no_patch_can_mend_is_asked_for_in_words_and_stays_text_on_the_page(bench):
    bench.only_feature(XID.replace("gpu_xid", "fan_failure").replace("a GPU reports XID 79", "a fan stops"))
    bench.replace("contract.yaml", "[gpu_xid]", "[fan_failure]")
    bench.replace("contract.yaml", "Fatal GPU errors", "<script>Fans")

    status, repair, patch = mend(bench)

    assert (status, patch, repair["verdict"]) == (1, "", "rejected")
    assert [("ipmi_exporter" in each["ask"], each["clauses"]) for each in repair["requests"]] == [(True, ["2.1"])]
    assert "&lt;script&gt;Fans" in (bench.folder / "repair/mend.html").read_text()


@pytest.mark.parametrize(("options", "says"), [(["-m", "gpu_xdi"], "gpu_xid"), (["--site", "none.yaml"], "none.yaml")])
def test_a_mistake_in_the_options_is_named(bench, options, says):
    done = pagedrill(
        "mend", "--site", bench.path("site.yaml"), "--features", ROOT / "features", "--out", bench.out, *options
    )

    assert (done.exit_code, says in done.output) == (2, True)


def test_a_failure_that_only_the_sweep_shows_is_mended_and_an_unnamed_node_is_shown(bench):
    """At a glance the page is in time. Behind another XID it waits for the group's next flush."""
    bench.only_feature(XID)
    slack = {"slack_configs": [{"channel": "#gpu", "title": "{{ .GroupLabels.alertname }}"}]}
    bench.routing(slack, {"group_by": ["alertname"], "group_interval": "10m"})

    status, repair, patch = mend(bench)

    assert (status, len(repair["hunks"])) == (0, 2)
    assert "{{ range .Alerts }}{{ .Annotations.summary }}" in patch and "+  group_interval: 1m" in patch
    assert passes_once_patched(bench, patch)


def test_a_site_that_alerts_from_grafana_gets_a_rule_in_grafanas_format(bench):
    shutil.rmtree(bench.path("."))
    shutil.copytree(ROOT / "fixtures/grafana", bench.path("."))
    bench.only_feature(HOT)
    rules = yaml.safe_load(bench.path("alerting/rules.yaml").read_text())
    rules["groups"][0]["rules"] = [each for each in rules["groups"][0]["rules"] if each["uid"] != "gpu-too-hot"]
    rules["groups"][0]["rules"][0]["uid"] = "gpu-overheating"  # which the new rule must not take
    bench.write("alerting/rules.yaml", yaml.safe_dump(rules, sort_keys=False))

    status, _, patch = mend(bench)

    assert (status, patch.count("+++ "), "title: GpuOverheating" in patch) == (0, 1, True)
    assert passes_once_patched(bench, patch)


def test_a_threshold_is_not_moved_to_a_number_in_another_unit(bench):
    bench.only_feature(
        XID.replace("gpu_xid", "nvlink_errors").replace(
            "a GPU reports XID 79", "a GPU's NVLink starts to corrupt traffic"
        )
    )
    bench.replace("contract.yaml", "[gpu_xid]", "[nvlink_errors]")
    bench.replace("contract.yaml", "within: 5m", "within: 15m")
    field = "DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL"
    bench.write("dcgm-fields.csv", f"{field}, counter, Replays.\n")
    labels = {"team": "infrastructure", "severity": "critical"}
    rule = {"alert": "NvlinkErrors", "expr": f"increase({field}[5m]) > 1e9", "labels": labels}
    bench.rules(rule | {"annotations": {"summary": "GPU {{ $labels.gpu }} on {{ $labels.node }}", "action": "Drain."}})

    _, _, patch = mend(bench)

    assert f"60 * rate({field}[5m])" in patch


def test_a_rule_that_a_broken_receiver_hid_is_not_given_to_another_fault(bench):
    wording = "falls off the bus, and its XID shows for one poll"
    lost = XID.replace("Feature: GPU", "").replace("@gpu_xid", "").replace("reports XID 79", wording)
    bench.only_feature(XID + lost.replace("A fatal XID", "A lost GPU"))
    bench.replace("contract.yaml", "[gpu_xid]", "[gpu_xid, gpu_lost]")
    bench.replace("alertmanager.yml", "description: '", "description: '{{ .CommonAnnotations.none }}' # '")

    status, repair, patch = mend(bench)

    assert (status, repair["failed"], repair["mended"]) == (0, 2, 2)
    assert [hunk["title"].split()[0] for hunk in repair["hunks"]] == ["Let", "Add"]
    assert "XID" not in "".join(line for line in patch.splitlines() if line.startswith(("+", "-")))


def test_a_resource_that_kubernetes_refuses_for_a_bare_zero_is_corrected_and_not_written_again(bench):
    disk = HANG.replace("a job hangs, with no error anywhere", "a node's scratch disk is remounted read-only")
    with_the_defect(bench, "resource-refused-by-kubernetes", disk)

    _, repair, patch = mend(bench)

    assert [hunk["title"] for hunk in repair["hunks"]] == ["Give each `for: 0` in storage.yml a unit"]
    assert passes_once_patched(bench, patch)


def test_a_new_rule_keeps_its_long_hold_and_spares_a_desk_if_it_would_otherwise_page_twice(bench):
    empty = HANG.replace("Feature: Jobs", "").replace("A hang", "No GPU")
    wording = "the GPU driver on a node hangs, and its exporter serves no GPU"
    with_the_defect(bench, "hang-read-as-idle", HANG + empty.replace("a job hangs, with no error anywhere", wording))

    _, _, patch = mend(bench)

    assert "for: 11m" in patch and "also: model" not in patch
    assert passes_once_patched(bench, patch)


def test_a_hang_is_seen_under_mig(bench):
    with_the_defect(bench, "mig-has-no-utilisation", HANG)

    _, _, patch = mend(bench)

    assert "DCGM_FI_PROF_GR_ENGINE_ACTIVE" in patch
    assert passes_once_patched(bench, patch)


def test_a_new_expression_keeps_the_vendors_exception_if_a_dead_switch_would_page_for_each_link(bench):
    link = HANG.replace("a job hangs, with no error anywhere", "a fabric link goes down")
    switch = link.replace("Feature: Jobs", "").replace("A hang", "A switch").replace("link goes down", "switch dies")
    repaired = "    And a repair resolves the page as the contract requires\n"
    with_the_defect(bench, "all-clear-too-early", f"{link}    {repaired}{switch}")
    bench.replace("rules/fabric.yml", "[4m]) > 0", "[4m]) > 0  # down unless a switch died")

    _, repair, patch = mend(bench)

    assert [hunk["title"] for hunk in repair["hunks"]] == [
        "Replace the expression of FabricLinkDown up to its `unless`"
    ]
    assert passes_once_patched(bench, patch)


def test_a_rule_on_a_counter_is_made_to_outlast_the_exporters_pod(bench):
    wording = "a GPU's NVLink errors settle just above the contracted threshold"
    with_the_defect(bench, "new-pod-restarts-for", HOT.replace("@gpu_thermal", "").replace("a GPU overheats", wording))

    _, _, patch = mend(bench)

    assert "[5m:15s]" in patch
    assert passes_once_patched(bench, patch)


@pytest.mark.parametrize(
    ("defect", "ending"),
    [("one-alert-for-all-nodes", "for the same targets"), ("rule-label-makes-duplicates", "labels of ExporterDown")],
)
def test_a_rule_on_up_is_mended_without_taking_on_the_targets_of_other_rules(bench, defect, ending):
    with_the_defect(bench, defect, EXPORTERS)
    bench.replace("rules/telemetry.yml", "slurm|redfish|", "slurm|x{2}|redfish|")

    _, repair, patch = mend(bench)

    assert any(hunk["title"].endswith(ending) for hunk in repair["hunks"])
    assert passes_once_patched(bench, patch)


def test_a_flooded_exporter_is_blamed_on_the_rule_for_dead_exporters_and_only_that_is_mended(bench):
    flood = "a label floods an exporter with series, until its scrapes fail"
    with_the_defect(bench, "timeouts-left-out", HANG.replace("a job hangs, with no error anywhere", flood))
    assert bench.run().scenario("hang")["message"].startswith("ExporterDown")

    _, repair, patch = mend(bench)

    assert [hunk["title"] for hunk in repair["hunks"]] == [
        "Replace the expression of ExporterDown, for the same targets"
    ]
    assert passes_once_patched(bench, patch)


def test_a_rule_for_another_exporter_is_not_said_to_be_meant_for_this_one(bench):
    with_the_defect(bench, "anchored-regex", EXPORTERS)

    checks = bench.run().scenario("Each other")["checks"]

    assert (misses := [check["message"] for check in checks if "looks meant" in check["message"]])
    assert not [message for message in misses if "RedfishExporterDown" in message]


def test_a_noisy_rule_that_is_the_only_page_for_a_fault_is_narrowed_and_not_silenced(bench):
    queue = HANG.replace("a job hangs, with no error anywhere", "jobs queue up because a node was taken out of service")
    with_the_defect(
        bench, "any-queue-pages", queue + quiet_when("jobs queue up because a tenant has used its whole quota")
    )

    _, repair, patch = mend(bench)

    assert [hunk["title"] for hunk in repair["hunks"]] == ["Replace the expression of QueueBehindLostNode"]
    assert passes_once_patched(bench, patch)


def test_a_noisy_rule_that_only_repeats_another_page_is_taken_off_the_pager(bench):
    with_the_defect(bench, "pages-on-a-checkpoint", HANG + quiet_when("nothing goes wrong for 1 hour"))

    _, repair, patch = mend(bench)

    assert [hunk["title"].partition(",")[0] for hunk in repair["hunks"]] == ["Give GpuStuck `severity: warning`"]
    assert passes_once_patched(bench, patch)


def test_no_inhibition_is_left_for_a_new_rule_that_was_withdrawn(bench):
    dark = HANG.replace("a job hangs, with no error anywhere", "a whole rack drops off the management network")
    with_the_defect(bench, "labelkeep-merges-alerts", dark + EXPORTERS.replace("Feature: Exporters", ""))

    _, repair, patch = mend(bench)

    assert [hunk["title"] for hunk in repair["hunks"]] == [
        "Remove the `labelkeep` relabelling rule that loses the signal"
    ]
    assert passes_once_patched(bench, patch)
