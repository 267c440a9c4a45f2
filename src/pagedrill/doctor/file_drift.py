"""How the site's files differ from what the servers have loaded. A server prints each in its own way."""

import calendar
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import promql_parser as promql

from pagedrill.files.yaml_tree import is_true, texts_in
from pagedrill.init.live.masking import Mask
from pagedrill.vendor.credentials import is_a_placeholder
from pagedrill.vendor.notes import some
from pagedrill.vendor.prometheus.prometheus_config import PrometheusConfig
from pagedrill.vendor.routing.alertmanager_config import INTERVAL_SECTIONS, Route, Routing
from pagedrill.vendor.routing.silences import Silence
from pagedrill.vendor.rules.rule_set import Rule

_MATCHER = r'\w+(?:=~|!~|!=|=)"(?:[^"\\]|\\.)*"'
_MONTHS = {name.lower(): str(number) for number, name in enumerate(calendar.month_name) if name}


def differences(kind: str, ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Iterator[str]:
    """It names what differs and quotes no value, since one may be a secret."""
    if names := sorted(theirs.keys() - ours.keys()):
        yield f"Only the server has these {kind}: {some(names)}."
    if names := sorted(ours.keys() - theirs.keys()):
        yield f"Only the site has these {kind}: {some(names)}."
    if names := sorted(name for name in ours.keys() & theirs.keys() if ours[name] != theirs[name]):
        yield f"These {kind} differ on the server: {some(names)}."


def of_rules(ours: Iterable[Rule], theirs: Iterable[Rule], mask: Mask) -> Iterator[str]:
    def by_name(rules: Iterable[Rule]) -> dict[str, Counter[object]]:
        found: dict[str, Counter[object]] = {}
        for rule in (rule for rule in rules if not rule.unloaded):
            texts = (frozenset(mask.tree(dict(each)).items()) for each in (rule.labels, rule.annotations))
            timing = rule.hold, rule.keep_firing_for, rule.group.interval, rule.group.limit
            found.setdefault(rule.name, Counter())[_printed(mask.text(rule.expression)), *timing, *texts] += 1
        return found

    ours, theirs = list(ours), list(theirs)
    failing = {rule.name for rule in theirs if rule.unloaded}
    if new := sorted(failing - {rule.name for rule in ours if rule.unloaded}):
        yield f"These rules fail on the server: {some(new)}."
    yield from differences("rules", *(by_name(r for r in each if r.name not in failing) for each in (ours, theirs)))


def _printed(expression: str) -> str:
    """Prometheus sorts a selector's matchers."""
    try:
        text = str(promql.parse(expression))
    except ValueError:
        text = "".join(expression.split())
    return re.sub(rf"{_MATCHER}(?:,{_MATCHER})+", lambda found: ",".join(sorted(re.findall(_MATCHER, found[0]))), text)


def of_config(ours: PrometheusConfig, theirs: PrometheusConfig) -> Iterator[str]:
    def settings(config: PrometheusConfig) -> dict[str, object]:
        alerting = config.alerting
        return {
            "external_labels": {k: v for k, v in config.external_labels.items() if k not in ours.unknown_labels},
            "rule_query_offset": config.query_offset,
            "alerting": alerting and (bool(alerting.unsent), [rule.as_config() for rule in alerting.relabels]),
        }

    def scrapes(config: PrometheusConfig) -> dict[str, object]:
        return {
            each.name: (
                (each.interval, each.timeout, each.path, each.scheme, each.honor_labels, each.honor_timestamps),
                each.limits,
                [[rule.as_config() for rule in rules] for rules in (each.relabels, each.metric_relabels)],
            )
            for each in config.scrapes
            if not each.name.startswith("pagedrill-canary-") or each.name in [own.name for own in ours.scrapes]
        }

    yield from differences("scrape configs", scrapes(ours), scrapes(theirs))
    if len(ours.sources) == 1:  # a separate ruler's settings are not this server's
        yield from differences("settings", settings(ours), settings(theirs))


def of_routing(ours: Routing, theirs: Routing, mask: Mask) -> Iterator[str]:
    sides = ours, theirs
    yield from differences("routes", *(dict(_routes(each.root, "the root")) for each in sides))
    yield from differences("sections of the routing", *map(_sections, sides))
    kinds = [{name: sorted(e.kind for e in entries) for name, entries in each.receivers.items()} for each in sides]
    yield from differences("receivers", *kinds)
    # The server fills in every default, so only what the site's file writes can be compared.
    changed = [
        f"{name} ({key})"
        for name, entries in ours.receivers.items()
        if kinds[0][name] == kinds[1].get(name)
        for own, live in zip(*(sorted(e, key=lambda e: e.kind) for e in (entries, theirs.receivers[name])), strict=True)
        for key, value in own.message.items()
        if isinstance(value, str) and isinstance(other := live.message.get(key), str) and not is_a_placeholder(other)
        if mask.text(value, key).strip() != other.strip() and not (is_true(value) and is_true(other))
    ]
    if changed:
        yield f"These receivers send something else on the server: {some(changed)}."


def _routes(route: Route, name: str) -> Iterator[tuple[str, object]]:
    timers = route.group_wait, route.group_interval, route.repeat_interval
    goes_on = is_true(route.written.get("continue"))
    yield name, (route.receiver, route.matchers, timers, set(route.group_by), route.intervals, goes_on)
    for number, child in enumerate(route.children, start=1):
        yield from _routes(child, f"{name}.{number}" if route.number else f"route {number}")


def _sections(routing: Routing) -> dict[str, object]:
    def words(tree: object) -> list[str]:
        if isinstance(tree, dict):
            return sorted(f"{key}:{word}" for key, value in tree.items() for word in words(value))
        if isinstance(tree, list):
            return sorted(word for item in tree for word in words(item))
        parts = (part for text in texts_in(tree) for part in re.sub(r'[\s"{}]', "", text).split(","))
        return [":".join(_MONTHS.get(word.lower(), word) for word in part.split(":")) for part in parts]

    keys = ("inhibit_rules", *INTERVAL_SECTIONS)
    return {key: sorted(map(words, routing.tree.get(key) or ())) for key in keys}


def of_silences(ours: Iterable[Silence], theirs: Iterable[Silence]) -> Iterator[str]:
    def by_matchers(silences: Iterable[Silence]) -> dict[str, None]:
        signs = {(True, False): "=", (True, True): "=~", (False, False): "!=", (False, True): "!~"}
        texts = ((m["name"] + signs[m["isEqual"], m["isRegex"]] + m["value"] for m in s.matchers) for s in silences)
        return dict.fromkeys("{" + ",".join(sorted(each)) + "}" for each in texts)

    return differences("silences", by_matchers(ours), by_matchers(theirs))
