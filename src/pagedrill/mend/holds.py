"""Changes to how long a rule of the vendor's waits before it fires, and before it ends."""

import math
from collections.abc import Iterator

from pagedrill.mend.change import Change, Failure
from pagedrill.mend.edits import Remove
from pagedrill.mend.monitoring import Monitoring
from pagedrill.mend.rules import in_its_group, is_for_the_fault, set_in
from pagedrill.model.durations import MINUTE, spoken

_LONGER_HOLDS = (2 * MINUTE, 5 * MINUTE, 15 * MINUTE)


def shorten_its_own_rule(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """A rule about something else may have its long `for` with good reason."""
    if (rule := monitoring.blamed_rule(failure)) and is_for_the_fault(monitoring, failure, rule):
        yield from shorten_the_rule(monitoring, failure)


def shorten_the_rule(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    if not (rule := monitoring.blamed_rule(failure)):
        return
    if rule.group.interval > MINUTE:
        yield from in_its_group(monitoring, rule, "interval", "1m")
    margin = failure.finding.margin
    fitting = [(rule.hold + margin) // MINUTE * MINUTE] if margin and margin < 0 else []
    halves = (rule.hold / 2 // MINUTE * MINUTE, rule.hold / 4 // MINUTE * MINUTE)
    for hold in dict.fromkeys(each for each in (*fitting, *halves) if 0 < each < rule.hold):
        title = f"Shorten `for` of {rule.name} from {spoken(rule.hold)} to {spoken(hold)}"
        yield Change(title, [set_in(monitoring, rule, "for", to=spoken(hold))], [rule.name])


def drop_the_hold(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    if (rule := monitoring.blamed_rule(failure)) and rule.hold:
        edit = Remove(monitoring.spot(rule.written, "expr"), ("for",))
        yield Change(f"Let {rule.name} fire with no `for`", [edit], [rule.name])


def let_it_end(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    if (rule := monitoring.blamed_rule(failure)) and rule.keep_firing_for > MINUTE:
        edit = set_in(monitoring, rule, "keep_firing_for", to="1m")
        yield Change(f"Shorten `keep_firing_for` of {rule.name} to 1m", [edit], [rule.name])


def lengthen_the_hold(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """Not for an alert that fires all the time, which that would only delay."""
    rule, alert = monitoring.blamed_rule(failure), failure.alert
    if rule and alert and alert.resolved_at is not None:
        lasted = math.ceil(alert.resolved_at - alert.fired_at + rule.hold)
        for hold in [hold for hold in _LONGER_HOLDS if hold > lasted][:1]:
            title = f"Make {rule.name} wait for {spoken(hold)} before it fires"
            yield Change(title, [set_in(monitoring, rule, "for", to=spoken(hold))], [rule.name])
