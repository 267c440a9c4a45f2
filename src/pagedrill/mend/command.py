"""Load the site, search for the repair, and write mend.patch and its page."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from pydantic import TypeAdapter

from pagedrill.engine.features.feature_files import SKIPS, find_suite
from pagedrill.engine.features.gherkin import Scenario
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.engine.runner import by_id, chosen_scenarios
from pagedrill.engine.session import Options, Session, plain_errors
from pagedrill.files.documents import load_agreement
from pagedrill.files.out_folder import write_out
from pagedrill.files.text import absolute
from pagedrill.injectors import own_folders
from pagedrill.mend.page import mend_html
from pagedrill.mend.repair import Repair, Writer
from pagedrill.mend.search import Search
from pagedrill.mend.stage import Stage
from pagedrill.mend.working_copy import WorkingCopy
from pagedrill.model.faults.declarations import starter_folder
from pagedrill.model.run.abilities import REHEARSAL

PATCH = "mend.patch"
PAGE = "mend.html"


def run_mend(
    site: Path, features: Sequence[Path], tags: Sequence[str], out: Path, say: Callable[[str], None]
) -> Repair:
    site = absolute(site)
    usual = (folder / "features" for folder in (site.parent, Path.cwd(), starter_folder()))
    named = [absolute(each) for each in features] or [next(filter(Path.is_dir, usual))]
    suite = find_suite(named, Path.cwd(), REHEARSAL)
    vocabulary = Vocabulary(own_folders(list(suite.files), site))
    choices = [set(re.split(r"\s+and\s+", each)) for text in tags for each in re.split(r"\s+or\s+|,\s*", text.strip())]
    choices = [{tag.removeprefix("@") for tag in each} for each in choices]
    tagged = chosen_scenarios(suite, vocabulary, set().union(*choices))
    aimed_at = [each for each in tagged if not choices or any(choice <= each.tags for choice in choices)]
    every = [each for each in chosen_scenarios(suite, vocabulary, set()) if not each.tags & SKIPS]
    write_out(out, {})
    repair, patch = mend(site, every, aimed_at, vocabulary, say, is_whole=not suite.inventory.left_out(every))
    as_json = TypeAdapter(Repair).dump_json(repair, indent=1) + b"\n"
    write_out(out, {PATCH: patch.encode(), "mend.json": as_json, PAGE: mend_html(repair).encode()})
    return repair


def mend(
    site: Path,
    scenarios: Sequence[Scenario],
    aimed_at: Collection[Scenario],
    vocabulary: Vocabulary,
    say: Callable[[str], None],
    is_whole: bool = True,
) -> tuple[Repair, str]:
    """The repair as it is shown, and the patch itself."""
    options, keys = Options(site, homes=[Path.cwd()]), {each.key for each in aimed_at}
    with plain_errors(), ExitStack() as held:
        original = Session(options, vocabulary, held, say)
        copy = WorkingCopy(load_agreement(site)[0], original.subject.files_read, original.scratch / "copy")
        stage = held.enter_context(closing(Stage(original, copy, options, by_id(scenarios))))
        writer = Writer(original, stage)
        wanted = {id for id, each in stage.scenarios.items() if each.key in keys}
        search = Search(stage, wanted, writer.shows_no_secret, say)
        search.run()
        return writer.repair(search, is_whole), writer.patch(stage.draft(search.changes))
