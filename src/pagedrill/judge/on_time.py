"""The share of onsets at which a notification comes in time."""

import math
from collections.abc import Sequence
from itertools import combinations

from pagedrill.model.run.history import History
from pagedrill.model.run.results import Finding

Phases = Sequence[tuple[History, Finding]]


def share_on_time(hours: Sequence[Phases]) -> float:
    """Only a notification that is always in time gets 1."""
    weights = [phases[0][0].hour.weight or 1 for phases in hours]
    shares = [_over_the_phases(phases) for phases in hours]
    share = sum(weight * share for weight, share in zip(weights, shares, strict=True)) / sum(weights)
    return 1 if min(shares) == 1 else min(round(share, 3), 0.999)


def _over_the_phases(phases: Phases) -> float:
    if not (missed := [(history, finding) for history, finding in phases if finding.code]):
        return 1
    if samples := [finding for history, finding in phases if history.trial.phase == "sample"]:
        return min(sum(not finding.code for finding in samples) / len(samples), 0.999)
    history, worst = min(missed, key=lambda pair: -math.inf if pair[1].margin is None else pair[1].margin)
    if worst.margin is None or not (lags := history.trial.lags):
        return 0
    margins = [finding.margin for other, finding in phases if other.trial.phase == "earliest"]
    best = max((margin for margin in margins if margin is not None), default=worst.margin + sum(lags))
    return min(_chance_within(lags, sum(lags) * best / (best - worst.margin)), 0.999) if best > 0 > worst.margin else 0


def _chance_within(lags: Sequence[float], time: float) -> float:
    """That waits add up to no more than this time, if each is anywhere between zero and its lag."""
    volume = sum(
        (-1) ** size * max(time - sum(passed), 0) ** len(lags)
        for size in range(len(lags) + 1)
        for passed in combinations(lags, size)
    )
    return float(volume / math.factorial(len(lags)) / math.prod(lags))
