"""Follow a fault from signal to rule to route to receiver, and name the first link that broke, on any target."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from pagedrill.judge.rule_diagnosis import (
    its_own_error,
    named,
    not_simulated,
    why_its_own_rule_was_silent,
    why_nothing_fired,
)
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import Alert, Delivery, History, Loss, Setback
from pagedrill.model.run.results import BlamedRule, Code, Finding

_LOSSES: dict[Setback, tuple[Code, Cause]] = {
    "no_alertmanager": (Code.DROPPED, Cause.NO_ALERTMANAGER),
    "not_loaded": (Code.DELIVERY_FAILED, Cause.RECEIVER_NOT_LOADED),
    "relabelled_away": (Code.DROPPED, Cause.ALERT_DROPPED),
    "unsent": (Code.DROPPED, Cause.REACHES_NOBODY),
    "too_brief": (Code.DROPPED, Cause.RESOLVED_BEFORE_SENT),
    "silenced": (Code.SILENCED, Cause.SILENCED),
    "inhibited": (Code.INHIBITED, Cause.INHIBITED),
    "muted": (Code.MUTED, Cause.MUTED),
    "failed": (Code.DELIVERY_FAILED, Cause.SENDING_FAILED),
    "merged": (Code.DROPPED, Cause.TAKEN_FOR_A_REPEAT),
    "never_arrived": (Code.DROPPED, Cause.NO_ALERTMANAGER),
    "unheard": (Code.NOT_PAGED, Cause.NOTHING_ARRIVED),
}
_WHAT_BEFELL: dict[Setback, str] = {
    "no_alertmanager": "Prometheus sends it nowhere, as {detail}",
    "not_loaded": "nothing is sent through '{name}', because {detail}",
    "relabelled_away": "alert relabelling ({route}) drops it before Alertmanager",
    "unsent": "it is routed to {receiver}, which sends nothing{and_detail}",
    "too_brief": "it resolved before its group for {receiver} was next sent ({detail})",
    "silenced": "{detail} held it back from {receiver}",
    "inhibited": "{detail} inhibited it on the way to {receiver}",
    "muted": "the time interval '{detail}' muted its route to {receiver}",
    "failed": "delivery through {receiver} failed: {detail}",
    "merged": "nobody was notified through {receiver}: {detail}",
    "never_arrived": "it never reached Alertmanager",
    "unheard": "nothing arrived{though_routed}",
}
_WHAT_TO_ASK: dict[Setback, str] = {
    "no_alertmanager": "an `alerting` section that reaches the Alertmanager",
    "not_loaded": "that line to be mended, or for the file as it is deployed",
    "relabelled_away": "that relabelling to let it through",
    "unsent": "a route to a real receiver",
    "too_brief": "an alert that outlasts the group timers",
    "silenced": "that silence to be expired, or narrowed to the work that it was for",
    "inhibited": "a narrower inhibit rule, with `equal` labels that both alerts carry",
    "muted": "a route that is open at every hour",
    "failed": "the receiver's templates to be repaired",
    "merged": "a `group_by` that gives each fault an incident of its own",
    "never_arrived": "Prometheus's `alerting` section and its relabelling to be checked",
    "unheard": "its route's timers and time intervals, and Alertmanager's log of that delivery",
}


def no_routing(message: str = "The site gives no Alertmanager config to show who is told.") -> Finding:
    remedy = "Ask for the Alertmanager config, and name it under monitoring.alertmanager."
    return Finding(Code.NO_ROUTING, message, remedy, cause=Cause.NOT_STATED)


def _not_started(why: str) -> Finding:
    remedy = "Ask for a config on which it starts."
    return Finding(Code.DROPPED, f"Prometheus would not start: {why}.", remedy, cause=Cause.PROMETHEUS_NOT_STARTED)


def why_not_notified(history: History, index: int, desk: str, channels: Collection[str]) -> Finding:
    injection = history.injections[index]
    if unsure := not_simulated(injection):
        return unsure
    if history.why_not_started:
        return _not_started(history.why_not_started)
    caused = sorted(history.caused_by(index), key=lambda alert: alert.fired_at)
    if not caused:
        finding = why_nothing_fired(history, injection)
        if symptom := next((alert for alert in history.alerts if index in alert.symptom_of), None):
            return finding.adding(f"Only a symptom raised an alert: {named(symptom)}.", symptom)
        return finding
    if not history.routed:
        return no_routing(f"{named(caused[0])} fired, but the site gives no Alertmanager config to show who is told.")
    losses = [(alert, loss) for alert in caused for loss in alert.losses]
    # A brief alert matters only if the routing lost no other that would have done.
    for alert, loss in sorted(losses, key=lambda pair: pair[1].setback == "too_brief"):
        if loss.reaches(desk, channels):
            error = its_own_error(injection, alert) if loss.setback == "too_brief" else None
            return error or explain_loss(history, alert, loss)
    routing = _where_it_went(history, index, desk, channels, losses)
    confined = outside_the_namespace(routing, caused, desk, channels)
    return confined or why_its_own_rule_was_silent(injection, caused) or _unlabelled(routing, caused, desk, channels)


def _unlabelled(finding: Finding, alerts: Iterable[Alert], desk: str, channels: Collection[str]) -> Finding:
    """Where other rules' labels would do, the routes are not what is broken."""
    for alert in (each for each in alerts if BlamedRule(each.name, each.source) in finding.rules[:1]):
        if missing := alert.lacks_to_reach(desk, channels):
            labels = " and ".join(f"`{name}: {value}`" for name, value in missing.labels.items())
            remedy = f"Ask for {labels} among the labels of {alert.name}, which takes other alerts to {missing.via}."
            return replace(finding, remedy=remedy, place=alert.source)
    return finding


