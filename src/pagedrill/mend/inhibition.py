"""Changes to inhibit rules: a narrower one where a page was lost, and a new one where a cause brought several."""

import re
from collections.abc import Iterator, Sequence

from pagedrill.files.yaml_tree import maps_at
from pagedrill.mend.change import Change, Failure
from pagedrill.mend.desks import key, labels_for, matcher
from pagedrill.mend.edits import Add, Edit, Remove
from pagedrill.mend.monitoring import Monitoring
from pagedrill.mend.new_rules import as_written, free_name, placed
from pagedrill.model.faults.catalogue import PLANNED_MAINTENANCE
from pagedrill.model.run.history import Alert
from pagedrill.rulebook.rulebook import label_naming

_LIKELIEST_CAUSES = 3


def narrow_the_inhibition(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    alert, names = failure.alert, [rule.name for rule in failure.finding.rules[1:]]
    if not (alert and monitoring.router and monitoring.loaded.routing):
        return
    routing, node = monitoring.loaded.routing[0], _node_label(failure, alert)
    sources = [each for each in failure.history.alerts if each.name in names and each is not alert]
    _, [own, *others] = monitoring.router.match([each.labels for each in (alert, *sources)])
    written = maps_at(routing.path, routing.tree, "inhibit_rules")
    for number in sorted(own.target):
        rule, equal = written[number], written[number].get("equal") or ()
        holding = [
            source
            for source, sides in zip(sources, others, strict=True)
            if number in sides.source and all(source.labels.get(name) == alert.labels.get(name) for name in equal)
        ]
        spot = monitoring.spot(rule)
        for source in holding[:1]:
            for label in (each for each in (node, "alertname") if source.labels.get(each) != alert.labels.get(each)):
                edits: list[Edit] = [Add(spot, ("equal",), label)]
                edits += [
                    Remove(spot, ("equal",), name) for name in equal if name not in alert.labels and label == node
                ]
                yield Change(f"Let {source.name} inhibit only alerts with the same `{label}`", edits)
            spared = matcher(monitoring, spot, ("alertname", "!=", alert.name))
            edit = Add(spot, (key(monitoring, spot, "target_matchers"),), spared)
            yield Change(f"Keep {source.name} from inhibiting {alert.name}", [edit])


def inhibit_the_effects(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """The cause is likely to be what fires only once, and first. An effect that it cannot reach may follow another."""
    caused = {number: alert for number, alert in enumerate(failure.history.alerts) if alert.causes}
    sent = {number for delivery in failure.history.deliveries for number in delivery.alerts}
    delivered = [alert for number, alert in caused.items() if number in sent]
    choices = []
    for name in dict.fromkeys(alert.name for alert in caused.values()):
        sources = [alert for alert in caused.values() if alert.name == name]
        labels = sources[0].labels
        of_a_node = label_naming(_identifiers(failure), labels) or "node"
        for label in dict.fromkeys([of_a_node, *(each for each in labels if "rack" in each.lower()), "instance"]):
            values = {source.labels[label] for source in sources if label in source.labels}
            beyond = {name, *(each.name for each in delivered if each.labels.get(label) not in values)}
            effects = [each for each in delivered if each.name not in beyond]
            if effects and len(values) == len(sources) and len(effects) < len(delivered):
                rank = len(sources) > 1, sources[0] not in delivered, -len(effects), sources[0].fired_at
                choices.append((rank, name, sorted({each.name for each in effects}), label))
    for _, name, targets, label in sorted(choices, key=lambda choice: choice[0])[:_LIKELIEST_CAUSES]:
        yield _inhibiting(monitoring, name, targets, label)


def excuse_planned_work(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """An alert that wakes nobody says that a node is cordoned, and holds back what its reboot raises."""
    alert = failure.alert
    if failure.check.fault != PLANNED_MAINTENANCE or not alert:
        return
    noisy = sorted({each.name for each in failure.history.alerts if each.causes and _pages(failure, each)})
    for rule in monitoring.rulebook.rules_for(PLANNED_MAINTENANCE):
        if rule.node_label not in alert.labels:
            continue
        existing = [each for each in monitoring.loaded.rules.alerts if each.expression.split() == rule.expr.split()]
        name = existing[0].name if existing else free_name(monitoring, rule.name)
        change = _inhibiting(monitoring, name, noisy, rule.node_label)
        if not existing and (labels := labels_for(monitoring, name, set())) is not None:
            written = as_written(monitoring, rule, labels, 0) | {"alert": name}
            change = Change(
                f"Add the rule {name}. {change.title}", [*placed(monitoring, written, set()), *change.edits]
            )
        yield change


def _pages(failure: Failure, alert: Alert) -> bool:
    number = next(n for n, each in enumerate(failure.history.alerts) if each is alert)
    sent = (each for each in failure.history.deliveries if number in each.alerts)
    return any(audience.channel == "page" for way in (*sent, *alert.losses) for audience in way.audiences)


def _inhibiting(monitoring: Monitoring, source: str, targets: Sequence[str], label: str) -> Change:
    """Two alerts that both lack an `equal` label count as equal, so the source must have it."""
    assert monitoring.loaded.routing
    spot = monitoring.spot(monitoring.loaded.routing[0].tree, "route")
    names = ("=~", "|".join(map(re.escape, targets))) if targets[1:] else ("=", targets[0])
    sides = {"source": [("alertname", "=", source), (label, "!=", "")], "target": [("alertname", *names)]}
    rule: dict[str, object] = {
        key(monitoring, spot, f"{side}_matchers"): [matcher(monitoring, spot, each) for each in conditions]
        for side, conditions in sides.items()
    }
    edit = Add(spot, (key(monitoring, spot, "inhibit_rules"),), rule | {"equal": [label]})
    return Change(f"Let {source} inhibit {', '.join(targets)} on the same `{label}`", [edit])


def _identifiers(failure: Failure) -> list[str]:
    node = failure.injection and failure.injection.node
    return [node.node, *node.own_identifiers()] if node else []


def _node_label(failure: Failure, alert: Alert) -> str:
    return label_naming(_identifiers(failure), alert.labels)
