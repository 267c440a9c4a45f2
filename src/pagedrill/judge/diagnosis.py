"""Follow a fault from signal to rule to route to receiver, and name the first link that broke."""

from collections.abc import Collection
from dataclasses import replace

from pagedrill.judge.rule_diagnosis import named, not_simulated, why_blind, why_nothing_fired, why_stuck
from pagedrill.model.run.history import Alert, Delivery, History, Loss
from pagedrill.model.run.results import Code, Finding

NO_ROUTING = Finding(
    Code.NO_ROUTING,
    "The site gives no Alertmanager config to show who is told.",
    "Ask for the Alertmanager config, and name it under monitoring.alertmanager.",
)


def _not_started(why: str) -> Finding:
    return Finding(Code.DROPPED, f"Prometheus would not start: {why}.", "Ask for a config on which it starts.")


def why_not_notified(history: History, index: int, desk: str, channels: Collection[str]) -> Finding:
    if unsure := not_simulated(history.injections[index]):
        return unsure
    if history.why_not_started:
        return _not_started(history.why_not_started)
    caused = sorted((alert for alert in history.alerts if index in alert.causes), key=lambda alert: alert.fired_at)
    if not caused:
        finding = why_nothing_fired(history, history.injections[index])
        symptom = next((alert for alert in history.alerts if index in alert.symptom_of), None)
        only = f" Only a symptom raised an alert: {named(symptom)}." if symptom else ""
        return replace(finding, message=finding.message + only)
    if not history.routed:
        return Finding(
            Code.NO_ROUTING,
            f"{named(caused[0])} fired, but the site gives no Alertmanager config to show who is told.",
            "Ask for the Alertmanager config, and name it under monitoring.alertmanager.",
        )
    losses = [(alert, loss) for alert in caused for loss in alert.losses]
    for alert, loss in losses:
        if loss.reaches(desk, channels):
            return explain_loss(alert, loss)
    # An alert that went elsewhere may be a side effect, while the rule meant for this desk is the one that broke.
    for reader in history.injections[index].readers:
        if not any(alert.source == reader.source for alert in caused) and (stuck := why_stuck(reader)):
            return stuck
    if blind := why_blind(history.injections[index]):
        return blind
    deliveries = [(alert, d) for d in history.deliveries for alert in caused_in(history, d, index)]
    for alert, delivery in deliveries:
        if delivery.audiences:
            return _went_elsewhere(alert, delivery, desk, channels)
    if losses:
        return explain_loss(*losses[0])
    alert, delivery = deliveries[0]
    return Finding(
        Code.DROPPED,
        f"{named(alert)} was routed to '{delivery.receiver}' ({delivery.route}), which reaches no desk.",
        f"Ask for a route that takes {alert.name} to the {desk} desk.",
    )


def caused_in(history: History, delivery: Delivery, index: int) -> list[Alert]:
    """The alerts in a delivery that one injection caused."""
    return [history.alerts[number] for number in delivery.alerts if index in history.alerts[number].causes]


def _went_elsewhere(alert: Alert, delivery: Delivery, desk: str, channels: Collection[str]) -> Finding:
    reached = " and ".join(f"the {audience.desk} desk as {audience.channel}" for audience in delivery.audiences)
    wanted = f"the {desk} desk" + (f" as {next(iter(channels))}" if len(channels) == 1 else "")
    return Finding(
        Code.WRONG_DESK,
        f"{named(alert)} went through '{delivery.receiver}' ({delivery.route}) to {reached}, not to {wanted}.",
        f"Ask for a route that takes {alert.name} to {wanted}, ahead of the one at {delivery.route}.",
    )


def explain_loss(alert: Alert, loss: Loss) -> Finding:
    receiver = f"'{loss.receiver}' ({loss.route})" if loss.receiver else "its receiver"
    if loss.setback == "crowded_out":
        message = f"{named(alert)} fired, but {loss.detail}, which is none of the drill's doing."
        return Finding(Code.UNATTRIBUTED, message, "Run this again when that is over.")
    if loss.setback == "not_started":
        return _not_started(loss.detail)
    code, cause, ask = {
        "no_alertmanager": (
            Code.DROPPED,
            f"Prometheus sends it nowhere, as {loss.detail}",
            "an `alerting` section that reaches the Alertmanager",
        ),
        "not_loaded": (
            Code.DELIVERY_FAILED,
            f"nothing is sent through '{loss.receiver}', because {loss.detail}",
            "that line to be mended, or for the file as it is deployed",
        ),
        "relabelled_away": (
            Code.DROPPED,
            f"alert relabelling ({loss.route}) drops it before Alertmanager",
            "that relabelling to let it through",
        ),
        "unsent": (
            Code.DROPPED,
            f"it is routed to {receiver}, which sends nothing" + f"; {loss.detail}" * bool(loss.detail),
            "a route to a real receiver",
        ),
        "too_brief": (
            Code.DROPPED,
            f"it resolved before its group for {receiver} was next sent ({loss.detail})",
            "an alert that outlasts the group timers",
        ),
        "silenced": (
            Code.SILENCED,
            f"{loss.detail} held it back from {receiver}",
            "that silence to be expired, or narrowed to the work that it was for",
        ),
        "inhibited": (
            Code.INHIBITED,
            f"{loss.detail} inhibited it on the way to {receiver}",
            "a narrower inhibit rule, with `equal` labels that both alerts carry",
        ),
        "muted": (
            Code.MUTED,
            f"the time interval '{loss.detail}' muted its route to {receiver}",
            "a route that is open at every hour",
        ),
        "failed": (
            Code.DELIVERY_FAILED,
            f"delivery through {receiver} failed: {loss.detail.rstrip('.')}",
            "the receiver's templates to be repaired",
        ),
        "merged": (
            Code.DROPPED,
            f"nobody was notified through {receiver}: {loss.detail}",
            "a `group_by` that gives each fault an incident of its own",
        ),
        "never_arrived": (
            Code.DROPPED,
            "it never reached Alertmanager",
            "Prometheus's `alerting` section and its relabelling to be checked",
        ),
        "unheard": (
            Code.NOT_PAGED,
            f"nothing arrived{f', though it is routed to {receiver}' if loss.receiver else ''}",
            "its route's timers and time intervals, and Alertmanager's log of that delivery",
        ),
    }[loss.setback]
    return Finding(code, f"{named(alert)} fired, but {cause}.", f"Ask for {ask}.")
