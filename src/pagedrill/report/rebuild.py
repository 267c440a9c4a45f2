"""Make every report again from a stored run folder, provided that the folder is as the run left it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pagedrill.binaries.allure import HOW_TO_GET_IT, locate_allure
from pagedrill.binaries.locate import Say
from pagedrill.binaries.programs import Unusable
from pagedrill.model.errors import DrillError
from pagedrill.model.results import Run
from pagedrill.report.allure.page import allure_page
from pagedrill.report.cases import printable
from pagedrill.report.folder import ACCEPTANCE, reports_of, write_files
from pagedrill.report.manifest import ALLURE_PAGE, MANIFEST, Mismatches, mismatches, read_manifest
from pagedrill.report.record import RECORD, is_of_the_record, read_run
from pagedrill.report.stored import Summary, runs_in
from pagedrill.report.summary import SUMMARY

_LONGEST_TREND = 20


@dataclass(frozen=True)
class Rebuilt:
    run: Run
    pages: list[Path]


def newest_run(reports: Path) -> Path:
    """By name, which is its time. One that has been damaged must not be passed over for an older one."""
    folders = [file.parent for name in (SUMMARY, MANIFEST) for file in reports.glob(f"[0-9]*/{name}")]
    if not folders:
        raise DrillError(f"there is no run in {reports}/; run `pytest features/`, or name a run folder")
    return max(folders, key=lambda folder: (folder.name[:16], len(folder.name), folder.name))


def verified(folder: Path, tolerate_lost_reports: bool) -> tuple[Run, dict[str, str], list[str]]:
    """The run, its manifest, and the reports that are missing."""
    if not (folder / MANIFEST).is_file():
        cause = "does not exist" if not folder.exists() else f"has no {MANIFEST}, so it cannot be checked or rebuilt"
        raise DrillError(f"{folder} {cause}")
    listed = read_manifest(folder)
    if RECORD not in listed:
        raise DrillError(f"{folder / MANIFEST} does not list {RECORD}")
    found = mismatches(folder, listed)
    if complaints := list(_complaints(found, tolerate_lost_reports)):
        raise DrillError("\n  ".join([f"{folder} no longer matches its manifest, so nothing was built:", *complaints]))
    return read_run(folder), listed, found.missing


def _complaints(found: Mismatches, tolerate_lost_reports: bool) -> Iterator[str]:
    for name in found.altered:
        advice = "restore it from a copy" if is_of_the_record(name) else "move it away to have it made again"
        yield printable(f"{name} was changed; {advice}")
    for name in found.missing:
        if is_of_the_record(name) or not tolerate_lost_reports:
            yield printable(f"{name} is missing")
    yield from (printable(f"{name} was added; move it away") for name in found.added)


def rebuild(folder: Path, say: Say, earlier_runs: Path | None = None, with_allure: bool = True) -> Rebuilt:
    run, listed, missing = verified(folder, tolerate_lost_reports=True)
    if missing:
        others = f" and {len(missing) - 1} more" if missing[1:] else ""
        say(printable(f"missing from the folder: {missing[0]}{others}"))
    files = reports_of(run, listed[RECORD])
    try:
        if with_allure:
            earlier = _earlier(run, earlier_runs or folder.resolve().parent)
            files = {ALLURE_PAGE: allure_page(locate_allure(say), run, earlier), **files}
    except Unusable as error:
        say(f"the Allure report was not built: {error}.\n{HOW_TO_GET_IT}")
    lasting = [name for name in listed if is_of_the_record(name) or (name == ALLURE_PAGE and name not in missing)]
    outdated = [name for name in listed if name.startswith("allure-results/")]
    write_files(folder, files, {name: listed[name] for name in lasting}, outdated)
    return Rebuilt(run, [folder / name for name in (ACCEPTANCE, ALLURE_PAGE) if name in files])


def _earlier(run: Run, parent: Path) -> list[Summary]:
    alike = [other for other in runs_in(parent) if (other.subject, other.target) == (run.subject, run.target)]
    return [other for other in alike if other.started_at < run.dossier.started][-_LONGEST_TREND:]
