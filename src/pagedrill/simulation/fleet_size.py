"""The rules whose results can turn on how many nodes there are."""

from collections.abc import Iterator
from typing import Any

import promql_parser as promql

from pagedrill.monitoring.promql import children, parsed
from pagedrill.monitoring.rules import Rule, RuleSet
from pagedrill.simulation.scrape import Stream
from pagedrill.simulation.telemetry import Telemetry

# These give the same for one broken node, however many healthy ones stand beside it.
_BLIND_TO_SIZE = ("min", "max", "group")


def turns_on_the_size(rule: Rule, rules: RuleSet, telemetry: Telemetry) -> bool:
    streams = [stream for selector in rules.scraped(rule) for stream in telemetry.select(selector)]
    if any(len(_nodes(stream)) > 1 for stream in streams):
        return True
    about_a_node = [stream for stream in streams if _nodes(stream)]
    try:
        aggregations = [each for step in rules.upstream(rule) for each in _aggregations(parsed(step.expression))]
    except (ValueError, RecursionError):  # too new or too deep for this parser
        return bool(about_a_node)
    return any(_mixes_nodes(aggregation, about_a_node) for aggregation in aggregations)


def _nodes(stream: Stream) -> set[str]:
    return {stream.target.instance.node, *(part.node for part, _ in stream.series.inputs)} - {""}


def _aggregations(node: Any) -> Iterator[Any]:
    if isinstance(node, promql.AggregateExpr) and str(node.op) not in _BLIND_TO_SIZE:
        yield node
    for child in children(node):
        yield from _aggregations(child)


def _mixes_nodes(aggregation: Any, streams: list[Stream]) -> bool:
    modifier = aggregation.modifier
    named = set(modifier.labels) if modifier else set()
    is_without = bool(modifier) and modifier.type == promql.AggModifierType.Without
    groups: dict[frozenset[tuple[str, str]], set[str]] = {}
    for stream in streams:
        labels = stream.series.labels
        if key := frozenset(pair for pair in labels.items() if (pair[0] in named) != is_without):
            groups.setdefault(key, set()).update(_nodes(stream))
    return any(len(nodes) > 1 for nodes in groups.values()) or bool(streams and not groups)
