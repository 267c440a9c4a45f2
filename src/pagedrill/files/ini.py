"""The site that pytest's ini file names, for the commands that run without pytest."""

import configparser
import tomllib
from collections.abc import Mapping
from pathlib import Path

from pagedrill.files.text import read_text
from pagedrill.model.errors import DrillError, InputError, Place

_SECTIONS = {"pytest.ini": "pytest", ".pytest.ini": "pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}
_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def configured_site(start: Path) -> Path:
    for file in (folder / name for folder in (start, *start.parents) for name in _FILES):
        if file.is_file() and (site := site_in(file)):
            return file.parent / site
    raise DrillError(
        "no site is set; give --site=FILE, or run this in the folder that `pagedrill init` wrote, whose pytest.ini "
        "sets drill_site"
    )


def settings_in(folder: Path) -> Path | None:
    """The file from which pytest would take this folder's settings."""
    files = (folder / name for name in _FILES if (folder / name).is_file())
    return next((file for file in files if "pytest" in file.name or _options_in(file) is not None), None)


def site_in(file: Path) -> str:
    return str((_options_in(file) or {}).get("drill_site", ""))


def _options_in(file: Path) -> Mapping[str, object] | None:
    try:
        if file.suffix == ".toml":
            tree = tomllib.loads(read_text(file))
            options = tree.get("pytest") or tree.get("tool", {}).get("pytest")
            return options and dict(options.get("ini_options", options))
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(read_text(file))
        return dict(parser[_SECTIONS[file.name]]) if parser.has_section(_SECTIONS[file.name]) else None
    except (tomllib.TOMLDecodeError, configparser.Error, AttributeError, TypeError, ValueError):
        raise InputError(Place(file, 0), "this cannot be read as pytest's settings; give --site=FILE") from None
