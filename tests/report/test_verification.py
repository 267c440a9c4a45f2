"""However a run folder is edited, and its manifest with it, neither `report` nor `diff` takes the edit for the run."""

import base64
import hashlib
import json
import re
import shutil

import pytest
from bench import ROOT, Bench, Outcome

from reports import assert_all_reports_agree, pagedrill

STORED = ROOT / "tests/stored"


@pytest.fixture(scope="module")
def rejected(tmp_path_factory, tools):
    bench = Bench(tmp_path_factory.mktemp("rejected"))
    bench.replace("rules/fabric.yml", "for: 2m", "for: 11m")
    return bench.run("features/fabric.feature").folder


@pytest.fixture(params=["sealed", "unsealed"])
def original(request, rejected):
    return rejected if request.param == "sealed" else STORED / "rejected-1"


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def relist(folder, name, listed=True):
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["sha256"].pop(name, None)
    if listed:
        manifest["sha256"][name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))


def edit(folder, pattern, old, new, listed=True):
    file = min(folder.glob(pattern))
    text, changes = re.subn(old, new, file.read_text(), count=1)
    assert changes
    file.write_text(text)
    relist(folder, name := file.relative_to(folder).as_posix(), listed)
    return name


def refusal(folder):
    checked, rebuilt = pagedrill("report", folder, "--check"), pagedrill("report", folder, "--no-allure")
    assert (checked.exit_code, rebuilt.exit_code, checked.stdout + rebuilt.stdout) == (1, 1, "")
    return checked.stderr


def test_an_untouched_folder_checks_before_and_after_it_is_rebuilt(folder):
    for options in (["--check"], ["--no-allure"], ["--check"]):
        done = pagedrill("report", folder, *options)
        assert (done.exit_code, done.stderr, "REJECTED" in done.stdout) == (0, "", True)


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("summary.json", '"rejected"', '"accepted"'),
        ("summary.json", '"verdict": "rejected"', '"verdict": "accepted", "verdict": "rejected"'),
        ("summary.json", r'  "doubts": \[\],\n', ""),
        ("summary.json", '"time_to_page_s": 690', '"time_to_page_s": 69'),
        ("acceptance.html", ">Rejected<", ">Accepted<"),
        ("acceptance.html", "<strong>rejected</strong>", "<strong>accepted</strong>"),
        ("acceptance.html", "Slowest: 1", "Slowest: "),
        ("acceptance.html", "cell fail", "cell pass"),
        ("acceptance.html", "<li>(No export of silences|The addresses in).*?</li>", ""),
        ("acceptance.html", 'id="verdict"', 'id="verdict" hidden'),
        ("acceptance.html", r"\.bad \{", ".fail { display: none } .bad {"),
        ("acceptance.html", "</html>", "</html><p>Accepted</p>"),
        ("acceptance.html", '(id="fingerprint">)', r"\g<1>0"),
        ("junit.xml", 'failures="1"', 'failures="0"'),
        ("metrics.prom", r"(pagedrill_run_succeeded\{.*) 0.0", r"\1 1.0"),
        ("allure-results/*-result.json", '"status": "failed"', '"status": "passed"'),
        ("allure-results/*-result.json", '"status": "failed"', '"status": "passed", "status": "failed"'),
        ("allure-results/*.txt", "^", "Accepted. "),
        ("allure-results/environment.properties", "rejected", "accepted"),
    ],
)
def test_an_edited_report_is_found_though_the_manifest_vouches_for_it(folder, pattern, old, new):
    name = edit(folder, pattern, old, new)

    assert f"{name} does not say what run.json does" in refusal(folder)


@pytest.mark.parametrize("listed", [True, False])
def test_diff_reads_the_record_and_says_that_the_summary_was_changed(original, folder, listed):
    edit(folder, "summary.json", '"rejected"', '"accepted"', listed)

    assert "summary.json does not say what run.json does" in refusal(folder)
    for named in (folder, folder / "summary.json"):
        done = pagedrill("diff", original, named)
        assert (done.exit_code, "still rejected" in done.stdout, "summary.json: it " in done.stderr) == (2, True, True)
    (folder / "manifest.json").unlink()
    assert pagedrill("diff", original, folder).exit_code == 2
    (folder / "run.json").unlink()
    assert "run.json: cannot be read" in pagedrill("diff", original, folder).stderr
    shutil.rmtree(folder / "histories")
    assert "not everything in it passed" in pagedrill("diff", original, folder).stderr


