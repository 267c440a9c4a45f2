"""The ways in which pytest, pytest-bdd and Allure would let a broken run look green."""

import pytest
from bench import XID

STEPS = """
    Given a healthy cluster
    When a GPU reports XID 79
    Then the contracted desk is paged in time
"""


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        (f"  Scenario: Twice{STEPS}  Scenario: Twice{STEPS}", 6, "line 2 already has a scenario 'Twice'"),
        ("  Scenario: Empty\n", 2, "'Empty' has no Then step"),
        ("  Scenario: Silent\n    Given a healthy cluster\n", 2, "'Silent' has no Then step"),
        (
            f"  Scenario: Lower{STEPS}    then no other desk is paged\n",
            6,
            "'then no other desk is paged' is not Gherkin",
        ),
        (f"  Scenario: Lower\n    when nothing goes wrong for 1h{STEPS}", 3, "would be ignored as a description"),
        (f"  Scenario Lost{STEPS}  Scenario: Kept{STEPS}", 2, "would be ignored as a description"),
        (f"  Scenario Outline: Rowless{STEPS}    Examples:\n      | code |\n", 6, "these Examples have no rows"),
        (f"  Scenario Outline: Tableless{STEPS}", 2, "this outline has no Examples"),
        (f"  Scenario: Typo{STEPS}    And no other desk is pagd\n", 6, "did you mean 'no other desk is paged'?"),
        (f'  Scenario: Unit{STEPS}    And the "model" desk is not paged for 10\n', 6, "there is no Then step"),
        (f"  Scenario: Again{STEPS}    When a GPU reports XID 48\n", 6, "must come before the first Then"),
        ("", 1, "the feature has no scenario"),
    ],
)
def test_a_scenario_that_could_pass_unchecked_is_refused_with_its_line(bench, body, line, cause):
    (bench.folder / "features/own.feature").write_text(f"Feature: Own\n{body}")
    run = bench.run()

    assert run.status == 2
    assert f"features/own.feature:{line}: " in run.output and cause in run.output
    assert run.summary["verdict"] == "incomplete"


def test_a_refused_feature_stops_an_xdist_run_too(bench):
    (bench.folder / "features/own.feature").write_text("Feature: Own\n  Scenario: Empty\n")
    run = bench.run("features/", "-n", "2")

    assert run.status != 0
    assert "own.feature:2" in run.output
    assert (run.summary["verdict"], run.summary["scenarios"]) == ("incomplete", [])


@pytest.mark.parametrize("selection", [[], ["-m", "tabletop"]])
def test_skipping_everything_is_no_success(bench, selection):
    for file in (bench.folder / "features").iterdir():
        file.write_text(f"@skip\n{file.read_text()}")
    run = bench.run("features/", *selection)

    assert (run.status, run.summary["verdict"]) == (1, "incomplete")
    assert {scenario["verdict"] for scenario in run.summary["scenarios"]} == {"not_shown"}


def test_an_xfail_tag_does_not_hide_a_failure(bench):
    bench.groups()
    bench.only_feature(f"Feature: Own\n  @xfail\n  Scenario: Hidden{STEPS}")
    run = bench.run("features/own.feature")

    assert (run.status, run.summary["verdict"]) == (1, "rejected")


@pytest.mark.parametrize(
    "selection", [["features/", "-m", "gpu_xid"], ["features/", "-k", "XID"], ["features/gpu.feature"]]
)
def test_a_chosen_part_that_passes_exits_zero_but_is_not_accepted(bench, selection):
    run = bench.run(*selection)

    assert (run.status, run.summary["verdict"], run.clauses["2.1"]) == (0, "incomplete", "pass")


def test_a_selection_that_matches_nothing_is_no_success(bench):
    assert bench.run("features/", "-m", "disk_fill").status == 5


def test_a_clause_does_not_pass_on_a_scenario_that_checks_only_some_of_it(bench):
    bench.set(
        "contract.yaml",
        clauses=[{"id": "1", "covers": "gpu_xid", "desk": "infrastructure", "within": "5m", "names": "gpu"}],
    )
    bench.only_feature(f"Feature: Own\n  Scenario: Half{STEPS}")
    run = bench.run()

    assert (run.status, run.clauses["1"]) == (1, "not_shown")
    assert "No gpu_xid scenario checked the naming of the gpu" in run.output


def test_explicit_steps_state_expectations_of_their_own(bench):
    bench.only_feature(
        """
        Feature: Own
          Scenario Outline: Fatal
            Given a healthy cluster
            When GPU 5 on a node reports XID <code>
            Then the "infrastructure" desk is paged within <limit>
            And the "infrastructure" desk gets a ticket within 5 minutes
            And the page names the node and the GPU
            And no other desk is paged

            @quick
            Examples:
              | code | limit      |
              | 48   | 2 minutes  |
              | 79   | 20 seconds |

          Scenario: The tenant's bug
            When a GPU reports XID 13
            Then the "infrastructure" desk is not paged for an hour

          Scenario: Nobody
            When a GPU reports XID 79
            Then the "storage" desk is paged within 10 minutes
        """
    )
    run = bench.run()

    assert [(s["verdict"], s["code"]) for s in run.summary["scenarios"]] == [
        ("pass", None),
        ("fail", "late"),
        ("pass", None),
        ("inconclusive", "unsupported"),
    ]
    assert run.scenario("tenant")["faults"] == ["app_xid"]
    assert (run.summary["verdict"], run.clauses["scenario: Fatal[79-20 seconds]"]) == ("rejected", "fail")


