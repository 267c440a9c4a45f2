"""Count what the rules and the routing did. Only what falls within the period counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from pagedrill.backtest.period import Period, Span
from pagedrill.backtest.result import DeskPages, Notification, RuleCount, Unread
from pagedrill.backtest.routing import Outcome
from pagedrill.model.config.schema import CHANNELS
from pagedrill.targets.sandbox.rule_outcome import Episode
from pagedrill.vendor.rules.rule_set import Rule

Raised = Sequence[tuple[Rule, Episode]]
Sent = list[tuple[Notification, set[Rule]]]  # each with the rules whose alerts it held


def moment(at: float) -> datetime:
    return datetime.fromtimestamp(round(at, 3), UTC)


def notifications(raised: Raised, outcome: Outcome, period: Period) -> Sent:
    """Each is named after its newest alert. Two entries of a receiver that reach a desk in one way count once."""
    sent: dict[object, tuple[Notification, set[Rule]]] = {}
    for delivery in (each for each in outcome.deliveries if period.start <= each.at <= period.end):
        rule, newest = max((raised[index] for index in delivery.alerts), key=lambda pair: pair[1].start)
        for audience in (each for each in delivery.audiences if each.channel in CHANNELS):
            notification = Notification(
                at=moment(delivery.at),
                desk=audience.desk,
                alert=rule.name,
                channel=audience.channel,
                night=period.is_night(delivery.at),
                receiver=delivery.receiver,
                route=delivery.route,
                labels=newest.labels,
                alerts=len(delivery.alerts),
                margin_s=delivery.margin,
                low_urgency=audience.low_urgency,
            )
            key = delivery.at, delivery.receiver, audience.desk, audience.channel, *delivery.alerts
            sent.setdefault(key, (notification, {raised[index][0] for index in delivery.alerts}))
    return list(sent.values())


def by_desk(desks: Iterable[str], sent: Sent) -> list[DeskPages]:
    counts = Counter((each.desk, _kind(each)) for each, _ in sent)
    return [DeskPages(desk, counts[desk, "day"], counts[desk, "night"], counts[desk, "other"]) for desk in desks]


def by_rule(rules: Iterable[Rule], raised: Raised, outcome: Outcome, sent: Sent, period: Period) -> list[RuleCount]:
    """The noisiest first."""
    counts = Counter((rule, _kind(each)) for each, own in sent for rule in own)
    spans: dict[Rule, dict[int, Span]] = defaultdict(dict)
    for index, (rule, episode) in enumerate(raised):
        if (end := period.end if episode.end is None else episode.end) > period.start:
            spans[rule][index] = episode.start, end
    held_back: dict[Rule, Counter[str]] = defaultdict(Counter)
    for index, setback in sorted({(index, loss.setback) for index, loss in outcome.losses}):
        if index in spans[raised[index][0]]:
            held_back[raised[index][0]][setback] += 1
    rows = [
        RuleCount(
            alert=rule.name,
            source=str(rule.place),
            pages=counts[rule, "day"] + counts[rule, "night"],
            night_pages=counts[rule, "night"],
            other_notifications=counts[rule, "other"],
            fired=sum(start >= period.start for start, _ in spans[rule].values()),
            already_firing=sum(start < period.start for start, _ in spans[rule].values()),
            firing_s=sum(end - max(start, period.start) for start, end in spans[rule].values()),
            held_back=dict(held_back[rule]),
        )
        for rule in rules
    ]
    return sorted(rows, key=lambda row: (-row.pages, -row.other_notifications, -row.fired, -row.already_firing))


def unread(by_subject: Iterable[tuple[str, Mapping[str, list[Span]]]], period: Period) -> Iterator[Unread]:
    """A failure just before the period counts too, as an alert that began then may be paged within it."""
    about: dict[tuple[Span, str], list[str]] = defaultdict(list)
    for subject, reasons in by_subject:
        for why, spans in reasons.items():
            for span in period.within(spans) or [(min(spans)[0], max(spans)[1])]:
                about[span, why].append(subject)
    return (Unread(moment(start), moment(end), why, own) for ((start, end), why), own in sorted(about.items()))


def _kind(notification: Notification) -> str:
    return "other" if notification.channel != "page" else "night" if notification.night else "day"
