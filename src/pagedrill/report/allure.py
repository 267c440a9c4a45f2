"""allure-results, written from the same records as the summary so that the two cannot disagree."""

import hashlib
import html
import json
import time
import uuid
from pathlib import Path

from pagedrill.model.catalogue import DOMAINS
from pagedrill.model.durations import spoken
from pagedrill.model.results import Run, ScenarioResult, StepResult
from pagedrill.report.cases import cases, explanation, headline

_STATUS = {
    "pass": "passed",
    "fail": "failed",
    "inconclusive": "broken",
    "not_shown": "skipped",
    "out_of_scope": "skipped",
}


def write_allure_results(run: Run, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for scenario in cases(run):
        name = str(uuid.uuid4())
        result = {"uuid": name, **_result(run, scenario), "attachments": []}
        if delivered := _delivered(scenario):
            (folder / f"{name}-attachment.txt").write_text(delivered, encoding="utf-8")
            result["attachments"] = [
                {"name": "Notifications", "type": "text/plain", "source": f"{name}-attachment.txt"}
            ]
        (folder / f"{name}-result.json").write_text(json.dumps(result), encoding="utf-8")
    environment = {"subject": run.subject, "verdict": run.verdict, "target": run.target, **run.tools}
    lines = [f"{key}={json.dumps(value)[1:-1]}\n" for key, value in environment.items()]
    (folder / "environment.properties").write_text("".join(lines), encoding="utf-8")


def _milliseconds(moment: float) -> int:
    return round(moment * 1000)


def _result(run: Run, scenario: ScenarioResult) -> dict[str, object]:
    plan, steps = scenario.plan, scenario.steps
    identity = hashlib.sha256(plan.id.encode()).hexdigest()
    labels = [("parentSuite", run.subject), ("suite", plan.feature), ("feature", plan.feature)]
    labels += [("epic", DOMAINS[fault]) for fault in scenario.faults if fault in DOMAINS]
    labels += [("story", f"Clause {clause}") for clause in scenario.clauses] + [("tag", tag) for tag in plan.tags]
    return {
        "historyId": identity,
        "testCaseId": identity,
        "name": plan.title,
        "fullName": plan.id,
        "status": _STATUS[scenario.verdict],
        "statusDetails": {"message": headline(scenario.finding)} if scenario.verdict != "pass" else {},
        # Given as HTML because Allure would read a plain description as Markdown.
        "descriptionHtml": "".join(f"<p>{html.escape(line)}</p>" for line in explanation(scenario).split("\n")),
        "stage": "finished",
        "start": _milliseconds(steps[0].started if steps else time.time()),
        "stop": _milliseconds(steps[-1].stopped if steps else time.time()),
        "labels": [{"name": name, "value": value} for name, value in labels],
        "steps": [*map(_step, steps), *({"name": text, "status": "skipped"} for text in plan.steps[len(steps) :])],
    }


def _step(step: StepResult) -> dict[str, object]:
    findings = dict.fromkeys(check.finding for check in step.checks)
    return {
        "name": step.text,
        "status": _STATUS[step.verdict],
        "statusDetails": {"message": "\n".join(map(headline, findings))} if findings else {},
        "start": _milliseconds(step.started),
        "stop": _milliseconds(step.stopped),
    }


def _delivered(scenario: ScenarioResult) -> str:
    return "\n\n".join(
        f"--- {delivery.receiver} ({delivery.integration}), {spoken(delivery.at)} after injection\n{delivery.text}"
        for delivery in (scenario.history.deliveries if scenario.history else ())
    )
