"""allure-results, written from the same records as the summary so that the two cannot disagree."""

import hashlib
import html
import json
import uuid
from collections.abc import Iterator

from pagedrill.judge.waivers import waiver_note
from pagedrill.model.faults.catalogue import domain_of
from pagedrill.model.run.results import INCONCLUSIVE, Code, Run, ScenarioResult, StepResult
from pagedrill.report.cases import cases, explanation, headline, printable
from pagedrill.report.scenario_events import stories
from pagedrill.report.timeline.svg import timeline_svg
from pagedrill.report.wording import capitalised

STATUS = {
    "pass": "passed",
    "fail": "failed",
    "inconclusive": "broken",
    "not_shown": "skipped",
    "out_of_scope": "skipped",
}
CATEGORIES = [
    {
        "name": code.value,
        "matchedStatuses": ["broken" if code in INCONCLUSIVE else "failed"],
        "messageRegex": f"^{code}: .*",
    }
    for code in Code
]
_MOST_MESSAGES = 12


def allure_results(run: Run) -> dict[str, bytes]:
    """The files by name. The same run always gives the same bytes."""
    files: dict[str, str] = {}
    for scenario in cases(run):
        name = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{run.metadata.started_at} {scenario.plan.id}"))
        attachments = []
        for number, (title, kind, suffix, content) in enumerate(_attachments(scenario)):
            files[source := f"{name}-{number}-attachment.{suffix}"] = content
            attachments.append({"name": printable(title), "type": kind, "source": source})
        files[f"{name}-result.json"] = json.dumps({"uuid": name, **_result(run, scenario), "attachments": attachments})
    files["categories.json"] = json.dumps(CATEGORIES)
    lines = [f"{key}={json.dumps(value)[1:-1]}\n" for key, value in _environment(run).items()]
    files["environment.properties"] = "".join(lines)
    return {name: content.encode() for name, content in files.items()}


def _environment(run: Run) -> dict[str, str]:
    """Only a few lines: Allure opens on its first result, and would scroll the verdict out of sight to show it."""
    tools = ", ".join(f"{name} {version}" for name, version in run.tools.items() if name != "promtool")
    about = {"subject": run.subject, "verdict": run.verdict, "target": run.target, "tools": tools}
    if run.metadata.another_day:
        about["as_of"] = str(run.metadata.another_day)
    if run.version_mismatches:
        about["vendor"] = ", ".join(f"{name} {version}" for name, version in run.metadata.vendor_versions.items())
    return {key: printable(value) for key, value in about.items()}


def identity(scenario_id: str) -> str:
    return hashlib.sha256(scenario_id.encode()).hexdigest()


def _milliseconds(moment: float) -> int:
    return round(moment * 1000)


def _result(run: Run, scenario: ScenarioResult) -> dict[str, object]:
    plan, steps = scenario.plan, scenario.steps
    domain, clause = _group(run, scenario)
    labels = [("epic", domain), ("feature", clause), ("parentSuite", domain), ("suite", clause)]
    labels += [("tag", tag) for tag in plan.tags]
    notes = [
        f"Clause {c.id}: {note}." for c in run.clauses if c.id in scenario.clauses if (note := waiver_note(run, c))
    ]
    lines = [*explanation(scenario).split("\n"), *notes * (scenario.verdict != "pass")]
    return {
        "historyId": identity(plan.id),
        "testCaseId": identity(plan.id),
        "name": printable(plan.title),
        "fullName": plan.id,
        "status": STATUS[scenario.verdict],
        "statusDetails": {"message": headline(scenario.finding)} if scenario.verdict != "pass" else {},
        # Given as HTML because Allure would read a plain description as Markdown.
        "descriptionHtml": "".join(f"<p>{html.escape(line)}</p>" for line in lines),
        "stage": "finished",
        "start": _milliseconds(steps[0].started if steps else run.metadata.started_at),
        "stop": _milliseconds(steps[-1].stopped if steps else run.metadata.started_at),
        "labels": [{"name": name, "value": printable(value)} for name, value in labels],
        "steps": [*map(_step, steps), *({"name": text, "status": "skipped"} for text in plan.steps[len(steps) :])],
    }


def _group(run: Run, scenario: ScenarioResult) -> tuple[str, str]:
    """Only the domain and the clause that decided it, as Allure would count a scenario once under each."""
    deciding = [check for check in scenario.checks if check.finding == scenario.finding][:1]
    faults = [*(check.fault for check in deciding if check.fault), *scenario.faults]
    domain = domain_of(faults[0]) if faults else scenario.plan.feature
    if not (ids := [*(check.clause for check in deciding), *scenario.clauses]):
        return domain, "No clause"
    clause = run.metadata.contract.clause(ids[0])
    title = f": {clause.title}" if clause and clause.title else ""
    # Its scenarios can all be green while something that it needs was never checked, or failed in another's scenario.
    verdict = next((each.verdict for each in run.clauses if each.id == ids[0]), "pass")
    return domain, f"Clause {ids[0]}{title}" + f" ({verdict.replace('_', ' ')})" * (verdict != "pass")


def _step(step: StepResult) -> dict[str, object]:
    findings = dict.fromkeys(check.finding for check in step.checks)
    return {
        "name": step.text,
        "status": STATUS[step.verdict],
        "statusDetails": {"message": "\n".join(map(headline, findings))} if findings else {},
        "start": _milliseconds(step.started),
        "stop": _milliseconds(step.stopped),
    }


def _attachments(scenario: ScenarioResult) -> Iterator[tuple[str, str, str, str]]:
    for events in stories(scenario):
        yield f"Timeline: {events.caption}", "image/svg+xml", "svg", timeline_svg(events)
        for delivery in events.deliveries[:_MOST_MESSAGES]:
            yield capitalised(events.heading(delivery)), "text/plain", "txt", delivery.text or "(empty)"
