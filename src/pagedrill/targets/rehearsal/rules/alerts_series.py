"""The ALERTS series that Prometheus would have written, as one rule would find them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from pagedrill.model.faults.fleet_state import Flags, Floats
from pagedrill.simulation.samples import Bundle, Samples, grid
from pagedrill.targets.rehearsal.rules.promtool_batches import AddEpisodes
from pagedrill.targets.sandbox.rule_outcome import ALERTS, Episode, LabelSet, Outcome, state_labels
from pagedrill.vendor.rules.rule_set import Rule

_JUST_AFTER = 0.001


def add_active_episodes(outcomes: Mapping[Rule, Outcome], reader: Rule, add_episodes: AddEpisodes) -> None:
    """Without its `for`, a rule fires whenever it would be pending, and with the same labels."""
    if any(selector.allows("alertstate", "pending") for selector in reader.query.selectors_of(ALERTS)):
        unheld = {
            rule: (replace(rule, hold=0, keep_firing_for=0, annotations={}), Outcome(outcome.times, outcome.true))
            for rule, outcome in outcomes.items()
            if rule.hold and outcome.true and outcome.active is None
        }
        add_episodes(dict(unheld.values()))
        for rule, (_, at_once) in unheld.items():
            outcomes[rule].active = at_once.episodes


def alert_states(
    reader: Rule, outcomes: Mapping[Rule, Outcome], runs_later: Callable[[Rule], bool], start: float, until: float
) -> Iterator[Bundle]:
    """Only those that the reader selects. Of a rule that `runs_later`, it finds the evaluation before."""
    selectors = reader.query.selectors_of(ALERTS)
    for rule, outcome in outcomes.items():
        if rule.grafana or not (outcome.episodes or outcome.active):  # Grafana writes no ALERTS
            continue
        times = grid(start - rule.group.interval, until, rule.group.interval, outcome.times[0])
        written = times - min(rule.group.query_offset, reader.group.query_offset) + _JUST_AFTER * runs_later(rule)
        firing, active = _presence(outcome.episodes, times), _presence(outcome.active or [], times)
        pending = {alert: present & ~firing[alert] if alert in firing else present for alert, present in active.items()}
        for state, alerts in (("firing", firing), ("pending", pending)):
            for alert, present in alerts.items():
                labels = state_labels(rule, dict(alert), state)
                if present.any() and any(selector.matches(labels) for selector in selectors):
                    yield Bundle(Samples(labels, written, np.ones(len(times)), present), [labels])


def _presence(episodes: Iterable[Episode], times: Floats) -> dict[LabelSet, Flags]:
    """What is there before the injection has always been there."""
    presence: dict[LabelSet, Flags] = {}
    for episode in episodes:
        present = presence.setdefault(frozenset(episode.labels.items()), np.zeros(len(times), dtype=bool))
        has_begun = (episode.start < 0) | (times >= episode.start)
        present |= has_begun & (times < (np.inf if episode.end is None else episode.end))
    return presence
