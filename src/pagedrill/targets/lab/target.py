"""The lab. Each fault run gets a new stack, so that none waits for the one before it to clear."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pagedrill.binaries.programs import Toolset
from pagedrill.canary.control_protocol import CanaryClient
from pagedrill.clients.alertmanager_api import AlertmanagerApi
from pagedrill.clients.prometheus_api import PrometheusApi
from pagedrill.files.documents import Document
from pagedrill.injection.journal import Journal
from pagedrill.model.config.contract import Contract
from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.config.site import Site
from pagedrill.model.config.staging_settings import Tenanted
from pagedrill.model.durations import MINUTE
from pagedrill.model.errors import CannotInject, InputError, NotSteady, Place
from pagedrill.model.faults.circumstances import Circumstances
from pagedrill.model.run.abilities import LAB
from pagedrill.model.run.history import History
from pagedrill.model.run.plan import FaultRun
from pagedrill.targets.lab.inbox import CaptureInbox
from pagedrill.targets.lab.insight import LabInsight, with_facts_from_the_files
from pagedrill.targets.lab.servers import TOKEN_VARIABLE, lab_canary, lab_prometheus
from pagedrill.targets.live.inject.method_choice import MethodChoice, ThroughTheCanary
from pagedrill.targets.live.live_site import LiveSite
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.live.target import LiveTarget
from pagedrill.targets.progress import Progress
from pagedrill.targets.sandbox.capture import capturing
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.targets.sandbox.safe_config import SafeAlertmanager, load_silences
from pagedrill.targets.sandbox.sandbox_setup import setup_of
from pagedrill.vendor.rules.rule_requirements import QUERY_OFFSET
from pagedrill.vendor.rules.rule_set import Rule, RuleSet
from pagedrill.vendor.version_requirements import Use

# Each exporter on each node is a process.
MAX_LAB_NODES = 64
_SLOWEST_POLL = 2


class Lab(LiveTarget):
    """The vendor's files on a Prometheus and an Alertmanager of our own, which scrape the canary in real time."""

    def __init__(
        self,
        document: Document[Site],
        contract: Contract,
        loaded: LoadedSite,
        tools: Toolset,
        scratch: Path | None,
        progress: Progress,
    ) -> None:
        if loaded.prometheus.query_offset and not QUERY_OFFSET.works_on(tools.prometheus.version):
            raise Use(QUERY_OFFSET, Place(loaded.prometheus.path or document.path, 0)).error(tools.prometheus)
        if not loaded.routing:
            raise InputError(document.place("monitoring"), "the lab needs the vendor's config under 'alertmanager'")
        if len(loaded.fleet.parts("node")) > MAX_LAB_NODES:
            cause = f"the lab runs a process for each exporter, so it takes at most {MAX_LAB_NODES} nodes"
            raise InputError(document.place("fleet", "nodes"), cause)
        if loaded.prometheus.remote_write or not all(job.is_even for job in loaded.jobs):
            cause = "the lab has one Prometheus, which scrapes all nodes alike; rehearse this site, or drill staging"
            raise InputError(document.place("monitoring", "prometheus"), cause)
        live_site = LiveSite(LAB, document, contract, loaded.prometheus, loaded.fleet)
        super().__init__(live_site, MethodChoice(lambda fault: [ThroughTheCanary()], has_alertmanager=True), progress)
        self.setup = setup_of(loaded, tools)
        self._site_file = document.path
        self._loaded = loaded
        self._routing, self._desks = loaded.routing
        self._tools = tools
        self._scratch = scratch
        self._fidelity = loaded.fidelity

    def record(self, run: FaultRun) -> list[History]:
        return [with_facts_from_the_files(history, run.faults, self._loaded) for history in super().record(run)]

    def vendor_rules(self) -> tuple[RuleSet, Callable[[Rule], str]]:
        return self._loaded.rules, lambda rule: str(rule.place)

    def _refuse_hour(self, circumstances: Circumstances) -> None:
        if circumstances.moment and (on_the_clock := self._loaded.clocks.alerts):
            raise CannotInject(f"{on_the_clock[0]} reads the clock, which the lab cannot set for Prometheus.")

    @contextmanager
    def _stack(self, circumstances: Circumstances) -> Iterator[Stack]:
        loaded, routing, tools, scratch = self._loaded, self._routing, self._tools, self._scratch
        ahead = circumstances.moment - datetime.now(UTC) if circumstances.moment else timedelta()
        in_window = any(window.closing_after(datetime.now(UTC) + ahead) for window in loaded.change_windows)
        # On the real site these would not fire, so they must not page or inhibit here.
        phantoms = [rule for rule in loaded.rules.alerts if self._fidelity.reads_only_unmodelled(rule)]
        with ExitStack() as running:
            folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="pagedrill-", dir=scratch)))
            canary, ports = running.enter_context(lab_canary(self._site_file))
            capture = running.enter_context(capturing(routing.integrations))
            alertmanager = running.enter_context(
                SafeAlertmanager(routing, tools.alertmanager, scratch).delivering(
                    lambda route: {}, routing.integrations, capture.http, capture.smtp, datetime.now(UTC) + ahead
                )
            )
            silences = load_silences(alertmanager, [s for s in loaded.silences if in_window or not s.planned])
            prometheus = running.enter_context(
                lab_prometheus(tools.prometheus, loaded, phantoms, ports, alertmanager.address, scratch)
            )
            queries = PrometheusApi(Tenanted(url=f"http://{prometheus.address}"), folder)
            router = AlertmanagerApi(Tenanted(url=f"http://{alertmanager.address}"), folder)
            insight = LabInsight(loaded.rules, self._fidelity, routing, silences, alertmanager, capture)
            intervals = [job.interval for job in loaded.jobs] + [rule.group.interval for rule in loaded.rules.alerts]
            settle = MINUTE + 2 * max(intervals, default=0)
            _await_first_evaluations(queries, settle)
            programs = (canary, alertmanager, prometheus)
            yield Stack(
                inboxes=[CaptureInbox(capture, self._desks, router, insight, self.live_site.everyone, programs)],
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
                assumptions=[*loaded.assumptions, *_about(phantoms)],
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
