"""Turn a pytest run into a drill: load the subject, and register the plugins that collect, run and report."""

import errno
import gc
import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from pagedrill.binaries.locate import Say
from pagedrill.binaries.machine import breakdown_behind, shortage_behind
from pagedrill.injectors import own_folders
from pagedrill.model.errors import Breakdown, DrillError, Unreproducible
from pagedrill.model.run.history import REHEARSAL, STAGING
from pagedrill.plugin import steps
from pagedrill.plugin.as_of import as_of
from pagedrill.plugin.collection import Collection
from pagedrill.plugin.entry import named_path
from pagedrill.plugin.execution import Execution
from pagedrill.plugin.feature_files import find_suite
from pagedrill.plugin.provenance import redaction_for
from pagedrill.plugin.scratch import scratch_folder, temporary_files_in
from pagedrill.plugin.workers import Workers, basis_of, limit_restarts, refuse_another_basis, stop
from pagedrill.report.cases import printable
from pagedrill.subject import Subject
from pagedrill.targets.rehearsal.target import Rehearsal
from pagedrill.vendor.credentials import without_link_secrets


def activate(config: pytest.Config, site: Path, features: list[Path]) -> None:
    target, is_dry = config.getoption("drill_target") or REHEARSAL, config.getoption("drill_dry_run")
    if not config.pluginmanager.hasplugin("pytest-bdd"):
        raise pytest.UsageError("pagedrill: the pytest-bdd plugin is disabled, and features cannot run without it")
    try:
        for folder in own_folders(features, site):
            steps.learn(folder)
    except DrillError as error:
        stop(error)
    day = as_of(config, target)
    collection = Collection(features, find_suite(config, features), target)
    config.pluginmanager.register(collection)
    config.pluginmanager.register(steps)
    if config.getoption("collectonly"):
        return
    _refuse_unsafe_options(config, target, is_dry)
    say = _say if target == REHEARSAL else _past_the_capture(config)
    contract, out = (config.getoption(name) for name in ("drill_contract", "drill_out"))
    try:
        contract = contract and named_path(config, contract)
        gc.set_threshold(100_000)  # a large fleet is millions of objects, and none of them is garbage
        held = ExitStack()
        config.add_cleanup(held.close)
        given = getattr(config, "workerinput", {})
        # Local workers use the controller's, so that one that is killed leaves nothing.
        scratch = Path(given.get("drill_scratch") or held.enter_context(scratch_folder()))
        with temporary_files_in(scratch):
            subject = Subject(site, contract, steps.INJECTORS, say, scratch, target, as_of=day)
        if isinstance(subject.target, Rehearsal):
            held.callback(subject.target.close)  # a remote worker's process can outlast the run
        if "drill_basis" in given:
            refuse_another_basis(basis_of(config, subject, collection), given["drill_basis"], subject.versions)
        gc.freeze()  # all that is loaded so far lasts for the run, so no collection need look at it again
        if subject.live:
            from pagedrill.plugin.live import LiveRun

            config.pluginmanager.register(LiveRun(subject, collection, is_dry))
        if is_dry:
            return
        breakdown = _open_staging(subject, held, say, config.getoption("drill_close_incidents"))
        redaction = redaction_for(config, subject, scratch)
        config.pluginmanager.register(Execution(subject, collection, redaction, breakdown))
        if not given:
            from pagedrill.plugin.reporting import Reporting  # with its templates, of no use to a worker

            reporting = Reporting(config, subject, collection, redaction, out and named_path(config, out))
            config.pluginmanager.register(reporting)
            if config.getoption("dist", "no") != "no":
                limit_restarts(config)
                basis = basis_of(config, subject, collection)
                config.pluginmanager.register(Workers(basis, day, scratch, reporting.doubts))
    except (DrillError, Unreproducible, OSError) as error:
        if not (breakdown := breakdown_behind(error)) and isinstance(error, OSError):
            raise
        stop(breakdown or error)


def _open_staging(subject: Subject, held: ExitStack, say: Say, closes_incidents: bool) -> Breakdown | None:
    """A webhook's port that is taken is no mistake in the input, so it is each scenario's result."""
    try:
        if subject.staging:
            held.enter_context(subject.staging.opened(say, closes_incidents))
    except DrillError as error:
        if shortage_behind(error) != errno.EADDRINUSE:
            raise
        return Breakdown(f"Nothing was injected, because {error}.", "Stop whatever listens there, and run this again.")
    return None


def _refuse_unsafe_options(config: pytest.Config, target: str, is_dry: bool) -> None:
    if is_dry and target == REHEARSAL:
        raise pytest.UsageError("pagedrill: a rehearsal touches nothing, so --drill-dry-run is for the lab and staging")
    if target == STAGING and config.getoption("dist", "no") != "no":
        raise pytest.UsageError("pagedrill: staging runs one scenario at a time, so leave out -n")
    if target == STAGING and not (is_dry or config.getoption("drill_for_real")):
        raise pytest.UsageError(
            "pagedrill: this would inject faults into a running cluster and page real people; "
            "see the plan with --drill-dry-run, then add --drill-for-real"
        )
    if is_dry:
        config.option.dist = "no"


def _past_the_capture(config: pytest.Config) -> Say:
    """pytest holds back what a running test prints, and a live one runs for minutes."""
    terminal = os.fdopen(os.dup(2), "w", errors="replace")
    config.add_cleanup(terminal.close)

    def say(progress: str) -> None:
        with suppress(OSError):  # a terminal that has gone must not end the drill before its undo
            print(f"\rpagedrill: {printable(without_link_secrets(progress))}", file=terminal, flush=True)

    return say


def _say(progress: str) -> None:
    print(f"pagedrill: {without_link_secrets(progress)}", file=sys.stderr, flush=True)
