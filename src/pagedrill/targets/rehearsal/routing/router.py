"""From firing alerts to delivered notifications, through the vendor's routing on a real Alertmanager."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path

from pagedrill.binaries.programs import Program
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.circumstances import START
from pagedrill.targets.rehearsal.routing.flush_audit import Audit, Routed, own_webhooks
from pagedrill.targets.rehearsal.routing.flush_schedule import Flush, FlushSchedule, Group
from pagedrill.targets.rehearsal.routing.inhibitors import InhibitMatches, Inhibitors
from pagedrill.targets.rehearsal.routing.replay import OutOfStep, Pace, Stalled, replay
from pagedrill.targets.rehearsal.routing.route_probe import RouteProbe, Through
from pagedrill.targets.sandbox.messages import PARTLY_BLANK
from pagedrill.targets.sandbox.rule_outcome import Episode, LabelSet
from pagedrill.targets.sandbox.safe_config import SafeAlertmanager
from pagedrill.vendor.routing.alertmanager_config import Route, Routing
from pagedrill.vendor.routing.desks import Desks
from pagedrill.vendor.routing.receivers import Integration
from pagedrill.vendor.routing.silences import Silence

log = logging.getLogger(__name__)

_INHIBITION_LAPSES_FROM = (0, 30)
_GROUPS_LINGER_BEFORE = (0, 33)
_SLOWDOWNS = (1, 3, 9, 27, 81)
_LONGEST_REPLAY = 600
_SHORTEST_TIMEOUT = 20
# Real seconds, about twice what each takes on a calm machine.
_HALF_TICK = 0.025
_PER_POST = 0.0002
_PER_MESSAGE = 0.004
_PER_EMAIL = 0.015
_PER_ALERT_SENT = 0.0004


class Router:
    """The vendor's routing, which turns alerts into deliveries and the reasons for those that were not made."""

    def __init__(
        self,
        routing: Routing,
        desks: Desks,
        program: Program,
        scratch: Path | None,
        silences: Sequence[Silence] = (),
        matches: Through | None = None,
    ) -> None:
        self._routing = routing
        self._desks = desks
        self._silences = silences
        self.has_planned_silences = any(silence.planned for silence in silences)
        self._version = program.vendors or program.version
        self._safe = SafeAlertmanager(routing, program, scratch)
        self._probe = RouteProbe(routing, self._safe, matches)

    def close(self) -> None:
        self._probe.close()

    def match(self, label_sets: Sequence[dict[str, str]]) -> tuple[list[list[Group]], list[InhibitMatches]]:
        """The groups and the inhibit rules that each would meet."""
        return self._probe.match(label_sets)

    def inhibitors(self, episodes: Sequence[Episode], sides: Sequence[InhibitMatches]) -> Inhibitors:
        return Inhibitors(self._routing, episodes, sides, lapses=self._version >= _INHIBITION_LAPSES_FROM)

    def route(self, episodes: Sequence[Episode], now: datetime = START, in_change_window: bool = False) -> Routed:
        routed = Routed()
        if not episodes:
            return routed
        groups, sides = self._probe.match([episode.labels for episode in episodes])
        self._refuse_a_shared_record(groups)
        inhibitors = self.inhibitors(episodes, sides)
        silences = [silence for silence in self._silences if in_change_window or not silence.planned]
        for schedule in self._schedules(episodes, groups):
            routed.add(self._replay_until_valid(schedule, inhibitors, now, silences))
        routed.intervals = {name for own in groups for route, _ in own for name in route.intervals}
        for loss in chain(*routed.losses.values()):
            if loss.setback == "failed" and any(each.contact_point for each in self._routing.receivers[loss.receiver]):
                raise Unreproducible(
                    f"The message for '{loss.receiver}' fails on Alertmanager, and Grafana may still send it: "
                    f"{loss.detail.rstrip('.')}. Ask for its templates to be checked, or drill staging."
                )
            if loss.setback == "failed":
                self._refuse_to_blame(loss.detail)
        return routed

    def _refuse_a_shared_record(self, groups: list[list[Group]]) -> None:
        """Alertmanager files what it sent under a route's matchers, so like routes share one record.

        While they hold the same alerts, that only spares the desk a second copy.
        """
        keys: dict[Route, str] = {self._routing.root: ""}
        for route in self._routing.routes:
            keys |= {child: f"{keys[route]}/{child.matchers}" for child in route.children}
        members: dict[tuple[str, str, LabelSet], dict[Route, set[int]]] = defaultdict(lambda: defaultdict(set))
        for index, own in enumerate(groups):
            for route, labels in own:
                if self._routing.receivers[route.receiver]:
                    members[keys[route], route.receiver, labels][route].add(index)
        for (first, alerts), *others in (sharing.items() for sharing in members.values()):
            if other := next((route for route, held in others if held != alerts), None):
                raise Unreproducible(
                    f"The routes at {first.place} and {other.place} have the same matchers and receiver, so each "
                    "overwrites the other's record of what was sent. Ask for one of them to be told apart by a matcher."
                )

    def _schedules(self, episodes: Sequence[Episode], groups: list[list[Group]]) -> list[FlushSchedule]:
        """Routes do not affect each other, so those that cannot share a replay each get their own."""
        inhibits = bool(self._routing.tree.get("inhibit_rules"))
        whole = FlushSchedule(episodes, groups, inhibits)
        if not (conflicting := whole.conflicting_routes()):
            return [whole]
        routes = set(whole.group_by)
        parts = [routes - conflicting, *({route} for route in self._routing.routes if route in conflicting)]
        return [FlushSchedule(episodes, groups, inhibits, left_out=routes - part) for part in parts if part]

    def _replay_until_valid(
        self, schedule: FlushSchedule, inhibitors: Inhibitors, now: datetime, silences: list[Silence]
    ) -> Routed:
        stalled: dict[Integration, str] = {}
        webhooks = own_webhooks(self._routing, schedule)
        linger = self._version < _GROUPS_LINGER_BEFORE

        def audited(pace: Pace) -> Routed:
            left_out = {*self._routing.unloaded, *stalled}
            entries = [*(entry for entry in self._routing.integrations if entry not in left_out), *webhooks.values()]
            try:
                rounds = replay(self._safe, schedule, entries, pace, now, silences)
            except Stalled as stall:
                stalled[stall.entry] = stall.error
                return audited(pace)
            audit = Audit(self._routing, self._desks, schedule, entries, stalled, webhooks, inhibitors, linger)
            return audit.result(rounds)

        why = f"the alerts span {schedule.ticks:,} steps, which is too many"
        # A large fleet's messages get extra time, so that size alone never makes a replay too long.
        longest = _LONGEST_REPLAY + 4 * sum(map(self._sending_time, schedule.flushes))
        for slowdown in _SLOWDOWNS:
            pace = self._pace(schedule, slowdown)
            if schedule.ticks * pace.tick > longest:
                break
            try:
                return audited(pace)
            except OutOfStep as error:
                log.info("a replay at %d ms a tick was out of step: %s", pace.tick * 1000, error)
                why = f"{error}, even at the slowest pace"
        raise Unreproducible(f"The routing could not be replayed faithfully: {why}.")

    def _pace(self, schedule: FlushSchedule, slowdown: int) -> Pace:
        """A tick has room for the largest post, and for the most messages that a running timer has to wait for."""
        posts = max(sum(len(a.routes) or 1 for a in (*r.resolved, *r.firing)) for r in schedule.rounds)
        awaited: dict[int, float] = defaultdict(float)
        unawaited = 0.0
        for round_ in schedule.rounds:
            for flush in round_.flushes:
                if round_.ends_idle and flush.route not in schedule.flushed_again:
                    unawaited += self._sending_time(flush)
                else:
                    awaited[flush.tick] += self._sending_time(flush)
        posting = round((_HALF_TICK + _PER_POST * posts) * slowdown, 3)
        sending = round((_HALF_TICK + max(awaited.values(), default=0)) * slowdown, 3)
        return Pace(posting, sending, _SHORTEST_TIMEOUT + 5 * (posting + sending + unawaited))

    def _sending_time(self, flush: Flush) -> float:
        listing = _PER_ALERT_SENT * (len(flush.firing) + len(flush.ended))
        entries = self._routing.receivers[flush.route.receiver]
        return sum(listing + (_PER_EMAIL if entry.kind == "email" else _PER_MESSAGE) for entry in entries)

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
