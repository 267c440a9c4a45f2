"""The parts of the rules that depend on the time of day or the date, and on no exporter."""

import re
from collections.abc import Iterator
from typing import Any

import promql_parser as promql

from pagedrill.model.selector import Selector
from pagedrill.monitoring.promql import analyse, parsed
from pagedrill.monitoring.rules import Rule, RuleSet

_CALENDAR = re.compile(r"\b(hour|day_of_week|day_of_month|day_of_year|days_in_month|month|year)\s*\(")
_REMAINDER = re.compile(r"(?s)\btime(stamp)?\s*\(.*%")


class Clocks:
    """`conditions` are the largest such parts. They read only the `recordings`, which come feeders first."""

    def __init__(self, rules: RuleSet) -> None:
        self._rules = rules
        self.alerts = [alert for alert in rules.alerts if self._on_the_clock(alert.expression)]
        steps = [step for stage in rules.stages(self.alerts) for step in stage]
        self.recordings = [step for step in steps if not step.is_alert and self._needs_no_exporter(step.expression)]
        others = [step for step in steps if step not in self.recordings]
        self.conditions = list(dict.fromkeys(text for step in others for text in self._conditions(step)))

    def _feeders(self, expression: str) -> list[tuple[Selector, list[Rule]]]:
        return [(selector, self._rules.recordings_read_by(selector)) for selector in analyse(expression).selectors]

    def _upstream(self, expression: str) -> list[Rule]:
        return [
            step for _, feeders in self._feeders(expression) for rule in feeders for step in self._rules.upstream(rule)
        ]

    def _on_the_clock(self, expression: str) -> bool:
        whole = "\n".join([*(step.expression for step in reversed(self._upstream(expression))), expression])
        return bool(_CALENDAR.search(whole) or _REMAINDER.search(whole))

    def _needs_no_exporter(self, expression: str) -> bool:
        texts = [expression, *(step.expression for step in self._upstream(expression))]
        return all(selector.metric and feeders for text in texts for selector, feeders in self._feeders(text))

    def _conditions(self, rule: Rule) -> list[str]:
        try:
            return list(self._parts(parsed(rule.expression)))
        except (ValueError, RecursionError):  # too new or too deep for this parser
            return [f"{function}()" for function in _CALENDAR.findall(rule.expression)]

    def _parts(self, node: Any) -> Iterator[str]:
        if node is None or not self._on_the_clock(text := node.prettify()):
            return
        if self._needs_no_exporter(text):
            yield text
            return
        # The clock is read from a series, as in hour(timestamp(up)), so every value that it can give is a state.
        if isinstance(node, promql.Call) and _CALENDAR.match(text):
            yield f"{node.func.name}()"
        elif isinstance(node, promql.BinaryExpr) and str(node.op) == "%" and "time" in node.lhs.prettify():
            yield "hour()"
        for child in (*(getattr(node, name, None) for name in ("lhs", "rhs", "expr")), *getattr(node, "args", ())):
            yield from self._parts(child)
