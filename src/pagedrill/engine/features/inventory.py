"""The scenarios in feature files, to be held against those that ran and against those that pagedrill ships."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pagedrill.engine.features.gherkin import Scenario, read_feature, stable_name
from pagedrill.model.errors import InputError
from pagedrill.model.faults.catalogue import DOMAINS
from pagedrill.model.faults.declarations import starter_folder
from pagedrill.model.run.abilities import Abilities
from pagedrill.model.run.metadata import Departure
from pagedrill.model.run.plan import Step

STAGING_ONLY = "staging_only"
SKIPS = {"skip", "skipif"}


class Inventory:
    """Every scenario on disk. Those that are `due` make a whole run on this target."""

    def __init__(self, files: Iterable[Path], abilities: Abilities) -> None:
        self._scenarios: list[Scenario] = []
        self._unreadable: list[Path] = []
        for file in files:
            try:
                self._scenarios += read_feature(file).scenarios
            except InputError:
                self._unreadable.append(file)
        self.not_due = set() if abilities.real_service else {STAGING_ONLY}  # tags
        self.due = [each for each in self._scenarios if not each.tags & self.not_due]

    def left_out(self, chosen: Iterable[Scenario]) -> list[str]:
        keys = {scenario.key for scenario in chosen}
        return [*(each.heading.id for each in self.due if each.key not in keys), *map(stable_name, self._unreadable)]

    def departures(self, is_redefined: Callable[[Step], bool], later_faults: set[str]) -> Sequence[Departure]:
        """From the shipped scenarios of the contract's edition."""
        kept, names = set(map(_substance, self._scenarios)), {each.name for each in self._scenarios}
        found = []
        for file in sorted((starter_folder() / "features").glob("*.feature")):
            for shipped in (each for each in read_feature(file).scenarios if not each.tags & later_faults):
                if _substance(shipped) not in kept:
                    found.append(Departure(file.name, shipped.name, "changed" if shipped.name in names else "missing"))
                elif any(map(is_redefined, shipped.steps)):
                    found.append(Departure(file.name, shipped.name, "redefined"))
        return list(dict.fromkeys(found))


def _substance(scenario: Scenario) -> object:
    """What it does, whatever its name, its file, the tags that only help to choose it, or its letter case."""
    tags = scenario.tags & {STAGING_ONLY, *SKIPS, *DOMAINS}
    return tags, tuple((step.kind, step.text.casefold()) for step in scenario.steps)
