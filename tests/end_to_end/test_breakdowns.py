"""When the machine that runs the drill breaks down, the scenario is inconclusive and says why, and nothing is left."""

import os
import select
import shutil
import socket
import subprocess
import sys

import pytest
from bench import ROOT
from rigs import cramped
from rigs.vendor import until, use_brisk_site

from reports import assert_all_reports_agree

LAB = "--drill-target=lab"
PAGED = "When a GPU reports XID 79\nThen the contracted desk is paged in time"
TOLD = "When a model's evaluation score collapses\nThen the desk that owns the matter is told"
QUIET = "When a model's evaluation score collapses\nThen every desk that the contract protects stays quiet"
FULL, NO_PORT = "The disk that holds the temporary folder is full", "No port is free"


def drill(bench, scenarios, *options, launcher=(), **environment):
    """Each scenario is a mishap of the saboteur's or none, its steps, and the cause that it must give, if any."""
    shutil.copy(ROOT / "tests/rigs/saboteur.py", bench.folder / "conftest.py")
    texts = [f"@{tag or 'calm'}\nScenario: Number {n}\n{steps}\n" for n, (tag, steps, _) in enumerate(scenarios)]
    bench.only_feature("Feature: Mishaps\n" + "".join(texts))
    run = bench.finish(bench.start("features/own.feature", *options, launcher=launcher, **environment))
    assert "\nE  " not in run.output, run.output
    assert bench.leftovers() == []
    return run


def assert_each_gives_its_cause(bench, scenarios, *options, launcher=()):
    run = drill(bench, scenarios, *options, launcher=launcher)

    results = run.summary["scenarios"]
    expected = [("inconclusive", "breakdown") if cause else ("pass", None) for _, _, cause in scenarios]
    assert [(each["verdict"], each["code"]) for each in results] == expected, run.output
    for result, (_, _, cause) in zip(results, scenarios, strict=True):
        assert cause in result["message"]
    assert (run.status, run.summary["verdict"]) == (1, "incomplete")
    assert_all_reports_agree(run)


@pytest.fixture
def small(bench):
    if not cramped.is_allowed(bench.scratch):
        pytest.skip("this user may not mount a tmpfs in a private namespace")
    return cramped.cramped


def test_a_killed_program_spoils_one_rehearsal_and_not_the_next(bench):
    scenarios = [
        ("kill-prometheus-when-ready", PAGED, "Prometheus was killed by SIGKILL"),
        ("term-prometheus-when-ready", PAGED, "Prometheus was told to stop"),
        ("kill-promtool-when-started", PAGED, "promtool was killed by SIGKILL"),
        ("kill-alertmanager-when-started", PAGED, "Alertmanager was killed by SIGKILL"),
        ("kill-alertmanager-when-flushing", PAGED, "Alertmanager was killed by SIGKILL"),
        ("term-alertmanager-when-flushing", PAGED, "Alertmanager was told to stop"),
        ("", TOLD, ""),
        # The event has just been played, so this strikes its control, whose outcome is kept for the whole run.
        ("kill-alertmanager-when-started", QUIET, "Alertmanager was killed by SIGKILL"),
        ("", QUIET, ""),
        ("", PAGED, ""),
    ]
    assert_each_gives_its_cause(bench, scenarios)


def test_a_full_disk_or_a_lack_of_ports_spoils_one_rehearsal_and_not_the_next(bench, small):
    scenarios = [
        ("fill-temp-when-started", PAGED, FULL),
        ("fill-temp-when-ready", PAGED, FULL),
        ("take-ports-when-ready", PAGED, NO_PORT),
        ("take-ports-when-started", PAGED, NO_PORT),
        ("take-ports-when-alerted", PAGED, NO_PORT),
        ("", PAGED, ""),
    ]
    assert_each_gives_its_cause(bench, scenarios, launcher=small(scratch=32_000))


def test_a_lab_whose_prometheus_is_killed_or_cannot_write_accuses_nobody(bench, small):
    use_brisk_site(bench)
    scenarios = [
        ("kill-prometheus-when-alerted", QUIET, "Prometheus was killed by SIGKILL"),
        ("fill-temp-when-alerted", f"{PAGED}\nAnd a repair resolves the page as the contract requires", FULL),
    ]
    assert_each_gives_its_cause(bench, scenarios, LAB, launcher=small(scratch=32_000))


