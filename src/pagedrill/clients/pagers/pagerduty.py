"""PagerDuty's REST API, version 2."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pagedrill.clients.http import Client, unix_time
from pagedrill.clients.pagers.content import Content, read_details
from pagedrill.clients.pagers.hosted import PAGE_SIZE, Pager, Row, segment
from pagedrill.clients.pagers.incident import Incident
from pagedrill.clients.pagers.pagerduty_log import IncidentLog, entry_time
from pagedrill.model.config.source_settings import PagerDutySettings
from pagedrill.model.durations import DAY
from pagedrill.model.errors import Unavailable
from pagedrill.model.run.notices import Gap

_SHOWN = ("source_origin", "source_component", "service_group", "event_class")


class PagerDuty(Pager):
    """The incidents and the on-call rota of one desk's services in PagerDuty."""

    def __init__(self, name: str, settings: PagerDutySettings, folder: Path) -> None:
        accept = {"Accept": "application/vnd.pagerduty+json;version=2"}
        super().__init__(Client(f"PagerDuty ('{name}')", settings, folder, "Token token=", accept))
        self._settings = settings

    def on_call_gaps(self, start: float, end: float) -> list[Gap]:
        with self._client.parsing():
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
        ids = self._settings.escalation_policies
        named = [self._named("escalation_policies", "escalation_policy", id) for id in ids]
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

    def _is_the_desks(self, row: Row) -> bool:
        services, teams = self._settings.services, self._settings.teams
        in_service = not services or row["service"]["id"] in services
        return in_service and (not teams or any(team["id"] in teams for team in row["teams"]))

    def _fetch(self, id: str) -> Row | None:
        return self._one(f"/incidents/{segment(id)}", "incident", {"include[]": "conference_bridge"})

    def _new_incident(self, row: Row) -> Incident:
        return Incident(row["id"], "incident", unix_time(row["created_at"]))

    def _update(self, incident: Incident, row: Row, since: float) -> None:
        path = f"/incidents/{segment(incident.id)}"
        alerts = self._all(f"{path}/alerts", "alerts", {"include[]": "first_trigger_log_entries"})
        entries = self._all(f"{path}/log_entries", "log_entries", {"include[]": "channels"})
        log = IncidentLog(row, entries, urgent_only=self._settings.channel == "page")
        now = self._now()
        trigger: Row = next(iter(log.of_type("trigger")), {})
        opening = trigger.get("channel") or {}
        if not alerts and incident.read_at is None:
            incident.see("", _event(opening, row["title"]), incident.opened_at, now)
        for index, alert in enumerate(sorted(alerts, key=lambda alert: _rank(alert, trigger))):
            # The first alert is the incident's own event, even if it was listed only later.
            _see_alert(incident, "" if index == 0 else alert["id"], alert, opening if index == 0 else {}, now)
        incident.notified_at, incident.untold, incident.response = log.notified_at(), log.why_untold(), log.response()
        incident.doubt, incident.closed_by_hand = log.doubt(), log.closed_by_hand()
        ended = row["status"] == "resolved"
        incident.closed_at = unix_time(row.get("resolved_at") or row["last_status_change_at"]) if ended else None

    def _close(self, id: str) -> None:
        if not (closer := self._settings.closer):
            raise Unavailable(f"{self._client.service} closes an incident only for a user; name one under 'from'.")
        if (row := self._fetch(id)) and row["status"] != "resolved":
            change = {"incident": {"type": "incident_reference", "status": "resolved"}}
            self._client.request("PUT", f"/incidents/{segment(id)}", json=change, headers={"From": closer})

    def _all(self, path: str, key: str, query: Row) -> list[Row]:
        query = query | {"time_zone": "UTC", "limit": PAGE_SIZE}

        def page(offset: int) -> tuple[Any, bool]:
            reply = self._client.json("GET", path, params=query | {"offset": offset})
            return reply[key], reply.get("more", len(reply[key]) >= PAGE_SIZE)

        return self._all_pages(page)


def _rank(alert: Row, trigger: Row) -> tuple[float, bool, str]:
    """Times have whole seconds, so they cannot always tell which alert opened the incident."""
    first_entry = alert.get("first_trigger_log_entry") or {}
    return entry_time(alert), first_entry.get("id") != trigger.get("id"), alert["id"]


def _see_alert(incident: Incident, key: str, alert: Row, opening: Row, now: float) -> None:
    """An alert shows its latest event; only its first log entry keeps the one that opened it."""
    created_at, body = entry_time(alert), alert.get("body") or {}
    if not incident.knows(key):
        events = (opening, (alert.get("first_trigger_log_entry") or {}).get("channel") or {})
        incident.see(key, _event(next(filter(_details, events), body), alert.get("summary")), created_at, now)
    if alert["status"] == "resolved":
        incident.clear(key, unix_time(alert["resolved_at"]) if alert.get("resolved_at") else now)
    else:
        incident.see(key, read_details(alert.get("summary"), _details(body)), created_at, now)


def _details(event: Row) -> Any:
    return event.get("details") or (event.get("cef_details") or {}).get("details") or event.get("body")


def _event(event: Row, title: str | None) -> Content:
    fields = event.get("cef_details") or {}
    links = [[link.get("text"), link.get("href")] for link in event.get("contexts") or fields.get("contexts") or ()]
    return read_details([event.get("summary") or title, *map(fields.get, _SHOWN), links], _details(event))


def _uncovered(shifts: Iterable[Row], start: float, end: float) -> Iterator[tuple[float, float]]:
    spans = [(unix_time(s["start"]) if s["start"] else start, unix_time(s["end"]) if s["end"] else end) for s in shifts]
    covered = start
    for begins, ends in [*sorted(spans), (end, end)]:
        if min(begins, end) > covered:
            yield covered, min(begins, end)
        covered = max(covered, begins, ends)


def _stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
