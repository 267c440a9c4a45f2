"""Turn a pytest run into a drill: load the subject, and register the plugins that collect, run and report."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import date
from pathlib import Path

import pytest

from pagedrill.engine.features.feature_files import find_suite
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.engine.session import Options, Session, day_to_rehearse, plain_errors
from pagedrill.engine.tally import Tally, input_files, name_below
from pagedrill.injectors import own_folders
from pagedrill.model.errors import DrillError
from pagedrill.model.run.abilities import REHEARSAL, abilities_of
from pagedrill.model.run.metadata import InputFile
from pagedrill.plugin import bdd_steps
from pagedrill.plugin.allure_bridge import AllureBridge
from pagedrill.plugin.collection import Collection
from pagedrill.plugin.execution import Execution
from pagedrill.plugin.options import home_of, named_path, path_option
from pagedrill.plugin.pacing import Pacing
from pagedrill.plugin.reporting import Reporting
from pagedrill.plugin.terminal_progress import past_the_capture, showing_steps
from pagedrill.plugin.workers import Workers, basis_of, limit_restarts, refuse_another_basis, stop
from pagedrill.report.storage.run_folder import create_run_folder


class Activation:
    """A drill's start, in two parts: what other plugins must see of it, and `load` once they are configured."""

    def __init__(self, config: pytest.Config, site: Path, features: list[Path]) -> None:
        self._config = config
        self._from_controller = getattr(config, "workerinput", {})
        if not config.pluginmanager.hasplugin("pytest-bdd"):
            raise pytest.UsageError("pagedrill: the pytest-bdd plugin is disabled, and features cannot run without it")
        target = config.getoption("drill_target") or REHEARSAL
        with _stopping():
            self._vocabulary = bdd_steps.KnownStep.vocabulary = Vocabulary(own_folders(features, site))
        contract, closes = path_option(config, "drill_contract"), config.getoption("drill_close_incidents")
        homes, keep = [config.rootpath, config.invocation_params.dir], config.getoption("drill_keep")
        # Local workers use the controller's, so that one that is killed leaves nothing.
        scratch = Path(shared) if (shared := self._from_controller.get("drill_scratch")) else None
        cache = not config.getoption("drill_no_cache")
        self._options = Options(site, contract, target, self._as_of(target), closes, keep, homes, scratch, cache)
        named = [named_path(config, argument) for argument in config.args]
        self._suite = find_suite(named, home_of(config), target, config.getini("testpaths"))
        self._collection = Collection(self._suite)
        config.pluginmanager.register(self._collection)
        config.pluginmanager.register(bdd_steps)
        if not config.getoption("collectonly"):
            _refuse_unsafe_options(config, target)
            if self._has_workers:
                limit_restarts(config)

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        gc.freeze()  # or pytest and Python would each search the whole fleet for garbage as they end

    def load(self) -> None:
        config, given, register = self._config, self._from_controller, self._config.pluginmanager.register
        if config.getoption("collectonly"):
            return
        held = ExitStack()
        config.add_cleanup(held.close)
        register(self)
        say = past_the_capture(config)
        gc.set_threshold(100_000)  # a large fleet is millions of objects, and none of them is garbage
        with _stopping(), _logged(config):
            with nullcontext() if given else showing_steps(say):
                session = Session(self._options, self._vocabulary, held, say)
            subject, inputs = session.subject, self._inputs(session)
            if "drill_basis" in given:
                refuse_another_basis(basis_of(subject, inputs), given["drill_basis"], subject.setup.versions)
            gc.freeze()  # all that is loaded so far lasts for the run, so no collection need look at it again
            register(Pacing(session, self._collection))
            if config.getoption("drill_dry_run"):
                return
            held.enter_context(subject.target.opened())
            register(Execution(session, self._collection))
            out = path_option(config, "drill_out")
            register(allure := AllureBridge(config, session.redacted, out, self._collection))
            if not given:
                home = config.rootpath if config.inipath else config.invocation_params.dir
                folder = create_run_folder(out, home / "reports")
                tally = Tally(session, self._suite, inputs, folder)
                register(Reporting(config, tally, self._collection, allure))
                if self._has_workers:
                    register(Workers(basis_of(subject, inputs), subject.as_of, session.scratch, tally.doubts))

    @property
    def _has_workers(self) -> bool:
        return bool(self._config.getoption("dist", "no") != "no" and not self._from_controller)

    def _as_of(self, target: str) -> date | None:
        """Workers take the controller's, as midnight may pass while they start."""
        if fixed := self._from_controller.get("drill_as_of"):
            return date.fromisoformat(fixed)
        try:
            return None if (text := self._config.getoption("drill_as_of")) is None else day_to_rehearse(text, target)
        except DrillError as error:
            raise pytest.UsageError(f"pagedrill: --drill-as-of: {error}") from None

    def _inputs(self, session: Session) -> list[InputFile]:
        config = self._config
        modules = [Path(getattr(plugin, "__file__", None) or "") for plugin in config.pluginmanager.get_plugins()]
        own = filter(None, [config.inipath, *sorted(file for file in modules if file.name == "conftest.py")])
        return input_files(session, self._suite.files, [("pytest", name_below(config.rootpath, p), p) for p in own])


@contextmanager
def _stopping() -> Iterator[None]:
    try:
        with plain_errors():
            yield
    except DrillError as error:
        stop(error)


@contextmanager
def _logged(config: pytest.Config) -> Iterator[None]:
    """pytest's options for logs apply only from the start of its session, and loading comes before that."""
    logs = config.pluginmanager.get_plugin("logging-plugin")
    with contextmanager(logs.pytest_sessionstart)() if logs else nullcontext():
        yield


def _refuse_unsafe_options(config: pytest.Config, target: str) -> None:
    abilities, is_dry = abilities_of(target), config.getoption("drill_dry_run")
    if is_dry and not abilities.real_time:
        raise pytest.UsageError("pagedrill: a rehearsal touches nothing, so --drill-dry-run is for the lab and staging")
    if abilities.real_service and config.getoption("dist", "no") != "no":
        raise pytest.UsageError(f"pagedrill: {target} runs one scenario at a time, so leave out -n")
    if abilities.real_service and not (is_dry or config.getoption("drill_for_real")):
        raise pytest.UsageError(
            "pagedrill: this would inject faults into a running cluster and page real people; "
            "see the plan with --drill-dry-run, then add --drill-for-real"
        )
    if is_dry:
        config.option.dist = "no"
