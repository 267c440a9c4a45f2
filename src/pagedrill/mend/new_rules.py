"""A rule that the vendor lacks: its text, the labels that lead it to the desk, and the file that it goes in."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from string import digits
from typing import Any

from pagedrill.files.yaml_tree import Map, dig
from pagedrill.mend import grafana
from pagedrill.mend.change import Change, Failure
from pagedrill.mend.collection import switching_on
from pagedrill.mend.desks import Labels, Way, labels_for, new_routes, ways_owed
from pagedrill.mend.draft import Spot
from pagedrill.mend.edits import Add, Create, Edit
from pagedrill.mend.monitoring import Monitoring
from pagedrill.mend.splices import as_document
from pagedrill.mend.yaml_spans import CannotEdit
from pagedrill.model.config.site import HEARTBEAT
from pagedrill.model.durations import spoken
from pagedrill.rulebook.rulebook import SiteRule, without_its_own_alerts
from pagedrill.vendor.grafana.provisioning import Provisioning
from pagedrill.vendor.rules.rule_formats import RuleFile
from pagedrill.vendor.rules.rule_set import Rule

GROUP = "contracted-faults"
TEXTS = ("summary", "description", "message", "title")
_SHARE_OF_THE_DEADLINE = 0.4  # a replaced pod restarts the `for`, so there must be room for it twice
_SHORTEST_STEP = 15
_HEARTBEAT_TIMERS = {"group_wait": "0s", "group_interval": "1m", "repeat_interval": "1m"}


def add_a_rule(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """It goes to all the desks that the contract names. If one is told already, that may be one page too many."""
    ways, owed = ways_owed(monitoring, failure), failure.check.obligation
    yield from _with_each_recipe(monitoring, failure, ways)
    if owed and (own := {way for way in ways if way[0] == owed.desk}) != ways:
        yield from _with_each_recipe(monitoring, failure, own)


def _with_each_recipe(monitoring: Monitoring, failure: Failure, ways: set[Way]) -> Iterator[Change]:
    fault = failure.check.fault
    added = [each for each in monitoring.loaded.rules.alerts if each.name in monitoring.added]
    recipes = monitoring.rulebook.rules_for(fault, failure.injection)
    for recipe, hold in with_holds(monitoring, fault, recipes):
        if any(_is_from(recipe, each) for each in added):
            continue
        name = free_name(monitoring, recipe.name)
        rule = monitoring.rulebook.rules_for(fault, failure.injection, name)[recipes.index(recipe)]
        labels, routes = _leading(monitoring, name, ways)
        if labels is None or not ways:
            return
        written = as_written(monitoring, rule, labels, hold)
        edits = [*switching_on(monitoring, rule.fields), *placed(monitoring, written, ways), *routes]
        also = f", and switch on {', '.join(rule.fields)}" if rule.fields else ""
        yield Change(f"Add the rule {name}{also}", edits, [name], is_new=True, fault=fault)


def _is_from(recipe: SiteRule, added: Rule) -> bool:
    """Recipes of one name read different metrics. Names tell the others apart."""
    read = {selector.metric for selector in added.query.selectors} - {"up", "ALERTS"}
    return added.name.rstrip(digits) == recipe.name and read == set(recipe.metrics)


def free_name(monitoring: Monitoring, name: str) -> str:
    taken = {rule.name for rule in monitoring.all_alerts}
    return next(each for number in count(1) if (each := name + (str(number) if number > 1 else "")) not in taken)


def with_holds(monitoring: Monitoring, fault: str, rules: Sequence[SiteRule]) -> list[tuple[SiteRule, float]]:
    """Each with a `for` that leaves room to spare, and then with its own, which may be needed to keep it quiet."""
    deadline = min((clause.within for clause in monitoring.contract.inclusions(fault) if clause.within), default=0)
    room = deadline * _SHARE_OF_THE_DEADLINE // _SHORTEST_STEP * _SHORTEST_STEP
    roomy = [(rule, min(rule.hold, room) if deadline else rule.hold) for rule in rules]
    return roomy + [(rule, rule.hold) for rule in rules if room < rule.hold < deadline]


def _leading(monitoring: Monitoring, name: str, ways: set[Way]) -> tuple[Labels | None, list[Edit]]:
    """Labels that the routes take those ways, with the routes that have to be added for that."""
    if (labels := labels_for(monitoring, name, ways)) is not None:
        return labels, []
    if grafana.sources_with_rules(monitoring):
        return {"severity": "critical"} if grafana.contact_point_for(monitoring, ways) else None, []
    if any(channel == HEARTBEAT for _, channel in ways):
        routes = new_routes(monitoring, [("alertname", "=", name)], ways, **_HEARTBEAT_TIMERS)
        return {"severity": "none"} if routes else None, routes
    own = {"severity": "critical" if any(channel == "page" for _, channel in ways) else "warning"}
    if monitoring.loaded.routing and (confined := monitoring.loaded.routing[0].source.confined):
        own["namespace"] = confined[0]
    own["notify"] = "-".join(dict.fromkeys(word for way in sorted(ways) for word in way))
    routes = new_routes(monitoring, [("notify", "=", own["notify"])], ways)
    return own if routes else None, routes


def expression_of(monitoring: Monitoring, rule: SiteRule) -> str:
    """vmalert writes ALERTS only if it is told where to."""
    vmalerts = (each.group.vmalert for each in monitoring.loaded.rules.alerts)
    return without_its_own_alerts(rule.expr) if any(each and not each.writes for each in vmalerts) else rule.expr


def as_written(monitoring: Monitoring, rule: SiteRule, labels: Labels, hold: float) -> dict[str, Any]:
    """Its text goes in each annotation that most of the vendor's rules have, since their templates show those."""
    alerts = [each for each in monitoring.loaded.rules.alerts if each.name not in monitoring.added]
    usual = [key for key in TEXTS if 2 * sum(key in each.annotations for each in alerts) > len(alerts)]
    annotations = dict.fromkeys(usual or TEXTS[:1], rule.summary) | {"action": rule.action}
    timing = {"for": spoken(hold)} if hold else {}
    return {
        "alert": rule.name,
        "expr": expression_of(monitoring, rule),
        **timing,
        "labels": labels,
        "annotations": annotations,
    }


