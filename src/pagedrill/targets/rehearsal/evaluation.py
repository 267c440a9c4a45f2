"""Run the vendor's expressions, verbatim, over a simulated timeline."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from pagedrill.binaries.programs import Toolset
from pagedrill.model.durations import DAY, HOUR
from pagedrill.model.errors import Unreproducible
from pagedrill.model.selector import Selector
from pagedrill.model.setting import START
from pagedrill.model.state import Floats
from pagedrill.monitoring.clocks import Clocks
from pagedrill.monitoring.rules import Rule, RuleSet
from pagedrill.simulation.scrape import Bundle, Samples, Stream, grid
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.rehearsal.database import Database, ExpressionError, empty_database
from pagedrill.targets.rehearsal.engine import Engine
from pagedrill.targets.rehearsal.firing import add_spells
from pagedrill.targets.rehearsal.outcome import LabelSet, Outcome, Result
from pagedrill.targets.rehearsal.wire import encoded_labels

# How far a rehearsal looks back, and how long it waits for a pending alert.
LONGEST_HISTORY = 8 * DAY
LONGEST_WATCH = 25 * HOUR
MAX_SAMPLES = 1_000_000_000

# A real scrape never falls exactly on an evaluation. If ours did, Prometheus 2 would see one more sample in each
# range than Prometheus 3, and pass rules whose range is too short to work.
_SCRAPE_LEAD = 0.25
_LOOKBACK = 300


class Evaluator:
    def __init__(self, rules: RuleSet, external_labels: dict[str, str], tools: Toolset, scratch: Path | None) -> None:
        self._rules = rules
        self._external_labels = external_labels
        self._tools = tools
        self._scratch = scratch
        self._engine = Engine(tools.prometheus, scratch)

    def close(self) -> None:
        self._engine.stop()

    def evaluate(
        self, alerts: list[Rule], telemetry: Telemetry, until: float, known: Mapping[Rule, Outcome]
    ) -> dict[Rule, Outcome]:
        """The outcomes of these alerting rules and their feeders, on top of the `known` outcomes of the others."""
        outcomes = dict(known)
        if not alerts:
            return outcomes
        starts = self._starts(alerts)
        times = {rule: grid(start, until, rule.group.interval) for rule, start in starts.items()}
        watchers = [rule for rule in alerts if self._rules.reads_alerts(rule)]
        with empty_database(self._engine, telemetry.state.epoch) as database:
            database.add(_selected_samples(times, telemetry, until), shift=-_SCRAPE_LEAD)
            done: set[Rule] = set()
            outcomes |= self._run(
                [rule for rule in alerts if not self._rules.reads_alerts(rule)], times, database, done
            )
            if watchers:
                others = {rule: outcome for rule, outcome in outcomes.items() if not self._rules.reads_alerts(rule)}
                database.add(_alerts_series(others, min(starts.values()), until))
                outcomes |= self._run(watchers, times, database, done)
        return outcomes

    def hourly_states(self, clocks: Clocks, hours: int) -> list[Hashable]:
        """What the conditions on the clock give in each hour. One that filters is only true or false."""
        if not clocks.conditions:
            return []
        times = grid(0, (hours - 1) * HOUR, HOUR)
        columns: list[list[object]] = []
        with empty_database(self._engine, START.timestamp()) as database:
            # An expression that fails here fails as a rule too, and is reported there.
            for rule in clocks.recordings:
                with suppress(ExpressionError):
                    outcome = Outcome(times, database.query_range(rule.expression, times, HOUR))
                    _apply_recording_labels(rule, outcome)
                    _record(rule, outcome, database)
            for condition in clocks.conditions:
                with suppress(ExpressionError):
                    for values in database.query_range(condition, times, HOUR).values():
                        columns.append([repr(values[h]) if len(values) == hours else h in values for h in range(hours)])
        return list(zip(*columns, strict=True))

    def _starts(self, alerts: list[Rule]) -> dict[Rule, float]:
        """Each rule starts early enough to be in its steady state at zero, and to feed those that read it."""
        starts = {rule: -min(rule.hold, LONGEST_HISTORY) - 2 * rule.group.interval for rule in alerts}
        earliest = min(starts.values()) - LONGEST_HISTORY
        for stage in reversed(self._rules.stages(alerts)):
            for rule in stage * 2:  # the second pass reaches those that only the stage itself reads
                for selector in rule.query.selectors if rule in starts else ():
                    needed = max(starts[rule] - selector.reach - rule.group.query_offset, earliest)
                    for feeder in self._rules.recordings_read_by(selector):
                        starts[feeder] = min(starts.get(feeder, 0), needed)
            starts |= dict.fromkeys(stage, min(starts.get(rule, 0) for rule in stage))
        return starts

    def _run(
        self, alerts: list[Rule], times: dict[Rule, Floats], database: Database, done: set[Rule]
    ) -> dict[Rule, Outcome]:
        outcomes: dict[Rule, Outcome] = {}
        for stage in self._rules.stages(alerts):
            if stage[0] in done:
                continue
            done.update(stage)
            if len(stage) > 1 or self._rules.feeds_itself(stage[0]):
                outcomes |= _advance_together(stage, times, database)
            else:
                outcomes[stage[0]] = _evaluate(stage[0], times[stage[0]], database)
                _record(stage[0], outcomes[stage[0]], database)
        alerting = {rule: outcomes[rule] for rule in alerts}
        add_spells(alerting, self._external_labels, self._tools.promtool, self._scratch)
        return outcomes


def _selected_samples(times: dict[Rule, Floats], telemetry: Telemetry, until: float) -> Iterator[Bundle]:
    """Only what some rule selects, and only as far back as it reads."""
    earliest: dict[Selector, float] = {}
    for rule, evaluations in times.items():
        for selector in rule.query.selectors:
            start = float(evaluations[0]) - min(selector.reach, LONGEST_HISTORY) - rule.group.query_offset
            plain = Selector(selector.matchers)
            earliest[plain] = min(earliest.get(plain, 0), start)
    starts: dict[Stream, float] = {}
    for selector, start in sorted(earliest.items(), key=lambda item: -item[1]):
        starts |= {stream: start - min(stream.job.interval, _LOOKBACK) for stream in telemetry.select(selector)}
    if (count := sum((until - start) / stream.job.interval for stream, start in starts.items())) > MAX_SAMPLES:
        cause = f"The rules would read {count:,.0f} samples, over the limit of {MAX_SAMPLES:,}"
        raise Unreproducible(f"{cause}; drill a smaller fleet, or shorten the contract's windows.")
    for first, *twins in _twins(starts):
        samples = first.sample(telemetry.state, start := starts.pop(first), until)
        for twin in twins:
            del starts[twin]
            if twin.job is first.job:
                other = twin.sample(telemetry.state, start, until)
                values = np.where(samples.present, samples.values, other.values)
                samples = Samples(samples.labels, samples.times, values, samples.present | other.present, other.lingers)
        yield Bundle(samples, [samples.labels])
    yield from telemetry.bundles(starts, until)


def _twins(streams: Iterable[Stream]) -> list[list[Stream]]:
    """Relabelling can make several series one. Prometheus then keeps the first of each scrape."""
    by_labels: dict[bytes, list[Stream]] = {}
    for stream in streams:
        if stream.job.scrape.metric_relabels or stream.job.honors_labels:
            by_labels.setdefault(encoded_labels(stream.series.labels), []).append(stream)
    return [same for same in by_labels.values() if len(same) > 1]


def _evaluate(rule: Rule, times: Floats, database: Database) -> Outcome:
    outcome = Outcome(times)
    asked = times - rule.group.query_offset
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
        _apply_recording_labels(rule, outcome)
    if rule.group.limit:
        for step, count in Counter(step for values in outcome.true.values() for step in values).items():
            if count > rule.group.limit:
                outcome.fail_at(step, f"exceeded limit of {rule.group.limit} with {count} results")
    return outcome


def _apply_recording_labels(rule: Rule, outcome: Outcome) -> None:
    renamed: Result = {}
    clashes: set[int] = set()
    for series, values in outcome.true.items():
        labels = {**dict(series), **rule.labels, "__name__": rule.name}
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


def _record(rule: Rule, outcome: Outcome, database: Database) -> None:
    if not rule.is_alert:
        database.add(_bundles(outcome), shift=-rule.group.query_offset)
        outcome.true = {}


def _advance_together(stage: list[Rule], times: dict[Rule, Floats], database: Database) -> dict[Rule, Outcome]:
    """One evaluation at a time, in file order, each seeing only what came before it."""
    outcomes = {rule: Outcome(times[rule]) for rule in stage}
    latest: dict[Rule, set[LabelSet]] = {rule: set() for rule in stage}
    turns = [(time, rule, step) for rule in stage for step, time in enumerate(times[rule])]
    for time, rule, step in sorted(turns, key=lambda turn: (turn[0], turn[1].number)):
        whole, now = outcomes[rule], _evaluate(rule, times[rule][step : step + 1], database)
        whole.errors |= now.errors
        values = {series: values[0] for series, values in now.true.items()}
        if rule.is_alert:
            for series, value in values.items():
                whole.true.setdefault(series, {})[step] = value
        else:
            database.append(values, latest[rule] - values.keys(), time - rule.group.query_offset)
            latest[rule] = set(values)
    return outcomes


def _alerts_series(outcomes: Mapping[Rule, Outcome], start: float, until: float) -> Iterator[Bundle]:
    """The ALERTS series that Prometheus would have written for these rules."""
    seen: set[LabelSet] = set()
    for rule, outcome in outcomes.items():
        if not rule.is_alert:
            continue
        times = grid(start, until, rule.group.interval)
        spans: dict[LabelSet, list[tuple[float, float]]] = {}
        for spell in outcome.spells:
            labels = {**spell.labels, "__name__": "ALERTS", "alertstate": "firing"}
            span = (-np.inf if spell.start < 0 else spell.start, np.inf if spell.end is None else spell.end)
            spans.setdefault(frozenset(labels.items()), []).append(span)
        for series in outcome.true if rule.hold else ():
            labels = {**dict(series), **rule.labels, "__name__": "ALERTS", "alertstate": "pending"}
            spans.setdefault(frozenset({**labels, "alertname": rule.name}.items()), []).extend(
                (first, min(first + rule.hold, last + rule.group.interval))
                for first, last in outcome.runs(series)
                if first > outcome.times[0] or rule.hold > LONGEST_HISTORY
            )
        for series in spans.keys() - seen:
            present = np.zeros(len(times), dtype=bool)
            for first, end in spans[series]:
                present |= (times >= first) & (times < end)
            yield Bundle(Samples(dict(series), times, np.ones(len(times)), present), [dict(series)])
        seen |= spans.keys()
