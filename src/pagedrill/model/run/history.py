"""What a target saw happen. Checks read nothing else.

Times are seconds from the first injection. A field is stored under its alias, or else its name; as format 1 has
fixed those keys, a field that is renamed keeps its old name as its alias.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from pagedrill.model.config.calendars import Span
from pagedrill.model.faults.fleet import Component
from pagedrill.model.run.abilities import abilities_of
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.notices import Response
from pagedrill.model.run.trace import Trace
from pagedrill.model.run.trial import Trial

BY_CANARY = "the canary"
# A rule's `relevance` counts the signs that it was written for a fault: two if its name is about the fault, one if the
# metric is, and one if it needs no series that the fault leaves alone.
SURELY_MEANT = 3


@dataclass(frozen=True)
class Signal:
    """A series that differs because of a fault: the witness that it really happened."""

    metric: str
    labels: dict[str, str]
    how: Literal["appeared", "changed", "vanished"]
    at: float
    exporter: str = ""


@dataclass(frozen=True)
class Reader:
    """An alerting rule that reads one of a fault's signals, and how far it got.

    `undecided` means that it could still have fired when the longest possible rehearsal ended.
    `unsimulated` is a metric that it also reads, and that no listed exporter's profile knows.
    `uncollected` says why a metric that it cannot do without does not reach the monitoring.
    It is `already_firing` if another fault made it fire, and that lasts into this one. It is `full_at` so many
    results if other faults take all that it keeps.
    """

    name: str
    source: str
    metric: str
    hold: float
    pending_at: float | None = None
    true_for: float = 0
    undecided: bool = False
    fires_when_healthy: bool = False
    error: str = ""
    unsimulated: str = ""
    limitation: str = ""
    uncollected: Annotated[str, Field(alias="deprived")] = ""
    takes_a_change: bool = False
    already_firing: bool = False
    still_pending: bool = False  # when a live drill stopped watching
    relevance: int = 0
    error_in: str = ""  # the place of the rule that fails, which may be a recording rule
    full_at: int = 0


@dataclass(frozen=True)
class BlindRule:
    """An alerting rule that may be meant for a fault, and cannot see it. `text` names it and says why not.

    `place` is the line to mend, if that is not the rule's own. It `is_dead` if its selector matches nothing, or
    leaves out what no other rule takes.
    """

    cause: Cause
    name: str
    source: str
    text: str
    remedy: str
    relevance: int = 0
    place: str = ""
    is_dead: bool = False


@dataclass(frozen=True)
class Unwatched:
    """Where an alert about a live fault could have been waiting, or have gone, without the drill seeing it.

    It says why a `pending` alert would not have shown, and why the `route` of one that fired is not known.
    `pagers` are the desks that it may have paged, and that no source hears.
    """

    pending: str = ""
    route: str = ""
    pagers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Injection:
    """One fault as it went in, and what the rules made of it.

    `uncollected` says why there are no signals. An `unconfirmed` one may never have taken effect.
    """

    fault: str
    summary: str
    subject: Component | None
    node: Component | None
    onset: float
    method: str
    signals: Sequence[Signal] = ()
    readers: Sequence[Reader] = ()
    uncollected: Annotated[str, Field(alias="unseen")] = ""
    within_threshold: bool = False
    lasting: bool = False  # it goes on until it is repaired
    repaired_at: float | None = None
    repeats: int | None = None
    unconfirmed: bool = False
    is_control: bool = False
    trace: Trace | None = None
    unwatched: Unwatched = field(default_factory=Unwatched)
    blind_rules: Sequence[BlindRule] = ()

    def blinded_by(self, *causes: Cause) -> list[BlindRule]:
        """For each cause, the likeliest come first."""
        rules = sorted(self.blind_rules, key=lambda rule: (-rule.relevance - rule.is_dead, not rule.is_dead))
        return [rule for cause in causes for rule in rules if rule.cause == cause]


@dataclass(frozen=True)
class Audience:
    """A desk, and the channel on which a receiver reaches it."""

    desk: str
    channel: str
    timeout: float = 0  # for an outside watcher
    low_urgency: str = ""  # what the service takes for less than a page; if the channel is `page`, it only may


class _Addressed:
    audiences: Sequence[Audience]

    def reaches(self, desk: str, channels: Collection[str]) -> bool:
        return any(audience.desk == desk and audience.channel in channels for audience in self.audiences)

    def low_urgency(self, desk: str, channels: Collection[str]) -> str:
        """Why it may be less than it seems to that desk; or nothing, if it surely reaches it in one of these ways."""
        own = [
            a.low_urgency if a.channel == "page" else ""
            for a in self.audiences
            if a.desk == desk and a.channel in channels
        ]
        return min(own, default="")


class OnARoute(_Addressed):
    """What concerns one route, given by its place, and that route's receiver."""

    receiver: str
    route: str

    @property
    def via(self) -> str:
        return f"'{self.receiver}' ({self.route})"


