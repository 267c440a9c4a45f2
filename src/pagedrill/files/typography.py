"""Undo what word processors and chat programs do to the files that a user types."""

import re

_SPACES = str.maketrans("\u00a0\u2007\u2009\u202f", "    ", "\u200b\u2060\ufeff")
_QUOTES = str.maketrans("\u201c\u201d\u201e\u2018\u2019", '"""\'\'')

_STRAIGHT = r""" "(?:[^"\\\n]|\\.)*" | '(?:[^'\n]|'')*' """
_CURLY = (
    r"[\u201c\u201d\u201e](?P<double>[^\u201c\u201d]*)[\u201c\u201d]"
    r"|[\u2018\u2019](?P<single>[^\u2018]*?)[\u2018\u2019]"
)
# A quotation mark counts only around a whole value. Within prose it is the user's text.
_VALUE = r"(?P<before>{before}) (?: {straight} | (?:{curly}) (?=\s*(?:$|{after}|:\s|:$|\s\#)) )"
_IN_A_BLOCK = re.compile(_VALUE.format(before=r"^[\s-]*|:\s+", straight=_STRAIGHT, curly=_CURLY, after="$"), re.VERBOSE)
_IN_BRACKETS = re.compile(
    _VALUE.format(before=r"^[\s-]*|:\s+|[\[{,]\s*", straight=_STRAIGHT, curly=_CURLY, after=r"[,\]}]"), re.VERBOSE
)
_OPENS_BRACKETS = re.compile(r"(?:^[\s-]*|:\s+)[\[{]")
_DASH = re.compile(r"^( *)[\u2013\u2014\u2022] ")
_NO_CONTENT = re.compile(r"[ \t]*(#.*)?")


def plain_gherkin(text: str) -> str:
    return _unfenced(text).translate(_SPACES).translate(_QUOTES)


def plain_yaml(text: str) -> str:
    lines, depth = [], 0
    for line in _unfenced(text).translate(_SPACES).split("\n"):
        if _NO_CONTENT.fullmatch(line):
            lines.append(line.replace("\t", " "))
            continue
        line = _DASH.sub(r"\1- ", line)
        in_brackets = depth or _OPENS_BRACKETS.search(line)
        if in_brackets:
            depth = max(depth + sum(map(line.count, "[{")) - sum(map(line.count, "]}")), 0)
        lines.append(line if line.isascii() else (_IN_BRACKETS if in_brackets else _IN_A_BLOCK).sub(_straight, line))
    return "\n".join(lines)


def _unfenced(text: str) -> str:
    fenced = re.fullmatch(r"(\s*)```\w*(\n.*\n)```\s*", text, re.DOTALL)
    return fenced[1] + fenced[2] if fenced else text


def _straight(value: re.Match[str]) -> str:
    text = value["double"] if value["single"] is None else value["single"]
    return value[0] if text is None else value["before"] + "'" + text.replace("'", "''") + "'"
