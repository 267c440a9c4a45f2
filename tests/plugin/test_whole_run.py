"""Only a run of every scenario on disk is accepted, however the others were left out."""

import json
import shutil

import pytest
import yaml
from bench import ROOT

from reports import Page, assert_all_reports_agree

STEPS = """
    When a GPU reports XID 79
    Then the contracted desk is paged in time
    And the page names what the contract requires
"""
FAILS = f"""Feature: Ours
  @ours
  Scenario: Too quick{STEPS}    And the "infrastructure" desk is paged within 1 second
"""
DROP = "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if 'quick' not in i.name]\n"


@pytest.fixture
def one_clause(bench):
    """One scenario shows the whole contract, so nothing but the choice of scenarios can keep it from `accepted`."""
    contract = yaml.safe_load(bench.path("contract.yaml").read_text())
    bench.set("contract.yaml", clauses=contract["clauses"][:1])
    for file in (bench.folder / "features").iterdir():
        if file.name != "gpu.feature":
            file.unlink()
    return bench


def put(bench, name, text=FAILS):
    (path := bench.folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        (["features/", "--ignore", "features/more/ours.feature"], {}),
        (["features/", "--ignore-glob=*/more"], {}),
        (["features/", "--deselect=features/more/ours.feature"], {}),
        (["features/", "-k", "not quick"], {}),
        (["features/", "-m", "not ours"], {}),
        (["features/gpu.feature"], {}),
        (["features/gpu.feature::A GPU reports a fatal XID"], {}),
        (["features/", "-o", "norecursedirs=more"], {}),
        (["features/"], {"conftest.py": "collect_ignore = ['features/more']\n"}),
        (["features/"], {"conftest.py": DROP}),
        (["features/", "-n", "1"], {"conftest.py": DROP}),
        (["features/"], {"pytest.ini": "[pytest]\ndrill_site = site/site.yaml\naddopts = --ignore=features/more\n"}),
    ],
    ids=str,
)
def test_a_part_that_passes_exits_zero_and_is_never_accepted(one_clause, arguments, files):
    for name, text in {"features/more/ours.feature": FAILS, **files}.items():
        put(one_clause, name, text)
    run = one_clause.run(*arguments)

    assert (run.status, run.summary["verdict"], run.summary["partial"]) == (0, "incomplete", True), run.output
    assert set(run.clauses.values()) == {"pass"} and run.summary["left_out"] == ["more/ours.feature::Too quick"]
    assert "ACCEPTED" not in run.output and "more/ours.feature::Too quick" in run.output
    assert "Too quick" in Page(run.folder).text("left-out")
    assert_all_reports_agree(run)


@pytest.mark.parametrize("option", ["--lf", "--sw"])
def test_running_only_what_failed_last_time_is_a_part(one_clause, option):
    put(one_clause, "features/ours.feature")
    assert one_clause.run("features/", option).summary["verdict"] == "rejected"
    put(one_clause, "features/ours.feature", FAILS.replace("1 second", "5 minutes") + "    And telemetry stays fresh\n")
    run = one_clause.run("features/", option)

    assert set(run.clauses.values()) == {"pass"}
    assert (run.status, run.summary["verdict"], run.summary["partial"]) == (0, "incomplete", True), run.output


def test_what_a_first_failure_cuts_off_is_left_out(one_clause):
    put(one_clause, "features/a.feature")
    run = one_clause.run("features/", "-x")

    assert (run.status, run.summary["verdict"], run.summary["partial"]) == (1, "rejected", True)
    assert run.summary["left_out"] == ["gpu.feature::A GPU reports a fatal XID"]


def test_one_row_of_an_outline_counts_and_a_row_run_twice_does_not_make_up_for_it(one_clause):
    outline = f"Feature: Ours\n  Scenario Outline: Codes{STEPS.replace('79', '<code>')}"
    put(one_clause, "features/ours.feature", outline + "    Examples:\n      | code |\n      | 48 |\n      | 79 |\n")
    row = "features/ours.feature::Codes[48]"
    run = one_clause.run("features/gpu.feature", row, row, "--keep-duplicates")

    assert (run.summary["verdict"], run.summary["left_out"]) == ("incomplete", ["ours.feature::Codes[79]"])


@pytest.mark.parametrize(
    ("chosen", "other", "more"),
    [
        ("drills/gpu", "drills/fabric/ours.feature", []),
        ("ours", "features/ours.feature", []),
        ("features/gpu/features", "features/ours.feature", []),
        ("features", "ours/ours.feature", ["-o", "testpaths=features ours"]),
    ],
)
def test_a_folder_is_a_part_of_those_around_it(one_clause, chosen, other, more):
    text = (one_clause.folder / "features/gpu.feature").read_text()
    shutil.rmtree(one_clause.folder / "features")
    put(one_clause, f"{chosen}/gpu.feature", text)
    assert one_clause.run(chosen, *more).summary["verdict"] == "accepted"
    put(one_clause, other)
    run = one_clause.run(chosen, *more)

    assert (run.status, run.summary["verdict"], len(run.summary["left_out"])) == (0, "incomplete", 1)


