"""The scenarios in feature files, to be held against those that ran and against those that pagedrill ships."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_bdd.parser import ScenarioTemplate

from pagedrill.injectors import starter_folder
from pagedrill.model.errors import InputError
from pagedrill.model.faults.catalogue import DOMAINS
from pagedrill.model.run.metadata import Departure
from pagedrill.plugin.feature_files import stable_name
from pagedrill.plugin.gherkin import load_feature
from pagedrill.plugin.steps import is_redefined

STAGING_ONLY = "staging_only"

# Any other tag only helps to choose scenarios.
_TAGS_THAT_MATTER = {STAGING_ONLY, "skip", "skipif", *DOMAINS}

Key = tuple[Path, str, tuple[tuple[str, str], ...]]


@dataclass(frozen=True)
class Example:
    """A scenario, or one row of an outline."""

    file: Path
    title: str
    row: Mapping[str, str]
    tags: frozenset[str]
    steps: tuple[tuple[str, str], ...]

    @property
    def key(self) -> Key:
        return key_of(self.file, self.title, self.row)

    @property
    def name(self) -> str:
        row = f"[{'-'.join(self.row.values())}]" if self.row else ""
        return f"{stable_name(self.file)}::{self.title}{row}"

    @cached_property
    def substance(self) -> object:
        """What it does, whatever its title, its file or the letter case of its steps."""
        return self.tags & _TAGS_THAT_MATTER, tuple((kind, text.casefold()) for kind, text in self.steps)


def key_of(file: Path, title: str, row: Mapping[str, str]) -> Key:
    return file.resolve(), title, tuple(row.items())


def tags_of(template: ScenarioTemplate) -> set[str]:
    return template.tags | template.feature.tags | (template.rule.tags if template.rule else set())


def _examples_in(file: Path) -> Iterator[Example]:
    for title, template in load_feature(file).scenarios.items():
        rows = [(row, examples.tags) for examples in template.examples for row in examples.as_contexts()]
        for row, tags in rows or [({}, set())]:
            steps = tuple((step.type, step.name) for step in template.render(row).steps)
            yield Example(file, title, row, frozenset(tags_of(template) | tags), steps)


class Inventory:
    def __init__(self, files: Iterable[Path]) -> None:
        self._examples: dict[Path, list[Example]] = {}
        self._unreadable: list[Path] = []
        for file in files:
            try:
                self._examples[file.resolve()] = list(_examples_in(file))
            except InputError:
                self._unreadable.append(file)

    @property
    def examples(self) -> list[Example]:
        return [example for own in self._examples.values() for example in own]

    def left_out(self, collected: set[Key], is_staging: bool) -> list[str]:
        due = [example for example in self.examples if is_staging or STAGING_ONLY not in example.tags]
        return [*(each.name for each in due if each.key not in collected), *map(stable_name, self._unreadable)]

    def departures(self) -> Sequence[Departure]:
        """From the shipped scenarios."""
        files = sorted((starter_folder() / "features").glob("*.feature"))
        shipped = [each for file in files for each in self._examples.get(file.resolve()) or _examples_in(file)]
        kept, titles = {each.substance for each in self.examples}, {each.title for each in self.examples}
        found = []
        for example in shipped:
            file = stable_name(example.file)
            if example.substance not in kept:
                found.append(Departure(file, example.title, "changed" if example.title in titles else "missing"))
            elif any(is_redefined(kind, text) for kind, text in example.steps):
                found.append(Departure(file, example.title, "redefined"))
        return list(dict.fromkeys(found))
