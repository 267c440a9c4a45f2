"""Say what a live drill is doing, and how long it has left."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pagedrill.model.durations import MINUTE, spoken

_EVERY = MINUTE


def roughly(seconds: float) -> str:
    return spoken(max(math.ceil(seconds / MINUTE), 1) * MINUTE)


class Progress:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._title = ""
        self._in_scenario = 0.0
        self._after_scenario = 0.0
        self._said: tuple[str, float] = ("", 0)

    def begin(self, title: str, takes: float, rest_of_run: float) -> None:
        self._title, self._in_scenario, self._after_scenario, self._said = title, takes, rest_of_run, ("", 0)

    @contextmanager
    def playing(self, takes: float) -> Iterator[None]:
        """A scenario can play several cases in turn."""
        self._in_scenario = max(self._in_scenario - takes, 0)
        self.report("getting ready", "", takes)
        yield

    def report(self, phase: str, detail: str, left_in_playing: float) -> None:
        doing = f"{phase}, {detail}" if detail else phase
        if phase != self._said[0] or time.monotonic() - self._said[1] >= _EVERY:
            self._said = phase, time.monotonic()
            left = left_in_playing + self._in_scenario
            run = f", and {roughly(left + self._after_scenario)} in the run" if self._after_scenario else ""
            self._say(f"{self._title}: {doing}; about {roughly(left)} left{run}")
