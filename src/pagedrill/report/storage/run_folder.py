"""The folder that a run writes. It is always new: results left by an earlier run would be read as this one's."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from pagedrill.files.digests import digest
from pagedrill.model.errors import DrillError
from pagedrill.model.run.results import Run
from pagedrill.report.acceptance.acceptance_page import acceptance_html
from pagedrill.report.allure.allure_results import allure_results
from pagedrill.report.junit import junit_xml
from pagedrill.report.metrics import metrics_text
from pagedrill.report.storage.manifest import MANIFEST, manifest_of, read_manifest
from pagedrill.report.storage.record import RECORD, record_files, with_seal
from pagedrill.report.storage.seal import BLANK, stamped
from pagedrill.report.summary import SUMMARY, summary_json

ACCEPTANCE = "acceptance.html"
METRICS = "metrics.prom"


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
    """It replaces what the same run wrote as it began. The record goes first, as all else can be made again."""
    record = record_files(run)
    earlier = read_manifest(folder) if (folder / MANIFEST).exists() else {}
    write_files(folder, record, kept=earlier)
    reports = reports_of(run, BLANK)
    sealed = with_seal(record[RECORD], {name: digest(data) for name, data in reports.items()})
    fingerprint = digest(sealed)
    files = {RECORD: sealed} | {name: stamped(data, fingerprint) for name, data in reports.items()}
    write_files(folder, files, kept={name: digest(data) for name, data in record.items()}, outdated=earlier)


def reports_of(run: Run, fingerprint: str) -> dict[str, bytes]:
    """Those with the run's verdict come last, so that it never stands beside files that are missing."""
    return {
        **{f"allure-results/{name}": data for name, data in allure_results(run).items()},
        "junit.xml": junit_xml(run),
        METRICS: metrics_text(run),
        ACCEPTANCE: acceptance_html(run, fingerprint),
        SUMMARY: summary_json(run),
    }


def write_files(folder: Path, files: dict[str, bytes], kept: dict[str, str], outdated: Iterable[str] = ()) -> None:
    """Write them, and a manifest that lists them beside the digests that are `kept`."""
    digests = kept | {name: digest(data) for name, data in files.items()}
    try:
        for name, data in files.items():
            _write_whole(folder / name, data)
        for name in set(outdated) - digests.keys():
            (folder / name).unlink(missing_ok=True)
        _write_whole(folder / MANIFEST, manifest_of(digests))
    except OSError as error:
        raise DrillError(f"cannot write the results to {folder}: {error.strerror}") from None


def _write_whole(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
