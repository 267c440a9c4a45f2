"""The outcomes that can be had without evaluating a rule on every node of a large fleet at every step."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache

from pagedrill.model.durations import MINUTE
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.simulation.scrape import Job, Stream
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.rehearsal.rules.evaluation import RuleEngine
from pagedrill.targets.rehearsal.rules.partitions import Partition, partition_for
from pagedrill.targets.sandbox.rule_outcome import Outcome, Outcomes
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

LARGE_FROM = 16  # nodes
SPAN = 15 * MINUTE  # timelines with no fault come in multiples of this, so that most scenarios can share one

Streams = Mapping[Rule, list[Stream]]


class LargeFleet:
    """`typical_nodes` gives some nodes that stand for all while the fleet is healthy."""

    def __init__(
        self, rules: RuleSet, jobs: list[Job], evaluator: RuleEngine, typical_nodes: Callable[[], Collection[str]]
    ) -> None:
        self._rules = rules
        self._jobs = jobs
        self._evaluator = evaluator
        self._typical_nodes = typical_nodes
        self.typical = cache(self._typical_streams)
        self._is_fed_only_by_faults = cache(self._healthy_feeders_record_nothing)

    def outcomes(
        self, affected: list[Rule], changed: Streams, telemetry: Telemetry, until: float, known: Outcomes
    ) -> dict[Rule, Outcome]:
        """Those of the affected rules for which there is a shortcut, and those of their feeders."""
        outcomes: dict[Rule, Outcome] = {}
        for only, rules in self._by_partition(affected, changed, known):
            found = self._evaluator.evaluate(rules, telemetry, until, known, only)
            for rule in rules:
                # On a healthy fleet the partition is only a sample, so it must find nothing at all.
                if only.holds_all_of(found[rule]) and not (telemetry.state.is_healthy and found[rule].true):
                    outcomes |= {step: found[step] for step in self._rules.upstream(rule)}
        for rule in (each for each in affected if each not in outcomes):
            if nothing := self._nothing_from(rule, changed.get(rule, []), telemetry, until):
                outcomes[rule] = nothing
            elif struck := self._where_it_is_fed(rule, telemetry):
                found = self._evaluator.evaluate([rule], telemetry, until, known, struck)
                outcomes |= {step: found[step] for step in self._rules.upstream(rule)}
        return outcomes

    def _by_partition(
        self, affected: list[Rule], changed: Streams, known: Outcomes
    ) -> Iterator[tuple[Partition, list[Rule]]]:
        """The rules whose known results all lie in the partition, so that those found there replace them."""
        alike: dict[tuple[str, frozenset[object]], list[tuple[Partition, Rule]]] = {}
        for rule in affected:
            if self._rules.reads_alerts(rule) and any(self._reads(rule, other) for other in affected):
                continue
            only = partition_for(rule, self._rules, changed.get(rule, []))
            if only and all(only.holds_all_of(known[step]) for step in self._rules.upstream(rule) if step in known):
                alike.setdefault((only.label, only.whole), []).append((only, rule))
        for own in alike.values():
            values = frozenset().union(*(only.values for only, _ in own))
            yield replace(own[0][0], values=values), [rule for _, rule in own]

    def _reads(self, reader: Rule, other: Rule) -> bool:
        return other is not reader and self._rules.reads_alerts(reader, other.name)

    def _nothing_from(self, rule: Rule, streams: list[Stream], telemetry: Telemetry, until: float) -> Outcome | None:
        """An empty outcome, if a rule that compares a node with the fleet can be seen not to fire.

        A few evaluations on the whole fleet prove that. Every evaluation on a few nodes shows whether it becomes
        pending, which a finding might have to say.
        """
        is_plain = len(self._rules.upstream(rule)) == 1 and not (rule.query.stepwise or self._rules.reads_alerts(rule))
        if not is_plain or rule.hold < 2 * rule.group.interval or any(self._reads(r, rule) for r in self._rules.alerts):
            return None
        sample = [*streams, *self.typical(telemetry.state.tenant)[rule]]
        if not (only := partition_for(rule, self._rules, sample, roughly=True)):
            return None
        found = self._evaluator.expression(rule, telemetry, until, only)
        return None if found.true or found.errors or self._evaluator.may_fire(rule, telemetry, until) else found

    def _where_it_is_fed(self, rule: Rule, telemetry: Telemetry) -> Partition | None:
        """Recordings that keep nodes apart, and are empty on healthy ones, are needed only on the others."""
        state = telemetry.state
        if not self._is_fed_only_by_faults(rule, state.busy, state.tenant):
            return None
        struck = telemetry.touched_by(state.differing(FleetState(state.busy)), self._fed_from(rule).__contains__)
        return self._of_its_feeders(rule, [each for each in struck if not each.series.uncollected], state.tenant)

    def _healthy_feeders_record_nothing(self, rule: Rule, busy: bool, tenant: str) -> bool:
        _, *feeders = self._rules.upstream(rule)
        if not feeders or rule.grafana or self._rules.reads_alerts(rule) or not all(f.query.timeless for f in feeders):
            return False
        if not (only := self._of_its_feeders(rule, [], tenant)):
            return False
        healthy = Telemetry(self._jobs, FleetState(busy, tenant=tenant))
        found = self._evaluator.evaluate([rule], healthy, SPAN, {}, only)
        read = (feeder for selector in rule.query.selectors for feeder in self._rules.recordings_read_by(selector))
        return all(found[feeder].recorded_nothing for feeder in read)

    def _fed_from(self, rule: Rule) -> set[str]:
        return {each.metric for feeder in self._rules.upstream(rule)[1:] for each in feeder.query.selectors}

    def _of_its_feeders(self, rule: Rule, struck: list[Stream], tenant: str) -> Partition | None:
        """The rule itself reads the whole fleet, so its feeders must not find any of that."""
        own, theirs = {each.metric for each in rule.query.selectors}, self._fed_from(rule)
        if "" in own | theirs or own & theirs:
            return None
        streams = [*struck, *(each for each in self.typical(tenant)[rule] if each.metric in theirs)]
        only, *others = {partition_for(feeder, self._rules, streams) for feeder in self._rules.upstream(rule)[1:]}
        if others or not only or only.whole:
            return None
        return replace(only, whole=frozenset(each.matchers for each in rule.query.selectors))

    def _typical_streams(self, tenant: str) -> Streams:
        """For each alert, its series about the typical nodes, and those that are about no node."""
        telemetry, nodes = Telemetry(self._jobs, FleetState(True, tenant=tenant)), {"", *self._typical_nodes()}
        return {
            rule: [s for each in self._rules.scraped(rule) for s in telemetry.select(each) if s.about.node in nodes]
            for rule in self._rules.alerts
        }
