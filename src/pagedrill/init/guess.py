"""A value that the user has yet to confirm."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Guess:
    """A value for the site file, and why it seems right."""

    value: Any
    why: str
