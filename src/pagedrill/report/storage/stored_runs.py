"""Read back the summary of a stored run, and find the runs that lie in a folder."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from pagedrill.files.digests import digest
from pagedrill.model.errors import DrillError, InputError, Place
from pagedrill.report.storage.record import MANIFEST, RECORD, read_bytes, read_json, read_manifest, read_record
from pagedrill.report.storage.summary import SUMMARY, summary_json
from pagedrill.report.stored_summary import Summary

_REMAKE = "delete it, and run `pagedrill report`"


@dataclass(frozen=True)
class StoredRun:
    """A run's summary, a `remark` for the reader, and any `damage`: how summary.json differs from the record."""

    summary: Summary
    remark: str = ""
    damage: str = ""


def read_stored(path: Path) -> StoredRun:
    """From a run folder, or from a file in one. Only a summary that was kept alone is taken at its word."""
    file = path / SUMMARY if path.is_dir() else path
    folder = file.parent
    if file.name in (SUMMARY, RECORD) and any((folder / name).exists() for name in (RECORD, "histories")):
        return _from_the_record(folder)
    summary = _summary_in(file)
    if file.name == SUMMARY:
        _refuse_unlisted(file)
    if summary.verdict == "accepted":
        verdicts = {each.verdict for each in summary.scenarios} | {each.verdict for each in summary.clauses}
        if summary.doubts or verdicts & {"fail", "inconclusive"} or any(c.verdict != "pass" for c in summary.clauses):
            raise InputError(Place(file, 0), "it was changed: it says accepted, but not everything in it passed")
        if summary.partial:
            summary.verdict = "incomplete"
    return StoredRun(summary, f"{file} has no {RECORD} beside it, so it could not be checked")


def _from_the_record(folder: Path) -> StoredRun:
    _refuse_unlisted(folder / RECORD, "restore it from a copy")
    record, file = read_record(folder, with_histories=False), folder / SUMMARY
    summary, as_stored = (Summary.model_validate_json(summary_json(run)) for run in (record.run, record.as_stored))
    remark = record.correction and f"{folder}: {record.correction}"
    try:
        if file.exists():
            _refuse_unlisted(file)
            if _summary_in(file) not in (summary, as_stored):
                raise InputError(Place(file, 0), f"it does not say what {RECORD} does; {_REMAKE}")
    except InputError as error:
        return StoredRun(summary, remark, str(error))
    return StoredRun(summary, remark)


def _refuse_unlisted(file: Path, advice: str = _REMAKE) -> None:
    if (file.parent / MANIFEST).exists() and digest(read_bytes(file)) != read_manifest(file.parent).get(file.name):
        raise InputError(Place(file, 0), f"it no longer matches {MANIFEST}; {advice}")


def _summary_in(file: Path) -> Summary:
    content = read_json(file)
    try:
        return Summary.model_validate(content)
    except ValidationError as invalid:
        where = ".".join(map(str, invalid.errors()[0]["loc"]))
        raise InputError(Place(file, 0), f"this is not the summary of a run, at '{where}'") from None


def runs_in(parent: Path) -> list[Summary]:
    """Oldest first. A folder that holds no sound run is passed over."""
    runs = []
    with suppress(OSError):
        for folder in sorted(parent.iterdir()):
            with suppress(DrillError, OSError):
                if (folder / SUMMARY).is_file():
                    runs.append(read_stored(folder).summary)
    return sorted(runs, key=lambda run: run.started_at)
