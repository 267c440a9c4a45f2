"""From firing alerts to delivered notifications, through the vendor's routing on a real Alertmanager."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from pagedrill.binaries.programs import Program
from pagedrill.model.errors import Unreproducible
from pagedrill.model.setting import START
from pagedrill.monitoring.desks import Desks
from pagedrill.monitoring.receivers import Integration
from pagedrill.monitoring.routing import Routing
from pagedrill.monitoring.silences import Silence
from pagedrill.targets.rehearsal.audit import Audit, OutOfStep, Routed, stalled_entries
from pagedrill.targets.rehearsal.messages import PARTLY_BLANK
from pagedrill.targets.rehearsal.outcome import Spell
from pagedrill.targets.rehearsal.replay import fingerprint, post_alerts, replay
from pagedrill.targets.rehearsal.safe_config import SafeAlertmanager
from pagedrill.targets.rehearsal.schedule import Group, Schedule

_SLOWDOWNS = (1, 3, 9, 27)
_TOO_SLOW_TO_LOSE_ONE = 9
_LONGEST_REPLAY = 600
_SORTING_TIMEOUT = 30


class Router:
    def __init__(
        self, routing: Routing, desks: Desks, program: Program, scratch: Path | None, silences: Sequence[Silence] = ()
    ) -> None:
        self._routing = routing
        self._desks = desks
        self._silences = silences
        self._safe = SafeAlertmanager(routing, program, scratch)
        self._groups: dict[str, list[Group]] = {}

    def route(self, spells: Sequence[Spell], now: datetime = START, in_change_window: bool = False) -> Routed:
        if not spells:
            return Routed()
        self._sort([spell.labels for spell in spells])
        groups = [self._groups[fingerprint(spell.labels)] for spell in spells]
        schedule = Schedule(spells, groups, inhibits=bool(self._routing.tree.get("inhibit_rules")))
        silences = [silence for silence in self._silences if in_change_window or not silence.planned]
        routed = self._replay_until_sound(schedule, now, silences)
        routed.intervals = {name for own in groups for route, _ in own for name in route.intervals}
        for losses in routed.losses.values():
            for loss in losses:
                if loss.setback == "failed":
                    self._refuse_to_blame(loss.detail)
        return routed

    def _sort(self, label_sets: list[dict[str, str]]) -> None:
        """Ask Alertmanager which routes and groups each new label set falls into."""
        new = {key: labels for labels in label_sets if (key := fingerprint(labels)) not in self._groups}
        if not new:
            return
        with self._safe.sorting() as server:
            post_alerts(server, [{"labels": labels} for labels in new.values()])
            due = sum(len(alert["receivers"]) for alert in server.request("GET", "/api/v2/alerts").json())
            deadline = time.monotonic() + _SORTING_TIMEOUT
            while time.monotonic() < deadline:
                found: dict[str, list[Group]] = {}
                for group in server.request("GET", "/api/v2/alerts/groups").json():
                    route = self._routing.routes[int(group["receiver"]["name"])]
                    for alert in group["alerts"]:
                        found.setdefault(alert["fingerprint"], []).append((route, frozenset(group["labels"].items())))
                if found.keys() == new.keys() and sum(map(len, found.values())) == due:
                    self._groups |= {key: sorted(groups, key=lambda g: g[0].number) for key, groups in found.items()}
                    return
                time.sleep(0.01)
        raise Unreproducible("Alertmanager did not sort every alert into a group.")

    def _replay_until_sound(self, schedule: Schedule, now: datetime, silences: list[Silence]) -> Routed:
        stalled: dict[Integration, str] = {}
        why = f"the alerts span {schedule.ticks:,} steps, which is too many"
        for slowdown in _SLOWDOWNS:
            tick_length = round(self._shortest_tick(schedule) * slowdown, 3)
            if schedule.ticks * tick_length > _LONGEST_REPLAY:
                break
            while True:
                entries = [entry for entry in self._routing.integrations if entry not in stalled]
                trace = replay(self._safe, schedule, entries, tick_length, now, silences)
                if not (newly_stalled := stalled_entries(trace)):
                    break
                stalled |= newly_stalled
            audit = Audit(self._routing, self._desks, schedule, trace, stalled)
            try:
                routed = audit.result()
                if slowdown >= _TOO_SLOW_TO_LOSE_ONE or not audit.misses_a_resolution():
                    return routed
                why = "a resolution did not arrive"
            except OutOfStep as error:
                why = f"{error}, even at the slowest pace"
        raise Unreproducible(f"The routing could not be replayed faithfully: {why}.")

    def _shortest_tick(self, schedule: Schedule) -> float:
        """Long enough to post every alert in its first half, and to send the most messages due in its second."""
        messages = Counter(
            flush.tick for flush in schedule.flushes for _ in self._routing.receivers[flush.route.receiver]
        )
        return 0.05 + 0.001 * len(schedule.posted) + 0.008 * max(messages.values(), default=0)

    def _refuse_to_blame(self, error: str) -> None:
        """A template can fail here for reasons that would not hold on the vendor's own host."""
        undefined = error == PARTLY_BLANK or re.search(r'template "[^"]*" not defined|no such template', error)
        if undefined and self._routing.missing_templates:
            raise Unreproducible(
                f"A receiver uses a template from {', '.join(self._routing.missing_templates)}, which was not "
                f"supplied; put it beside {self._routing.path.name}, or list it under monitoring.templates."
            )
        if why := self._safe.why_it_may_work_there(error):
            raise Unreproducible(why)
