"""`pagedrill doctor` finds every problem at once, and says how to mend each."""

import logging
import re
import shutil

import pytest
import responses
from rigs.base import free_port
from rigs.vendor import TOKENS, until

from reports import pagedrill


@pytest.fixture
def doctor(bench, monkeypatch):
    monkeypatch.chdir(bench.folder)
    monkeypatch.setenv("COLUMNS", "1000")
    monkeypatch.setenv("PAGEDRILL_STATE", str(bench.folder / "state"))

    def examine(*options):
        """Its status, and each entry with the advice under it."""
        result = pagedrill("doctor", *options)
        return result.exit_code, [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", result.output)]

    return examine


def only(state, entries):
    return [entry.removeprefix(f"{state} ") for entry in entries if entry.startswith(state)]


def test_a_sound_site_is_ready(doctor):
    status, entries = doctor()

    assert (status, only("PROBLEM", entries)) == (0, [])
    assert {"features 9 scenarios can be read", "receivers all 5 are mapped"} <= set(only("ok", entries))


def test_each_step_of_loading_is_logged_and_done_once(bench, doctor, caplog):
    shutil.rmtree(bench.folder / "features")
    with caplog.at_level(logging.INFO, logger := "pagedrill.targets.sandbox.loaded_site"):
        doctor()

    assert [record.getMessage() for record in caplog.records if record.name == logger] == [
        "Reading the Prometheus config",
        "Building the fleet",
        "Reading the rule files",
        "Checking 4 rule files",
        "Checking the routing",
    ]


def test_every_problem_is_listed_and_its_advice_mends_it(bench, doctor):
    bench.replace("rules/gpu.yml", "        labels:", "        lables:")
    line = bench.replace("rules/fabric.yml", "> 1e-12", ">> 1e-12")
    bench.replace("site.yaml", "  model-team: {desk: model, as: chat}\n", "")
    bench.replace("site.yaml", "triage: {desk: infrastructure", "triage: {desk: infrastucture")
    feature = bench.folder / "features/gpu.feature"
    feature.write_text(feature.read_text().replace("is paged in time", "is pagd in time"))
    status, entries = doctor()
    fabric, gpu, unmapped, desk, step = only("PROBLEM", entries)

    assert status == 1
    assert f"fabric.yml:{line}: " in fabric and "did you mean 'labels'?" in gpu
    assert "did you mean 'infrastructure'?" in desk and "did you mean 'the contracted desk is paged in time'?" in step
    assert unmapped.endswith("add a line such as: model-team: {desk: model, as: chat}")

    bench.replace("site.yaml", "receivers:\n", f"receivers:\n  {unmapped.partition('such as: ')[2]}\n")
    assert len(only("PROBLEM", doctor()[1])) == 4


def test_every_doubt_of_a_run_is_a_warning(bench, doctor):
    bench.replace("site.yaml", "  silences: silences.json\n", "")
    bench.replace("targets/node.yml", "    - gpu-node-004:9100\n", "")
    _, entries = doctor()
    warnings = " ".join(only("warning", entries))

    assert "monitoring.silences" in warnings and "node gives series for only 3 of 4 nodes" in warnings


def test_what_would_spoil_a_verdict_is_a_warning(bench, doctor):
    shutil.rmtree(bench.folder / "features")
    bench.replace("site.yaml", "as: ticket", "as: chat")
    bench.replace("site.yaml", "job: ufm-telemetry", "job: ufm")
    bench.replace("site.yaml", "assumed: []", "assumed: [fleet]")
    status, entries = doctor()
    warnings = " ".join(only("warning", entries))

    assert status == 0
    assert "Nothing is a ticket to the infrastructure desk, so clause 2.1, 3.1 cannot pass" in warnings
    assert "has no scrape job 'ufm'" in warnings and "these are guesses: fleet" in warnings


def test_missing_binaries_are_named_and_not_fetched(bench, doctor, monkeypatch):
    shutil.rmtree(bench.folder / "features")
    for name in ("PROMETHEUS", "PROMTOOL", "ALERTMANAGER"):
        monkeypatch.delenv(f"PAGEDRILL_{name}", raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PAGEDRILL_CACHE", str(bench.folder / "cache"))
    status, entries = doctor()
    [problem] = only("PROBLEM", entries)

    assert (status, "Run `pagedrill setup" in problem, (bench.folder / "cache").exists()) == (1, True, False)
    assert "receivers all 5 are mapped" in only("ok", entries)


def test_with_no_site_it_points_to_init(bench, doctor):
    (bench.folder / "pytest.ini").unlink()
    status, entries = doctor()

    assert (status, "pagedrill init" in only("PROBLEM", entries)[0]) == (1, True)


def test_access_to_staging_is_tried_and_nothing_is_injected(vendor, doctor, monkeypatch):
    shutil.rmtree(vendor.bench.folder / "features")
    for name, token in TOKENS.items():
        monkeypatch.setenv(name, token)
    vendor.staging["allow_nodes"].append("spare-7")
    commands = {"inject": "touch broken", "undo": "touch undone", "check": "test ! -e sick", "exporter": "dcgm"}
    vendor.staging["inject"] = {"exporter_killed": {"method": "command", "node": "spare-7", **commands}, "*": "canary"}
    vendor.start("prometheus", "alertmanager")
    until(lambda: all(each["unscraped_for"] is not None for each in vendor.canary.status["exporters"].values()))
    status, entries = doctor()

    assert status == 0, entries
    topics = {entry.split()[0] for entry in only("ok", entries)}
    assert topics == {"site", "contract", "prometheus", "alertmanager", "canary", "sources", "injection"}
    assert not (vendor.bench.path("broken").exists() or vendor.bench.path("undone").exists() or vendor.canary.faults)

    vendor.stop_alertmanager()
    vendor.bench.write("sick", "")
    monkeypatch.setenv("PAGEDRILL_CANARY_TOKEN", "wrong-s3cret")
    monkeypatch.delenv("HOOK_TOKEN")
    status, entries = doctor()
    problems = only("PROBLEM", entries)

    assert [entry.split()[0] for entry in problems] == ["alertmanager", "canary", "sources", "sources", "injection"]
    assert (status, "export HOOK_TOKEN" in problems[2], "s3cret" in "".join(entries)) == (1, True, False)


def test_a_pager_that_refuses_its_token_is_a_problem(bench, doctor, monkeypatch):
    shutil.rmtree(bench.folder / "features")
    monkeypatch.setenv("PD_TOKEN", "s3cret")
    url = f"http://127.0.0.1:{free_port()}"
    pager = {"kind": "pagerduty", "url": url, "desk": "infrastructure", "services": "PT4KHLK", "token_env": "PD_TOKEN"}
    bench.set("site.yaml", staging={"allow_nodes": "a", "sources": {"pager": pager}, "inject": {"*": "none"}})
    with responses.RequestsMock() as pagerduty:
        pagerduty.get(re.compile(f"{url}/.*"), status=401)
        [problem] = only("PROBLEM", doctor("--target=staging")[1])

    assert "status 401; check the credentials" in problem and "staging.sources.pager" in problem
    assert doctor("--target=rehearsal")[0] == 0


def test_every_error_of_the_site_and_of_the_contract_is_listed_once(bench, doctor):
    slips = [
        ("site.yaml", "  rules: [rules]", "  rulse: [rules]"),
        ("site.yaml", "nodes: 4", "nodes: four"),
        ("site.yaml", "  ufm:", "  ufn:"),
        ("site.yaml", "heartbeats:", "heartbeat:"),
        ("contract.yaml", "[gpu_xid]", "[gpu_xdi]"),
        ("contract.yaml", "desk: infrastructure", "desk: infra"),
        ("contract.yaml", "[page, ticket]", "[pager]"),
        ("contract.yaml", "within: 5m", "witihn: 5m"),
        ("contract.yaml", 'id: "3.1"', 'id: "2.1"'),
        ("contract.yaml", "within: 10m", "within: 10"),
        ("contract.yaml", "quiet_for: 30m", "bridge: true"),
        ("contract.yaml", "fabric_ber: 1e-12", "disk_used: 90"),
        ("contract.yaml", "freshness: {max_age: 2m}", "freshness:"),
    ]
    places = [f"{file}:{bench.replace(file, old, new)}" for file, old, new in slips]
    status, entries = doctor()

    assert (status, [re.search(r"\w+\.yaml:\d+", entry)[0] for entry in only("PROBLEM", entries)]) == (1, places)


def test_every_receiver_that_is_mapped_wrongly_is_listed(bench, doctor):
    shutil.rmtree(bench.folder / "features")
    bench.replace("site.yaml", "{desk: model,", "{desk: modle,")
    bench.replace("site.yaml", "triage: {desk: infrastructure", "triage: {desk: infra")
    model, triage = only("PROBLEM", doctor()[1])

    assert "no desk 'modle'" in model and "no desk 'infra'" in triage
