"""Look ahead at how long each scenario takes: to order the work, to show progress, and for a dry run."""

from collections.abc import Generator

import pytest

from pagedrill.engine.drill import Drill
from pagedrill.engine.session import Session
from pagedrill.plugin.collection import Collection, FeatureFile
from pagedrill.report.cases import printable
from pagedrill.targets.progress import roughly
from pagedrill.vendor.credentials import without_link_secrets


class Pacing:
    """In virtual time no scenario is planned ahead, as none takes long enough to be worth it."""

    def __init__(self, session: Session, collection: Collection) -> None:
        self._session = session
        self._collection = collection
        self._planned: dict[str, Drill] = {}

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        if not self._session.subject.abilities.real_time:
            return
        for item in (item for item in items if isinstance(item.parent, FeatureFile)):
            drill = self._planned[item.nodeid] = Drill(self._session, self._collection.scenario_of(item))
            drill.prepare()
        # With under two for each worker, xdist deals them out in turn. Those that get a second must get short ones.
        workers = getattr(config, "workerinput", {}).get("workercount", 0)
        if workers < len(items) < 2 * workers:
            items.sort(key=self._takes, reverse=True)
            items[:workers] = items[workers - 1 :: -1]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        items = item.session.items
        number = items.index(item) + 1
        rest = 0 if hasattr(item.config, "workerinput") else sum(map(self._takes, items[number:]))
        self._session.subject.progress.begin(f"[{number}/{len(items)}] {printable(item.name)}", self._takes(item), rest)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not session.config.getoption("drill_dry_run") or session.testsfailed:
            return None
        writer = session.config.get_terminal_writer()
        writer.line()
        drills = {item.name: self._planned[item.nodeid] for item in session.items if item.nodeid in self._planned}
        for name, drill in drills.items():
            writer.line(printable(name), bold=True)
            why_not = self._session.redacted(drill.cut_short[1].message) if drill.cut_short else ""
            for line in [line for each in drill.previews for line in each.lines] or [f"Injects nothing. {why_not}"]:
                writer.line(f"  {printable(without_link_secrets(line.strip()))}")
        usual = sum(map(self._takes, session.items))
        longest = sum(preview.longest for drill in drills.values() for preview in drill.previews)
        writer.line(
            f"\n{printable(self._session.subject.name)}: dry run, nothing was injected or contacted. One at a time, "
            f"this takes about {roughly(usual)} if all is well; faults are in for at most {roughly(longest)}.",
            bold=True,
        )
        return True

    def _takes(self, item: pytest.Item) -> float:
        return self._planned[item.nodeid].takes if item.nodeid in self._planned else 0
