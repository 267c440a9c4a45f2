"""Show long work on the terminal."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import pytest
from rich.console import Console
from rich.text import Text

from pagedrill.report.cases import printable
from pagedrill.targets.progress import ticking
from pagedrill.vendor.credentials import without_link_secrets

_EVERY = 3  # seconds between two lines in a log that is no terminal


def past_the_capture(config: pytest.Config) -> Callable[[str], None]:
    """pytest holds back what a running test prints, and one can run for minutes."""
    terminal = os.fdopen(os.dup(2), "w", errors="replace")
    config.add_cleanup(terminal.close)

    def say(progress: str) -> None:
        with suppress(OSError, ValueError):  # a terminal that has gone must not end the drill before its undo
            print(f"\r{_line(progress)}", file=terminal, flush=True)

    return say


@contextmanager
def showing_steps(say: Callable[[str], None]) -> Iterator[None]:
    """Show the last step that pagedrill has logged: beside a spinner, or else as a line once the work has lasted."""
    steps, logger = _LastStep(logging.INFO), logging.getLogger("pagedrill")
    with ExitStack() as showing:
        showing.callback(logger.setLevel, logger.level)
        showing.callback(logger.removeHandler, steps)
        logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
        logger.addHandler(steps)
        if (console := Console(stderr=True)).is_terminal:
            showing.enter_context(console.status(steps))
        else:
            showing.enter_context(ticking(lambda took: say(f"{steps.last} ({took:g}s so far)"), _EVERY))
        yield


class _LastStep(logging.Handler):
    last = "loading the site"

    def emit(self, record: logging.LogRecord) -> None:
        self.last = record.getMessage()

    def __rich__(self) -> Text:
        return Text(_line(self.last))


def _line(progress: str) -> str:
    return f"pagedrill: {printable(without_link_secrets(progress))}"
