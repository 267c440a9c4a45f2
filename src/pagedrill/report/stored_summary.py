"""The parts of summary.json by which runs are compared, as they are read back."""

from datetime import date

from pydantic import AwareDatetime, BaseModel

from pagedrill.model.run.metadata import InputFile
from pagedrill.model.run.results import ClauseVerdict, RunVerdict, Verdict


class StoredPlaces(BaseModel):
    """The components that a check swept, and those at which it did not pass."""

    kind: str
    total: int
    classes: int
    uncovered: int
    who: str | None


class StoredCheck(BaseModel):
    """One check of a scenario. Only one that was swept has the fields with a default."""

    clause: str
    term: str
    verdict: Verdict
    code: str | None
    message: str
    fault: str | None
    took_s: float | None
    share: float
    latest_s: float | None = None
    on_time_share: float | None = None
    places: StoredPlaces | None = None


class StoredScenario(BaseModel):
    """A scenario, with the finding that decided it."""

    id: str
    title: str
    verdict: Verdict
    code: str | None
    message: str
    time_to_page_s: float | None
    checks: list[StoredCheck]
    latest_time_to_page_s: float | None = None

    @property
    def headline(self) -> str:
        return f"{self.code}: {self.message}" if self.code else self.message


class StoredClause(BaseModel):
    """A clause and its verdict."""

    id: str
    verdict: ClauseVerdict


class Summary(BaseModel):
    """A whole run."""

    subject: str
    target: str
    verdict: RunVerdict
    partial: bool
    clauses: list[StoredClause]
    scenarios: list[StoredScenario]
    doubts: list[str]
    tools: dict[str, str]
    started_at: AwareDatetime
    inputs: list[InputFile]
    as_of: date | None = None
