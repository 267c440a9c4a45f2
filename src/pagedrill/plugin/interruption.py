"""End a run in good order on Ctrl-C or SIGTERM, however often they come."""

import signal
from collections.abc import Generator
from contextlib import ExitStack

import pytest

from pagedrill.injection.interruptions import Interruptions, unless_ignored
from pagedrill.model.run.abilities import REHEARSAL, abilities_of


class Interruption:
    """By default SIGTERM would skip every teardown, and the report with it. So would a closed terminal."""

    def __init__(self, config: pytest.Config) -> None:
        numbers = [signal.SIGTERM, *unless_ignored(signal.SIGINT)]
        if abilities_of(config.getoption("drill_target") or REHEARSAL).real_service:
            numbers += unless_ignored(signal.SIGHUP)
        held = ExitStack()
        config.add_cleanup(held.close)
        self._interruptions = held.enter_context(Interruptions(numbers))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None, None, None]:
        self._interruptions.ignore_the_rest()
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        self._interruptions.ignore_the_rest()
