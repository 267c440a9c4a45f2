"""A rule that never combines nodes need not be evaluated on all of them, but only on those that a fault changes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from pagedrill.model.selector import Matcher, Selector
from pagedrill.simulation.scrape import Stream
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.sandbox.rule_outcome import Outcome
from pagedrill.vendor.rules.kept_labels import read_whole
from pagedrill.vendor.rules.rule_set import Rule, RuleSet


@dataclass(frozen=True)
class Partition:
    """The series whose `label` has one of these `values`, and all that the selectors with `whole` matchers select."""

    label: str
    values: frozenset[str]
    whole: frozenset[tuple[Matcher, ...]] = frozenset()

    def select(self, telemetry: Telemetry, selector: Selector) -> Sequence[Stream]:
        streams = telemetry.select(selector)
        if selector.matchers in self.whole:
            return streams
        return [stream for stream in streams if stream.series.labels.get(self.label, "") in self.values]

    def holds_all_of(self, outcome: Outcome) -> bool:
        return not outcome.errors and all(dict(series).get(self.label, "") in self.values for series in outcome.true)


def partition_for(
    rule: Rule, rules: RuleSet, streams: Collection[Stream], labels: Iterable[str], roughly: bool = False
) -> Partition | None:
    """By the first of these labels that the rule keeps. Its other results do not depend on these streams.

    Taken `roughly`, the partition also stands in for what the rule reads of the whole fleet.
    """
    for label in labels:
        whole = read_whole(rule, label, rules)
        whole = frozenset() if roughly and whole else whole
        if whole is None or any(Selector(each).matches(s.series.labels) for each in whole for s in streams):
            continue
        if "" not in (values := frozenset(stream.series.labels.get(label, "") for stream in streams)):
            return Partition(label, values, whole)
    return None
