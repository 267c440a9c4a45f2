"""How an alert can get to a desk: by labels, which the real router is asked about, or else by a new route."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pagedrill.judge.paging import READ_BY_PEOPLE
from pagedrill.mend.change import Failure
from pagedrill.mend.draft import Spot
from pagedrill.mend.edits import Add, Edit
from pagedrill.mend.monitoring import Monitoring
from pagedrill.mend.yaml_spans import CannotEdit
from pagedrill.model.config.site import HEARTBEAT
from pagedrill.model.faults.catalogue import MONITOR_DEAD
from pagedrill.vendor.routing.alertmanager_config import Route
from pagedrill.vendor.routing.matchers import matchers_in
from pagedrill.vendor.scraping.relabel import relabel

Way = tuple[str, str]  # a desk and a channel
Labels = dict[str, str]
Condition = tuple[str, str, str]  # a label, an operator and a value

# A rule that set one of these would hide where its alert comes from.
_OF_THE_SERIES = re.compile(r"alertname|job|instance|node|(?i:hostname)|rack|pod|gpu|device")


def ways_owed(monitoring: Monitoring, failure: Failure) -> set[Way]:
    """All that the contract asks for this fault, or else what the scenario's own step does."""
    check, owed = failure.check, failure.check.obligation
    if owed and owed.kind == "handed":
        reached = {way for name in receivers(monitoring) for way in ways_of(monitoring, name)}
        return set([(owed.desk, each) for each in READ_BY_PEOPLE[::-1] if (owed.desk, each) in reached][:1])
    clauses = monitoring.contract.inclusions(check.fault)
    ways = {(desk, channel) for clause in clauses for desk in clause.desks for channel in clause.requires}
    ways |= {(owed.desk, owed.channel)} if owed and owed.kind == "told" else set()
    return {(desk, HEARTBEAT) for desk, _ in ways} if check.fault == MONITOR_DEAD else ways


def ways_of(monitoring: Monitoring, receiver: str) -> set[Way]:
    if not monitoring.loaded.routing or not monitoring.loaded.routing[0].receivers[receiver]:
        return set()
    return {(each.desk, each.channel) for each in monitoring.loaded.routing[1].intended(receiver)}


def ways_taken(monitoring: Monitoring, label_sets: Sequence[Mapping[str, str]]) -> list[set[Way]]:
    """Where an alert with each set of a rule's labels gets to at every hour."""
    if not monitoring.router:
        return [set() for _ in label_sets]
    loaded = monitoring.loaded
    sent = [relabel({**loaded.prometheus.external_labels, **each}, loaded.alert_relabels) for each in label_sets]
    groups, _ = monitoring.router.match([each if isinstance(each, dict) else {"dropped": "yes"} for each in sent])
    return [
        {way for route, _ in own if not route.intervals for way in ways_of(monitoring, route.receiver)}
        for own in groups
    ]


def labels_for(monitoring: Monitoring, alert: str, ways: set[Way], besides: Mapping[str, str] = {}) -> Labels | None:
    """Labels that lead those ways, and to no other pager. Best are those that the vendor's rules have already."""
    usual = Counter(frozenset(plain_labels(rule.labels).items()) for rule in monitoring.loaded.rules.alerts)
    severity = {"severity": "critical" if any(channel == "page" for _, channel in ways) else "warning"}
    routed = [
        frozenset((severity | each).items()) for route in monitoring.routes[:1] for each in _leading_to(route, {})
    ]
    tried = [dict(sorted(each)) for each in dict.fromkeys([*usual, *routed])]
    taken = ways_taken(monitoring, [{**besides, **each, "alertname": alert} for each in tried])
    fitting = [
        labels
        for labels, own in zip(tried, taken, strict=True)
        if ways <= own and not any(channel in ("page", HEARTBEAT) for _, channel in own - ways)
    ]

    def rank(labels: Labels) -> tuple[object, ...]:
        changes = sum(besides.get(name) != value for name, value in labels.items())
        is_apt = labels.get("severity") == severity["severity"]
        return not is_apt, changes, -usual[frozenset(labels.items())]

    return min(fitting, key=rank, default=None)


def plain_labels(labels: Mapping[str, str]) -> Labels:
    return {name: value for name, value in labels.items() if "{{" not in value and not _OF_THE_SERIES.fullmatch(name)}


def _leading_to(route: Route, above: Labels) -> Iterator[Labels]:
    own = dict(above)
    for matcher in (each for each in matchers_in(route.written) if not each.negated):
        value = matcher.value.strip("^$()").split("|")[0] if matcher.regex else matcher.value
        own |= plain_labels({matcher.label: value}) if re.fullmatch(r"[\w -]+", value) else {}
    yield own
    for child in route.children:
        yield from _leading_to(child, own)


def new_routes(monitoring: Monitoring, conditions: Sequence[Condition], ways: set[Way], **more: Any) -> list[Edit]:
    """They go first, and leave the alert to the other routes too. There are none if a way has no receiver."""
    edits: list[Edit] = []
    left = set(ways) if monitoring.routes else set()
    while left:
        reaching = {name: own for name in receivers(monitoring) if (own := ways_of(monitoring, name)) & left}
        if not reaching:
            return []
        receiver = min(reaching, key=lambda name: (len(reaching[name] - ways), -len(reaching[name] & left)))
        left -= reaching[receiver]
        edits.append(new_route(monitoring, conditions, receiver, {**more, "continue": True}))
    return edits


def new_route(monitoring: Monitoring, conditions: Sequence[Condition], receiver: str, more: Mapping[str, Any]) -> Edit:
    """The receiver of an AlertmanagerConfig is known only below that resource's own route."""
    root, (resource, _, own_name) = monitoring.routes[0], receiver.rpartition("/")
    parents = (route for route in (root, *root.children) if resource and route.receiver.startswith(f"{resource}/"))
    spot = monitoring.spot(next(parents, root).written, "receiver")
    route = {
        "matchers": [matcher(monitoring, spot, each) for each in conditions],
        "receiver": own_name if is_the_operators(monitoring, spot) else receiver,
    }
    return Add(spot, ("routes",), route | {key(monitoring, spot, name): more[name] for name in more}, first=True)


def key(monitoring: Monitoring, spot: Spot, name: str) -> str:
    """Alertmanager's name for a setting, as it is spelt there."""
    if not is_the_operators(monitoring, spot):
        return name
    return re.sub(r"_(.)", lambda letter: letter[1].upper(), name.replace("_matchers", "_match"))


def matcher(monitoring: Monitoring, spot: Spot, condition: Condition) -> object:
    label, operator, value = condition
    if is_the_operators(monitoring, spot):
        return {"name": label, "matchType": operator, "value": value}
    return '{}{}"{}"'.format(label, operator, value.replace("\\", "\\\\").replace('"', '\\"'))


def is_the_operators(monitoring: Monitoring, spot: Spot) -> bool:
    with suppress(CannotEdit):
        kind = monitoring.draft.mapping(spot).root.get("kind")
        return bool(kind and kind.text == "AlertmanagerConfig")
    return False


def receivers(monitoring: Monitoring) -> list[str]:
    return list(monitoring.loaded.routing[0].receivers) if monitoring.loaded.routing else []