@pytest.mark.parametrize("arguments", [["features/", "-m", "not gpu_lost"], ["features/gpu.feature"], [".", "-n", "1"]])
def test_a_choice_that_leaves_nothing_out_is_a_whole_run(one_clause, arguments):
    put(one_clause, "features/notes.md", "# Notes\nOne feature: it pages.\n")
    put(one_clause, "features/live.feature", f"@staging_only\n{FAILS}")
    for litter in ("gpu.feature~", "gpu.feature.bak", "._gpu.feature", ".ipynb_checkpoints/gpu-checkpoint.feature"):
        put(one_clause, f"features/{litter}")
    run = one_clause.run(*arguments)

    assert (run.status, run.summary["verdict"], run.summary["partial"]) == (0, "accepted", False), run.output


def test_a_standing_filter_that_leaves_nothing_out_does_not_excuse_a_clause_that_was_not_shown(bench):
    bench.only_feature(f"Feature: Ours\n  Scenario: One{STEPS}")
    put(bench, "pytest.ini", "[pytest]\ndrill_site = site/site.yaml\naddopts = -m 'not gpu_lost'\n")
    run = bench.run()

    assert (run.status, run.summary["verdict"], run.summary["partial"]) == (1, "incomplete", False)


def test_files_that_pytest_would_pass_over_are_run(one_clause):
    names = ["Ours.FEATURE", "build/a.feature", "dist/venv/b.feature", "linked/c.feature"]
    (one_clause.folder / "elsewhere").mkdir()
    (one_clause.folder / "features/linked").symlink_to("../elsewhere")
    for name in names:
        put(one_clause, f"features/{name}")
    run = one_clause.run()

    assert sorted(s["id"].split("::")[0] for s in run.summary["scenarios"] if s["verdict"] == "fail") == names
    assert set(names) <= {file["name"] for file in run.summary["inputs"]}
    ignored = one_clause.run("features/", "--ignore=features/build", "-k", "XID or a.feature")
    assert (ignored.status, len(ignored.summary["scenarios"])) == (0, 1)


def test_files_that_cannot_be_run_are_named_and_keep_the_run_from_being_accepted(one_clause):
    names = ["ours.feature.txt", "off.feature.bak", "typo.feture", ".drafts/a.feature", "node_modules/b.feature"]
    for name in names:
        put(one_clause, f"features/{name}")
    (one_clause.folder / "features/notepad.txt").write_text(f"# Ours\n@tag\n{FAILS}", encoding="utf-16")
    (one_clause.folder / "features/gone.feature").symlink_to("nowhere")
    run = one_clause.run()

    assert (run.status, run.summary["verdict"]) == (1, "incomplete")
    assert {doubt.split()[0] for doubt in run.summary["doubts"]} == {*names, "notepad.txt", "gone.feature"}
    assert "ours.feature.txt may hold scenarios, and was not run: its name" in Page(run.folder).text("next")
    part = one_clause.run("features/gpu.feature")
    assert (part.status, part.summary["verdict"]) == (0, "incomplete")


def test_the_signed_page_names_the_shipped_scenarios_that_are_missing_or_changed(bench):
    bench.use_shipped_features()
    features, chosen = bench.folder / "features", "features/gpu.feature::A GPU reports a fatal XID"
    # Neither another file, nor a comment, nor a tag to choose by, changes a scenario.
    put(bench, "features/moved/mine.feature", "# Mine\n@mine\n" + (features / "host.feature").read_text())
    (features / "host.feature").unlink()
    same = bench.run(chosen)
    assert same.summary["departures"] == [] and "every scenario that pagedrill ships" in Page(same.folder).text("basis")

    (features / "tenant.feature").unlink()
    bench.replace("../features/gpu.feature", "    And no other desk is paged\n", "")
    bench.replace("../features/fabric.feature", "  @fabric_ber_ramp", "  @staging_only @fabric_ber_ramp")
    put(bench, "fault_injectors/mine.py", (ROOT / "fault_injectors/healthy.py").read_text())
    run = bench.run(chosen)
    page = Page(run.folder)

    assert {(each["file"], each["how"]) for each in run.summary["departures"]} >= {
        ("tenant.feature", "missing"),
        ("gpu.feature", "changed"),
        ("fabric.feature", "changed"),
        ("healthy.feature", "redefined"),
    }
    assert "2 are changed: " in page.text("basis") and "A GPU reports a fatal XID" in page.text("basis")
    assert all(each["title"] in page.text("departures") for each in run.summary["departures"])
    assert json.loads((run.folder / "run.json").read_text())["dossier"]["departures"] == run.summary["departures"]
