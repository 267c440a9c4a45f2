"""What a backtest found. backtest.json is this, with each time in ISO 8601."""

from dataclasses import dataclass
from datetime import datetime

from pagedrill.model.durations import spoken


def _a_few(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names[3:])} more" if names[3:] else "")


@dataclass(frozen=True)
class Notification:
    """What one desk would have been sent. It could have come up to `margin_s` later."""

    at: datetime
    desk: str
    alert: str
    channel: str
    night: bool
    receiver: str
    route: str
    labels: dict[str, str]
    alerts: int
    margin_s: float
    low_urgency: str


@dataclass(frozen=True)
class DeskPages:
    desk: str
    day: int
    night: int
    other_notifications: int


@dataclass(frozen=True)
class RuleCount:
    """`held_back` counts its alerts that reached nobody on some route, by the reason."""

    alert: str
    source: str
    pages: int
    night_pages: int
    other_notifications: int
    fired: int
    already_firing: int
    firing_s: float
    held_back: dict[str, int]


@dataclass(frozen=True)
class EmptySelector:
    selector: str
    metric_exists: bool


@dataclass(frozen=True)
class RuleReadingNothing:
    """A rule with selectors that never matched a series. If that is so `wholly`, it has no others."""

    alert: str
    source: str
    wholly: bool
    selectors: list[EmptySelector]


@dataclass(frozen=True)
class Doubt:
    """Why a rule's pages are missing, if it was `left_out`, or else why they may be wrong."""

    alert: str
    source: str
    left_out: bool
    why: str


@dataclass(frozen=True)
class Stretch:
    start: datetime
    end: datetime

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()


@dataclass(frozen=True)
class Unread(Stretch):
    """A time for which the server did not answer about these rules, or about the telemetry."""

    why: str
    about: list[str]


@dataclass(frozen=True)
class TelemetryGap(Stretch):
    """A time in which a target's data was too old. With no `instance`, the job had no target."""

    job: str
    instance: str


@dataclass(frozen=True)
class Backtest(Stretch):
    """It is `complete` if every rule ran faithfully over all of the period, and every alert was routed."""

    format: int
    site: str
    zone: str
    complete: bool
    versions: dict[str, str]
    queries: int
    max_age_s: float
    desks: list[DeskPages]
    pages: list[Notification]
    other_notifications: list[Notification]
    rules: list[RuleCount]
    reading_nothing: list[RuleReadingNothing]
    telemetry_gaps: list[TelemetryGap]
    no_data: list[Stretch]
    unread: list[Unread]
    doubts: list[Doubt]
    assumptions: list[str]

    @property
    def has_omissions(self) -> bool:
        return bool(self.unread or self.doubts)

    @property
    def undelivered(self) -> int:
        return sum(rule.held_back.get(why, 0) for rule in self.rules for why in ("failed", "not_loaded"))

    def warnings(self) -> list[str]:
        """What keeps the counts from being the whole truth."""
        lines = []
        if self.no_data:
            lines.append(f"The server holds no data for {spoken(sum(each.seconds for each in self.no_data))}.")
        lines += [
            f"Not read for {_a_few(each.about)} from {each.start:%Y-%m-%d %H:%M} to {each.end:%Y-%m-%d %H:%M} UTC: "
            + each.why
            for each in self.unread[:3]
        ]
        if self.unread[3:]:
            lines.append(f"Other stretches that were not read: {len(self.unread[3:])}.")
        if self.doubts:
            names = list(dict.fromkeys(each.alert or "the routing" for each in self.doubts))
            lines.append(f"Not backtested faithfully: {_a_few(names)}.")
        return lines

    def headlines(self) -> list[str]:
        return [
            *(f"Pages to {each.desk}: {each.day} by day, {each.night} at night." for each in self.desks),
            f"Rules that read nothing: {sum(each.wholly for each in self.reading_nothing)} of {len(self.rules)}. "
            f"Gaps in the telemetry: {len(self.telemetry_gaps)}.",
            *(
                [f"Alerts that a receiver would have failed to deliver: {self.undelivered}."]
                if self.undelivered
                else []
            ),
            *(f"INCOMPLETE. {line}" for line in self.warnings()),
        ]
