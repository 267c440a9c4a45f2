"""Changes to the routing tree: where an alert goes, how it is grouped, and when it is sent."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from difflib import get_close_matches
from itertools import pairwise

from pagedrill.files.yaml_tree import is_true, maps_at
from pagedrill.mend.change import Change, Failure
from pagedrill.mend.desks import Condition, Way, key, matcher, new_route, new_routes, ways_of, ways_owed, ways_taken
from pagedrill.mend.edits import Add, Edit, Remove, Set
from pagedrill.mend.monitoring import Monitoring
from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.run.history import Alert
from pagedrill.model.run.results import Code
from pagedrill.rulebook.rulebook import label_naming, labels_shown_in
from pagedrill.vendor.routing.alertmanager_config import INTERVAL_SECTIONS, Route
from pagedrill.vendor.routing.matchers import matchers_in

_USUAL_TIMERS = {"group_wait": 30, "group_interval": MINUTE}


def _lineage(monitoring: Monitoring, route: Route) -> list[Route]:
    """The route, then each one above it."""
    parent = next((each for each in monitoring.routes if route in each.children), None)
    return [route, *(_lineage(monitoring, parent) if parent else ())]


def _where_it_is_set(monitoring: Monitoring, route: Route, name: str) -> Route:
    lineage = _lineage(monitoring, route)
    return next((each for each in lineage if name in each.written), lineage[-1])


def _set(monitoring: Monitoring, route: Route, name: str, value: object) -> Edit:
    spot = monitoring.spot(route.written)
    return Set(spot, (key(monitoring, spot, name),), value)


def let_it_go_on(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    return _going_on(monitoring, failure, ways_owed(monitoring, failure))


def _going_on(monitoring: Monitoring, failure: Failure, ways: set[Way]) -> Iterator[Change]:
    """A route may take an alert before one that leads to the desk sees it, or that one may be misspelt."""
    route, alert = monitoring.blamed_route(failure), failure.alert
    if not (route and alert):
        return

    def leads_there(other: Route) -> bool:
        return bool(ways_of(monitoring, other.receiver) & ways) or any(map(leads_there, other.children))

    def takes_it(other: Route) -> bool:
        return all(each.matches(alert.labels.get(each.label, "")) for each in matchers_in(other.written))

    for other in (each for each in monitoring.routes if leads_there(each) and not takes_it(each)):
        yield from _respelt(monitoring, other, alert)
    lineage = _lineage(monitoring, route)
    for taker, parent in pairwise(lineage):
        later = parent.children[parent.children.index(taker) + 1 :]
        if not is_true(taker.written.get("continue")) and any(leads_there(each) and takes_it(each) for each in later):
            title = f"Let alerts go on past the route to '{taker.receiver}'"
            yield Change(title, [_set(monitoring, taker, "continue", True)])


def _respelt(monitoring: Monitoring, route: Route, alert: Alert) -> Iterator[Change]:
    used = {(name, value) for rule in monitoring.loaded.rules.alerts for name, value in rule.labels.items()}
    for each in matchers_in(route.written):
        value, spot = alert.labels.get(each.label, ""), monitoring.spot(route.written)
        is_dead = (each.label, value) in used and (each.label, each.value) not in used
        if (
            is_dead
            and not (each.regex or each.negated)
            and get_close_matches(each.value.lower(), [value.lower()], 1, 0.8)
        ):
            texts = [str(text).replace(each.value, value) for text in route.written.get("matchers") or ()]
            edit = Set(spot, ("matchers",), texts) if texts else Set(spot, ("match", each.label), value)
            yield Change(f"Correct '{each.value}' to '{value}' in the route to '{route.receiver}'", [edit])


def add_a_route(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    if alert := failure.alert:
        ways = ways_owed(monitoring, failure)
        missing = ways - ways_taken(monitoring, [alert.labels])[0]
        if edits := new_routes(monitoring, [("alertname", "=", alert.name)], missing):
            desks = " and ".join(sorted({desk for desk, _ in missing}))
            yield Change(f"Add a route that takes {alert.name} to the {desks} desk", edits, [alert.name])


def spare_the_customers_alerts(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    labels, alert = monitoring.loaded.site.customer_alerts.labels, failure.alert
    for name, value in labels.items() if alert else ():
        if alert and alert.labels.get(name) == value:
            yield from _kept_off(monitoring, failure, (name, "=", value))


def route_it_elsewhere(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    if alert := failure.alert:
        yield from _kept_off(monitoring, failure, ("alertname", "=", alert.name))


def _kept_off(monitoring: Monitoring, failure: Failure, condition: Condition) -> Iterator[Change]:
    if not (route := monitoring.blamed_route(failure)):
        return
    label, _, value = condition
    title, spot = f"Keep alerts with `{label}: {value}` from '{route.receiver}'", monitoring.spot(route.written)
    if route is not monitoring.routes[0]:
        yield Change(title, [Add(spot, ("matchers",), matcher(monitoring, spot, (label, "!=", value)))])
    # An alert that is sent nowhere would be lost, so it needs a receiver that somebody reads.
    for name in dict.fromkeys(each.receiver for each in monitoring.routes):
        if {channel for _, channel in ways_of(monitoring, name)} in ({"chat"}, {"ticket"}):
            yield Change(f"{title}, and send them to '{name}'", [new_route(monitoring, [condition], name, {})])
            return


def group_apart(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """By the labels that say which part it is about, and tell it from the alert that had been sent."""
    route, alert, injection = monitoring.blamed_route(failure), failure.alert, failure.injection
    if not (route and alert and injection):
        return
    others = [each.labels for each in failure.history.alerts if each is not alert and each.causes]
    groups = [each for each in others if all(each.get(name) == alert.labels.get(name) for name in route.group_by)]
    apart = {name: value for name, value in alert.labels.items() if any(each.get(name) != value for each in groups)}
    parts = [part for part in (injection.node, injection.subject) if part]
    naming = [label_naming([part.name, *part.own_identifiers()], apart) for part in parts]
    names = [name for name in dict.fromkeys(["alertname", *naming]) if name in apart] or sorted(apart)[:1]
    setter = _where_it_is_set(monitoring, route, "group_by")
    spot = monitoring.spot(setter.written)
    choices = [[name] for name in names]
    if alert.name in monitoring.added:  # the other new rules would each come to need theirs
        added = (rule for rule in monitoring.loaded.rules.alerts if rule.name in monitoring.added)
        shown = labels_shown_in(text for rule in added for text in rule.annotations.values())
        choices.insert(0, sorted({*names, *shown} - {*route.group_by}))
    for choice in choices:
        edits = [Add(spot, (key(monitoring, spot, "group_by"),), name) for name in choice]
        said = ", ".join(f"`{name}`" for name in choice)
        yield Change(f"Group by {said} too, so that each fault opens an incident of its own", edits)


def shorten_the_timers(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    if not (route := monitoring.blamed_route(failure)):
        return
    for name in sorted(_USUAL_TIMERS, key=lambda name: _USUAL_TIMERS[name] / max(getattr(route, name), 1)):
        if (was := getattr(route, name)) > (usual := _USUAL_TIMERS[name]):
            edit = _set(monitoring, _where_it_is_set(monitoring, route, name), name, spoken(usual))
            yield Change(f"Shorten `{name}` from {spoken(was)} to {spoken(usual)}", [edit])


def time_the_escalation(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """A delayed route, halfway between the first desk's time to answer and the escalation's deadline."""
    clause, alert = monitoring.contract.clause(failure.check.clause), failure.alert
    if not (clause and alert and failure.finding.code in (Code.NOT_ESCALATED, Code.WRONG_DESK) and clause.escalates_to):
        return
    ways = {(clause.escalates_to, "page")}
    wait = spoken(max((clause.time_to_answer + clause.escalates_within) / 2 // MINUTE, 1) * MINUTE)
    if (route := monitoring.blamed_route(failure)) and ways & ways_of(monitoring, route.receiver):
        yield Change(f"Escalate to '{route.receiver}' after {wait}", [_set(monitoring, route, "group_wait", wait)])
    elif failure.finding.code == Code.NOT_ESCALATED:
        yield from _going_on(monitoring, failure, ways)
        edits = new_routes(monitoring, [("alertname", "=", alert.name)], ways, group_wait=wait)
        yield Change(f"Add a route that escalates {alert.name} after {wait}", edits, [alert.name])


def lengthen_the_wait(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """An alert about the cause may need that time to arrive, and to inhibit the others."""
    for route in monitoring.routes[:1]:
        if route.group_wait < MINUTE:
            yield Change("Lengthen `group_wait` to 1m", [_set(monitoring, route, "group_wait", "1m")])


def repeat_the_heartbeat(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    if route := monitoring.blamed_route(failure):
        slow = [name for name in ("group_interval", "repeat_interval") if getattr(route, name) > MINUTE]
        yield Change("Send the heartbeat every minute", [_set(monitoring, route, name, "1m") for name in slow])


def lift_the_mute(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """A mute is moved into the contract's change window, if it may be meant for that. Otherwise it goes."""
    route, alert = monitoring.blamed_route(failure), failure.alert
    if not (route and alert and monitoring.loaded.routing):
        return
    routing, spot = monitoring.loaded.routing[0], monitoring.spot(route.written)
    windows = [each for each in monitoring.contract.change_windows if failure.check.fault in each.muted_faults]
    names = [name for name in route.intervals if any(name in loss.detail for loss in alert.losses)] or route.intervals
    for section in INTERVAL_SECTIONS:
        for interval in (each for each in maps_at(routing.path, routing.tree, section) if each["name"] in names):
            for window in windows[:1]:
                opens = datetime.combine(datetime.min, window.opens)
                if (closes := opens + timedelta(seconds=window.lasts)).date() == opens.date():
                    times = [{"start_time": f"{opens:%H:%M}", "end_time": f"{closes:%H:%M}"}]
                    value = [{"weekdays": list(window.days), "times": times, "location": window.zone}]
                    edit = Set(monitoring.spot(interval, "name"), ("time_intervals",), value)
                    yield Change(f"Fit '{interval['name']}' to the contract's change window", [edit])
    for name in names:
        removal = Remove(spot, (key(monitoring, spot, "active_time_intervals"),))
        if name in (route.written.get("mute_time_intervals") or ()):
            removal = Remove(spot, (key(monitoring, spot, "mute_time_intervals"),), name.rpartition("/")[2])
        yield Change(f"Take '{name}' off the route to '{route.receiver}'", [removal])


def enter_the_namespace(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    rule, alert = monitoring.blamed_rule(failure), failure.alert
    for missed in alert.confinements[:1] if rule and alert else ():
        assert rule
        if "namespace" not in rule.labels and alert and "namespace" not in alert.labels:
            edit = Set(monitoring.spot(rule.written, "expr"), ("labels", "namespace"), missed.namespace)
            yield Change(f"Give {rule.name} the namespace that its route is confined to", [edit], [rule.name])
