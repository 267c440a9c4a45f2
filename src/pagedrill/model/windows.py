"""The hours in which the contract allows planned work."""

import re
from datetime import UTC, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field

from pagedrill.model.catalogue import expand
from pagedrill.model.schema import Duration, Faults, OneOrMany, Schema, one_of

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def time_of_day(text: object) -> time:
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", str(text).strip())
    if not found:
        raise ValueError(f"'{text}' is not a time of day; write it as 02:00")
    return time(int(found[1]), int(found[2]))


def known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"unknown time zone '{name}'; write it as UTC or Europe/Berlin") from None
    return name


def next_weekly(after: datetime, weekday: str, clock: time, zone: str) -> datetime:
    local = after.astimezone(ZoneInfo(zone))
    day = local.date() + timedelta(days=(WEEKDAYS.index(weekday) - local.weekday()) % 7)
    moments = (datetime.combine(day + timedelta(weeks=n), clock, ZoneInfo(zone)).astimezone(UTC) for n in (0, 1))
    return next(moment for moment in moments if moment >= after)


class ChangeWindow(Schema):
    """It recurs weekly. While it is open, nobody need be told of the faults that it `mutes`."""

    days: Annotated[tuple[Annotated[str, one_of("weekday", WEEKDAYS)], ...], OneOrMany, Field(min_length=1)]
    opens: Annotated[time, BeforeValidator(time_of_day)]
    lasts: Duration
    zone: Annotated[str, AfterValidator(known_zone)] = "UTC"
    mutes: Faults = ()
    reenabled_by: str = ""

    @property
    def muted_faults(self) -> tuple[str, ...]:
        return expand(self.mutes)

    def next_opening(self, after: datetime) -> datetime:
        return min(next_weekly(after, day, self.opens, self.zone) for day in self.days)

    def closing_after(self, moment: datetime) -> datetime | None:
        """When it closes, if it is open at this moment."""
        length = timedelta(seconds=self.lasts)
        opening = self.next_opening(moment - length + timedelta(seconds=1))
        return opening + length if opening <= moment else None
