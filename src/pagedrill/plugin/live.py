"""What pytest does only for a live target: look ahead, order the work, show progress, and stop at a dry run."""

from collections.abc import Generator, Iterator

import pytest

from pagedrill.model.durations import spoken
from pagedrill.plugin.collection import Collection
from pagedrill.plugin.execution import DRILL
from pagedrill.plugin.foresight import Foresight, foresee
from pagedrill.report.cases import printable
from pagedrill.subject import Subject
from pagedrill.targets.live.inject.schedule import Schedule, TimedFault
from pagedrill.targets.live.progress import roughly
from pagedrill.vendor.credentials import without_link_secrets


class LiveRun:
    def __init__(self, subject: Subject, collection: Collection, is_dry: bool) -> None:
        self._subject = subject
        self._collection = collection
        self._is_dry = is_dry
        self._foreseen: dict[str, Foresight] = {}

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        for item in items:
            if planned := self._collection.plan_of(item):
                self._foreseen[item.nodeid] = foresee(self._subject, *planned)
        # With under two for each worker, xdist deals them out in turn. Those that get a second must get short ones.
        workers = getattr(config, "workerinput", {}).get("workercount", 0)
        if workers < len(items) < 2 * workers:
            items.sort(key=self._takes, reverse=True)
            items[:workers] = items[workers - 1 :: -1]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        if (drill := item.stash.get(DRILL, None)) and self._subject.live:
            drill.script.expect(self._foreseen[item.nodeid].script)
            items = item.session.items
            number = items.index(item) + 1
            rest = 0 if hasattr(item.config, "workerinput") else sum(map(self._takes, items[number:]))
            self._subject.live.progress.begin(
                f"[{number}/{len(items)}] {printable(item.name)}", self._takes(item), rest
            )
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._is_dry or session.testsfailed:
            return None
        writer = session.config.get_terminal_writer()
        writer.line()
        for item in session.items:
            if foreseen := self._foreseen.get(item.nodeid):
                writer.line(printable(item.name), bold=True)
                for line in _described(foreseen):
                    writer.line(f"  {printable(without_link_secrets(line))}")
        plans = [plan for foreseen in self._foreseen.values() for plan in foreseen.plans]
        usual, longest = sum(plan.usual for plan in plans), sum(plan.longest for plan in plans)
        writer.line(
            f"\n{printable(self._subject.name)}: dry run, nothing was injected or contacted. One at a time, this takes "
            f"about {roughly(usual)} if all is well; faults are in for at most {roughly(longest)}.",
            bold=True,
        )
        return True

    def _takes(self, item: pytest.Item) -> float:
        return self._foreseen[item.nodeid].usual if item.nodeid in self._foreseen else 0


def _described(foreseen: Foresight) -> Iterator[str]:
    if not foreseen.plans:
        yield f"Injects nothing. {foreseen.obstacle}".strip()
    for plan in foreseen.plans:
        for timed in filter(None, (plan.background, *plan.timed_faults)):
            yield f"at {spoken(timed.start - plan.begins)}: {_timed(timed)}"
        for number, (control, timed) in enumerate(plan.controls):
            when = "if need be" if number else "then"
            yield f"{when}, as a control for the {control.desk} desk: {_timed(timed)}"
        yield f"{_who(plan)}about {roughly(plan.usual)}"


def _timed(timed: TimedFault) -> str:
    return f"{timed.fault.summary}, by {timed.route.name}"


def _who(plan: Schedule) -> str:
    told = [f"{each.desk} ({each.channels[0]})" for each in plan.expectations.notifications if each.within]
    told += [each.desk for each in plan.expectations.notifications if not each.within]
    told += [f"{control.desk} ({control.channels[0]})" for control, _ in plan.controls]
    return f"notifies {', '.join(dict.fromkeys(told))}; " * bool(told)
