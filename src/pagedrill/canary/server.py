"""The canary's own process: it takes orders, tells service discovery about the exporters, and keeps them in step."""

import hmac
import json
import math
import re
import select
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from werkzeug import Request, Response

from pagedrill.canary.control_protocol import ExporterStatus, Order, Status, layout_of
from pagedrill.canary.exposition import Emulated
from pagedrill.canary.processes import ExporterProcess
from pagedrill.canary.shown_faults import Showing, ShownFaults
from pagedrill.http_server import HttpServer, address_of, body_of, listening
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.fault import Effect
from pagedrill.simulation.scrape import Job

_TICK = 0.25
_LONGEST_CALL = 5
_LARGEST_ORDER = 4 * 2**20


@dataclass(frozen=True)
class Addresses:
    """Where the canary listens: service discovery on `first_port`, the exporters after it. With 0, any free ports."""

    listen: str = "127.0.0.1"
    advertise: str = "127.0.0.1"
    first_port: int = 0
    control_host: str = "127.0.0.1"
    control_port: int = 0

    def port(self, offset: int) -> int:
        return self.first_port and self.first_port + offset


def emulated(jobs: Sequence[Job]) -> list[Emulated]:
    return [Emulated(job, instance) for job in jobs for instance in job.instances]


def target_group(exporter: Emulated, host: str, port: int) -> dict[str, Any]:
    return {"targets": [address_of(host, port)], "labels": exporter.job.job_scrapes.labels(exporter.instance)}


class Canary:
    """The emulated exporters, with the servers for their service discovery and for the faults that they show."""

    def __init__(self, jobs: Sequence[Job], addresses: Addresses, token: str, steady_polls: bool = False) -> None:
        self._authorization = f"Bearer {token}".encode()
        self._layout = layout_of(jobs)
        self._advertised = addresses.advertise
        control = listening(addresses.control_host, addresses.control_port)
        self.control = HttpServer(self._take_order, control, _LONGEST_CALL)
        self.discovery = HttpServer(self._list_targets, listening(addresses.listen, addresses.port(0)), _LONGEST_CALL)
        self.shown = ShownFaults(math.floor(time.time()), steady_polls)
        self.processes = [
            ExporterProcess(exporter, addresses.listen, addresses.port(offset))
            for offset, exporter in enumerate(emulated(jobs), start=1)
        ]
        self._keep_in_step()

    def serve_forever(self) -> NoReturn:
        try:
            while True:
                for server in select.select([self.control, self.discovery], [], [], _TICK)[0]:
                    server.answer_one()
                self._keep_in_step()
        finally:
            for process in self.processes:
                process.kill()

    def _keep_in_step(self) -> None:
        now = _now()
        self.shown.expire(now)
        for process in self.processes:
            ours = [end for other in self.processes for end in other.parents_ends]
            process.follow(self.shown.state, now, [self.control.socket, self.discovery.socket, *ours])

    def _list_targets(self, request: Request) -> Response:
        listed = [p for p in self.processes if request.path == f"/targets/{p.exporter.job.profile.name}"]
        groups = [
            target_group(process.exporter, self._advertised, process.port)
            for process in listed
            if process.exporter.is_discovered(self.shown.state, _now())
        ]
        return _reply(200 if listed else 404, json.dumps(groups))

    def _take_order(self, request: Request) -> Response:
        if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), self._authorization):
            return _reply(401)
        if (request.method, request.path) == ("GET", "/status"):
            return _reply(200, self._status().model_dump_json())
        named = re.fullmatch(r"/faults/([\w-]{1,64})", request.path)
        if not named or request.method not in ("PUT", "DELETE"):
            return _reply(404)
        if request.method == "DELETE":
            self.shown.repair(named[1], _now())
            return _reply(200)
        try:
            order = Order.model_validate(json.loads(body_of(request, _LARGEST_ORDER)))
            effects: list[Effect] = [*order.changes, *order.events]
            if not all(0 <= effect.at < math.inf for effect in effects):
                raise ValueError("an effect must lie in the future")
            now = _now()
            self.shown.show(named[1], Showing(effects, now, now + order.lasts, order.prompt_label))
        except (ValueError, TypeError, RecursionError, Unreproducible):
            return _reply(400)
        return _reply(200)

    def _status(self) -> Status:
        now = time.time()
        return Status(
            layout=self._layout,
            age=now - self.shown.origin,
            faults={name: showing.expires - now for name, showing in self.shown.showing.items()},
            exporters={
                p.exporter.name: ExporterStatus(
                    address=address_of(self._advertised, p.port),
                    port=p.port,
                    pid=p.pid,
                    unscraped_for=now - p.scraped_at.value if p.scraped_at.value else None,
                )
                for p in self.processes
            },
        )


def _reply(status: int, body: str = "{}") -> Response:
    return Response(body, status, content_type="application/json")


def _now() -> float:
    """In whole milliseconds, which a state's `datetime` holds exactly."""
    return math.floor(time.time() * 1000) / 1000
