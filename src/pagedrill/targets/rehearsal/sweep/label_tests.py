"""All that the vendor's files ask about the labels of a series, on its way from a selector to a receiver."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import promql_parser as promql
import re2

from pagedrill.files.yaml_tree import texts_in
from pagedrill.model.selector import Matcher
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.targets.sandbox.rule_outcome import ALERTS, LabelSet
from pagedrill.vendor.routing.matchers import inhibit_rules, is_regex, matchers_in
from pagedrill.vendor.rules.promql import QUOTED, children, parsed
from pagedrill.vendor.rules.rule_set import Rule
from pagedrill.vendor.scraping.relabel import Relabel, relabel

Expand = Callable[[Rule, Sequence[LabelSet]], list[dict[str, str]]]

_ACTION = re.compile(r"(?s)\{\{.*?\}\}")
_LABEL_READ = re.compile(r'[lL]abels(?:\.|\s+")(\w+)')
_COMPARES = re.compile(r"\b(eq|ne|match|reReplaceAll|contains|hasPrefix|hasSuffix)\b")
_ORDERS = re.compile(r"\b(lt|le|gt|ge|slice|len)\b[^}]*[lL]abels\b")


@dataclass(frozen=True)
class LabelTests:
    """The tests that one series meets. Two series for which they all come out the same are treated alike.

    `matchers` are tried on its labels before and after each step that writes labels: the `rewrites` of the rules, the
    templates of a `rule`, and `relabels`. Of the labels in `by_value`, each value may be treated in its own way.
    """

    matchers: frozenset[Matcher] = frozenset()
    by_value: frozenset[str] = frozenset()
    rewrites: tuple[Relabel, ...] = ()
    rule: Rule | None = None
    relabels: tuple[Relabel, ...] = ()
    constants: LabelSet = frozenset()

    @cached_property
    def reads(self) -> frozenset[str]:
        written = [name for step in (*self.rewrites, *self.relabels) for name in step.reads]
        templates = self.rule.labels.values() if self.rule else ()
        return frozenset({*(m.label for m in self.matchers), *self.by_value, *written, *_labels_read(templates)})

    @cached_property
    def _on(self) -> dict[str, list[Matcher]]:
        by_label: dict[str, list[Matcher]] = {}
        for matcher in self.matchers:
            by_label.setdefault(matcher.label, []).append(matcher)
        return by_label

    def outcomes(self, label_sets: Iterable[LabelSet], expand: Expand) -> dict[LabelSet, Hashable]:
        stages = {labels: [dict(labels)] for labels in label_sets}
        for own in stages.values():
            for rewrite in self.rewrites:
                own.append(rewrite.apply(own[-1]) or {})
        if self.rule and stages:
            expanded = expand(self.rule, [frozenset(own[-1].items()) for own in stages.values()])
            for own, labels in zip(stages.values(), expanded, strict=True):
                own.append(labels)
        for own in stages.values() if self.relabels else ():
            sent = relabel(own[-1] | dict(self.constants), self.relabels)
            own.append(sent if isinstance(sent, dict) else {})
        return {labels: tuple(map(self._outcome, own)) for labels, own in stages.items()}

    def _outcome(self, labels: Mapping[str, str]) -> Hashable:
        passed = frozenset(m for name, value in labels.items() for m in self._on.get(name, ()) if m.matches(value))
        return frozenset(labels), passed, frozenset((name, labels.get(name)) for name in self.by_value)


def merged(every: Iterable[LabelTests]) -> list[LabelTests]:
    """Those that write labels in the same way become one."""
    alike: dict[LabelTests, LabelTests] = {}
    for tests in every:
        steps = replace(tests, matchers=frozenset(), by_value=frozenset())
        other = alike.get(steps, steps)
        alike[steps] = replace(
            steps, matchers=other.matchers | tests.matchers, by_value=other.by_value | tests.by_value
        )
    return list(alike.values())


def tests_by_rule(loaded: LoadedSite) -> dict[Rule, LabelTests]:
    on_alerts = _on_alerts(loaded)
    return {rule: _of_a_rule(rule, loaded, on_alerts) for rule in loaded.rules.alerts}


def _on_alerts(loaded: LoadedSite) -> LabelTests:
    """Those of the routing, of the rules that read ALERTS, and of any join with labels that a rule simply states."""
    selectors = [each for rule in loaded.rules.alerts for each in loaded.rules.selectors(rule) if each.metric == ALERTS]
    matchers = [matcher for selector in selectors for matcher in selector.matchers]
    for rule in (*loaded.rules.recordings, *loaded.rules.alerts):
        stated = [*rule.labels.items(), *((step.target, step.replacement) for step in _rewrites_in(rule) or ())]
        matchers += [Matcher(name, value) for name, value in stated if value and "$" not in value]
    if not loaded.routing:
        return LabelTests(frozenset(matchers))
    routing = loaded.routing[0]
    matchers += [matcher for route in routing.routes for matcher in matchers_in(route.written)]
    matchers += [matcher for rule in inhibit_rules(routing) for matcher in (*rule.source, *rule.target)]
    matchers += [Matcher(m["name"], m["value"], m["isRegex"]) for each in loaded.silences for m in each.matchers]
    messages = [text for entry in routing.integrations for text in texts_in(entry.message)]
    destinations = [text for entry in routing.integrations for text in entry.destination_templates]
    shown = _in_templates([*messages, *destinations, *routing.templates.values()])
    printed = [action for text in destinations for action in _ACTION.findall(text) if not _COMPARES.search(action)]
    return LabelTests(shown.matchers.union(matchers), shown.by_value | _labels_read(printed))


def _of_a_rule(rule: Rule, loaded: LoadedSite, on_alerts: LabelTests) -> LabelTests:
    steps = list(reversed(loaded.rules.upstream(rule)))
    shown = _in_templates(rule.annotations.values())
    matchers = {matcher for selector in loaded.rules.selectors(rule) for matcher in selector.matchers}
    rewrites: list[Relabel] = []
    for step in steps:
        if (own := _rewrites_in(step)) is None:  # any of its texts may test any label
            matchers.update(_loosely(set(re.findall(r"\w+", step.expression)), step.expression))
        rewrites += own or ()
    matchers.update(Matcher(step.sources[0], step.regex, True) for step in rewrites if step.sources)
    relabels = tuple(loaded.alert_relabels)
    tests = LabelTests(
        frozenset(m for m in matchers | shown.matchers | on_alerts.matchers if m.label != "__name__"),
        shown.by_value | on_alerts.by_value,
        tuple(rewrites),
        relabels=relabels,
    )
    templates = {name: text for name, text in rule.labels.items() if "{{" in text and name in tests.reads}
    constants = {name: text for name, text in rule.labels.items() if name not in templates} | {"alertname": rule.name}
    constants = {name: text for name, text in (loaded.prometheus.external_labels | constants).items() if relabels}
    return replace(
        tests,
        rule=replace(rule, labels=templates) if templates else None,
        constants=frozenset(pair for pair in constants.items() if pair[0] in tests.reads and pair[0] not in templates),
    )


def _rewrites_in(rule: Rule) -> list[Relabel] | None:
    try:
        return list(_rewrites(parsed(rule.expression), rule))
    except (ValueError, RecursionError):  # too new or too deep for this parser
        return None


def _rewrites(node: Any, rule: Rule) -> Iterator[Relabel]:
    """`label_replace` and `label_join` do what a relabelling does."""
    for child in children(node):
        yield from _rewrites(child, rule)
    if isinstance(node, promql.Call) and node.func.name in ("label_replace", "label_join"):
        target, text, *rest = (getattr(argument, "val", "") for argument in node.args[1:])
        if node.func.name == "label_join":
            yield Relabel(rule.place, "replace", tuple(rest), text, "(.*)", target, "$1", 0)
        elif is_regex(rest[1]):
            yield Relabel(rule.place, "replace", (rest[0],), "", rest[1], target, text, 0)


def _labels_read(templates: Iterable[str]) -> frozenset[str]:
    return frozenset(name for text in templates for name in _LABEL_READ.findall(text))


def _in_templates(templates: Iterable[str]) -> LabelTests:
    """A template that compares may be comparing any label that it reads."""
    matchers: set[Matcher] = set()
    by_value: set[str] = set()
    for text in templates:
        for action in _ACTION.findall(text):
            labels = _labels_read([action]) or _labels_read([text] if "$" in action else [])
            matchers.update(_loosely(labels, action) if _COMPARES.search(action) else ())
            by_value.update(labels if _ORDERS.search(action) else ())
    return LabelTests(frozenset(matchers), frozenset(by_value))


def _loosely(labels: Iterable[str], code: str) -> Iterator[Matcher]:
    for quoted in QUOTED.findall(code):
        literal = quoted[1:-1].replace("\\\\", "\\")
        pattern = literal if is_regex(literal) else re2.escape(literal)
        for label in labels:
            yield from (
                Matcher(label, literal),
                Matcher(label, pattern, True),
                Matcher(label, f".*(?:{pattern}).*", True),
            )
