"""Read pytest's options and ini file. This is imported in every project on the machine, so it stays light."""

import os
from pathlib import Path

import pytest


def named_path(config: pytest.Config, argument: str) -> Path:
    return Path(os.path.normpath(config.invocation_params.dir / Path(argument.split("::")[0]).expanduser()))


def path_option(config: pytest.Config, name: str) -> Path | None:
    given = config.getoption(name)
    return named_path(config, given) if given else None


def home_of(config: pytest.Config) -> Path:
    return config.inipath.parent if config.inipath else config.invocation_params.dir


def site_of(config: pytest.Config) -> Path | None:
    configured = config.getini("drill_site")
    return path_option(config, "drill_site") or (home_of(config) / str(configured) if configured else None)
