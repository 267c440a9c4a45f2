"""A stand-in for PagerDuty's REST API that follows its published schema."""

from hosted_apis import SECRET, StandIn, listing, stamp


class PagerDuty(StandIn):
    url = "https://api.pagerduty.com"
    settings = {"kind": "pagerduty", "services": "PSERVICE", "from": "drill@example.com"}  # noqa: RUF012

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.incidents, self.alerts, self.logs, self.shifts = {}, {}, {}, []

    def open(self, id="Q1", at=10, details=None, **fields):
        details = details or {"firing": listing("node-1"), "num_firing": "1", "resolved": ""}
        self.incidents[id] = {
            "id": id,
            "title": "[FIRING:1] Xid",
            "status": "triggered",
            "urgency": "high",
            "created_at": stamp(at),
            "service": {"id": "PSERVICE"},
            "teams": [{"id": "PTEAM1"}],
            **fields,
        }
        self.alerts[id], self.logs[id] = [], []
        self.join(at, details, id)
        self.log("trigger", at, id, channel={"type": "api", "summary": "[FIRING:1] Xid", "details": details})

    def join(self, at, details, id="Q1"):
        alert = {"id": f"A{len(self.alerts[id])}", "summary": "[FIRING:1] Xid", "status": "triggered"}
        self.alerts[id].append(alert | {"created_at": stamp(at), "body": {"details": details}})

    def rewrite(self, **details):
        self.alerts["Q1"][0]["body"] = {"details": details}

    def log(self, type, at, id="Q1", **fields):
        self.logs[id].insert(0, {"type": f"{type}_log_entry", "created_at": stamp(at), **fields})

    def notify(self, at, user="ann", status="success", id="Q1"):
        self.log("notify", at, id, user={"id": user}, channel={"notification": {"type": "sms", "status": status}})

    def resolve(self, at, id="Q1"):
        for row in (self.incidents[id], *self.alerts[id]):
            row.update(status="resolved", resolved_at=stamp(at))

    def shift(self, start, end, level=1, policy="PPOLICY"):
        times = {"start": None if start is None else stamp(start), "end": None if end is None else stamp(end)}
        self.shifts.append(
            {"escalation_policy": {"id": policy}, "escalation_level": level, "user": {"id": "u"}} | times
        )

    def answer(self, request, path, query, headers):
        assert request.headers["Authorization"] == f"Token token={SECRET}"
        service = {"id": "PSERVICE", "escalation_policy": {"id": "PPOLICY", "summary": "Infra"}}

        def page(key, rows):
            assert query["time_zone"] == ["UTC"]
            offset, limit = int(query["offset"][0]), int(query["limit"][0])
            return {key: rows[offset : offset + limit], "more": offset + limit < len(rows)}

        def shown(incident):
            hidden = None if "conference_bridge" in query.get("include[]", ()) else "conference_bridge"
            return {key: value for key, value in incident.items() if key != hidden}

        match path.split("/")[1:]:
            case ["incidents"]:
                rows = [row for row in self.incidents.values() if row["created_at"] >= query.get("since", [""])[0]]
                statuses = query.get("statuses[]")
                return page("incidents", [shown(row) for row in rows if not statuses or row["status"] in statuses])
            case ["incidents", id] if id in self.incidents:
                return {"incident": shown(self.incidents[id])}
            case ["incidents", id, "alerts"]:
                return page("alerts", self.alerts[id])
            case ["incidents", id, "log_entries"]:
                return page("log_entries", self.logs[id])
            case ["services"]:
                return page("services", [service] if query["team_ids[]"] == ["PTEAM1"] else [])
            case ["services", "PSERVICE"]:
                return {"service": service}
            case ["escalation_policies", "PNIGHTS"]:
                return {"escalation_policy": {"id": "PNIGHTS", "summary": "Nights"}}
            case ["oncalls"]:
                return page("oncalls", self.shifts)
