"""What pytest loads into every run on the machine. Until there is a site and a feature file, it only adds options."""

import os
from pathlib import Path

import pytest

_OPTIONS = ("site", "contract", "target", "out", "as_of", "dry_run", "for_real")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("pagedrill", "acceptance drills for monitoring")
    group.addoption("--drill-site", metavar="FILE", help="the site file: what is being tested")
    group.addoption("--drill-contract", metavar="FILE", help="a contract to use instead of the site's own")
    group.addoption(
        "--drill-target", choices=["rehearsal", "lab", "staging"], help="where to drill (default rehearsal)"
    )
    group.addoption("--drill-out", metavar="DIR", help="a new or empty folder for the results (default reports/<time>)")
    group.addoption("--drill-as-of", metavar="DATE", help="rehearse as of this day, YYYY-MM-DD (default today, in UTC)")
    group.addoption("--drill-dry-run", action="store_true", help="print a live drill's plan and duration, and stop")
    group.addoption(
        "--drill-for-real", action="store_true", help="allow faults to be injected into the staging cluster"
    )
    group.addoption("--drill-close-incidents", action="store_true", help="close the incidents that the drill opened")
    parser.addini("drill_site", "pagedrill's site file, relative to this file")


def pytest_configure(config: pytest.Config) -> None:
    if "drill_basis" not in (given := getattr(config, "workerinput", {})):
        return _configure(config, any(config.getoption(f"drill_{option}") for option in _OPTIONS))
    from pagedrill.plugin.workers import InAServer, Unfit

    if given.get("drill_in_a_server"):
        config.pluginmanager.register(InAServer(config))
    try:
        _configure(config, asked_for=True)
    except (pytest.UsageError, pytest.exit.Exception) as error:
        config.pluginmanager.register(Unfit(error))


def _configure(config: pytest.Config, asked_for: bool) -> None:
    site = _site(config)
    if config.getoption("help", False) or not (site or asked_for):
        return
    if not site:
        raise pytest.UsageError(
            "pagedrill: no site is set; give --drill-site=FILE, or set drill_site in pytest's ini file. If it is set "
            "there, write options with '=' (--drill-out=DIR): after a space, the path can hide that file from pytest."
        )
    features = [file for argument in config.args for file in _feature_files(named_path(config, argument))]
    if features:
        from pagedrill.plugin.interruption import Interruption

        config.pluginmanager.register(Interruption(config))  # before the imports that take a second
        from pagedrill.plugin.activate import activate

        activate(config, site, features)
    elif asked_for:
        raise pytest.UsageError(f"pagedrill: there is no .feature file in {', '.join(config.args)}")


def named_path(config: pytest.Config, argument: str) -> Path:
    return Path(os.path.normpath(config.invocation_params.dir / Path(argument.split("::")[0]).expanduser()))


def _site(config: pytest.Config) -> Path | None:
    if given := config.getoption("drill_site"):
        return named_path(config, given)
    if configured := config.getini("drill_site"):
        return (config.inipath.parent if config.inipath else config.invocation_params.dir) / str(configured)
    return None


def is_feature_file(path: Path) -> bool:
    return path.suffix.lower() == ".feature" and not is_litter(path)


def is_litter(path: Path) -> bool:
    """What macOS and Emacs leave beside a file."""
    return path.name.startswith(("._", ".#"))


def is_passed_over(folder: str) -> bool:
    return folder.startswith(".") or folder == "node_modules"


def _feature_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if is_feature_file(path) else []
    files: list[Path] = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [
            name for name in subfolders if not is_passed_over(name) and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        files += [file for name in names if is_feature_file(file := Path(folder, name)) and file.is_file()]
    return files
