"""Run each scenario, and put its result on pytest's report, which carries it from an xdist worker."""

import traceback
from collections.abc import Generator
from pathlib import Path

import pytest
from pydantic import TypeAdapter
from pytest_bdd.parser import Step

from pagedrill.binaries.machine import breakdown_behind
from pagedrill.drill import Drill
from pagedrill.injectors import FOLDER
from pagedrill.model.errors import Breakdown, CannotInject, NotSteady, Place, Unavailable, Unreproducible
from pagedrill.model.faults.fault import NotApplicable
from pagedrill.model.run.results import Code, Finding, ScenarioPlan, ScenarioResult, Verdict
from pagedrill.plugin.collection import Collection
from pagedrill.report.cases import explanation
from pagedrill.report.redaction import Redaction
from pagedrill.subject import Subject

RESULT = TypeAdapter(ScenarioResult)
PLANS = TypeAdapter(dict[str, ScenarioPlan])
INTERRUPTED = Finding(Code.INTERRUPTED, "The run was interrupted before this scenario ended.")

_CODES = {Unavailable: Code.SOURCE_UNAVAILABLE, NotSteady: Code.NOT_STEADY}

DRILL = pytest.StashKey[Drill]()
_RESULT = pytest.StashKey[ScenarioResult]()


class Inconclusive(Exception):
    """Neither a pass nor an accusation. As a plain exception, other reporters show it as broken, not failed."""


class Execution:
    def __init__(
        self, subject: Subject, collection: Collection, redacted: Redaction, breakdown: Breakdown | None
    ) -> None:
        self._breakdown = breakdown
        self._redacted = redacted
        self._subject = subject
        self._collection = collection
        self._plans_sent = False
        self._in_a_check = False

    @pytest.fixture
    def drill(self, request: pytest.FixtureRequest) -> Drill:
        if DRILL not in request.node.stash:
            pytest.fail("pagedrill's steps run only from a .feature file named on the command line", pytrace=False)
        drill: Drill = request.node.stash[DRILL]
        return drill

    def pytest_bdd_before_step(self, request: pytest.FixtureRequest, step: Step) -> None:
        if drill := request.node.stash.get(DRILL, None):
            self._in_a_check = step.type == "then"
            drill.ledger.begin_step(f"{step.keyword.strip()} {step.name}")
            if self._breakdown:
                raise self._breakdown

    def pytest_bdd_after_step(self, request: pytest.FixtureRequest, step: Step) -> None:
        if drill := request.node.stash.get(DRILL, None):
            drill.ledger.end_step(is_a_check=step.type == "then")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        if plan := self._collection.plans.get(item.nodeid):
            self._subject.begin_scenario()
            item.stash[DRILL] = Drill(self._subject, plan)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        if DRILL not in item.stash:
            return (yield)
        cut_short: tuple[Verdict, Finding] | None = None
        try:
            yield
        except CannotInject as reason:
            cut_short = "not_shown", Finding(None, str(reason))
        except NotApplicable as reason:
            cut_short = "out_of_scope", Finding(None, str(reason))
        except AssertionError as error:
            if not self._in_a_check:
                raise
            item.stash[DRILL].own_assertion_failed(f"{_first_line(error) or 'an assertion failed'}{_where(error)}")
            cut_short = "inconclusive", Finding(Code.UNSUPPORTED, "An assertion ended the scenario.")
        except KeyboardInterrupt:
            # Left to propagate, it would skip the test's report, which some reporters take for a pass.
            cut_short = "inconclusive", INTERRUPTED
            item.session.shouldstop = "pagedrill: the run was interrupted"
        except Exception as error:
            if not (finding := _why_inconclusive(error)):
                raise
            cut_short = "inconclusive", self._redacted(finding)  # only here are a remote worker's folders known
        result = item.stash[_RESULT] = item.stash[DRILL].result(cut_short)
        if result.verdict == "fail":
            pytest.fail(self._redacted(explanation(result)), pytrace=False)
        if result.verdict == "inconclusive":
            raise Inconclusive(self._redacted(explanation(result)))
        if result.verdict != "pass":
            pytest.skip(self._redacted(result.finding.message))
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if DRILL not in item.stash:
            return report
        if not self._plans_sent:
            vars(report)["drill_plans"] = PLANS.dump_json(self._collection.plans).decode()
            vars(report)["drill_left_out"] = self._collection.left_out
            self._plans_sent = True
        result = item.stash.get(_RESULT, None) if call.when == "call" else None
        if result and report.failed:
            report.longrepr = self._redacted(explanation(result))
        elif result and report.skipped and isinstance(report.longrepr, tuple):
            report.longrepr = (str(item.path), 1, self._redacted(result.finding.message))
        elif not result and call.excinfo:
            result = item.stash[DRILL].result(_stopped_by(call.excinfo.value))
            if report.failed and (safe := self._redacted.of_secrets(report.longreprtext)) != report.longreprtext:
                report.longrepr = safe
        if result:
            vars(report).update(
                drill_result=RESULT.dump_json(result, by_alias=True).decode(), drill_verdict=result.verdict
            )
            vars(report)["drill_was_compared"] = "drill_basis" in getattr(item.config, "workerinput", {})
        return report


def _why_inconclusive(error: BaseException) -> Finding | None:
    if breakdown := breakdown_behind(error):
        return Finding(Code.BREAKDOWN, str(breakdown), breakdown.remedy)
    if isinstance(error, Unreproducible):
        return Finding(
            next((code for kind, code in _CODES.items() if isinstance(error, kind)), Code.UNSUPPORTED), str(error)
        )
    return None


def _stopped_by(error: BaseException) -> tuple[Verdict, Finding]:
    """A skip, or a bug in pagedrill or in a user's step. Only the text of a user's own is safe to report."""
    if isinstance(error, pytest.skip.Exception):
        return "not_shown", Finding(None, "The scenario was skipped.")
    where = _where(error)
    said = f": {_first_line(error)}" if where and not isinstance(error, OSError) else ""
    return "inconclusive", Finding(Code.UNSUPPORTED, f"The scenario stopped on {type(error).__name__}{said}{where}.")


def _first_line(error: BaseException) -> str:
    return str(error).strip().split("\n")[0][:200]


def _where(error: BaseException) -> str:
    """The last line of a user's injector or conftest that the error passed through."""
    places = [Place(Path(frame.filename), frame.lineno or 1) for frame in traceback.extract_tb(error.__traceback__)]
    own = [place for place in places if place.path.parent.name == FOLDER or place.path.name == "conftest.py"]
    return f" ({own[-1]})" if own else ""
