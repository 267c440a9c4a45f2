"""Why did no alert fire? The broken link is in the signal or in a rule."""

from collections.abc import Sequence

from pagedrill.model.durations import spoken
from pagedrill.model.run.history import Alert, History, Injection, Reader
from pagedrill.model.run.results import Code, Finding


def named(rule: Alert | Reader) -> str:
    return f"{rule.name} ({rule.source})"


def unconfirmed(injection: Injection) -> Finding:
    return Finding(
        Code.NOT_WITNESSED,
        f"Nothing shows that {injection.summary} took effect: {injection.unseen}.",
        f"Check that {injection.method} changes what the monitoring scrapes, and give staging.prometheus to see it.",
    )


def why_nothing_fired(history: History, injection: Injection) -> Finding:
    if injection.unconfirmed:
        return unconfirmed(injection)
    if not injection.signals:
        return Finding(
            Code.NO_SIGNAL,
            f"Nothing in the telemetry shows {injection.summary}: {injection.unseen}.",
            "Ask for the metric to be collected, or list its exporter in the site file if it already is.",
        )
    if history.rules_unknown:
        return Finding(
            Code.NOT_PAGED,
            f"The monitoring collected {injection.summary}, but nothing came of it in "
            f"{spoken(history.observed_until - injection.onset)}. Its rules cannot be read, so the cause is hidden.",
            "Ask which rule is meant for this fault, and where it is routed.",
        )
    readers = injection.readers
    for reader in readers:
        if reader.limitation:
            return cannot_rehearse(reader)
    if blind := why_blind(injection):
        return blind
    for reader in readers:
        if stuck := why_stuck(reader):
            return stuck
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


def not_simulated(injection: Injection) -> Finding | None:
    """A rule that could not be played may be the very one for this fault."""
    if not injection.unsimulated:
        return None
    return Finding(Code.UNSUPPORTED, f"{injection.unsimulated}.", injection.unsimulated_remedy)


def why_blind(injection: Injection) -> Finding | None:
    """A rule that was meant for the fault, and had no chance to notice it."""
    for reader in injection.readers:
        if reader.already_firing and reader.metric and not reader.fires_when_healthy:
            return Finding(
                Code.DROPPED,
                f"{named(reader)} was already firing for something else, so {injection.summary} raised nothing new.",
                "Ask for an alert for each node or device, with labels that tell them apart.",
            )
    if injection.unloaded:
        return Finding(Code.NO_RULE, f"{injection.unloaded}.", injection.unloaded_remedy)
    if injection.starved:
        return Finding(Code.NO_SIGNAL, f"{injection.starved}.", "Ask for the metric to be collected.")
    return None


def cannot_rehearse(rule: Alert | Reader) -> Finding:
    return Finding(Code.UNSUPPORTED, f"{named(rule)} cannot be played faithfully: {rule.limitation}.")


def why_stuck(reader: Reader) -> Finding | None:
    if reader.error:
        return Finding(
            Code.RULE_ERROR,
            f"{named(reader)} fails to evaluate: {reader.error.rstrip('.')}.",
            "Ask for the rule to be repaired; Prometheus shows the same error on its rules page.",
        )
    if reader.pending_at is None or reader.fires_when_healthy:
        return None
    hold = f"`for: {spoken(reader.hold)}`"
    if reader.still_pending and reader.true_for < reader.hold:
        message = f"{named(reader)} was still pending after {spoken(reader.true_for)}, because of {hold}."
        return Finding(Code.LATE, message, "Ask for a shorter `for` or range in the rule.")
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
    if born and reader.takes_a_change:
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
