"""A value that the user has yet to confirm."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Guess:
    value: Any
    why: str