def placed(monitoring: Monitoring, written: dict[str, Any], ways: set[Way]) -> list[Edit]:
    """In a group of its own, in a file that is loaded. If none can be edited, in an extra one of the same kind."""
    if sources := grafana.sources_with_rules(monitoring):
        return _placed_in_grafana(monitoring, sources, grafana.as_managed(monitoring, written, ways))
    loaded = monitoring.loaded
    sizes = Counter(rule.place.path for rule in loaded.rules.alerts if rule.name not in monitoring.added)
    files = [file for file in loaded.rule_files if file.format not in ("other", "grafana") and file.tree.get("groups")]
    files.sort(key=lambda file: (not _has_the_group(file), "gpu" not in file.path.name.lower(), -sizes[file.path]))
    for file in files:
        spot = monitoring.spot(_holder(file), "groups")
        with suppress(CannotEdit):
            monitoring.draft.mapping(spot)
            return [Add(spot, ("groups",), written, group={"name": GROUP})]
    return _in_an_extra_file(monitoring, *_wrapped(files[0] if files else None, written), written, {"name": GROUP})


def _has_the_group(file: RuleFile) -> bool:
    return any(group.get("name") == GROUP for group in file.tree["groups"])


def _holder(file: RuleFile) -> Map:
    return file.resource.spec if file.resource and "groups" in file.resource.spec else file.tree


def _placed_in_grafana(monitoring: Monitoring, sources: list[Provisioning], managed: dict[str, Any]) -> list[Edit]:
    """Only a provisioning file is what Grafana loads. A saved reply is not."""
    group = grafana.group_like(sources[0], GROUP)
    own = [each for each in sources if any(group.get("name") == GROUP for group in each.groups)]
    for source in (each for each in (*own, *sources) if each.is_a_file):
        spot = monitoring.spot(source.rest, "groups")
        with suppress(CannotEdit):
            monitoring.draft.mapping(spot)
            return [Add(spot, ("groups",), managed, group=group)]
    content = {"apiVersion": 1, "groups": [{**group, "rules": [managed]}]}
    return _in_an_extra_file(monitoring, f"{GROUP}.yaml", content, managed, group)


def _wrapped(like: RuleFile | None, written: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The name and the content of a new file of the same kind."""
    content = dict[str, Any](groups=[{"name": GROUP, "rules": [written]}])
    suffix = ".yaml" if not like or like.resource else os.path.splitext(like.name)[1]  # noqa: PTH122
    if like and like.resource and "groups" in like.resource.spec:
        tree = like.resource.tree
        metadata = {"name": GROUP} | {
            key: _plain(value) for key in ("namespace", "labels") if (value := dig(tree, "metadata", key))
        }
        content = {
            "apiVersion": str(tree["apiVersion"]),
            "kind": str(tree["kind"]),
            "metadata": metadata,
            "spec": content,
        }
    return GROUP + (suffix or ".yml"), content


def _in_an_extra_file(
    monitoring: Monitoring, name: str, content: dict[str, Any], rule: dict[str, Any], group: dict[str, Any]
) -> list[Edit]:
    site = monitoring.loaded.document
    path, spot = monitoring.copy.original(site.path.parent / name), monitoring.spot(site.tree, "monitoring")
    text = as_document(content)
    line = next(number for number, each in enumerate(text.split("\n"), start=1) if each.strip() == "groups:")
    # Another change of the same round may have made the file by then.
    groups = Spot(path, line - 1, ("groups",))
    return [Create(path, text), Add(spot, ("monitoring", "rules"), name), Add(groups, ("groups",), rule, group=group)]


def _plain(value: Any) -> Any:
    return {str(key): str(item) for key, item in value.items()} if isinstance(value, dict) else str(value)
