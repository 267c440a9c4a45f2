"""Earlier runs, in the forms in which each generation of Allure keeps its history."""

import json
import uuid
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pagedrill.report.allure.allure_results import STATUS, identity
from pagedrill.report.storage.stored_runs import StoredScenario, Summary

_STATUSES = ("failed", "broken", "skipped", "passed", "unknown")


def _began(run: Summary) -> int:
    return round(run.started_at.timestamp() * 1000)


def _name(run: Summary) -> str:
    return f"{run.started_at:%Y-%m-%d %H:%M}"


def _said(scenario: StoredScenario) -> str:
    return f"{scenario.code}: {scenario.message}" if scenario.code else ""


def history_lines(earlier: Sequence[Summary], current: dict[str, Any]) -> str:
    """For Allure 3. It makes its own ids, so they are taken from the line that it wrote for the current run."""
    known = {result["fullName"]: result for result in current["testResults"].values()}
    lines = []
    for run in earlier:
        results = {}
        for scenario in run.scenarios:
            result = known.get(scenario.id, {"historyId": identity(scenario.id), "labels": [], "url": ""})
            results[result["historyId"]] = result | {
                "id": identity(f"{_began(run)} {scenario.id}"),
                "name": scenario.title,
                "status": STATUS[scenario.verdict],
                "message": _said(scenario),
                "trace": "",
                **{"start": _began(run), "stop": _began(run), "duration": 0},
            }
        point = {"uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, str(_began(run)))), "name": _name(run)}
        lines.append(json.dumps(current | point | {"timestamp": _began(run), "testResults": results}) + "\n")
    return "".join(lines)


def history_files(earlier: Sequence[Summary]) -> dict[str, bytes]:
    """For Allure 2, which wants the newest first."""
    items: dict[str, list[dict[str, Any]]] = {}
    trend = []
    for number, run in reversed(list(enumerate(earlier, start=1))):
        statuses = [STATUS[scenario.verdict] for scenario in run.scenarios]
        trend.append({"buildOrder": number, "reportName": _name(run), "data": _statistic(statuses)})
        for scenario, status in zip(run.scenarios, statuses, strict=True):
            time = {"start": _began(run), "stop": _began(run), "duration": 0}
            item = {"uid": f"{number}", "status": status, "statusDetails": _said(scenario), "time": time}
            items.setdefault(identity(scenario.id), []).append(item)
    history = {key: {"statistic": _statistic([i["status"] for i in own]), "items": own} for key, own in items.items()}
    files = {
        "history/history.json": history,
        "history/history-trend.json": trend,
        "executor.json": {"name": "pagedrill", "buildOrder": len(earlier) + 1},
    }
    return {name: json.dumps(content).encode() for name, content in files.items()}


def _statistic(statuses: Sequence[str]) -> dict[str, int]:
    counts = Counter(statuses)
    return {status: counts[status] for status in _STATUSES} | {"total": len(statuses)}
