"""The folder that a run writes. It is always new: results left by an earlier run would be read as this one's."""

import hashlib
import json
import re
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from pagedrill.model.errors import DrillError
from pagedrill.model.results import Run, ScenarioResult
from pagedrill.report.allure import write_allure_results
from pagedrill.report.junit import junit_xml
from pagedrill.report.metrics import metrics_text

FORMAT = 1


def create_run_folder(chosen: Path | None, reports: Path) -> Path:
    try:
        if chosen:
            if chosen.exists() and (not chosen.is_dir() or any(chosen.iterdir())):
                raise DrillError(f"--drill-out must be a new or empty folder, and {chosen} is not")
            chosen.mkdir(parents=True, exist_ok=True)
            return chosen
        reports.mkdir(parents=True, exist_ok=True)
        return _new_folder(reports, datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ"))
    except OSError as error:
        raise DrillError(f"cannot create the run folder in {chosen or reports}: {error.strerror}") from None


def _new_folder(parent: Path, stamp: str) -> Path:
    attempts = count(2)
    folder = parent / stamp
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = parent / f"{stamp}-{next(attempts)}"
        else:
            return folder


def write_run(run: Run, folder: Path) -> None:
    """The summary goes last, so that its verdict never stands beside files that are missing."""
    for scenario in run.scenarios:
        if scenario.history:
            content = {"format": FORMAT, "scenario": scenario.plan.id, **asdict(scenario.history)}
            _write_json(folder / _history_file(scenario), content)
    (folder / "junit.xml").write_bytes(junit_xml(run))
    write_allure_results(run, folder / "allure-results")
    (folder / "metrics.prom").write_bytes(metrics_text(run, datetime.now(UTC).timestamp()))
    write_summary(run, folder)


def write_summary(run: Run, folder: Path) -> None:
    summary = {
        "format": FORMAT,
        "subject": run.subject,
        "verdict": run.verdict,
        "target": run.target,
        "contract": run.contract,
        "partial": run.partial,
        "wall_s": round(run.wall_s, 1),
        "simulated_s": _number(run.simulated_s),
        "clauses": [
            {
                "id": clause.id,
                "verdict": clause.verdict,
                "promise": clause.promise,
                "messages": [finding.message for finding in clause.findings],
            }
            for clause in run.clauses
        ],
        "scenarios": [_scenario(scenario) for scenario in run.scenarios],
        "doubts": run.doubts,
        "untested": run.untested,
        "gaps": run.gaps,
        "assumptions": run.assumptions,
        "tools": run.tools,
    }
    _write_json(folder / "summary.json", summary)


def _scenario(scenario: ScenarioResult) -> dict[str, object]:
    history = scenario.history
    margins = [check.finding.margin for check in scenario.checks if check.finding.margin is not None]
    return {
        "id": scenario.plan.id,
        "title": scenario.plan.title,
        "faults": scenario.faults,
        "clauses": scenario.clauses,
        "verdict": scenario.verdict,
        "code": scenario.finding.code,
        "message": scenario.finding.message,
        "remedy": scenario.finding.remedy or None,
        "time_to_page_s": _number(scenario.time_to_page),
        "margin_s": _number(min(margins, default=None)),
        "checks": [
            {
                "clause": check.clause,
                "term": check.term,
                "verdict": check.finding.verdict,
                "code": check.finding.code,
                "message": check.finding.message,
            }
            for check in scenario.checks
        ],
        "evidence": history
        and {
            "target": history.target,
            "injection": [injection.method for injection in history.injections],
            "last_hop": history.last_hop,
            "phase_slack_s": _number(history.slack),
            "assumptions": history.assumptions,
            "history": _history_file(scenario),
        },
    }


def _number(seconds: float | None) -> float | None:
    if seconds is None:
        return None
    return int(seconds) if seconds == int(seconds) else round(seconds, 3)


def _history_file(scenario: ScenarioResult) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", scenario.plan.title.lower()).strip("-")[:60]
    return f"histories/{words}-{hashlib.sha256(scenario.plan.id.encode()).hexdigest()[:8]}.json"


def _write_json(path: Path, content: object) -> None:
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    draft.replace(path)
