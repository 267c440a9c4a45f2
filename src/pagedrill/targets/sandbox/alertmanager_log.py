"""Alertmanager's logfmt debug log. It is no stable interface, so a replay never trusts it alone."""

import ast
import re

LogLine = dict[str, str]

_QUOTED = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_FIELD = re.compile(rf'\b(\w+)=({_QUOTED}|[^\s"]*)')
_LABEL = re.compile(rf'(?:, )?([^="]+)=({_QUOTED})')
_GROUP_LABELS = re.compile(rf'\}}:\{{((?:[^="]+={_QUOTED})*)\}}$')


def read_log(text: str) -> list[LogLine]:
    return [{key: _unquoted(value) for key, value in _FIELD.findall(line)} for line in text.split("\n")]


def first_error(text: str) -> str:
    lines = (line for line in read_log(text) if line.get("level", "error").lower() == "error" and "err" in line)
    return " ".join(next(lines, {"err": ""})["err"].split())


def split_group_key(key: str) -> tuple[str, dict[str, str]]:
    """The matchers that lead to a group's route, and the group's labels."""
    found = _GROUP_LABELS.search(key)
    if not found:
        return key, {}
    return key[: found.start()], {name: _unquoted(value) for name, value in _LABEL.findall(found[1])}


def _unquoted(value: str) -> str:
    if not value.startswith('"'):
        return value
    return str(ast.literal_eval(value)) if "\\" in value else value[1:-1]
