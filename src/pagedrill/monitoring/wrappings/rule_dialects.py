"""Turn other programs' rule groups into Prometheus's own."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pagedrill.inputs.yaml_tree import Map, Seq, Text, dig, is_false, is_true, map_at, maps_at, place_of, without
from pagedrill.model.errors import InputError
from pagedrill.monitoring.wrappings.manifests import Resource
from pagedrill.monitoring.wrappings.notes import Notes

STAGING = "drill the running system with --drill-target=staging"

_VMALERT_TUNING = (
    *("concurrency", "type", "headers", "notifier_headers", "tenant"),
    *("debug", "update_entries_limit", "eval_alignment"),
)
_VMALERT_UNAPPLIED = ("params", "extra_filter_labels", "eval_offset", "eval_delay")


def from_plain(document: Map) -> Map:
    """Go passes over a list item with nothing in it."""

    def filled(parent: Any, key: str) -> Any:
        if not isinstance(items := dig(parent, key), list):
            return parent
        kept = Seq(filled(item, "rules") if key == "groups" else item for item in items if item is not None)
        return Map({**parent, key: kept.at(items)}).at(parent)

    tree: Map = filled(document, "groups")
    return tree


def from_operator(path: Path, spec: Map) -> Map:
    groups = [without(group, "partial_response_strategy") for group in maps_at(path, spec, "groups")]
    return _with(spec, groups=groups)


def note_untyped_labels(resource: Resource, notes: Notes) -> None:
    path = resource.path
    for group in maps_at(path, resource.spec, "groups"):
        for rule in maps_at(path, group, "rules"):
            for value in (*map_at(path, rule, "labels").values(), *map_at(path, rule, "annotations").values()):
                is_bare = isinstance(value, Text) and not value.quoted
                if is_bare and (is_true(value) or is_false(value) or re.fullmatch(r"-?\d+(\.\d+)?", value)):
                    notes.assumptions.append(
                        f"Kubernetes refuses {resource} as it stands, since `{value}` ({place_of(path, value)}) is "
                        "not text without quotes. It is taken to be deployed with them."
                    )
                    return


def from_mimir(path: Path, document: Map, notes: Notes) -> Map:
    groups = []
    for group in maps_at(path, document, "groups"):
        _note_unapplied(path, group, ("source_tenants",), notes)
        plain = without(group, "source_tenants", "align_evaluation_time_on_interval", "evaluation_delay")
        if delay := group.get("evaluation_delay"):
            plain.setdefault(Text("query_offset").at(delay), delay)
        groups.append(plain)
    return _with(without(document, "namespace"), groups=groups)


def from_vmrule(path: Path, spec: Map, notes: Notes) -> Map:
    notes.assumptions.append(
        "VMRule resources are run on Prometheus. VictoriaMetrics treats a new series otherwise in rate() and "
        "increase(), so confirm a finding about those on staging."
    )
    groups = []
    for group in maps_at(path, spec, "groups"):
        if group.get("type") not in (None, "", "prometheus"):
            cause = f"rules of the type '{group['type']}' are not rehearsed; {STAGING}"
            raise InputError(place_of(path, group, "type"), cause)
        _note_unapplied(path, group, _VMALERT_UNAPPLIED, notes)
        shared = map_at(path, group, "labels")
        rules = [
            _with(without(rule, *_VMALERT_TUNING), labels=Map(shared | map_at(path, rule, "labels")))
            for rule in maps_at(path, group, "rules")
        ]
        groups.append(_with(without(group, "labels", *_VMALERT_TUNING, *_VMALERT_UNAPPLIED), rules=rules))
    return _with(spec, groups=groups)


def _note_unapplied(path: Path, group: Map, keys: tuple[str, ...], notes: Notes) -> None:
    for key in keys:
        if group.get(key):
            place = place_of(path, group, key)
            notes.doubts.append(f"`{key}` ({place}) changes what rules see and when, and is not applied; {STAGING}.")


def is_a_reply(document: Any) -> bool:
    data = dig(document, "data")
    return (isinstance(data, Map) and "groups" in data) or bool(dig(document, "errorType"))


def from_reply(path: Path, reply: Map) -> Iterator[Map]:
    """One tree for each group, since two of the server's files may have groups of one name."""
    again = "save the reply of /api/v1/rules again, with no parameters, from the server that runs the rules"
    data = map_at(path, reply, "data")
    if reply.get("status") not in (None, "success") or not data.get("groups"):
        raise InputError(place_of(path, reply), f"this reply lists no rules; {again}")
    if data.get("groupNextToken"):
        raise InputError(place_of(path, data, "groupNextToken"), f"this reply is only one page of the rules; {again}")
    for group in maps_at(path, data, "groups"):
        rules = [_rule_of_a_reply(path, rule) for rule in maps_at(path, group, "rules")]
        plain = Map(name=group.get("name"), limit=group.get("limit"), rules=rules).at(group)
        yield Map(groups=[_with(plain, **_durations(path, group, interval="interval"))]).at(group)


def _rule_of_a_reply(path: Path, rule: Map) -> Map:
    kind = {"alerting": "alert", "recording": "record"}.get(str(rule.get("type")))
    if not kind:
        raise InputError(place_of(path, rule, "type"), "a rule's 'type' must be alerting or recording")
    plain = {kind: rule.get("name"), "expr": rule.get("query"), "labels": rule.get("labels")}
    if kind == "alert":
        names = {"duration": "for", "keepFiringFor": "keep_firing_for", "keep_firing_for": "keep_firing_for"}
        plain |= {"annotations": rule.get("annotations"), **_durations(path, rule, **names)}
    return Map(plain).at(rule)


def _durations(path: Path, parent: Map, **renamed: str) -> dict[str, str]:
    durations = {}
    for key, name in renamed.items():
        try:
            if milliseconds := round(float(parent.get(key) or 0) * 1000):
                durations[name] = f"{milliseconds}ms"
        except (ValueError, TypeError, OverflowError):
            raise InputError(place_of(path, parent, key), f"'{key}' must be a number of seconds") from None
    return durations


def _with(tree: Map, **values: Any) -> Map:
    return Map({**tree, **values}).at(tree)
