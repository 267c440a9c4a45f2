"""An interrupted run leaves no process behind, and no green report."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from reports import assert_all_reports_agree


def wait_for_server(bench, process, name):
    """Wait until a scenario has a server of this name running, and return everything that the run has started."""
    while process.poll() is None and not any(bench.scratch.glob("pagedrill-*/pagedrill-*")):
        time.sleep(0.005)  # which costs far less than listing processes
    while process.poll() is None:
        with suppress(psutil.Error):
            family = psutil.Process(process.pid).children(recursive=True)
            in_a_scenario = "/pagedrill-"  # twice: scenarios work inside the run's own scratch folder
            for child in family:
                words = [word for word in child.cmdline() if "/loading-" not in word]
                if name in child.name() and any(word.count(in_a_scenario) == 2 for word in words):
                    return family
        time.sleep(0.005)
    pytest.fail(f"the run ended before {name} was seen: {process.stdout.read()}")


def survivors(family):
    _, alive = psutil.wait_procs(family, timeout=5)
    return [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("workers", ["0", "2"])
@pytest.mark.parametrize(
    ("send", "number", "server"),
    [(os.killpg, signal.SIGINT, "prometheus"), (os.kill, signal.SIGTERM, "alertmanager")],
    ids=["ctrl-c", "sigterm"],
)
def test_an_interrupted_run_cleans_up_and_is_incomplete(bench, send, number, server, workers):
    process = bench.start_warm("features/", "-n", workers)
    family = wait_for_server(bench, process, server)
    send(process.pid, number)
    run = bench.finish(process)

    assert (run.status, run.summary["verdict"]) == (2, "incomplete")
    assert "interrupted" in {scenario["code"] for scenario in run.summary["scenarios"]}
    assert "broken" in {result["status"] for result in run.allure()}
    assert int(ElementTree.parse(run.folder / "junit.xml").find("testsuite").get("errors")) > 0
    assert_all_reports_agree(run)
    assert not survivors(family)
    assert not list(bench.scratch.glob("pagedrill-*"))


@pytest.mark.parametrize(
    ("workers", "server"),
    [("0", "prometheus"), ("2", "alertmanager"), ("0", None)],
    ids=["alone", "workers", "loading"],
)
def test_ctrl_c_held_down_gives_one_orderly_end(bench, workers, server):
    process = bench.start("features/", "-n", workers)
    family = wait_for_server(bench, process, server) if server else []
    while not server and process.poll() is None and not list(bench.scratch.glob("pagedrill-*/loading-*")):
        time.sleep(0.005)
    with ThreadPoolExecutor() as pool:
        finished = pool.submit(bench.finish, process)  # it fails on a traceback
        while not finished.done():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)
            time.sleep(0.01)
    run = finished.result()

    assert run.status == 2, run.output
    if server:
        assert run.summary["verdict"] == "incomplete"
        assert_all_reports_agree(run)
    assert not survivors(family)
    assert not list(bench.scratch.glob("pagedrill-*"))


def test_ctrl_c_held_down_ends_a_command_without_a_traceback(tmp_path):
    os.mkfifo(pipe := tmp_path / "night.json")
    command = [Path(sys.executable).with_name("pagedrill"), "diff", pipe, pipe]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, pipe.open("w"):
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.001)
        assert (process.returncode, process.stderr.read()) == (130, "")


def test_even_a_run_killed_outright_leaves_no_server_no_folder_and_no_verdict(bench):
    process = bench.start_warm()
    family = wait_for_server(bench, process, "prometheus")
    process.kill()
    run = bench.finish(process)

    assert run.summary["verdict"] == "incomplete"
    assert [result["status"] for result in run.allure()] == ["broken"]
    assert_all_reports_agree(run)
    assert not survivors(family)
    assert not list(bench.scratch.glob("pagedrill-*"))
