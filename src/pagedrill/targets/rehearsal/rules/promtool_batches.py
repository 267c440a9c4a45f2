"""Alerts by the thousand. promtool refuses over 10,000 samples, and prints every alert again at every step."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from pagedrill.vendor.rules.rule_set import Rule
from pagedrill.simulation.scrape import grid
from pagedrill.targets.sandbox.rule_outcome import LabelSet, Outcome, Spell

AddSpells = Callable[[dict[Rule, Outcome]], None]

FEW_SERIES = 16
MOST_SERIES = 2000
_MAY_CHANGE = re.compile(r"(?is)\{\{.*(value|query|now|\.(?!\w))")


def add_spells_at_any_size(outcomes: dict[Rule, Outcome], add_spells: AddSpells) -> None:
    crowded = {r: o for r, o in outcomes.items() if len(o.true) > FEW_SERIES and _are_independent(r, o)}
    crowds = [_Crowd(rule, outcome) for rule, outcome in crowded.items()]
    others = {rule: outcome for rule, outcome in outcomes.items() if rule not in crowded}
    _in_shards(others | dict(crowd.timing for crowd in crowds), add_spells)
    wordings = [crowd.wording() for crowd in crowds]
    _in_shards(dict(wordings), add_spells)
    for crowd, (_, worded) in zip(crowds, wordings, strict=True):
        crowd.complete(worded.spells)


def _identity(rule: Rule, labels: Mapping[str, str]) -> LabelSet:
    """The labels that pass unchanged from a series to its alert."""
    return frozenset((k, v) for k, v in labels.items() if k not in rule.labels and k not in ("__name__", "alertname"))


def _are_independent(rule: Rule, outcome: Outcome) -> bool:
    """Whether each series has an alert of its own, whose labels never change."""
    distinct = {_identity(rule, dict(series)) for series in outcome.true}
    return len(distinct) == len(outcome.true) and not any(map(_MAY_CHANGE.search, rule.labels.values()))


class _Crowd:
    """One series is timed for all that are true at the same steps. Then each spell's templates are expanded once."""

    def __init__(self, rule: Rule, outcome: Outcome) -> None:
        self.rule = rule
        self._outcome = outcome
        numbers: dict[tuple[int, ...], str] = {}
        self._patterns = {
            series: numbers.setdefault(tuple(values), str(len(numbers))) for series, values in outcome.true.items()
        }
        stand_ins = {frozenset({("pattern", number)}): dict.fromkeys(steps, 1.0) for steps, number in numbers.items()}
        self.timing = replace(rule, labels={}, annotations={}), Outcome(outcome.times, stand_ins)
        self._spells: dict[str, list[Spell]] = {}

    def wording(self) -> tuple[Rule, Outcome]:
        """A series is true at every second step, with the value that it had as each of its spells began."""
        for spell in self.timing[1].spells:
            self._spells.setdefault(spell.labels["pattern"], []).append(spell)
        interval, true = self.rule.group.interval, {}
        for series, values in self._outcome.true.items():
            spells = self._spells.get(self._patterns[series], [])
            firsts = [round((spell.start - float(self._outcome.times[0])) / interval) for spell in spells]
            latest = [first if first in values else max(step for step in values if step < first) for first in firsts]
            if latest:
                true[series] = {2 * number: values[step] for number, step in enumerate(latest)}
        times = grid(0, 2 * max(map(len, self._spells.values()), default=0) * interval, interval)
        return replace(self.rule, hold=0, keep_firing_for=0), Outcome(times, true)

    def complete(self, worded: list[Spell]) -> None:
        patterns = {_identity(self.rule, dict(series)): number for series, number in self._patterns.items()}
        spells = []
        for words in worded:
            timed = self._spells[patterns[_identity(self.rule, words.labels)]]
            spell = timed[round(words.start / self.rule.group.interval) // 2]
            spells.append(Spell(words.labels, words.annotations, spell.start, spell.end))
        self._outcome.spells = _in_order(spells)


def _in_shards(outcomes: dict[Rule, Outcome], add_spells: AddSpells) -> None:
    """An evaluation that fails in one shard fails in all."""
    while outcomes:
        shards = {rule: _shards(rule, outcome) for rule, outcome in outcomes.items() if len(outcome.true) > MOST_SERIES}
        whole = {rule: outcome for rule, outcome in outcomes.items() if rule not in shards}
        add_spells(whole | {replace(rule): shard for rule in shards for shard in shards[rule]})
        again = {}
        for rule, parts in shards.items():
            outcome = outcomes[rule]
            outcome.spells = _in_order([spell for shard in parts for spell in shard.spells])
            for time, error in {time: error for shard in parts for time, error in shard.errors.items()}.items():
                outcome.fail_at(int(outcome.times.searchsorted(time)), error)
                outcome.spells = []
                again[rule] = outcome
        outcomes = again


def _shards(rule: Rule, outcome: Outcome) -> list[Outcome]:
    """Series that could become the same alert stay together."""
    by_identity: dict[LabelSet, list[LabelSet]] = {}
    for series in outcome.true:
        by_identity.setdefault(_identity(rule, dict(series)), []).append(series)
    shards = [Outcome(outcome.times)]
    for together in by_identity.values():
        if shards[-1].true and len(shards[-1].true) + len(together) > MOST_SERIES:
            shards.append(Outcome(outcome.times))
        shards[-1].true |= {series: dict(outcome.true[series]) for series in together}
    return shards


def _in_order(spells: list[Spell]) -> list[Spell]:
    return sorted(spells, key=lambda spell: (spell.start, sorted(spell.labels.items())))
