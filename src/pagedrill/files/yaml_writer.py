"""Write a tree back as YAML, in a way that traces a line in a complaint from a Go program to the vendor's own file."""

import re

from pagedrill.files.yaml_tree import Located, Text
from pagedrill.model.errors import Place


def dump_yaml(tree: object) -> str:
    return "".join(_Writer(tree).pieces) + "\n"


def origin_of(tree: object, line: int) -> Place | None:
    """Where the value on this line of the tree's dump was written."""
    places = _Writer(tree).places
    return places[min(line, len(places)) - 1]


def _escape(character: re.Match[str]) -> str:
    return f"\\U{ord(character[0]):08x}"


class _Writer:
    def __init__(self, tree: object) -> None:
        self.pieces: list[str] = []
        self.places: list[Place | None] = [None]
        self._write(tree)

    def _write(self, tree: object) -> None:
        if isinstance(tree, Located) and tree.path and (place := Place(tree.path, tree.line)) != self.places[-1]:
            self.pieces.append("\n ")
            self.places.append(place)
        if isinstance(tree, dict):
            self.pieces.append("{")
            for key, value in tree.items():
                self._write(key)
                self.pieces.append(": ")
                self._write(value)
                self.pieces.append(", ")
            self.pieces.append("}")
        elif isinstance(tree, list | tuple):
            self.pieces.append("[")
            for item in tree:
                self._write(item)
                self.pieces.append(", ")
            self.pieces.append("]")
        else:
            self.pieces.append(self._scalar(tree))

    @staticmethod
    def _scalar(value: object) -> str:
        if value is None:
            return "null"
        if not isinstance(value, str):
            return str(value).lower()
        # A bare word stays bare, so that Go decides whether `yes` or `5` is text.
        if isinstance(value, Text) and not value.quoted and re.fullmatch(r"\w[\w.+-]*", value, re.ASCII):
            return "'null'" if value.lower() == "null" else value
        return '"' + re.sub(r"[^ !#-\[\]-~]", _escape, value) + '"'
