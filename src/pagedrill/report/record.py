"""A run as it is stored: run.json and the histories. Every other file in its folder is made from these."""

import hashlib
import re
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from pagedrill.inputs.digests import digest
from pagedrill.model.errors import InputError, Place
from pagedrill.model.results import Run, ScenarioResult
from pagedrill.report.manifest import FORMAT, as_json, is_inside, read_bytes, read_json

RECORD = "run.json"


@cache
def run_schema() -> TypeAdapter[Run]:
    return TypeAdapter(Run)


def is_of_the_record(name: str) -> bool:
    return name == RECORD or name.startswith("histories/")


def history_file(scenario: ScenarioResult, number: int = 0) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", scenario.plan.title.lower()).strip("-")[:60]
    further = f"-{number + 1}" if number else ""
    return f"histories/{words}-{hashlib.sha256(scenario.plan.id.encode()).hexdigest()[:8]}{further}.json"


def record_files(run: Run) -> dict[str, bytes]:
    """run.json holds the digest of each history, so its own digest stands for the whole record."""
    files: dict[str, bytes] = {}
    bare = replace(run, scenarios=[replace(scenario, history=None, further=()) for scenario in run.scenarios])
    content = run_schema().dump_python(bare, mode="json")
    for scenario, entry in zip(run.scenarios, content["scenarios"], strict=True):
        own = {
            history_file(scenario, number): as_json({"format": FORMAT, "scenario": scenario.plan.id, **asdict(history)})
            for number, history in enumerate(scenario.histories)
        }
        del entry["history"], entry["further"]
        entry["histories"] = {name: digest(data) for name, data in own.items()}
        files |= own
    return files | {RECORD: as_json({"format": FORMAT, **content}, indent=1)}


def read_run(folder: Path) -> Run:
    content = read_json(folder / RECORD)
    try:
        for entry in content["scenarios"]:
            histories = [_history(folder, name, sha256) for name, sha256 in entry.pop("histories").items()]
            entry["history"], entry["further"] = next(iter(histories), None), histories[1:]
        run = run_schema().validate_python(content)
        run.dossier.contract  # noqa: B018 (it is validated when first read)
    except ValidationError as invalid:
        where = ".".join(map(str, invalid.errors()[0]["loc"]))
        raise InputError(Place(folder / RECORD, 0), f"this is not the record of a run, at '{where}'") from None
    except (LookupError, TypeError, AttributeError):
        raise InputError(Place(folder / RECORD, 0), "this is not the record of a run") from None
    return run


def _history(folder: Path, name: str, sha256: str) -> object:
    if not is_inside(name) or digest(read_bytes(folder / name)) != sha256:
        raise InputError(Place(folder / RECORD, 0), f"{name} is not the history that this run recorded")
    return read_json(folder / name)
