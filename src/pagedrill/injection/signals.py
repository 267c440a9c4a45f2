"""Work that Ctrl-C must not cut short."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_INTERRUPTIONS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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
