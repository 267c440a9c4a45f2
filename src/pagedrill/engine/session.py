"""What all the scenarios of a run share: the subject, the steps, and what must stay out of the results."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pagedrill
from pagedrill.binaries.machine import breakdown_behind, need_room
from pagedrill.binaries.work_folder import LOADING, keeping
from pagedrill.engine.planning.controls import Controls
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.engine.subject import Subject
from pagedrill.model.errors import DrillError, Unreproducible
from pagedrill.model.faults.catalogue import DOMAINS
from pagedrill.model.faults.declarations import starter_folder
from pagedrill.model.run.abilities import REHEARSAL, abilities_of
from pagedrill.report.kept_files import save_kept_files
from pagedrill.report.redaction import Redaction

_FIRST_YEAR, _LAST_YEAR = 2020, 2100
# Its input ends when this process does. Servers and workers may take a moment longer to stop writing.
_JANITOR = 'read -r _; for try in 1 2 3 4 5; do rm -rf -- "$1" && exit; sleep 1; done'


@dataclass(frozen=True)
class Options:
    """What the user chose for a run. `homes` are the local folders that it was started in."""

    site: Path
    contract: Path | None = None
    target: str = REHEARSAL
    as_of: date | None = None
    closes_incidents: bool = False
    keep: bool = False
    homes: Sequence[Path] = ()
    scratch: Path | None = None  # one that another process owns
    cache: bool = True


def day_to_rehearse(text: str, target: str) -> date:
    if abilities_of(target).real_time:
        raise DrillError(f"it is for a rehearsal; a {target} drill runs on the real clock")
    day = None
    if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text.strip()):
        with suppress(ValueError):
            day = date(*map(int, parts.groups()))
    if not day:
        raise DrillError(f"{text!r} is not a date; write the year, month and day, as in 2030-01-31")
    if not _FIRST_YEAR <= day.year <= _LAST_YEAR:
        raise DrillError(f"{day} is not in the years {_FIRST_YEAR} to {_LAST_YEAR}")
    return day


@contextmanager
def plain_errors() -> Iterator[None]:
    """Whatever keeps a run from starting is a DrillError, and a Breakdown if it is the machine's doing."""
    try:
        yield
    except (DrillError, Unreproducible, OSError) as error:
        if breakdown := breakdown_behind(error):
            raise breakdown from None
        if isinstance(error, Unreproducible):
            raise DrillError(str(error)) from None
        raise


class Session:
    """A loaded subject, on which scenarios can be drilled once its target is opened. It lasts as long as `held`."""

    def __init__(self, options: Options, vocabulary: Vocabulary, held: ExitStack, say: Callable[[str], None]) -> None:
        self.scratch = scratch = options.scratch or held.enter_context(scratch_folder())
        self._keeps = options.keep
        held.enter_context(self.keeping(LOADING))
        self._once_closed = held.enter_context(ExitStack())  # after the target, and before the scratch folder goes
        cache = options.cache and not options.keep  # the files to keep exist only where the engines are asked
        with temporary_files_in(scratch):
            self.subject = subject = Subject(
                options.site,
                options.contract,
                options.target,
                options.as_of,
                scratch,
                say,
                options.closes_incidents,
                cache,
            )
        self.vocabulary = vocabulary
        self.controls = Controls(subject, vocabulary.injectors)
        folders = [*options.homes, scratch, starter_folder(), Path(pagedrill.__file__).parent, Path(sys.prefix)]
        folders += [Path(os.environ.get("HOME") or "/"), *(file.parent for file in subject.files_read)]
        contract, site = subject.contract, subject.site
        names = [*contract.desks, *(clause.id for clause in contract.clauses), *DOMAINS, *contract.own_faults]
        names += [*site.receivers, *site.exporters, *re.findall(r"\b[a-z]+\b", str(subject.terms))]
        self.redacted = Redaction(subject.secrets, folders, names)

    def keeping(self, label: str) -> AbstractContextManager[None]:
        """If the user asked for that, the files that are generated in this block are kept under the label."""
        return keeping(self.scratch, label) if self._keeps else nullcontext()

    def save_kept_files_in(self, run_folder: Path) -> None:
        if self._keeps:
            self._once_closed.callback(save_kept_files, self.scratch, run_folder, self.subject.secrets, self.redacted)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="pagedrill-", ignore_cleanup_errors=True) as name:
        need_room(Path(name))
        with subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "pagedrill-janitor", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        ):
            yield Path(name)


@contextmanager
def temporary_files_in(scratch: Path) -> Iterator[None]:
    """For the checks of the binaries and the vendor's files, which other commands make without a run."""
    usual, tempfile.tempdir = tempfile.tempdir, tempfile.mkdtemp(prefix="loading-", dir=scratch)
    try:
        yield
    finally:
        tempfile.tempdir = usual
