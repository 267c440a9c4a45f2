"""What a timeline shows, before it is given any coordinates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pagedrill.model.durations import spoken
from pagedrill.model.faults.catalogue import MONITOR_DEAD
from pagedrill.model.run.history import Alert, Audience, Injection, Reader
from pagedrill.report.scenario_events import ScenarioEvents
from pagedrill.report.times import latest

_MOST_RULES = 5
_MOST_IDLE_RULES = 2
_SETBACKS = {"silenced": "silenced", "inhibited": "inhibited", "muted": "muted", "failed": "delivery failed"}


@dataclass(frozen=True)
class Moment:
    """A line across all lanes."""

    at: float
    kind: Literal["injection", "deadline", "repair"]
    label: str


@dataclass(frozen=True)
class Span:
    """A bar in a lane."""

    start: float
    end: float
    kind: Literal["pending", "firing", "quiet"]


@dataclass(frozen=True)
class Mark:
    """A dot in a lane, where a message arrived."""

    at: float
    kind: Literal["good", "bad", "plain", "over"]
    label: str


@dataclass
class Lane:
    """One row of a timeline, for a rule or a desk. `remark` says what did not happen in it."""

    title: str
    spans: list[Span] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    remark: str = ""


def moments(events: ScenarioEvents) -> list[Moment]:
    found = [moment for injection in events.on_trial for moment in _onset_and_repair(injection)]
    found += [Moment(each.onset, "injection", "other fault") for each in events.injections[len(events.on_trial) :]]
    found += [Moment(each.onset, "injection", "control") for each in events.history.injections if each.is_control]
    found += [
        Moment(injection.onset + owed.period, "deadline", f"deadline {spoken(owed.period)}")
        for injection, owed, _ in events.obligations
        if owed.kind == "told"
    ]
    if not any(moment.at <= 0 and moment.kind == "injection" for moment in found) and events.onset > 5:
        found.append(Moment(0, "injection", "ramp begins"))
    return sorted(dict.fromkeys(found), key=lambda moment: moment.at)


def _onset_and_repair(injection: Injection) -> Iterator[Moment]:
    is_calm = not (injection.signals or injection.uncollected or injection.subject or injection.fault == MONITOR_DEAD)
    yield Moment(injection.onset, "injection", "start" if is_calm else "onset" if injection.onset > 5 else "injected")
    if injection.repaired_at is not None and not is_calm:
        yield Moment(injection.repaired_at, "repair", "repaired")


def rule_lanes(events: ScenarioEvents, end: float) -> list[Lane]:
    readers = {reader.source: reader for injection in events.injections for reader in injection.readers}
    by_rule: dict[tuple[str, str], list[Alert]] = {}
    for alert in sorted(events.alerts.values(), key=lambda alert: (not alert.causes, alert.fired_at)):
        by_rule.setdefault((alert.name, alert.source), []).append(alert)
    lanes = [_fired(name, alerts, readers.get(source), end) for (name, source), alerts in by_rule.items()]
    idle = [reader for reader in readers.values() if (reader.name, reader.source) not in by_rule]
    lanes += [_only_pending(reader) for reader in idle if reader.pending_at is not None]
    if not any(alert.causes for alert in events.alerts.values()):
        never = [reader for reader in idle if reader.pending_at is None and reader.metric][:_MOST_IDLE_RULES]
        lanes += [Lane(r.name, remark="fails to evaluate" if r.error else "never true") for r in never]
    if len(lanes) > _MOST_RULES:
        lanes[_MOST_RULES - 1 :] = [Lane("", remark=f"and {len(lanes) - _MOST_RULES + 1} more rules")]
    return lanes or [Lane("alerts", remark="none")]


def _fired(name: str, alerts: list[Alert], reader: Reader | None, end: float) -> Lane:
    spans = [Span(a.fired_at - reader.hold, a.fired_at, "pending") for a in alerts if reader and reader.hold]
    spans += [Span(a.fired_at, end if a.resolved_at is None else a.resolved_at, "firing") for a in alerts]
    setbacks = [_SETBACKS[loss.setback] for alert in alerts for loss in alert.losses if loss.setback in _SETBACKS]
    return Lane(name, list(dict.fromkeys(spans)), remark=", ".join(dict.fromkeys(setbacks)))


def _only_pending(reader: Reader) -> Lane:
    start = reader.pending_at or 0
    return Lane(reader.name, [Span(start, start + reader.true_for, "pending")], remark="never fired")


def desk_lanes(events: ScenarioEvents) -> list[Lane]:
    lanes: dict[tuple[str, str], Lane] = {}

    def lane_of(desk: str, channel: str) -> Lane:
        return lanes.setdefault((desk, channel), Lane(f"{desk}: {channel}" if channel else desk))

    for injection, owed, check in events.obligations:
        if owed.kind == "quiet":
            quiet = Span(injection.onset, injection.onset + owed.period, "quiet")
            lane_of(owed.desk, owed.channel).spans.append(quiet)
        elif owed.kind == "told":
            marks = lane_of(owed.desk, owed.channel).marks
            if injection.fault == MONITOR_DEAD and (took := latest(check)) is not None:
                marks.append(Mark(took, "plain", f"the watcher would page by {spoken(took)}"))
    for delivery in events.deliveries:
        for audience in delivery.audiences or [Audience("no desk", "")]:
            about = [number for number in delivery.alerts if number in events.alerts]
            lane_of(audience.desk, audience.channel).marks.append(_arrival(events, delivery.at, about, audience))
    for resolution in events.history.resolutions:
        for audience in resolution.audiences if events.alerts.keys() & resolution.alerts else ():
            lane_of(audience.desk, audience.channel).marks.append(Mark(resolution.at, "over", "all-clear"))
    for _, owed, _ in events.obligations:
        if owed.kind == "handed" and not any(desk == owed.desk for desk, _ in lanes):
            lane_of(owed.desk, "")
    for lane in lanes.values():
        lane.marks = sorted(dict.fromkeys(lane.marks), key=lambda mark: mark.at)
        if not lane.marks:
            lane.remark = "nothing arrived" if events.history.routed else "no routing was given"
    return list(lanes.values())


def _arrival(events: ScenarioEvents, at: float, about: Sequence[int], audience: Audience) -> Mark:
    """It is timed from the onset of the last fault that it is about. Only the first about a fault can be late."""
    if events.is_of_a_control(about):
        return Mark(at, "plain", "control")
    injection = max(_causes(events, about), key=lambda each: each.onset, default=None)
    if injection and injection not in events.on_trial:
        return Mark(at, "plain", "other fault")
    last = max((each.onset for each in events.injections if each.onset <= at), default=events.onset)
    took = at - (injection.onset if injection else last)
    own = [owed for each, owed, _ in events.obligations if each is injection or not injection]
    obligations = [owed for owed in own if owed.desk == audience.desk and owed.channel in ("", audience.channel)]
    if any(owed.kind == "quiet" for owed in obligations):
        return Mark(at, "bad", spoken(took))
    earlier = [d for d in events.deliveries if d.at < at and d.reaches(audience.desk, [audience.channel])]
    if not (obligations and injection) or any(injection in _causes(events, each.alerts) for each in earlier):
        return Mark(at, "plain", spoken(took))
    if all(owed.kind == "handed" or took <= owed.period for owed in obligations):
        return Mark(at, "good", spoken(took))
    return Mark(at, "bad", f"late: {spoken(took)}")


def _causes(events: ScenarioEvents, alerts: Sequence[int]) -> list[Injection]:
    history = events.history
    return [history.injections[index] for number in alerts for index in history.alerts[number].causes]
