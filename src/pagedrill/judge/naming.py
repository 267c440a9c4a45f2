"""Does the delivered text say what broke?"""

from collections.abc import Mapping

from pagedrill.judge.diagnosis import caused_in
from pagedrill.judge.identities import broken_action, gives_an_action, identity
from pagedrill.judge.paging import deliveries_to, notified_in_time
from pagedrill.judge.rule_diagnosis import named
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import Alert, Delivery, History
from pagedrill.model.run.results import Code, Finding


def _as_text(*fields: Mapping[str, str]) -> str:
    return "\n".join(f"{key}: {value}" for field in fields for key, value in field.items())


def _candidates(history: History, index: int, desk: str, channel: str, within: float) -> list[tuple[Delivery, Alert]]:
    """What arrived in time, or else first."""
    deliveries = deliveries_to(history, index, desk, [channel])
    deliveries = [delivery for delivery in deliveries if not delivery.low_urgency(desk, [channel])] or deliveries
    return [
        (delivery, alert)
        for delivery in deliveries
        if delivery.at <= max(history.injections[index].onset + within, deliveries[0].at)
        for alert in caused_in(history, delivery, index)
    ]


def _not_its_real_text(channel: str, why: str, alert: Alert, delivery: Delivery) -> Finding:
    message = f"The real text of the {channel} cannot be rehearsed: {why}."
    return Finding(Code.UNSUPPORTED, message).because(Cause.NOT_SIMULATED, alert, delivery)


def names_action(history: History, index: int, desk: str, channel: str, within: float, agreed: str) -> Finding:
    candidates = _candidates(history, index, desk, channel, within)
    if not candidates:
        return notified_in_time(history, index, desk, channel, within)
    giving = [delivery for delivery, alert in candidates if gives_an_action(delivery.text, alert.annotations, agreed)]
    if any(delivery.text_is_faithful for delivery in giving):
        return Finding(None, f"The {channel} gives a next action or a runbook.")
    delivery, alert = candidates[0]
    if not delivery.text_is_faithful:
        return _not_its_real_text(channel, delivery.stand_in, alert, delivery)
    cause, what = Cause.ACTION_MISSING, " and no runbook"
    ask = f"an `action` or `runbook_url` annotation, and for the template of '{delivery.receiver}' to show it"
    if broken := broken_action(alert.annotations):
        cause, what = Cause.TEMPLATE_FAILS, f": the template of its `{broken}` fails"
        ask = "that template to be repaired"
    message = f"The {channel} from {named(alert)} gives no next action{what}."
    return Finding(Code.UNNAMED, message, f"Ask for {ask}.", lacks="action").because(cause, alert)


def names_component(history: History, index: int, desk: str, channel: str, within: float, name: str) -> Finding:
    injection = history.injections[index]
    candidates = _candidates(history, index, desk, channel, within)
    if not candidates:
        return notified_in_time(history, index, desk, channel, within)
    thing = identity(injection, name)
    if not thing:
        return Finding(None, f"There is no {name} to name in {injection.summary}.")
    # The alert must carry the name too, or another alert in the same message could lend it.
    for delivery, alert in candidates:
        shown = thing.is_in(delivery.text) and thing.is_in(_as_text(alert.labels, alert.annotations))
        if shown and delivery.text_is_faithful:
            return Finding(None, f"The {channel} names {thing.title}.")
    sources = {alert.source for _, alert in candidates}
    read = {reader.metric for reader in injection.readers if reader.source in sources}
    signals = [signal for signal in injection.signals if signal.metric in read] or injection.signals
    if not thing.words:
        message = f"The drill does not know {thing.title} of a real node, so cannot look for it."
        return Finding(Code.UNSUPPORTED, message).because(Cause.NOT_STATED)
    if signals and not any(thing.is_in(_as_text(signal.labels)) for signal in signals):
        return Finding(None, f"The telemetry does not carry {thing.title}, so the {channel} need not name it.")
    delivery, alert = candidates[0]
    carried = [(d, a) for d, a in candidates if thing.is_in(_as_text(a.labels, a.annotations))]
    if any(not d.text_is_faithful for d, _ in carried) or any(not a.text_is_faithful for _, a in candidates):
        why = delivery.stand_in if carried and delivery.stand_in else f"{named(alert)} queries in its annotations"
        return _not_its_real_text(channel, why, alert, delivery)
    place, remedy = alert.source, f"Ask for {alert.name} to keep the label that names it."
    if carried:
        place = delivery.route
        remedy = f"The alert carries it, so ask for the template of '{delivery.receiver}' to show it."
    if lost := next((each for each in alert.relabelled if thing.is_in(_as_text({each.label: each.was}))), None):
        place, remedy = lost.place, f"Ask for the alert relabelling at {lost.place} to keep the label `{lost.label}`."
    text = " ".join(delivery.text.split())
    excerpt = f'reads "{text[:100]}{"..." if len(text) > 100 else ""}"' if text else "is empty"
    message = f"The {channel} from {named(alert)} does not name {thing.title}: it {excerpt}."
    return Finding(Code.UNNAMED, message, remedy, lacks=name).because(Cause.NAME_MISSING, alert, delivery, place=place)
