"""The monitoring as it stands after some changes: what a further change is worked out from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pagedrill.files.yaml_tree import Map
from pagedrill.mend.change import Failure
from pagedrill.mend.draft import Draft, Spot
from pagedrill.mend.working_copy import WorkingCopy
from pagedrill.model.config.contract import Contract
from pagedrill.model.errors import Place
from pagedrill.model.run.history import History
from pagedrill.rulebook.rulebook import Rulebook
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.vendor.routing.alertmanager_config import Route
from pagedrill.vendor.rules.rule_set import Rule


@dataclass(frozen=True)
class Monitoring:
    """`added` names the rules that earlier changes brought, and `noisy` those that paged a healthy cluster's desk.

    `histories` are from the newest result of each scenario.
    """

    loaded: LoadedSite
    contract: Contract
    router: Router | None
    rulebook: Rulebook
    copy: WorkingCopy
    draft: Draft
    added: Collection[str]
    noisy: Collection[str]
    histories: Sequence[History]

    @property
    def routes(self) -> list[Route]:
        """Grafana's policies are not written as they are run, so no patch changes them."""
        routing = self.loaded.routing and self.loaded.routing[0]
        return routing.routes if routing and not routing.source.grafana else []

    @property
    def all_alerts(self) -> list[Rule]:
        """With those that are not loaded."""
        return [*self.loaded.rules.alerts, *self.loaded.unloaded_rules.alerts]

    def spot(self, written: Map, *keys: str) -> Spot:
        """Where a mapping was written. `keys` tell it from those around it that begin on the same line."""
        return self.draft.spot(self.copy.original(written.path or Path("/")), written.line, *keys, like=written)

    def spot_at(self, place: Place, *keys: str) -> Spot:
        return self.draft.spot(self.copy.original(place.path), place.line, *keys)

    def blamed_rule(self, failure: Failure) -> Rule | None:
        """None for one of Grafana's, whose expression is not written as it is run."""
        sources = [rule.source for rule in failure.finding.rules[:1]]
        return next((rule for rule in self.all_alerts if str(rule.place) in sources and not rule.grafana), None)

    def blamed_route(self, failure: Failure) -> Route | None:
        """A finding gives the route's place, or else its receiver, to which the history has the way."""
        finding, alert = failure.finding, failure.alert
        ways = [*(alert.losses if alert else ()), *failure.history.deliveries]
        places = [finding.place, *(way.route for way in ways if finding.receiver in ("", way.receiver))]
        return next((route for place in places for route in self.routes if str(route.place) == place), None)
