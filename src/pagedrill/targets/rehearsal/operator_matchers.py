"""What the namespace matcher that the Prometheus Operator adds to an AlertmanagerConfig keeps an alert from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pagedrill.binaries.programs import Program
from pagedrill.files.yaml_tree import Map, Text, maps_at, place_of
from pagedrill.model.run.history import Alert, Confinement, Delivery
from pagedrill.targets.rehearsal.routing.inhibitors import InhibitMatches, Inhibitors
from pagedrill.targets.rehearsal.routing.route_probe import RouteProbe
from pagedrill.targets.sandbox.rule_outcome import Episode
from pagedrill.targets.sandbox.safe_config import SafeAlertmanager
from pagedrill.vendor.routing.alertmanager_config import Routing
from pagedrill.vendor.routing.desks import Desks

_MATCHER_KEYS = ("matchers", "source_matchers", "target_matchers")


class OperatorMatchers:
    """Asks an Alertmanager that has the vendor's routing without those matchers where each alert would have gone."""

    def __init__(self, routing: Routing, desks: Desks, program: Program, scratch: Path | None) -> None:
        self._desks = desks
        self._added = {f'namespace="{namespace}"': namespace for namespace in routing.source.confined}
        self._branches, self._rules = routing.root.children, maps_at(routing.path, routing.tree, "inhibit_rules")
        root = Map({**routing.root.written, "routes": [self._as_written(each.written) for each in self._branches]})
        tree = Map({**routing.tree, "route": root, "inhibit_rules": list(map(self._as_written, self._rules))})
        self._free = Routing(routing.path, replace(routing.source, tree=tree))
        self._probe = RouteProbe(self._free, SafeAlertmanager(self._free, program, scratch))

    def close(self) -> None:
        self._probe.close()

    def _namespace_of(self, written: Map) -> str:
        """The Operator's matcher comes last, and stands on no line of the vendor's files."""
        last = (written.get("matchers") or written.get("target_matchers") or [""])[-1]
        return "" if isinstance(last, Text) else self._added.get(last, "")

    def _as_written(self, written: Map) -> Map:
        keys = written.keys() & _MATCHER_KEYS if self._namespace_of(written) else ()
        return Map({**written, **{key: written[key][:-1] for key in keys}}).at(written)

    def noted_in(self, alerts: Sequence[Alert], deliveries: Sequence[Delivery]) -> list[Alert]:
        groups, sides = self._probe.match([alert.labels for alert in alerts])
        found: list[list[Confinement]] = [[] for _ in alerts]
        for index, route in ((index, route) for index, own in enumerate(groups) for route, _ in own):
            # Routes are numbered depth first.
            branches = [branch.written for branch in self._branches if branch.number <= route.number]
            namespace = self._namespace_of(branches[-1]) if branches else ""
            if namespace and alerts[index].labels.get("namespace") != namespace:
                audiences = self._desks.intended(route.receiver)
                found[index].append(Confinement(namespace, str(route.place), route.receiver, audiences))
        episodes = [Episode(alert.labels, {}, alert.fired_at, alert.resolved_at) for alert in alerts]
        sent_at = {index: delivery.at for delivery in reversed(deliveries) for index in delivery.alerts}
        for number, rule in enumerate(self._rules):
            if namespace := self._namespace_of(rule):
                alone = [InhibitMatches(each.source & {number}, each.target & {number}) for each in sides]
                inhibitors = Inhibitors(self._free, episodes, alone, lapses=False)
                for index in (index for index, at in sent_at.items() if inhibitors.oldest(index, at) is not None):
                    found[index].append(Confinement(namespace, str(place_of(self._free.path, rule))))
        return [replace(alert, confinements=own) for alert, own in zip(alerts, found, strict=True)]
