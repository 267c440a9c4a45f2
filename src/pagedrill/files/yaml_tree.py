"""YAML as a tree of text that remembers where it was written.

No scalar is given a type: `2.10`, `17:00` and `yes` stay as written, and mean whatever their reader says.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from pagedrill.model.durations import parse_duration
from pagedrill.model.errors import InputError, Place
from pagedrill.model.spelling import as_known


class Located:
    """A value that knows its file and line."""

    path: Path | None = None
    line = 0

    def at(self, other: object) -> Self:
        """Stand where another value does."""
        self.path, self.line = getattr(other, "path", None), getattr(other, "line", 0)
        return self


class Text(Located, str):
    """A scalar, as it was written."""

    quoted = False
    is_block = False  # written after `|`, so each of its lines is one of the file's
    is_blank = False  # a key with nothing after it, not even `null`
    is_stray = False  # a key with no colon, as the `c` of `{a: b, c}`
    alias = ""  # the anchor's name, where it was written as `*name`


class Map(Located, dict[str, Any]):
    """A mapping."""

    def updated(self, **values: Any) -> "Map":
        return Map({**self, **values}).at(self)


class Seq(Located, list[Any]):
    """A list."""


def _deepest(tree: object, *keys: str | int) -> object:
    found = tree
    for step in keys:
        if isinstance(tree, dict) and (key := as_known(str(step), tree)) in tree:
            tree, candidate = tree[key], key
        elif isinstance(tree, list) and isinstance(step, int) and step < len(tree):
            tree = candidate = tree[step]
        else:
            continue
        found = candidate if getattr(candidate, "line", 0) else found
    return found


def line_of(tree: object, *keys: str | int) -> int:
    """The line of the deepest of these keys and items that exists."""
    return getattr(_deepest(tree, *keys), "line", 0) or 1


def place_of(path: Path, tree: object, *keys: str | int) -> Place:
    """`path` is for a value that does not know its file."""
    return Place(getattr(_deepest(tree, *keys), "path", None) or path, line_of(tree, *keys))


def maps_in(tree: object) -> Iterator[Map]:
    """Every mapping, at any depth."""
    return (part for part in _parts(tree) if isinstance(part, Map))


def texts_in(tree: object) -> Iterator[Text]:
    """Every scalar value, in file order."""
    return (part for part in _parts(tree) if isinstance(part, Text))


def _parts(tree: object) -> Iterator[object]:
    yield tree
    if isinstance(tree, dict | list):
        for child in list(tree.values()) if isinstance(tree, dict) else tree:
            yield from _parts(child)


def place_quoted_in(complaint: str, path: Path, tree: Map) -> Place:
    """For a complaint with no line number: where the last value that it quotes stands."""
    texts = list(texts_in(tree))
    for quoted in reversed([a or b for a, b in re.findall(r"\"([^\"]+)\"|`([^`]+)`", complaint)]):
        quoted = quoted.removeprefix("^(?:").removesuffix(")$")  # Go quotes a regex with its anchors
        if found := [text for text in texts if text == quoted] or [text for text in texts if quoted in text]:
            return place_of(path, found[0])
    figures = [word.rstrip(",") for word in complaint.split() if re.search(r"\d", word)]
    unquoted = [text for text in texts if len(text) > 3 and (complaint.endswith(text) or text in figures)]
    return place_of(path, unquoted[0] if unquoted else tree)


def without(tree: Map, *keys: str) -> Map:
    return Map({key: value for key, value in tree.items() if key not in keys}).at(tree)


def rebuilt(tree: Any, change: Callable[[Any], Any]) -> Any:
    """A copy with the same lines, in which each part is changed before what lies inside it."""
    tree = change(tree)
    if isinstance(tree, dict):
        return Map({key: rebuilt(value, change) for key, value in tree.items()}).at(tree)
    return Seq(rebuilt(item, change) for item in tree).at(tree) if isinstance(tree, list) else tree


def dig(tree: object, *keys: str) -> Any:
    """The value below these keys, or None."""
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def map_at(path: Path, parent: dict[str, Any], key: str) -> Map:
    """The mapping under a key, empty if there is none."""
    value = parent.get(key)
    if value is not None and not isinstance(value, Map):
        raise InputError(place_of(path, parent, key), f"'{key}' must hold keys and values")
    return value or Map()


def maps_at(path: Path, parent: dict[str, Any], key: str) -> list[Map]:
    """The list of mappings under a key, empty if there is none."""
    value = parent.get(key)
    if value is not None and not (isinstance(value, list) and all(isinstance(item, Map) for item in value)):
        raise InputError(place_of(path, parent, key), f"'{key}' must be a list whose items have keys and values")
    return value or []


def texts_at(path: Path, parent: dict[str, Any], key: str) -> list[str]:
    value = parent.get(key)
    if value is not None and not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
        raise InputError(place_of(path, parent, key), f"'{key}' must be a list whose items are text")
    return value or []


def labels_at(path: Path, parent: dict[str, Any], key: str) -> dict[str, str]:
    labels = map_at(path, parent, key)
    for name, value in labels.items():
        if isinstance(value, dict | list):
            raise InputError(place_of(path, labels, name), f"the value of '{name}' must be text; quote it")
    return {str(name): str(value or "") for name, value in labels.items()}


def duration_at(path: Path, parent: dict[str, Any], key: str, default: float = 0) -> float:
    if parent.get(key) is None:
        return default
    try:
        return parse_duration(str(parent[key]))
    except ValueError as error:
        raise InputError(place_of(path, parent, key), f"{key}: {error}") from None


def is_true(value: object) -> bool:
    """As the Go programs read a boolean."""
    return str(value).lower() in ("true", "yes", "on", "y")


def is_false(value: object) -> bool:
    return str(value).lower() in ("false", "no", "off", "n")
