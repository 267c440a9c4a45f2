"""Verdicts: on one check, one scenario, one clause and one run."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, astuple, dataclass, field, replace
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Base64Bytes, Field

from pagedrill.model.config.versions import Mismatch, mismatches
from pagedrill.model.faults.catalogue import DOMAINS
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import Alert, Audience, BlindRule, History, OnARoute, Reader
from pagedrill.model.run.metadata import RunMetadata
from pagedrill.model.run.trial import Coverage, Timing, Trial


class Code(StrEnum):
    """The link that broke, or why none can be named. docs/findings.md is made from these docstrings."""

    NO_SIGNAL = "no_signal"
    """No listed exporter shows the fault, or its field is off, dropped by relabelling, or never scraped."""
    STALE = "stale"
    """Collection plus scrape interval exceeds `max_age`, or an exporter or one of its nodes is never scraped. Live, the
    measured age does, or readings stand still under new timestamps."""
    NO_RULE = "no_rule"
    """No loaded alerting rule reads what changed, directly or through recording rules; or there is no heartbeat."""
    NEVER_TRUE = "never_true"
    """A rule reads it, but its expression never became true."""
    PENDING_ONLY = "pending_only"
    """The expression became true, but `for` never completed."""
    RULE_ERROR = "rule_error"
    """The rule, or one that feeds it, fails to evaluate."""
    SILENCED = "silenced"
    """An exported silence held it back."""
    INHIBITED = "inhibited"
    """Another alert inhibited it."""
    MUTED = "muted"
    """A time interval muted its route."""
    DROPPED = "dropped"
    """A server would not start on its config; or it fired, but was relabelled away, routed to nobody, resolved before
    it was sent, or merged into an open incident or an alert that was already firing."""
    WRONG_DESK = "wrong_desk"
    """It reached another desk, or the right one but not as a page; or it also paged another desk, or the
    escalation desk too soon."""
    LATE = "late"
    """It arrived after the deadline."""
    NOT_PAGED = "not_paged"
    """Live only: the fault was collected and nothing arrived, but the link that broke cannot be seen."""
    DELIVERY_FAILED = "delivery_failed"
    """Alertmanager would not start or the Operator would skip the resource, a template failed, the service would refuse
    the message, or the pager notified nobody."""
    UNNAMED = "unnamed"
    """The text does not identify what the clause `names`."""
    NO_TICKET = "no_ticket"
    """No ticket reached the desk."""
    PAYLOAD_LEAK = "payload_leak"
    """Prompt text that was planted in telemetry was sent to a receiver."""
    NEVER_RESOLVED = "never_resolved"
    """After the repair the alert kept firing, or the desk was not told in time that it was over; or it was told so
    while the fault was still there."""
    PAGE_STORM = "page_storm"
    """One fault brought more pages than `max_pages`."""
    PAGED_EXCLUSION = "paged_exclusion"
    """An excluded event reached the desk."""
    FALSE_PAGE = "false_page"
    """A healthy cluster or a reading just below the threshold pages the desk; the only rule for a fault fires without
    it too; or heartbeats come too seldom for their watcher; or a repaired fault is escalated."""
    UNACKNOWLEDGED = "unacknowledged"
    """Nobody acknowledged the page in time."""
    NOT_ESCALATED = "not_escalated"
    """An unanswered page reached nobody else in time, or a lasting fault did not reach the escalation desk."""
    NO_BRIDGE = "no_bridge"
    """The incident has no conference bridge."""
    ROTA_GAP = "rota_gap"
    """At some time in the next seven days, nobody is first on call."""
    SHORT_RETENTION = "short_retention"
    """The server is set to keep telemetry for less than was promised."""
    OWN_CHECK = "own_check"
    """An `assert` failed in a `Then` step of your own."""
    NOT_WITNESSED = "not_witnessed"
    """The monitoring never saw the excluded event; a live injection may not have taken effect; or no data is old enough
    to prove retention."""
    NO_CONTROL = "no_control"
    """No contracted fault reaches the desk either; or nothing was sent that could have held the prompt text."""
    NO_ROUTING = "no_routing"
    """The site gives no Alertmanager config."""
    UNSUPPORTED = "unsupported"
    """The drill could not reproduce something faithfully, and the message says what."""
    SOURCE_UNAVAILABLE = "source_unavailable"
    """A pager, ticket system or server did not answer throughout; the site gives no source for that desk; or a quiet
    window could not see pending alerts."""
    UNATTRIBUTED = "unattributed"
    """A page can be neither put down to the drill nor ruled out; or an unrelated incident inhibited or took in the
    drill's alert."""
    NOT_STEADY = "not_steady"
    """The cluster was not healthy to begin with, so nothing was injected."""
    INTERRUPTED = "interrupted"
    """Ctrl-C or SIGTERM came first."""
    BREAKDOWN = "breakdown"
    """The machine that runs the drill failed it, and the message says how."""


INCONCLUSIVE = frozenset(
    {Code.NOT_WITNESSED, Code.NO_CONTROL, Code.NO_ROUTING, Code.UNSUPPORTED, Code.INTERRUPTED}
    | {Code.SOURCE_UNAVAILABLE, Code.UNATTRIBUTED, Code.NOT_STEADY, Code.BREAKDOWN}
)

