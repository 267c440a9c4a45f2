"""What a fault caused: the difference between the fleet with it and the same fleet without it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from pagedrill.model.fault import Fault
from pagedrill.model.fleet import Component, Fleet
from pagedrill.model.history import Reader, Signal
from pagedrill.monitoring.rules import Rule, RuleSet
from pagedrill.targets.rehearsal.evaluation import LONGEST_SPAN
from pagedrill.targets.rehearsal.fidelity import Fidelity
from pagedrill.targets.rehearsal.outcome import Outcome, Spell

Outcomes = Mapping[Rule, Outcome]
Subject = frozenset[Component]


@dataclass
class Attribution:
    """Alerts are compared by rule and physical subject, so a changed value or pod label makes no new alert.

    `withheld` says why a series that the fault changes does not reach the monitoring, if one does not.
    """

    rules: RuleSet
    fidelity: Fidelity
    fleet: Fleet
    fault: Fault
    signals: Sequence[Signal]
    withheld: str
    with_it: Outcomes
    without_it: Outcomes
    until: float

    def __post_init__(self) -> None:
        self._firing_anyway: dict[Rule, set[Subject]] = {}

    def firing_anyway(self, rule: Rule) -> set[Subject]:
        if rule not in self._firing_anyway:
            spells = [spell for spell in self.without_it[rule].spells if spell.start <= self.until]
            real = [spell for spell in spells if spell.start >= 0 or not self.fidelity.is_phantom(rule, spell)]
            self._firing_anyway[rule] = {self.fleet.subject_of(spell.labels) for spell in real}
        return self._firing_anyway[rule]

    def caused(self, rule: Rule, spell: Spell) -> bool:
        return spell.start >= 0 and self.fleet.subject_of(spell.labels) not in self.firing_anyway(rule)

    def readers(self) -> list[Reader]:
        rules = [rule for rule in self.rules.alerts if self.fault.effects or not self.fidelity.is_excused(rule)]
        return [reader for rule in rules if (reader := self._reader(rule))]

    def watch_until(self) -> float:
        """Long enough for each range that reads the fault to fill, and for each pending alert to fire."""
        needs = [self.until]
        for rule in self.rules.alerts:
            runs = list(self._new_runs(rule))
            ripe = [first + rule.hold + rule.group.interval for first, last in runs if self._is_open(rule, last)]
            if not runs and self._metric_read(rule):
                ripe = [self.fault.onset + self.rules.reach(rule) + rule.hold + rule.group.interval]
            needs += [need for need in ripe if need <= LONGEST_SPAN]
        return max(needs)

    def near_miss(self) -> str:
        """The rule that comes closest to reading a signal: by a label that does not match, or a similar name."""
        best, best_likeness = "", 0.85
        for rule in self.rules.alerts:
            for selector in self.rules.selectors(rule):
                for signal in self._distinct_signals() if selector.metric else ():
                    likeness = SequenceMatcher(None, selector.metric.lower(), signal.metric.lower()).ratio()
                    wrong = next((m for m in selector.matchers if not m.matches(signal.labels.get(m.label, ""))), None)
                    if wrong and likeness > best_likeness:
                        actual = signal.labels.get(wrong.label)
                        has = f'{wrong.label}="{actual}"' if actual else f"no {wrong.label} label"
                        best, best_likeness = f"{rule} selects it by {wrong.label}, but it has {has}", likeness
                        if wrong.label == "__name__":
                            best = f"{rule} reads {selector.metric}, but the name is {signal.metric}"
        return best

    def _distinct_signals(self) -> list[Signal]:
        return list({signal.metric: signal for signal in self.signals if signal.how != "vanished"}.values())

    def _is_open(self, rule: Rule, last: float) -> bool:
        return last + rule.group.interval > self.until

    def _new_runs(self, rule: Rule) -> Iterator[tuple[float, float]]:
        """The stretches in which the expression was true because of the fault; with no fault, all of them."""
        outcome, otherwise = self.with_it[rule], self.without_it[rule]
        is_baseline = not (self.fault.effects or self.fault.alerts)
        if outcome is otherwise and not is_baseline:
            return
        usual: dict[Subject, set[float]] = {}
        for series, values in otherwise.true.items() if not is_baseline else ():
            usual.setdefault(self.fleet.subject_of(dict(series)), set()).update(otherwise.times[list(values)])
        for series, values in outcome.true.items():
            unusual = set(outcome.times[list(values)]) - usual.get(self.fleet.subject_of(dict(series)), set())
            for first, last in outcome.runs(series):
                if first <= self.until and any(first <= time <= last for time in unusual):
                    yield first, min(last, self.until)

    def _metric_read(self, rule: Rule) -> str:
        """A series that vanishes is a signal only to a rule that can notice absence."""
        for selector in self.rules.selectors(rule):
            for signal in self.signals:
                noticed = signal.how != "vanished" or selector.absence
                if noticed and selector.matches(signal.labels):
                    return signal.metric
        return ""

    def _reader(self, rule: Rule) -> Reader | None:
        runs, metric = list(self._new_runs(rule)), self._metric_read(rule)
        if not (runs or metric):
            return None
        subject = self.fault.subject
        errors = [
            error if step is rule else f"{step} fails: {error}"
            for step in self.rules.upstream(rule)
            for time, error in self.with_it[step].errors.items()
            if self.fault.onset <= time <= self.until
        ]
        return Reader(
            name=rule.name,
            source=str(rule.place),
            metric=metric,
            hold=rule.hold,
            pending_at=min((first for first, _ in runs), default=None),
            true_for=max((last - first for first, last in runs), default=0),
            undecided=any(first + rule.hold > LONGEST_SPAN and self._is_open(rule, last) for first, last in runs)
            or (rule.hold > LONGEST_SPAN and bool(runs)),
            fires_when_healthy=any(
                not about or (subject and any(part.node == subject.node for part in about))
                for about in self.firing_anyway(rule)
            ),
            error=errors[0] if errors else "",
            limitation=self.fidelity.limitation(rule),
            unsimulated=self.fidelity.unknown_metric(rule),
        )
