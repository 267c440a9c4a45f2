"""PagerDuty's REST API, version 2."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pagedrill.clients.http import Client
from pagedrill.clients.pagers.content import Content, read_details
from pagedrill.clients.pagers.hosted import PAGE, Row, moment, segment
from pagedrill.clients.pagers.incident import Case
from pagedrill.clients.pagers.incident_polling import Pager
from pagedrill.clients.pagers.pagerduty_log import IncidentLog, entry_time
from pagedrill.model.config.source_settings import PagerDutySettings
from pagedrill.model.durations import DAY
from pagedrill.model.errors import Unavailable
from pagedrill.model.run.notices import Gap

_SHOWN = ("source_origin", "source_component", "service_group", "event_class")


class PagerDuty(Pager):
    def __init__(self, name: str, settings: PagerDutySettings, folder: Path) -> None:
        accept = {"Accept": "application/vnd.pagerduty+json;version=2"}
        super().__init__(Client(f"PagerDuty ('{name}')", settings, folder, "Token token=", accept))
        self._settings = settings

    def on_call_gaps(self, start: float, end: float) -> list[Gap]:
        with self._well_formed():
            policies = self._policies()
            window = {"since": _stamp(start), "until": _stamp(end + 1)}  # stamps round down
            shifts = self._all("/oncalls", "oncalls", {"escalation_policy_ids[]": list(policies), **window})
            first_in_line = [shift for shift in shifts if shift["escalation_level"] == 1 and shift["user"]]
            return [
                Gap(name, *stretch)
                for id, name in policies.items()
                for stretch in _uncovered((s for s in first_in_line if s["escalation_policy"]["id"] == id), start, end)
            ]

    def _policies(self) -> dict[str, str]:
        named = [
            self._named("escalation_policies", "escalation_policy", id) for id in self._settings.escalation_policies
        ]
        policies = named or [service["escalation_policy"] for service in self._services]
        return {policy["id"]: policy.get("summary") or policy["id"] for policy in policies}

    @cached_property
    def _services(self) -> list[Row]:
        if self._settings.services:
            return [self._named("services", "service", id) for id in self._settings.services]
        if services := self._all("/services", "services", {"team_ids[]": self._settings.teams}):
            return services
        raise Unavailable(f"{self._client.service} has no service that belongs to the source's 'teams'.")

    def _named(self, collection: str, key: str, id: str) -> Row:
        if found := self._one(f"/{collection}/{id}", key):
            return found
        raise Unavailable(f"{self._client.service} has no {key.replace('_', ' ')} {id}.")

    def _listed(self, since: float) -> list[Row]:
        _ = self._services  # a mistyped id would otherwise look like a desk that is never paged
        scope = {
            "service_ids[]": self._settings.services,
            "team_ids[]": self._settings.teams,
            "include[]": "conference_bridge",
            "sort_by": "created_at:asc",
        }
        still_open = {"statuses[]": ["triggered", "acknowledged"], "date_range": "all"}
        rows = self._all("/incidents", "incidents", scope | still_open)
        recent = {"since": _stamp(self._earliest(since)), "until": _stamp(self._now() + DAY)}
        return [row for row in rows + self._all("/incidents", "incidents", scope | recent) if self._is_the_desks(row)]

    def _is_the_desks(self, incident: Row) -> bool:
        services, teams = self._settings.services, self._settings.teams
        in_service = not services or incident["service"]["id"] in services
        return in_service and (not teams or any(team["id"] in teams for team in incident["teams"]))

    def _fetch(self, id: str) -> Row | None:
        return self._one(f"/incidents/{segment(id)}", "incident", {"include[]": "conference_bridge"})

    def _begin(self, row: Row) -> Case:
        return Case(row["id"], "incident", moment(row["created_at"]))

    def _read(self, case: Case, row: Row, since: float) -> None:
        path = f"/incidents/{segment(case.id)}"
        alerts = self._all(f"{path}/alerts", "alerts", {"include[]": "first_trigger_log_entries"})
        entries = self._all(f"{path}/log_entries", "log_entries", {"include[]": "channels"})
        log = IncidentLog(row, entries, urgent_only=self._settings.channel == "page")
        now = self._now()
        trigger: Row = next(iter(log.of_type("trigger")), {})
        opening = trigger.get("channel") or {}
        if not alerts and case.read_at is None:
            case.see("", _event(opening, row["title"]), case.opened_at, now)
        for index, alert in enumerate(sorted(alerts, key=lambda alert: _rank(alert, trigger))):
            # The first alert is the incident's own event, even if it was listed only later.
            _see_alert(case, "" if index == 0 else alert["id"], alert, opening if index == 0 else {}, now)
        case.tells, case.untold, case.response = log.tells(), log.why_untold(), log.response()
        case.doubt, case.closed_by_hand = log.doubt(), log.closed_by_hand()
        ended = row["status"] == "resolved"
        case.closed_at = moment(row.get("resolved_at") or row["last_status_change_at"]) if ended else None

    def _close(self, id: str) -> None:
        if not self._settings.closer:
            raise Unavailable(f"{self._client.service} closes an incident only for a user; name one under 'from'.")
        incident = self._fetch(id)
        if incident and incident["status"] != "resolved":
            change = {"incident": {"type": "incident_reference", "status": "resolved"}}
            self._client.request(
                "PUT", f"/incidents/{segment(id)}", json=change, headers={"From": self._settings.closer}
            )

    def _one(self, path: str, key: str, query: Row | None = None) -> Row | None:
        reply = self._client.request("GET", path, allow=[404], params=query)
        return None if reply.status_code == 404 else dict(reply.json()[key])

    def _all(self, path: str, key: str, query: Row) -> list[Row]:
        def page(offset: int) -> tuple[Any, bool]:
            reply = self._client.json("GET", path, params=query | {"time_zone": "UTC", "limit": PAGE, "offset": offset})
            return reply[key], reply.get("more", len(reply[key]) >= PAGE)

        return self._all_pages(page)


def _rank(alert: Row, trigger: Row) -> tuple[float, bool, str]:
    """Times have whole seconds, so they cannot always tell which alert opened the incident."""
    first_entry = alert.get("first_trigger_log_entry") or {}
    return entry_time(alert), first_entry.get("id") != trigger.get("id"), alert["id"]


def _see_alert(case: Case, key: str, alert: Row, opening: Row, now: float) -> None:
    """An alert shows its latest event; only its first log entry keeps the one that opened it."""
    created_at, body = entry_time(alert), alert.get("body") or {}
    if not case.knows(key):
        events = (opening, (alert.get("first_trigger_log_entry") or {}).get("channel") or {})
        case.see(key, _event(next(filter(_details, events), body), alert.get("summary")), created_at, now)
    if alert["status"] == "resolved":
        case.clear(key, moment(alert["resolved_at"]) if alert.get("resolved_at") else now)
    else:
        case.see(key, read_details(alert.get("summary"), _details(body)), created_at, now)


def _details(event: Row) -> Any:
    return event.get("details") or (event.get("cef_details") or {}).get("details") or event.get("body")


def _event(event: Row, title: str | None) -> Content:
    fields = event.get("cef_details") or {}
    links = [[link.get("text"), link.get("href")] for link in event.get("contexts") or fields.get("contexts") or ()]
    return read_details([event.get("summary") or title, *map(fields.get, _SHOWN), links], _details(event))


def _uncovered(shifts: Iterable[Row], start: float, end: float) -> Iterator[tuple[float, float]]:
    spans = [(moment(s["start"]) if s["start"] else start, moment(s["end"]) if s["end"] else end) for s in shifts]
    covered = start
    for begins, ends in [*sorted(spans), (end, end)]:
        if min(begins, end) > covered:
            yield covered, min(begins, end)
        covered = max(covered, begins, ends)


def _stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