Verdict = Literal["pass", "fail", "inconclusive", "not_shown", "out_of_scope"]
ClauseVerdict = Literal["pass", "fail", "not_shown"]
RunVerdict = Literal["accepted", "rejected", "incomplete"]


@dataclass(frozen=True)
class BlamedRule:
    """An alerting rule that a finding names. `source` is its file and line, if they are known."""

    name: str
    source: str


Named = Alert | Reader | BlindRule | BlamedRule


@dataclass(frozen=True)
class Finding:
    """The outcome of a check. With no code it is a pass, and the message is the evidence.

    Of its `rules`, the first is the one that it blames. `place` is the file and line to mend. It has an `hour` if it is
    not the same at every hour, and `lacks` is the name that a message should have given.
    """

    code: Code | None
    message: str
    remedy: str = ""
    time_to_page: float | None = None
    margin: float | None = None
    _: KW_ONLY
    cause: Cause | None = None
    rules: tuple[BlamedRule, ...] = ()
    place: str = ""
    receiver: str = ""
    hour: str = ""
    lacks: str = ""

    def because(self, cause: Cause, *blamed: Named | OnARoute, place: str = "") -> Self:
        """Unless another place is given, it is that of the route, or else that of the first rule."""
        named = [BlamedRule(each.name, each.source) for each in blamed if not isinstance(each, OnARoute)]
        route = next((each for each in blamed if isinstance(each, OnARoute)), None)
        place = place or (route and route.route) or (named[0].source if named else "")
        rules = tuple(dict.fromkeys([*named, *self.rules]))
        return replace(self, cause=cause, rules=rules, place=place, receiver=route.receiver if route else self.receiver)

    def adding(self, sentence: str, *named: Named) -> Self:
        rules = dict.fromkeys([*self.rules, *(BlamedRule(each.name, each.source) for each in named)])
        return replace(self, message=f"{self.message} {sentence}", rules=tuple(rules))

    @property
    def verdict(self) -> Verdict:
        if self.code is None:
            return "pass"
        return "inconclusive" if self.code in INCONCLUSIVE else "fail"


@dataclass(frozen=True)
class Obligation:
    """What a check holds a desk to: to be `told` within the period, `quiet` for it, or `handed` the event at any time.

    A `detail` is any other term about what the desk was told.
    """

    kind: Literal["told", "quiet", "handed", "detail"]
    desk: str
    channel: str = ""
    period: float = 0


@dataclass(frozen=True)
class Check:
    """A finding, and the term of the contract that it speaks to. `share` of the trials and hours went so.

    A rehearsal adds the `coverage` of the places that it swept, and the `timing` of a notification that is owed.
    `trial` is the one that decided it.
    """

    clause: str
    fault: str
    term: str
    finding: Finding
    obligation: Annotated[Obligation | None, Field(alias="duty")] = None
    share: float = 1
    coverage: Coverage | None = None
    timing: Timing | None = None
    trial: Trial = field(default_factory=Trial)

    @property
    def took(self) -> float | None:
        """From the onset until the desk was told at the earliest, if that is what it checks and the desk was."""
        if self.timing:
            return self.timing.earliest
        if self.obligation and self.obligation.kind == "told" and self.finding.margin is not None:
            return self.obligation.period - self.finding.margin
        return None


@dataclass(frozen=True)
class Sighting:
    """One variant of a fault: the exporters whose series it changed, and the desks that it reached.

    `exporters` is None if it does not come through one, as a customer's own alert does not. Those `relied_on`
    gave what a rule that fired reads.
    """

    fault: str
    exporters: tuple[str, ...] | None
    reached: tuple[Audience, ...]
    relied_on: tuple[str, ...] = ()


@dataclass
class StepResult:
    """One step of a scenario, and the checks that it made."""

    text: str
    started: float
    stopped: float = 0
    verdict: Verdict = "inconclusive"
    checks: list[Check] = field(default_factory=list)


@dataclass(frozen=True)
class ScenarioHeading:
    """What is known about a scenario before it runs."""

    id: str
    title: str
    feature: str
    tags: Sequence[str]
    steps: Sequence[str]

    @property
    def faults(self) -> list[str]:
        return [tag for tag in self.tags if tag in DOMAINS]


@dataclass(frozen=True)
class Attachment:
    """A file that the Allure report shows with a scenario, such as one that a user's code gave to `allure.attach`."""

    name: str
    media_type: str | None
    extension: str
    content: Base64Bytes


@dataclass(frozen=True)
class Reproducer:
    """A test of a failure for the vendor's own tools. It is run as `command`, its file, and then their own `config`."""

    text: str
    suffix: Literal["yml", "sh"]
    command: str
    config: str = ""


@dataclass(frozen=True)
class TrueThreshold:
    """Of the sizes that were tried, the least of which the desk was told, and the greatest below that.

    One that is not `stated` is the default of the contract's edition.
    """

    name: str
    contracted: float
    stated: bool
    told_at: float | None
    quiet_at: float | None


