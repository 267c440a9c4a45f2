"""Jira Cloud and Jira Data Center."""

from pathlib import Path
from typing import Any

from pagedrill.clients.http import Client, unix_time
from pagedrill.clients.pagers.content import read_description
from pagedrill.clients.pagers.hosted import PAGE_SIZE, Row, Ticket, TicketSystem, quoted, segment
from pagedrill.model.config.source_settings import JiraSettings
from pagedrill.model.durations import MINUTE
from pagedrill.model.errors import Unavailable

_FIELDS = "summary,description,created,updated,resolutiondate,status,project,labels"
_INLINE = {"text", "mention", "emoji", "status", "inlineCard", "date"}


class Jira(TicketSystem):
    """The issues in one desk's Jira projects."""

    lag = 5 * MINUTE  # Atlassian says only that it can be minutes

    def __init__(self, name: str, settings: JiraSettings, folder: Path) -> None:
        super().__init__(Client(f"Jira ('{name}')", settings, folder, headers={"Accept": "application/json"}))
        self._settings = settings
        self._api = "/rest/api/3" if settings.is_cloud else "/rest/api/2"

    def _open_tickets(self) -> list[Ticket]:
        return self._search("statusCategory != Done")

    def _changed_tickets(self, minutes: int) -> list[Ticket]:
        tickets = self._search(f"updated >= -{minutes}m")
        # A search with an expired token, or in a hidden project, can succeed and find nothing.
        for project in self._settings.projects:
            if self._client.request("GET", f"{self._api}/project/{project}", allow=[404]).status_code == 404:
                raise Unavailable(f"{self._client.service} shows no project {project}; check it and the credentials.")
        return tickets

    def _search(self, condition: str) -> list[Ticket]:
        scope = {"project": self._settings.projects, "labels": self._settings.labels}
        terms = [f"{field} in ({', '.join(map(quoted, values))})" for field, values in scope.items() if values]
        jql = f"{' AND '.join([*terms, condition])} ORDER BY created ASC"
        query: Row = {"jql": jql, "fields": _FIELDS, "maxResults": PAGE_SIZE}

        def cloud_page(_: int) -> tuple[Any, bool]:
            reply = self._client.json("GET", f"{self._api}/search/jql", params=query)
            query["nextPageToken"] = token = reply.get("nextPageToken")
            if not token and reply.get("isLast") is False:
                raise ValueError("no way to the next page")
            return reply["issues"], bool(token)

        def data_center_page(offset: int) -> tuple[Any, bool]:
            reply = self._client.json("GET", f"{self._api}/search", params=query | {"startAt": offset})
            return reply["issues"], bool(reply["issues"]) and offset + len(reply["issues"]) < reply["total"]

        issues = self._all_pages(cloud_page if self._settings.is_cloud else data_center_page)
        return [_ticket(issue) for issue in issues if self._is_the_desks(issue["fields"])]

    def _is_the_desks(self, fields: Row) -> bool:
        wanted = {label.lower() for label in self._settings.labels}
        labelled = not wanted or any(label.lower() in wanted for label in fields["labels"])
        return labelled and fields["project"]["key"] in self._settings.projects

    def _resolve(self, address: str) -> None:
        path = f"{self._api}/issue/{segment(address)}"
        if _is_done(self._client.json("GET", path, params={"fields": "status"})["fields"]["status"]):
            return
        wanted = self._settings.close_with.lower()
        for transition in self._client.json("GET", f"{path}/transitions")["transitions"]:
            if transition["name"].lower() == wanted if wanted else _is_done(transition["to"]):
                self._client.request("POST", f"{path}/transitions", json={"transition": {"id": transition["id"]}})
                return
        raise Unavailable(f"{self._client.service} offers no transition that closes {address}; check 'close_with'.")


def _is_done(status: Row) -> bool:
    return bool(status["statusCategory"]["key"] == "done")


def _ticket(issue: Row) -> Ticket:
    fields = issue["fields"]
    description = fields.get("description")
    text = _flattened(description) if isinstance(description, dict) else description
    key, created_at, updated_at = issue["key"], unix_time(fields["created"]), unix_time(fields["updated"])
    closed_at = unix_time(fields.get("resolutiondate") or fields["updated"]) if _is_done(fields["status"]) else None
    return Ticket(key, key, created_at, updated_at, closed_at, read_description(fields["summary"], text))


def _flattened(node: Row) -> str:
    """Atlassian's document format as plain text."""
    attributes = node.get("attrs") or {}
    own = node.get("text") or attributes.get("text") or attributes.get("url") or ""
    text = own + "".join(map(_flattened, node.get("content") or ()))
    return text if node["type"] in _INLINE or text.endswith("\n") else text + "\n"
