"""Turn a pytest run into a drill: load the subject, and register the plugins that collect, run and report."""

import signal
import sys
import tempfile
import threading
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

from pagedrill.injectors import own_folders
from pagedrill.model.errors import DrillError, Unreproducible
from pagedrill.plugin import steps
from pagedrill.plugin.collection import Collection
from pagedrill.plugin.entry import named_path
from pagedrill.plugin.execution import Execution
from pagedrill.plugin.reporting import Reporting
from pagedrill.subject import Subject


def activate(config: pytest.Config, site: Path, features: list[Path]) -> None:
    if (target := config.getoption("drill_target")) not in (None, "rehearsal"):
        raise pytest.UsageError(f"pagedrill: this version has no {target} target; only rehearsal")
    if not config.pluginmanager.hasplugin("pytest-bdd"):
        raise pytest.UsageError("pagedrill: the pytest-bdd plugin is disabled, and features cannot run without it")
    try:
        for folder in own_folders(features, site):
            steps.learn(folder)
    except DrillError as error:
        raise pytest.UsageError(f"pagedrill: {error}") from None
    collection = Collection(features)
    config.pluginmanager.register(collection)
    config.pluginmanager.register(steps)
    if config.getoption("collectonly"):
        return
    _treat_sigterm_as_interruption(config)
    contract, out = (config.getoption(name) for name in ("drill_contract", "drill_out"))
    try:
        subject = Subject(site, contract and named_path(config, contract), steps.INJECTORS, _say, _scratch(config))
        config.pluginmanager.register(Execution(subject, collection))
        if not hasattr(config, "workerinput"):
            config.pluginmanager.register(Reporting(config, subject, collection, out and named_path(config, out)))
    except (DrillError, Unreproducible) as error:
        raise pytest.UsageError(f"pagedrill: {error}") from None


def _say(progress: str) -> None:
    print(f"pagedrill: {progress}", file=sys.stderr, flush=True)


def _treat_sigterm_as_interruption(config: pytest.Config) -> None:
    """By default SIGTERM would skip every teardown, and the report with it."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        previous = signal.signal(signal.SIGTERM, interrupt)

        def restore() -> None:
            signal.signal(signal.SIGTERM, previous)

        config.add_cleanup(restore)


def _scratch(config: pytest.Config) -> Path:
    """One folder for the whole run, owned by the controller, so that a worker that is killed leaves nothing."""
    shared = getattr(config, "workerinput", {}).get("drill_scratch")
    if shared and Path(shared).is_dir():
        return Path(shared)
    folder = tempfile.TemporaryDirectory(prefix="pagedrill-", ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)

    class ShareWithWorkers:
        @pytest.hookimpl(optionalhook=True)
        def pytest_configure_node(self, node: Any) -> None:
            node.workerinput["drill_scratch"] = folder.name

    config.pluginmanager.register(ShareWithWorkers())
    return Path(folder.name)
