"""What pytest loads into every run on the machine. Until there is a site and a feature file, it only adds options."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pytest

from pagedrill.files.feature_names import feature_files_in
from pagedrill.model.run.abilities import TARGETS
from pagedrill.plugin.options import named_path, site_of

_LOAD = pytest.StashKey[Callable[[], None]]()
_OPTIONS = ("site", "contract", "target", "out", "as_of", "dry_run", "for_real", "keep", "no_cache")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("pagedrill", "acceptance drills for monitoring")
    group.addoption("--drill-site", metavar="FILE", help="the site file: what is being tested")
    group.addoption("--drill-contract", metavar="FILE", help="a contract to use instead of the site's own")
    group.addoption("--drill-target", choices=list(TARGETS), help="where to drill (default rehearsal)")
    group.addoption("--drill-out", metavar="DIR", help="a new or empty folder for the results (default reports/<time>)")
    group.addoption("--drill-as-of", metavar="DATE", help="rehearse as of this day, YYYY-MM-DD (default today, in UTC)")
    group.addoption("--drill-keep", action="store_true", help="keep the generated configs and the servers' logs")
    group.addoption("--drill-no-cache", action="store_true", help="ask the engines everything, and reuse no answer")
    group.addoption("--drill-dry-run", action="store_true", help="print a live drill's plan and duration, and stop")
    group.addoption(
        "--drill-for-real", action="store_true", help="allow faults to be injected into the staging cluster"
    )
    group.addoption("--drill-close-incidents", action="store_true", help="close the incidents that the drill opened")
    parser.addini("drill_site", "pagedrill's site file, relative to this file")


def pytest_configure(config: pytest.Config) -> None:
    if getattr(config, "workerinput", {}).get("drill_in_a_server"):
        from pagedrill.plugin.workers import InAServer

        config.pluginmanager.register(InAServer(config))
    with _unfit_if_a_worker(config):
        _activate(config)


@pytest.hookimpl(specname="pytest_configure", trylast=True)
def pytest_configure_last(config: pytest.Config) -> None:
    """By now pytest has set up its logging."""
    if load := config.stash.get(_LOAD, None):
        with _unfit_if_a_worker(config):
            load()


def _is_our_worker(config: pytest.Config) -> bool:
    return "drill_basis" in getattr(config, "workerinput", {})


@contextmanager
def _unfit_if_a_worker(config: pytest.Config) -> Iterator[None]:
    try:
        yield
    except (pytest.UsageError, pytest.exit.Exception) as error:
        if not _is_our_worker(config):
            raise
        from pagedrill.plugin.workers import Unfit

        config.pluginmanager.register(Unfit(error))


def _activate(config: pytest.Config) -> None:
    site = site_of(config)
    asked_for = _is_our_worker(config) or any(config.getoption(f"drill_{option}") for option in _OPTIONS)
    if config.getoption("help", False) or not (site or asked_for):
        return
    if not site:
        raise pytest.UsageError(
            "pagedrill: no site is set; give --drill-site=FILE, or set drill_site in pytest's ini file. If it is set "
            "there, write options with '=' (--drill-out=DIR): after a space, the path can hide that file from pytest."
        )
    features = [file for argument in config.args for file in feature_files_in(named_path(config, argument))]
    if features:
        from pagedrill.plugin.interruption import Interruption

        config.pluginmanager.register(Interruption(config))  # before the imports that take a second
        from pagedrill.plugin.activate import Activation

        config.stash[_LOAD] = Activation(config, site, features).load
    elif asked_for:
        raise pytest.UsageError(f"pagedrill: there is no .feature file in {', '.join(config.args)}")
