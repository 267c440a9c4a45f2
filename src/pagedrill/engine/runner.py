"""`pagedrill.run`: a whole run from a program of your own, with no pytest."""

import logging
import signal
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from os import PathLike
from pathlib import Path

from pagedrill.engine.drill import SKIPPED, Drill
from pagedrill.engine.features.feature_files import SKIPS, Suite, find_suite
from pagedrill.engine.features.gherkin import Scenario, read_feature
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.engine.session import Options, Session, day_to_rehearse, plain_errors
from pagedrill.engine.tally import Tally, input_files
from pagedrill.files.feature_names import feature_files_in
from pagedrill.files.text import absolute
from pagedrill.injection.interruptions import Interruptions, unless_ignored
from pagedrill.injectors import own_folders
from pagedrill.model.errors import DrillError, InputError, Place, did_you_mean
from pagedrill.model.run.abilities import REHEARSAL, abilities_of
from pagedrill.model.run.results import Run
from pagedrill.report.storage.run_folder import create_run_folder
from pagedrill.vendor.credentials import without_link_secrets

__all__ = ["DrillError", "run"]

log = logging.getLogger(__name__)

AnyPath = str | PathLike[str]


def run(
    site: AnyPath,
    scenarios: AnyPath | Iterable[AnyPath] = "features",
    *,
    tags: str | Iterable[str] = (),
    contract: AnyPath | None = None,
    target: str = REHEARSAL,
    as_of: date | str | None = None,
    out: AnyPath | None = None,
    keep: bool = False,
    cache: bool = True,
    for_real: bool = False,
    close_incidents: bool = False,
    progress: Callable[[str], None] = log.info,
) -> Run:
    """Drill the scenarios in these feature files or folders, and return the judged run. docs/python.md has the rest."""
    if keep and not out:
        raise DrillError("keep=True needs a run folder to keep the files in; give one as out")
    if (is_real := abilities_of(target).real_service) and for_real is not True:
        raise DrillError("this would inject faults into a running cluster and page real people; pass for_real=True")
    day = None if as_of is None else day_to_rehearse(str(as_of).partition(" ")[0], target)
    agreed = absolute(contract) if contract else None
    options = Options(absolute(site), agreed, target, day, close_incidents, keep, [Path.cwd()], cache=cache)
    named = [absolute(each) for each in ([scenarios] if isinstance(scenarios, str | PathLike) else scenarios)]
    if empty := [str(path) for path in named if not any(file.is_file() for file in feature_files_in(path))]:
        raise DrillError(f"there is no .feature file in {', '.join(empty)}")
    files = [file for path in named for file in feature_files_in(path)]
    suite, vocabulary = find_suite(named, Path.cwd(), target), Vocabulary(own_folders(files, options.site))
    wanted = {tag.removeprefix("@") for tag in ([tags] if isinstance(tags, str) else tags)}
    chosen = chosen_scenarios(suite, vocabulary, wanted)
    with plain_errors(), ExitStack() as held:
        # By default these signals would end the process with a fault still in place.
        signals = unless_ignored(signal.SIGTERM, signal.SIGHUP) if is_real else []
        held.enter_context(Interruptions(signals))
        session = Session(options, vocabulary, held, lambda line: progress(without_link_secrets(line)))
        held.enter_context(session.subject.target.opened())
        folder = create_run_folder(absolute(out), Path()) if out else None
        tally = Tally(session, suite, input_files(session, suite.files), folder)
        tally.left_out, tally.asks_for_a_part = suite.inventory.left_out(chosen), bool(wanted) or suite.is_one_file
        _drill_all(session, chosen, tally)
    return tally.run


def chosen_scenarios(suite: Suite, vocabulary: Vocabulary, tags: set[str]) -> list[Scenario]:
    """Every mistake in the feature files is found before anything is loaded."""
    named = [file for file in suite.files if suite.is_named(file)]
    for scenario in (scenario for file in named for scenario in read_feature(file).scenarios):
        for step in (step for step in scenario.steps if not vocabulary.meaning(step.kind, step.text)):
            raise InputError(Place(scenario.file, step.line), vocabulary.why_unknown(step))
    due = [scenario for scenario in suite.inventory.due if scenario.file in named]
    known = {tag for scenario in due for tag in scenario.tags}
    for tag in sorted(tags - known):
        raise DrillError(f"no scenario has the tag '{tag}'{did_you_mean(tag, known)}")
    if not due:
        raise DrillError("no scenario was chosen that this target can run")
    return [scenario for scenario in due if not tags or scenario.tags & tags]


def by_id(scenarios: Iterable[Scenario]) -> dict[str, Scenario]:
    found: dict[str, Scenario] = {}
    for scenario in scenarios:
        id = scenario.heading.id
        while id in found:  # an outline can have the same row twice
            id += "'"
        found[id] = scenario
    return found


def _drill_all(session: Session, scenarios: Sequence[Scenario], tally: Tally) -> None:
    drills = {id: Drill(session, each, replace(each.heading, id=id)) for id, each in by_id(scenarios).items()}
    tally.chosen |= {id: drill.heading for id, drill in drills.items()}
    try:
        for drill in drills.values():
            if drill.scenario.tags & SKIPS:
                drill.cut_short = SKIPPED
            else:
                drill.prepare()
        left = sum(drill.takes for drill in drills.values())
        for number, (key, drill) in enumerate(drills.items(), start=1):
            left -= drill.takes
            session.subject.progress.begin(f"[{number}/{len(drills)}] {drill.heading.title}", drill.takes, left)
            drill.run()
            drill.look_further()
            tally.add(key, drill.result())
    except BaseException:
        tally.interrupted = True
        raise
    finally:
        tally.finish()
