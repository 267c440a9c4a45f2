"""The names that each version of dcgm-exporter takes in a field list."""

import csv
from functools import cache
from pathlib import Path

from pagedrill.model.config.versions import Version, numbers

NEWEST_LISTED = (4, 8, 4)
# The exporter's own metrics are in its source and not in DCGM's, and no later source was read.
NEWEST_READ = (4, 8, 2)
OWN_PREFIX = "DCGM_EXP_"


@cache
def _rows() -> list[dict[str, str]]:
    lines = Path(__file__).with_suffix(".csv").read_text().splitlines()
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))


@cache
def field_ids(version: Version | None) -> dict[str, int]:
    """Each name with DCGM's id of its field, which is 0 for the exporter's own. With no version, those of any."""
    return {
        row["name"]: int(row["id"])
        for row in _rows()
        if version is None or numbers(row["after"]) < version < numbers(row["before"] or "999")
    }


def is_surely_unknown(name: str, version: Version) -> bool:
    listed = NEWEST_READ if name.startswith(OWN_PREFIX) else NEWEST_LISTED
    return name not in field_ids(version) and (version <= listed or not name.startswith(("DCGM_FI_", OWN_PREFIX)))
