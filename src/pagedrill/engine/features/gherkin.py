"""Read a feature file as people type it, and refuse any scenario that could pass without checking anything."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from gherkin.errors import CompositeParserException
from gherkin.parser import Parser

from pagedrill.files.text import read_text
from pagedrill.files.typography import plain_gherkin
from pagedrill.model.errors import InputError, Place
from pagedrill.model.run.plan import Step
from pagedrill.model.run.results import ScenarioHeading

Node = Mapping[str, Any]  # of the Gherkin parser's tree

_KINDS = {"Context": "given", "Action": "when", "Outcome": "then"}
# Gherkin takes these for description and drops them, when they come before a scenario's first real step.
_MISTYPED_STEP = re.compile(r"(given|when|then|and|but)\b", re.IGNORECASE)
_MISTYPED_HEADING = re.compile(r"(scenario( outline)?|background|examples)\s*:|scenario\b", re.IGNORECASE)


@dataclass(frozen=True)
class Scenario:
    """A scenario of a feature file, or one `row` of an outline. Its steps include those of its backgrounds."""

    file: Path
    feature: str
    name: str
    row: Mapping[str, str]
    tags: frozenset[str]
    steps: Sequence[Step]

    @property
    def key(self) -> tuple[Path, str, tuple[tuple[str, str], ...]]:
        return self.file.resolve(), self.name, tuple(self.row.items())

    @property
    def heading(self) -> ScenarioHeading:
        title = f"{self.name}[{'-'.join(self.row.values())}]" if self.row else self.name
        lines = [str(step) for step in self.steps]
        return ScenarioHeading(f"{stable_name(self.file)}::{title}", title, self.feature, sorted(self.tags), lines)


@dataclass(frozen=True)
class Feature:
    """A feature file: the parser's tree, and the scenarios in it."""

    document: Node
    scenarios: Sequence[Scenario]


def stable_name(path: Path) -> str:
    """The file's path below `features/`, which does not move with the folder that the run starts in."""
    root = next((parent for parent in path.parents if parent.name == "features"), path.parent)
    return path.relative_to(root).as_posix()


def read_feature(path: Path) -> Feature:
    return _parsed(path, plain_gherkin(read_text(path)))


@cache
def _parsed(path: Path, text: str) -> Feature:
    lines = text.split("\n")
    try:
        document: Node = Parser().parse(text)
    except CompositeParserException as errors:
        line = min(errors.errors[0].location["line"], len(lines))
        cause = f"'{lines[line - 1].strip()}' is not Gherkin here; a step starts with Given, When, Then or And"
        raise InputError(Place(path, line), cause) from None
    if not (feature := document.get("feature")):
        raise InputError(Place(path), "the file has no 'Feature:'")
    _refuse_lost_text(path, lines, feature)
    scenarios: list[Scenario] = []
    first_seen: dict[str, int] = {}
    for node, tags, background in _scenarios_in(path, feature, frozenset(), []):
        place = _place(path, node)
        if first_seen.setdefault(node["name"], place.line) != place.line:
            raise InputError(place, f"line {first_seen[node['name']]} already has a scenario '{node['name']}'")
        scenario = Scenario(path, feature["name"], node["name"], {}, tags, [*background, *_steps(path, node)])
        _refuse_empty_scenario(place, scenario)
        scenarios += _rows_of(scenario, node)
    if not scenarios:
        raise InputError(_place(path, feature), "the feature has no scenario")
    return Feature(document, scenarios)


def _scenarios_in(
    path: Path, parent: Node, tags: frozenset[str], background: list[Step]
) -> Iterator[tuple[Node, frozenset[str], list[Step]]]:
    """Those of a feature or a rule, each with the tags and the background steps that apply to it."""
    tags |= _tags(path, parent)
    for child in parent["children"]:
        if "background" in child:
            background = [*background, *_steps(path, child["background"])]
        elif "rule" in child:
            yield from _scenarios_in(path, child["rule"], tags, background)
        else:
            yield child["scenario"], tags | _tags(path, child["scenario"]), background


def _steps(path: Path, block: Node) -> Iterator[Step]:
    kind = ""
    for step in block["steps"]:
        if not (kind := _KINDS.get(step["keywordType"], kind)):
            raise InputError(_place(path, step), "the first step must start with Given, When or Then")
        step["text"] = " ".join(step["text"].split())
        yield Step(kind, step["keyword"].strip(), step["text"], step["location"]["line"])


def _rows_of(outline: Scenario, node: Node) -> Iterator[Scenario]:
    if not node["examples"]:
        if re.search("outline|template", node["keyword"], re.IGNORECASE):
            raise InputError(_place(outline.file, node), "this outline has no Examples")
        yield outline
    for examples in node["examples"]:
        if not examples["tableBody"]:
            raise InputError(_place(outline.file, examples), "these Examples have no rows")
        for cells in (each["cells"] for each in examples["tableBody"]):
            row = {
                name["value"]: cell["value"] for name, cell in zip(examples["tableHeader"]["cells"], cells, strict=True)
            }
            steps = [replace(step, text=_filled_in(step.text, row)) for step in outline.steps]
            yield replace(outline, row=row, tags=outline.tags | _tags(outline.file, examples), steps=steps)


def _filled_in(text: str, row: Mapping[str, str]) -> str:
    return re.sub(r"<(.+?)>", lambda name: row.get(name[1], name[0]), text)


def _tags(path: Path, node: Node) -> frozenset[str]:
    for tag in node["tags"]:
        if not re.fullmatch(r"@[^\W_][\w.-]*", tag["name"]):
            raise InputError(
                _place(path, tag), f"the tag '{tag['name']}' may hold only letters, digits, '_', '.' and '-'"
            )
    return frozenset(tag["name"][1:] for tag in node["tags"])


def _refuse_lost_text(path: Path, lines: Sequence[str], node: Node) -> None:
    for text in map(str.strip, node["description"].split("\n")):
        if _MISTYPED_HEADING.match(text) or ("steps" in node and _MISTYPED_STEP.match(text)):
            start = node["location"]["line"]
            line = next(n for n, other in enumerate(lines, start=1) if n > start and other.strip() == text)
            cause = f"'{text}' would be ignored as a description; write the keyword as in 'Then' or 'Scenario:'"
            raise InputError(Place(path, line), cause)
    for child in node.get("children", ()):
        _refuse_lost_text(path, lines, *child.values())


def _refuse_empty_scenario(place: Place, scenario: Scenario) -> None:
    if not scenario.name:
        raise InputError(place, "the scenario has no name")
    kinds = [step.kind for step in scenario.steps]
    if "then" not in kinds:
        raise InputError(place, f"'{scenario.name}' has no Then step, so it checks nothing")
    for step in scenario.steps[kinds.index("then") :]:
        if step.kind != "then":
            cause = "every Given and When must come before the first Then; start another scenario"
            raise InputError(Place(place.path, step.line), cause)


def _place(path: Path, node: Node) -> Place:
    return Place(path, node["location"]["line"])
