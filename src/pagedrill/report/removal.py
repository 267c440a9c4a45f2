"""Take half-written results out of a run folder. A log or a report that the user sent there stays."""

import shutil
from contextlib import suppress
from pathlib import Path

from pagedrill.report.folder import ACCEPTANCE
from pagedrill.report.manifest import MANIFEST
from pagedrill.report.record import RECORD
from pagedrill.report.summary import SUMMARY


def remove_results(folder: Path) -> None:
    for name in (SUMMARY, ACCEPTANCE, "junit.xml", "metrics.prom", RECORD, MANIFEST):
        with suppress(OSError):
            (folder / name).unlink()
    for name in ("histories", "allure-results"):
        shutil.rmtree(folder / name, ignore_errors=True)
