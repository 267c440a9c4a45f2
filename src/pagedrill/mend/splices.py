"""The smallest piece of text to replace in order to set, add or remove one YAML value, in the style around it."""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from pagedrill.mend.yaml_spans import CannotEdit, Span

_STEP = "  "
# A new key goes where people look for it.
_FOLLOWS = {"for": "expr", "interval": "name", "scrape_interval": "job_name", "metrics_path": "job_name"}


@dataclass(frozen=True)
class Splice:
    start: int
    end: int
    text: str


def setting(text: str, mapping: Span, key: str, value: Any) -> Splice:
    """`value` takes the place of the key's own, if it has one."""
    if mapping.kind != "mapping":
        raise CannotEdit
    pairs = {name.text: (name, old) for name, old in mapping.pairs}
    if mapping.is_flow:
        if key in pairs:
            return Splice(pairs[key][1].start, pairs[key][1].end, _flow(value, _is_json(text, mapping)))
        is_json = _is_json(text, mapping)
        return _last_in_flow(mapping, f"{_flow(key, is_json)}: {_flow(value, is_json)}")
    indent = " " * mapping.parts[0].column
    if key in pairs:
        name, old = pairs[key]
        if text[old.start : old.start + 1] == "&":
            raise CannotEdit  # others refer to it
        new = _block(value, indent)
        comment = text[old.end : _line_end(text, old.end)]
        first, newline, rest = new.partition("\n")
        return Splice(name.end, old.end + len(comment), f":{first}{comment}{newline}{rest}")
    before = pairs[_FOLLOWS[key]][1] if _FOLLOWS.get(key, "") in pairs else mapping
    end = _line_end(text, before.end)
    return Splice(end, end, f"\n{indent}{_flow(key)}:{_block(value, indent)}")


def adding(text: str, items: Span, value: Any, first: bool = False) -> Splice:
    if items.kind != "list":
        raise CannotEdit
    if items.is_flow:
        written = _flow(value, _is_json(text, items))
        if first and items.parts:
            return Splice(items.parts[0].start, items.parts[0].start, f"{written}, ")
        return _last_in_flow(items, written)
    dashes = [_dash_before(text, item) for item in items.parts]
    start = _line_start(text, dashes[0])
    indent = " " * (dashes[0] - start)
    gap = "\n" if len(dashes) > 1 and not _line_above(text, _with_comments(text, dashes[-1])).strip() else ""
    written = _item(value, indent)
    if first:
        start = _with_comments(text, start)
        return Splice(start, start, f"{written}\n{gap}")
    end = _line_end(text, items.end)
    return Splice(end, end, f"\n{gap}{written}")


def removal(text: str, span: Span) -> Splice:
    """Of an item of a list, or of a value with its key. What is left empty goes too."""
    if not (parent := span.parent):
        raise CannotEdit
    entries = parent.pairs or [(item, item) for item in parent.parts]
    if len(entries) == 1:
        return removal(text, parent)
    index = next(number for number, (_, value) in enumerate(entries) if value is span)
    start = entries[index][0].start if parent.is_flow or parent.pairs else _dash_before(text, span)
    if not parent.is_flow and not text[_line_start(text, start) : start].strip():
        return Splice(_line_start(text, start) - 1, _line_end(text, span.end), "")
    if index + 1 < len(entries):
        return Splice(start, entries[index + 1][0].start, "")
    return Splice(entries[index - 1][1].end, span.end, "")


def as_document(value: dict[str, Any]) -> str:
    return "".join(f"{_flow(key)}:{_block(item, '')}\n" for key, item in value.items())


def _is_json(text: str, span: Span) -> bool:
    return span.root.is_flow and bool(re.match(r'\{\s*"', text[span.root.start :]))


def _last_in_flow(collection: Span, written: str) -> Splice:
    at = collection.parts[-1].end if collection.parts else collection.end - 1
    return Splice(at, at, f", {written}" if collection.parts else written)


def _dump(value: Any, **style: Any) -> str:
    plain = json.loads(json.dumps(value))  # what was read from the vendor's files has types of its own
    return str(yaml.safe_dump(plain, width=2**20, sort_keys=False, allow_unicode=True, **style))


def _flow(value: Any, is_json: bool = False) -> str:
    if is_json or (isinstance(value, str) and "\n" in value):
        return json.dumps(value, ensure_ascii=False)
    return _dump([value], default_flow_style=True)[1:-2]


def _block(value: Any, indent: str) -> str:
    """What follows the colon of a key that has this indent."""
    inner = indent + _STEP
    if isinstance(value, dict) and value:
        return "".join(f"\n{inner}{_flow(key)}:{_block(item, inner)}" for key, item in value.items())
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "".join(f"\n{_item(item, inner)}" for item in value)
    if isinstance(value, str) and "\n" in value:
        return " |" + "".join(f"\n{inner}{line}".rstrip(" ") for line in value.strip().split("\n"))
    if isinstance(value, str):
        return " " + _dump([value])[2:-1]
    return f" {_flow(value)}"


def _item(value: Any, indent: str) -> str:
    return f"{indent}- {_block(value, indent).lstrip()}"


def _dash_before(text: str, item: Span) -> int:
    return text.rindex("-", 0, item.start)


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _line_end(text: str, at: int) -> int:
    return end if (end := text.find("\n", at)) >= 0 else len(text)


def _line_above(text: str, start: int) -> str:
    return text[_line_start(text, max(start - 1, 0)) : start]


def _with_comments(text: str, at: int) -> int:
    """The start of the line, or of the comments that stand right above it."""
    start = _line_start(text, at)
    while (above := _line_above(text, start)).lstrip().startswith("#"):
        start -= len(above)
    return start
