"""allure-results, written from the same records as the summary so that the two cannot disagree."""

import hashlib
import html
import json
import uuid
from collections.abc import Iterator

from allure_commons import model2 as allure
from allure_commons.logger import AllureMemoryLogger

from pagedrill.judge.verdicts import waiver_note
from pagedrill.model.faults.catalogue import domain_of
from pagedrill.model.run.results import INCONCLUSIVE, Attachment, Code, Run, ScenarioResult, StepResult
from pagedrill.report.cases import cases, explanation, headline, printable
from pagedrill.report.scenario_events import shown_events
from pagedrill.report.timeline.svg import timeline_svg
from pagedrill.report.wording import capitalised

STATUS = {
    "pass": "passed",
    "fail": "failed",
    "inconclusive": "broken",
    "not_shown": "skipped",
    "out_of_scope": "skipped",
}
CATEGORIES_FILE, ENVIRONMENT_FILE = "categories.json", "environment.properties"
CATEGORIES = [
    {
        "name": code.value,
        "matchedStatuses": ["broken" if code in INCONCLUSIVE else "failed"],
        "messageRegex": f"^{code}: .*",
    }
    for code in Code
]
_MOST_MESSAGES = 12


def allure_results(run: Run, earlier: bytes = b"") -> dict[str, bytes]:
    """The files by name. The same run always gives the same bytes. They will lie beside the `earlier` results."""
    writer = AllureMemoryLogger()
    for scenario in cases(run):
        result = _result(run, scenario)
        if result.testCaseId.encode() in earlier:
            # Allure would take it for a retry, and show only the later result.
            result.parameters.append(allure.Parameter("run", run.metadata.started.isoformat(timespec="milliseconds")))
            result.historyId = identity(result.uuid)
        for number, each in enumerate(_attachments(scenario)):
            source = allure.ATTACHMENT_PATTERN.format(prefix=f"{result.uuid}-{number}", ext=each.extension)
            result.attachments.append(allure.Attachment(printable(each.name), source, each.media_type))
            writer.report_attached_data(each.content, source)
        writer.report_result(result)
    texts = {allure.TEST_CASE_PATTERN.format(prefix=case["uuid"]): json.dumps(case) for case in writer.test_cases}
    texts[CATEGORIES_FILE] = json.dumps(CATEGORIES)
    texts[ENVIRONMENT_FILE] = "".join(f"{key}={json.dumps(value)[1:-1]}\n" for key, value in _environment(run).items())
    return {**writer.attachments, **{name: text.encode() for name, text in texts.items()}}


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


def milliseconds(moment: float) -> int:
    return round(moment * 1000)


def _result(run: Run, scenario: ScenarioResult) -> allure.TestResult:
    plan, steps = scenario.heading, scenario.steps
    domain, clause = _group(run, scenario)
    labels = [("epic", domain), ("feature", clause), ("parentSuite", domain), ("suite", clause)]
    labels += [("tag", tag) for tag in plan.tags]
    lines = explanation(scenario).split("\n")
    if scenario.verdict != "pass":
        own = [each for each in run.clauses if each.id in scenario.clauses]
        lines += [f"Clause {each.id}: {note}." for each in own if (note := waiver_note(run, each))]
    return allure.TestResult(
        uuid=str(uuid.uuid5(uuid.NAMESPACE_OID, f"{run.metadata.started_at} {plan.id}")),
        historyId=identity(plan.id),
        testCaseId=identity(plan.id),
        name=printable(plan.title),
        fullName=plan.id,
        status=STATUS[scenario.verdict],
        statusDetails=allure.StatusDetails(message=headline(scenario.finding)) if scenario.verdict != "pass" else None,
        # Given as HTML because Allure would read a plain description as Markdown.
        descriptionHtml="".join(f"<p>{html.escape(line)}</p>" for line in lines),
        stage="finished",
        start=milliseconds(steps[0].started if steps else run.metadata.started_at),
        stop=milliseconds(steps[-1].stopped if steps else run.metadata.started_at),
        labels=[allure.Label(name, printable(value)) for name, value in labels],
        steps=[*map(_step, steps), *(allure.TestStepResult(text, "skipped") for text in plan.steps[len(steps) :])],
    )


def _group(run: Run, scenario: ScenarioResult) -> tuple[str, str]:
    """Only the domain and the clause that decided it, as Allure would count a scenario once under each."""
    deciding = [check for check in scenario.checks if check.finding == scenario.finding][:1]
    faults = [*(check.fault for check in deciding if check.fault), *scenario.faults]
    domain = domain_of(faults[0]) if faults else scenario.heading.feature
    if not (ids := [*(check.clause for check in deciding), *scenario.clauses]):
        return domain, "No clause"
    clause = run.metadata.contract.clause(ids[0])
    title = f": {clause.title}" if clause and clause.title else ""
    # Its scenarios can all be green while something that it needs was never checked, or failed in another's scenario.
    verdict = next((each.verdict for each in run.clauses if each.id == ids[0]), "pass")
    return domain, f"Clause {ids[0]}{title}" + ("" if verdict == "pass" else f" ({verdict.replace('_', ' ')})")


def _step(step: StepResult) -> allure.TestStepResult:
    message = "\n".join(map(headline, dict.fromkeys(check.finding for check in step.checks)))
    details = allure.StatusDetails(message=message) if message else None
    start, stop = milliseconds(step.started), milliseconds(step.stopped)
    return allure.TestStepResult(step.text, STATUS[step.verdict], details, start=start, stop=stop)


def _attachments(scenario: ScenarioResult) -> Iterator[Attachment]:
    for events in shown_events(scenario):
        yield Attachment(f"Timeline: {events.caption}", "image/svg+xml", "svg", timeline_svg(events).encode())
        for delivery in events.deliveries[:_MOST_MESSAGES]:
            text = delivery.text or "(empty)"
            yield Attachment(capitalised(events.heading(delivery)), "text/plain", "txt", text.encode())
    yield from dict.fromkeys(scenario.attachments)  # an injector that is called for each variant repeats itself
