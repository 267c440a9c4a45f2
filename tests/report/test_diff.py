"""`pagedrill diff` finds each way in which a night can be worse than the one before."""

import json
import shutil

import pytest

from reports import pagedrill


def test_real_runs_before_and_after_a_change_to_the_rules(bench):
    bench.as_of = None
    old = shutil.copytree(bench.run("features/", "-m", "tabletop").folder, bench.folder / "old")
    bench.replace("rules/fabric.yml", "for: 2m", "for: 4m")
    bench.replace("rules/gpu.yml", "          ) > 0", "          ) > 1000")
    new = bench.run("features/", "-m", "tabletop").folder
    same, worse, better = (pagedrill("diff", *pair) for pair in ((old, old), (old, new), (new, old)))

    assert (same.exit_code, same.stdout) == (0, "reference: no regression (still incomplete)\n")
    assert worse.exit_code == 1
    assert "Newly failing (1):\n  A GPU reports a fatal XID: never_true: GpuFatalXid (gpu.yml:7)" in worse.stdout
    assert (
        "Slower to page (1):\n  A link's bit error rate climbs while the link stays up: 2m30s to 4m30s" in worse.stdout
    )
    assert "Changed inputs (2):\n  rules/fabric.yml; rules/gpu.yml: changed (monitoring)" in worse.stdout
    assert better.exit_code == 0 and "Repaired (1):\n  A GPU reports a fatal XID: was never_true" in better.stdout

    (new / "summary.json").write_bytes((old / "summary.json").read_bytes())
    forged = pagedrill("diff", old, new)
    assert forged.exit_code == 2 and "no longer matches manifest.json" in forged.stderr


def test_two_nights_that_showed_nothing_are_not_a_success(bench):
    blank = bench.run("features/", "-m", "gpu_lost").folder
    done = pagedrill("diff", blank, blank)

    assert done.exit_code == 1 and "Nothing was shown (6)" in done.stdout


def scenario(verdict="pass", took=60, failing=(), title="One", **more):
    own = {"message": "It broke.", "fault": None, "took_s": took, "share": 1, **more}
    checks = [{"clause": "1", "term": term, "verdict": "fail", "code": term, **own} for term in failing]
    code = failing[0] if failing else None
    fields = {"verdict": verdict, "code": code, "message": "It broke.", "time_to_page_s": took, "checks": checks}
    return {"id": title, "title": title, **fields}


@pytest.fixture
def diff(tmp_path):
    def compare(old, new, *options):
        for name, own in (("old", old), ("new", new)):
            usual = {"format": 1, "subject": "acme", "target": "staging", "verdict": "incomplete", "partial": False}
            usual["started_at"] = "2030-01-01T00:00:00+00:00"
            lists = {"clauses": [], "scenarios": [], "doubts": [], "tools": {}, "inputs": []}
            (tmp_path / name).write_text(json.dumps(usual | lists | (own if "id" not in own else {"scenarios": [own]})))
        return pagedrill("diff", tmp_path / "old", tmp_path / "new", *options)

    return compare


LATE, UNNAMED = scenario("fail", 600, ["late"]), scenario("fail", 60, ["unnamed"])


def swept(uncovered=16, total=32, who="some", classes=2, **more):
    places = {"kind": "gpu", "total": total, "classes": classes, "uncovered": uncovered, "who": who}
    return scenario("fail", 60, ["late"], **{"places": places, "latest_s": 400, "on_time_share": 0.5} | more)


def clause(verdict):
    return {"clauses": [{"id": "2.1", "verdict": verdict}]}


