"""Hand pytest's reports to the run's tally, and turn its verdict into pytest's summary and exit status."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from pagedrill.engine.features.gherkin import stable_name
from pagedrill.engine.tally import Tally
from pagedrill.files.feature_names import is_feature_file
from pagedrill.model.errors import DrillError
from pagedrill.model.run.results import Code, Finding, ScenarioHeading
from pagedrill.plugin.allure_bridge import AllureBridge
from pagedrill.plugin.collection import Collection
from pagedrill.plugin.execution import CHOSEN_AS_JSON, RESULT_AS_JSON
from pagedrill.report.cases import printable
from pagedrill.report.storage.run_folder import ACCEPTANCE
from pagedrill.report.terminal import summary_lines


class Reporting:
    """The controller's side of a run, or the only process's."""

    def __init__(self, config: pytest.Config, tally: Tally, collection: Collection, allure: AllureBridge) -> None:
        self._config = config
        self._tally = tally
        self._collection = collection
        self._allure = allure
        self._unwritten = ""
        tally.attachments = allure.attachments
        config.add_cleanup(tally.close)
        # -k and -m ask for a part only if they were typed. In `addopts` they may be meant to leave nothing out.
        typed = " ".join(map(str, config.invocation_params.args))
        filters = [text for option in ("keyword", "markexpr") if (text := config.getoption(option))]
        tally.asks_for_a_part = any(text in typed for text in filters) or collection.suite.is_one_file

    def pytest_sessionstart(self) -> None:
        with suppress(DrillError):  # the end of the run tries again, and says so
            self._allure.write_results(self._tally.run)

    @pytest.hookimpl(trylast=True)
    def pytest_report_header(self) -> str:
        run, tools = self._tally.run, self._tally.run.tools
        on = (
            f" on Prometheus {tools['prometheus']} and Alertmanager {tools['alertmanager']}"
            if "prometheus" in tools
            else ""
        )
        return f"pagedrill: {printable(run.subject)} ({run.target}{on})"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._tally.doubts.append(f"{Path(report.nodeid).name} could not be collected.")

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        """Whole headings come with a worker's first report. If none lives that long, the names must do."""
        if not ids:
            self._tally.left_out = self._collection.suite.inventory.left_out([])
        for nodeid in () if self._tally.chosen else ids:
            file, _, title = nodeid.partition("::")
            if is_feature_file(Path(file)):
                name = stable_name(self._config.rootpath / file)
                self._tally.chosen[nodeid] = ScenarioHeading(f"{name}::{title}", title, name, (), ())

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        if (heading := self._tally.chosen.get(crashitem)) and not self._tally.interrupted:
            message = f"The worker {report.node.gateway.id} died or was cut off during this scenario."
            finding = Finding(Code.BREAKDOWN, message, "Run this again. If memory was short, use fewer workers.")
            self._tally.add(crashitem, self._tally.not_run(heading, ("inconclusive", finding)))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if chosen := getattr(report, "drill_chosen", None):
            self._tally.chosen = CHOSEN_AS_JSON.validate_json(chosen)
            self._tally.left_out = getattr(report, "drill_left_out", ())
        if encoded := getattr(report, "drill_result", None):
            self._tally.add(report.nodeid, RESULT_AS_JSON.validate_json(encoded))

    def pytest_report_teststatus(
        self, report: pytest.TestReport
    ) -> tuple[str, str, tuple[str, dict[str, bool]]] | None:
        if report.when == "call" and report.failed and getattr(report, "drill_verdict", "") == "inconclusive":
            return "inconclusive", "?", ("INCONCLUSIVE", {"yellow": True})
        return None

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._tally.interrupted |= excinfo.type is KeyboardInterrupt  # its subclasses are pytest's own early stops

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        tally = self._tally
        tally.chosen = tally.chosen or self._collection.chosen
        tally.left_out = tally.left_out or self._collection.left_out
        if not tally.interrupted and any(self._config.getoption(option, None) for option in ("maxfail", "stepwise")):
            tally.left_out = [
                *tally.left_out,
                *(each.id for key, each in tally.chosen.items() if key not in tally.results),
            ]
        with self._writing(session):
            tally.finish(broke=session.exitstatus == pytest.ExitCode.INTERNAL_ERROR)
        with self._writing(session):
            self._allure.write_results(tally.run)
        if tally.interrupted:
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        elif session.exitstatus == pytest.ExitCode.OK and not tally.run.succeeded:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @contextmanager
    def _writing(self, session: pytest.Session) -> Iterator[None]:
        try:
            yield
        except DrillError as error:
            self._unwritten, session.exitstatus = f"pagedrill: {error}", pytest.ExitCode.INTERNAL_ERROR

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        yield
        run, here = self._tally.run, self._config.invocation_params.dir
        terminalreporter.write_sep("=", printable(f"{run.subject}: {run.contract}".rstrip(": ")), bold=True)
        for text, colour in summary_lines(run, self._config.get_terminal_writer().fullwidth):
            terminalreporter.write_line(text, **({colour: True, "bold": True} if colour else {}))
        page = (self._tally.folder or here) / ACCEPTANCE
        page = page.relative_to(here) if page.is_relative_to(here) else page
        terminalreporter.write_line(self._unwritten or f"Report: {page}", red=bool(self._unwritten))
