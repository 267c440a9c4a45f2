"""For an alert that no route takes, where it would go with the labels that the vendor's other rules have."""

from collections import Counter
from dataclasses import replace

from pagedrill.model.run.history import Alert, MissingLabels
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.sandbox.loaded_site import LoadedSite


class UsualLabels:
    """The sets of labels that the rules state outright, the commonest first."""

    def __init__(self, loaded: LoadedSite, router: Router) -> None:
        assert loaded.routing
        (self._routing, self._desks), self._router = loaded.routing, router
        stated = (tuple(pair for pair in rule.labels.items() if "{{" not in pair[1]) for rule in loaded.rules.alerts)
        self._usual = [labels for labels, _ in Counter(stated).most_common()]

    def noted_in(self, alerts: list[Alert]) -> list[Alert]:
        """On the first alert of each rule that a fault raised, as the others would tell no more."""
        firsts = {each.source: n for n, each in reversed(list(enumerate(alerts))) if _is_a_rules(each)}
        groups, _ = self._router.match([alerts[n].labels for n in firsts.values()])
        unrouted = {n for n, own in zip(firsts.values(), groups, strict=True) if own[0][0] is self._routing.root}
        return [self._noted_in(alert) if n in unrouted else alert for n, alert in enumerate(alerts)]

    def _noted_in(self, alert: Alert) -> Alert:
        own = alert.labels
        fitting = (usual for usual in self._usual if all(own.get(name, value) == value for name, value in usual))
        lacking = dict.fromkeys(tuple(pair for pair in usual if pair[0] not in own) for usual in fitting)
        choices = [dict(pairs) for pairs in sorted(filter(None, lacking), key=len)]
        groups, _ = self._router.match([own | more for more in choices])
        missing = [
            MissingLabels(more, str(route.place), route.receiver, self._desks.intended(route.receiver))
            for more, taken in zip(choices, groups, strict=True)
            for route, _ in taken
            if route is not self._routing.root
        ]
        return replace(alert, missing_labels=missing)


def _is_a_rules(alert: Alert) -> bool:
    return bool(alert.causes) and alert.rule_number is not None and not alert.relabelled