def caused_in(history: History, delivery: Delivery, index: int) -> list[Alert]:
    """The alerts in a delivery that one injection caused."""
    return [history.alerts[number] for number in delivery.alerts if index in history.alerts[number].causes]


def _where_it_went(
    history: History, index: int, desk: str, channels: Collection[str], losses: list[tuple[Alert, Loss]]
) -> Finding:
    deliveries = [(alert, d) for d in history.deliveries for alert in caused_in(history, d, index)]
    if losses and not any(delivery.audiences for _, delivery in deliveries):
        return explain_loss(history, *losses[0])
    alert, delivery = min(deliveries, key=lambda pair: not pair[1].audiences)
    if not delivery.audiences:
        message = f"{named(alert)} was routed to {delivery.via}, which reaches no desk."
        finding = Finding(Code.DROPPED, message, f"Ask for a route that takes {alert.name} to the {desk} desk.")
        return _noting_relabelling(finding.because(Cause.REACHES_NOBODY, alert, delivery), alert)
    reached = " and ".join(f"the {audience.desk} desk as {audience.channel}" for audience in delivery.audiences)
    wanted = f"the {desk} desk" + (f" as {next(iter(channels))}" if len(channels) == 1 else "")
    message = f"{named(alert)} went through {delivery.via} to {reached}, not to {wanted}."
    remedy = f"Ask for a route that takes {alert.name} to {wanted}, ahead of the one at {delivery.route}."
    finding = Finding(Code.WRONG_DESK, message, remedy).because(Cause.ROUTED_ELSEWHERE, alert, delivery)
    return _noting_relabelling(finding, alert)


def _noting_relabelling(finding: Finding, alert: Alert) -> Finding:
    """Routes and groups see only what is left of the rule's labels."""
    if not alert.relabelled:
        return finding
    changes = ", ".join(f"`{change.label}` at {change.place}" for change in alert.relabelled)
    return finding.adding(f"Alert relabelling had changed its labels: {changes}.")


def explain_loss(history: History, alert: Alert, loss: Loss) -> Finding:
    if loss.setback == "crowded_out":
        message = f"{named(alert)} fired, but {loss.detail}, which is none of the drill's doing."
        finding = Finding(Code.UNATTRIBUTED, message, "Run this again when that is over.")
        return finding.because(Cause.OTHER_INCIDENT, alert, loss)
    if loss.setback == "not_started":
        return _not_started(loss.detail)
    if loss.setback == "merged" and (merged := _merged_by_relabelling(history, alert, loss)):
        return merged
    what = _WHAT_BEFELL[loss.setback].format(
        name=loss.receiver,
        route=loss.route,
        receiver=loss.via if loss.receiver else "its receiver",
        detail=loss.detail.rstrip("."),
        and_detail=f"; {loss.detail}" if loss.detail else "",
        though_routed=f", though it is routed to {loss.via}" if loss.receiver else "",
    )
    code, cause = _LOSSES[loss.setback]
    finding = Finding(code, f"{named(alert)} fired, but {what}.", f"Ask for {_WHAT_TO_ASK[loss.setback]}.")
    inhibitor = [BlamedRule(loss.detail, "")] if loss.setback == "inhibited" else []
    finding = finding.because(cause, alert, *inhibitor, loss)
    return _noting_relabelling(finding, alert) if loss.setback in ("unsent", "merged", "inhibited") else finding


def _merged_by_relabelling(history: History, alert: Alert, loss: Loss) -> Finding | None:
    for other in (each for each in history.alerts if each.labels == alert.labels and each.fired_at <= alert.fired_at):
        if apart := [change for change in alert.relabelled if change not in other.relabelled]:
            return Finding(
                Code.DROPPED,
                f"{named(alert)} fired, but alert relabelling ({apart[-1].place}) gives it the same labels as an "
                f"alert that had been sent, so nobody was notified through {loss.via}.",
                f"Ask for that relabelling to keep the label `{apart[-1].label}`, which tells the two apart.",
            ).because(Cause.ALERTS_MERGED, alert, loss, place=apart[-1].place)
    return None


def outside_the_namespace(
    finding: Finding, alerts: Iterable[Alert], desk: str = "", channels: Collection[str] = ()
) -> Finding | None:
    """The finding's true cause, if only the Operator's matcher kept an alert from the desk's route.

    With no desk, it is about the inhibit rules that would have held an alert back.
    """
    for alert in alerts:
        for missed in (m for m in alert.confinements if (m.reaches(desk, channels) if desk else not m.receiver)):
            what = f"the route to {missed.via}" if desk else f"the inhibit rule at {missed.route}"
            lacking = f"{named(alert)} does not have" if desk else f"{named(alert)} and its inhibitor do not both have"
            remedy = (
                f'Ask for the label namespace="{missed.namespace}" on these alerts, for it to move to the main config, '
                "or for `alertmanagerConfigMatcherStrategy: {type: None}` in the Alertmanager resource."
            )
            why = f'The Operator lets {what} see only alerts with namespace="{missed.namespace}", which {lacking}.'
            message = why if desk else f"{finding.message} {why}"
            return replace(finding, message=message, remedy=remedy).because(Cause.OPERATOR_NAMESPACE, alert, missed)
    return None


def minding_guesses(finding: Finding, assumed: Iterable[str]) -> Finding:
    """A failure may be the doing of what `pagedrill init` guessed, and not of the vendor."""
    if finding.verdict != "fail" or f"receivers.{finding.receiver}" not in assumed:
        return finding
    remedy = f"First confirm whom '{finding.receiver}' reaches, which is a guess. {finding.remedy}"
    return replace(finding, remedy=remedy)
