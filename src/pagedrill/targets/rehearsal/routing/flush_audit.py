"""Account for every alert of every flush. Silence that has no logged reason is a fault of the replay."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pagedrill.files.yaml_tree import Map
from pagedrill.model.durations import DAY, spoken
from pagedrill.model.errors import Unreproducible
from pagedrill.model.run.history import Audience, Delivery, Leak, Loss, Resolution, Setback
from pagedrill.targets.rehearsal.routing.flush_schedule import Flush, FlushSchedule, Group
from pagedrill.targets.rehearsal.routing.inhibitors import Inhibitors
from pagedrill.targets.rehearsal.routing.replay import NotificationMatcher, OutOfStep, RoundResult, log_name
from pagedrill.targets.sandbox.messages import Message
from pagedrill.targets.sandbox.rule_outcome import LabelSet
from pagedrill.vendor.routing.alertmanager_config import Route, Routing
from pagedrill.vendor.routing.desks import Desks
from pagedrill.vendor.routing.receivers import Integration
from pagedrill.vendor.routing.silences import Silence


@dataclass
class Routed:
    """What Alertmanager did with some alerts, each of which is referred to by its index in the schedule."""

    deliveries: list[Delivery] = field(default_factory=list)
    losses: dict[int, list[Loss]] = field(default_factory=lambda: defaultdict(list))
    resolutions: list[Resolution] = field(default_factory=list)
    leaks: list[Leak] = field(default_factory=list)
    intervals: set[str] = field(default_factory=set)

    def later(self, seconds: float) -> "Routed":
        """What the same alerts give if they all come that much later."""

        def delayed(loss: Loss) -> Loss:
            return loss if loss.may_arrive_at is None else replace(loss, may_arrive_at=loss.may_arrive_at + seconds)

        return replace(
            self,
            deliveries=[replace(each, at=each.at + seconds) for each in self.deliveries],
            losses=defaultdict(list, {index: list(map(delayed, own)) for index, own in self.losses.items()}),
            resolutions=[replace(each, at=each.at + seconds) for each in self.resolutions],
        )

    def about(self, indexes: Sequence[int]) -> "Routed":
        """The same among more alerts, where its own have these indexes."""

        def among(own: Sequence[int]) -> list[int]:
            return [indexes[index] for index in own]

        deliveries = [
            replace(each, alerts=among(each.alerts), all_clear_in_doubt=among(each.all_clear_in_doubt) or ())
            for each in self.deliveries
        ]
        return replace(
            self,
            deliveries=deliveries,
            losses=defaultdict(list, {indexes[index]: own for index, own in self.losses.items()}),
            resolutions=[replace(each, alerts=among(each.alerts)) for each in self.resolutions],
            leaks=[replace(each, alerts=among(each.alerts)) for each in self.leaks],
        )

    def add(self, other: "Routed") -> None:
        """The order in which messages arrived is chance, and must leave no mark."""
        self.deliveries = sorted(self.deliveries + other.deliveries, key=lambda d: (d.at, d.receiver, d.integration))
        self.resolutions = sorted(self.resolutions + other.resolutions, key=lambda r: (r.at, r.receiver, r.alerts))
        self.leaks = sorted(self.leaks + other.leaks, key=lambda leak: (leak.alerts, leak.receiver, leak.place))
        self.intervals |= other.intervals
        for index, losses in other.losses.items():
            self.losses[index] += [loss for loss in losses if loss not in self.losses[index]]


def own_webhooks(routing: Routing, schedule: FlushSchedule) -> dict[str, Integration]:
    """A webhook of our own beside receivers that send no resolutions, where it matters whether one was inhibited."""
    names = {flush.route.receiver for flush in schedule.flushes if flush.generation and schedule.inhibits}
    return {
        name: Integration(len(routing.integrations) + number, name, "webhook", Map(), entries[0].place)
        for number, (name, entries) in enumerate(routing.receivers.items())
        if name in names and not all(entry.sends_resolved for entry in entries)
    }


@dataclass
class _SentRecord:
    """What one entry has been sent about one group, in all of that group's generations.

    `last` is what Alertmanager remembers as firing. `uncleared` holds, by labels, each alert that somebody was told
    of and the number of that delivery. `incidents` holds the pager keys under which an incident is open.
    """

    last: frozenset[LabelSet] = frozenset()
    last_at: float = 0
    generation: int = 0
    sent: set[int] = field(default_factory=set)
    uncleared: dict[LabelSet, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    incidents: dict[str, list[LabelSet]] = field(default_factory=dict)


@dataclass
class Audit:
    """The comparison of a replay with its schedule. `entries` are those that the replay's config held."""

    routing: Routing
    desks: Desks
    schedule: FlushSchedule
    entries: list[Integration]
    stalled: dict[Integration, str]
    own_webhooks: dict[str, Integration]
    inhibitors: Inhibitors
    groups_linger: bool

    def __post_init__(self) -> None:
        self._posted = self.schedule.posted
        self._indexes: dict[str, list[int]] = defaultdict(list)
        for index, alert in enumerate(self._posted):
            self._indexes[alert.fingerprint].append(index)
        self._last_end = max((alert.end / 1000 for alert in self._posted if alert.end is not None), default=0)
        self._routed = Routed()
        self._records: dict[tuple[Group, Integration], _SentRecord] = defaultdict(_SentRecord)
        self._in_doubt: dict[int, set[int]] = defaultdict(set)

    def result(self, rounds: list[RoundResult]) -> Routed:
        for round_, seen in zip(self.schedule.rounds, rounds, strict=True):
            self._audit_round(round_.flushes, seen)
        flushed = {(index, flush.route) for flush in self.schedule.flushes for index in flush.firing}
        for index, alert in enumerate(self._posted):
            for route in alert.routes:
                for entry in self.routing.receivers[route.receiver]:
                    if refusal := self.routing.unloaded.get(entry):
                        self._lose(index, route, entry, "not_loaded", refusal.cause)
                if not self.routing.receivers[route.receiver]:
                    self._lose(index, route, None, "unsent", self.routing.why_unseen(alert.labels))
                elif (index, route) not in flushed:
                    timers = f"group_wait {spoken(route.group_wait)}, group_interval {spoken(route.group_interval)}"
                    self._lose(index, route, None, "too_brief", timers)
        deliveries = self._routed.deliveries
        for number, alerts in self._in_doubt.items():
            deliveries[number] = replace(deliveries[number], all_clear_in_doubt=sorted(alerts))
        self._routed.leaks = self._leaks(rounds)
        return self._routed

    def _audit_round(self, flushes: list[Flush], seen: RoundResult) -> None:
        if any(flush.name not in seen.flushed for flush in flushes):
            raise OutOfStep("a group was not flushed when it was due")
        matcher = NotificationMatcher(seen, self._posted)
        errors = {entry: self._error(seen, entry) for entry in self.routing.integrations}
        due = [(flush, entry) for flush in flushes for entry in self.routing.receivers[flush.route.receiver]]
        likeliest_first = sorted(due, key=lambda pair: self._precedence(pair[0], pair[1], seen))
        messages = {(flush, entry): matcher.take(flush, entry) for flush, entry in likeliest_first}
        for flush, entry in due:
            self._account(flush, entry, messages[flush, entry], seen, errors[entry])
        for flush in flushes:
            webhook = self.own_webhooks.get(flush.route.receiver)
            if webhook and (message := matcher.take(flush, webhook)) and not message.fingerprints:
                for entry in self.routing.receivers[flush.route.receiver]:
                    self._records[flush.group, entry].last = frozenset()
        if not matcher.is_empty():
            raise OutOfStep("a notification arrived when none was due")

    def _precedence(self, flush: Flush, entry: Integration, seen: RoundResult) -> tuple[bool, ...]:
        """Chat and mail do not name their group. Of two routes to one receiver, the likelier sender takes it."""
        record = self._records[flush.group, entry]
        free, last = self._free(flush, seen), record.last if record.generation == flush.generation else frozenset()
        firing = {self._posted[index].own_labels for index in flush.firing}
        has_news = any(self._posted[index].own_labels not in last for index in free)
        has_an_end = entry.sends_resolved and last and {self._posted[i].own_labels for i in flush.ended} - firing
        return not (has_news or has_an_end), bool(flush.route.intervals), not has_news, record.sent.issuperset(free)

    def _free(self, flush: Flush, seen: RoundResult) -> list[int]:
        return [index for index in flush.firing if self._posted[index].fingerprint not in seen.suppressors]

    def _account(
        self, flush: Flush, entry: Integration, message: Message | None, seen: RoundResult, error: str
    ) -> None:
        route, record = flush.route, self._records[flush.group, entry]
        if entry in self.routing.unloaded:
            return
        if message:
            free = self._free(flush, seen)
            firing = frozenset(self._posted[index].own_labels for index in free)
            self._refuse_to_guess(flush, entry, record, firing)
            self._resolve(flush, entry, record, message)
            if free:
                self._deliver(flush, entry, record, message, free)
            record.last, record.last_at, record.generation = firing, flush.at, flush.generation
        if entry.sends_resolved and not (error or (message and message.truncated)):
            self._note_inhibited_resolutions(flush, record)
        for index in flush.firing:
            if index in record.sent:
                continue
            suppressor = seen.suppressors.get(self._posted[index].fingerprint)
            if isinstance(suppressor, Silence):
                self._lose(index, route, entry, "silenced", str(suppressor))
            elif suppressor:
                oldest = self.inhibitors.oldest(index, flush.at)
                source = self._posted[self._indexes[suppressor][0] if oldest is None else oldest]
                name = source.labels.get("alertname", "an alert with no name")
                self._lose(index, route, entry, "inhibited", name, self.inhibitors.may_lapse(index))
            elif record.generation == flush.generation and self._posted[index].own_labels in record.last:
                reminder = None if record.incidents else record.last_at + route.reminds_every
                self._lose(index, route, entry, "merged", "the same alert had already been sent", reminder)
            elif error:
                self._lose(index, route, entry, "failed", error)
            elif route.intervals and seen.muted_a_route:
                self._lose(index, route, entry, "muted", ", ".join(route.intervals))
            else:
                raise OutOfStep("an alert was neither delivered nor held back")

    def _refuse_to_guess(
        self, flush: Flush, entry: Integration, record: _SentRecord, firing: frozenset[LabelSet]
    ) -> None:
        """A group that emptied while inhibited is remembered as firing, unless a repeat of its end got through."""
        if not (self.schedule.inhibits and record.last and flush.generation > record.generation):
            return
        is_old_news = firing <= record.last and flush.at - record.last_at <= flush.route.repeat_interval
        if is_old_news or (record.incidents and entry.sends_resolved):
            name = min(dict(labels).get("alertname", "An alert") for labels in record.last)
            raise Unreproducible(
                f"{name} resolved while inhibited, and its group for '{entry.receiver}' ({flush.route.place}) fired "
                "again. Whether anyone is told depends on when Prometheus repeats the resolution."
            )

    def _resolve(self, flush: Flush, entry: Integration, record: _SentRecord, message: Message) -> None:
        """A pager tells of a resolution only by closing the whole incident."""
        if not message.incident:
            over = [self._posted[self._indexes[key][0]].own_labels for key in message.resolved]
        else:
            over = [] if message.fingerprints else record.incidents.pop(_pager_key(message), [])
        cleared: dict[tuple[Audience, ...], set[int]] = defaultdict(set)
        for labels in over:
            for index, number in record.uncleared.pop(labels, []):
                cleared[tuple(self._routed.deliveries[number].audiences)].add(index)
        for audiences, alerts in cleared.items():
            self._routed.resolutions.append(Resolution(flush.at, entry.receiver, sorted(alerts), audiences))

    def _note_inhibited_resolutions(self, flush: Flush, record: _SentRecord) -> None:
        """Prometheus repeats a resolution for 15 minutes, so an inhibited one may get out once its inhibitor ends."""
        if self._last_end <= flush.at or not self.schedule.inhibits or (record.incidents and flush.firing):
            return
        firing = {self._posted[index].own_labels for index in flush.firing}
        for labels in {self._posted[index].own_labels for index in flush.ended} - firing:
            for index, number in record.uncleared.get(labels, []):
                self._in_doubt[number].add(index)

    def _deliver(
        self, flush: Flush, entry: Integration, record: _SentRecord, message: Message, alerts: list[int]
    ) -> None:
        route = flush.route
        news = [index for index in alerts if index not in record.sent]
        record.sent.update(alerts)
        if message.incident:
            if _pager_key(message) in record.incidents:
                for index in news:
                    self._lose(index, route, entry, "merged", f"it joined an incident already open in {entry.kind}")
                return
            record.incidents[_pager_key(message)] = [self._posted[index].own_labels for index in alerts]
        for index in alerts:
            record.uncleared[self._posted[index].own_labels].append((index, len(self._routed.deliveries)))
        self._routed.deliveries.append(
            Delivery(
                at=flush.at,
                receiver=entry.receiver,
                integration=entry.kind,
                route=str(route.place),
                alerts=alerts,
                text=message.text,
                audiences=self.desks.reached(entry, message.destinations, message.low_urgency),
                destination=", ".join(message.destinations),
                stand_in=entry.stand_in,
                text_is_faithful=entry.text_is_faithful,
                repeats_every=route.reminds_every,
                margin=self._may_slip(flush) if self.groups_linger else 0,
                flushed_every=route.group_interval if flush.period else 0,
                group_interval=route.group_interval,
            )
        )

    def _may_slip(self, flush: Flush) -> float:
        """A group that has emptied may not have been swept away yet, and a new alert then waits for its next flush."""
        if flush.emptied_at is None:
            return 0
        late = flush.emptied_at + flush.route.group_interval
        is_over_by_then = not any(self._posted[index].is_firing(round(late * 1000)) for index in flush.firing)
        return DAY if is_over_by_then and late > flush.at else max(late - flush.at, 0)

    def _leaks(self, rounds: list[RoundResult]) -> list[Leak]:
        """A message that fails is sent again at every lap, however many the pace allowed, so each counts once."""
        carrying = [arrival for seen in rounds for arrival in seen.arrivals if arrival.holds_prompt]
        leaks = []
        for entry, keys in {(arrival.entry, arrival.message.fingerprints) for arrival in carrying}:
            if entry not in self.own_webhooks.values():
                alerts = sorted(index for key in keys for index in self._indexes[key])
                stand_in = entry.stand_in if entry.is_stood_in_for else ""
                leaks.append(Leak(entry.receiver, str(entry.place), alerts, stand_in))
        return leaks

    def _error(self, seen: RoundResult, entry: Integration) -> str:
        if entry in self.routing.unloaded:
            return ""
        if entry in self.stalled:
            return self.stalled[entry]
        if not seen.errors and not any(arrival.refusal for arrival in seen.arrivals):
            return ""
        if refusals := [arrival.refusal for arrival in seen.arrivals if arrival.refusal and arrival.entry is entry]:
            return min(refusals)
        name = re.escape(f"{entry.receiver}/{log_name(entry, self.entries)}")
        next_entry = rf"; {re.escape(entry.receiver)}/\w+\[\d+\]: "
        pattern = rf"{name}: notify retry canceled due to unrecoverable error.*?: (.*?)(?:{next_entry}|\n|$)"
        return min((found[1] for error in seen.errors if (found := re.search(pattern, error))), default="")

    def _lose(
        self,
        index: int,
        route: Route,
        entry: Integration | None,
        setback: Setback,
        detail: str = "",
        may_arrive_at: float | None = None,
    ) -> None:
        meant_for = self.desks.intended(route.receiver, entry)
        loss = Loss(setback, route.receiver, str(route.place), detail, meant_for, may_arrive_at)
        if loss not in self._routed.losses[index]:
            self._routed.losses[index].append(loss)


def _pager_key(message: Message) -> str:
    return message.incident.partition("/")[0]
