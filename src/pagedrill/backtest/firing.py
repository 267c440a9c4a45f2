"""From the runs of an expression over weeks to its alerts. promtool applies `for`, `keep_firing_for` and the templates.

It is shown only the steps at which something can happen, so a long history costs no more than its changes.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pagedrill.backtest.reader import Run
from pagedrill.targets.rehearsal.rules.promtool_batches import AddEpisodes
from pagedrill.targets.sandbox.rule_outcome import Episode, LabelSet, Outcome
from pagedrill.vendor.rules.rule_set import Rule

_NUMBER = "pagedrill_number"


@dataclass
class _Shortened:
    """Runs that may make one alert. Each start and end has its `real` step, and its step as `shown` to promtool."""

    real: list[int]
    shown: list[int]
    values: dict[int, float]

    def real_step(self, shown: int) -> int:
        edge = bisect_right(self.shown, shown) - 1
        return self.real[edge] + shown - self.shown[edge]


def episodes_of(rule: Rule, runs: Mapping[LabelSet, list[Run]], add_episodes: AddEpisodes) -> list[Episode]:
    """Each has an end. That of one which still fires lies just past the last step that was read."""
    interval = rule.group.interval
    linger = math.ceil(rule.keep_firing_for / interval) + 1 if rule.keep_firing_for else 0
    settled = max(math.ceil(rule.hold / interval), linger) + 2  # steps after a change, by when no timer runs
    parts = [(series, _shortened(near, settled)) for series, own in runs.items() for near in _together(own, linger)]
    if not parts:
        return []
    times = np.arange(max(part.shown[-1] for _, part in parts) + settled, dtype=np.float64) * interval
    outcome = Outcome(times, {series | {(_NUMBER, str(n))}: part.values for n, (series, part) in enumerate(parts)})
    add_episodes({rule: outcome})
    episodes = []
    for episode in outcome.episodes:
        labels = dict(episode.labels)
        _, part = parts[int(labels.pop(_NUMBER))]
        start, end = (part.real_step(round(at / interval)) * interval for at in (episode.start, episode.end or 0))
        episodes.append(replace(episode, labels=labels, start=start, end=end))
    return sorted(episodes, key=lambda episode: (episode.start, sorted(episode.labels.items())))


def _together(runs: list[Run], linger: int) -> Iterator[list[Run]]:
    near: list[Run] = []
    for run in runs:
        if near and run.first - near[-1].end > linger:
            yield near
            near = []
        near.append(run)
    if near:
        yield near


def _shortened(runs: list[Run], longest: int) -> _Shortened:
    real, shown = [edge for run in runs for edge in (run.first, run.end)], [0]
    for before, after in pairwise(real):
        shown.append(shown[-1] + min(after - before, longest))
    values = {step: run.value for n, run in enumerate(runs) for step in range(shown[2 * n], shown[2 * n + 1])}
    return _Shortened(real, shown, values)
