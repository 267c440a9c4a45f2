"""What a PromQL expression reads. Evaluating it is Prometheus's job."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import promql_parser as promql
import re2

from pagedrill.model.durations import HOUR


@cache
def anchored(pattern: str) -> Any:
    """Compile as Prometheus does: RE2, matching the whole value."""
    options = re2.Options()
    options.log_errors = False
    return re2.compile(f"^(?s:{pattern})$", options)


@dataclass(frozen=True)
class Matcher:
    label: str
    value: str
    regex: bool = False
    negated: bool = False

    def matches(self, value: str) -> bool:
        return bool(anchored(self.value).match(value) if self.regex else value == self.value) != self.negated


@dataclass(frozen=True)
class Selector:
    """`reach` is how far back it reads.

    `absence` says whether missing series can make the rule true: it is `asked` about with absent(), or it `matters`.
    """

    matchers: tuple[Matcher, ...] = ()
    reach: float = 0
    absence: Literal["", "asked", "matters"] = ""

    @property
    def metric(self) -> str:
        """The one name that it selects, if it selects by one."""
        return next((m.value for m in self.matchers if m.label == "__name__" and not (m.regex or m.negated)), "")

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(matcher.matches(labels.get(matcher.label, "")) for matcher in self.matchers)

    def matches_name(self, metric: str) -> bool:
        return all(matcher.matches(metric) for matcher in self.matchers if matcher.label == "__name__")


@dataclass(frozen=True)
class Query:
    """`stepwise` means that a range query would not give what one evaluation at a time gives."""

    selectors: tuple[Selector, ...]
    stepwise: bool


def analyse(expression: str) -> Query:
    stepwise = bool(re.search(r"@\s*(start|end)\s*\(", expression))
    try:
        return Query(tuple(_selectors(promql.parse(expression), Selector())), stepwise)
    except ValueError:
        # promtool accepted it, so the syntax is newer than this parser. Any word in it may be a metric.
        words = dict.fromkeys(re.findall(r"[a-zA-Z_:][\w:]*", expression))
        return Query(tuple(Selector((Matcher("__name__", word),), 6 * HOUR) for word in words), stepwise=True)


def _selectors(node: Any, context: Selector, operator: str = "") -> Iterator[Selector]:
    """`operator` is that of the nearest binary expression around the node."""

    def further(*spans: Any) -> Selector:
        return replace(context, reach=context.reach + sum(span.total_seconds() for span in spans if span))

    if isinstance(node, promql.VectorSelector):
        yield replace(further(node.offset), matchers=tuple(_matchers(node)))
    elif isinstance(node, promql.MatrixSelector):
        yield from _selectors(node.vector_selector, further(node.range), operator)
    elif isinstance(node, promql.SubqueryExpr):
        yield from _selectors(node.expr, further(node.range, node.offset), operator)
    elif isinstance(node, promql.BinaryExpr):
        own, missed = str(node.op), replace(context, absence=context.absence or "matters")
        has_fallback = own == "or" and operator not in ("", "or")  # as in `(x or vector(0)) < 1`
        yield from _selectors(node.lhs, missed if has_fallback else context, own)
        yield from _selectors(node.rhs, missed if own == "unless" else context, own)
    elif isinstance(node, promql.Call):
        inner = replace(context, absence="asked") if node.func.name.startswith("absent") else context
        for argument in node.args:
            yield from _selectors(argument, inner, operator)
    elif isinstance(node, promql.AggregateExpr):
        counted = str(node.op) == "count" and operator in ("<", "<=", "==", "!=")
        inner = replace(context, absence=context.absence or "matters") if counted else context
        for argument in (node.expr, node.param):
            yield from _selectors(argument, inner, operator)
    elif isinstance(node, promql.ParenExpr | promql.UnaryExpr):
        yield from _selectors(node.expr, context, operator)


def _matchers(selector: Any) -> Iterator[Matcher]:
    if selector.name:
        yield Matcher("__name__", selector.name)
    for matcher in selector.matchers.matchers:
        regex = matcher.op in (promql.MatchOp.Re, promql.MatchOp.NotRe)
        negated = matcher.op in (promql.MatchOp.NotEqual, promql.MatchOp.NotRe)
        yield Matcher(matcher.name, matcher.value, regex, negated)
