"""Post a schedule of alerts to a real Alertmanager whose timers are shrunk to ticks, and keep all that it does.

The clock only sets the pace. What makes a replay valid is the order of events, which a busy machine cannot fake: in
each round Alertmanager takes in the post, then flushes the groups that are due, and is idle before the next post.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import IO, Any

from pagedrill.binaries.process import Server
from pagedrill.model.durations import DAY
from pagedrill.model.errors import Unreproducible
from pagedrill.targets.rehearsal.routing.flush_schedule import Flush, FlushSchedule, GroupName, Posted, Round
from pagedrill.targets.sandbox.alertmanager_log import LogLine, read_log, split_group_key
from pagedrill.targets.sandbox.capture import Arrival, Capture, capturing
from pagedrill.targets.sandbox.messages import Message, group_digest
from pagedrill.targets.sandbox.safe_config import ROUTE_LABEL, SafeAlertmanager, load_silences
from pagedrill.vendor.routing.alertmanager_config import Route
from pagedrill.vendor.routing.receivers import Integration
from pagedrill.vendor.routing.silences import Silence

_NEVER = "1d"
_SHORTEST_POLL, _LONGEST_POLL = 0.003, 0.5


class OutOfStep(Exception):
    """The replay did not go as scheduled, so its times and its silences mean nothing."""


class Stalled(Exception):
    """A template fails in a way that Alertmanager retries, holding up the whole group for real seconds."""

    def __init__(self, entry: Integration, error: str) -> None:
        self.entry, self.error = entry, error


@dataclass(frozen=True)
class Pace:
    """The real seconds that a tick gives to `posting` and then to `sending`. A round may overrun by `timeout`."""

    posting: float
    sending: float
    timeout: float

    @property
    def tick(self) -> float:
        return self.posting + self.sending


@dataclass
class RoundResult:
    """What one round produced.

    `flushed` holds each group's key, and `suppressors` the silence or fingerprint that held back an alert.
    """

    flushed: dict[GroupName, str] = field(default_factory=dict)
    arrivals: list[Arrival] = field(default_factory=list)
    errors: set[str] = field(default_factory=set)
    suppressors: dict[str, Silence | str] = field(default_factory=dict)
    muted_a_route: bool = False


def log_name(entry: Integration, entries: list[Integration]) -> str:
    """How Alertmanager's log names an entry, such as `slack[0]`."""
    siblings = [other for other in entries if (other.receiver, other.runs_as) == (entry.receiver, entry.runs_as)]
    return f"{entry.runs_as}[{siblings.index(entry)}]"


def post_alerts(server: Server, alerts: list[dict[str, Any]]) -> None:
    reply = server.request("POST", "/api/v2/alerts", json=alerts)
    if not reply.ok:
        raise Unreproducible(f"Alertmanager refused an alert: {reply.text.strip()[:200]}")


def replay(
    safe: SafeAlertmanager,
    schedule: FlushSchedule,
    entries: list[Integration],
    pace: Pace,
    now: datetime,
    silences: Sequence[Silence],
) -> list[RoundResult]:
    def timers(route: Route) -> dict[str, Any]:
        if route not in schedule.group_by:
            return {"group_wait": _NEVER}
        interval = f"{round(schedule.interval_ticks(route) * pace.tick * 1000)}ms"
        return {
            "group_by": sorted(schedule.group_by[route]),
            "group_wait": f"{round((schedule.wait_ticks(route) * pace.tick + pace.posting) * 1000)}ms",
            "group_interval": interval if route in schedule.flushed_again else _NEVER,
            "repeat_interval": _NEVER,  # reminders are not replayed
        }

    with (
        capturing(entries) as capture,
        safe.delivering(timers, entries, capture.http, capture.smtp, now) as server,
        server.log_file.open("rb") as log,
    ):
        return _Replayer(server, log, capture, entries, pace, load_silences(server, silences), schedule).run()


