"""The errors that reach a user as a message, never as a traceback."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path


@dataclass(frozen=True)
class Place:
    """A line in one of the user's files."""

    path: Path
    line: int = 1  # 0 for a file that has no lines to show, because it cannot be read
    name: str = field(default="", compare=False)  # for where the file's own name would not tell it from another

    def __str__(self) -> str:
        """The short form, which is safe in a report: it holds no local folder."""
        name = self.name or self.path.name
        return f"{name}:{self.line}" if self.line else name


class DrillError(Exception):
    """Something that the user must mend before any scenario can run."""


class InputError(DrillError):
    """A mistake in one of the user's files."""

    def __init__(self, place: Place, cause: str) -> None:
        path = place.path
        if path.is_relative_to(Path.cwd()):
            path = path.relative_to(Path.cwd())
        super().__init__(f"{path}:{place.line}: {cause}" if place.line else f"{path}: {cause}")
        self.place = place
        self.cause = cause


class InputErrors(InputError):
    """All the mistakes in one file. Its message is that of the first."""

    def __init__(self, errors: list[InputError]) -> None:
        super().__init__(errors[0].place, errors[0].cause)
        self.errors = errors


class Breakdown(DrillError):
    """The machine that runs the drill failed it. Unlike `Unreproducible` it may pass, so no result may rest on it."""

    def __init__(self, cause: str, remedy: str = "Run this again.") -> None:
        super().__init__(cause)
        self.remedy = remedy


class Unreproducible(Exception):
    """The harness cannot show this scenario faithfully, so it says nothing about the monitoring."""


class Unavailable(Unreproducible):
    """A service that the drill relies on did not answer, so its silence means nothing."""


class NotSteady(Unreproducible):
    """The cluster was not healthy to begin with, so nothing was injected."""


class CannotInject(Exception):
    """This target has no way to show the fault."""


def key_alone(key: str) -> str:
    """Where the space after its colon is missing, a key holds its value, which may be a secret."""
    return re.sub(r"(?s)(?<=[:=]).+", "…", key)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause that ends a sentence about an unknown word."""
    choices = sorted(known)
    by_lowercase = {choice.lower(): choice for choice in choices}
    # One name offered in place of several would drop the others.
    parts = [part for part in re.split(r"[\s,;/|&+_-]+", word.lower()) if part not in ("and", "or")]
    words = [part for part in re.split(r"[\s,;/|&+]+", word.lower()) if part not in ("and", "or")]
    for split, cutoff in ((words, 0.75), (parts, 1)):
        several = dict.fromkeys(name for part in split for name in get_close_matches(part, by_lowercase, 1, cutoff))
        if len(several) > 1:
            return f"; if each of these is meant, write [{', '.join(by_lowercase[name] for name in several)}]"
    expected = f"; expected one of: {', '.join(choices)}" if 0 < len(choices) <= 12 else ""
    return near_miss(word, choices) or expected


def near_miss(word: str, known: Iterable[str]) -> str:
    """As `did_you_mean`, but only where a known word is much the same."""
    by_lowercase = {choice.lower(): choice for choice in sorted(known)}
    close = get_close_matches(word.lower(), by_lowercase, n=1)
    return f"; did you mean '{by_lowercase[close[0]]}'?" if close else ""
