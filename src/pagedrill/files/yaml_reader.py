"""Read YAML as the Go programs do, within limits.

The tree is built from libyaml's events: its own composer recurses in C, and refuses an anchor that is set twice.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from pagedrill.files.text import MAX_BYTES, read_text
from pagedrill.files.unrendered import refuse_unrendered_text
from pagedrill.files.yaml_tree import Map, Seq, Text, line_of
from pagedrill.model.errors import InputError, Place, key_alone

MAX_DEPTH = 100
MAX_VALUES = 1_000_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_COMMENTS_IN_A_ROW = re.compile(r"^ *#.*\n(?:[ \t\n]*#.*(?:\n|\Z))+", re.MULTILINE)
# Without libyaml, PyYAML quotes a tag, which may be the start of a secret.
_QUOTED_TEXT = re.compile(r" '[!&*][^']+'")
_ESCAPE = re.compile(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|.)")


def load_documents(path: Path, text: str | None = None, lines_before: int = 0) -> Iterator[Any]:
    """Each document in turn, None for an empty one. `text` stands for the file's own, if it is embedded there."""
    documents, error = _parsed(path, "\n" * lines_before + (read_text(path) if text is None else text))
    yield from documents
    if error:
        raise InputError(error.place, error.cause)


@lru_cache(maxsize=16)
def _parsed(path: Path, text: str) -> tuple[list[Any], InputError | None]:
    """One large file can hold the rules, the routing and the rest. Its trees are shared, so nobody may change one."""
    documents: list[Any] = []
    try:
        documents += _documents(path, text)
    except InputError as error:
        return documents, error
    return documents, None


def _documents(path: Path, text: str) -> Iterator[Any]:
    try:
        yield from _Builder(path, _for_libyaml(text)).documents()
    except yaml.MarkedYAMLError as error:
        refuse_unrendered_text(path, text)
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        problem = _QUOTED_TEXT.sub("", str(error.problem))
        cause = f"not valid YAML: {problem}{context}{_invisible_character(text, line) or _unquoted_sign(text, error)}"
        raise InputError(Place(path, line), cause) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(Place(path, line), f"not valid YAML: {error.reason}; save it as UTF-8 text") from None


def load_map(path: Path, text: str | None = None, lines_before: int = 0) -> Map:
    """The only document of a file, which must be a mapping."""
    documents = [document for document in load_documents(path, text, lines_before) if document is not None]
    if not documents:
        raise InputError(Place(path, lines_before + 1), "the file is empty")
    if len(documents) > 1:
        raise InputError(Place(path, line_of(documents[1])), "a second YAML document starts here; expected only one")
    if not isinstance(documents[0], Map):
        raise InputError(Place(path, line_of(documents[0])), "expected keys and values")
    return documents[0]


def _for_libyaml(text: str) -> str:
    """Go takes tabs between comments, and `\\'`. JSON spells an emoji as two escapes. libyaml refuses each."""
    if not re.search(r"\\'|\\u[dD]|^ *\t", text, re.MULTILINE):
        return text
    for _ in range(2):
        try:
            for _event in yaml.parse(text, _Loader):
                pass
        except yaml.scanner.ScannerError as error:
            if "escape" in str(error.problem):
                text = _ESCAPE.sub(_plain_escape, text)
            else:
                text = _COMMENTS_IN_A_ROW.sub(lambda comments: comments[0].replace("\t", " "), text)
        except yaml.YAMLError:
            break
    return text


def _plain_escape(escape: re.Match[str]) -> str:
    if re.fullmatch(r"(\\u[0-9a-fA-F]{4}){2}", escape[0]):
        return str(json.loads(f'"{escape[0]}"'))
    return "'" if escape[0] == "\\'" else escape[0]


def _invisible_character(text: str, line: int) -> str:
    start = max(line - 2, 0)
    for number, content in enumerate(text.split("\n")[start:line], start=start + 1):
        if re.match(r" *\t", content):
            return f"; line {number} is indented with a tab, where YAML needs spaces"
        if content.startswith("```"):
            return f"; line {number} is a Markdown fence, so ask for the file itself"
        if "\u00a0" in content:
            return f"; line {number} has a no-break space, where YAML needs a plain one"
    return ""


