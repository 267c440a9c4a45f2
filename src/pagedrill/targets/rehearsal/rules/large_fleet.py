"""The outcomes that can be had without evaluating a rule on every node of a large fleet at every step."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache

from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.simulation.scrape import Job, Stream
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.rehearsal.rules.evaluation import RuleEngine
from pagedrill.targets.rehearsal.rules.partitions import Partition, partition_for
from pagedrill.targets.sandbox.rule_outcome import Outcome, Outcomes
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

LARGE_FROM = 16  # nodes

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
        for rule in affected:
            if rule not in outcomes and (nothing := self._nothing_from(rule, changed.get(rule, []), telemetry, until)):
                outcomes[rule] = nothing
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

    def _typical_streams(self, tenant: str) -> Streams:
        """For each alert, its series about the typical nodes, and those that are about no node."""
        telemetry, nodes = Telemetry(self._jobs, FleetState(True, tenant=tenant)), {"", *self._typical_nodes()}
        return {
            rule: [s for each in self._rules.scraped(rule) for s in telemetry.select(each) if s.about.node in nodes]
            for rule in self._rules.alerts
        }
