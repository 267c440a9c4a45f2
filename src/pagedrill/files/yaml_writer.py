"""Write a tree back as YAML, in a way that traces a line in a complaint from a Go program to the vendor's own file."""

import re

from pagedrill.files.yaml_tree import Located, Text
from pagedrill.model.errors import Place


def dump_yaml(tree: object) -> str:
    return _written(tree, [None]) + "\n"


def origin_of(tree: object, line: int) -> Place | None:
    """Where the value on this line of the tree's dump was written."""
    places: list[Place | None] = [None]
    _written(tree, places)
    return places[min(line, len(places)) - 1]


def _written(tree: object, places: list[Place | None]) -> str:
    """A value from another place begins a line. `places` gains the place of each line."""
    start = ""
    if isinstance(tree, Located) and tree.path and (place := Place(tree.path, tree.line)) != places[-1]:
        start = "\n "
        places.append(place)
    if isinstance(tree, dict):
        pairs = "".join(f"{_written(key, places)}: {_written(value, places)}, " for key, value in tree.items())
        return start + "{" + pairs + "}"
    if isinstance(tree, list | tuple):
        return start + "[" + "".join(f"{_written(item, places)}, " for item in tree) + "]"
    return start + _scalar(tree)


def _scalar(value: object) -> str:
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    # A bare word stays bare, so that Go decides whether `yes` or `5` is text.
    if isinstance(value, Text) and not value.quoted and re.fullmatch(r"\w[\w.+-]*", value, re.ASCII):
        return "'null'" if value.lower() == "null" else value
    return '"' + re.sub(r"[^ !#-\[\]-~]", lambda character: f"\\U{ord(character[0]):08x}", value) + '"'
