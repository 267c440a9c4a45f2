"""Run the vendor's rules over a simulated timeline, each after those that it reads."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Protocol

import numpy as np

from pagedrill.binaries.programs import Toolset
from pagedrill.model.durations import LOOKBACK
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.fleet_state import Floats
from pagedrill.model.faults.phase import SCRAPE_LEAD
from pagedrill.model.selector import Selector
from pagedrill.simulation.samples import Bundle, Samples, grid
from pagedrill.simulation.scrape import Stream
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.rehearsal.rules.alerts_series import add_active_episodes, alert_states
from pagedrill.targets.rehearsal.rules.database import Database, ExpressionError, empty_database
from pagedrill.targets.rehearsal.rules.expressions import advance_together, apply_recording_labels, record, results_of
from pagedrill.targets.rehearsal.rules.firing import add_episodes
from pagedrill.targets.rehearsal.rules.grafana_states import add_grafana_episodes
from pagedrill.targets.rehearsal.rules.partitions import Partition
from pagedrill.targets.rehearsal.rules.promtool_batches import AddEpisodes, EpisodeFinder
from pagedrill.targets.rehearsal.rules.protobuf import encoded_labels
from pagedrill.targets.rehearsal.rules.query_server import QueryServer
from pagedrill.targets.rehearsal.rules.short_labels import ShortLabels
from pagedrill.targets.sandbox.rule_outcome import ALERTS, LONGEST_HISTORY, Episode, LabelSet, Outcome
from pagedrill.vendor.rules.clock_rules import Clocks
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

MAX_SAMPLES = 1_000_000_000
_MOST_ROUNDS = 5
_NUMBER = "pagedrill_number"

Stage = list[Rule]  # those that advance together
Times = dict[Rule, Floats]  # at which each rule is evaluated


class RuleEngine(Protocol):
    """What a timeline asks of an `Evaluator`, or of the cache in front of one."""

    def evaluate(
        self,
        alerts: list[Rule],
        telemetry: Telemetry,
        until: float,
        known: Mapping[Rule, Outcome],
        only: Partition | None = None,
    ) -> dict[Rule, Outcome]: ...

    def expression(self, alert: Rule, telemetry: Telemetry, until: float, only: Partition | None) -> Outcome: ...

    def may_fire(self, alert: Rule, telemetry: Telemetry, until: float) -> bool: ...


class Evaluator:
    """The rule engine: Prometheus evaluates the expressions, and promtool turns their results into alerts."""

    def __init__(
        self,
        rules: RuleSet,
        external_labels: dict[str, str],
        tools: Toolset,
        scratch: Path | None,
        cores: int = 1,
        scrape_lead: float = SCRAPE_LEAD,
    ) -> None:
        self._rules = rules
        self._scrape_lead = scrape_lead
        self._query_server = QueryServer(tools.prometheus, scratch, cores)
        self._by_promtool = EpisodeFinder(
            partial(add_episodes, external_labels=external_labels, promtool=tools.promtool, scratch=scratch)
        )
        self._add_episodes: AddEpisodes = self._by_promtool
        self._short_labels = lru_cache(maxsize=4)(ShortLabels)

    def close(self) -> None:
        self._query_server.stop()

    def evaluate(
        self,
        alerts: list[Rule],
        telemetry: Telemetry,
        until: float,
        known: Mapping[Rule, Outcome],
        only: Partition | None = None,
    ) -> dict[Rule, Outcome]:
        """The outcomes of these alerting rules and their feeders, on top of the `known` outcomes of the others."""
        if not alerts:
            return dict(known)
        times = self._times(alerts, telemetry, until)
        reads_alerts = self._rules.reads_alerts
        outcomes = {rule: outcome for rule, outcome in known.items() if not (rule in times and reads_alerts(rule))}
        with self._database(times, telemetry, until, only) as database:
            plain, later = self._split(self._rules.stages(alerts))
            outcomes |= self._run(self._layers(plain), times, database)
            # One that never settles must leave no mark on the others.
            for family in self._rules.families(alerts) if later else ():
                if own := [stage for stage in later if stage[0] in family]:
                    outcomes |= self._run_until_stable(own, times, database, outcomes, until)
        return outcomes

    def expression(self, alert: Rule, telemetry: Telemetry, until: float, only: Partition | None) -> Outcome:
        """Only where its expression is true, which is far cheaper than its alerts. It finds no ALERTS."""
        times = self._times([alert], telemetry, until)
        with self._database(times, telemetry, until, only) as database:
            return self._results(self._layers(self._rules.stages([alert])), times, database)[alert]

    def may_fire(self, alert: Rule, telemetry: Telemetry, until: float) -> bool:
        """To fire it must be true throughout its `for`, so one evaluation in each `for` can rule that out."""
        [times] = self._times([alert], telemetry, until).values()
        stride = int(alert.hold // alert.group.interval) + 1
        sparse, step = times[::-stride][::-1], stride * alert.group.interval
        with self._empty_database(telemetry) as database:
            asked = sparse - database.offset_of(alert)
            bundles = _selected_samples({alert: sparse}, telemetry, until, None)
            if not self._rules.reach(alert):
                bundles = (replace(each, samples=_newest(each.samples, asked + self._scrape_lead)) for each in bundles)
            if not alert.group.on_victoriametrics:
                bundles = map(self._short_labels(alert.expression), bundles)
            database.add(bundles, shift=-self._scrape_lead)
            try:
                return bool(database.query_range(alert.expression, asked, step))
            except ExpressionError:
                return True

    def expanded(self, rule: Rule, label_sets: Sequence[LabelSet]) -> list[dict[str, str]]:
        """The labels that the rule's templates would make of each of these series."""
        numbered = {labels | {(_NUMBER, str(number))}: {0: 1.0} for number, labels in enumerate(label_sets)}
        outcome = Outcome(np.zeros(1), numbered)
        self._add_episodes({replace(rule, hold=0, keep_firing_for=0, annotations={}): outcome})
        by_number = {episode.labels.pop(_NUMBER): episode.labels for episode in outcome.episodes}
        return [by_number.get(str(number), {}) for number in range(len(label_sets))]

    def clock_states(self, clocks: Clocks, start: datetime, step: float, steps: int) -> list[Hashable]:
        """What the conditions on the clock give at each step. One that filters is only true or false."""
        if not clocks.conditions:
            return []
        times = grid(0, (steps - 1) * step, step)
        columns: list[list[object]] = []
        with empty_database(self._query_server, start.timestamp()) as database:
            # An expression that fails here fails as a rule too, and is reported there.
            for rule in clocks.recordings:
                with suppress(ExpressionError):
                    outcome = Outcome(times, database.query_range(rule.expression, times, step))
                    apply_recording_labels(rule, outcome)
                    record(rule, outcome, database)
            for condition in clocks.conditions:
                with suppress(ExpressionError):
                    for values in database.query_range(condition, times, step).values():
                        columns.append([repr(values[n]) if len(values) == steps else n in values for n in range(steps)])
        return list(zip(*columns, strict=True))

    def _times(self, alerts: list[Rule], telemetry: Telemetry, until: float) -> Times:
        phase, starts = telemetry.state.phase, self._starts(alerts).items()
        return {rule: grid(start, until, rule.group.interval, phase.of_group(rule.group).at) for rule, start in starts}

    def _empty_database(self, telemetry: Telemetry) -> AbstractContextManager[Database]:
        return empty_database(self._query_server, telemetry.state.epoch, telemetry.state.phase)

    @contextmanager
    def _database(self, times: Times, telemetry: Telemetry, until: float, only: Partition | None) -> Iterator[Database]:
        with self._empty_database(telemetry) as database:
            database.add(_selected_samples(times, telemetry, until, only), shift=-self._scrape_lead)
            yield database

    def _starts(self, alerts: list[Rule]) -> dict[Rule, float]:
        """Each rule starts early enough to be in its steady state at zero, and to feed those that read it."""
        starts = {
            rule: -min(rule.hold + rule.keep_firing_for, LONGEST_HISTORY) - 2 * rule.group.interval for rule in alerts
        }
        earliest = min(starts.values()) - LONGEST_HISTORY
        for stage in reversed(self._rules.stages(alerts)):
            for rule in stage * 2:  # the second pass reaches those that only the stage itself reads
                for selector in rule.query.selectors if rule in starts else ():
                    needed = max(starts[rule] - selector.reach - _further_back(rule), earliest)
                    for feeder in self._rules.recordings_read_by(selector):
                        # vmalert finds a recording one evaluation late, and also reads the sample before a range.
                        spare = 2 * feeder.group.interval if rule.group.on_victoriametrics else 0
                        starts[feeder] = min(starts.get(feeder, 0), needed - spare)
            starts |= dict.fromkeys(stage, min(starts.get(rule, 0) for rule in stage))
        return starts

    def _split(self, stages: list[Stage]) -> tuple[list[Stage], list[Stage]]:
        """The stages that can run at once, and those that must wait for ALERTS."""
        plain: list[Stage] = []
        later: list[Stage] = []
        waiting: set[Rule] = set()
        for stage in stages:
            if any(self._rules.reads_alerts(r) or waiting.intersection(self._rules.upstream(r)) for r in stage):
                later.append(stage)
                waiting.update(stage)
            else:
                plain.append(stage)
        return plain, later

    def _layers(self, stages: list[Stage]) -> Iterator[list[Stage]]:
        """Runs of stages of which none reads another."""
        layer: list[Stage] = []
        members: set[Rule] = set()
        for stage in stages:
            if any(members.intersection(self._rules.upstream(rule)) for rule in stage):
                yield layer
                layer, members = [], set()
            layer.append(stage)
            members.update(stage)
        yield layer

    def _run(self, layers: Iterable[list[Stage]], times: Times, database: Database) -> dict[Rule, Outcome]:
        outcomes = self._results(layers, times, database)
        self._add_episodes({rule: each for rule, each in outcomes.items() if rule.is_alert and each.firing is None})
        add_grafana_episodes(outcomes, self._by_promtool)
        return outcomes

    def _results(self, layers: Iterable[list[Stage]], times: Times, database: Database) -> dict[Rule, Outcome]:
        outcomes: dict[Rule, Outcome] = {}
        for layer in layers:
            alone = [rule for rule, *others in layer if not (others or self._rules.feeds_itself(rule))]
            results = database.query_server.each(lambda rule: results_of(rule, times[rule], database), alone)
            for rule, outcome in zip(alone, results, strict=True):
                outcomes[rule] = outcome
                record(rule, outcome, database)
            for stage in layer:
                if stage[0] not in outcomes:
                    outcomes |= advance_together([rule for rule in stage if not rule.grafana], times, database)
                    outcomes |= {rule: results_of(rule, times[rule], database) for rule in stage if rule.grafana}
        return outcomes

    def _run_until_stable(
        self, stages: list[Stage], times: Times, database: Database, others: dict[Rule, Outcome], until: float
    ) -> dict[Rule, Outcome]:
        """Rules that read ALERTS can read each other's too, so they run again until what they find stays the same."""
        readers = [rule for stage in stages for rule in stage if rule.query.selectors_of(ALERTS)]
        start = min((times[r][0] - self._rules.reach(r) - r.group.query_offset for r in readers), default=0)

        def states(reader: Rule, outcomes: dict[Rule, Outcome]) -> Iterator[Bundle]:
            def runs_later(rule: Rule) -> bool:
                if rule.group.vmalert:  # it writes in the background
                    return True
                return rule.number >= reader.number and (rule.group is reader.group or self._rules.reads_alerts(rule))

            add_active_episodes(outcomes, reader, self._add_episodes)
            return alert_states(reader, outcomes, runs_later, max(start, -2 * LONGEST_HISTORY), until)

        def with_their_states(outcomes: dict[Rule, Outcome]) -> Iterator[list[Stage]]:
            for stage in stages:
                database.replace(ALERTS, (each for rule in stage if rule in readers for each in states(rule, outcomes)))
                yield [stage]

        def found(outcomes: dict[Rule, Outcome]) -> list[object]:
            return [(b.label_sets, b.samples.present.tolist()) for reader in readers for b in states(reader, outcomes)]

        own: dict[Rule, Outcome] = {}
        before: dict[Rule, Outcome] = {}
        for _ in range(_MOST_ROUNDS):
            before = {rule: _latched(outcome, before.get(rule)) for rule, outcome in own.items()}
            own = self._run(with_their_states(others | before), times, database)
            if found(before) == found(own):
                return own
            if any(not rule.is_alert for stage in stages for rule in stage):  # what was recorded cannot be taken back
                break
        for outcome in own.values():
            outcome.unsettled = True
        return own


