"""The lab. Each playing gets a new stack, so that none waits for the one before it to clear."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pagedrill.binaries.locate import Say
from pagedrill.binaries.programs import Toolset
from pagedrill.canary.control_client import CanaryClient
from pagedrill.injection.journal import Journal
from pagedrill.files.documents import Document
from pagedrill.model.config.contract import Contract
from pagedrill.model.durations import MINUTE
from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.errors import CannotInject, InputError, NotSteady
from pagedrill.model.faults.fault import Fault
from pagedrill.model.run.history import LAB, History
from pagedrill.model.run.circumstances import Setting
from pagedrill.model.config.site import Site
from pagedrill.model.config.staging_settings import Tenanted
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.clients.alertmanager_api import AlertmanagerApi
from pagedrill.clients.prometheus_api import PrometheusApi
from pagedrill.vendor.rules.rule_set import Rule
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.lab.inbox import CaptureInlet
from pagedrill.targets.lab.insight import LabInsight
from pagedrill.targets.lab.servers import TOKEN_VARIABLE, lab_canary, lab_prometheus
from pagedrill.targets.live.inject.live_site import Ground
from pagedrill.targets.live.inject.method_choice import Routes, ThroughTheCanary
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.live.target import LiveTarget
from pagedrill.targets.sandbox.capture import capturing
from pagedrill.targets.sandbox.safe_config import SafeAlertmanager, load_silences
from pagedrill.targets.sandbox.loaded_site import Stage

# Each exporter on each node is a process.
MAX_LAB_NODES = 64
_SLOWEST_POLL = 2


class Lab(LiveTarget):
    def __init__(
        self,
        document: Document[Site],
        contract: Contract,
        stage: Stage,
        tools: Toolset,
        scratch: Path | None,
        say: Say,
    ) -> None:
        if not stage.routing:
            raise InputError(document.place("monitoring"), "the lab needs the vendor's config under 'alertmanager'")
        if len(stage.fleet.parts("node")) > MAX_LAB_NODES:
            cause = f"the lab runs a process for each exporter, so it takes at most {MAX_LAB_NODES} nodes"
            raise InputError(document.place("fleet", "nodes"), cause)
        if stage.prometheus.remote_write or not all(job.is_even for job in stage.jobs):
            cause = "the lab has one Prometheus, which scrapes all nodes alike; rehearse this site, or drill staging"
            raise InputError(document.place("monitoring", "prometheus"), cause)
        ground = Ground(LAB, document, contract, stage.prometheus, stage.fleet)
        super().__init__(ground, Routes(lambda fault: [ThroughTheCanary()], has_alertmanager=True), say)
        self._site_file = document.path
        self._stage = stage
        self._routing, self._desks = stage.routing
        self._tools = tools
        self._scratch = scratch
        self._fidelity = stage.fidelity

    def record(self, faults: Sequence[Fault], setting: Setting, until: float) -> list[History]:
        stage, histories = self._stage, super().record(faults, setting, until)
        return [stage.unsimulated.noted_in(h, faults, Telemetry(stage.jobs, FleetState(True))) for h in histories]

    def _refuse_hour(self, faults: Sequence[Fault], setting: Setting) -> None:
        if setting.moment and (on_the_clock := self._stage.clocks.alerts):
            raise CannotInject(f"{on_the_clock[0]} reads the clock, which the lab cannot set for Prometheus.")

    @contextmanager
    def _stack(self, setting: Setting) -> Iterator[Stack]:
        stage, routing, tools, scratch = self._stage, self._routing, self._tools, self._scratch
        ahead = setting.moment - datetime.now(UTC) if setting.moment else timedelta()
        in_window = any(window.closing_after(datetime.now(UTC) + ahead) for window in stage.change_windows)
        # On the real site these would not fire, so they must not page or inhibit here.
        phantoms = [rule for rule in stage.rules.alerts if self._fidelity.reads_only_unmodelled(rule)]
        with ExitStack() as running:
            folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="pagedrill-", dir=scratch)))
            canary, ports = running.enter_context(lab_canary(self._site_file))
            capture = running.enter_context(capturing(routing.integrations))
            alertmanager = running.enter_context(
                SafeAlertmanager(routing, tools.alertmanager, scratch).delivering(
                    lambda route: {}, routing.integrations, capture.http, capture.smtp, datetime.now(UTC) + ahead
                )
            )
            silences = load_silences(alertmanager, [s for s in stage.silences if in_window or not s.planned])
            prometheus = running.enter_context(
                lab_prometheus(tools.prometheus, stage, phantoms, ports, alertmanager.address, scratch)
            )
            queries = PrometheusApi(Tenanted(url=f"http://{prometheus.address}"), folder)
            router = AlertmanagerApi(Tenanted(url=f"http://{alertmanager.address}"), folder)
            insight = LabInsight(stage.rules, self._fidelity, routing, silences, alertmanager, capture)
            intervals = [job.interval for job in stage.jobs] + [rule.group.interval for rule in stage.rules.alerts]
            settle = MINUTE + 2 * max(intervals, default=0)
            _await_first_evaluations(queries, settle)
            programs = (canary, alertmanager, prometheus)
            yield Stack(
                inlets=[CaptureInlet(capture, self._desks, router, insight, self.ground.everyone, programs)],
                journal=Journal("lab", folder),
                prometheus=queries,
                alertmanager=router,
                canary=CanaryClient(
                    Endpoint(url=f"http://127.0.0.1:{ports.control}", token_env=TOKEN_VARIABLE), folder
                ),
                receivers={receiver: self._desks.intended(receiver) for receiver in routing.receivers},
                poll=min([_SLOWEST_POLL, *(interval / 4 for interval in intervals)]),
                settle=settle,
                insight=insight,
                assumptions=[*stage.assumptions, *_about(phantoms)],
                clock=lambda: datetime.now(UTC) + ahead,
            )


def _await_first_evaluations(api: PrometheusApi, patience: float) -> None:
    """A rule that is true with no fault must have shown it before the baseline is taken."""
    give_up = time.monotonic() + patience
    while not all(rule.has_run for rule in api.rules()):
        if time.monotonic() > give_up:
            raise NotSteady("The lab's Prometheus did not evaluate every rule.")
        time.sleep(0.5)


def _about(phantoms: Sequence[Rule]) -> Iterator[str]:
    if phantoms:
        others = f" and {len(phantoms) - 3} more" if len(phantoms) > 3 else ""
        names = ", ".join(map(str, phantoms[:3]))
        yield f"These rules watch for series that the lab lacks, and are not run: {names}{others}."
