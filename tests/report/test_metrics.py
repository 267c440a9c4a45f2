"""A run's metrics and the documented alert rules on them, checked by the real promtool."""

import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families
from swept_runs import paged, run_of

from pagedrill.model.run.metadata import RunMetadata
from pagedrill.model.run.results import (
    Check,
    ClauseResult,
    Code,
    Finding,
    Run,
    ScenarioHeading,
    ScenarioResult,
    StepResult,
)
from pagedrill.report.metrics import metrics_text

PAGE = Path(__file__).parents[2] / "docs/nightly.md"
METADATA = RunMetadata(1_799_999_959, {}, 4, 8)


def scenario(id, *findings):
    step = StepResult("paged", 0, checks=[Check("2.1", "gpu_xid", "page", finding) for finding in findings])
    plan = ScenarioHeading(id, id, "GPU", [], [])
    return ScenarioResult(plan, ["gpu_xid"], ["2.1"], findings[-1].verdict, findings[-1], steps=[step])


def run(subject="acme", empty=False):
    scenarios = [
        scenario("late", Finding(None, "", "", 60, 240), Finding(Code.LATE, "", "", 330, -30)),
        scenario("on the dot", Finding(None, "", "", 0, 0)),
        scenario("never", Finding(Code.NO_RULE, "")),
    ]
    clauses = [ClauseResult("2.1", "", "fail", []), ClauseResult("5.1", "", "not_shown", [])]
    parts = ([], []) if empty else (clauses, scenarios)
    return Run(subject, "contract", "staging", "rejected", *parts, [], [], [], {}, 41.5, False, METADATA)


def samples(text):
    return [sample for family in text_string_to_metric_families(text.decode()) for sample in family.samples]


def test_the_values_are_the_runs():
    found = samples(metrics_text(run()))

    def of(name, *labels):
        return {tuple(s.labels[label] for label in labels): s.value for s in found if s.name == f"pagedrill_{name}"}

    assert all((s.labels["subject"], s.labels["target"], s.timestamp) == ("acme", "staging", None) for s in found)
    assert of("run_verdict", "verdict") == {("accepted",): 0, ("rejected",): 1, ("incomplete",): 0}
    assert (of("run_succeeded"), of("run_duration_seconds")) == ({(): 0}, {(): 41.5})
    assert of("run_finished_timestamp_seconds") == {(): 1_800_000_000.5}
    clauses, scenarios = (of(f"{kind}_verdict", kind, "verdict") for kind in ("clause", "scenario"))
    assert [key for key in clauses if clauses[key]] == [("2.1", "fail"), ("5.1", "not_shown")]
    assert [key for key in scenarios if scenarios[key]] == [("late", "fail"), ("on the dot", "pass"), ("never", "fail")]
    assert of("scenario_time_to_page_seconds", "scenario") == {("late",): 330, ("on the dot",): 0}
    assert of("scenario_margin_seconds", "scenario") == {("late",): -30, ("on the dot",): 0}


def test_promtool_accepts_them_whatever_the_names(tools):
    for one in (run('a "quoted"\\\nn\xe4me'), run(empty=True), run_of(paged())):
        command = [tools.promtool.path, "check", "metrics"]
        checked = subprocess.run(command, input=metrics_text(one), capture_output=True, check=False)

        assert (checked.returncode, checked.stderr) == (0, b"")


def test_every_metric_is_documented_and_none_that_does_not_exist():
    documented = re.findall(r"(?m)^\| `(pagedrill_\w+)`", PAGE.read_text() + PAGE.with_name("reports.md").read_text())

    assert set(documented) == {sample.name for sample in samples(metrics_text(run_of(paged())))}


def test_the_documented_rules_fire_on_a_failed_or_missing_drill(tools, tmp_path):
    [rules] = re.findall(r"```yaml\n(groups:.*?)```", PAGE.read_text(), re.DOTALL)
    (tmp_path / "rules.yml").write_text(rules)
    failed, missing = (rule["alert"] for rule in yaml.safe_load(rules)["groups"][0]["rules"])

    def case(text, at, *alerts):
        lines = [line.rpartition(" ") for line in text.decode().splitlines() if line.startswith("pagedrill_run")]
        firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in alerts]
        expr = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "interval": "5m",
            "input_series": [{"series": series, "values": f"{value}+0x400"} for series, _, value in lines],
            "promql_expr_test": [{"expr": expr, "eval_time": at, "exp_samples": firing}],
        }

    rejected = metrics_text(replace(run(), metadata=replace(METADATA, started_at=-41.5)))
    cases = [case(rejected, "2h", failed), case(rejected, "30h", failed, missing), case(b"", "2h", missing)]
    tests = {"rule_files": ["rules.yml"], "evaluation_interval": "5m", "tests": cases}
    (tmp_path / "tests.yml").write_text(json.dumps(tests))
    command = [tools.promtool.path, "test", "rules", "tests.yml"]
    tested = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert tested.returncode == 0, tested.stdout + tested.stderr
