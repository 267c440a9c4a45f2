"""Play a schedule of alerts into a real Alertmanager whose timers are shrunk to ticks, and keep all that it does."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pagedrill.binaries.process import Server
from pagedrill.model.durations import DAY
from pagedrill.model.errors import Unreproducible
from pagedrill.monitoring.receivers import Integration
from pagedrill.monitoring.routing import Route
from pagedrill.monitoring.silences import Silence
from pagedrill.targets.rehearsal.capture import Arrival, capturing
from pagedrill.targets.rehearsal.safe_config import SafeAlertmanager, load_silences
from pagedrill.targets.rehearsal.schedule import Posted, Schedule, generation_label
from pagedrill.targets.rehearsal.server_log import LogLine, read_log


@dataclass
class Trace:
    """What one replay produced. `suppressors` holds, for a tick, the silence or fingerprint that held back each."""

    entries: list[Integration]
    tick_length: float
    began: float = 0
    arrivals: list[Arrival] = field(default_factory=list)
    log: list[LogLine] = field(default_factory=list)
    suppressors: dict[int, dict[str, Silence | str]] = field(default_factory=dict)
    on_time: bool = True

    def tick_at(self, real_time: float) -> int:
        return int((real_time - self.began) // self.tick_length)


def fingerprint(labels: dict[str, str]) -> str:
    """Alertmanager's name for a label set: FNV-1a over the sorted names and values."""
    digest = 0xCBF29CE484222325
    for name, value in sorted(labels.items()):
        for byte in name.encode() + b"\xff" + value.encode() + b"\xff":
            digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"{digest:016x}"


def post_alerts(server: Server, alerts: list[dict[str, Any]]) -> None:
    reply = server.request("POST", "/api/v2/alerts", json=alerts)
    if not reply.ok:
        raise Unreproducible(f"Alertmanager refused an alert: {reply.text.strip()[:200]}")


def replay(
    safe: SafeAlertmanager,
    schedule: Schedule,
    entries: list[Integration],
    tick_length: float,
    now: datetime,
    silences: Sequence[Silence],
) -> Trace:
    def timers(route: Route) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "group_wait": f"{round((schedule.wait_ticks(route) + 0.5) * tick_length * 1000)}ms",
            "group_interval": f"{round(max(schedule.interval_ticks(route), 1) * tick_length * 1000)}ms",
            "repeat_interval": "1d",  # a reminder is never the first page
        }
        if route in schedule.regrouped and "..." not in route.group_by:
            settings["group_by"] = [*route.group_by, generation_label(route)]
        return settings

    trace = Trace(entries, tick_length)
    changes = _changes_by_tick(schedule)
    flush_ticks = {flush.tick for flush in schedule.flushes}
    with capturing(entries) as capture, safe.delivering(timers, entries, capture.http, capture.smtp, now) as am:
        in_force = load_silences(am, silences)
        post_alerts(am, [])  # the first request is slow
        trace.began = time.time()
        for tick in range(schedule.ticks):
            start = trace.began + tick * tick_length
            _sleep_until(start)
            if tick in changes:
                post_alerts(am, [_as_json(alert, firing) for alert, firing in changes[tick]])
                trace.on_time &= time.time() < start + 0.4 * tick_length
            if (schedule.inhibits or silences) and tick in flush_ticks:
                _sleep_until(start + 0.7 * tick_length)
                trace.suppressors[tick] = _suppressors(am, in_force)
        _sleep_until(trace.began + schedule.ticks * tick_length)
        trace.arrivals, trace.log = list(capture.arrivals), read_log(am.log())
        if capture.unreadable:
            raise Unreproducible(f"Alertmanager sent a notification that could not be read ({capture.unreadable[0]}).")
    return trace


def _changes_by_tick(schedule: Schedule) -> dict[int, list[tuple[Posted, bool]]]:
    """Two rules can raise the very same alert, which then resolves only when both have."""
    events = [(alert.start, 1, alert) for alert in schedule.posted]
    events += [(alert.end, -1, alert) for alert in schedule.posted if alert.end is not None]
    raised: Counter[str] = Counter()
    changes: dict[int, dict[str, tuple[Posted, bool]]] = {}
    for moment, change, alert in sorted(events, key=lambda event: event[:2]):
        key = fingerprint(alert.labels)
        raised[key] += change
        changes.setdefault(schedule.tick_of(moment), {})[key] = (alert, raised[key] > 0)
    return {tick: list(alerts.values()) for tick, alerts in changes.items()}


def _as_json(alert: Posted, firing: bool) -> dict[str, Any]:
    # Any start but the real present would make Alertmanager skip group_wait.
    now = time.time()
    starts, ends = (now, now + DAY) if firing else (now - 0.002, now - 0.001)
    return {
        "labels": alert.labels,
        "annotations": alert.annotations,
        "startsAt": datetime.fromtimestamp(starts, UTC).isoformat(),
        "endsAt": datetime.fromtimestamp(ends, UTC).isoformat(),
        "generatorURL": "http://prometheus.invalid/graph",
    }


def _suppressors(server: Server, silences: dict[str, Silence]) -> dict[str, Silence | str]:
    alerts = server.request("GET", "/api/v2/alerts", params={"active": "false", "unprocessed": "false"}).json()
    found = {
        alert["fingerprint"]: [
            *map(silences.__getitem__, alert["status"]["silencedBy"]),
            *alert["status"]["inhibitedBy"],
        ]
        for alert in alerts
    }
    return {key: reasons[0] for key, reasons in found.items() if reasons}


def _sleep_until(moment: float) -> None:
    time.sleep(max(moment - time.time(), 0))
