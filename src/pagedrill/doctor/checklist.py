"""What an examination has found."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from pagedrill.model.errors import CannotInject, DrillError, InputErrors, Unreproducible
from pagedrill.report.terminal import table_row
from pagedrill.vendor.version_requirements import NeedsOtherVersion


@dataclass(frozen=True)
class Entry:
    """One thing that was found. A `problem` stops or spoils a drill; a `warning` keeps it from showing all it could."""

    state: Literal["ok", "warning", "problem"]
    topic: str
    text: str
    mend: str = ""


def lines_of(entry: Entry, width: int) -> Iterator[str]:
    heading = f"{entry.state.upper() if entry.state == 'problem' else entry.state:<9}{entry.topic:<13} "
    return table_row(heading, [*entry.text.split("\n"), entry.mend], width)


class Checklist:
    """The entries so far. Each is shown at once, since a running cluster can be slow to answer."""

    def __init__(self, show: Callable[[Entry], None]) -> None:
        self._show = show
        self.entries: list[Entry] = []

    def ok(self, topic: str, text: str) -> None:
        self._add(Entry("ok", topic, text))

    def warn(self, topic: str, text: str, mend: str = "") -> None:
        self._add(Entry("warning", topic, text, mend))

    def fail(self, topic: str, text: str, mend: str = "") -> None:
        self._add(Entry("problem", topic, text, mend))

    def count(self, state: str) -> int:
        return sum(entry.state == state for entry in self.entries)

    @contextmanager
    def checking(self, topic: str, mend: str = "") -> Iterator[None]:
        """An error ends the block as a problem, and the examination goes on."""
        try:
            yield
        except NeedsOtherVersion as error:
            self.fail(topic, str(error))
        except InputErrors as several:
            for each in several.errors:
                self.fail(topic, str(each), mend if each is several.errors[-1] else "")
        except (DrillError, Unreproducible, CannotInject) as error:
            self.fail(topic, str(error), mend)

    def _add(self, entry: Entry) -> None:
        if entry not in self.entries:
            self.entries.append(entry)
            self._show(entry)
