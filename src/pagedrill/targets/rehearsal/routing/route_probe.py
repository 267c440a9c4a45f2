"""Which routes, groups and inhibit rules an alert matches, according to an Alertmanager that does nothing else."""

import itertools
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from pagedrill.binaries.process import Server
from pagedrill.files.yaml_tree import maps_at
from pagedrill.model.errors import Breakdown, Unreproducible
from pagedrill.targets.rehearsal.routing.flush_schedule import Group
from pagedrill.targets.rehearsal.routing.inhibitors import InhibitMatches
from pagedrill.targets.rehearsal.routing.replay import post_alerts
from pagedrill.targets.sandbox.rule_outcome import LabelSet
from pagedrill.targets.sandbox.safe_config import SafeAlertmanager
from pagedrill.vendor.routing.alertmanager_config import Route, Routing

_TIMEOUT = 60
_PROBE = "__probe"
_MATCHING_KEYS = ("matchers", "match", "match_re")

# Each route that an alert takes, with the names of the labels that it is grouped by there; and its inhibit rules.
_Answer = tuple[dict[Route, set[str]], InhibitMatches]
# The same as Alertmanager gives it, by the names of the receivers that stand for them.
Receivers = dict[str, set[str]]
Ask = Callable[[list[LabelSet]], list[Receivers]]
Through = Callable[[Ask, list[LabelSet]], list[Receivers]]


class RouteProbe:
    """An Alertmanager that only routes. One probe stands for all alerts that are alike in what matchers read."""

    def __init__(self, routing: Routing, safe: SafeAlertmanager, cache: Through | None = None) -> None:
        self._cache = cache
        self._routing = routing
        self._safe = safe
        self._rules_as_routes: list[dict[str, Any]] = [
            {"receiver": f"{side}-{number}", "continue": True, "group_wait": "1d"}
            | {key: rule[f"{side}_{key}"] for key in _MATCHING_KEYS if rule.get(f"{side}_{key}")}
            for number, rule in enumerate(maps_at(routing.path, routing.tree, "inhibit_rules"))
            for side in ("source", "target")
        ]
        routes = [*(route.written for route in routing.routes), *self._rules_as_routes]
        self._matchers = str([route[key] for route in routes for key in _MATCHING_KEYS if key in route])
        self._answers: dict[LabelSet, _Answer] = {}
        self._batches = itertools.count()
        self._server: Server | None = None
        self._running = ExitStack()
        weakref.finalize(self, self._running.close)

    def close(self) -> None:
        self._server = None
        self._running.close()

    def match(self, label_sets: Sequence[dict[str, str]]) -> tuple[list[list[Group]], list[InhibitMatches]]:
        probes = [
            frozenset((name, value if name in self._matchers else "-") for name, value in labels.items() if value)
            for labels in label_sets
        ]
        if new := [probe for probe in dict.fromkeys(probes) if probe not in self._answers]:
            found = self._cache(self._ask, new) if self._cache else self._ask(new)
            self._answers.update(zip(new, map(self._answer, found), strict=True))
        answers = [self._answers[probe] for probe in probes]
        groups = [
            [(route, frozenset((name, labels[name]) for name in names)) for route, names in routes.items()]
            for labels, (routes, _) in zip(label_sets, answers, strict=True)
        ]
        return groups, [sides for _, sides in answers]

    def _ask(self, probes: list[LabelSet]) -> list[Receivers]:
        if self._server:
            # It holds nothing of any scenario, so one that has died since the last is simply replaced.
            with suppress(Breakdown):
                return self._ask_server(self._server, probes)
        self.close()
        self._server = self._running.enter_context(self._safe.probing(self._rules_as_routes))
        return self._ask_server(self._server, probes)

    def _ask_server(self, server: Server, probes: list[LabelSet]) -> list[Receivers]:
        batch = next(self._batches)
        names = [f"{batch}-{number}" for number in range(len(probes))]
        post_alerts(server, [{"labels": dict(p) | {_PROBE: name}} for p, name in zip(probes, names, strict=True)])
        own = {"filter": f'{_PROBE}=~"{batch}-.*"'}
        due = sum(len(alert["receivers"]) for alert in server.request("GET", "/api/v2/alerts", params=own).json())
        deadline = time.monotonic() + _TIMEOUT
        while time.monotonic() < deadline:
            found: dict[str, Receivers] = defaultdict(dict)
            for group in server.request("GET", "/api/v2/alerts/groups", params=own).json():
                for alert in group["alerts"]:
                    found[alert["labels"][_PROBE]][group["receiver"]["name"]] = group["labels"].keys() - {_PROBE}
            if found.keys() == set(names) and sum(map(len, found.values())) == due:
                return [found[name] for name in names]
            time.sleep(0.01)
        raise Unreproducible("Alertmanager did not sort every alert into a group.")

    def _answer(self, receivers: Receivers) -> _Answer:
        def rules(side: str) -> set[int]:
            return {int(name.removeprefix(side)) for name in receivers if name.startswith(side)}

        routes = [route for route in self._routing.routes if str(route.number) in receivers]
        sides = InhibitMatches(rules("source-"), rules("target-"))
        return {route: receivers[str(route.number)] for route in routes}, sides
