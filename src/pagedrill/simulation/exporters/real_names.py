"""The metrics that a real exporter serves beyond its profile. A rule on one of these is not a rule on nothing."""

import re
from fnmatch import translate
from functools import cache
from pathlib import Path


@cache
def _pattern(profile: str) -> re.Pattern[str] | None:
    file = Path(__file__).parent / "profiles" / "real_names" / f"{profile}.txt"
    if not file.exists():
        return None
    globs = [glob for line in file.read_text().splitlines() if not line.startswith("#") for glob in line.split()]
    return re.compile("|".join(map(translate, globs)))


def is_real(profile: str, metric: str) -> bool:
    pattern = _pattern(profile)
    return bool(pattern and pattern.match(metric))