Setback = Literal[
    "not_started",
    "no_alertmanager",
    "not_loaded",
    "relabelled_away",
    "unsent",
    "too_brief",
    "silenced",
    "inhibited",
    "muted",
    "failed",
    "merged",
    "never_arrived",
    "unheard",
    "crowded_out",
]


@dataclass(frozen=True)
class Loss(OnARoute):
    """Why an alert notified nobody on one of its routes, and whom it was meant for.

    `may_arrive_at` is when it could get through after all, as a reminder or in a lapse of its inhibition. One that
    `may_not_wait` is from vmalert, and could be sent before its `group_wait` is over.
    """

    setback: Setback
    receiver: str
    route: str
    detail: str = ""
    audiences: Sequence[Audience] = ()
    may_arrive_at: float | None = None
    may_not_wait: bool = False


@dataclass(frozen=True)
class Confinement(OnARoute):
    """A route that an alert would take but for the Operator's namespace matcher; with no receiver, an inhibit rule."""

    namespace: str
    route: str
    receiver: str = ""
    audiences: Sequence[Audience] = ()


@dataclass(frozen=True)
class MissingLabels(OnARoute):
    """A route that an alert would take if its rule had these labels, as other rules do."""

    labels: dict[str, str]
    route: str
    receiver: str
    audiences: Sequence[Audience] = ()


@dataclass(frozen=True)
class Relabelling:
    """A label that the relabelling rule at `place` changed or removed, and the value that it had."""

    label: str
    was: str
    place: str


@dataclass(frozen=True)
class Alert:
    """One episode of firing. `causes` indexes the injections without which it would not have fired.

    An injection is in `symptom_of` instead when the alert is only about what it did downstream. Live, `doubt` says
    why it can be neither put down to an injection nor ruled out. On a working day, `occasion` is the normal event
    that set it off.
    """

    name: str
    source: str
    labels: dict[str, str]
    annotations: dict[str, str]
    fired_at: float
    resolved_at: float | None = None
    causes: Sequence[int] = ()
    heartbeat: bool = False
    limitation: str = ""
    labels_are_faithful: bool = True
    text_is_faithful: bool = True
    losses: Sequence[Loss] = ()
    symptom_of: Sequence[int] = ()
    outlives_prometheus: float = 0
    doubt: str = ""
    rule_number: int | None = None  # among all rules, since two can share a name, a file name and a line
    relabelled: Sequence[Relabelling] = ()
    confinements: Sequence[Confinement] = ()
    occasion: str = ""
    may_not_stop: str = ""  # why Grafana may keep sending it after Prometheus has died
    missing_labels: Sequence[MissingLabels] = ()

    def lacks_to_reach(self, desk: str, channels: Collection[str]) -> MissingLabels | None:
        return next((each for each in self.missing_labels if each.reaches(desk, channels)), None)

    def follows_from(self, injection: int) -> bool:
        return injection in self.causes or injection in self.symptom_of


@dataclass(frozen=True)
class Delivery(OnARoute):
    """A notification that arrived. `alerts` indexes the firing alerts that it was about.

    `stand_in` says how it differs from what the real receiver would get, if it does. `repeats_every` is how often it is
    sent again while nothing changes. `margin` is how far its time may be off if that was `measured`, and otherwise how
    much later it could be. For the alerts in `all_clear_in_doubt` the resolution was inhibited, and a rehearsal
    cannot tell when a repeat of it gets through. If its group was open already, `flushed_every` is that group's timer.
    One that `may_split` could go out before all its alerts have come, and be followed by another.
    """

    at: float
    receiver: str
    integration: str
    route: str
    alerts: Sequence[int]
    text: str
    audiences: Sequence[Audience] = ()
    destination: str = ""
    stand_in: str = ""
    text_is_faithful: bool = True
    repeats_every: float = 0
    margin: float = 0
    response: Response | None = None
    all_clear_in_doubt: Sequence[int] = ()
    measured: bool = False
    flushed_every: float = 0
    may_split: bool = False
    group_interval: float = 0


