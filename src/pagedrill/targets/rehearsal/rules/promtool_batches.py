"""Alerts by the thousand. promtool refuses over 10,000 samples, and prints every alert again at every step."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from pagedrill.simulation.scrape import grid
from pagedrill.targets.sandbox.rule_outcome import Episode, LabelSet, Outcome
from pagedrill.vendor.rules.rule_set import Rule

AddEpisodes = Callable[[dict[Rule, Outcome]], None]

FEW_SERIES = 16
MOST_SERIES = 2000
_MAY_CHANGE = re.compile(r"(?is)\{\{.*(value|query|now|\.(?!\w))")


def add_episodes_at_any_size(outcomes: dict[Rule, Outcome], add_episodes: AddEpisodes) -> None:
    large = {r: o for r, o in outcomes.items() if len(o.true) > FEW_SERIES and _are_independent(r, o)}
    batches = [_Batch(rule, outcome) for rule, outcome in large.items()]
    others = {rule: outcome for rule, outcome in outcomes.items() if rule not in large}
    _in_shards(others | dict(batch.timing for batch in batches), add_episodes)
    expansions = [batch.expansion() for batch in batches]
    _in_shards(dict(expansions), add_episodes)
    for batch, (_, expanded) in zip(batches, expansions, strict=True):
        batch.complete(expanded.episodes)


def _identity(rule: Rule, labels: Mapping[str, str]) -> LabelSet:
    """The labels that pass unchanged from a series to its alert."""
    return frozenset((k, v) for k, v in labels.items() if k not in rule.labels and k not in ("__name__", "alertname"))


def _are_independent(rule: Rule, outcome: Outcome) -> bool:
    """Whether each series has an alert of its own, whose labels never change."""
    distinct = {_identity(rule, dict(series)) for series in outcome.true}
    return len(distinct) == len(outcome.true) and not any(map(_MAY_CHANGE.search, rule.labels.values()))


class _Batch:
    """A rule with many series. One is timed for all that are true at the same steps; templates are expanded apart."""

    def __init__(self, rule: Rule, outcome: Outcome) -> None:
        self.rule = rule
        self._outcome = outcome
        numbers: dict[tuple[int, ...], str] = {}
        self._patterns = {
            series: numbers.setdefault(tuple(values), str(len(numbers))) for series, values in outcome.true.items()
        }
        stand_ins = {frozenset({("pattern", number)}): dict.fromkeys(steps, 1.0) for steps, number in numbers.items()}
        self.timing = replace(rule, labels={}, annotations={}), Outcome(outcome.times, stand_ins)
        self._episodes: dict[str, list[Episode]] = {}

    def expansion(self) -> tuple[Rule, Outcome]:
        """A series is true at every second step, with the value that it had as each of its episodes began."""
        for episode in self.timing[1].episodes:
            self._episodes.setdefault(episode.labels["pattern"], []).append(episode)
        interval, true = self.rule.group.interval, {}
        for series, values in self._outcome.true.items():
            episodes = self._episodes.get(self._patterns[series], [])
            firsts = [round((episode.start - float(self._outcome.times[0])) / interval) for episode in episodes]
            latest = [first if first in values else max(step for step in values if step < first) for first in firsts]
            if latest:
                true[series] = {2 * number: values[step] for number, step in enumerate(latest)}
        times = grid(0, 2 * max(map(len, self._episodes.values()), default=0) * interval, interval)
        return replace(self.rule, hold=0, keep_firing_for=0), Outcome(times, true)

    def complete(self, expanded: list[Episode]) -> None:
        patterns = {_identity(self.rule, dict(series)): number for series, number in self._patterns.items()}
        episodes = []
        for texts in expanded:
            timed = self._episodes[patterns[_identity(self.rule, texts.labels)]]
            episode = timed[round(texts.start / self.rule.group.interval) // 2]
            episodes.append(Episode(texts.labels, texts.annotations, episode.start, episode.end))
        self._outcome.episodes = _in_order(episodes)


def _in_shards(outcomes: dict[Rule, Outcome], add_episodes: AddEpisodes) -> None:
    """An evaluation that fails in one shard fails in all."""
    while outcomes:
        shards = {rule: _shards(rule, outcome) for rule, outcome in outcomes.items() if len(outcome.true) > MOST_SERIES}
        whole = {rule: outcome for rule, outcome in outcomes.items() if rule not in shards}
        add_episodes(whole | {replace(rule): shard for rule in shards for shard in shards[rule]})
        again = {}
        for rule, parts in shards.items():
            outcome = outcomes[rule]
            outcome.episodes = _in_order([episode for shard in parts for episode in shard.episodes])
            for time, error in {time: error for shard in parts for time, error in shard.errors.items()}.items():
                outcome.fail_at(int(outcome.times.searchsorted(time)), error)
                outcome.episodes = []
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


def _in_order(episodes: list[Episode]) -> list[Episode]:
    return sorted(episodes, key=lambda episode: (episode.start, sorted(episode.labels.items())))
