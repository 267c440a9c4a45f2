"""A loopback stand-in for PagerDuty: Alertmanager sends it events, and the drill reads its REST API."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

_SERVICE = {"id": "PSERVICE", "escalation_policy": {"id": "PPOLICY", "summary": "Infrastructure"}}


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Pager:
    """`reactions` are the log entries that follow each new incident."""

    def __init__(self):
        self.incidents, self.shifts, self.is_down, self.closed, self.fields = [], [], False, [], {}
        self.reactions = ["notify"]

    @property
    def receiver(self):
        return {"pagerduty_configs": [{"routing_key": "key", "url": f"{self.url}/enqueue", "send_resolved": False}]}

    @property
    def source(self):
        access = {"url": self.url, "token_env": "PD_TOKEN", "from": "drill@example.com", "poll": "1s"}
        return {"kind": "pagerduty", "desk": "infrastructure", "services": "PSERVICE", **access}

    def take(self, event):
        if any(row["key"] == event["dedup_key"] and row["status"] != "resolved" for row in self.incidents):
            return
        payload, state = event["payload"], {"created_at": _now(), "status": "triggered"}
        details = {"summary": payload["summary"], "details": payload["custom_details"]}
        told = {"user": {"id": "U1"}, "channel": {"notification": {"type": "sms", "status": "success"}}}
        log = [{"type": "trigger_log_entry", "created_at": _now(), "channel": details}]
        log += [{"type": f"{kind}_log_entry", "created_at": _now(), **told} for kind in self.reactions]
        own = {"id": f"Q{len(self.incidents)}", "title": payload["summary"], "key": event["dedup_key"]}
        alerts = [{"id": "A", "summary": payload["summary"], "body": details, **state}]
        scope = {"service": _SERVICE, "teams": [], "urgency": "high", **self.fields}
        self.incidents.append({**own, **state, **scope, "alerts": alerts, "log_entries": log})

    def answer(self, method, path, body):
        by_id = {row["id"]: row for row in self.incidents}
        match method, path.split("/")[1:]:
            case "POST", ["enqueue"]:
                return self.take(json.loads(body)) or {}
            case _ if self.is_down:
                return None
            case "PUT", ["incidents", id]:
                self.closed.append(by_id[id]["title"])
                by_id[id].update(status="resolved", resolved_at=_now())
                return {}
            case _, ["incidents", id, part]:
                return {part: by_id[id][part], "more": False}
            case _, ["incidents", id]:
                return {"incident": by_id[id]}
        lists = {"incidents": self.incidents, "oncalls": self.shifts}
        return {"service": _SERVICE, "more": False, **lists}


@contextmanager
def pager():
    stand_in = Pager()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = stand_in.answer(self.command, urlsplit(self.path).path, body)
            self.send_response(503 if answer is None else 200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_POST = do_PUT = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        stand_in.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield stand_in
        finally:
            server.shutdown()