@dataclass
class _Replayer:
    """Posts each round to a running Alertmanager, and notes what that logs and sends."""

    server: Server
    log: IO[bytes]
    capture: Capture
    entries: list[Integration]
    pace: Pace
    silences: dict[str, Silence]
    schedule: FlushSchedule

    def __post_init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._unfinished_line = b""
        self._names: dict[str, GroupName] = {}
        self._groups = {flush.name for flush in self.schedule.flushes}
        self._round, self._seen = Round(0, [], []), RoundResult()
        self._unflushed: set[GroupName] = set()

    def run(self) -> list[RoundResult]:
        tick, rounds = self.pace.tick, []
        began = time.monotonic()
        for round_ in self.schedule.rounds:
            if self._round.ends_idle:
                began = time.monotonic() - round_.tick * tick
            _sleep_until(began + round_.tick * tick)
            self._catch_up()
            self._post(round_)
            if round_.flushes:
                _sleep_until(began + max(flush.tick for flush in round_.flushes) * tick + self.pace.posting)
                self._wait_for(lambda: not self._unflushed, "a group was not flushed when it was due")
                self._wait_for(self._is_idle, "Alertmanager did not finish sending")
                if self.schedule.inhibits or self.silences:
                    self._seen.suppressors = self._suppressors()
            rounds.append(self._seen)
        self._catch_up()
        return rounds

    def _post(self, round_: Round) -> None:
        self._round, self._seen = round_, RoundResult()
        self._unflushed = {flush.name for flush in round_.flushes}
        # Any start but the real present would make Alertmanager skip group_wait.
        now = time.time()
        alerts = _as_json(round_.resolved, now - 0.002, now - 0.001) + _as_json(round_.firing, now, now + DAY)
        self._counts["posted"] += len(alerts)
        post_alerts(self.server, alerts)
        if self.schedule.inhibits and any(flush.ended for flush in round_.flushes):
            # Nothing shows whether a resolved alert was rightly inhibited. One more request lets inhibition catch up.
            self.server.request("GET", "/-/ready")
            self._catch_up()
            if len(self._unflushed) < len(round_.flushes):
                raise OutOfStep("an alert was posted late")
        self._wait_for(lambda: self._counts["received"] >= self._counts["posted"], "an alert was not taken in")

    def _wait_for(self, is_done: Callable[[], bool], otherwise: str) -> None:
        began = time.monotonic()
        while True:
            self._catch_up()
            if is_done():
                return
            if (waited := time.monotonic() - began) > self.pace.timeout:
                raise OutOfStep(otherwise)
            if waited > 1:
                self.server.request("GET", "/-/ready")  # if it has died, say so
            time.sleep(min(max(waited / 4, _SHORTEST_POLL), _LONGEST_POLL))

    def _catch_up(self) -> None:
        whole, _, self._unfinished_line = (self._unfinished_line + self.log.read()).rpartition(b"\n")
        for line in read_log(whole.decode(errors="replace")):
            self._note(line)
        arrivals = self.capture.arrivals[self._counts["arrived"] :]
        self._counts["arrived"] += len(arrivals)
        self._seen.arrivals += arrivals
        if unreadable := self.capture.unreadable:
            raise Unreproducible(f"Alertmanager sent a notification that could not be read ({unreadable[0]}).")

    def _note(self, line: LogLine) -> None:
        said, error = line.get("msg", ""), line.get("err", "")
        if said == "Received alert":
            self._counts["received"] += 1
        elif said == "flushing":
            self._note_flush(line.get("aggrGroup", ""))
        elif "Notifications not sent" in said:
            self._seen.muted_a_route = True
        elif "will retry later" in said and re.search(r"template|parse '", error):
            for entry in self.entries:
                if (line.get("receiver"), line.get("integration")) == (entry.receiver, log_name(entry, self.entries)):
                    raise Stalled(entry, error)
        elif "notify retry canceled after" in error or "context deadline exceeded" in error:
            raise OutOfStep("a notification timed out")
        elif error:
            self._seen.errors.add(error)

    def _note_flush(self, key: str) -> None:
        if key not in self._names:
            matchers, labels = split_group_key(key)
            numbers = re.findall(rf'{ROUTE_LABEL}!="(\d+)"', matchers)
            self._names[key] = int(numbers[-1]) if numbers else 0, frozenset(labels.items())
        name = self._names[key]
        if name in self._round.waiting or name not in self._groups:
            raise OutOfStep("a group was flushed before it was due")
        if name in self._unflushed and self._counts["received"] < self._counts["posted"]:
            raise OutOfStep("an alert was posted late")
        self._unflushed.discard(name)
        self._seen.flushed[name] = key

    def _is_idle(self) -> bool:
        """Alertmanager logs neither the end of a flush nor why it sent nothing, but Go shows what is still running."""
        stacks = self.server.request("GET", "/debug/pprof/goroutine", params={"debug": 1}).text
        if "dispatch.(*Dispatcher)" not in stacks:
            raise Unreproducible("This Alertmanager does not show, at /debug/pprof, when it has finished sending.")
        return "dispatch.(*aggrGroup).flush" not in stacks

    def _suppressors(self) -> dict[str, Silence | str]:
        held = self.server.request("GET", "/api/v2/alerts", params={"active": "false", "unprocessed": "false"}).json()
        found: dict[str, Silence | str] = {}
        for alert in held:
            status = alert["status"]
            if status["silencedBy"]:
                found[alert["fingerprint"]] = next(s for id, s in self.silences.items() if id in status["silencedBy"])
            elif status["inhibitedBy"]:
                found[alert["fingerprint"]] = status["inhibitedBy"][0]
        return found


def _as_json(alerts: list[Posted], starts: float, ends: float) -> list[dict[str, Any]]:
    shared = {
        "startsAt": datetime.fromtimestamp(starts, UTC).isoformat(),
        "endsAt": datetime.fromtimestamp(ends, UTC).isoformat(),
        "generatorURL": "http://prometheus.invalid/graph",
    }
    return [{"labels": alert.labels, "annotations": alert.annotations, **shared} for alert in alerts]


def _sleep_until(moment: float) -> None:
    time.sleep(max(moment - time.monotonic(), 0))


class NotificationMatcher:
    """A round's messages, each filed under its group if it names that, and otherwise under one of its alerts."""

    def __init__(self, seen: RoundResult, posted: Sequence[Posted]) -> None:
        self._seen = seen
        self._posted = posted
        self._filed: dict[tuple[Integration, str], list[Message]] = defaultdict(list)
        for arrival in seen.arrivals:
            message = arrival.message
            if not arrival.refusal and not message.half_written:
                label = message.group or min(message.fingerprints or message.resolved, default="")
                self._filed[arrival.entry, label].append(message)

    def take(self, flush: Flush, entry: Integration) -> Message | None:
        firing, ended = ({self._posted[index].fingerprint for index in own} for own in (flush.firing, flush.ended))
        free = {key for key in firing if key not in self._seen.suppressors}
        fitting = [
            (label, message)
            for label in (group_digest(self._seen.flushed[flush.name]), *firing, *ended)
            for message in self._filed.get((entry, label), ())
            if message.fingerprints == free or (message.truncated and message.fingerprints < free)
        ]
        if not fitting:
            return None
        label, message = min(fitting, key=lambda found: (len(found[1].resolved ^ ended), found[1].text))
        self._filed[entry, label].remove(message)
        return message

    def is_empty(self) -> bool:
        return not any(self._filed.values())
