"""Follow a fault from signal to rule to route to receiver, and name the first link that broke."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from pagedrill.model.durations import spoken
from pagedrill.model.history import Alert, Delivery, History, Injection, Loss, Reader
from pagedrill.model.results import Code, Finding

NO_ROUTING = Finding(
    Code.NO_ROUTING,
    "The site gives no Alertmanager config to show who is told.",
    "Ask for the Alertmanager config, and name it under monitoring.alertmanager.",
)


def named(rule: Alert | Reader) -> str:
    return f"{rule.name} ({rule.source})"


def why_not_notified(history: History, index: int, desk: str, channels: Collection[str]) -> Finding:
    caused = sorted((alert for alert in history.alerts if index in alert.causes), key=lambda alert: alert.fired_at)
    if not caused:
        finding = _why_nothing_fired(history, history.injections[index])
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
        if not any(alert.source == reader.source for alert in caused) and (stuck := _why_stuck(reader)):
            return stuck
    if blind := _why_blind(history.injections[index]):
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
    receiver = f"'{loss.receiver}' ({loss.route})"
    code, cause, ask = {
        "relabelled_away": (
            Code.DROPPED,
            f"alert relabelling ({loss.route}) drops it before Alertmanager",
            "that relabelling to let it through",
        ),
        "unsent": (Code.DROPPED, f"it is routed to {receiver}, which sends nothing", "a route to a real receiver"),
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
    }[loss.setback]
    return Finding(code, f"{named(alert)} fired, but {cause}.", f"Ask for {ask}.")


def _why_nothing_fired(history: History, injection: Injection) -> Finding:
    if not injection.signals:
        return Finding(
            Code.NO_SIGNAL,
            f"Nothing in the telemetry shows {injection.summary}: {injection.unseen}.",
            "Ask for the metric to be collected, or list its exporter in the site file if it already is.",
        )
    readers = injection.readers
    for reader in readers:
        if reader.limitation:
            return cannot_rehearse(reader)
    if blind := _why_blind(injection):
        return blind
    for reader in readers:
        if stuck := _why_stuck(reader):
            return stuck
    if history.exporters_assumed and history.unmodelled_readers and not readers:
        return Finding(
            Code.UNSUPPORTED,
            f"No rule reads the series that show {injection.summary}, but the list of exporters is only assumed and "
            f"{history.unmodelled_readers[0]} reads series that are not simulated.",
            "Confirm the list of exporters, and remove it from `assumed`.",
        )
    for reader in readers:
        if reader.fires_when_healthy:
            return Finding(
                Code.FALSE_PAGE,
                f"{named(reader)} fires on a healthy cluster too, so it says nothing about {injection.summary}.",
                "Ask for an expression that is false while the cluster is healthy.",
            )
    for reader in readers:
        if reader.deprived:
            message = f"{named(reader)} cannot become true, because {reader.deprived}."
            return Finding(Code.NO_SIGNAL, message, "Ask for the metric to be collected, or for a rule without it.")
    for reader in readers:
        if reader.unsimulated:
            return Finding(
                Code.UNSUPPORTED,
                f"{named(reader)} never became true, but it also reads {reader.unsimulated}, which is not simulated.",
                "If no exporter of the real site gives that series either, ask for the rule to do without it.",
            )
    if readers and injection.near_miss:
        message = f"The rule that looks meant for {injection.summary} misses it: {injection.near_miss}."
        return Finding(Code.NO_RULE, message, "Ask for the selector to be corrected.")
    return _never_true(injection, *readers) if readers else _no_rule(injection)


def _why_blind(injection: Injection) -> Finding | None:
    """A rule that was meant for the fault, and had no chance to notice it."""
    for reader in injection.readers:
        if reader.busy_since is not None and reader.metric and not reader.fires_when_healthy:
            return Finding(
                Code.DROPPED,
                f"{named(reader)} was already firing for something else, so {injection.summary} raised nothing new.",
                "Ask for an alert for each node or device, with labels that tell them apart.",
            )
    if injection.unloaded:
        message = f"{injection.unloaded}, but Prometheus does not load that file."
        return Finding(Code.NO_RULE, message, "Ask for `rule_files` in prometheus.yml to take it in.")
    if injection.starved:
        return Finding(Code.NO_SIGNAL, f"{injection.starved}.", "Ask for the metric to be collected.")
    return None


def cannot_rehearse(rule: Alert | Reader) -> Finding:
    return Finding(Code.UNSUPPORTED, f"{named(rule)} cannot be rehearsed faithfully: {rule.limitation}.")


def _why_stuck(reader: Reader) -> Finding | None:
    if reader.error:
        return Finding(
            Code.RULE_ERROR,
            f"{named(reader)} fails to evaluate: {reader.error.rstrip('.')}.",
            "Ask for the rule to be repaired; Prometheus shows the same error on its rules page.",
        )
    if reader.pending_at is None or reader.fires_when_healthy:
        return None
    hold = f"`for: {spoken(reader.hold)}`"
    if reader.true_for >= reader.hold:
        cause = f"its labels change from one evaluation to the next, which restarts {hold}"
        remedy = "Ask for changing values to go in annotations, not labels."
    else:
        cause = f"stayed true for only {spoken(reader.true_for)}, short of {hold}"
        remedy = "Ask for a shorter `for`, or an expression that stays true while the fault lasts."
    return Finding(Code.PENDING_ONLY, f"{named(reader)} became pending, but {cause}.", remedy)


def _never_true(injection: Injection, reader: Reader, *others: Reader) -> Finding:
    born = any(signal.how == "appeared" and signal.metric == reader.metric for signal in injection.signals)
    names = list(dict.fromkeys(other.name for other in others if other.name != reader.name))
    nor = f" (nor did that of {_some(names)})" if names else ""
    remedy = f"Ask for an expression that is true during {injection.summary}; check its threshold, unit and joins."
    if born:
        remedy = (
            "The series is born at the fault, so increase(), rate(), delta() and changes() see no change: "
            "ask for a rule on its value."
        )
    message = f"{named(reader)} reads {reader.metric}, but its expression never became true{nor}."
    return Finding(Code.NEVER_TRUE, message, remedy)


def _no_rule(injection: Injection) -> Finding:
    lasting = [signal.metric for signal in injection.signals if signal.how != "vanished"]
    metrics = _some(list(dict.fromkeys(lasting or [signal.metric for signal in injection.signals])))
    near_miss = f"; {injection.near_miss}" if injection.near_miss else ""
    return Finding(
        Code.NO_RULE,
        f"No alerting rule reads the series that show {injection.summary} ({metrics}){near_miss}.",
        "Ask for an alerting rule on one of these series.",
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
