"""Write a tree back as YAML, with every value on the line it came from.

A line number in a complaint from promtool or Alertmanager is then a line in the vendor's own file.
"""

import re

from pagedrill.inputs.yaml_tree import Text


def dump_yaml(tree: object) -> str:
    writer = _Writer()
    writer.write(tree)
    return "".join(writer.pieces) + "\n"


def _escape(character: re.Match[str]) -> str:
    return f"\\U{ord(character[0]):08x}"


class _Writer:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._line = 1

    def write(self, tree: object) -> None:
        missing = getattr(tree, "line", 0) - self._line
        if missing > 0:
            self.pieces.append("\n" * missing + " ")
            self._line += missing
        if isinstance(tree, dict):
            self.pieces.append("{")
            for key, value in tree.items():
                self.write(key)
                self.pieces.append(": ")
                self.write(value)
                self.pieces.append(", ")
            self.pieces.append("}")
        elif isinstance(tree, list | tuple):
            self.pieces.append("[")
            for item in tree:
                self.write(item)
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
