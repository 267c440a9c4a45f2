"""The oracle for the replay: a real Alertmanager on the vendor's own config and timers, fed in real time.

It shares nothing with the replay but the code that starts a server. Alerts change on even seconds and every timer must
fire on an odd one, so that no result is a race, and a run can tell for itself whether it kept time.
"""

import json
import re
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pagedrill.binaries.programs import alertmanager

STEP = 2
SWEEP = 30  # before 0.33, a group that has emptied lingers until Alertmanager's next sweep
TOLERANCE = 0.8
ADDRESS = "127.0.0.1:0"  # in a config, this stands for the listener


class Unpunctual(Exception):
    pass


@dataclass
class Heard:
    """Pages are (second, receiver, alerts), and all-clears (second, receiver, alert). An alert is its `id` annotation.

    From `horizon` on they depend on when Alertmanager was started, so no replay could be held to them.
    """

    pages: list = field(default_factory=list)
    all_clears: set = field(default_factory=set)
    horizon: float = float("inf")

    def before(self, horizon):
        return Counter(event for event in (*self.pages, *self.all_clears) if event[0] < horizon)


def receiver(name, kind, send_resolved):
    url, firing = f"http://{ADDRESS}/{name}", "{{ range .Alerts.Firing }}{{ .Annotations.id }} {{ end }}"
    entry = {
        "webhook": {"url": url},
        "pagerduty": {"url": url, "routing_key": name, "class": firing},
        "slack": {"api_url": url, "channel": name, "text": firing},
    }[kind]
    return {"name": name, f"{kind}_configs": [entry | {"send_resolved": send_resolved}]}


def play(program, config, episodes, seconds, stretch=1):
    """Each second of the case lasts `stretch` real ones, which gives a busy machine that much more room to be late.

    It is a whole number, so that Alertmanager still sweeps at each multiple of the case's `SWEEP`.
    """
    text = re.sub(r'"(\d+)s"', lambda timer: f'"{int(timer[1]) * stretch}s"', json.dumps(config))

    def case_time(real):
        return (real - began) / stretch

    with _listening() as (address, requests):
        with alertmanager(program, text.replace(ADDRESS, address)) as server:
            began = time.time()
            for second in range(0, seconds + 1, STEP):
                time.sleep(max(began + second * stretch - time.time(), 0))
                alerts = _as_prometheus_sends(episodes, second, began, stretch)
                assert server.request("POST", "/api/v2/alerts", json=alerts).ok
                if case_time(time.time()) > second + TOLERANCE:
                    raise Unpunctual(f"the alerts of second {second} were posted late")
            log = server.log().splitlines()
        heard = _as_people_hear([(_odd_second(case_time(at)), name, body) for at, name, body in requests])
    if case_time(_stamp(next(line for line in log if "Listening on" in line))) < -TOLERANCE:
        raise Unpunctual("the first alerts were posted late")
    if any("Notify attempt failed" in line or "Notify for alerts failed" in line for line in log):
        raise Unpunctual("a notification did not get through at once")
    flushes = [(_odd_second(case_time(_stamp(line))), line) for line in log if "msg=flushing" in line]
    if program.version < (0, 33):
        heard.horizon = _first_use_of_a_lingering_group(flushes, episodes)
    return heard


def _as_prometheus_sends(episodes, second, began, stretch):
    """What fires is sent again and again. A resolution is repeated only after a minute, which no case lasts."""

    def alert(episode, ends):
        starts, ends = (datetime.fromtimestamp(began + at * stretch, UTC).isoformat() for at in (episode.start, ends))
        return {"labels": episode.labels, "annotations": episode.annotations, "startsAt": starts, "endsAt": ends}

    ended = [alert(episode, second) for episode in episodes if episode.end == second]
    return ended + [alert(episode, second + 240) for episode in episodes if episode.is_firing(second)]


def _as_people_hear(requests):
    """Only what one was paged about can be cleared. PagerDuty tells nobody of what joins an open incident."""
    heard, told = Heard(), {}
    for second, name, body in requests:
        known = told.setdefault((name, body.get("dedup_key") or body.get("groupKey")), set())
        if "attachments" in body:  # Slack does not name the group, so its all-clears cannot be followed
            firing, over = set(body["attachments"][0]["text"].split()), set()
        elif "dedup_key" not in body:
            firing, over = (
                {alert["annotations"]["id"] for alert in body["alerts"] if alert["status"] == status}
                for status in ("firing", "resolved")
            )
        elif body["event_action"] == "trigger":
            firing, over = set() if known else set(body["payload"]["class"].split()), set()
        else:
            firing, over = set(), set(known)
        heard.all_clears |= {(second, name, alert) for alert in over & known}
        heard.pages += [(second, name, tuple(sorted(firing)))] if firing else []
        known -= over
        known |= firing
    return heard


def _first_use_of_a_lingering_group(flushes, episodes):
    emptied, horizon = {}, float("inf")
    for second, line in flushes:
        group = re.search(r'aggrGroup=("(?:[^"\\]|\\.)*"|\S+)', line)[1]
        if (since := emptied.pop(group, None)) is not None and since // SWEEP == second // SWEEP:
            horizon = min(horizon, *(episode.start for episode in episodes if episode.start > since), second)
        if "[active]" not in line:
            emptied[group] = second
    return horizon


def _stamp(line):
    return datetime.fromisoformat(re.match(r"(?:ts|time)=(\S+)", line)[1]).timestamp()


def _odd_second(elapsed):
    second = int(elapsed + 0.01)  # the log rounds down
    if second % STEP != 1 or elapsed - second > TOLERANCE:
        raise Unpunctual(f"a timer fired after {elapsed:.2f} s")
    return second


@contextmanager
def _listening():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((time.time(), self.path.strip("/"), body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *arguments):
            pass

    class Listener(ThreadingHTTPServer):
        request_queue_size = 256

    with Listener(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.server_address[1]}", requests
        finally:
            listener.shutdown()
