"""Which alert to name for an inhibition that Alertmanager reported. Of several, it picks one at random."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from pagedrill.files.yaml_tree import maps_at
from pagedrill.targets.sandbox.rule_outcome import Episode
from pagedrill.vendor.routing.alertmanager_config import Routing

# Prometheus sends a firing alert again at its first evaluation after a minute.
_RESENT_WITHIN = 120


@dataclass
class InhibitMatches:
    """The numbers of the inhibit rules that an alert matches, on either side."""

    source: set[int]
    target: set[int]


class Inhibitors:
    """The alerts that can inhibit others, by inhibit rule and by the values of its `equal` labels."""

    def __init__(
        self, routing: Routing, episodes: Sequence[Episode], sides: Sequence[InhibitMatches], lapses: bool
    ) -> None:
        self._lapses = lapses
        self._equal = [rule.get("equal") or [] for rule in maps_at(routing.path, routing.tree, "inhibit_rules")]
        self._episodes = episodes
        self._sides = sides
        self._sources: dict[tuple[int, tuple[str, ...]], list[int]] = defaultdict(list)
        for index in sorted(range(len(episodes)), key=lambda index: episodes[index].start):
            for rule in sides[index].source:
                self._sources[self._kind(rule, index)].append(index)

    def oldest(self, target: int, at: float) -> int | None:
        """Under the first rule that applies. Two alerts that each match both its sides do not inhibit each other."""
        own = self._sides[target]
        for rule in sorted(own.target):
            for index in self._sources[self._kind(rule, target)]:
                is_mutual = rule in own.source and rule in self._sides[index].target
                if self._episodes[index].is_firing(at) and not is_mutual:
                    return index
        return None

    def may_lapse(self, target: int) -> float | None:
        """When it could first slip through.

        From 0.30 a rule remembers one source of a kind. If that ends, the others count only once they are sent again.
        """
        episode, own = self._episodes[target], self._sides[target]
        kinds = [[self._episodes[index] for index in self._sources[self._kind(rule, target)]] for rule in own.target]
        ends = sorted({source.end for kind in kinds for source in kind if source.end is not None})
        for moment in (max(end, episode.start) for end in ends if self._lapses):
            holding = [kind for kind in kinds if any(source.is_firing(moment) for source in kind)]
            if episode.is_firing(moment) and holding and all(_has_a_gap(kind, moment) for kind in holding):
                return moment
        return None

    def shared_kinds(self) -> list[set[Hashable]]:
        """For each alert, something that it has in common with each one that it can inhibit, or be inhibited by."""
        targets = {self._kind(rule, index) for index, own in enumerate(self._sides) for rule in own.target}
        met = {kind for kind in targets if self._sources.get(kind)}
        return [
            {kind for rule in own.source | own.target if (kind := self._kind(rule, index)) in met}
            for index, own in enumerate(self._sides)
        ]

    def _kind(self, rule: int, index: int) -> tuple[int, tuple[str, ...]]:
        return rule, tuple(self._episodes[index].labels.get(name, "") for name in self._equal[rule])


def _has_a_gap(sources: list[Episode], moment: float) -> bool:
    """Whether one has just ended, and no other has been sent for the first time since."""
    last_end = max((source.end for source in sources if source.end is not None and source.end <= moment), default=None)
    if last_end is None or moment - last_end >= _RESENT_WITHIN:
        return False
    return not any(last_end < source.start and source.is_firing(moment) for source in sources)
