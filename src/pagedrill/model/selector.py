"""A PromQL selector, and which series it matches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, Literal, TypeVar

import promql_parser as promql
import re2

T = TypeVar("T")


@cache
def anchored(pattern: str) -> Any:
    """Compile as Prometheus does: RE2, matching the whole value."""
    options = re2.Options()
    options.log_errors = False
    return re2.compile(f"^(?s:{pattern})$", options)


@lru_cache(maxsize=2**15)  # a fleet repeats the same few values
def matched(pattern: str, value: str) -> Any:
    return anchored(pattern).match(value)


@dataclass(frozen=True)
class Matcher:
    """One condition on a label, such as `job!~"a|b"`."""

    label: str
    value: str
    regex: bool = False
    negated: bool = False

    def matches(self, value: str) -> bool:
        return bool(matched(self.value, value) if self.regex else value == self.value) != self.negated


@dataclass(frozen=True)
class Selector:
    """A selector as a rule uses it. `reach` is how far back it reads.

    `absence` says whether missing series can make the rule true: it is `asked` about with absent(), or it `matters`.
    """

    matchers: tuple[Matcher, ...] = ()
    reach: float = 0
    absence: Literal["", "asked", "matters"] = ""
    has_alternative: bool = False  # it is on one side of an `or`

    @cached_property
    def metric(self) -> str:
        """The one name that it selects, if it selects by one."""
        return next((m.value for m in self.matchers if m.label == "__name__" and not (m.regex or m.negated)), "")

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(matcher.matches(labels.get(matcher.label, "")) for matcher in self.matchers)

    def among(self, items: Sequence[T], labels_of: Callable[[T], Mapping[str, str]]) -> Sequence[T]:
        """Those that it selects, of series whose names it is known to match."""
        for matcher in self.matchers:
            if matcher.label != "__name__":
                items = [item for item in items if matcher.matches(labels_of(item).get(matcher.label, ""))]
        return items

    def matches_name(self, metric: str) -> bool:
        return (not self.metric or metric == self.metric) and self.allows("__name__", metric)

    def allows(self, label: str, value: str) -> bool:
        """Whatever it asks of the other labels."""
        return all(matcher.matches(value) for matcher in self.matchers if matcher.label == label)


def matchers_of(selector: Any) -> Iterator[Matcher]:
    if selector.name:
        yield Matcher("__name__", selector.name)
    for matcher in selector.matchers.matchers:
        regex = matcher.op in (promql.MatchOp.Re, promql.MatchOp.NotRe)
        negated = matcher.op in (promql.MatchOp.NotEqual, promql.MatchOp.NotRe)
        yield Matcher(matcher.name, matcher.value, regex, negated)


def parse_selector(text: str) -> Selector:
    try:
        parsed = promql.parse(text)
    except ValueError:
        parsed = None
    if not isinstance(parsed, promql.VectorSelector):
        raise ValueError(f"'{text}' is not a selector; write it as name or name{{label=\"value\"}}")
    return Selector(tuple(matchers_of(parsed)))
