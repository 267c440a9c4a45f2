"""YAML as a tree of text that remembers its lines.

No scalar is given a type: `2.10`, `17:00` and `yes` stay as written, and mean whatever their reader says.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from pagedrill.inputs.text import read_text
from pagedrill.model.durations import parse_duration
from pagedrill.model.errors import InputError, Place

MAX_DEPTH = 100
MAX_VALUES = 1_000_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Text(str):
    line = 0
    quoted = False


class Map(dict[str, Any]):
    line = 0


class Seq(list[Any]):
    line = 0


def line_of(tree: object, *path: str | int) -> int:
    """The line of the deepest key or item on `path` that exists."""
    line: int = getattr(tree, "line", 0)
    for step in path:
        if isinstance(tree, dict) and step in tree:
            line = getattr(next(key for key in tree if key == step), "line", line)
            tree = tree[step]
        elif isinstance(tree, list) and isinstance(step, int) and step < len(tree):
            tree = tree[step]
            line = getattr(tree, "line", line)
    return line or 1


def _texts_in(tree: object) -> Iterator[Text]:
    """Every scalar value, in file order."""
    if isinstance(tree, Text):
        yield tree
    elif isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from _texts_in(child)


def line_quoted_in(complaint: str, tree: Map) -> int:
    """For a complaint with no line number: the line of the last value that it quotes."""
    texts = list(_texts_in(tree))
    for quoted in reversed([a or b for a, b in re.findall(r"\"([^\"]+)\"|`([^`]+)`", complaint)]):
        quoted = quoted.removeprefix("^(?:").removesuffix(")$")  # Go quotes a regex with its anchors
        if found := [text for text in texts if text == quoted] or [text for text in texts if quoted in text]:
            return found[0].line
    unquoted = [text for text in texts if len(text) > 3 and complaint.endswith(text)]
    return unquoted[0].line if unquoted else line_of(tree)


def load_documents(path: Path, text: str | None = None) -> list[Any]:
    """`text` stands for the file's own, for a document that is embedded in it."""
    text = read_text(path) if text is None else text
    try:
        _refuse_deep_nesting(path, text)
        builder = _Builder(path)
        return [builder.build(node) for node in yaml.compose_all(text, _Loader)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        cause = f"not valid YAML: {error.problem}{context}{_invisible_culprit(text, line)}"
        raise InputError(Place(path, line), cause) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(Place(path, line), f"not valid YAML: {error.reason}") from None


def load_map(path: Path, text: str | None = None) -> Map:
    """The only document of a file, which must be a mapping."""
    documents = [document for document in load_documents(path, text) if document is not None]
    if not documents:
        raise InputError(Place(path), "the file is empty")
    if len(documents) > 1:
        raise InputError(Place(path, line_of(documents[1])), "a second YAML document starts here; expected only one")
    if not isinstance(documents[0], Map):
        raise InputError(Place(path, line_of(documents[0])), "expected keys and values")
    return documents[0]


def map_at(path: Path, parent: dict[str, Any], key: str) -> Map:
    """The mapping under a key, empty if there is none."""
    value = parent.get(key)
    if value is not None and not isinstance(value, Map):
        raise InputError(Place(path, line_of(parent, key)), f"'{key}' must hold keys and values")
    return value or Map()


def maps_at(path: Path, parent: dict[str, Any], key: str) -> list[Map]:
    """The list of mappings under a key, empty if there is none."""
    value = parent.get(key)
    if value is not None and not (isinstance(value, list) and all(isinstance(item, Map) for item in value)):
        raise InputError(Place(path, line_of(parent, key)), f"'{key}' must be a list whose items have keys and values")
    return value or []


def labels_at(path: Path, parent: dict[str, Any], key: str) -> dict[str, str]:
    labels = map_at(path, parent, key)
    for name, value in labels.items():
        if isinstance(value, dict | list):
            raise InputError(Place(path, line_of(labels, name)), f"the value of '{name}' must be text; quote it")
    return {str(name): str(value or "") for name, value in labels.items()}


def duration_at(path: Path, parent: dict[str, Any], key: str, default: float) -> float:
    if parent.get(key) is None:
        return default
    try:
        return parse_duration(str(parent[key]))
    except ValueError as error:
        raise InputError(Place(path, line_of(parent, key)), f"{key}: {error}") from None


def is_true(value: object) -> bool:
    """As the Go programs read a boolean."""
    return str(value).lower() in ("true", "yes", "on", "y")


def _invisible_culprit(text: str, line: int) -> str:
    start = max(line - 2, 0)
    for number, content in enumerate(text.split("\n")[start:line], start=start + 1):
        if re.match(r" *\t", content):
            return f"; line {number} is indented with a tab, where YAML needs spaces"
        if "\u00a0" in content:
            return f"; line {number} has a no-break space, where YAML needs a plain one"
    return ""


def _refuse_deep_nesting(path: Path, text: str) -> None:
    """libyaml composes by recursion in C, so depth is checked on the flat event stream first."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(Place(path, line), f"nested more than {MAX_DEPTH} levels deep")


class _Builder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = 0

    def build(self, node: yaml.Node, depth: int = 0) -> Any:
        line = node.start_mark.line + 1
        self._values += 1
        if depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise InputError(Place(self._path, line), f"too large once aliases are expanded (limit {MAX_VALUES:,})")
        tree: Text | Seq | Map
        if isinstance(node, yaml.ScalarNode):
            if node.tag.endswith(":null"):
                return None
            tree = Text(node.value)
            tree.quoted = bool(node.style)
        elif isinstance(node, yaml.SequenceNode):
            tree = Seq(self.build(item, depth + 1) for item in node.value)
        else:
            tree = self._map(node, depth + 1)
        tree.line = line
        return tree

    def _map(self, node: yaml.Node, depth: int) -> Map:
        own, merged = Map(), []
        for key_node, value_node in node.value:
            place = Place(self._path, key_node.start_mark.line + 1)
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(place, "a key must be text; an unquoted {{ template }} reads as a mapping")
            value = self.build(value_node, depth)
            if key_node.tag.endswith(":merge"):
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(other, Map) for other in merged):
                    raise InputError(place, "'<<' can merge only mappings")
                continue
            key = Text(key_node.value)
            key.line = place.line
            if key in own:
                raise InputError(place, f"the key '{key}' is already set on line {line_of(own, key)}")
            own[key] = value
        for other in merged:
            for inherited, value in other.items():
                own.setdefault(inherited, value)
        return own