@pytest.mark.parametrize(
    ("old", "new", "status", "says"),
    [
        (scenario(), LATE, 1, "Newly failing"),
        ({}, LATE, 1, "Newly failing"),
        (scenario("inconclusive"), LATE, 1, "Newly failing"),
        (UNNAMED, scenario("fail", 60, ["unnamed", "no_ticket"]), 1, "and now also no_ticket"),
        (LATE, scenario("fail", None, ["late"]), 1, "now nothing comes"),
        (LATE, scenario("fail", 600, ["late"], fault="another"), 1, "and now also late"),
        (scenario("fail", None, ["muted"], share=0.5), scenario("fail", None, ["muted"]), 1, "more of its hours"),
        (LATE, scenario("fail", 600, ["late"], took_s=900), 1, "10m to 15m (late)"),
        (scenario(), scenario("inconclusive", None), 1, "was pass, now inconclusive"),
        (scenario(), scenario("out_of_scope", None), 1, "was pass, now out of scope"),
        (scenario(), {}, 1, "was pass, now not in the run"),
        (LATE, scenario("not_shown", None), 1, "was fail, now not shown"),
        (scenario(), scenario(took=181), 1, "1m to 3m1s"),
        (scenario() | {"latest_time_to_page_s": 90}, scenario() | {"latest_time_to_page_s": 240}, 1, "1m30s to 4m"),
        (swept(), swept(latest_s=600), 1, "6m40s to 10m"),
        (swept(), swept(latest_s=None), 1, "Newly failing"),
        (swept(), swept(on_time_share=0.25), 1, "50% to 25%"),
        (swept(), swept(24), 1, "more places"),
        (swept(), swept(who="others"), 1, "other places"),
        (swept(), swept(32, 64), 0, "Still failing"),
        (swept(classes=3, share=0.333), swept(8, share=0.5, on_time_share=0.75), 0, "Still failing"),
        (scenario("fail", 60, ["late"]), swept(), 0, "Still failing"),
        (clause("pass"), clause("not_shown"), 1, "2.1: pass to not shown"),
        (clause("pass"), {}, 1, "2.1: pass to absent"),
        ({"verdict": "accepted"}, clause("not_shown"), 1, "2.1: absent to not shown"),
        ({}, {"doubts": ["The run did not reach its end."]}, 1, "New doubts"),
        (scenario(), scenario(took=180), 0, "no regression"),
        (LATE, LATE, 0, "Still failing"),
        (LATE, scenario(), 0, "Repaired"),
        (scenario("inconclusive"), scenario(), 0, "Newly passing"),
        ({"tools": {"prometheus": "2.42.0"}}, {"tools": {"prometheus": "3.5.0"}}, 0, "prometheus: 2.42.0 to 3.5.0"),
        ({"target": "rehearsal", "scenarios": [scenario()]}, scenario(took=500), 0, "times are not compared"),
    ],
)
def test_what_counts_as_a_regression(diff, old, new, status, says):
    done = diff(old, new)

    assert (done.exit_code, says in done.stdout) == (status, True), done.stdout


def test_the_tolerance_can_be_set(diff):
    assert [diff(scenario(), scenario(took=90), "--tolerance", text).exit_code for text in ("29s", "30s")] == [1, 0]
    refused = diff(scenario(), scenario(), "--tolerance", "soon")
    assert refused.exit_code == 2 and "'soon' is not a duration" in refused.stderr


def test_a_vendors_text_stays_text_in_markdown(diff):
    title = "<img src=x> [a](http://b.example) *c* @d\n# e\x1b[2J"
    lines = diff({}, scenario("fail", None, ["no_rule"], title), "--markdown").stdout.splitlines()

    assert lines == [
        "## acme: REGRESSION (still incomplete)",
        "",
        "### Newly failing (1)",
        "",
        r"- **\<img src=x\> \[a\](http\://b.example) \*c\* \@d \# e \[2J**: no\_rule: It broke.",
    ]


def test_what_is_not_a_run_is_no_regression_and_no_success(diff, tmp_path):
    broken, missing = diff({}, {"scenarios": [{"verdict": "fine"}]}), pagedrill("diff", tmp_path, tmp_path)

    assert (broken.exit_code, missing.exit_code) == (2, 2)
    assert "at 'scenarios.0.id'" in broken.stderr and "summary.json: cannot be read" in missing.stderr
