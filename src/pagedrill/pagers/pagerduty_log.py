"""What a PagerDuty incident's log proves. The incident itself forgets its assignments and acknowledgements."""

import re
from collections.abc import Sequence

from pagedrill.model.notices import Response
from pagedrill.pagers.hosted import Row, moment

# PagerDuty's schema does not list the statuses of a notification.
_FAILED = re.compile(r"fail|error|bounc|block|reject|invalid|cancel|skip|suppress|undeliver|unreach|unsuccess|^not.")


def entry_time(entry: Row) -> float:
    return moment(entry["created_at"])


class IncidentLog:
    """With `urgent_only`, a notification that went out while the urgency was low does not count."""

    def __init__(self, incident: Row, entries: Sequence[Row], urgent_only: bool) -> None:
        self._incident = incident
        self._entries = sorted(entries, key=entry_time)
        self._urgent_only = urgent_only
        self._tried = self.of_type("notify")
        self._sent = [entry for entry in self._tried if not _failed(entry)]
        self._told = [entry for entry in self._sent if self._counts_at(entry_time(entry))]

    def of_type(self, *types: str) -> list[Row]:
        return [entry for entry in self._entries if _type(entry) in types]

    def tells(self) -> list[float]:
        return [entry_time(entry) for entry in self._told]

    def why_untold(self) -> str:
        if self._sent or (self._urgent_only and self._incident["urgency"] == "low"):
            return "the incident had low urgency, which wakes nobody and does not escalate"
        return "every notification failed" if self._tried else "PagerDuty opened an incident but notified nobody"

    def response(self) -> Response:
        bridge = self._incident.get("conference_bridge") or {}
        return Response(
            min(map(entry_time, self.of_type("acknowledge", "acknowledgement")), default=None),
            min(self._escalations(), default=None),
            bool(bridge.get("conference_number") or bridge.get("conference_url")),
        )

    def _counts_at(self, at: float) -> bool:
        changes_since = sum(entry_time(entry) > at for entry in self.of_type("urgency_change"))
        is_high = {"high": True, "low": False}[self._incident["urgency"]] if self._urgent_only else None
        return is_high is None or is_high == (changes_since % 2 == 0)

    def _escalations(self) -> list[float]:
        """When somebody new was notified. A policy that repeats, or names one person twice, reaches nobody new."""
        times = []
        for escalation in self.of_type("escalate"):
            at = entry_time(escalation)
            earlier = {_user(entry) for entry in self._tried if entry_time(entry) < at}
            assigned = {user["id"] for user in escalation.get("assignees") or ()}
            times += [
                entry_time(entry)
                for entry in self._told
                if earlier and entry_time(entry) >= at and _user(entry) not in earlier
                if not assigned or _user(entry) in assigned
            ]
        return times


def _type(entry: Row) -> str:
    return str(entry["type"]).removesuffix("_reference").removesuffix("_log_entry")


def _failed(entry: Row) -> bool:
    notification = (entry.get("channel") or {}).get("notification") or {}
    return bool(_FAILED.search(str(notification.get("status", "")).lower()))


def _user(entry: Row) -> str | None:
    id: str | None = (entry.get("user") or {}).get("id")
    return id
