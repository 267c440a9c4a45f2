"""Have the real generator make one page of a run, and see to it that the page contacts nothing."""

import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pagedrill.binaries.allure import run_allure
from pagedrill.binaries.programs import Program, Unusable
from pagedrill.model.run.results import Run
from pagedrill.report.allure import trend
from pagedrill.report.allure.allure_results import CATEGORIES, allure_results
from pagedrill.report.allure.packed import shows
from pagedrill.report.cases import printable
from pagedrill.report.storage.stored_runs import Summary

_CHARTS = [
    {"type": "currentStatus", "title": "This run"},
    {"type": "statusDynamics", "title": "Trend across runs"},
]
_POLICY = (
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'none'\">"
)
# Allure 3 starts before its data is read. If a busy browser gets there first, it looks for files and spins for good.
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
        _write(folder / "results", allure_results(run))
        generate = _with_allure_2 if generator.version < (3,) else _with_allure_3
        try:
            generate(generator.path, folder, name, earlier)
            page = offline(next((folder / "report").rglob("index.html")).read_text(encoding="utf-8")).encode()
        except (OSError, StopIteration, LookupError, ValueError):
            raise Unusable("Allure did not write what it should") from None
    if not shows(page, run):
        raise Unusable("this version of Allure makes a page that cannot be checked against the run")
    return page


def _write(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _with_allure_2(program: Path, folder: Path, name: str, earlier: Sequence[Summary]) -> None:
    _write(folder / "results", trend.history_files(earlier))
    name = re.sub(r"[<>&\"'\\`$]", "", name)  # not every version escapes it
    run_allure(program, ["generate", "results", "--single-file", "--output", "report", "--name", name], folder)


def _with_allure_3(program: Path, folder: Path, name: str, earlier: Sequence[Summary]) -> None:
    history = folder / "history.jsonl"
    if earlier:
        run_allure(program, ["history", "results", "--history-path", history.name], folder)
        current = json.loads(history.read_bytes().splitlines()[-1])
        history.write_text(trend.history_lines(earlier, current), encoding="utf-8")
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


def offline(page: str) -> str:
    """Both generations embed Google Analytics, and the third cannot be told not to."""
    page = _ANALYTICS.sub("", page)
    page, heads = re.subn(r"<head>(\s*<meta charset[^>]*>)?", rf"\g<0>{_POLICY}{_WAIT_FOR_DATA}", page, count=1)
    if not heads or _OUTSIDE.search(page):
        raise Unusable("this version of Allure makes a page that would contact another site")
    return page
