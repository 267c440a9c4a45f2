"""The names that each version of dcgm-exporter takes in a field list."""

import csv
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pagedrill.model.config.versions import Version, numbers

NEWEST_LISTED = (4, 8, 4)
# The exporter's own metrics are in its source and not in DCGM's, and no later source was read.
NEWEST_READ = (4, 8, 2)
OWN_PREFIX = "DCGM_EXP_"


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
    """Each name with DCGM's id of its field, which is 0 for the exporter's own. With no version, those of any."""
    lines = Path(__file__).with_suffix(".csv").read_text().splitlines()
    return {
        name: id
        for row in csv.DictReader(line for line in lines if not line.startswith("#"))
        if version is None or numbers(row["after"]) < version < numbers(row["before"] or "999")
        for name, id in _named(row["name"], row["id"])
    }


def is_surely_unknown(name: str, version: Version) -> bool:
    listed = NEWEST_READ if name.startswith(OWN_PREFIX) else NEWEST_LISTED
    return name not in field_ids(version) and (version <= listed or not name.startswith(("DCGM_FI_", OWN_PREFIX)))
