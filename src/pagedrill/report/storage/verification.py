"""Check that a stored run folder is as the run left it, and make its reports again."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pagedrill.binaries.allure import HOW_TO_GET_IT, locate_allure
from pagedrill.binaries.locate import Say
from pagedrill.binaries.programs import Unusable
from pagedrill.files.digests import digest
from pagedrill.model.errors import DrillError
from pagedrill.model.run.results import Run
from pagedrill.report.allure.allure_page import allure_page, shows
from pagedrill.report.cases import printable
from pagedrill.report.storage.record import (
    ALLURE_PAGE,
    ALLURE_RESULTS,
    MANIFEST,
    RECORD,
    SUBFOLDERS,
    Record,
    is_of_the_record,
    read_bytes,
    read_manifest,
    read_record,
)
from pagedrill.report.storage.run_folder import ACCEPTANCE, is_sealed, reports_of, write_files
from pagedrill.report.storage.stored_runs import runs_in
from pagedrill.report.storage.summary import SUMMARY
from pagedrill.report.storage.unsealed import says_the_same
from pagedrill.report.stored_summary import Summary

_MOVE_IT = "move it away to have it made again"
_LONGEST_TREND = 20


@dataclass(frozen=True)
class Verified:
    """A sound run folder. `reports` are as this version makes them; `sealed` ones are still as the run wrote them."""

    record: Record
    listed: dict[str, str]
    reports: dict[str, bytes]
    sealed: list[str]
    missing: list[str]


def verified(folder: Path, tolerate_lost_reports: bool) -> Verified:
    if not (folder / MANIFEST).is_file():
        cause = "does not exist" if not folder.exists() else f"has no {MANIFEST}, so it cannot be checked or rebuilt"
        raise DrillError(f"{folder} {cause}")
    listed = read_manifest(folder)
    if RECORD not in listed:
        raise DrillError(f"{folder / MANIFEST} does not list {RECORD}")
    _refuse(folder, "manifest", list(_against_the_manifest(folder, listed, tolerate_lost_reports)))

    record, fingerprint = read_record(folder), listed[RECORD]
    reports = reports_of(record.run, fingerprint)
    due = [name for name in reports if not record.seal or name in record.seal]
    names = dict.fromkeys([*due, *listed, *record.histories])
    present = {name: read_bytes(folder / name) for name in names if (folder / name).is_file()}
    seal = record.seal or {}
    sealed = [name for name in seal if name in present and is_sealed(present[name], seal[name], fingerprint)]
    sound = {RECORD, *record.histories, *sealed, *(name for name in reports if present.get(name) == reports[name])}
    others = {name: data for name, data in present.items() if name not in sound}
    missing = sorted(names.keys() - present.keys())
    complaints = list(_against_the_record(others, record, reports, fingerprint))
    complaints += [f"{name} is not in the manifest" for name in present if name in sound and name not in listed]
    if not tolerate_lost_reports:
        complaints += [f"{name} is missing" for name in missing]
    _refuse(folder, "record", complaints)
    return Verified(record, listed, reports, sealed, missing)


def _refuse(folder: Path, what: str, complaints: list[str]) -> None:
    if complaints:
        lines = [f"{folder} no longer matches its {what}, so nothing was built:", *map(printable, complaints)]
        raise DrillError("\n  ".join(lines))


def _against_the_manifest(folder: Path, listed: dict[str, str], tolerate_lost_reports: bool) -> Iterator[str]:
    for name, sha256 in listed.items():
        if not (folder / name).is_file():
            if is_of_the_record(name) or not tolerate_lost_reports:
                yield f"{name} is missing"
        elif digest(read_bytes(folder / name)) != sha256:
            yield f"{name} was changed; {'restore it from a copy' if is_of_the_record(name) else _MOVE_IT}"
    # Other tools read whatever lies in the subfolders, so a file that was added to one counts as a change.
    inside = [file for subfolder in SUBFOLDERS for file in sorted((folder / subfolder).rglob("*"))]
    for file in (*inside, folder / ALLURE_PAGE):
        is_litter = file.name.startswith((".DS_Store", "._")) or file.suffix == ".part"  # of macOS, or a killed run
        if file.is_file() and not is_litter and (name := file.relative_to(folder).as_posix()) not in listed:
            yield f"{name} was added; move it away"


def _against_the_record(
    files: dict[str, bytes], record: Record, reports: dict[str, bytes], fingerprint: str
) -> Iterator[str]:
    if record.correction:
        reports = reports_of(record.as_stored, fingerprint)
    for name, data in files.items():
        if name == ALLURE_PAGE:
            agrees = shows(data, record.run) or shows(data, record.as_stored)
        elif name in reports:
            agrees = record.seal is None and says_the_same(name, data, reports[name], record.as_stored)
        else:
            yield f"{name} is no file of this run; move it away"
            continue
        if not agrees:
            yield f"{name} does not say what {RECORD} does; {_MOVE_IT}"


@dataclass(frozen=True)
class Rebuilt:
    """A stored run, and the pages that its folder now holds."""

    run: Run
    pages: list[Path]


def newest_run(reports: Path) -> Path:
    """By name, which is its time. One that has been damaged must not be passed over for an older one."""
    folders = [file.parent for name in (SUMMARY, MANIFEST) for file in reports.glob(f"[0-9]*/{name}")]
    if not folders:
        raise DrillError(f"there is no run in {reports}/; run `pytest features/`, or name a run folder")
    return max(folders, key=lambda folder: (folder.name[:16], len(folder.name), folder.name))


def rebuild(folder: Path, say: Say, earlier_runs: Path | None = None, with_allure: bool = True) -> Rebuilt:
    """A report that is as the run wrote it stays, as it may have been signed."""
    found = verified(folder, tolerate_lost_reports=True)
    run, listed, missing = found.record.run, found.listed, found.missing
    if found.record.correction:
        say(found.record.correction)
    if missing:
        others = f" and {len(missing) - 1} more" if missing[1:] else ""
        say(printable(f"missing from the folder: {missing[0]}{others}"))
    files = {name: data for name, data in found.reports.items() if name not in found.sealed}
    try:
        if with_allure:
            earlier = _earlier(run, earlier_runs or folder.resolve().parent)
            files = {ALLURE_PAGE: allure_page(locate_allure(say), run, earlier), **files}
    except Unusable as error:
        say(f"the Allure report was not built: {error}.\n{HOW_TO_GET_IT}")
    lasting = [name for name in listed if is_of_the_record(name) or (name == ALLURE_PAGE and name not in missing)]
    lasting += found.sealed
    outdated = [name for name in listed if name.startswith(f"{ALLURE_RESULTS}/")]
    write_files(folder, files, {name: listed[name] for name in lasting}, outdated)
    return Rebuilt(run, [folder / name for name in (ACCEPTANCE, ALLURE_PAGE) if name in files or name in found.sealed])


def _earlier(run: Run, parent: Path) -> list[Summary]:
    alike = [other for other in runs_in(parent) if (other.subject, other.target) == (run.subject, run.target)]
    return [other for other in alike if other.started_at < run.metadata.started][-_LONGEST_TREND:]
