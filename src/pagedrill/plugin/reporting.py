"""Gather the scenarios' results, judge the run, write its folder and set pytest's exit status."""

import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version

import pytest

from pagedrill.binaries.machine import shortage_behind
from pagedrill.drill import Drill
from pagedrill.injection.signals import uninterrupted
from pagedrill.judge import verdicts
from pagedrill.model.errors import DrillError
from pagedrill.model.run.history import STAGING
from pagedrill.model.run.metadata import RunMetadata
from pagedrill.model.run.results import Code, Finding, Run, ScenarioPlan, ScenarioResult
from pagedrill.plugin.collection import Collection
from pagedrill.plugin.entry import is_feature_file, named_path
from pagedrill.plugin.execution import INTERRUPTED, PLANS, RESULT
from pagedrill.plugin.feature_files import stable_name
from pagedrill.plugin.provenance import input_files
from pagedrill.report.cases import printable
from pagedrill.report.redaction import Redaction
from pagedrill.report.storage.disk_reserve import remove_results, reserved_room
from pagedrill.report.storage.run_folder import ACCEPTANCE, create_run_folder, write_run
from pagedrill.report.terminal import summary_lines
from pagedrill.subject import Subject

_UNFINISHED = "The run did not reach its end."
_UNWRITTEN = "The results did not fit on the disk."


