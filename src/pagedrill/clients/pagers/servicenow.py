"""ServiceNow's Table API."""

import re
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from pagedrill.clients.http import Client, unix_time
from pagedrill.clients.pagers.content import read_description
from pagedrill.clients.pagers.hosted import PAGE_SIZE, Row, Ticket, TicketSystem, segment
from pagedrill.model.config.source_settings import ServiceNowSettings
from pagedrill.model.errors import Unavailable

_FIELDS = (
    "sys_id,number,short_description,description,assignment_group,active,state,"
    "sys_created_on,sys_updated_on,resolved_at,closed_at"
)
_SYS_ID = re.compile(r"[0-9a-f]{32}")
_RESOLVED = "6"


class ServiceNow(TicketSystem):
    """The tickets of one assignment group in ServiceNow."""

    def __init__(self, name: str, settings: ServiceNowSettings, folder: Path) -> None:
        super().__init__(Client(f"ServiceNow ('{name}')", settings, folder, headers={"Accept": "application/json"}))
        self._settings = settings

    @cached_property
    def _group(self) -> str:
        name = self._settings.assignment_group
        if _SYS_ID.fullmatch(name):
            return name
        rows = self._rows("sys_user_group", f"name={name}", "sys_id,name")
        ids = [str(row["sys_id"]) for row in rows if row["name"].lower() == name.lower()]
        if len(ids) != 1 or not _SYS_ID.fullmatch(ids[0]):
            raise Unavailable(f"{self._client.service} shows {len(ids)} groups named '{name}'; give the sys_id.")
        return ids[0]

    def _open_tickets(self) -> list[Ticket]:
        return self._search("active=true")

    def _changed_tickets(self, minutes: int) -> list[Ticket]:
        return self._search(f"sys_updated_onRELATIVEGE@minute@ago@{minutes}")

    def _search(self, condition: str) -> list[Ticket]:
        query = f"assignment_group={self._group}^{condition}^ORDERBYsys_created_on^ORDERBYsys_id"
        # A term that ServiceNow does not understand is dropped, and the query then matches too much.
        rows = self._rows(self._settings.table, query, _FIELDS)
        return [self._ticket(row) for row in rows if row["assignment_group"] == self._group]

    def _rows(self, table: str, query: str, fields: str) -> list[Row]:
        path, offsets = f"/api/now/table/{table}", count(0, PAGE_SIZE)
        arguments = {
            "sysparm_query": query,
            "sysparm_fields": fields,
            "sysparm_display_value": "false",
            "sysparm_exclude_reference_link": "true",
            "sysparm_limit": PAGE_SIZE,
        }

        def page(_: int) -> tuple[Any, bool]:
            offset = next(offsets)
            reply = self._client.request("GET", path, params=arguments | {"sysparm_offset": offset})
            rows, total = reply.json()["result"], reply.headers.get("X-Total-Count")
            if total is None:
                return rows, bool(rows)
            # Access rules remove rows after they are counted.
            if len(rows) < min(int(total) - offset, PAGE_SIZE):
                raise Unavailable(f"{self._client.service} hides some rows of '{table}'; check what the user may read.")
            return rows, offset + PAGE_SIZE < int(total)

        return self._all_pages(page)

    def _ticket(self, row: Row) -> Ticket:
        ended = row.get("resolved_at") or row.get("closed_at") or row["sys_updated_on"]
        created_at, updated_at = unix_time(row["sys_created_on"]), unix_time(row["sys_updated_on"])
        closed_at = unix_time(ended) if self._is_done(row) else None
        content = read_description(row["short_description"], row["description"])
        return Ticket(row["number"], row["sys_id"], created_at, updated_at, closed_at, content)

    def _is_done(self, row: Row) -> bool:
        """A resolved incident stays active until it is closed."""
        return str(row["active"]).lower() == "false" or str(row["state"]) == self._closing().get("state")

    def _closing(self) -> dict[str, str]:
        resolution = {"state": _RESOLVED, "close_code": "Solution provided", "close_notes": "Opened by a drill."}
        return (resolution if self._settings.table == "incident" else {}) | self._settings.close_with

    def _resolve(self, address: str) -> None:
        path = f"/api/now/table/{self._settings.table}/{segment(address)}"
        if self._is_done(self._client.json("GET", path)["result"]):
            return
        # An update that the user may not make can be answered with 200 and ignored.
        if not self._closing() or not self._is_done(self._client.json("PATCH", path, json=self._closing())["result"]):
            raise Unavailable(f"{self._client.service} left the ticket open; check 'close_with'.")
