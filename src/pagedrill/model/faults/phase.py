"""Where each timer of the monitoring stands when a fault begins."""

from collections.abc import Hashable
from dataclasses import dataclass

# A real scrape never falls exactly on an evaluation. If ours did, Prometheus 2 would see one more sample in each
# range than Prometheus 3, and pass rules whose range is too short to work.
SCRAPE_LEAD = 0.25


@dataclass(frozen=True)
class ExporterPhase:
    """One moment at which the exporter polls, and one at which it is scraped.

    Unless it is `stamped_exactly`, a scrape counts as coming just before an evaluation at the same moment.
    """

    poll: float
    scrape: float
    stamped_exactly: bool = False


@dataclass(frozen=True)
class GroupPhase:
    """One moment at which a rule group is evaluated. It really comes `lead` sooner, and so misses what arrives then."""

    at: float
    lead: float = 0


@dataclass(frozen=True)
class Phase:
    """In seconds from the injection. Every timer that is not named ticks at `rest`, each just before the next.

    Subqueries tick by the wall clock, which is `clock` seconds ahead.
    """

    rest: float = 0
    exporters: tuple[tuple[str, ExporterPhase], ...] = ()
    groups: tuple[tuple[Hashable, GroupPhase], ...] = ()
    clock: float = 0

    def of_exporter(self, name: str) -> ExporterPhase:
        return next((phase for each, phase in self.exporters if each == name), ExporterPhase(self.rest, self.rest))

    def of_group(self, group: Hashable) -> GroupPhase:
        return next((phase for each, phase in self.groups if each is group), GroupPhase(self.rest))


# The fault comes just before a poll, a scrape and an evaluation.
ALIGNED = Phase()