class Reporting:
    def __init__(
        self, config: pytest.Config, subject: Subject, collection: Collection, redacted: Redaction, out: Path | None
    ) -> None:
        self._redacted = redacted
        self._config = config
        self._subject = subject
        self._collection = collection
        self._began = time.monotonic()
        fleet = subject.site.fleet
        self._metadata = RunMetadata(
            started_at=round(time.time(), 3),
            terms=subject.terms,
            nodes=subject.nodes,
            gpus_per_node=fleet.gpus_per_node,
            job_gpus=fleet.job_gpus,
            exporters=list(subject.site.exporters),
            inputs=input_files(config, subject, collection),
            vendor_versions=subject.site.versions.stated,
            as_of=None if subject.live else subject.as_of,
            departures=collection.inventory.departures(),
        )
        self._named = [named_path(config, argument) for argument in config.args]
        self._workers_left_out: list[str] | None = None
        self._versions = subject.versions | _own_versions()
        self._plans: dict[str, ScenarioPlan] = {}
        self._results: dict[str, ScenarioResult] = {}
        self.doubts = [
            f"{stable_name(path)} may hold scenarios, and was not run: {why}."
            for path, why in collection.suite.strays.items()
            if self._is_named(path)
        ]
        self._interrupted = False
        self._unwritten = ""
        home = config.rootpath if config.inipath else config.invocation_params.dir
        self._folder = create_run_folder(out, home / "reports")
        # If the process is killed outright, this is what stays.
        self._run = self._outset = self._judge([_UNFINISHED])
        try:
            write_run(self._run, self._folder)
        except DrillError:
            remove_results(self._folder)
            raise
        self._reserve = ExitStack()
        config.add_cleanup(self._reserve.close)
        with suppress(OSError):
            self._reserve.enter_context(reserved_room(self._folder))

    @pytest.hookimpl(trylast=True)
    def pytest_report_header(self) -> str:
        tools = self._subject.versions
        versions = f" on Prometheus {tools['prometheus']} and Alertmanager {tools['alertmanager']}" if tools else ""
        return f"pagedrill: {printable(self._run.subject)} ({self._run.target}{versions})"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.doubts.append(f"{Path(report.nodeid).name} could not be collected.")

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        """Whole plans come with a worker's first report. If none lives that long, the names must do."""
        if not ids:
            self._workers_left_out = self._collection.inventory.left_out(set(), self._subject.target.name == STAGING)
        if not self._plans:
            for nodeid in ids:
                file, _, title = nodeid.partition("::")
                if is_feature_file(Path(file)):
                    name = stable_name(self._config.rootpath / file)
                    self._plans[nodeid] = ScenarioPlan(f"{name}::{title}", title, name, (), ())

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        if (plan := self._plans.get(crashitem)) and not self._interrupted:
            message = f"The worker {report.node.gateway.id} died or was cut off during this scenario."
            finding = Finding(Code.BREAKDOWN, message, "Run this again. If memory was short, use fewer workers.")
            self._keep(crashitem, Drill(self._subject, plan).result(("inconclusive", finding)))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if plans := getattr(report, "drill_plans", None):
            self._plans = PLANS.validate_json(plans)
            self._workers_left_out = getattr(report, "drill_left_out", None)
        if encoded := getattr(report, "drill_result", None):
            result = RESULT.validate_json(encoded)
            self._interrupted |= result.finding.code == Code.INTERRUPTED
            self._keep(report.nodeid, result)

    def _keep(self, nodeid: str, result: ScenarioResult) -> None:
        """A teardown that breaks, or a retry that passes, does not undo a failure."""
        if nodeid not in self._results or self._results[nodeid].verdict != "fail":
            self._results[nodeid] = result

    def pytest_report_teststatus(
        self, report: pytest.TestReport
    ) -> tuple[str, str, tuple[str, dict[str, bool]]] | None:
        if report.when == "call" and report.failed and getattr(report, "drill_verdict", "") == "inconclusive":
            return "inconclusive", "?", ("INCONCLUSIVE", {"yellow": True})
        return None

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._interrupted |= excinfo.type is KeyboardInterrupt  # its subclasses are pytest's own early stops

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        broke = self._interrupted or session.exitstatus == pytest.ExitCode.INTERNAL_ERROR
        try:
            with uninterrupted():  # half of the files would disagree with the other half
                self._metadata = replace(self._metadata, alerts=self._subject.vendor_alerts())
                self._run = self._judge([_UNFINISHED] if broke else [])
                write_run(self._run, self._folder)
        except KeyboardInterrupt:
            pass  # it came when nothing was left to stop
        except DrillError as error:
            self._unwritten = f"pagedrill: {error}"
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR
            self._run = self._judge([_UNWRITTEN if shortage_behind(error) else "The results could not be written."])
            # Half of the results would disagree with what stays of the first, which are small, and can say why.
            self._reserve.close()
            remove_results(self._folder)
            with suppress(DrillError):
                write_run(replace(self._outset, doubts=self._run.doubts[:1]), self._folder)
        if self._interrupted:
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        elif session.exitstatus == pytest.ExitCode.OK and not self._run.succeeded:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        yield
        terminalreporter.write_sep("=", printable(f"{self._run.subject}: {self._run.contract}".rstrip(": ")), bold=True)
        for text, colour in summary_lines(self._run, self._config.get_terminal_writer().fullwidth):
            terminalreporter.write_line(text, **({colour: True, "bold": True} if colour else {}))
        here = self._config.invocation_params.dir
        folder = self._folder.relative_to(here) if self._folder.is_relative_to(here) else self._folder
        terminalreporter.write_line(self._unwritten or f"Report: {folder / ACCEPTANCE}", red=bool(self._unwritten))

    def _judge(self, doubts: list[str]) -> Run:
        subject = self._subject
        plans = self._plans or self._collection.plans
        scenarios = [self._results.get(nodeid) or self._never_ended(plan) for nodeid, plan in plans.items()]
        clauses = verdicts.judge_clauses(subject.contract, scenarios, subject.target.name)
        doubts = [*doubts, *dict.fromkeys(self.doubts)]
        doubts += [
            f"'{s.plan.title}' did not run to its end."
            for s in scenarios
            if not (s.finished or s.clauses or self._interrupted)
        ]
        for undo in subject.staging.journal.pending() if subject.staging else ():
            doubts.append(f"A FAULT IS STILL IN PLACE. Run `pagedrill recover` to {undo}.")
        doubts += subject.doubts
        left_out = self._left_out(plans)
        verdict = verdicts.judge_run(clauses, doubts, is_whole=not left_out)
        run = Run(
            subject=subject.name,
            contract=subject.contract.title,
            target=subject.target.name,
            verdict=verdict,
            clauses=clauses,
            scenarios=scenarios,
            doubts=doubts,
            untested=verdicts.untested_terms(subject.contract, subject.target.name),
            gaps=verdicts.gaps(subject.contract, scenarios),
            tools=self._versions,
            wall_s=time.monotonic() - self._began,
            partial=bool(left_out) or (verdict != "accepted" and self._asks_for_a_part()),
            metadata=self._metadata,
            left_out=left_out,
        )
        return self._redacted(run)

    def _never_ended(self, plan: ScenarioPlan) -> ScenarioResult:
        drill = Drill(self._subject, plan)
        if self._interrupted:
            return drill.result(("inconclusive", INTERRUPTED))
        return drill.result(("not_shown", Finding(None, "The run stopped before this scenario ended.")))

    def _left_out(self, plans: dict[str, ScenarioPlan]) -> list[str]:
        """What is on disk, but was not collected or, after -x or --sw, not reached."""
        uncollected = self._workers_left_out or self._collection.left_out or []
        strays = [stable_name(path) for path in self._collection.suite.strays if not self._is_named(path)]
        stops_early = any(self._config.getoption(option, None) for option in ("maxfail", "stepwise"))
        if not stops_early or self._interrupted:
            return [*uncollected, *strays]
        return [*uncollected, *strays, *(plan.id for nodeid, plan in plans.items() if nodeid not in self._results)]

    def _asks_for_a_part(self) -> bool:
        """One file, -k or -m is not meant to show every clause, even if it takes in all there is. `addopts` may be."""
        typed = " ".join(map(str, self._config.invocation_params.args))
        filters = [text for option in ("keyword", "markexpr") if (text := self._config.getoption(option))]
        return any(text in typed for text in filters) or (len(set(self._named)) == 1 and self._named[0].is_file())

    def _is_named(self, path: Path) -> bool:
        return any(path.is_relative_to(named) for named in self._named)


def _own_versions() -> dict[str, str]:
    return {name: version(name) for name in ("pagedrill", "pytest", "pytest-bdd")} | {"python": python_version()}
