"""Which alert to name for an inhibition that Alertmanager reported. Of several, it picks one at random."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pagedrill.inputs.yaml_tree import maps_at
from pagedrill.monitoring.routing import Routing
from pagedrill.targets.rehearsal.outcome import Spell


@dataclass
class Sides:
    """The numbers of the inhibit rules that an alert matches, on either side."""

    source: set[int]
    target: set[int]


class Inhibitors:
    def __init__(self, routing: Routing, spells: Sequence[Spell], sides: Sequence[Sides]) -> None:
        self._equal = [rule.get("equal") or [] for rule in maps_at(routing.path, routing.tree, "inhibit_rules")]
        self._spells = spells
        self._sides = sides
        self._sources: dict[tuple[int, tuple[str, ...]], list[int]] = defaultdict(list)
        for index in sorted(range(len(spells)), key=lambda index: spells[index].start):
            for rule in sides[index].source:
                self._sources[self._kind(rule, index)].append(index)

    def oldest(self, target: int, at: float) -> int | None:
        """Under the first rule that applies. Two alerts that each match both its sides do not inhibit each other."""
        own = self._sides[target]
        for rule in sorted(own.target):
            for index in self._sources[self._kind(rule, target)]:
                if self._spells[index].is_firing(at) and not (rule in own.source and rule in self._sides[index].target):
                    return index
        return None

    def _kind(self, rule: int, index: int) -> tuple[int, tuple[str, ...]]:
        return rule, tuple(self._spells[index].labels.get(name, "") for name in self._equal[rule])
