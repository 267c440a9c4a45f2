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

from pagedrill.canary.control_protocol import ExporterStatus, Order, Status, layout_of
from pagedrill.canary.exposition import Emulated
from pagedrill.canary.processes import ExporterProcess
from pagedrill.canary.shown_faults import Showing, ShownFaults
from pagedrill.canary.web import Reply, Request, address_of, converse, listening
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.fault import Effect
from pagedrill.simulation.scrape import Job

_TICK = 0.25


@dataclass(frozen=True)
class Addresses:
    """Service discovery listens on `first_port`, and the exporters on those after it. With 0, any that are free."""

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
    return {"targets": [address_of(host, port)], "labels": exporter.job.discovery.labels(exporter.instance)}


class Canary:
    def __init__(self, jobs: Sequence[Job], addresses: Addresses, token: str) -> None:
        self._authorization = f"Bearer {token}".encode()
        self._layout = layout_of(jobs)
        self._advertised = addresses.advertise
        self._control = listening(addresses.control_host, addresses.control_port)
        self._discovery = listening(addresses.listen, addresses.port(0))
        self.control_port: int = self._control.getsockname()[1]
        self.discovery_port: int = self._discovery.getsockname()[1]
        self.shown = ShownFaults(math.floor(time.time()))
        self.processes = [
            ExporterProcess(exporter, addresses.listen, addresses.port(offset))
            for offset, exporter in enumerate(emulated(jobs), start=1)
        ]
        self._keep_in_step()

    def serve_forever(self) -> NoReturn:
        answers = {self._control: self._take_order, self._discovery: self._list_targets}
        try:
            while True:
                for listener in select.select(list(answers), [], [], _TICK)[0]:
                    converse(listener.accept()[0], answers[listener], patience=2)
                self._keep_in_step()
        finally:
            for process in self.processes:
                process.kill()

    def _keep_in_step(self) -> None:
        now = _now()
        self.shown.expire(now)
        for process in self.processes:
            ours = [end for other in self.processes for end in other.parents_ends]
            process.follow(self.shown.state, now, [self._control, self._discovery, *ours])

    def _list_targets(self, request: Request) -> Reply:
        listed = [p for p in self.processes if request.path == f"/targets/{p.exporter.job.profile.name}"]
        groups = [
            target_group(process.exporter, self._advertised, process.port)
            for process in listed
            if process.exporter.is_discovered(self.shown.state, _now())
        ]
        return Reply(200 if listed else 404, json.dumps(groups).encode())

    def _take_order(self, request: Request) -> Reply:
        if not hmac.compare_digest(request.authorization.encode(), self._authorization):
            return Reply(401)
        if (request.method, request.path) == ("GET", "/status"):
            return Reply(200, self._status().model_dump_json().encode())
        if not (named := re.fullmatch(r"/faults/([\w-]{1,64})", request.path)) or request.method == "GET":
            return Reply(404)
        if request.method == "DELETE":
            self.shown.repair(named[1], _now())
            return Reply(200)
        try:
            order = Order.model_validate(json.loads(request.read_body()))
            effects: list[Effect] = [*order.changes, *order.events]
            if not all(0 <= effect.at < math.inf for effect in effects):
                raise ValueError("an effect must lie in the future")
            now = _now()
            self.shown.show(named[1], Showing(effects, now, now + order.lasts, order.prompt_label))
        except (ValueError, TypeError, RecursionError, Unreproducible):
            return Reply(400)
        return Reply(200)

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
                    unscraped_for=now - p.scraped_at if p.scraped_at else None,
                )
                for p in self.processes
            },
        )


def _now() -> float:
    """In whole milliseconds, which a state's `datetime` holds exactly."""
    return math.floor(time.time() * 1000) / 1000
