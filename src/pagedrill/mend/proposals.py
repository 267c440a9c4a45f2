"""For each cause of a failure, the changes that are worth trying, from the smallest up."""

from collections.abc import Callable, Iterator, Sequence

from pagedrill.mend import collection, grafana, holds, inhibition, messages, routes, rules
from pagedrill.mend.change import Change, Failure
from pagedrill.mend.monitoring import Monitoring
from pagedrill.mend.new_rules import add_a_rule
from pagedrill.model.run.causes import Cause

Proposer = Callable[[Monitoring, Failure], Iterator[Change]]

_ANOTHER_RULE = (rules.replace_the_rule, add_a_rule)
_THE_SAME_RULE = (rules.replace_the_rule, rules.replace_a_reader)
_COLLECT = (collection.switch_on_fields, collection.mend_relabelling, collection.mend_scrapes)
_REROUTE = (
    routes.time_the_escalation,
    collection.mend_relabelling,
    routes.let_it_go_on,
    rules.relabel_the_rule,
    add_a_rule,
    routes.add_a_route,
)
_QUIETEN = (
    *(rules.replace_a_noisy_rule, holds.lengthen_the_hold),
    *(rules.keep_it_off_the_pager, rules.narrow_a_noisy_rule, routes.route_it_elsewhere),
)
_FAILS = (rules.mend_its_settings, *_THE_SAME_RULE, add_a_rule)


def _unless_it_has_the_name(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """Another expression would fare no better with the same receiver."""
    for propose in () if messages.label_with_the_name(failure) else _THE_SAME_RULE:
        yield from propose(monitoring, failure)


_PROPOSERS: dict[Cause, Sequence[Proposer]] = {
    Cause.NOT_COLLECTED: (*_COLLECT, *_ANOTHER_RULE),
    Cause.SERIES_MERGED: (collection.mend_relabelling,),
    Cause.SEEN_BY_LUCK: _ANOTHER_RULE,
    Cause.TELEMETRY_TOO_OLD: (collection.scrape_more_often,),
    Cause.PROMETHEUS_NOT_STARTED: (collection.mend_scrapes,),
    Cause.NO_READER: (add_a_rule,),
    Cause.RULE_NOT_LOADED: (collection.load_the_rule, add_a_rule),
    Cause.ALIAS_NOT_FOLLOWED: (add_a_rule,),
    Cause.SELECTOR_MISSES: _ANOTHER_RULE,
    Cause.EXPRESSION_FALSE: _ANOTHER_RULE,
    Cause.SERIES_BORN_AT_FAULT: _ANOTHER_RULE,
    Cause.EVALUATION_FAILS: _FAILS,
    Cause.DUPLICATE_LABELS: _FAILS,
    Cause.AMBIGUOUS_JOIN: _FAILS,
    Cause.INVALID_LABEL_NAME: _FAILS,
    Cause.FOR_NOT_REACHED: (rules.replace_the_rule, holds.shorten_the_rule, add_a_rule, holds.drop_the_hold),
    Cause.LABELS_CHANGE: _FAILS,
    Cause.ALREADY_FIRING: (*_THE_SAME_RULE, add_a_rule),
    Cause.CROWDED_OUT: (*_THE_SAME_RULE, add_a_rule),
    Cause.FIRES_WHEN_HEALTHY: (rules.replace_the_rule, *_QUIETEN, add_a_rule),
    Cause.FIRES_WITHIN_THRESHOLD: (*_THE_SAME_RULE, rules.keep_it_off_the_pager),
    Cause.SLOW_RULE: (holds.shorten_its_own_rule, *_ANOTHER_RULE, holds.shorten_the_rule, routes.shorten_the_timers),
    Cause.STILL_FIRING: (holds.let_it_end, *_THE_SAME_RULE),
    Cause.RESOLVED_TOO_EARLY: (*_THE_SAME_RULE, add_a_rule),
    Cause.ALERT_FLAPS: _THE_SAME_RULE,
    Cause.NO_HEARTBEAT: (rules.revive_the_heartbeat, add_a_rule),
    Cause.ALERT_DROPPED: (collection.mend_relabelling,),
    Cause.ALERTS_MERGED: (collection.mend_relabelling,),
    Cause.OPERATOR_NAMESPACE: (routes.enter_the_namespace, routes.add_a_route, add_a_rule),
    Cause.ROUTED_ELSEWHERE: _REROUTE,
    Cause.REACHES_NOBODY: _REROUTE,
    Cause.UNWANTED_ROUTE: (routes.spare_the_customers_alerts, inhibition.excuse_planned_work, *_QUIETEN),
    Cause.INHIBITED: (inhibition.narrow_the_inhibition, add_a_rule),
    Cause.MUTED: (routes.lift_the_mute,),
    Cause.NOT_INHIBITED: (
        inhibition.inhibit_the_effects,
        rules.keep_a_repeat_off_the_pager,
        add_a_rule,
        routes.lengthen_the_wait,
    ),
    Cause.RESOLVED_BEFORE_SENT: (routes.shorten_the_timers, *_ANOTHER_RULE),
    Cause.TAKEN_FOR_A_REPEAT: (routes.group_apart, *_THE_SAME_RULE),
    Cause.ESCALATED_EARLY: (routes.time_the_escalation,),
    Cause.ESCALATED_AFTER_REPAIR: (holds.let_it_end, *_THE_SAME_RULE),
    Cause.SLOW_ROUTE: (routes.time_the_escalation, routes.shorten_the_timers, holds.shorten_the_rule),
    Cause.SENDING_FAILED: (messages.raise_the_urgency, messages.mend_the_template),
    Cause.LOW_URGENCY: (messages.raise_the_urgency, rules.relabel_the_rule),
    Cause.HEARTBEAT_TOO_SELDOM: (routes.repeat_the_heartbeat,),
    Cause.RESOLUTION_NOT_SENT: (messages.send_the_all_clear, routes.shorten_the_timers),
    Cause.NAME_MISSING: (collection.mend_relabelling, messages.name_it, _unless_it_has_the_name, add_a_rule),
    Cause.ACTION_MISSING: (messages.give_an_action,),
    Cause.TEMPLATE_FAILS: (messages.give_an_action,),
    Cause.PROMPT_SENT: (rules.drop_the_prompt,),
}


# These only keep alerts apart, or one from repeating another.
_HARMLESS = (inhibition.inhibit_the_effects, inhibition.excuse_planned_work, routes.group_apart)


def proposals(monitoring: Monitoring, failure: Failure, is_harm: bool) -> Iterator[Change]:
    """Harm that an earlier change did is no reason to alter more of what the vendor wrote."""
    cause = failure.finding.cause
    for propose in (grafana.mend_its_settings, *_PROPOSERS.get(cause, ())) if cause else ():
        for change in (change for change in propose(monitoring, failure) if change.edits):
            is_its_own = change.alerts and all(name in monitoring.added for name in change.alerts)
            if not is_harm or is_its_own or propose in _HARMLESS:
                yield change
