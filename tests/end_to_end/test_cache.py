"""A run gives the same results with the cache and without it, whatever was edited and whatever befell the cache."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import date

import pytest
from bench import PAGE
from test_catalogue import DEFECTS, FEATURE_OF, PLANT, stem

from reports import Page

XID = "features/own.feature"
SCENARIO = """
    Feature: Cache
      @gpu_xid
      Scenario: A GPU reports a fatal XID
        Given a healthy cluster
        When a GPU reports XID 79
        Then the contracted desk is paged in time
    """
TEXTS = {"summary": "GPU {{ $labels.gpu }} on {{ $labels.node }}", "action": "Drain it."}
RULES = [
    {"record": "gpu:xid", "expr": "max by (node, gpu) (DCGM_FI_DEV_XID_ERRORS)"},
    {"alert": "Maintenance", "expr": "vector(1) > 2"},
    {"alert": "Hot", "expr": "DCGM_FI_DEV_GPU_TEMP > 85"},
    {
        "alert": "Xid",
        "expr": 'gpu:xid > 0 unless on () ALERTS{alertname="Maintenance"}',
        "for": "30s",
        "labels": PAGE,
        "annotations": TEXTS,
    },
]
SILENCE = {"startsAt": "2024-11-04T09:00:00Z", "endsAt": "2099-11-04T09:00:00Z", "status": {"state": "active"}}
SILENCE["matchers"] = [{"name": "alertname", "value": "Xid", "isRegex": False, "isEqual": True}]
BREAKING = {
    "expression": ("rules/test.yml", "gpu:xid > 0", "gpu:xid > 100"),
    "for": ("rules/test.yml", "for: 30s", "for: 10m"),
    "label": ("rules/test.yml", "severity: critical", "severity: warning"),
    "recording rule": ("rules/test.yml", "(DCGM_FI_DEV_XID_ERRORS)", "(DCGM_FI_DEV_XID_ERRORS) * 0"),
    "alert that it reads": ("rules/test.yml", "vector(1) > 2", "vector(1)"),
    "group's interval": ("rules/test.yml", "- name: test\n", "- name: test\n  interval: 10m\n"),
    "scrape interval": ("prometheus.yml", "scrape_interval: 15s", "scrape_interval: 290s"),
    "target list": ("targets/dcgm.yml", "gpu-node-002", "somewhere-else"),
    "field list": ("dcgm-fields.csv", "DCGM_FI_DEV_XID_ERRORS,", "# DCGM_FI_DEV_XID_ERRORS,"),
    "route": ("alertmanager.yml", "group_wait: 30s", "group_wait: 10m"),
    "silence": ("silences.json", "[]", json.dumps([SILENCE])),
    "receiver's desk": ("site.yaml", "{desk: infrastructure, as: page}", "{desk: model, as: page}"),
    "deadline": ("contract.yaml", "within: 5m", "within: 1m"),
}
QUICK = ("recording rule", "field list", "route")
QUICK_DEFECTS = ("increase-of-xid-gauge",)


def results(run):
    """All that was found and recorded, but the real clock's times."""
    histories = {file.name: file.read_text() for file in (run.folder / "histories").iterdir()}
    summary = {key: value for key, value in run.summary.items() if key not in ("started_at", "wall_s", "reuse")}
    return summary, {name: re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "", text) for name, text in histories.items()}


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def drill(bench, cache):
    def run(*arguments):
        return bench.run_warm(*arguments, reuse_answers=False, PAGEDRILL_RESULT_CACHE=str(cache))

    return run


@pytest.fixture
def cold(bench, drill):
    """The results of a run that passed, and filled the cache."""
    bench.only_feature(SCENARIO)
    bench.rules(*RULES)
    run = drill(XID)
    assert run.status == 0 and "reuse" not in run.summary, run.output
    return results(run)


def test_a_rerun_reuses_everything_and_says_so(cold, drill, cache):
    run = drill(XID)
    reuse = run.summary["reuse"]

    assert results(run) == cold
    assert reuse["evaluations"] == reuse["evaluations_reused"] > 0
    assert reuse["replays"] == reuse["replays_reused"] > 0
    said = f"{reuse['replays']} of {reuse['replays']} replays through Alertmanager"
    assert said in run.output and said in Page(run.folder).text("inputs")
    assert (cache / "results").stat().st_mode & 0o077 == 0


def test_an_edit_to_one_rule_leaves_the_answers_about_the_others(bench, cold, drill):
    bench.replace("rules/test.yml", "groups:\n", "# Every rule moves down.\ngroups:\n")
    bench.replace("rules/test.yml", "> 85", "> 86")
    run = drill(XID)
    reuse = run.summary["reuse"]

    assert 0 < reuse["evaluations_reused"] < reuse["evaluations"]
    assert reuse["replays"] == reuse["replays_reused"]
    assert results(run) == results(drill(XID, "--drill-no-cache")) != cold


@pytest.mark.parametrize(
    "what", [pytest.param(each, marks=[] if each in QUICK else pytest.mark.slow) for each in BREAKING]
)
def test_an_edit_that_breaks_the_monitoring_is_seen_through_a_full_cache(bench, cold, drill, what):
    bench.replace(*BREAKING[what])
    run = drill(XID)

    assert run.summary["verdict"] == "rejected"
    assert results(run) == results(drill(XID, "--drill-no-cache"))


def test_another_day_reuses_nothing(bench, cold, drill):
    bench.as_of = date(2031, 3, 3)

    assert "reuse" not in drill(XID).summary


def in_the_database(statement):
    def damage(file):
        with closing(sqlite3.connect(file)) as database, database:
            assert database.execute(statement).rowcount > 0

    return damage


DAMAGE = {
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:5000]),
    "not a database": lambda file: file.write_text("Tuesday" * 1000),
    "entries cut short": in_the_database("UPDATE Cache SET value = substr(value, 1, length(value) - 1)"),
    "one answer for all": in_the_database("UPDATE Cache SET value = (SELECT min(value) FROM Cache)"),
}


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_cache_is_a_miss_and_mends_itself(cold, drill, cache, how):
    DAMAGE[how](cache / "results/cache.db")
    run = drill(XID)

    assert results(run) == cold
    assert run.summary.get("reuse", {}).get("evaluations_reused", 0) <= 1
    assert drill(XID).summary["reuse"]["replays_reused"] > 0


def test_a_cache_that_cannot_be_written_is_done_without(cold, drill, cache):
    shutil.rmtree(cache)
    cache.write_text("a file")

    assert results(drill(XID)) == cold
    assert cache.read_text() == "a file"


@pytest.mark.parametrize(
    "recipe",
    [pytest.param(each, marks=[] if each.stem in QUICK_DEFECTS else pytest.mark.slow) for each in DEFECTS],
    ids=stem,
)
def test_a_planted_defect_gives_the_same_results_after_its_twin_has_filled_the_cache(bench, drill, recipe):
    bench.use_shipped_features()
    scenarios = [f"features/{FEATURE_OF[title]}::{title}" for title in DEFECTS[recipe]["scenarios"]]
    for is_repaired in (True, False):
        shutil.rmtree(bench.path("."))
        PLANT["plant"](recipe, bench.path("."), repaired=is_repaired)
        run = drill(*scenarios)
        assert run.status == (not is_repaired), run.output

    assert results(run) == results(bench.run(*scenarios))
