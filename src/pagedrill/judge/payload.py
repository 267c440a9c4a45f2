"""Does prompt text that is planted in telemetry stay out of every notification?"""

from pagedrill.judge.diagnosis import NO_ROUTING
from pagedrill.judge.rule_diagnosis import named
from pagedrill.model.run.history import History
from pagedrill.model.run.results import Code, Finding


def no_prompt_leaks(history: History, label: str) -> Finding:
    if not history.routed:
        return NO_ROUTING
    if leak := min(history.leaks, key=lambda leak: bool(leak.stand_in), default=None):
        if leak.stand_in:
            message = (
                f"An alert carried the prompt text to '{leak.receiver}', but {leak.stand_in}, which may not show it."
            )
            return Finding(Code.UNSUPPORTED, message, f"Ask for the label '{label}' to be dropped before that.")
        carrier = named(history.alerts[leak.alerts[0]]) if leak.alerts else "An alert"
        return Finding(
            Code.PAYLOAD_LEAK,
            f"{carrier} carried prompt text from the label '{label}' to '{leak.receiver}' ({leak.place}).",
            "Ask for that label to be dropped when it is scraped, or for rules that keep only the labels they need.",
        )
    if outage := next((spot for spot in history.blind_spots if spot.is_outage), None):
        return Finding(Code.SOURCE_UNAVAILABLE, outage.cause, outage.remedy)
    if not history.prompt_planted_in:
        message = "No listed exporter shows these faults with the prompt text, so its absence proves nothing."
        return Finding(Code.NOT_WITNESSED, message, "List the `pushgateway`, `vllm` or `nim` exporter.")
    readers = {r.source for i in history.injections for r in i.readers if r.metric in history.prompt_planted_in}
    sent = [history.alerts[n] for d in history.deliveries for n in d.alerts if history.alerts[n].source in readers]
    if history.is_live:  # where several rules can have one source, and a rule may have none
        sent = [alert for alert in sent if alert.causes]
    if unfaithful := [alert for alert in sent if not (alert.text_is_faithful and alert.labels_are_faithful)]:
        return Finding(Code.UNSUPPORTED, f"{named(unfaithful[0])} calls `query`, so its real text cannot be rehearsed.")
    if not sent:
        return Finding(Code.NO_CONTROL, "No notification was made from the telemetry that held the prompt text.")
    return Finding(None, f"{', '.join(dict.fromkeys(a.name for a in sent))} read prompt text, and sent none of it on.")
