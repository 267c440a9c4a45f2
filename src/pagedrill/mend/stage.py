"""Where the working copy is loaded with some changes made, and scenarios are rehearsed on it."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from pagedrill.engine.drill import Drill
from pagedrill.engine.features.gherkin import Scenario
from pagedrill.engine.session import Options, Session, plain_errors
from pagedrill.mend.change import Change
from pagedrill.mend.draft import Draft
from pagedrill.mend.monitoring import Monitoring
from pagedrill.mend.working_copy import WorkingCopy
from pagedrill.mend.yaml_spans import CannotEdit
from pagedrill.model.errors import Breakdown, DrillError
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.results import Code, ScenarioResult
from pagedrill.targets.rehearsal.target import Rehearsal

log = logging.getLogger(__name__)


class Stage:
    """It holds one session open at a time: the `original`, or one on the copy. `scenarios` are by their ids."""

    def __init__(
        self, original: Session, copy: WorkingCopy, options: Options, scenarios: Mapping[str, Scenario]
    ) -> None:
        self.scenarios = scenarios
        self._original, self._copy = original, copy
        self._results: dict[tuple[str, bool, tuple[Change, ...]], ScenarioResult] = {}
        self._options = replace(options, site=copy.site_file)
        self._held = ExitStack()
        self._shown: list[Change] | None = None
        self.session = self._loaded([])
        self._doubts = self._doubts_in(self.session)

    def close(self) -> None:
        self._shown = None
        self._held.close()

    def drafts(self, changes: Iterable[Change]) -> Iterator[tuple[Change, Draft]]:
        """Each that can be made, with the files after it. One that edits what a missing one adds cannot."""
        draft = Draft(self._copy.editable)
        for change in changes:
            if after := made(change, draft):
                yield change, (draft := after)

    def draft(self, changes: Iterable[Change]) -> Draft:
        return [Draft(self._copy.editable), *(draft for _, draft in self.drafts(changes))][-1]

    def loads(self, changes: Sequence[Change]) -> bool:
        """Whether the real programs take the files, and nothing new in them is in doubt."""
        try:
            objections = self._doubts_in(self._loaded(changes)) - self._doubts
            # Where questions are open already, a new rule may add one, such as which model the GPUs are.
            excused = tuple(_without_numbers(f"{name} (") for name in _added_by(changes) if self._doubts)
            objections = {doubt for doubt in objections if not doubt.startswith(excused)}
        except Breakdown:
            raise
        except DrillError as error:
            objections = {str(error)}
        for objection in objections:
            log.info("Refused: %s", objection)
        return not objections

    def play(self, changes: Sequence[Change], id: str, at_a_glance: bool) -> ScenarioResult:
        if (key := (id, at_a_glance, tuple(changes))) not in self._results:
            scenario = self.scenarios[id]
            drill = Drill(self._loaded(changes), scenario, replace(scenario.heading, id=id))
            drill.prepare()
            drill.run(at_a_glance)
            if (result := drill.result()).finding.code == Code.BREAKDOWN:
                raise Breakdown(result.finding.message, result.finding.remedy)
            self._results[key] = result
        return self._results[key]

    def monitoring(
        self, changes: Sequence[Change], before: Iterable[ScenarioResult], newest: Iterable[ScenarioResult]
    ) -> Monitoring:
        findings = (check.finding for result in before for check in result.checks)
        noisy = {rule.name for each in findings if each.cause == Cause.FIRES_WHEN_HEALTHY for rule in each.rules[:1]}
        subject = self._loaded(changes).subject
        target, draft = subject.target, self.draft(changes)
        assert isinstance(target, Rehearsal)
        return Monitoring(
            target.loaded,
            subject.contract,
            target.router,
            subject.rulebook,
            self._copy,
            draft,
            _added_by(changes),
            noisy,
            [history for result in newest for history in result.histories],
        )

    def _loaded(self, changes: Sequence[Change]) -> Session:
        if list(changes) != self._shown:
            self.close()
            self.session = self._original
            with plain_errors():
                if changes:
                    self._copy.show(self.draft(changes).contents)
                    self.session = Session(self._options, self._original.vocabulary, self._held, lambda line: None)
                self._held.enter_context(self.session.subject.target.opened())
            self._shown = list(changes)
        return self.session

    def _doubts_in(self, session: Session) -> set[str]:
        """Without what differs in the copy: its folder, and the numbers of lines."""
        return {_without_numbers(doubt.replace(str(self._copy.folder), "")) for doubt in session.subject.doubts}


def _without_numbers(text: str) -> str:
    return re.sub(r"\d+", "", text)


def _added_by(changes: Iterable[Change]) -> set[str]:
    return {name for change in changes if change.is_new for name in change.alerts}


def made(change: Change, draft: Draft) -> Draft | None:
    after = draft.copy()
    try:
        for edit in change.edits:
            edit.make(after, change.id)
    except CannotEdit:
        return None
    return after
