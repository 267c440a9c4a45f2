"""backtest.html: one file with no scripts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar
from zoneinfo import ZoneInfo

from pagedrill.backtest.period import DAYTIME, merged
from pagedrill.backtest.result import Backtest, Notification, Stretch
from pagedrill.model.durations import DAY, HOUR
from pagedrill.report.html_templates import templates_of

_MOST_ROWS = 200
_MOST_LABELS = 7
_NARROWEST = 0.2  # percent of a lane

Key = TypeVar("Key")


@dataclass(frozen=True)
class Column:
    """One bar of a plot. It `is_partial` if some of its time has no data or was not read."""

    label: str
    day: int
    night: int
    is_partial: bool = False


def backtest_html(found: Backtest) -> str:
    zone = ZoneInfo(found.zone)
    environment = templates_of(__package__)
    environment.filters |= {"local": lambda at: f"{at.astimezone(zone):%a %Y-%m-%d %H:%M:%S}"}
    pages = {desk.desk: [page for page in found.pages if page.desk == desk.desk] for desk in found.desks}
    by_job: dict[str, list[Stretch]] = defaultdict(list)
    for gap in found.telemetry_gaps:
        by_job[gap.job].append(gap)
    holes: dict[str, Sequence[Stretch]] = {"No data at all": found.no_data, "Not read": found.unread}
    marks = [found.start + (found.end - found.start) * n / 4 for n in range(5)]
    return environment.get_template("page.html").render(
        found=found,
        daytime=DAYTIME,
        most_rows=_MOST_ROWS,
        most_labels=_MOST_LABELS,
        by_date={desk: _by_date(own, found, zone) for desk, own in pages.items()},
        by_hour={desk: _by_hour(own, zone) for desk, own in pages.items()},
        holes={name: _lane(own, found) for name, own in holes.items() if own},
        lanes={job: _lane(own, found) for job, own in sorted(by_job.items())},
        marks=[f"{at.astimezone(zone):{'%d %b %H:%M' if found.seconds > HOUR else '%H:%M:%S'}}" for at in marks],
    )


def _counts(pages: list[Notification], key: Callable[[datetime], Key]) -> Counter[tuple[Key, bool]]:
    return Counter((key(page.at), page.night) for page in pages)


def _by_date(pages: list[Notification], found: Backtest, zone: ZoneInfo) -> list[Column]:
    def dates(stretch: Stretch) -> list[str]:
        first, last = (at.astimezone(zone).date() for at in (stretch.start, stretch.end - timedelta(microseconds=1)))
        return [f"{first + timedelta(seconds=n * DAY):%d %b %Y}" for n in range((last - first).days + 1)]

    counts = _counts(pages, lambda at: f"{at.astimezone(zone):%d %b %Y}")
    partial = {date for each in (*found.no_data, *found.unread) for date in dates(each)}
    return [Column(date[:6], counts[date, False], counts[date, True], date in partial) for date in dates(found)]


def _by_hour(pages: list[Notification], zone: ZoneInfo) -> list[Column]:
    counts = _counts(pages, lambda at: at.astimezone(zone).hour)
    return [Column(f"{hour:02}", counts[hour, False], counts[hour, True]) for hour in range(24)]


def _lane(stretches: Iterable[Stretch], found: Backtest) -> list[tuple[float, float]]:
    """Where each mark starts and how wide it is, in percent. The shortest gap must still be seen."""

    def place(at: datetime) -> float:
        return min(max(100 * (at - found.start).total_seconds() / found.seconds, 0), 100)

    starts = ((min(place(each.start), 100 - _NARROWEST), place(each.end)) for each in stretches)
    spans = merged((start, max(end, start + _NARROWEST)) for start, end in starts)
    return [(round(start, 2), round(end - start, 2)) for start, end in spans]
