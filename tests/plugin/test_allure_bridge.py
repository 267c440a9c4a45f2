"""`--alluredir` shows what the run's record does, and a user's own attachments reach every Allure report."""

import json
import shutil
import textwrap

import pytest
from bench import XID

from reports import allure_data, allure_statuses, assert_all_reports_agree, everything_written, pagedrill

SECRET = "s3cr3t-0f-the-vend0r"
PICTURE = b"\x89PNG\r\n\x1a\n\0\xff\xfe"
ATTACHING = f"""
    import allure, pytest

    @pytest.fixture(autouse=True)
    def around(tmp_path):
        allure.attach("the key is {SECRET}", name="set-up of {SECRET}")
        yield
        (tmp_path / "shot.png").write_bytes({PICTURE!r})
        allure.attach.file(tmp_path / "shot.png", name="teardown", attachment_type=allure.attachment_type.PNG)

    def pytest_sessionstart():
        allure.attach("too early")

    def pytest_bdd_after_step():
        with allure.step("a step of my own"):
            allure.attach("{{}}", name="hook", extension="/../x-result.json")
"""
OWN_CHECK = """
    import allure
    from pagedrill.api import Finding, check

    @check("my check attaches what it saw")
    def attaches(history):
        allure.attach("seen by the check", name="check", attachment_type=allure.attachment_type.TEXT)
        return Finding(None, "It saw it.")
"""
THREE = """
    Feature: Three
      Scenario: First
        When a GPU reports XID 79
        Then the contracted desk is paged in time
      Scenario: Second
        When it goes wrong
        Then the contracted desk is paged in time
      Scenario: Third
        When a GPU reports XID 79
        Then the contracted desk is paged in time
"""


def write(file, text):
    file.parent.mkdir(exist_ok=True)
    file.write_text(textwrap.dedent(text))


def results(folder):
    return sorted(
        (json.loads(file.read_text()) for file in folder.glob("*-result.json")), key=lambda result: result["name"]
    )


def attached(folder):
    result = results(folder)[0]
    return {each["name"]: (folder / each["source"]).read_bytes() for each in result["attachments"]}


def with_a_secret(bench):
    bench.routing({"pagerduty_configs": [{"routing_key": SECRET}]}, {"group_by": ["..."]})


@pytest.mark.parametrize(
    "options",
    [["-p", "no:allure_pytest"], ["--alluredir=out/allure-results"], ["--alluredir=out/own/results", "-n", "1"]],
    ids=["without allure-pytest", "the run's own folder", "with a worker"],
)
def test_attachments_reach_the_results_without_secrets_and_are_made_again_from_the_record(bench, options):
    with_a_secret(bench)
    write(bench.folder / "conftest.py", ATTACHING)
    write(bench.folder / "fault_injectors/own.py", OWN_CHECK)
    bench.only_feature(THREE.split("      Scenario: Second")[0] + "        And my check attaches what it saw\n")
    run = bench.run("features/", *options)
    folder = run.folder / "allure-results"
    found = attached(folder)

    assert run.scenario("First")["verdict"] == "pass"
    own = {"set-up of [hidden]": b"the key is [hidden]", "hook": b"{}", "check": b"seen by the check"}
    assert list(found.items())[-4:] == [*own.items(), ("teardown", PICTURE)]
    assert not any(SECRET.encode() in file.read_bytes() for file in run.folder.rglob("*") if file.is_file())
    if "-n" in options:
        assert (results(run.folder / "own/results"), attached(run.folder / "own/results")) == (results(folder), found)
    assert_all_reports_agree(run)
    shutil.rmtree(folder)
    assert pagedrill("report", run.folder, "--no-allure").exit_code == 0
    assert attached(folder) == found


@pytest.mark.parametrize(
    ("wrong", "options", "statuses"),
    [
        ("raise KeyboardInterrupt", [], ["passed", "broken", "broken"]),
        (f"raise ValueError('{SECRET}')", ["-x"], ["passed", "broken", "skipped"]),
        ("os._exit(1)", ["-n", "1"], ["passed", "broken", "passed"]),
    ],
    ids=["interrupted", "not reached", "dead worker"],
)
def test_a_scenario_that_did_not_end_is_neither_green_nor_missing(bench, wrong, options, statuses):
    with_a_secret(bench)
    bench.only_feature(THREE)
    step = f"import os, pytest_bdd\n@pytest_bdd.when('it goes wrong')\ndef wrong():\n    {wrong}\n"
    write(bench.folder / "conftest.py", step)
    bench.run("features/", "--alluredir=results", *options)
    found = {result["name"]: result["status"] for result in results(bench.folder / "results")}

    assert found == dict(zip(("First", "Second", "Third"), statuses, strict=True))
    assert SECRET not in str(everything_written(bench.folder / "results"))


def test_a_killed_run_leaves_a_broken_result(bench):
    write(bench.folder / "conftest.py", "import os\ndef pytest_runtest_teardown():\n    os._exit(1)\n")
    bench.run("features/", "-k", "XID", "--alluredir=results")

    assert [result["status"] for result in results(bench.folder / "results")] == ["broken"]


def test_a_reused_folder_keeps_the_failure_beside_the_pass_and_the_users_files(bench):
    folder = bench.folder / "results"
    write(folder / "categories.json", "[]")
    write(folder / "environment.properties", "build=7")
    bench.replace("rules/gpu.yml", "          ) > 0", "          ) > 1000")
    bench.run("features/", "-k", "XID", "--alluredir=results")
    bench.replace("rules/gpu.yml", "          ) > 1000", "          ) > 0")
    bench.run("features/", "-k", "XID", "--alluredir=results")
    failed, passed = sorted(results(folder), key=lambda result: result["start"])

    assert (failed["status"], passed["status"]) == ("failed", "passed")
    assert failed["historyId"] != passed["historyId"] and failed.get("parameters") != passed["parameters"]
    lines = (folder / "environment.properties").read_text().splitlines()
    assert [line for line in lines if line.startswith(("build=", "verdict="))] == ["build=7", "verdict=incomplete"]
    assert (folder / "categories.json").read_text() == "[]"


def test_an_ordinary_test_in_the_same_session_is_reported_by_allure_pytest(bench):
    write(bench.folder / "test_own.py", "import allure\ndef test_XID():\n    allure.attach('mine', name='own')\n")
    write(bench.folder / "results/old-result.json", "{}")
    bench.run("test_own.py", "features/", "-k", "XID", "--alluredir=results", "--clean-alluredir")
    scenario, test = results(bench.folder / "results")

    assert XID in scenario["name"] and "own" not in [each["name"] for each in scenario["attachments"]]
    assert (test["name"], [each["name"] for each in test["attachments"]]) == ("test_XID", ["own"])


def test_attachments_reach_the_allure_page(bench):
    write(bench.folder / "conftest.py", ATTACHING)
    run = bench.run("features/", "-k", "XID")
    built = pagedrill("report", run.folder)
    if "Install Node.js" in built.stderr and not shutil.which("npm"):
        pytest.skip(built.stderr)

    assert PICTURE in allure_data(run.folder).values()
    assert list(allure_statuses(run.folder).values()) == ["passed"]
    assert pagedrill("report", run.folder, "--check").exit_code == 0
