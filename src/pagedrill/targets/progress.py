"""Say what a drill is doing and, in real time, how long it has left."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from pagedrill.model.durations import MINUTE, spoken

log = logging.getLogger(__name__)

_EVERY = MINUTE
_WORTH_SAYING = 20  # seconds of work in virtual time


def roughly(seconds: float) -> str:
    return spoken(max(math.ceil(seconds / MINUTE), 1) * MINUTE)


@contextmanager
def ticking(tick: Callable[[float], None], every: float) -> Iterator[None]:
    """While the block runs, call `tick` with the time that it has taken."""
    done = threading.Event()

    def keep_ticking() -> None:
        for number in count(1):
            if done.wait(every):
                return
            tick(number * every)

    threading.Thread(target=keep_ticking, daemon=True).start()
    try:
        yield
    finally:
        done.set()


class Progress:
    """The lines that tell a waiting user how the current scenario is getting on."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say = say
        self._title = ""
        self._in_scenario = 0.0
        self._after_scenario = 0.0
        self._said: tuple[str, float] = ("", 0)

    def begin(self, title: str, takes: float, rest_of_run: float) -> None:
        self._title, self._in_scenario, self._after_scenario, self._said = title, takes, rest_of_run, ("", 0)

    @contextmanager
    def meanwhile(self, doing: str) -> Iterator[None]:
        """For work that is usually quick. If it is not, say now and then that it is still going."""
        log.info("%s: %s", self._title, doing)
        with ticking(lambda took: self.say(f"{self._title}: {doing}; {spoken(took)} so far"), _WORTH_SAYING):
            yield

    def begin_run(self, takes: float) -> None:
        """A scenario can have several fault runs in turn."""
        self._in_scenario = max(self._in_scenario - takes, 0)
        self.report("getting ready", "", takes)

    def report(self, phase: str, detail: str, left_in_run: float) -> None:
        doing = f"{phase}, {detail}" if detail else phase
        if phase != self._said[0] or time.monotonic() - self._said[1] >= _EVERY:
            self._said = phase, time.monotonic()
            left = left_in_run + self._in_scenario
            run = f", and {roughly(left + self._after_scenario)} in the run" if self._after_scenario else ""
            self.say(f"{self._title}: {doing}; about {roughly(left)} left{run}")
