"""Load the steps that `fault_injectors/` folders define, by path."""

import runpy
import traceback
from functools import cache
from pathlib import Path

from pagedrill.api import Circumstance, Injector, OwnCheck
from pagedrill.model.errors import InputError, Place
from pagedrill.model.faults.declarations import starter_folder

FOLDER = "fault_injectors"

Definition = Injector | Circumstance | OwnCheck


def shipped_folder() -> Path:
    return starter_folder() / FOLDER


@cache
def shipped_definitions() -> list[Definition]:
    return load_definitions(shipped_folder())


def own_folders(features: list[Path], site: Path) -> list[Path]:
    """Those beside the site file, and beside the `features` folder or the folder that holds a feature file."""
    roots = [next((parent for parent in file.parents if parent.name == "features"), None) for file in features]
    homes = [site.parent, *(root.parent if root else file.parent for root, file in zip(roots, features, strict=True))]
    folders = dict.fromkeys((home / FOLDER).resolve() for home in homes)
    return [folder for folder in folders if folder.is_dir() and folder != shipped_folder().resolve()]


def source_files(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.glob("*.py")) if not file.name.startswith(".")]


def load_definitions(folder: Path) -> list[Definition]:
    return [value for file in source_files(folder) for value in _run(file) if isinstance(value, Definition)]


def _run(file: Path) -> list[object]:
    try:
        return list(runpy.run_path(str(file), run_name=f"{FOLDER}.{file.stem}").values())
    except SyntaxError as error:
        raise InputError(Place(file, error.lineno or 1), f"SyntaxError: {error.msg}") from None
    except Exception as error:
        lines = [
            frame.lineno or 1 for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)
        ]
        raise InputError(Place(file, (lines or [1])[-1]), f"{type(error).__name__}: {error}") from None


def own_place(error: BaseException) -> str:
    """The last line of a user's injector or conftest that the error passed through, as the end of a sentence."""
    places = [Place(Path(frame.filename), frame.lineno or 1) for frame in traceback.extract_tb(error.__traceback__)]
    own = [place for place in places if place.path.parent.name == FOLDER or place.path.name == "conftest.py"]
    return f" ({own[-1]})" if own else ""


def first_line(error: BaseException) -> str:
    return str(error).strip().split("\n")[0][:200]
