"""Load fault injectors by path."""

import runpy
from pathlib import Path

from pagedrill.api import Injector


def shipped_folder() -> Path:
    """Inside the package when it was installed from a wheel, and at the top of the checkout otherwise."""
    package = Path(__file__).parent
    starter = package / "_starter"
    return (starter if starter.is_dir() else package.parent.parent) / "fault_injectors"


def load_injectors(folder: Path) -> list[Injector]:
    return [
        value
        for file in sorted(folder.glob("*.py"))
        for value in runpy.run_path(str(file), run_name=f"fault_injectors.{file.stem}").values()
        if isinstance(value, Injector)
    ]
