"""`pagedrill.run` gives what pytest gives, without pytest."""

import json
import re
import subprocess
import sys
from functools import partial

import pytest
from bench import AS_OF, ROOT, XID

import pagedrill
from pagedrill.targets.rehearsal.target import Rehearsal
from reports import pagedrill as command


@pytest.fixture
def run(bench, monkeypatch):
    monkeypatch.chdir(bench.folder)
    return partial(pagedrill.run, "site/site.yaml", as_of=AS_OF)


def test_it_writes_the_run_that_pytest_writes(bench, run):
    bench.replace("rules/fabric.yml", "team: infrastructure", "team: model")
    result = run(out="own")
    ours, pytests = json.loads((bench.folder / "own/summary.json").read_text()), bench.run().summary

    assert (result.verdict, result.succeeded) == ("rejected", False)
    assert {scenario.finding.code for scenario in result.scenarios} == {None, "wrong_desk"}
    for key in ("verdict", "clauses", "scenarios", "doubts", "left_out", "departures"):
        assert ours[key] == pytests[key], key
    assert command("report", "--check", bench.folder / "own").exit_code == 0


def test_the_documented_program_accepts_sound_monitoring_and_never_imports_pytest(bench):
    [program] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    program = program.replace('"site.yaml"', '"site/site.yaml"')
    program += "import sys\nassert not {'pytest', 'pytest_bdd', 'allure_pytest'} & set(sys.modules)\n"
    done = subprocess.run([sys.executable, "-c", program], cwd=bench.folder, capture_output=True, text=True)

    assert (done.returncode, done.stdout.split("\n")[0]) == (0, "accepted"), done.stderr
    assert not (bench.folder / "reports").exists()


@pytest.mark.parametrize("part", [{"tags": "@gpu_xid"}, {"scenarios": ["features/gpu.feature"]}])
def test_a_part_can_succeed_but_is_never_accepted(run, part):
    result = run(**part)

    assert (result.verdict, result.succeeded, len(result.scenarios), len(result.left_out)) == ("incomplete", True, 1, 8)


def test_a_skipped_scenario_is_not_shown(bench, run):
    bench.only_feature("@skip\n" + (bench.folder / "features/gpu.feature").read_text())
    result = run()

    assert (result.succeeded, [scenario.verdict for scenario in result.scenarios]) == (False, ["not_shown"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "stagin"}, "did you mean 'staging'"),
        ({"target": "staging", "as_of": None}, "for_real=True"),
        ({"target": "staging", "as_of": None, "for_real": "no"}, "for_real=True"),
        ({"target": "lab"}, "real clock"),
        ({"as_of": "tomorrow"}, "is not a date"),
        ({"scenarios": "nowhere"}, "no .feature file"),
        ({"scenarios": []}, "no scenario"),
        ({"tags": ["gpu_xd"]}, "did you mean 'gpu_xid'"),
        ({"contract": "nothing.yaml"}, "nothing.yaml"),
        ({"out": "site"}, "new or empty folder"),
    ],
)
def test_bad_input_is_refused_with_its_cause(run, options, cause):
    with pytest.raises(pagedrill.DrillError, match=cause):
        run(**options)


def test_an_unknown_step_is_refused_with_its_line(bench, run):
    bench.only_feature("Feature: Own\n  Scenario: Typo\n    When a GPU reports XID 79\n    Then no other desk is pagd")

    with pytest.raises(pagedrill.DrillError, match=r"own\.feature:4: there is no Then step"):
        run()


def test_an_interrupted_run_is_written_and_not_green(bench, run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Rehearsal, "record", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(out="own")
    summary = json.loads((bench.folder / "own/summary.json").read_text())

    assert (summary["verdict"], {each["code"] for each in summary["scenarios"]}) == ("incomplete", {"interrupted"})
    assert bench.leftovers() == [each for each in bench.leftovers() if "prometheus" not in each]


def test_a_target_that_records_nothing_passes_nothing(run, monkeypatch):
    monkeypatch.setattr(Rehearsal, "record", lambda *_: [])

    assert {scenario.verdict for scenario in run().scenarios} == {"inconclusive"}


def test_a_broken_injector_stops_its_own_scenario_and_no_other(bench, run, caplog):
    bench.write(
        "fault_injectors/own.py", "import pagedrill.api as api\nx = api.injector('it breaks')(lambda c: 1 + '')"
    )
    (bench.folder / "features/own.feature").write_text(
        "Feature: Own\n  @tabletop\n  Scenario: Broken\n    When it breaks\n    Then no other desk is paged\n"
    )
    verdicts = {scenario.title: scenario.verdict for scenario in run(tags="tabletop").scenarios}

    assert (verdicts.pop("Broken"), set(verdicts.values())) == ("inconclusive", {"pass"})
    assert any(XID in title for title in verdicts) and "TypeError (own.py:2)" in caplog.text
