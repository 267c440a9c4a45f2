"""The Prometheus config in a vendor's file, whatever it is wrapped in."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagedrill.inputs.yaml_reader import load_documents, load_map
from pagedrill.inputs.yaml_tree import Map, Text, dig, is_false, map_at, place_of
from pagedrill.model.errors import InputError
from pagedrill.monitoring.wrappings.helm_values import prometheus_resource, values_in
from pagedrill.monitoring.wrappings.manifests import HeldFile, Resource, is_resource, resources_in

_OPERATORS_INTERVAL = "30s"
_SECTIONS = {"global", "scrape_configs", "scrape_config_files", "rule_files", "alerting", "remote_write"}


@dataclass(frozen=True)
class PrometheusSource:
    """A tree in Prometheus's own format, and the operator's resource if it came from one."""

    tree: Map
    resource: Resource | None = None
    doubts: tuple[str, ...] = ()


def read_prometheus(path: Path) -> PrometheusSource:
    documents = [document for document in load_documents(path) if document is not None]
    if held := _held_config(path, documents):
        return PrometheusSource(load_map(held.path, held.text, held.lines_before))
    if resource := _operators_resource(path, documents):
        return _from_resource(resource)
    tree = documents[0] if documents and is_resource(documents[0]) else load_map(path)
    if is_resource(tree) or (tree and not _SECTIONS & set(tree)) or "route" in tree:
        cause = "this holds no Prometheus config; supply prometheus.yml, its ConfigMap, or the Prometheus resource"
        raise InputError(place_of(path, tree), cause)
    return PrometheusSource(tree)


def holds_prometheus(path: Path, documents: list[Any]) -> bool:
    is_plain = any(dig(document, "scrape_configs") and not dig(document, "clients") for document in documents[:1])
    return is_plain or bool(_held_config(path, documents) or _operators_resource(path, documents))


def _from_resource(resource: Resource) -> PrometheusSource:
    path, spec = resource.path, resource.spec
    if is_false(resource.tree.get("enabled")):
        cause = "these values switch Prometheus off; ask for the config of the server that runs the rules"
        raise InputError(place_of(path, spec), cause)
    names = {"scrapeInterval": "scrape_interval", "evaluationInterval": "evaluation_interval"}
    settings = Map({name: spec.get(key) or _OPERATORS_INTERVAL for key, name in names.items()}).at(spec)
    settings["external_labels"] = map_at(path, spec, "externalLabels")
    alerting = Map() if spec.get("alerting") or spec.get("additionalAlertManagerConfigs") else Map(alertmanagers=[])
    unread = ["enforcedNamespaceLabel", "additionalAlertRelabelConfigsSecret", "additionalAlertRelabelConfigs"]
    if isinstance(spec.get(unread[-1]), list):  # in values; a resource only points to a Secret
        alerting["alert_relabel_configs"] = spec[unread.pop()]
    doubts = (
        f"`{key}` ({place_of(path, spec, key)}) can change which alerts are sent, and is not applied. Supply the "
        "replies of /api/v1/status/config and /api/v1/rules instead."
        for key in unread
        if spec.get(key)
    )
    return PrometheusSource(Map({"global": settings, "alerting": alerting}).at(spec), resource, tuple(doubts))


def _held_config(path: Path, documents: list[Any]) -> HeldFile | None:
    if documents and isinstance(saved := dig(documents[0], "data", "yaml"), Text):  # from /api/v1/status/config
        return HeldFile(path, "prometheus.yml", saved)
    held = (file for resource in resources_in(path, filter(is_resource, documents)) for file in resource.held_files())
    return next((file for file in held if re.fullmatch(r"prometheus\.ya?ml", file.name)), None)


def _operators_resource(path: Path, documents: list[Any]) -> Resource | None:
    found = (each for each in resources_in(path, filter(is_resource, documents)) if each.kind == "Prometheus")
    values = values_in(documents[0]) if documents and isinstance(documents[0], Map) else Map()
    return next(found, None) or prometheus_resource(path, values)
