"""Have the real generator make one page of a run, and check that the page shows that run and contacts nothing."""

import base64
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
from pagedrill.report.cases import cases, printable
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
_PACKED = re.compile(rb"""\bd\(["']([^"']+\.json)["'],\s*["']([\w+/=]*)["']\)""")
# A stored run may hold a page by Allure 2, which says "test-cases" and "uid".
_RESULT = re.compile(rb"data/test-(?:results|cases)/")
_TITLE = re.compile(rb'(?:<title>\s*|"reportName"\s*:\s*")([^\s:<"]*)')
_VERDICTS = {b"ACCEPTED", b"REJECTED", b"INCOMPLETE"}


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


def shows(page: bytes, run: Run) -> bool:
    """Whether it has the run's verdict in its title, and each scenario's in the results and in the tree of them.

    No two pages are alike, so no digest can vouch for one. The results that Allure packed into it are read back.
    """
    try:
        files = [(name, base64.b64decode(content)) for name, content in _PACKED.findall(page)]
        results = [json.loads(data) for name, data in files if _RESULT.match(name)]
        shown = sorted((result["fullName"], result["status"]) for result in results if "status" in result)
        statuses = {result.get("id") or result["uid"]: result["status"] for result in results if "status" in result}
        widgets = [data for name, data in files if not _RESULT.match(name) and b"attachments/" not in name]
        nodes: list[dict[str, Any]] = []
        for data in widgets:
            json.loads(data, object_hook=nodes.append)
        leaves = [(node.get("nodeId") or node.get("uid"), node["status"]) for node in nodes if "status" in node]
        in_the_tree = all(statuses.get(id, status) == status for id, status in leaves)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False
    titles = {word for text in (page, *widgets) for word in _TITLE.findall(text)} & _VERDICTS
    due = sorted((case.id, STATUS[case.verdict]) for case in cases(run))
    return titles == {run.verdict.upper().encode()} and shown == due and in_the_tree
