"""Ctrl-C and its kin: one KeyboardInterrupt for a burst of them, and work that none may cut short."""

import atexit
import math
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, Self

# After this long a signal counts again, in case something swallowed the first.
_BURST = 5
_INTERRUPTIONS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interruptions:
    """While it is entered, turns the first of a burst of these signals into a KeyboardInterrupt.

    A second would break into the clearing up, or into Python's exit.
    """

    def __init__(self, numbers: Iterable[int]) -> None:
        self._numbers = list(numbers) if threading.current_thread() is threading.main_thread() else []
        self._earlier_handlers: dict[int, Any] = {}
        self._ignored_until = -math.inf
        self._any_came = False

    def __enter__(self) -> Self:
        self._earlier_handlers = {number: signal.signal(number, self._interrupt) for number in self._numbers}
        return self

    def __exit__(self, *_: object) -> None:
        if not self._any_came:
            for number, handler in self._earlier_handlers.items():
                signal.signal(number, handler)
            return
        # The key may still be down as Python exits. If the process goes on instead, signals soon count again.
        self._ignored_until = time.monotonic() + _BURST
        for number in self._earlier_handlers:
            atexit.register(signal.signal, number, signal.SIG_IGN)

    def ignore_the_rest(self) -> None:
        """For when only the report and the clearing up are left."""
        self._ignored_until = math.inf

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        self._any_came = True
        if (now := time.monotonic()) >= self._ignored_until:
            self._ignored_until = now + _BURST
            raise KeyboardInterrupt


def unless_ignored(*numbers: int) -> list[int]:
    """nohup and a shell's `&` ignore a signal on purpose."""
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold the signals back, and deliver them afterwards.

    A signal mask would not do: another thread would take the signal, and children would inherit the mask.
    """
    held: list[int] = []
    try:
        with ExitStack() as handlers:
            # Only the main thread is ever interrupted.
            for number in _INTERRUPTIONS if threading.current_thread() is threading.main_thread() else ():
                if (handler := signal.getsignal(number)) is not None:
                    handlers.callback(signal.signal, number, handler)
                    signal.signal(number, lambda received, _: held.append(received))
            yield
    finally:
        for received in dict.fromkeys(held):
            signal.raise_signal(received)
