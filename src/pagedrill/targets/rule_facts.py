"""What the vendor's rules have to do with one fault: which read it, and which cannot see it. All targets ask here."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from pagedrill.model.faults.fault import Fault
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import BlindRule, Reader, Signal
from pagedrill.model.selector import Selector
from pagedrill.simulation.exporters.topics import is_about, is_about_a_dead_exporter
from pagedrill.simulation.telemetry import Difference, Telemetry
from pagedrill.vendor.notes import some
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_SIGNALS_PER_METRIC = 4
_SIMILAR = 0.85
_ALMOST_THE_SAME = 0.95
_TARGET_LABELS = ("job", "instance")
_OPERATORS = {(False, False): "=", (False, True): "!=", (True, False): "=~", (True, True): "!~"}  # by regex, negated
_CORRECT_IT = "Ask for the selector to be corrected."


class RuleFacts:
    """The rules, set against the series that one fault changes. Its `signals` are those that are collected.

    `sources` gives each rule's place, where the rule does not know it.
    """

    def __init__(
        self, rules: RuleSet, fault: Fault, differences: Sequence[Difference], sources: Mapping[Rule, str] | None = None
    ) -> None:
        self._rules = rules
        self._fault = fault
        self.differences = differences
        self._sources = sources or {}
        self.changed = {each.signal.metric for each in differences}
        collected = [each.signal for each in differences if not each.uncollected]
        self.signals = sorted(collected, key=lambda signal: signal.how == "vanished")

    @cached_property
    def metrics_read(self) -> dict[Rule, str]:
        return self._rules.noticing(self.signals)

    def readers(self, others: Iterable[Rule], errors: Mapping[Rule, str]) -> dict[Rule, Reader]:
        """Those that select a signal and `others` that reacted, plainest first. A target adds how far each got."""
        rules = sorted({*self.metrics_read, *others}, key=lambda rule: (len(self._rules.selectors(rule)), rule.number))
        return {rule: self._reader(rule, errors) for rule in rules}

    def _reader(self, rule: Rule, errors: Mapping[Rule, str]) -> Reader:
        steps, metric = self._rules.upstream(rule), self.metrics_read.get(rule, "")
        failing = next((step for step in steps if step in errors), rule)
        return Reader(
            name=rule.name,
            source=self._source(rule),
            metric=metric,
            hold=rule.hold,
            error=errors.get(rule, "") if failing is rule else f"{failing} fails: {errors[failing]}",
            error_in=self._source(failing) if failing in errors else "",
            takes_a_change=any(step.query.takes_a_change for step in steps),
            relevance=self._relevance(self._rules, rule, metric),
        )

    def _source(self, rule: Rule) -> str:
        return self._sources.get(rule, str(rule.place))

    def _relevance(self, rules: RuleSet, rule: Rule, metric: str, is_excused: bool = False) -> int:
        """See SURELY_MEANT. A miss counts for less if the selector may leave that series to another rule."""
        needed = [s for s in rules.scraped(rule) if not (s.has_alternative or s.absence == "matters")]
        is_enough = not is_excused and all(any(map(selector.matches_name, self.changed)) for selector in needed)
        is_named = is_about(self._fault, rule.name) or (
            metric == "up" and is_about_a_dead_exporter(self._fault, rule.name)
        )
        return 2 * is_named + is_about(self._fault, metric) + is_enough

    def uncollected(self) -> Iterator[BlindRule]:
        """The rules on a series that shows the fault, and that is switched off, dropped, merged or never scraped."""
        lost = {each.signal.metric: each for each in self.differences if each.uncollected}
        for rule, metric in self._rules.noticing(
            [each.signal for each in self.differences if each.uncollected]
        ).items():
            why = lost[metric]
            cause, ask = Cause.NOT_COLLECTED, "the metric to be collected"
            if why.is_merged:
                cause, ask = Cause.SERIES_MERGED, "that relabelling to keep a label that tells the series apart"
            if why.is_merged or rule not in self.metrics_read:
                text = f"{rule} reads {metric}, but {why.uncollected}"
                relevance = self._relevance(self._rules, rule, metric)
                yield BlindRule(cause, rule.name, self._source(rule), text, f"Ask for {ask}.", relevance, why.place)

    def unloaded(self, rules: RuleSet) -> Iterator[BlindRule]:
        """Those of these rules that would read a signal if Prometheus ran them."""
        for rule, metric in rules.noticing(self.signals).items():
            if unloaded := rule.unloaded:
                cause = Cause.ALIAS_NOT_FOLLOWED if unloaded.by_an_alias else Cause.RULE_NOT_LOADED
                text, relevance = f"{rule} reads {metric}, but {unloaded.why}", self._relevance(rules, rule, metric)
                yield BlindRule(cause, rule.name, str(rule.place), text, unloaded.remedy, relevance)

    def near_misses(self, telemetry: Telemetry, knows_all_labels: bool = True) -> list[BlindRule]:
        """The rules that almost select a signal: but for a label, or by a similar name."""
        by_metric: dict[str, list[Signal]] = {}
        for signal in (signal for signal in self.signals if signal.how != "vanished"):
            by_metric.setdefault(signal.metric, []).append(signal)
        misses: list[BlindRule | None] = []
        for rule in (rule for rule in self._rules.alerts if not rule.only_watches):
            for selector in (each for each in self._rules.scraped(rule) if each.metric):
                if signals := by_metric.get(selector.metric):
                    misses.append(self._by_a_label(rule, selector, signals, telemetry, knows_all_labels))
                elif not telemetry.could_serve(selector.metric):
                    misses += [self._by_its_name(rule, selector.metric, name) for name in by_metric]
        return list(filter(None, misses))

    def _by_a_label(
        self, rule: Rule, selector: Selector, signals: list[Signal], telemetry: Telemetry, knows_all_labels: bool
    ) -> BlindRule | None:
        wrong_for = [[m for m in selector.matchers if not m.matches(each.labels.get(m.label, ""))] for each in signals]
        if not (closest := min(wrong_for, key=len)):
            return None
        wrong = closest[0]
        nearest = [signal for signal, own in zip(signals, wrong_for, strict=True) if own == closest]
        values = list(dict.fromkeys(filter(None, (signal.labels.get(wrong.label) for signal in nearest))))
        if not knows_all_labels and (wrong.label in _TARGET_LABELS or not values):
            return None
        # A series born at the fault has labels that say which fault, and a rule may well be waiting for another.
        old = {signal.labels.get(wrong.label) for signal in self.signals if signal.how != "appeared"}
        says_which = bool(values) and old.isdisjoint(values)
        is_a_slip = not values or wrong.negated or any(_resembles(wrong.value, value) for value in values)
        is_read = selector.metric in self.metrics_read.values()
        is_dead = is_a_slip and not says_which and not (is_read and telemetry.select(selector))
        relevance = self._relevance(self._rules, rule, selector.metric, (is_read or says_which) and not is_dead)
        if not (is_a_slip or says_which or wrong.label in _TARGET_LABELS or relevance > 1):
            return None
        has = some([f'{wrong.label}="{value}"' for value in values]) or f"no {wrong.label} label"
        written = f'{wrong.label}{_OPERATORS[wrong.regex, wrong.negated]}"{wrong.value}"'
        text = f"{rule} selects {selector.metric} by {written}, but what the fault changes has {has}"
        return self._miss(rule, text, relevance, is_dead)

    def _by_its_name(self, rule: Rule, asked: str, served: str) -> BlindRule | None:
        names = SequenceMatcher(None, asked.lower(), served.lower())
        is_close = names.real_quick_ratio() > _SIMILAR and names.quick_ratio() > _SIMILAR and names.ratio() > _SIMILAR
        if not (is_close or served.lower().startswith(f"{asked.lower()}_")):
            return None
        is_dead = served.lower().startswith(asked.lower()) or names.ratio() > _ALMOST_THE_SAME
        relevance = self._relevance(self._rules, rule, served)
        return self._miss(rule, f"{rule} reads {asked}, but the name is {served}", relevance, is_dead)

    def _miss(self, rule: Rule, text: str, relevance: int, is_dead: bool) -> BlindRule:
        source = self._source(rule)
        return BlindRule(Cause.SELECTOR_MISSES, rule.name, source, text, _CORRECT_IT, relevance, is_dead=is_dead)


def _resembles(asked: str, actual: str) -> bool:
    words = re.findall(r"[a-z]{3,}", asked.lower())
    return any(word in actual.lower() for word in words if word not in ("exporter", "service"))


def why_uncollected(fault: Fault, differences: Iterable[Difference], exporters: Iterable[str]) -> str:
    """Why the monitoring gets no series that shows the fault; or nothing, if it gets one."""
    reasons = list(dict.fromkeys(each.uncollected for each in differences))
    if not (fault.effects and all(reasons)):
        return ""
    return "; ".join(reasons[:3]) or f"no listed exporter ({', '.join(exporters) or 'none is listed'}) shows it"


def a_few_of_each(signals: Iterable[Signal]) -> Iterator[Signal]:
    """A dead node changes hundreds of series, so only the first few of each metric are kept."""
    kept: Counter[tuple[str, str]] = Counter()
    for signal in signals:
        kept[signal.metric, signal.how] += 1
        if kept[signal.metric, signal.how] <= _SIGNALS_PER_METRIC:
            yield signal
