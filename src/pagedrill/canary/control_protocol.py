"""What the harness and the canary say to each other, and the harness's side of it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from pagedrill.clients.http import Client
from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.durations import DAY
from pagedrill.model.errors import Unavailable
from pagedrill.model.faults.fault import Change, Effect, Event
from pagedrill.simulation.scrape import Job

LONGEST_FAULT = 2 * DAY


class Order(BaseModel):
    """A fault to show for `lasts` seconds."""

    lasts: float = Field(gt=0, le=LONGEST_FAULT)
    changes: list[Change] = []
    events: list[Event] = []
    prompt_label: str = Field("", pattern=r"^([a-zA-Z_][a-zA-Z0-9_]*)?$")


class ExporterStatus(BaseModel):
    """One exporter of the canary. `pid` is None while it is dead, and `unscraped_for` if it was never scraped."""

    address: str
    port: int
    pid: int | None
    unscraped_for: float | None


class Status(BaseModel):
    """The canary's state, in spans of time rather than moments, so that the two clocks need not agree."""

    layout: str
    age: float
    faults: dict[str, float]  # the seconds that each has left
    exporters: dict[str, ExporterStatus]


def order_as_json(effects: Sequence[Effect], lasts: float, prompt_label: str) -> str:
    """Python's own JSON, because an effect can hold NaN and infinity."""
    kinds = {"changes": Change, "events": Event}
    lists = {key: [asdict(effect) for effect in effects if isinstance(effect, kind)] for key, kind in kinds.items()}
    return json.dumps({**lists, "lasts": lasts, "prompt_label": prompt_label})


def layout_of(jobs: Sequence[Job]) -> str:
    """A digest of what is emulated. A harness that read another site file would look for other series."""
    facts = [
        (job.profile.name, job.profile.settings.model_dump_json(), [job.job_scrapes.labels(i) for i in job.instances])
        for job in jobs
    ]
    gpus = len(jobs[0].fleet.parts("gpu")) if jobs else 0
    return hashlib.sha256(json.dumps([gpus, facts], sort_keys=True).encode()).hexdigest()[:16]


class CanaryClient:
    """A client that reads the canary's status and has it show faults."""

    def __init__(self, endpoint: Endpoint, folder: Path) -> None:
        self.endpoint = endpoint
        self.folder = folder
        self._client = Client("The canary", endpoint, folder)

    def status(self) -> Status:
        try:
            return Status.model_validate(self._client.json("GET", "/status"))
        except ValidationError:
            raise Unavailable("What answers at the canary's address is not a canary.") from None

    def show(self, name: str, effects: Sequence[Effect], lasts: float, prompt_label: str) -> None:
        self._client.request("PUT", f"/faults/{name}", data=order_as_json(effects, lasts, prompt_label))
