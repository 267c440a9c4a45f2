"""Would anyone learn that the monitoring itself has died? Only an outside watcher that misses its heartbeat can."""

from pagedrill.judge.diagnosis import NO_ROUTING, explain_loss
from pagedrill.judge.rule_diagnosis import named
from pagedrill.model.config.site import HEARTBEAT
from pagedrill.model.durations import spoken
from pagedrill.model.run.history import Alert, Delivery, History
from pagedrill.model.run.results import Code, Finding

_ASK = "Ask for an alert that always fires, routed to an outside service that pages when it stops."


def watcher_pages_in_time(history: History, desk: str, channel: str, within: float) -> Finding:
    if channel != "page":
        return Finding(Code.UNSUPPORTED, f"Whether an outside watcher sends a {channel} cannot be rehearsed.")
    standing = [alert for alert in history.alerts if alert.fired_at < 0 and alert.resolved_at is None]
    heartbeats = [alert for alert in standing if alert.heartbeat]
    sent = [(history.alerts[n], d) for d in history.deliveries for n in d.alerts if history.alerts[n] in standing]
    watched = [_judge(alert, d, desk, within) for alert, d in sent if d.reaches(desk, [HEARTBEAT])]
    if watched:
        return min(watched, key=lambda finding: finding.code is not None)
    if not standing:
        return Finding(Code.NO_RULE, "No alert fires all the time, so nothing stops when the monitoring dies.", _ASK)
    if not history.routed:
        return NO_ROUTING
    for alert, delivery in sent:
        if alert.heartbeat and not delivery.audiences:
            return Finding(
                Code.UNSUPPORTED,
                f"{named(alert)} reaches '{delivery.receiver}', but the site does not say that it is a watcher.",
                f"If it is, map it as {{desk: {desk}, as: heartbeat, timeout: ...}}.",
            )
    for alert in heartbeats or standing:
        for loss in alert.losses:
            if alert.heartbeat or loss.reaches(desk, [HEARTBEAT]):
                return explain_loss(alert, loss)
    if not heartbeats:
        return Finding(Code.NO_RULE, "No alert that the site lists under `heartbeats` fires all the time.", _ASK)
    return Finding(Code.WRONG_DESK, f"{named(heartbeats[0])} reaches no watcher that pages the {desk} desk.", _ASK)


def _judge(alert: Alert, delivery: Delivery, desk: str, within: float) -> Finding:
    timeout = max(audience.timeout for audience in delivery.audiences if audience.desk == desk)
    reaches = f"{named(alert)} reaches the watcher '{delivery.receiver}' every {spoken(delivery.repeats_every)}"
    if delivery.repeats_every > timeout:
        return Finding(
            Code.FALSE_PAGE,
            f"{reaches}, but it waits only {spoken(timeout)}, so it pages while all is well.",
            f"Ask for a shorter `repeat_interval` and `group_interval` on the route at {delivery.route}.",
        )
    took = alert.outlives_prometheus + timeout
    worst_case = (
        f"It can outlive Prometheus by {spoken(alert.outlives_prometheus)}, so the watcher pages by {spoken(took)}"
    )
    if took > within:
        message = f"{reaches}. {worst_case}, past the deadline of {spoken(within)}."
        return Finding(Code.LATE, message, "Ask for the watcher to wait less.", took, within - took)
    return Finding(None, f"{reaches}. {worst_case}, if it waits as long as the site says.", "", took, within - took)
