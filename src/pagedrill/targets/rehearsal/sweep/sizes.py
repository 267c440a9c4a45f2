"""The sizes at which a fault could fall between two rules, as 89 °C does between `> 85 < 88` and `> 90`."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import promql_parser as promql

from pagedrill.model.durations import MINUTE
from pagedrill.vendor.rules.promql import children, parsed
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_COMPARISONS = ("<", "<=", "==", "!=", ">=", ">")


def sizes_between_bands(readers: Sequence[Rule], rules: RuleSet, threshold: float) -> list[float]:
    """Each edge of a band that lies past the threshold, and the middle from there to the next number.

    A rule with one comparison is true from some size on, so the least and the worst size show all that it does.
    """
    numbers = [{each for step in rules.upstream(rule) for each in _compared_in(step.expression)} for rule in readers]
    sizes: set[float] = set()
    for in_the_faults_unit in _conversions(threshold):
        every = sorted({in_the_faults_unit(each) for own in numbers for each in own})
        edges = {in_the_faults_unit(each) for own in numbers if len(own) > 1 for each in own}
        sizes |= edges | {(low + high) / 2 for low, high in pairwise(every) if low in edges}
    return sorted(size for size in sizes if size > threshold)


def _conversions(threshold: float) -> Iterator[Callable[[float], float]]:
    """A rule's unit is not known. Any size past the threshold is owed a page, so a wrong guess costs only a trial."""
    yield lambda number: number
    if 0.1 < threshold < 1:  # a share, which a rule may give in per cent, or by what is left
        yield from (lambda number: number / 100, lambda number: 1 - number, lambda number: 1 - number / 100)
    else:
        yield lambda number: number * MINUTE


def _compared_in(expression: str) -> list[float]:
    try:
        return list(_compared(parsed(expression)))
    except (ValueError, RecursionError):  # too new or too deep for this parser
        return []


def _compared(node: Any) -> Iterator[float]:
    for child in children(node):
        if isinstance(node, promql.BinaryExpr) and str(node.op) in _COMPARISONS:
            while isinstance(child, promql.ParenExpr):
                child = child.expr
            if isinstance(child, promql.NumberLiteral):
                yield child.val
        yield from _compared(child)