def test_a_summary_that_was_kept_alone_is_compared_and_said_to_be_unchecked(original, tmp_path):
    done = pagedrill("diff", shutil.copy(original / "summary.json", tmp_path), original)

    assert (done.exit_code, "still rejected" in done.stdout, "could not be checked" in done.stderr) == (0, True, True)


@pytest.mark.parametrize("name", ["allure-results/.x-result.json", "histories/x.json", "approved.html"])
def test_a_planted_file_is_found_though_the_manifest_lists_it(folder, name):
    (folder / name).write_text("{}")
    relist(folder, name)

    assert f"{name} is no file of this run" in refusal(folder)


def test_a_result_that_is_deleted_with_its_line_is_missed_and_made_again(folder):
    (file := min(folder.glob("allure-results/*-result.json"))).unlink()
    relist(folder, f"allure-results/{file.name}", listed=False)

    assert f"{file.name} is missing" in pagedrill("report", folder, "--check").stderr
    assert pagedrill("report", folder, "--no-allure").exit_code == 0 and file.exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"verdict": "accepted"}, "its clauses and doubts make it rejected"),
        ({"verdict": "accepted", "partial": False, "left_out": [], "clauses": []}, "clause 2.1 has no verdict"),
        ({"verdict": "accepted", "partial": False, "left_out": []}, "clause 3.1 does not follow"),
    ],
)
def test_a_record_whose_verdicts_do_not_follow_from_its_checks_is_refused(original, folder, changes, cause):
    record = json.loads((folder / "run.json").read_text())
    if "partial" in changes:
        record["clauses"] = [clause | {"verdict": "pass"} for clause in record["clauses"]]
    (folder / "run.json").write_text(json.dumps(record | changes))
    relist(folder, "run.json")

    assert cause in refusal(folder) and cause in pagedrill("diff", original, folder).stderr


def test_the_reports_of_another_run_do_not_pass_for_this_ones(rejected, tmp_path):
    folder = shutil.copytree(rejected, tmp_path / "run")
    shutil.copy(STORED / "rejected-1/acceptance.html", folder)
    relist(folder, "acceptance.html")

    assert "acceptance.html does not say what run.json does" in refusal(folder)


def test_a_sealed_report_still_checks_and_stays_when_pagedrill_would_write_it_otherwise(
    rejected, tmp_path, monkeypatch
):
    folder = shutil.copytree(rejected, tmp_path / "run")
    monkeypatch.setattr(
        "pagedrill.report.storage.run_folder.acceptance_html", lambda run, fingerprint: b"a later layout"
    )

    assert [pagedrill("report", folder, option).exit_code for option in ("--no-allure", "--check")] == [0, 0]
    assert (folder / "acceptance.html").read_bytes() == (rejected / "acceptance.html").read_bytes()


def test_an_edited_allure_page_is_found(rejected, tmp_path):
    folder = shutil.copytree(rejected, tmp_path / "run")
    built = pagedrill("report", folder)
    if not (page := folder / "allure-report.html").exists():
        assert "cannot be checked" not in built.stderr
        pytest.skip(built.stderr)
    assert pagedrill("report", folder, "--check").exit_code == 0
    whole = page.read_text()

    def turned_green(match):
        return match[1] + base64.b64encode(base64.b64decode(match[2]).replace(b'"failed"', b'"passed"')).decode()

    parts = [
        rf"""(\bd\(["']{name}["'],\s*["'])([\w+/=]*)"""
        for name in (r"data/test-[\w/-]+\.json", r"\w+/(?:tree|suites)\.json")
    ]
    for forged in (whole.replace("REJECTED", "ACCEPTED"), *(re.sub(part, turned_green, whole) for part in parts)):
        assert forged != whole
        page.write_text(forged)
        relist(folder, page.name)
        assert "allure-report.html does not say what run.json does" in refusal(folder)


def test_a_part_that_was_stored_as_accepted_still_checks_and_is_shown_as_incomplete(tmp_path):
    folder = shutil.copytree(STORED / "accepted-part-1", tmp_path / "run")
    for options in (["--check"], ["--no-allure"], ["--check"]):
        done = pagedrill("report", folder, *options)
        assert (done.exit_code, "INCOMPLETE" in done.stdout, "only a part" in done.stderr) == (0, True, True)
    run = Outcome(0, "", folder)

    assert (run.summary["verdict"], run.summary["as_of"]) == ("incomplete", None)
    assert (folder / "run.json").read_bytes() == (STORED / "accepted-part-1/run.json").read_bytes()
    assert_all_reports_agree(run)
    done = pagedrill("diff", STORED / "accepted-part-1", folder)
    assert (done.exit_code, "still incomplete" in done.stdout) == (0, True)
