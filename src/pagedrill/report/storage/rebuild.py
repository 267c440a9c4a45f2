"""Make every report again from a stored run folder, provided that the folder is as the run left it."""

from dataclasses import dataclass
from pathlib import Path

from pagedrill.binaries.allure import HOW_TO_GET_IT, locate_allure
from pagedrill.binaries.locate import Say
from pagedrill.binaries.programs import Unusable
from pagedrill.model.errors import DrillError
from pagedrill.model.run.results import Run
from pagedrill.report.allure.allure_page import allure_page
from pagedrill.report.cases import printable
from pagedrill.report.storage.manifest import ALLURE_PAGE, ALLURE_RESULTS, MANIFEST
from pagedrill.report.storage.record import is_of_the_record
from pagedrill.report.storage.run_folder import ACCEPTANCE, write_files
from pagedrill.report.storage.stored_runs import runs_in
from pagedrill.report.storage.summary import SUMMARY
from pagedrill.report.storage.verification import verified
from pagedrill.report.stored_summary import Summary

_LONGEST_TREND = 20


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
