"""Read back the summary of a stored run, and find the runs that lie in a folder."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from pagedrill.inputs.digests import digest
from pagedrill.model.errors import DrillError, InputError, Place
from pagedrill.model.results import ClauseVerdict, Verdict
from pagedrill.report.manifest import MANIFEST, read_bytes, read_json, read_manifest
from pagedrill.report.summary import SUMMARY


class StoredCheck(BaseModel):
    clause: str
    term: str
    verdict: Verdict
    code: str | None
    message: str
    fault: str | None = None
    took_s: float | None = None
    share: float = 1


class StoredScenario(BaseModel):
    id: str
    title: str
    verdict: Verdict
    code: str | None
    message: str
    time_to_page_s: float | None
    checks: list[StoredCheck]


class StoredClause(BaseModel):
    id: str
    verdict: ClauseVerdict


class StoredInput(BaseModel):
    role: str
    name: str
    sha256: str


class Summary(BaseModel):
    """The parts of summary.json by which runs are compared."""

    subject: str
    target: str
    verdict: Literal["accepted", "rejected", "incomplete"]
    partial: bool
    clauses: list[StoredClause]
    scenarios: list[StoredScenario]
    doubts: list[str]
    tools: dict[str, str]
    started_at: AwareDatetime = datetime.fromtimestamp(0, UTC)
    inputs: list[StoredInput] | None = None


def read_summary(path: Path) -> Summary:
    """From a run folder, or from the file itself. A manifest that lies beside it must vouch for it."""
    file = path / SUMMARY if path.is_dir() else path
    content = read_json(file)
    listed = read_manifest(file.parent) if (file.parent / MANIFEST).exists() else {}
    if file.name in listed and digest(read_bytes(file)) != listed[file.name]:
        raise InputError(Place(file, 0), f"it no longer matches {MANIFEST}; delete it, and run `pagedrill report`")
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
                    runs.append(read_summary(folder))
    return sorted(runs, key=lambda run: run.started_at)
