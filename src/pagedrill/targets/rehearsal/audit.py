"""Account for every alert of every flush. Silence that has no logged reason is a fault of the replay."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pagedrill.model.durations import spoken
from pagedrill.model.history import Delivery, Leak, Loss, Resolution, Setback
from pagedrill.monitoring.desks import Desks
from pagedrill.monitoring.receivers import Integration
from pagedrill.monitoring.routing import Route, Routing
from pagedrill.monitoring.silences import Silence
from pagedrill.targets.rehearsal.capture import Arrival
from pagedrill.targets.rehearsal.replay import Trace, fingerprint
from pagedrill.targets.rehearsal.safe_config import ROUTE_LABEL
from pagedrill.targets.rehearsal.schedule import Flush, Schedule
from pagedrill.targets.rehearsal.server_log import logged_at


class OutOfStep(Exception):
    """The replay did not go as scheduled, so its times and its silences mean nothing."""


@dataclass
class Routed:
    """Deliveries and losses refer to alerts by their index in the schedule."""

    deliveries: list[Delivery] = field(default_factory=list)
    losses: dict[int, list[Loss]] = field(default_factory=lambda: defaultdict(list))
    resolutions: list[Resolution] = field(default_factory=list)
    leaks: list[Leak] = field(default_factory=list)
    intervals: set[str] = field(default_factory=set)


def log_name(entry: Integration, entries: list[Integration]) -> str:
    """How Alertmanager's log names an entry, such as `slack[0]`."""
    siblings = [other for other in entries if (other.receiver, other.runs_as) == (entry.receiver, entry.runs_as)]
    return f"{entry.runs_as}[{siblings.index(entry)}]"


def stalled_entries(trace: Trace) -> dict[Integration, str]:
    """Entries whose template fails in a way that Alertmanager retries, holding up the whole group for real seconds."""
    return {
        entry: line["err"]
        for line in trace.log
        if "will retry later" in line.get("msg", "") and re.search(r"template|parse '", line.get("err", ""))
        for entry in trace.entries
        if (line.get("receiver"), line.get("integration")) == (entry.receiver, log_name(entry, trace.entries))
    }


