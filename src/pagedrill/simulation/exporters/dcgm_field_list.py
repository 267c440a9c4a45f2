"""A field list, read as dcgm-exporter reads it: with Go's CSV reader, and then row by row."""

import codecs
import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pagedrill.files.text import read_text
from pagedrill.model.config.versions import Version, dotted, numbers
from pagedrill.model.errors import InputError, Place, did_you_mean

LABEL = "label"
# The fields whose value is text, by id, with what they read here.
TEXTS = {
    1: "550.127.08",
    2: "12.550.127.08",
    50: "NVIDIA GPU",
    51: "NVIDIA",
    54: "GPU-0",
    57: "00000000:18:00.0",
    85: "96.00.99.00.01",
}

_TYPES = ("gauge", "counter", "histogram", "summary")
_LABELS_SINCE = (2, 6, 10)
# Python's own reader lets a stray quote pass, and refuses a long cell. Go's does the reverse.
_CELL = re.compile(r'"((?:[^"]++|"")*+)"|[^",\n]*+')
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
NEWEST_LISTED = (4, 8, 4)
# The exporter's own metrics are in its source and not in DCGM's, and no later source was read.
NEWEST_READ = (4, 8, 2)
OWN_PREFIX = "DCGM_EXP_"


@dataclass(frozen=True)
class Row:
    """One field of the list."""

    place: Place
    name: str
    type: str


@dataclass
class FieldList:
    """A field list as it was read. `defect` says why nothing of this exporter reaches Prometheus."""

    rows: list[Row] = field(default_factory=list)
    defect: str = ""
    doubts: list[str] = field(default_factory=list)


def read_field_list(path: Path, version: Version | None) -> FieldList:
    listed = FieldList()
    for place, cells in _records(path):
        if cells is None:
            cause = "has a stray quote (a quoted cell must start right after its comma)"
            defect = f"dcgm-exporter exits at start, because {place} {cause}"
        else:
            _refuse_a_retyped_row(place, cells)
            defect = _defect(place, cells, version)
            if len(cells) > 1 and not cells[0].startswith("#"):
                listed.rows.append(Row(place, cells[0], cells[1]))
        listed.defect = listed.defect or defect
    if not (listed.rows or listed.defect):
        raise InputError(Place(path), "this lists no field; ask for the list again, or leave 'fields' out")
    with path.open("rb") as file:
        if file.read(3).startswith(_MARKS):
            listed.doubts.append(
                f"{path.name} starts with a byte order mark, on which dcgm-exporter exits. If an editor added it to "
                "this copy, save the copy as plain UTF-8; otherwise ask for the deployed file to be mended."
            )
    return listed


def _records(path: Path) -> Iterator[tuple[Place, list[str] | None]]:
    """The cells of each, or None for one that is not CSV. Only a line that starts with # is a comment."""
    text, at, line = read_text(path) + "\n", 0, 1
    while at < len(text):
        start, cells = at, []
        if text[at] not in "#\n":
            while cell := _CELL.match(text, at):
                cells.append((cell[0] if cell[1] is None else cell[1].replace('""', '"')).strip(" "))
                at = cell.end()
                if text[at] != ",":
                    break
                at += 1
            yield Place(path, line), cells if text[at] == "\n" else None
        at = text.index("\n", at) + 1
        line += text.count("\n", start, at)


def _refuse_a_retyped_row(place: Place, cells: list[str]) -> None:
    """A spreadsheet or a typist does this to a copy, so it says nothing about the deployed file."""
    name = cells[0]
    if re.match(r"DCGM_\w+ *(;|\t+ *\w)", name):
        raise InputError(place, "expected 'field, type, help text', separated by commas, as dcgm-exporter does")
    if name not in field_ids(None) and name.upper() in field_ids(None):
        raise InputError(place, f"dcgm-exporter knows this field only as {name.upper()}")


def _defect(place: Place, cells: list[str], version: Version | None) -> str:
    exits, rejected = "dcgm-exporter exits at start", "Prometheus rejects every scrape of dcgm-exporter"
    if cells[0].startswith("#") or cells == [""]:
        return f"{exits}, because {place} is indented, and so is neither a comment nor an empty line to it"
    if len(cells) != 3:
        hint = " (a comma in the help text starts another)" if len(cells) > 3 else ""
        return f"{exits}, because {place} has {len(cells)} cells and not 3{hint}"
    name, kind, help_text = cells
    if is_surely_unknown(name, version or (999,)) and (version or name not in field_ids(None)):
        which = f"version {dotted(version)} does not know" if version else "no version knows"
        hint = "" if name in field_ids(None) else did_you_mean(name[:100], field_ids(version)).removesuffix("?")
        return f"{exits}, because {place} names {_shown(name)}, which {which}{hint}"
    if name.startswith(OWN_PREFIX):
        # The exporter does not check this type, and prints it.
        if kind not in (*_TYPES, "untyped"):
            return f"{rejected}, because {place} gives {_shown(name)} the type {_shown(kind)}"
    elif kind not in _TYPES and (kind != LABEL or (version and version < _LABELS_SINCE)):
        return f"{exits}, because {place} has the unknown type {_shown(kind)}"
    if kind != LABEL and field_ids(None).get(name) in TEXTS:
        return f"{rejected}, because {name} is text, and {place} does not give it the type 'label'"
    if kind != LABEL and any(line.strip()[:1] not in ("", "#") for line in help_text.split("\n")[1:]):
        return f"{rejected}, because the help text at {place} runs over more than one line"
    return ""


def _shown(cell: str) -> str:
    return repr(cell[:100])


def _named(name: str, id: str) -> Iterator[tuple[str, int]]:
    """The names that one row stands for, each with its id."""
    first, _, step = id.partition("+")
    if not (links := re.search(r"\{(\d+)\.\.(\d+)}", name)):
        yield name, int(first)
        return
    for offset, link in enumerate(range(int(links[1]), int(links[2]) + 1)):
        yield name.replace(links[0], str(link).zfill(len(links[1]))), int(first) + offset * int(step or 1)


@cache
def field_ids(version: Version | None) -> dict[str, int]:
    """The names that a version takes, or any does. Each has DCGM's id of its field, or 0 for the exporter's own."""
    lines = Path(__file__).with_name("dcgm_names.csv").read_text().splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    rows += [row | {"name": row["new_name"], "after": "4.8.2", "before": ""} for row in rows if row["new_name"]]
    return {
        name: id
        for row in rows
        if version is None or numbers(row["after"]) < version < numbers(row["before"] or "999")
        for name, id in _named(row["name"], row["id"])
    }


def is_surely_unknown(name: str, version: Version) -> bool:
    listed = NEWEST_READ if name.startswith(OWN_PREFIX) else NEWEST_LISTED
    return name not in field_ids(version) and (version <= listed or not name.startswith(("DCGM_FI_", OWN_PREFIX)))
