"""Have the real generator make one page of a run, and see to it that the page contacts nothing."""

import json
import re
import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pagedrill.binaries.allure import run_allure
from pagedrill.binaries.programs import Program, Unusable
from pagedrill.model.run.results import Run
from pagedrill.report.allure.allure_results import CATEGORIES, STATUS, allure_results, identity, milliseconds
from pagedrill.report.allure.packed import shows
from pagedrill.report.cases import printable
from pagedrill.report.stored_summary import Summary

_CHARTS = [
    {"type": "currentStatus", "title": "This run"},
    {"type": "statusDynamics", "title": "Trend across runs"},
]
_POLICY = (
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'none'\">"
)
# Allure starts before its data is read. If a busy browser gets there first, it looks for files and spins for good.
_WAIT_FOR_DATA = "<script>window.allureReportData = {}</script>"
_ANALYTICS = re.compile(
    r"<script[^>]*\ssrc=\"https://www\.googletagmanager\.com/[^>]*>\s*</script>"
    r"|<script>\s*window\.dataLayer\b.*?</script>",
    re.DOTALL,
)
_OUTSIDE = re.compile(r"<(?:script|link|img|iframe)\b[^>]*\s(?:src|href)=[\"']?(?:https?:)?//", re.IGNORECASE)


def allure_page(generator: Program, run: Run, earlier: Sequence[Summary]) -> bytes:
    """It works in a folder of its own, so that no `allurerc` or stray result that lies nearby is read."""
    name = printable(f"{run.verdict.upper()}: {run.subject}")
    with tempfile.TemporaryDirectory(prefix="pagedrill-") as scratch:
        folder = Path(scratch)
        (folder / "results").mkdir()
        for file, data in allure_results(run).items():
            (folder / "results" / file).write_bytes(data)
        try:
            _generate(generator.path, folder, name, earlier)
            page = offline(next((folder / "report").rglob("index.html")).read_text(encoding="utf-8")).encode()
        except (OSError, StopIteration, LookupError, ValueError):
            raise Unusable("Allure did not write what it should") from None
    if not shows(page, run):
        raise Unusable("this version of Allure makes a page that cannot be checked against the run")
    return page


def _generate(program: Path, folder: Path, name: str, earlier: Sequence[Summary]) -> None:
    history = folder / "history.jsonl"
    if earlier:
        run_allure(program, ["history", "results", "--history-path", history.name], folder)
        current = json.loads(history.read_bytes().splitlines()[-1])
        history.write_text("".join(_history_line(run, current) for run in earlier), encoding="utf-8")
    options = {"singleFile": True, "groupBy": ["epic", "feature"], "sections": ["charts"], "charts": _CHARTS}
    config = {
        "name": name,
        "output": "report",
        "historyPath": history.name,
        "hideLabels": ["parentSuite", "suite"],
        "categories": CATEGORIES,
        "plugins": {"awesome": {"options": {**options, "reportName": name, "reportLanguage": "en"}}},
    }
    (folder / "allurerc.json").write_text(json.dumps(config), encoding="utf-8")
    run_allure(program, ["generate", "results", "--config", "allurerc.json"], folder)


def _history_line(run: Summary, current: dict[str, Any]) -> str:
    """An earlier run, for the trend. Allure makes its own ids, so they come from its line for the `current` run."""
    known = {result["fullName"]: result for result in current["testResults"].values()}
    began, results = milliseconds(run.started_at.timestamp()), {}
    for scenario in run.scenarios:
        result = known.get(scenario.id, {"historyId": identity(scenario.id), "labels": [], "url": ""})
        results[result["historyId"]] = result | {
            "id": identity(f"{began} {scenario.id}"),
            "name": scenario.title,
            "status": STATUS[scenario.verdict],
            "message": scenario.headline if scenario.code else "",
            "trace": "",
            **{"start": began, "stop": began, "duration": 0},
        }
    point = {"uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, str(began))), "name": f"{run.started_at:%Y-%m-%d %H:%M}"}
    return json.dumps(current | point | {"timestamp": began, "testResults": results}) + "\n"


def offline(page: str) -> str:
    """Allure embeds Google Analytics, and cannot be told not to."""
    page = _ANALYTICS.sub("", page)
    page, heads = re.subn(r"<head>(\s*<meta charset[^>]*>)?", rf"\g<0>{_POLICY}{_WAIT_FOR_DATA}", page, count=1)
    if not heads or _OUTSIDE.search(page):
        raise Unusable("this version of Allure makes a page that would contact another site")
    return page