@dataclass(frozen=True)
class Reuse:
    """How many evaluations of rules and replays of routing were asked of the cache, and found from an earlier run."""

    evaluations: int = 0
    evaluations_reused: int = 0
    replays: int = 0
    replays_reused: int = 0

    def __add__(self, other: "Reuse") -> "Reuse":
        return Reuse(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __bool__(self) -> bool:
        return bool(self.evaluations_reused or self.replays_reused)


@dataclass(frozen=True)
class ScenarioResult:
    """What came of one scenario. If it is not `finished` it was skipped or cut short, and no clause of it can pass.

    Of the histories that it recorded, the one that decided its verdict is kept, and `further` ones that show another
    failure or the repair. The other fields cover all of them. Rules that `fired` are given by name and number.
    """

    heading: Annotated[ScenarioHeading, Field(alias="plan")]
    faults: Sequence[str]
    clauses: Sequence[str]
    verdict: Verdict
    finding: Finding
    finished: bool = True
    steps: Sequence[StepResult] = ()
    history: History | None = None
    simulated_s: float = 0
    further: Sequence[History] = ()
    sightings: Sequence[Sighting] = ()
    fired: Sequence[tuple[str, int]] = ()
    oldest_telemetry: float = 0
    assumptions: Sequence[str] = ()
    attachments: Sequence[Attachment] = ()
    reproducers: Sequence[Reproducer] = ()
    true_threshold: TrueThreshold | None = None
    reuse: Reuse = field(default=Reuse(), compare=False)

    @property
    def id(self) -> str:
        return self.heading.id

    @property
    def title(self) -> str:
        return self.heading.title

    @property
    def histories(self) -> list[History]:
        return [self.history, *self.further] if self.history else []

    @property
    def margin(self) -> float | None:
        return min((check.finding.margin for check in self.checks if check.finding.margin is not None), default=None)

    @property
    def checks(self) -> list[Check]:
        return [check for step in self.steps for check in step.checks]

    @property
    def time_to_page(self) -> float | None:
        """From the onset until the last of the desks that had to be paged was, at the earliest phase."""
        return max((c.finding.time_to_page for c in self.checks if c.finding.time_to_page is not None), default=None)

    @property
    def latest_time_to_page(self) -> float | None:
        """The same in the worst trial. None if a page may never come, or if only one phase was tried."""
        timings = [c.timing for c in self.checks if c.timing and c.obligation and c.obligation.channel == "page"]
        if any(timing.latest is None and timing.on_time_share < 1 for timing in timings):
            return None
        return max((timing.latest for timing in timings if timing.latest is not None), default=None)

    @property
    def on_time_share(self) -> float | None:
        return min((check.timing.on_time_share for check in self.checks if check.timing), default=None)


@dataclass(frozen=True)
class ClauseResult:
    """The verdict on one clause. `faults` holds the verdict that it would get if it named only that fault.

    The verdict says nothing of its `untested` terms, which are given by their keys.
    """

    id: str
    promise: str
    verdict: ClauseVerdict
    findings: Sequence[Finding]
    faults: dict[str, ClauseVerdict] = field(default_factory=dict)
    untested: Sequence[str] = ()


@dataclass(frozen=True)
class Run:
    """The result of one drill. `doubts` are the reasons, besides its clauses, why it cannot be accepted.

    A `partial` run is one for which the user chose only some scenarios. `left_out` names the others.
    """

    subject: str
    contract: str
    target: str
    verdict: RunVerdict
    clauses: Sequence[ClauseResult]
    scenarios: Sequence[ScenarioResult]
    doubts: Sequence[str]
    untested: Sequence[str]
    gaps: Sequence[str]
    tools: dict[str, str]
    wall_s: float
    partial: bool
    metadata: Annotated[RunMetadata, Field(alias="dossier")]
    left_out: Sequence[str] = ()

    @property
    def succeeded(self) -> bool:
        """Whether the run was accepted, or all of the part that was asked for passed."""
        verdicts = {scenario.verdict for scenario in self.scenarios} - {"out_of_scope"}
        return self.verdict == "accepted" or (self.partial and verdicts == {"pass"} and not self.doubts)

    @property
    def checks(self) -> list[Check]:
        return [check for scenario in self.scenarios for check in scenario.checks]

    @property
    def true_thresholds(self) -> list[TrueThreshold]:
        return list(dict.fromkeys(each.true_threshold for each in self.scenarios if each.true_threshold))

    @property
    def reuse(self) -> Reuse:
        return sum((scenario.reuse for scenario in self.scenarios), Reuse())

    @property
    def simulated_s(self) -> float:
        return sum(scenario.simulated_s for scenario in self.scenarios)

    @property
    def version_mismatches(self) -> list[Mismatch]:
        return mismatches(self.metadata.vendor_versions, self.tools)

    @property
    def assumptions(self) -> list[str]:
        kept = [text for scenario in self.scenarios for history in scenario.histories for text in history.assumptions]
        return list(dict.fromkeys([*kept, *(text for scenario in self.scenarios for text in scenario.assumptions)]))