def _further_back(rule: Rule) -> float:
    """Than its selectors say. Some of MetricsQL's functions read all of five more minutes."""
    return rule.group.query_offset + (2 * LOOKBACK if rule.group.on_victoriametrics and rule.query.stepwise else 0)


def _newest(samples: Samples, times: Floats) -> Samples:
    """Only those that an instant selector finds at these times."""
    if samples.lingers:
        return samples
    kept = np.unique((samples.times.searchsorted(times + 1e-6) - 1).clip(0))
    return Samples(samples.labels, samples.times[kept], samples.values[kept], samples.present[kept])


def _latched(outcome: Outcome, before: Outcome | None) -> Outcome:
    """An alert that keeps itself firing lasts one step longer in each round, so guess that it never ends.

    Each evaluation reads only the past. So a guess that the next round confirms is the one true outcome.
    """
    ends = {(each.start, *each.labels.items()): each.end for each in (before.episodes if before else ())}

    def has_grown(episode: Episode) -> bool:
        earlier = ends.get((episode.start, *episode.labels.items()))
        return earlier is not None and episode.end is not None and episode.end > earlier

    return replace(
        outcome, episodes=[replace(each, end=None) if has_grown(each) else each for each in outcome.episodes]
    )


def _selected_samples(times: Times, telemetry: Telemetry, until: float, only: Partition | None) -> Iterator[Bundle]:
    """The scraped samples that some rule selects, and only as far back as it reads."""
    earliest: dict[Selector, float] = {}
    for rule, evaluations in times.items():
        for selector in rule.query.selectors:
            start = float(evaluations[0]) - min(selector.reach, LONGEST_HISTORY) - _further_back(rule)
            plain = Selector(selector.matchers)
            earliest[plain] = min(earliest.get(plain, 0), start)
    starts: dict[Stream, float] = {}
    for selector, start in sorted(earliest.items(), key=lambda item: -item[1]):
        streams = only.select(telemetry, selector) if only else telemetry.select(selector)
        starts |= {stream: start - min(stream.interval, LOOKBACK) for stream in streams}
    if (count := sum((until - start) / stream.interval for stream, start in starts.items())) > MAX_SAMPLES:
        cause = f"The rules would read {count:,.0f} samples, over the limit of {MAX_SAMPLES:,}"
        raise Unreproducible(f"{cause}; drill a smaller fleet, or shorten the contract's windows.")
    for first, *duplicates in _duplicates(starts):
        samples = first.sample(telemetry.state, start := starts.pop(first), until)
        for duplicate in duplicates:
            del starts[duplicate]
            if duplicate.job is first.job and duplicate.target.timing == first.target.timing:
                other = duplicate.sample(telemetry.state, start, until)
                values = np.where(samples.present, samples.values, other.values)
                samples = Samples(samples.labels, samples.times, values, samples.present | other.present, other.lingers)
        yield Bundle(samples, [samples.labels])
    yield from telemetry.bundles(starts, until)


def _duplicates(streams: Iterable[Stream]) -> list[list[Stream]]:
    """Relabelling can make several series one. Prometheus then keeps the first of each scrape."""
    by_labels: dict[bytes, list[Stream]] = {}
    for stream in streams:
        if stream.job.may_repeat_series:
            by_labels.setdefault(encoded_labels(stream.series.labels), []).append(stream)
    return [same for same in by_labels.values() if len(same) > 1]
