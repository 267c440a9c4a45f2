"""A rehearsal records its day, and says so plainly if that is not the day on which it ran."""

import json
from datetime import UTC, datetime

import pytest

from reports import Page, assert_all_reports_agree, pagedrill

TELL = """
from pagedrill.plugin.bdd_steps import DRILL

def pytest_bdd_before_scenario(request):
    (request.config.rootpath / "day").write_text(str(request.node.stash[DRILL]._subject.as_of))
"""


def test_the_default_is_today(bench):
    bench.as_of = None
    before = datetime.now(UTC).date().isoformat()
    run = bench.run("features/gpu.feature")

    assert before <= run.summary["as_of"] <= datetime.now(UTC).date().isoformat()
    assert f"rehearsal as of {run.summary['as_of']}" in (run.folder / "acceptance.html").read_text()
    if run.summary["started_at"].startswith(run.summary["as_of"]):  # unless midnight came between
        assert Page(run.folder).part("as-of") is None and "says nothing about" not in run.output


@pytest.mark.parametrize(("day", "which", "workers"), [("2021-03-01", "past", "0"), ("2099-12-31", "future", "1")])
def test_another_day_reaches_the_scenario_and_stands_beside_the_verdict(bench, day, which, workers):
    (bench.folder / "conftest.py").write_text(TELL)
    run = bench.run("features/gpu.feature", f"--drill-as-of={day}", "-n", workers)
    record = json.loads((run.folder / "run.json").read_text())

    assert (bench.folder / "day").read_text() == run.summary["as_of"] == record["dossier"]["as_of"] == day
    assert f"as of {day}, a {which} day. This says nothing about" in Page(run.folder).text("verdict")
    assert f"INCOMPLETE as of {day}" in run.output
    assert f"new run is a rehearsal as of {day}" in pagedrill("diff", run.folder, run.folder).stdout
    assert_all_reports_agree(run)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(([f"--drill-as-of={text}"], "is not a date") for text in ("", "2030-02-30", "01/02/2030")),
        *(([f"--drill-as-of={text}"], "years 2020 to 2100") for text in ("2019-12-31", "2101-01-01")),
        *((["--drill-as-of=2030-01-31", f"--drill-target={live}"], "real clock") for live in ("lab", "staging")),
    ],
)
def test_a_bad_day_or_a_live_target_is_refused(bench, options, cause):
    run = bench.run("features/", *options)

    assert (run.status, cause in run.output, run.folder.exists()) == (4, True, False), run.output
