"""Does prompt text that is planted in telemetry stay out of every notification?"""

from pagedrill.judge.blind_spots import not_observed
from pagedrill.judge.diagnosis import no_routing
from pagedrill.judge.rule_diagnosis import named
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import History
from pagedrill.model.run.results import Code, Finding


def no_prompt_leaks(history: History, label: str) -> Finding:
    if not history.routed:
        return no_routing()
    if leak := min(history.leaks, key=lambda leak: bool(leak.stand_in), default=None):
        carriers = [history.alerts[number] for number in leak.alerts[:1]]
        if leak.stand_in:
            text = f"An alert carried the prompt text to '{leak.receiver}', but {leak.stand_in}, which may not show it."
            remedy = f"Ask for the label '{label}' to be dropped before that."
            return Finding(Code.UNSUPPORTED, text, remedy).because(Cause.NOT_SIMULATED, *carriers)
        carrier = named(carriers[0]) if carriers else "An alert"
        message = f"{carrier} carried prompt text from the label '{label}' to '{leak.receiver}' ({leak.place})."
        ask = "Ask for that label to be dropped when it is scraped, or for rules that keep only the labels they need."
        return Finding(Code.PAYLOAD_LEAK, message, ask, receiver=leak.receiver).because(Cause.PROMPT_SENT, *carriers)
    if outage := next((spot for spot in history.blind_spots if spot.is_outage), None):
        return not_observed(outage.cause, outage.remedy)
    if not history.prompt_planted_in:
        message = "No listed exporter shows these faults with the prompt text, so its absence proves nothing."
        remedy = "List the `pushgateway`, `vllm` or `nim` exporter."
        return Finding(Code.NOT_WITNESSED, message, remedy).because(Cause.NOT_COLLECTED)
    readers = {r.source for i in history.injections for r in i.readers if r.metric in history.prompt_planted_in}
    delivered = [history.alerts[number] for delivery in history.deliveries for number in delivery.alerts]
    sent = [alert for alert in delivered if alert.source in readers and (alert.causes or alert.symptom_of)]
    if unfaithful := [alert for alert in sent if not (alert.text_is_faithful and alert.labels_are_faithful)]:
        message = f"{named(unfaithful[0])} calls `query`, so its real text cannot be rehearsed."
        return Finding(Code.UNSUPPORTED, message).because(Cause.NOT_SIMULATED, unfaithful[0])
    if not sent:
        message = "No notification was made from the telemetry that held the prompt text."
        return Finding(Code.NO_CONTROL, message).because(Cause.NO_CONTROL)
    return Finding(None, f"{', '.join(dict.fromkeys(a.name for a in sent))} read prompt text, and sent none of it on.")
