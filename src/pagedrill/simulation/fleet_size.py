"""The rules whose results can turn on how many nodes or targets there are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import promql_parser as promql

from pagedrill.model.selector import Selector
from pagedrill.simulation.scrape import Job, Stream
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.vendor.rules.promql import children, parsed
from pagedrill.vendor.rules.rule_set import Rule, RuleSet
from pagedrill.vendor.scraping.scrape_configs import Target

# These give the same for one broken node, however many healthy ones stand beside it.
_SAME_AT_ANY_SIZE = ("min", "max", "group")


def turns_on_the_size(rule: Rule, rules: RuleSet, telemetry: Telemetry) -> bool:
    streams = [stream for selector in rules.scraped(rule) for stream in telemetry.select(selector)]
    if any(len(_nodes(stream)) > 1 for stream in streams):
        return True
    about_a_node = [stream for stream in streams if _nodes(stream)]
    return any(_mixes_nodes(grouping, about_a_node) for grouping in _groupings(rule, rules))


def counts_unsimulated_targets(
    rule: Rule, rules: RuleSet, telemetry: Telemetry, job: Job, others: Sequence[Target]
) -> bool:
    """Whether one of its aggregations would put these other targets of the job in a group with a simulated one."""
    for selector in rules.scraped(rule):
        streams = (stream for stream in telemetry.select(selector) if stream.job is job)
        simulated = {frozenset(stream.target.scrape.labels.items()) for stream in streams}
        names = {name for labels in simulated for name, _ in labels}
        about_targets = Selector(tuple(matcher for matcher in selector.matchers if matcher.label in names))
        selected = [target.labels.items() for target in others if about_targets.matches(target.labels)]
        for grouping in _groupings(rule, rules):
            if set(map(grouping.key, simulated)) & set(map(grouping.key, selected)):
                return True
    return False


@dataclass(frozen=True)
class _Grouping:
    labels: frozenset[str] = frozenset()
    is_without: bool = False

    def key(self, labels: Iterable[tuple[str, str]]) -> frozenset[tuple[str, str]]:
        return frozenset(pair for pair in labels if (pair[0] in self.labels) != self.is_without)


def _groupings(rule: Rule, rules: RuleSet) -> list[_Grouping]:
    try:
        modifiers = [each.modifier for step in rules.upstream(rule) for each in _aggregations(parsed(step.expression))]
    except (ValueError, RecursionError):  # too new or too deep for this parser
        return [_Grouping()]
    without = promql.AggModifierType.Without
    return [_Grouping(frozenset(each.labels), each.type == without) if each else _Grouping() for each in modifiers]


def _nodes(stream: Stream) -> set[str]:
    return {stream.target.instance.node, *(part.node for part, _ in stream.series.inputs)} - {""}


def _aggregations(node: Any) -> Iterator[Any]:
    if isinstance(node, promql.AggregateExpr) and str(node.op) not in _SAME_AT_ANY_SIZE:
        yield node
    for child in children(node):
        yield from _aggregations(child)


def _mixes_nodes(grouping: _Grouping, streams: list[Stream]) -> bool:
    groups: dict[frozenset[tuple[str, str]], set[str]] = {}
    for stream in streams:
        if key := grouping.key(stream.series.labels.items()):
            groups.setdefault(key, set()).update(_nodes(stream))
    return any(len(nodes) > 1 for nodes in groups.values()) or bool(streams and not groups)
