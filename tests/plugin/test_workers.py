"""Workers on other machines, stood in for by execnet's socket server on loopback, each with a copy of the files."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
from bench import ROOT, XID, Bench
from rigs.base import free_port
from rigs.vendor import KILLED, until, use_brisk_site

from reports import assert_all_reports_agree

IN_PLACE_OF_THE_XID = """
    from pagedrill.api import injector

    @injector("a GPU reports XID {code:d}")
    def nothing(cluster, **values):
        return None
"""
DIE = "import os\ndef {}:\n    if os.environ.get('IS_DOOMED'):\n        os.kill(os.getpid(), 9)\n"


class Machine(Bench):
    def serve(self, running, **environment):
        server = subprocess.Popen(
            [sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"],
            cwd=self.folder,
            env=self._environment() | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        running.enter_context(server)
        running.callback(server.kill)
        port = re.search(r"'127.0.0.1', (\d+)", server.stdout.readline())[1]
        self.socket = f"socket=127.0.0.1:{port}"
        self.spec = f"--tx={self.socket}//chdir={self.folder}"
        return self


@pytest.fixture
def machine(tmp_path_factory):
    with ExitStack() as running:
        yield lambda **environment: Machine(tmp_path_factory.mktemp("machine")).serve(running, **environment)


def outcomes(run):
    keys = ("id", "faults", "clauses", "verdict", "code", "message", "time_to_page_s")
    return run.status, run.summary["verdict"], run.clauses, [[s[key] for key in keys] for s in run.summary["scenarios"]]


def test_remote_workers_give_the_report_of_a_local_run(bench, machine):
    machines = [machine(), machine()]
    for each in (bench, *machines):
        each.replace("rules/fabric.yml", "team: infrastructure", "team: model")
    chosen = ("features/", "-k", "XID or rate or metric")
    local = outcomes(bench.run(*chosen))
    run = bench.run(*chosen, "-v", "--dist=load", *(each.spec for each in machines))

    assert outcomes(run) == local
    assert {"pass", "fail"} == {scenario["verdict"] for scenario in run.summary["scenarios"]}
    assert set(re.findall(r"\[(gw\d)\].*(?:PASSED|FAILED)", run.output)) == {"gw0", "gw1"}
    assert_all_reports_agree(run)
    assert all(scenario["histories"] for scenario in json.loads((run.folder / "run.json").read_text())["scenarios"])
    for each in machines:
        written = {path.name for path in each.folder.iterdir()} - {".pytest_cache"}
        assert written == {"site", "features", "pytest.ini", "scratch"}
        until(lambda each=each: all("socketserver" in left for left in each.leftovers()), 20)


def test_a_worker_with_other_files_is_refused_until_they_are_the_same(bench, machine):
    """One server takes all these runs, so none may see what an earlier one read."""
    worker = machine()
    worker.write("fault_injectors/own.py", IN_PLACE_OF_THE_XID)
    changed = ("contract.yaml", "site.yaml", "rules/gpu.yml", "../features/gpu.feature")
    for name in changed:
        worker.write(name, worker.path(name).read_text() + "# changed\n")
    run = bench.run("features/gpu.feature", "--dist=load", worker.spec)

    assert (run.status, run.summary["verdict"], run.summary["scenarios"]) == (4, "incomplete", []), run.output
    for name in changed:
        assert f"{name.split('/')[-1]} differs" in run.output
    assert "own.py is only on the worker" in run.output
    assert "contract.yaml differs" in (run.folder / "acceptance.html").read_text()

    worker.path("fault_injectors/own.py").unlink()
    worker.replace("../features/gpu.feature", "XID 79", "XID 48")
    for name in changed:
        bench.write(name, worker.path(name).read_text())
    run = bench.run("features/gpu.feature", "--dist=load", worker.spec)
    assert run.scenario(XID)["verdict"] != "inconclusive"
    assert "XID 48" in (run.folder / "run.json").read_text() and "XID 79" not in (run.folder / "run.json").read_text()

    worker.write("alertmanager.yml", worker.path("alertmanager.yml").read_text() + "# changed\n")
    run = bench.run("features/gpu.feature", "--dist=load", worker.spec)
    assert run.status == 4 and "alertmanager.yml differs" in run.output


@pytest.mark.slow
def test_a_worker_with_another_version_of_a_binary_is_refused(bench, machine, tools):
    """The launcher only claims to be another version."""
    program = bench.folder / "alertmanager"
    real = tools.alertmanager.path
    claim = '[ "$1" = --version ] && echo "alertmanager, version 0.99.0" && exit'
    program.write_text(f'#!/bin/sh\n{claim}\ncd "{real.parent}" && exec "{real}" "$@"\n')
    program.chmod(0o755)
    run = bench.run("features/", "--dist=load", machine(PAGEDRILL_ALERTMANAGER=str(program)).spec)

    assert run.status == 4
    assert f"alertmanager is 0.99.0, not {tools.versions()['alertmanager']}" in run.output


@pytest.mark.slow
def test_a_worker_with_another_pagedrill_is_refused(bench, machine):
    shutil.copytree(ROOT / "src", bench.folder / "other/src")
    shutil.copytree(ROOT / "fault_injectors", bench.folder / "other/fault_injectors")
    with (bench.folder / "other/src/pagedrill/engine/drill.py").open("a") as source:
        source.write("# changed\n")
    run = bench.run("features/", "--dist=load", machine(PYTHONPATH=str(bench.folder / "other/src")).spec)

    assert (run.status, "pagedrill itself differs" in run.output) == (4, True), run.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lost", "said"), [("pytest.ini", "no site is set"), ("site/rules/gpu.yml", "gpu.yml is only on the controller")]
)
def test_a_worker_that_lacks_a_file_says_so(bench, machine, lost, said):
    worker = machine()
    (worker.folder / lost).unlink()
    run = bench.run("features/", "--dist=load", "--tx=popen", worker.spec)

    assert (run.status, said in run.output, run.summary["verdict"]) == (4, True, "incomplete"), run.output


@pytest.mark.slow
def test_a_worker_that_dies_costs_one_scenario_and_the_rest_are_run(bench, machine):
    worker = machine(IS_DOOMED="yes")
    for each in (bench, worker):
        (each.folder / "conftest.py").write_text(DIE.format("pytest_runtest_setup()"))
    run = bench.run("features/gpu.feature", "features/fabric.feature", "--dist=load", worker.spec)

    assert (run.status, run.summary["verdict"], run.clauses["2.1"]) == (1, "incomplete", "not_shown"), run.output
    assert [(s["verdict"], s["code"]) for s in run.summary["scenarios"]] == [
        ("inconclusive", "breakdown"),
        ("pass", None),
    ]
    assert "gw0 died" in run.scenario(XID)["message"]
    assert_all_reports_agree(run)
    until(lambda: not worker.leftovers(), 20)


@pytest.mark.slow
def test_no_scenario_goes_missing_if_the_only_worker_dies_at_once(bench):
    (bench.folder / "conftest.py").write_text(DIE.format("pytest_runtest_setup()"))
    run = bench.run_warm("features/", "-n", "1", "--max-worker-restart=0", IS_DOOMED="yes")

    assert [scenario["verdict"] for scenario in run.summary["scenarios"]] == ["inconclusive"] + ["not_shown"] * 8
    assert (run.status, run.scenario(XID)["id"]) == (1, "gpu.feature::A GPU reports a fatal XID")


@pytest.mark.slow
def test_a_server_whose_controller_is_killed_clears_up_and_takes_the_next_run(bench, machine):
    worker = machine()
    process = bench.start("features/", "--dist=load", worker.spec)
    until(lambda: any("prometheus.yml" in left for left in worker.leftovers()))
    process.kill()
    bench.finish(process)
    until(lambda: all("socketserver" in left for left in worker.leftovers()), 30)

    assert bench.run("features/gpu.feature", "--dist=load", worker.spec).status == 0


@pytest.mark.slow
def test_a_remote_worker_runs_a_lab(bench, machine):
    worker = machine()
    for each in (bench, worker):
        use_brisk_site(each)
    run = bench.run(KILLED, "--drill-target=lab", "--dist=load", worker.spec)

    assert (run.status, run.summary["target"]) == (0, "lab"), run.output


def test_a_worker_that_cannot_be_reached_is_named(bench):
    address = f"127.0.0.1:{free_port()}"
    run = bench.run("features/", "--dist=load", f"--tx=socket={address}")

    assert (run.status, run.summary["verdict"]) == (3, "incomplete")
    assert f"({address}) did not start: Connection refused" in run.output


@pytest.mark.slow
def test_one_server_can_start_several_workers(bench, machine):
    worker = machine()
    spec = f"--tx=2*popen//via=far//chdir={worker.folder}"
    run = bench.run("features/", "--dist=load", f"--px=id=far//{worker.socket}", spec)

    assert (run.status, run.summary["verdict"]) == (0, "accepted"), run.output
