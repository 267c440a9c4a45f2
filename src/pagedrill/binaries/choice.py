"""Versions that are chosen for one run, whatever the site states."""

import os
import re
from dataclasses import dataclass

from pagedrill.binaries.programs import OLDEST
from pagedrill.model.config.versions import TITLES, Version, dotted, read_version
from pagedrill.model.errors import DrillError, did_you_mean

SETTING = "PAGEDRILL_VERSIONS"
# The pairs that pagedrill is tested on.
STACKS = {"oldest": "2.42/0.25", "middle": "2.53/0.28", "newest": "3.5/0.33"}


@dataclass(frozen=True)
class Choice:
    """A version chosen for one run. Unlike one that a site states, it is used, or nothing is."""

    version: Version
    or_later: bool = False

    def is_met_by(self, offered: Version) -> bool:
        return offered[: len(self.version)] == self.version or (self.or_later and offered > self.version)


def choices(option: str = "") -> dict[str, Choice]:
    """By project, from the option or else the environment."""
    text = (option or os.environ.get(SETTING, "")).strip().lower()
    try:
        return _read(text)
    except ValueError as error:
        raise DrillError(f"{'--versions' if option else SETTING}: {error}") from None


def _read(text: str) -> dict[str, Choice]:
    if text and text not in STACKS and not re.search(r"\d", text):
        raise ValueError(f"'{text}' is neither a name nor versions such as 3.5/0.33{did_you_mean(text, STACKS)}")
    chosen: dict[str, Choice] = {}
    for word in re.findall(r"[^\s,/]+", STACKS.get(text, text)):
        project = "alertmanager" if word.removeprefix("v").startswith("0") else "prometheus"
        version = read_version(project, word)
        if project in chosen:
            raise ValueError(f"'{text}' names two versions of {TITLES[project]}")
        if version < OLDEST[project]:
            raise ValueError(f"{TITLES[project]} {word} is older than {dotted(OLDEST[project])}, the oldest that works")
        chosen[project] = Choice(version, or_later=text == "newest")  # Debian's testing suite moves on
    return chosen