@dataclass(frozen=True)
class Resolution(_Addressed):
    """A notification that told a desk that these alerts are over; or, live, an incident that was closed `by_hand`."""

    at: float
    receiver: str
    alerts: Sequence[int]
    audiences: Sequence[Audience] = ()
    by_hand: bool = False


@dataclass(frozen=True)
class Leak:
    """A receiver that was sent the planted prompt text. If a `stand_in` was, the real one might not be."""

    receiver: str
    place: str
    alerts: Sequence[int]
    stand_in: str = ""


@dataclass(frozen=True)
class Hour:
    """When in the week a history was recorded. `lasts` is how long the monitoring stays as it is at that moment.

    `excused` holds the faults that a change window, open at that moment, allows to go untold. It stands for a
    `weight` of all onsets, relative to the other hours of its trial.

    If a deadline turns on the date, `spans` are the times of the year at which the monitoring is as it is here. A
    history that stands for one moment alone has the `onset` of its first fault. These are Unix times. One
    that `is_aside` only shows when a notification that is held back at that moment will be sent.
    """

    name: str = ""
    lasts: float | None = None
    in_change_window: bool = False
    excused: Sequence[str] = ()
    weight: float = 1
    onset: float | None = None
    is_aside: bool = False
    spans: Annotated[tuple[Span, ...], Field(exclude=True)] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class Feed:
    """How old one exporter's newest data can get. `max_age` is None when nothing collects it."""

    exporter: str
    max_age: float | None
    basis: str
    assumed: bool = False
    shortfall: str = ""
    doubt: str = ""  # why its readings may be older than their timestamps
    measured: bool = False  # and not worked out from the intervals


@dataclass(frozen=True)
class BlindSpot(_Addressed):
    """Desks that a live drill could not hear throughout: all of them, if it names none."""

    cause: str
    remedy: str
    audiences: Sequence[Audience] = ()
    is_outage: bool = True


@dataclass(frozen=True)
class Proof:
    """A control that got through: a contracted fault which reached a desk on one of these channels."""

    desk: str
    channels: tuple[str, ...]
    fault: str


@dataclass(frozen=True)
class History:
    """All that a target saw in one fault run.

    `slack` is how much later a real page could be, from the phase of polls, scrapes and evaluations.
    `unmeasured` says why a live drill has no `feeds`.
    """

    target: str
    injections: Sequence[Injection]
    observed_until: float
    routed: bool
    alerts: Sequence[Alert] = ()
    deliveries: Sequence[Delivery] = ()
    feeds: Sequence[Feed] = ()
    slack: float = 0
    assumptions: Sequence[str] = ()
    resolutions: Sequence[Resolution] = ()
    hour: Hour = field(default_factory=Hour)
    leaks: Sequence[Leak] = ()
    prompt_planted_in: Sequence[str] = ()
    blind_spots: Sequence[BlindSpot] = ()
    rules_unknown: bool = False
    unmeasured: str = ""
    why_not_started: str = ""  # why Prometheus would not start on its config
    proofs: Sequence[Proof] = ()  # of controls that were run apart; a live drill's are among its injections
    trial: Trial = field(default_factory=Trial)

    def caused_by(self, injection: int) -> list[Alert]:
        return [alert for alert in self.alerts if injection in alert.causes]

    def onset_time(self, injection: int) -> float | None:
        """As a Unix time, if this history stands for one moment alone."""
        delay = self.injections[injection].onset - self.injections[0].onset
        return None if self.hour.onset is None else self.hour.onset + delay

    @property
    def is_live(self) -> bool:
        return abilities_of(self.target).real_time

    @property
    def shows_a_repair(self) -> bool:
        return any(injection.repaired_at is not None for injection in self.injections)

    @property
    def oldest_telemetry(self) -> float:
        return max((feed.max_age or 0 for feed in self.feeds), default=0)

    @property
    def last_hop(self) -> str:
        """The furthest that anything caused by the faults was seen to get."""
        drilled = {index: injection for index, injection in enumerate(self.injections) if not injection.is_control}
        caused = {index for index, alert in enumerate(self.alerts) if drilled.keys() & alert.causes}
        hops = {
            "delivered": any(caused.intersection(delivery.alerts) for delivery in self.deliveries),
            "fired": bool(caused),
            "pending": any(r.pending_at is not None for injection in drilled.values() for r in injection.readers),
            "witnessed": any(injection.signals for injection in drilled.values()),
        }
        return next((hop for hop, reached in hops.items() if reached), "injected")
