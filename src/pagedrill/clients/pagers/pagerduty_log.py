"""What a PagerDuty incident's log proves. The incident itself forgets its assignments and acknowledgements."""

import math
import re
from collections.abc import Sequence

from pagedrill.clients.http import unix_time
from pagedrill.clients.pagers.hosted import Row
from pagedrill.model.run.notices import Response

# PagerDuty's schema does not list the statuses of a notification, so any other is neither a page nor silence.
_ARRIVED = ("success", "delivered")
_FAILED = re.compile(r"fail|error|bounc|block|reject|invalid|cancel|skip|suppress|undeliver|unreach|unsuccess|^not.")


def entry_time(entry: Row) -> float:
    return unix_time(entry["created_at"])


class IncidentLog:
    """The log entries of one incident.

    With `urgent_only`, a notification at low urgency does not count, and an email is not sure to have woken anyone.
    """

    def __init__(self, incident: Row, entries: Sequence[Row], urgent_only: bool) -> None:
        self._incident = incident
        self._entries = sorted(entries, key=entry_time)
        self._urgent_only = urgent_only
        self._tried = self.of_type("notify")
        self._sent = [entry for entry in self._tried if not _FAILED.search(_status(entry))]
        counted = [entry for entry in self._sent if self._counts_at(entry_time(entry))]
        self._told = [entry for entry in counted if not self._why_unsure(entry)]
        self._unsure = [entry for entry in counted if self._why_unsure(entry)]

    def of_type(self, *types: str) -> list[Row]:
        return [entry for entry in self._entries if _type(entry) in types]

    def notified_at(self) -> list[float]:
        """Whoever acknowledges after a doubtful notification has been told by then."""
        answered = [
            answer
            for answer in self.of_type("acknowledge", "acknowledgement")
            for entry in self._unsure
            if _user(entry) and _user(entry) == _agent(answer).get("id") and entry_time(entry) <= entry_time(answer)
        ]
        return sorted(map(entry_time, [*self._told, *answered]))

    def doubt(self) -> str:
        """About a notification that came before any sure one."""
        first = min(self.notified_at(), default=math.inf)
        return next((self._why_unsure(entry) for entry in self._unsure if entry_time(entry) < first), "")

    def closed_by_hand(self) -> bool | None:
        """The service's own auto-resolve timer is no resolution from the monitoring either."""
        for entry in self.of_type("resolve")[-1:]:
            timed_out = (entry.get("channel") or {}).get("type") == "timeout"
            return timed_out or _agent(entry).get("type") in ("user", "user_reference")
        return None

    def why_untold(self) -> str:
        if self._unsure:
            return self._why_unsure(self._unsure[0])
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

    def _why_unsure(self, entry: Row) -> str:
        if (status := _status(entry)) not in _ARRIVED:
            stated = f"the status '{status}'" if status else "no status"
            return f"PagerDuty gave its notification {stated}, which does not say that it arrived"
        if self._urgent_only and _notification(entry).get("type") in ("email", "email_notification"):
            return "PagerDuty sent only an email, which may wake nobody"
        return ""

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


def _notification(entry: Row) -> Row:
    return (entry.get("channel") or {}).get("notification") or {}


def _status(entry: Row) -> str:
    return str(_notification(entry).get("status") or "").lower()


def _agent(entry: Row) -> Row:
    return entry.get("agent") or {}


def _user(entry: Row) -> str | None:
    id: str | None = (entry.get("user") or {}).get("id")
    return id