def _unquoted_sign(text: str, error: yaml.MarkedYAMLError) -> str:
    for mark in filter(None, (error.context_mark, error.problem_mark)):
        sign = "".join(text.split("\n")[mark.line : mark.line + 1])[mark.column : mark.column + 1]
        if sign and sign in "*&!%@`|>":
            return "; quote text that starts with one of * & ! % @ ` | >"
    return ""


@dataclass(frozen=True)
class _Anchored:
    """An alias shares its value, so its cost is counted and never paid."""

    value: Any
    values: int
    characters: int
    height: int


class _Builder:
    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._text = text
        self._events: Iterator[Any] = yaml.parse(text, _Loader)
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = self._deepest = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self._value(next(self._events), 0)

    def _value(self, event: Any, depth: int) -> Any:
        place = Place(self._path, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            return self._aliased(str(event.anchor), place, depth)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(place, 1, len(getattr(event, "value", "")), depth)
        tree = self._new(event, depth)
        if tree is not None:
            tree.at(place)
        if event.anchor:
            cost = self._values - values, self._characters - characters, self._deepest - depth
            self._anchors[event.anchor] = _Anchored(tree, *cost)
        self._deepest = max(self._deepest, deepest)
        return tree

    def _count(self, place: Place, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise InputError(place, f"nested more than {MAX_DEPTH} levels deep")
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            limit = f"{MAX_VALUES:,} values and {MAX_BYTES // 2**20} MB"
            raise InputError(place, f"too large once aliases are expanded (the limit is {limit})")

    def _aliased(self, name: str, place: Place, depth: int) -> Any:
        if not (anchored := self._anchors.get(name)):
            # Its name is not shown: it may be a secret that starts with a star.
            cause = "not valid YAML: no anchor of that name ends before this alias; quote text that starts with '*'"
            raise InputError(place, cause)
        self._count(place, anchored.values, anchored.characters, depth + anchored.height)
        if not isinstance(anchored.value, Text):
            return anchored.value
        text = Text(anchored.value).at(place)
        text.quoted, text.alias = anchored.value.quoted, name
        return text

    def _new(self, event: Any, depth: int) -> Text | Seq | Map | None:
        if isinstance(event, yaml.ScalarEvent):
            is_null = event.tag.endswith(":null") if event.tag else not event.style and event.value in _NULLS
            return None if is_null else _text(event)
        if isinstance(event, yaml.SequenceStartEvent):
            return Seq(self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent))
        return self._map(depth + 1)

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _map(self, depth: int) -> Map:
        own, merged = Map(), []
        for event in self._until(yaml.MappingEndEvent):
            place = Place(self._path, event.start_mark.line + 1)
            key = self._value(event, depth)
            if key is None and isinstance(event, yaml.ScalarEvent):
                key = _text(event).at(place)
            if not isinstance(key, Text):
                refuse_unrendered_text(self._path, self._text)
                raise InputError(place, "a key must be text; an unquoted {{ template }} reads as a mapping")
            following: Any = next(self._events)
            value = self._value(following, depth)
            if value is None and getattr(following, "value", None) == "":
                key.is_blank = True
                key.is_stray = ":" not in self._text[event.end_mark.index : following.start_mark.index + 1]
            if key == "<<" and not key.quoted:
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(other, Map) for other in merged):
                    raise InputError(place, "'<<' can merge only mappings")
            elif key in own:
                raise InputError(place, f"the key '{key_alone(key)}' is already set on line {line_of(own, key)}")
            else:
                own[key] = value
        for other in merged:
            for inherited, value in other.items():
                own.setdefault(inherited, value)
        return own


def _text(event: Any) -> Text:
    text = Text(event.value)
    if event.style or str(event.tag).endswith(":str"):
        text.quoted, text.is_block = True, event.style == "|"
    return text
