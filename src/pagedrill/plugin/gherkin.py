"""Read a feature file as people type it, and refuse any scenario that could pass without checking anything."""

import re
from pathlib import Path
from typing import Any

from gherkin.errors import CompositeParserException
from gherkin.parser import Parser
from pytest_bdd import feature as feature_cache
from pytest_bdd.exceptions import GherkinParseError
from pytest_bdd.gherkin_parser import GherkinDocument
from pytest_bdd.parser import Feature, FeatureParser, ScenarioTemplate

from pagedrill.files.text import read_text
from pagedrill.files.typography import plain_gherkin
from pagedrill.model.errors import InputError, Place

# Gherkin takes these for description and drops them, when they come before a scenario's first real step.
_MISTYPED_STEP = re.compile(r"(given|when|then|and|but)\b", re.IGNORECASE)
_MISTYPED_HEADING = re.compile(r"(scenario( outline)?|background|examples)\s*:|scenario\b", re.IGNORECASE)


class _NormalisedParser(FeatureParser):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path.parent), path.name)
        self._path = path
        self._lines = plain_gherkin(read_text(path)).split("\n")

    def _parse_feature_file(self) -> GherkinDocument:
        try:
            document = Parser().parse("\n".join(self._lines))
        except CompositeParserException as errors:
            line = min(errors.errors[0].location["line"], len(self._lines))
            cause = (
                f"'{self._lines[line - 1].strip()}' is not Gherkin here; a step starts with Given, When, Then or And"
            )
            raise InputError(Place(self._path, line), cause) from None
        if "feature" not in document:
            raise InputError(Place(self._path), "the file has no 'Feature:'")
        parsed = GherkinDocument.from_dict(document)
        self._refuse_lost_text(parsed)
        return parsed

    def _refuse_lost_text(self, document: GherkinDocument) -> None:
        feature = document.feature
        rules = [child.rule for child in feature.children if child.rule]
        children = [*feature.children, *(child for rule in rules for child in rule.children)]
        scenarios = [child.scenario for child in children if child.scenario]
        blocks: list[Any] = [*scenarios, *(child.background for child in children if child.background)]
        headed: list[Any] = [feature, *rules, *blocks]
        descriptions = [(part.location.line, part.description, _MISTYPED_HEADING) for part in headed]
        descriptions += [(block.location.line, block.description, _MISTYPED_STEP) for block in blocks]
        for start, description, mistyped in descriptions:
            for text in filter(mistyped.match, map(str.strip, description.split("\n"))):
                line = next(n for n, other in enumerate(self._lines, start=1) if n > start and other.strip() == text)
                cause = f"'{text}' would be ignored as a description; write the keyword as in 'Then' or 'Scenario:'"
                raise InputError(Place(self._path, line), cause)
        if not scenarios:
            raise InputError(Place(self._path, feature.location.line), "the feature has no scenario")
        first_seen: dict[str, int] = {}
        for scenario in scenarios:
            place = Place(self._path, scenario.location.line)
            if not scenario.name:
                raise InputError(place, "the scenario has no name")
            if first_seen.setdefault(scenario.name, place.line) != place.line:
                raise InputError(place, f"line {first_seen[scenario.name]} already has a scenario '{scenario.name}'")
            for examples in scenario.examples:
                if not examples.table_body:
                    raise InputError(Place(self._path, examples.location.line), "these Examples have no rows")
            if not scenario.examples and re.search("outline|template", scenario.keyword, re.IGNORECASE):
                raise InputError(place, "this outline has no Examples")


def load_feature(path: Path) -> Feature:
    """Parse, check, and leave in pytest-bdd's cache, where its `scenario` and `scenarios` will look."""
    try:
        feature = _NormalisedParser(path).parse()
    except GherkinParseError as error:
        raise InputError(Place(path, error.line), error.message) from None
    for scenario in feature.scenarios.values():
        _refuse_empty_scenario(path, scenario)
    feature_cache.features[feature.filename] = feature
    return feature


def _refuse_empty_scenario(path: Path, scenario: ScenarioTemplate) -> None:
    kinds = [step.type for step in scenario.steps]
    if "then" not in kinds:
        raise InputError(Place(path, scenario.line_number), f"'{scenario.name}' has no Then step, so it checks nothing")
    for step in scenario.steps[kinds.index("then") :]:
        if step.type != "then":
            cause = "every Given and When must come before the first Then; start another scenario"
            raise InputError(Place(path, step.line_number), cause)
    for step in scenario.steps:
        step.name = " ".join(step.name.split())
