"""A run as the list of test cases that JUnit and Allure both show."""

import re

from pagedrill.model.run.results import Finding, Run, ScenarioHeading, ScenarioResult


def cases(run: Run) -> list[ScenarioResult]:
    """Its scenarios, plus one red case if the run did not succeed and they would all look green without it."""
    if run.succeeded or any(scenario.verdict in ("fail", "inconclusive") for scenario in run.scenarios):
        return list(run.scenarios)
    unshown = [
        f"Clause {clause.id}: {clause.findings[0].message}" for clause in run.clauses if clause.verdict != "pass"
    ]
    plan = ScenarioHeading("verdict", "The run is complete", "Verdict", (), ())
    finding = Finding(None, " ".join([*run.doubts, *unshown]) or "No scenario of the chosen part passed.")
    return [*run.scenarios, ScenarioResult(plan, (), (), "inconclusive", finding)]


def printable(text: str) -> str:
    """A vendor's text must not be able to move the cursor or recolour a verdict, and XML cannot hold such text."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]", " ", text)


def headline(finding: Finding) -> str:
    return printable(f"{finding.code}: {finding.message}" if finding.code else finding.message)


def findings(scenario: ScenarioResult) -> list[Finding]:
    """The one that decided it, then each other that is no pass."""
    return list(dict.fromkeys([scenario.finding, *(check.finding for check in scenario.checks if check.finding.code)]))


def explanation(scenario: ScenarioResult) -> str:
    """The scenario's verdict in words, and what to do about it."""
    return "\n".join(line for each in findings(scenario) for line in (headline(each), printable(each.remedy)) if line)