@pytest.mark.slow
def test_any_mishap_spoils_one_lab_and_not_the_next(bench, small):
    use_brisk_site(bench)
    scenarios = [
        ("kill-prometheus-when-started", PAGED, "Prometheus was killed by SIGKILL"),
        ("term-prometheus-when-alerted", PAGED, "Prometheus was told to stop"),
        ("kill-alertmanager-when-ready", PAGED, "Alertmanager was killed by SIGKILL"),
        ("kill-alertmanager-when-alerted", PAGED, "Alertmanager was killed by SIGKILL"),
        ("kill-canary-when-started", PAGED, "The lab's canary was killed by SIGKILL"),
        ("kill-canary-when-alerted", QUIET, "The lab's canary was killed by SIGKILL"),
        ("fill-temp-when-started", PAGED, FULL),
        ("fill-temp-when-ready", PAGED, FULL),
        ("take-ports-when-started", PAGED, NO_PORT),
        ("take-ports-when-alerted", PAGED, NO_PORT),
        ("", PAGED, ""),
    ]
    assert_each_gives_its_cause(bench, scenarios, LAB, launcher=small(scratch=32_000))


@pytest.mark.slow
def test_a_run_whose_results_do_not_fit_says_so_everywhere(bench, small):
    bench.out = bench.folder / "results/run"
    scenarios = [("fill-results-when-started", PAGED, "")]
    run = drill(bench, scenarios, "-o", "cache_dir=results/cache", launcher=small(results=1000))

    assert (run.status, run.summary["verdict"]) == (3, "incomplete")
    assert "No space left on device" in run.output and "all of the chosen part passed" not in run.output
    assert "disk" in (run.folder / "acceptance.html").read_text()
    assert_all_reports_agree(run)


@pytest.mark.slow
@pytest.mark.parametrize(("disk", "cause"), [("scratch", FULL), ("results", "No space left on device")])
def test_a_disk_that_is_too_full_to_begin_stops_the_run_with_the_cause(bench, small, disk, cause):
    bench.out = bench.folder / "results/run"
    run = drill(bench, [("", PAGED, "")], launcher=small(**{disk: 8}))

    assert (run.status, "inconclusive" in run.output, cause in run.output) == (3, True, True), run.output
    assert not list(bench.out.rglob("*.*"))


@pytest.mark.slow
def test_a_program_killed_while_it_checks_the_vendors_files_is_no_fault_of_theirs(bench, tools):
    (programs := bench.folder / "bin").mkdir()
    (programs / "prometheus").symlink_to(tools.prometheus.path)
    promtool = programs / "promtool"
    promtool.write_text(f'#!/bin/sh\n[ "$1" = check ] && kill -KILL $$\nexec "{tools.promtool.path}" "$@"\n')
    promtool.chmod(0o755)
    run = bench.run_warm(PAGEDRILL_PROMTOOL=str(promtool))

    assert (run.status, "promtool was killed by SIGKILL" in run.output, ".yml" in run.output) == (3, True, False)
    assert bench.leftovers() == []


def test_a_webhook_port_that_is_taken_leaves_every_scenario_inconclusive(vendor):
    vendor.site["canary"] = {"url": f"http://{vendor.hook}"}
    vendor.write_site()
    with socket.create_server(("127.0.0.1", int(vendor.hook.split(":")[1]))):
        run = vendor.run("features/")

    assert (run.status, run.summary["verdict"]) == (1, "incomplete"), run.output
    [needs_an_alertmanager] = [each for each in run.summary["scenarios"] if each["verdict"] == "not_shown"]
    for scenario in (each for each in run.summary["scenarios"] if each != needs_an_alertmanager):
        assert scenario["code"] == "breakdown"
        assert f"cannot listen on {vendor.hook}: Address already in use" in scenario["message"]
    assert (vendor.journal, vendor.bench.leftovers()) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_lab_run_that_is_stopped_from_outside_leaves_nothing(bench, stop):
    use_brisk_site(bench)
    process = bench.start("features/", LAB)
    next(line for line in process.stdout if "watching" in line)
    assert any("prometheus" in each for each in bench.leftovers())
    getattr(process, stop)()

    assert bench.finish(process).summary["verdict"] == "incomplete"
    until(lambda: not bench.leftovers(), 20)


STARTER = """
import os, sys, threading, time
from pagedrill.binaries.process import start_child

thread = threading.Thread(target=lambda: start_child(["/bin/cat"], stdin=int(sys.argv[1])))
thread.start()
thread.join()
while os.path.exists(f"/proc/self/task/{thread.native_id}"):
    time.sleep(0.01)
print("the thread has gone", flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("path", [os.environ["PATH"], "/nowhere"], ids=["setpriv", "fork"])
def test_a_child_outlives_the_thread_that_started_it_but_not_its_process(path):
    reader, writer = os.pipe()
    command = [sys.executable, "-c", STARTER, str(reader)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, env={"PATH": path}, pass_fds=[reader]) as parent,
        os.fdopen(reader, "rb"),
        os.fdopen(writer, "wb", buffering=0) as to_child,
    ):
        try:
            parent.stdout.readline()
            to_child.write(b"still here\n")
            assert select.select([parent.stdout], [], [], 20)[0] and parent.stdout.readline() == b"still here\n"
        finally:
            parent.kill()
        assert select.select([parent.stdout], [], [], 20)[0] and parent.stdout.read() == b""
