"""The results of a rule's expression, run verbatim, and the series that a recording rule makes of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pagedrill.model.faults.fleet_state import Floats
from pagedrill.simulation.samples import Bundle, Samples
from pagedrill.targets.rehearsal.rules.database import Database, ExpressionError
from pagedrill.targets.rehearsal.rules.grafana_states import grafana_outcome
from pagedrill.targets.sandbox.rule_outcome import LabelSet, Outcome, Result
from pagedrill.vendor.rules.rule_set import Rule


def results_of(rule: Rule, times: Floats, database: Database) -> Outcome:
    if not rule.grafana:
        return _results(rule, times, database)
    if rule.grafana.unapplied:
        return Outcome(times, doubt=rule.grafana.unapplied)
    return grafana_outcome(rule, rule.grafana, lambda text: _results(replace(rule, expression=text), times, database))


def _results(rule: Rule, times: Floats, database: Database) -> Outcome:
    outcome = Outcome(times)
    asked = times - database.offset_of(rule)
    stepwise = rule.query.stepwise
    if not stepwise:
        try:
            outcome.true = database.query_range(rule.expression, asked, rule.group.interval)
        except ExpressionError:
            stepwise = True  # a range fails as a whole, while a rule fails one evaluation at a time
    for step in range(len(times)) if stepwise else ():
        try:
            for series, value in database.query(rule.expression, asked[step]).items():
                outcome.true.setdefault(series, {})[step] = value
        except ExpressionError as error:
            outcome.errors[float(times[step])] = str(error)
    if not rule.is_alert:
        apply_recording_labels(rule, outcome)
    if rule.group.limit:
        for step, count in Counter(step for values in outcome.true.values() for step in values).items():
            if count > rule.group.limit:
                outcome.fail_at(step, f"exceeded limit of {rule.group.limit} with {count} results")
    return outcome


def apply_recording_labels(rule: Rule, outcome: Outcome) -> None:
    renamed: Result = {}
    clashes: set[int] = set()
    for series, values in outcome.true.items():
        labels = {**dict(series), **rule.labels, "__name__": rule.name}
        if rule.group.vmalert:
            labels |= {f"exported_{k}": v for k, v in series if rule.labels.get(k) and rule.labels[k] != v}
        recorded = frozenset(labels.items() if all(labels.values()) else ((k, v) for k, v in labels.items() if v))
        if earlier := renamed.get(recorded):
            clashes |= earlier.keys() & values.keys()
        renamed[recorded] = earlier | values if earlier else values
    outcome.true = renamed
    for step in clashes:
        outcome.fail_at(step, "vector contains metrics with the same labelset after applying rule labels")


def _bundles(outcome: Outcome) -> Iterator[Bundle]:
    alike: dict[int, list[LabelSet]] = {}
    for series, values in outcome.true.items():
        alike.setdefault(id(values), []).append(series)
    for same in alike.values():
        values, label_sets = outcome.true[same[0]], [dict(series) for series in same]
        dense, present = np.zeros(len(outcome.times)), np.zeros(len(outcome.times), dtype=bool)
        dense[list(values)], present[list(values)] = list(values.values()), True
        yield Bundle(Samples(label_sets[0], outcome.times, dense, present), label_sets)


def record(rule: Rule, outcome: Outcome, database: Database) -> None:
    if not rule.is_alert:
        database.add(_bundles(outcome), shift=-database.written_before(rule))
        outcome.true, outcome.recorded_nothing = {}, not (outcome.true or outcome.errors)


def advance_together(stage: list[Rule], times: dict[Rule, Floats], database: Database) -> dict[Rule, Outcome]:
    """One evaluation at a time, in file order, each seeing only what came before it."""
    outcomes = {rule: Outcome(times[rule]) for rule in stage}
    latest: dict[Rule, set[LabelSet]] = {rule: set() for rule in stage}
    turns = [(time, rule, step) for rule in stage for step, time in enumerate(times[rule])]
    unwritten: list[tuple[dict[LabelSet, float], set[LabelSet], float]] = []
    written_at = -np.inf
    for time, rule, step in sorted(turns, key=lambda turn: (turn[0], turn[1].number)):
        # vmalert writes in the background, so no rule finds what another has only just recorded.
        while unwritten and (time > written_at or not rule.group.vmalert):
            database.append(*unwritten.pop(0))
        whole, now = outcomes[rule], results_of(rule, times[rule][step : step + 1], database)
        whole.errors |= now.errors
        values = {series: values[0] for series, values in now.true.items()}
        if rule.is_alert:
            for series, value in values.items():
                whole.true.setdefault(series, {})[step] = value
        else:
            unwritten.append((values, latest[rule] - values.keys(), time - database.offset_of(rule)))
            latest[rule], written_at = set(values), time
    for each in unwritten:
        database.append(*each)
    database.finish_appending()
    return outcomes
