"""The site that pytest's ini file names, for the commands that run without pytest."""

import configparser
import tomllib
from pathlib import Path

from pagedrill.inputs.text import read_text
from pagedrill.model.errors import DrillError, InputError, Place

_SECTIONS = {"pytest.ini": "pytest", ".pytest.ini": "pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}
_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def configured_site(start: Path) -> Path:
    for file in (folder / name for folder in (start, *start.parents) for name in _FILES):
        if file.is_file() and (site := _site_in(file)):
            return file.parent / site
    raise DrillError("no site is set; give --site=FILE, or set drill_site in pytest's ini file")


def _site_in(file: Path) -> str:
    try:
        if file.suffix == ".toml":
            tree = tomllib.loads(read_text(file))
            options = tree.get("pytest") or tree.get("tool", {}).get("pytest", {})
            return str(options.get("ini_options", options).get("drill_site", ""))
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(read_text(file))
        return parser.get(_SECTIONS[file.name], "drill_site", fallback="")
    except (tomllib.TOMLDecodeError, configparser.Error, AttributeError):
        raise InputError(Place(file, 0), "this cannot be read as pytest's settings; give --site=FILE") from None