class Audit:
    def __init__(
        self, routing: Routing, desks: Desks, schedule: Schedule, trace: Trace, stalled: dict[Integration, str]
    ) -> None:
        self._routing = routing
        self._desks = desks
        self._schedule = schedule
        self._trace = trace
        self._stalled = stalled
        self._prints = [fingerprint(alert.labels) for alert in schedule.posted]
        self._log = defaultdict(list)
        for line in trace.log:
            if "msg" in line:
                self._log[trace.tick_at(logged_at(line))].append(line)
        self._unclaimed = [arrival for arrival in trace.arrivals if not arrival.refusal]
        self._routed = Routed()
        self._told: dict[tuple[Route, Integration], set[str]] = defaultdict(set)
        self._settled: set[tuple[int, Route, Integration]] = set()
        self._open_incidents: dict[tuple[Integration, str], list[int]] = {}

    def result(self) -> Routed:
        if not self._trace.on_time:
            raise OutOfStep("an alert was posted late")
        self._check_flushes()
        # Of two routes that share a receiver and a tick, the one that cannot be muted has first claim on a message.
        for flush in sorted(self._schedule.flushes, key=lambda flush: (flush.tick, bool(flush.route.intervals))):
            for entry in self._routing.receivers[flush.route.receiver]:
                self._account(flush, entry)
        # A half-written email arrives again at every flush.
        undue = [arrival for arrival in self._unclaimed if arrival.message.fingerprints]
        if not all(a.entry.kind == "email" and self._error(self._trace.tick_at(a.at), a.entry) for a in undue):
            raise OutOfStep("a notification arrived when none was due")
        flushed = {(index, flush.route) for flush in self._schedule.flushes for index in flush.firing}
        for index, alert in enumerate(self._schedule.posted):
            for route in alert.routes:
                if not self._routing.receivers[route.receiver]:
                    self._lose(index, route, None, "unsent", self._routing.why_unseen(alert.labels))
                elif (index, route) not in flushed:
                    timers = f"group_wait {spoken(route.group_wait)}, group_interval {spoken(route.group_interval)}"
                    self._lose(index, route, None, "too_brief", timers)
        self._routed.deliveries.sort(key=lambda delivery: (delivery.at, delivery.receiver, delivery.integration))
        self._routed.leaks = [self._leak(arrival) for arrival in self._trace.arrivals if arrival.holds_prompt]
        return self._routed

    def misses_a_resolution(self) -> bool:
        """Alertmanager logs no reason for not sending one, so this may be a slow replay or an inhibited alert."""
        return any(
            not self._was_resolved(flush, entry, self._prints[index])
            for flush in self._schedule.flushes
            for entry in self._routing.receivers[flush.route.receiver]
            for index in flush.ended
            if entry.sends_resolved and (index, flush.route, entry) in self._settled
            if self._prints[index] not in {self._prints[other] for other in flush.firing}
        )

    def _was_resolved(self, flush: Flush, entry: Integration, key: str) -> bool:
        messages = [
            a.message for a in self._trace.arrivals if a.entry is entry and self._trace.tick_at(a.at) == flush.tick
        ]
        closings = [message for message in messages if message.incident and not message.fingerprints]
        return any(key in message.resolved for message in messages) or any(
            key in opened.fingerprints
            for opened in (arrival.message for arrival in self._trace.arrivals)
            if any(closing.incident == opened.incident for closing in closings)
        )

    def _leak(self, arrival: Arrival) -> Leak:
        entry = arrival.entry
        about = [index for index, key in enumerate(self._prints) if key in arrival.message.fingerprints]
        return Leak(entry.receiver, str(entry.place), about, entry.stand_in if entry.runs_as == "webhook" else "")

    def _check_flushes(self) -> None:
        logged: Counter[tuple[int, int]] = Counter()
        for tick, lines in self._log.items():
            for line in lines:
                if line["msg"] == "flushing":
                    numbers = re.findall(rf'{ROUTE_LABEL}!="(\d+)"', line.get("aggrGroup", ""))
                    logged[int(numbers[-1]) if numbers else 0, tick] += 1
        if Counter((flush.route.number, flush.tick) for flush in self._schedule.flushes) - logged:
            raise OutOfStep("a group was not flushed when it was due")

    def _account(self, flush: Flush, entry: Integration) -> None:
        route = flush.route
        suppressors = self._trace.suppressors.get(flush.tick, {})
        free = [index for index in flush.firing if self._prints[index] not in suppressors]
        error = self._error(flush.tick, entry)
        arrival = self._claim(flush, entry, {self._prints[index] for index in free})
        # An error in the same tick belongs to another group, except that a half-written email still arrives.
        if arrival and not (error and entry.kind == "email"):
            self._deliver(flush, entry, arrival, free)
        for index in flush.firing:
            if (index, route, entry) in self._settled:
                continue
            suppressor = suppressors.get(self._prints[index])
            if isinstance(suppressor, Silence):
                self._lose(index, route, entry, "silenced", str(suppressor))
            elif suppressor:
                source = self._schedule.posted[self._prints.index(suppressor)]
                self._lose(index, route, entry, "inhibited", source.labels["alertname"])
            elif self._prints[index] in self._told[route, entry]:
                self._lose(index, route, entry, "merged", "the same alert had already been sent")
            elif error:
                self._lose(index, route, entry, "failed", error)
            elif route.intervals and any("Notifications not sent" in line["msg"] for line in self._log[flush.tick]):
                self._lose(index, route, entry, "muted", ", ".join(route.intervals))
            else:
                raise OutOfStep("an alert was neither delivered nor held back")

    def _claim(self, flush: Flush, entry: Integration, expected: set[str]) -> Arrival | None:
        for arrival in list(self._unclaimed):
            message = arrival.message
            if arrival.entry is not entry or self._trace.tick_at(arrival.at) > flush.tick:
                continue
            if not message.fingerprints:
                self._unclaimed.remove(arrival)
                self._resolve(flush, arrival)
            elif self._trace.tick_at(arrival.at) == flush.tick and (
                message.fingerprints == expected or (message.truncated and message.fingerprints < expected)
            ):
                self._unclaimed.remove(arrival)
                self._resolve(flush, arrival)
                return arrival
        return None

    def _resolve(self, flush: Flush, arrival: Arrival) -> None:
        """A pager tells of a resolution only by closing the whole incident."""
        entry, message = arrival.entry, arrival.message
        if message.incident:
            over = [] if message.fingerprints else self._open_incidents.pop((entry, message.incident), [])
        else:
            over = [index for index, key in enumerate(self._prints) if key in message.resolved]
        for delivery in self._routed.deliveries:
            told = [index for index in over if index in delivery.alerts]
            if (delivery.receiver, delivery.integration) == (entry.receiver, entry.kind) and told:
                self._routed.resolutions.append(Resolution(flush.at, entry.receiver, told, delivery.audiences))

    def _deliver(self, flush: Flush, entry: Integration, arrival: Arrival, alerts: list[int]) -> None:
        message, route = arrival.message, flush.route
        news = [index for index in alerts if (index, route, entry) not in self._settled]
        self._settled.update((index, route, entry) for index in alerts)
        self._told[route, entry].update(self._prints[index] for index in alerts)
        incident = (entry, message.incident)
        if message.incident and incident in self._open_incidents:
            for index in news:
                self._lose(index, route, entry, "merged", f"it joined an incident already open in {entry.kind}")
            return
        self._open_incidents[incident] = alerts
        self._routed.deliveries.append(
            Delivery(
                at=flush.at,
                receiver=entry.receiver,
                integration=entry.kind,
                route=str(route.place),
                alerts=alerts,
                text=message.text,
                audiences=self._desks.reached(entry, message.destinations),
                destination=", ".join(message.destinations),
                stand_in=entry.stand_in,
                text_is_faithful=entry.text_is_faithful,
                repeats_every=math.ceil(route.repeat_interval / route.group_interval) * route.group_interval,
            )
        )

    def _error(self, tick: int, entry: Integration) -> str:
        if entry in self._stalled:
            return self._stalled[entry]
        for arrival in self._trace.arrivals:
            if arrival.refusal and arrival.entry is entry and self._trace.tick_at(arrival.at) == tick:
                return arrival.refusal
        name = re.escape(f"{entry.receiver}/{log_name(entry, self._trace.entries)}")
        next_entry = rf"; {re.escape(entry.receiver)}/\w+\[\d+\]: "
        pattern = rf"{name}: notify retry canceled due to unrecoverable error.*?: (.*?)(?:{next_entry}|\n|$)"
        for line in self._log[tick]:
            if found := re.search(pattern, line.get("err", "")):
                return found[1]
        return ""

    def _lose(self, index: int, route: Route, entry: Integration | None, setback: Setback, detail: str = "") -> None:
        loss = Loss(setback, route.receiver, str(route.place), detail, self._desks.intended(route.receiver, entry))
        if loss not in self._routed.losses[index]:
            self._routed.losses[index].append(loss)
