"""The day from which a rehearsal's clock runs."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

import pytest

from pagedrill.model.run.history import REHEARSAL

_FIRST_YEAR, _LAST_YEAR = 2020, 2100


def as_of(config: pytest.Config, target: str) -> date:
    """Workers take the controller's, as midnight may pass while they start."""
    if fixed := getattr(config, "workerinput", {}).get("drill_as_of"):
        return date.fromisoformat(fixed)
    if (text := config.getoption("drill_as_of")) is None:
        return datetime.now(UTC).date()
    if target != REHEARSAL:
        raise pytest.UsageError(f"pagedrill: --drill-as-of is for a rehearsal; a {target} drill runs on the real clock")
    day = None
    if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text.strip()):
        with suppress(ValueError):
            day = date(*map(int, parts.groups()))
    if not day:
        raise pytest.UsageError(
            f"pagedrill: --drill-as-of: {text!r} is not a date; write the year, month and day, as in 2030-01-31"
        )
    if not _FIRST_YEAR <= day.year <= _LAST_YEAR:
        raise pytest.UsageError(f"pagedrill: --drill-as-of: {day} is not in the years {_FIRST_YEAR} to {_LAST_YEAR}")
    return day
