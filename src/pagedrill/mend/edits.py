"""The kinds of edit that a change is made of. Making one twice is the same as making it once."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from pagedrill.mend.draft import Draft, Spot
from pagedrill.mend.splices import Splice, adding, removal, setting
from pagedrill.mend.yaml_spans import CannotEdit, Span

Keys = tuple[str, ...]


class Edit(Protocol):
    def make(self, draft: Draft, author: Hashable) -> None: ...


def _descend(span: Span, keys: Keys) -> tuple[Span, Keys]:
    """As far as the keys lead to something that is not blank, and the keys that are left."""
    while keys and (below := span.get(keys[0])) and (below.kind != "text" or below.text not in ("", "null", "~")):
        if below.kind == "alias":
            raise CannotEdit
        span, keys = below, keys[1:]
    if keys and span.get("<<"):
        raise CannotEdit  # the key may be merged in, and would be hidden
    return span, keys


def _nested(keys: Keys, value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


@dataclass(frozen=True)
class Set:
    """The mappings on the way to the last key are made if they are not there."""

    spot: Spot
    keys: Keys
    value: Any

    def make(self, draft: Draft, author: Hashable) -> None:
        mapping, rest = _descend(draft.mapping(self.spot), self.keys[:-1])
        key, *below = *rest, self.keys[-1]
        value = _nested(tuple(below), self.value)
        if not ((old := mapping.get(key)) and _as_text(old.value) == _as_text(value)):
            draft.splice(self.spot.path, setting(draft.text(self.spot.path), mapping, key, value), author)


@dataclass(frozen=True)
class Add:
    """An item for the list under the keys. With a `group`, the list is the `rules` of the group with those keys."""

    spot: Spot
    keys: Keys
    value: Any
    first: bool = False
    group: Mapping[str, Any] | None = None

    def make(self, draft: Draft, author: Hashable) -> None:
        items, rest = _descend(draft.mapping(self.spot), self.keys)
        value, text = self.value, draft.text(self.spot.path)
        if self.group:
            own = [
                each.get("rules")
                for each in items.parts
                if (name := each.get("name")) and name.text == self.group["name"]
            ]
            items, value = (own[0], value) if own and own[0] else (items, {**self.group, "rules": [value]})
        if items.kind == "text":  # one name, where a list may be
            items, rest = _descend(draft.mapping(self.spot), self.keys[:-1])
            both = [*filter(None, [(old := items.get(self.keys[-1])) and old.text]), value]
            draft.splice(self.spot.path, setting(text, items, self.keys[-1], list(dict.fromkeys(both))), author)
        elif rest:
            draft.splice(self.spot.path, setting(text, items, rest[0], _nested(rest[1:], [value])), author)
        elif _as_text(value) not in [_as_text(item.value) for item in items.parts]:
            draft.splice(self.spot.path, adding(text, items, value, self.first), author)


@dataclass(frozen=True)
class Remove:
    """What is under the keys, or with none, the mapping itself. With an `item`, only that item of the list there."""

    spot: Spot
    keys: Keys = ()
    item: str | None = None

    def make(self, draft: Draft, author: Hashable) -> None:
        span, rest = _descend(draft.mapping(self.spot), self.keys)
        doomed = [span] if self.item is None else [each for each in span.parts if each.text == self.item]
        if doomed and not rest:
            draft.splice(self.spot.path, removal(draft.text(self.spot.path), doomed[0]), author)


@dataclass(frozen=True)
class Write:
    """A line for a file that is not YAML. It takes the place of what the pattern matches, or else goes at the end."""

    path: Path
    line: str
    instead_of: str = "(?!)"

    def make(self, draft: Draft, author: Hashable) -> None:
        text = draft.text(self.path)
        if f"\n{self.line}\n" in f"\n{text}\n":
            return
        if found := re.search(self.instead_of, text, re.MULTILINE):
            draft.splice(self.path, Splice(found.start(), found.end(), self.line), author)
        else:
            newline = "\n" if text and not text.endswith("\n") else ""
            draft.splice(self.path, Splice(len(text), len(text), f"{newline}{self.line}\n"), author)


@dataclass(frozen=True)
class Create:
    """A new file, unless an earlier change has made it."""

    path: Path
    text: str

    def make(self, draft: Draft, author: Hashable) -> None:
        draft.create(self.path, self.text)
