"""pytest-xdist's workers. One on another machine has its own files and binaries, which must be the controller's."""

import gc
import sys
from collections.abc import Generator, Mapping, Sequence
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any, NoReturn

import execnet
import pytest

import pagedrill
from pagedrill.engine.subject import Subject
from pagedrill.files.digests import digest
from pagedrill.model.errors import Breakdown, DrillError
from pagedrill.model.run.metadata import InputFile
from pagedrill.report.cases import printable
from pagedrill.vendor.credentials import without_link_secrets

# What a verdict rests on, by name: the digest of each file, and the version of each program.
Basis = dict[str, str]

_RESTARTS_PER_WORKER = 4  # as xdist allows for -n
_DIFFERENCES_SHOWN = 5


def basis_of(subject: Subject, inputs: Sequence[InputFile]) -> Basis:
    """Folders are left out of the names, as a copy may lie anywhere."""
    basis = dict(subject.setup.versions)
    for file in sorted(inputs, key=lambda file: file.sha256):
        name = f"the {file.role} file {PurePosixPath(file.name).name}"
        basis[name] = basis.get(name, "") + file.sha256
    # Installed from git, every commit has the same version number.
    package = Path(pagedrill.__file__).parent
    own = sorted(file for kind in ("py", "yml") for file in package.rglob(f"*.{kind}") if "_starter" not in file.parts)
    return basis | {"pagedrill itself": digest(b"".join(file.read_bytes() for file in own))}


def refuse_another_basis(ours: Basis, controllers: Basis, programs: Mapping[str, str]) -> None:
    def difference(name: str) -> str:
        if name not in ours or name not in controllers:
            return f"{name} is only on the {'worker' if name in ours else 'controller'}"
        return f"{name} is {ours[name]}, not {controllers[name]}" if name in programs else f"{name} differs"

    if found := [difference(name) for name in controllers | ours if ours.get(name) != controllers.get(name)]:
        more = f"; and {len(found) - _DIFFERENCES_SHOWN} more" if len(found) > _DIFFERENCES_SHOWN else ""
        raise DrillError(f"it is not set up as the controller is: {'; '.join(found[:_DIFFERENCES_SHOWN])}{more}")


def stop(error: Exception) -> NoReturn:
    """End a run that cannot begin, or go on."""
    if isinstance(error, Breakdown):
        said = f"pagedrill: inconclusive: {without_link_secrets(str(error))}\n{error.remedy}"
        raise pytest.exit.Exception(said, pytest.ExitCode.INTERNAL_ERROR) from error
    raise pytest.UsageError(f"pagedrill: {without_link_secrets(str(error))}") from None


class Unfit:
    """A worker that cannot take part. If it raised as it is configured, xdist would take that for a crash."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> NoReturn:
        breakdown = self._error.__cause__
        unfit = (str(breakdown), breakdown.remedy) if isinstance(breakdown, Breakdown) else (str(self._error), "")
        vars(session.config)["workeroutput"]["drill_unfit"] = unfit
        raise session.Failed


class InAServer:
    """A socket server runs worker after worker in one process, so each must clear up and be forgotten."""

    def __init__(self, config: pytest.Config) -> None:
        config.add_cleanup(self._forget)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        try:
            return (yield)
        except BaseException:  # the controller has gone, and pytest would skip every cleanup
            session.config._ensure_unconfigure()
            raise

    def _forget(self) -> None:
        """Or the next run would use the features and injectors that this one read."""
        for name in list(sys.modules):
            if name.partition(".")[0] in ("pagedrill", "pytest_bdd"):
                del sys.modules[name]
        gc.unfreeze()


class Workers:
    """The controller's side. `doubts` gets the reason if a worker ends the run."""

    def __init__(self, basis: Basis, as_of: date, scratch: Path, doubts: list[str]) -> None:
        self._as_of = as_of
        self._basis = basis
        self._scratch = scratch
        self._doubts = doubts
        self._waiting: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self) -> Generator[None, None, None]:
        try:
            return (yield)
        except (OSError, EOFError, execnet.HostNotFound, execnet.RemoteError) as error:
            why = getattr(error, "strerror", None) or str(error).strip().split("\n")[-1] or "it hung up"
            which = f"The worker ({self._waiting[0]})" if self._waiting else "A worker"
            stop(Breakdown(f"{which} did not start: {why}.", "Make it reachable, or leave it out."))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, config: pytest.Config, specs: Sequence[execnet.XSpec]) -> None:
        self._waiting = [_place(spec) for spec in specs]
        session: Any = config.pluginmanager.getplugin("dsession")
        if not (config.getoption("rsyncdir", None) or config.getini("rsyncdirs")):
            # xdist would copy pytest into the worker's folder, and refuse any path that it has not copied itself.
            patch = pytest.MonkeyPatch()
            config.add_cleanup(patch.undo)
            patch.setattr(session.nodemanager, "roots", [], raising=False)
            patch.setattr("xdist.workermanage.make_reltoroot", lambda roots, arguments: arguments, raising=False)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        spec = node.gateway.spec
        self._waiting = self._waiting[1:]
        node.workerinput["drill_basis"] = self._basis
        node.workerinput["drill_as_of"] = self._as_of.isoformat()
        node.workerinput["drill_in_a_server"] = bool(spec.socket)
        if _is_local(spec):
            node.workerinput["drill_scratch"] = str(self._scratch)

    @pytest.hookimpl(optionalhook=True, trylast=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if unfit := getattr(node, "workeroutput", {}).get("drill_unfit"):
            self._refuse(node, *unfit)
        if error and not _is_local(node.gateway.spec):
            # xdist starts another by the same spec, and gives up the whole run if that machine has gone.
            node.gateway.spec = execnet.XSpec("execmodel=main_thread_only//popen")

    def _refuse(self, node: Any, cause: str, remedy: str = "") -> NoReturn:
        cause = cause.removeprefix("pagedrill: ")
        self._doubts.append(printable(f"The worker {node.gateway.id} could not take part: {cause}"))
        said = f"the worker {node.gateway.id} ({_place(node.gateway.spec)}) cannot take part: {cause}"
        stop(Breakdown(said, remedy) if remedy else DrillError(said))


def limit_restarts(config: pytest.Config) -> None:
    """With --tx, xdist would replace a crashing worker for ever."""
    if config.option.maxworkerrestart is None and not config.option.numprocesses:
        counts = [spec.partition("*")[0] for spec in config.option.tx]
        config.option.maxworkerrestart = _RESTARTS_PER_WORKER * sum(int(n) if n.isdecimal() else 1 for n in counts)


def _is_local(spec: execnet.XSpec) -> bool:
    return bool(spec.popen and not spec.via)


def _place(spec: execnet.XSpec) -> str:
    """Not the whole spec, which may hold variables."""
    return spec.socket or spec.ssh or (f"via {spec.via}" if spec.via else "local")
