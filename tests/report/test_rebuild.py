"""`pagedrill report` makes the same reports from a stored folder, and none from one that was changed."""

import json
import os
import shutil

import pytest
from bench import ROOT, Outcome

from pagedrill.binaries.allure import locate_allure
from reports import Page, assert_all_reports_agree, pagedrill

STORED = ROOT / "tests/stored/run-1"


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def stored(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "reports/20300101T000000Z")
    assert pagedrill("report", folder, "--no-allure").exit_code == 0
    return folder


def test_every_report_is_made_again_byte_for_byte_from_the_record_alone(bench):
    bench.replace("rules/fabric.yml", "for: 2m", "for: 11m")
    folder = bench.run().folder
    written = contents(folder)
    shutil.rmtree(bench.path("."))
    shutil.rmtree(folder / "allure-results")
    for name in ("acceptance.html", "junit.xml", "metrics.prom", "summary.json"):
        (folder / name).unlink()

    assert "summary.json is missing" in pagedrill("report", folder, "--check").stderr
    done = pagedrill("report", folder, "--no-allure")
    assert (done.exit_code, contents(folder)) == (0, written)
    assert "missing from the folder: acceptance.html" in done.stderr and "reference: REJECTED" in done.stdout


def test_a_run_stored_at_format_1_opens_whole(stored):
    run, page = Outcome(1, "", stored), Page(stored)

    assert_all_reports_agree(run)
    assert run.clauses == {"2.1": "pass", "3.1": "fail", "freshness": "pass"}
    assert page.clause("3.1")["verdict"] == "Fail Waived until 2099-12-31"
    assert {"DCGM_FI_DEV_XID_ERRORS", "30s"} <= set(page.drawn("XID"))
    assert "Attestations" in page.text("statements") and "Frankfurt" in page.text("attestations")


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("run.json", "restore it"),
        ("histories/*", "restore it"),
        ("summary.json", "move it away"),
        ("acceptance.html", "move it away"),
        ("allure-results/*-result.json", "move it away"),
    ],
)
def test_a_changed_file_is_named_and_nothing_is_overwritten(stored, pattern, advice):
    file = min(stored.glob(pattern))
    file.write_text(file.read_text() + " ")
    before = contents(stored)
    done = pagedrill("report", stored, "--no-allure")

    assert (done.exit_code, contents(stored)) == (1, before)
    assert f"{file.relative_to(stored)} was changed; {advice}" in done.stderr


def test_a_lost_history_and_a_planted_result_are_noticed(stored):
    min(stored.glob("histories/*")).unlink()
    (stored / "allure-results/planted-result.json").write_text("{}")
    (stored / "allure-report.html").write_text("")
    (stored / "signed.pdf").write_text("")
    done = pagedrill("report", stored, "--no-allure")

    assert done.exit_code == 1 and ".json is missing" in done.stderr and "planted-result.json was added" in done.stderr
    assert "allure-report.html was added" in done.stderr and "signed.pdf" not in done.stderr


def test_a_history_is_bound_to_the_record_whatever_the_manifest_says(stored):
    manifest = json.loads((stored / "manifest.json").read_text())
    one, other = sorted(name for name in manifest["sha256"] if name.startswith("histories/"))
    shutil.copy(stored / one, stored / other)
    manifest["sha256"][other] = manifest["sha256"][one]
    (stored / "manifest.json").write_text(json.dumps(manifest))

    assert f"{other} is not the history that this run recorded" in pagedrill("report", stored, "--check").stderr


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        (None, "has no manifest.json"),
        ("{\n\n", "manifest.json:3: this is not valid JSON"),
        ("[]", "it has no 'format'"),
        ('{"format": 2}', "reads format 1, not 2"),
        ('{"format": 1, "sha256": {}}', "does not list run.json"),
        ('{"format": 1, "sha256": {"allure-results/../../x": ""}}', "must list files inside the run folder"),
    ],
)
def test_a_bad_manifest_gets_a_clear_error(stored, manifest, complaint):
    (stored / "manifest.json").unlink()
    if manifest:
        (stored / "manifest.json").write_text(manifest)
    done = pagedrill("report", stored, "--no-allure")

    assert done.exit_code == 1 and complaint in done.stderr


def test_with_no_folder_named_the_newest_run_is_taken(stored, monkeypatch):
    monkeypatch.chdir(stored)
    assert "there is no run in reports/" in pagedrill("report").stderr

    monkeypatch.chdir(stored.parent.parent)
    for name in ("20291231T000000Z-3", "20300101T000000Z-10", "20300101T000000Z-2"):
        shutil.copytree(stored, stored.with_name(name))
    assert "reports/20300101T000000Z-10/acceptance.html" in pagedrill("report", "--no-allure").stdout


@pytest.mark.parametrize("script", [None, "echo 2.46.0", "[ $1 = --version ] && echo 3.0.0"], ids=str)
def test_with_no_usable_generator_it_says_how_to_get_one_and_keeps_the_rest(stored, tmp_path, monkeypatch, script):
    (empty := tmp_path / "bin").mkdir()
    if script:
        (empty / "allure").write_text(f"#!/bin/sh\n{script}\n")
        (empty / "allure").chmod(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(empty), "PAGEDRILL_CACHE": str(tmp_path / "cache")})
    before = contents(stored)
    done = pagedrill("report", stored)

    assert (done.exit_code, contents(stored)) == (0, before)
    assert "the Allure report was not built" in done.stderr and "Install Node.js" in done.stderr


@pytest.mark.parametrize("is_named", [False, True])
def test_allure_2_is_passed_over_and_allure_3_is_fetched(tmp_path, monkeypatch, is_named):
    (programs := tmp_path / "bin").mkdir()
    install = 'mkdir -p "$3/node_modules/.bin"; cp "${0%/*}/three" "$3/node_modules/.bin/allure"'
    for name, script in {"allure": "echo 2.46.0", "three": "echo 3.18.0", "npm": install}.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{os.defpath}")
    monkeypatch.setenv("PAGEDRILL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PAGEDRILL_ALLURE", str(programs / "allure") if is_named else "")
    said = []

    assert locate_allure(said.append).version == (3, 18, 0)
    assert "2.46.0" in said[0]
