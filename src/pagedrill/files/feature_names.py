"""Which files are feature files. pytest asks this in every project with a site, so it imports nothing heavy."""

import os
from pathlib import Path


def is_feature_file(path: Path) -> bool:
    return path.suffix.lower() == ".feature" and not is_litter(path)


def is_litter(path: Path) -> bool:
    """What macOS and Emacs leave beside a file."""
    return path.name.startswith(("._", ".#"))


def is_passed_over(folder: str) -> bool:
    return folder.startswith(".") or folder == "node_modules"


def feature_files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if is_feature_file(path) else []
    files: list[Path] = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [
            name for name in subfolders if not is_passed_over(name) and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        files += [file for name in names if is_feature_file(file := Path(folder, name)) and file.is_file()]
    return files
