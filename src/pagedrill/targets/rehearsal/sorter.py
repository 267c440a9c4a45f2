"""Which routes and groups an alert falls into, as a real Alertmanager that does nothing else answers it."""

import time
import weakref
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from pagedrill.binaries.process import Server
from pagedrill.model.errors import Unreproducible
from pagedrill.monitoring.routing import Route, Routing
from pagedrill.targets.rehearsal.replay import post_alerts
from pagedrill.targets.rehearsal.safe_config import SafeAlertmanager
from pagedrill.targets.rehearsal.schedule import Group, Labels

_TIMEOUT = 60
_PROBE = "__probe"

# Each route that an alert takes, and the names of the labels that it is grouped by there.
_Ways = list[tuple[Route, set[str]]]


class Sorter:
    """Alerts that differ only in values that no matcher reads go the same way, so one probe stands for them all."""

    def __init__(self, routing: Routing, safe: SafeAlertmanager) -> None:
        self._routing = routing
        self._safe = safe
        self._matchers = str([r.written.get(key) for r in routing.routes for key in ("matchers", "match", "match_re")])
        self._ways: dict[Labels, _Ways] = {}
        self._server: Server | None = None
        self._running = ExitStack()
        weakref.finalize(self, self._running.close)

    def groups_of(self, label_sets: Sequence[dict[str, str]]) -> list[list[Group]]:
        probes = [
            frozenset((name, value if name in self._matchers else "-") for name, value in labels.items() if value)
            for labels in label_sets
        ]
        if new := list(set(probes) - self._ways.keys()):
            self._ways.update(zip(new, self._ask(new), strict=True))
        return [
            [(route, frozenset((name, labels[name]) for name in names)) for route, names in self._ways[probe]]
            for labels, probe in zip(label_sets, probes, strict=True)
        ]

    def _ask(self, probes: list[Labels]) -> list[_Ways]:
        if self._server:
            # It holds nothing of any scenario, so one that has died since the last is simply replaced.
            with suppress(Unreproducible):
                return self._sorted_by(self._server, probes)
        self._server = None
        self._running.close()
        self._server = self._running.enter_context(self._safe.sorting())
        return self._sorted_by(self._server, probes)

    def _sorted_by(self, server: Server, probes: list[Labels]) -> list[_Ways]:
        batch = len(self._ways)
        names = [f"{batch}-{number}" for number in range(len(probes))]
        post_alerts(server, [{"labels": dict(p) | {_PROBE: name}} for p, name in zip(probes, names, strict=True)])
        own = {"filter": f'{_PROBE}=~"{batch}-.*"'}
        due = sum(len(alert["receivers"]) for alert in server.request("GET", "/api/v2/alerts", params=own).json())
        deadline = time.monotonic() + _TIMEOUT
        while time.monotonic() < deadline:
            found: dict[str, _Ways] = defaultdict(list)
            for group in server.request("GET", "/api/v2/alerts/groups", params=own).json():
                route = self._routing.routes[int(group["receiver"]["name"])]
                for alert in group["alerts"]:
                    found[alert["labels"][_PROBE]].append((route, group["labels"].keys() - {_PROBE}))
            if found.keys() == set(names) and sum(map(len, found.values())) == due:
                return [sorted(found[name], key=lambda way: way[0].number) for name in names]
            time.sleep(0.01)
        raise Unreproducible("Alertmanager did not sort every alert into a group.")