def test_two_faults_are_each_judged_on_their_own_pages(bench):
    bench.replace("rules/gpu.yml", "          ) > 0", "          ) > 1000")
    bench.only_feature(
        """
        Feature: Own
          Scenario: Both
            When the GPU exporter on a node is killed
            And the bit error rate of a fabric link climbs past the contracted threshold
            And a GPU reports XID 79
            Then the contracted desk is paged in time
        """
    )
    checks = bench.run().scenario("Both")["checks"]

    assert {check["clause"]: check["verdict"] for check in checks} == {"4.1": "pass", "3.1": "pass", "2.1": "fail"}


def test_a_feature_typed_in_a_word_processor_runs_once_beside_a_leftover_scenarios_file(bench):
    bench.only_feature("")
    text = "@made-up\r\nFeature: Own\r\n  Scenario: Typed\r\n    When a GPU\u00a0reports  XID 79\r\n"
    text += "    Then The \u201cinfrastructure\u201d desk is paged within 5 min\r\n"
    (bench.folder / "features/own.feature").write_text(text, encoding="utf-8-sig")
    (bench.folder / "features/test_old.py").write_text("from pytest_bdd import scenarios\nscenarios('.')\n")
    run = bench.run("features/", "-k", "typed")

    assert (run.status, "1 passed" in run.output) == (0, True)


def test_a_scenario_that_breaks_in_set_up_is_reported(bench):
    (bench.folder / "conftest.py").write_text(
        "import pytest\n@pytest.fixture(autouse=True)\ndef broken():\n    1 / 0\n"
    )
    run = bench.run("features/gpu.feature", "--tb=line")

    assert (run.scenario(XID)["verdict"], run.clauses["2.1"]) == ("inconclusive", "not_shown")
    assert [result["status"] for result in run.allure()] == ["broken"]


def test_a_worker_that_dies_leaves_its_scenario_inconclusive(bench):
    (bench.folder / "conftest.py").write_text(
        "import os\ndef pytest_bdd_before_scenario(scenario):\n    if 'XID' in scenario.name:\n        os._exit(1)\n"
    )
    run = bench.run("features/", "-n", "2")

    assert (run.status, run.summary["verdict"], run.clauses["2.1"]) == (1, "incomplete", "not_shown")
    assert run.scenario(XID)["code"] == "breakdown"


def test_each_run_gets_a_new_folder(bench):
    for _ in range(2):
        bench.run("features/gpu.feature", out=False)
    [first, _] = sorted((bench.folder / "reports").iterdir())
    before = (first / "summary.json").read_bytes()

    reuse = bench.run("features/gpu.feature", f"--drill-out={first}", out=False)
    assert (reuse.status, "new or empty folder" in reuse.output) == (4, True)
    assert (first / "summary.json").read_bytes() == before


def test_the_site_can_be_given_after_a_space_and_ids_do_not_move(bench, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "site"
    bench.path(".").rename(elsewhere)
    run = bench.run("features/gpu.feature", "--drill-site", str(elsewhere / "site.yaml"))

    assert (run.status, run.scenario(XID)["id"]) == (0, "gpu.feature::A GPU reports a fatal XID")


def test_with_no_site_there_is_no_fallback(bench):
    (bench.folder / "pytest.ini").write_text("[pytest]\n")

    asked = bench.run()
    assert (asked.status, "no site is set" in asked.output) == (4, True)
    assert bench.run(out=False).status == 5


def test_an_unrelated_project_is_left_alone(bench):
    (bench.folder / "pytest.ini").write_text("[pytest]\n")
    (bench.folder / "test_other.py").write_text(
        "import signal, sys\n"
        "def test_nothing_changed():\n"
        "    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL\n"
        "    assert not {'numpy', 'pydantic', 'pagedrill.engine'} & set(sys.modules)\n"
    )
    run = bench.finish(bench.start(".", out=False))

    assert (run.status, "1 passed" in run.output, (bench.folder / "reports").exists()) == (0, True, False)


def test_listing_scenarios_needs_no_binaries_and_writes_nothing(bench):
    run = bench.run("features/", "--collect-only", "-q", PAGEDRILL_PROMETHEUS="/nonexistent")

    assert (run.status, "A GPU reports a fatal XID" in run.output, run.folder.exists()) == (0, True, False)


def test_a_target_that_this_version_lacks_is_refused(bench):
    assert bench.run("features/", "--drill-target=staging").status == 4


def test_a_vendors_text_stays_text(bench):
    bench.replace("rules/gpu.yml", "          ) > 0", "          ) > 1000")
    bench.replace("rules/gpu.yml", "alert: GpuFatalXid", "alert: Xid")
    bench.path("rules/gpu.yml").rename(bench.path("rules/<img src=x>\x1b[2J.yml"))
    run = bench.run("features/gpu.feature")

    [result] = run.allure()
    assert "&lt;img src=x&gt;" in result["descriptionHtml"]
    assert "\x1b" not in run.output + (run.folder / "junit.xml").read_text()
