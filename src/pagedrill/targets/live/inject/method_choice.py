"""Which method shows which fault. Choosing contacts nothing, so a dry run can do it too."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pagedrill.clients.prometheus_api import tenant_headers
from pagedrill.injection.method import Armed, Method, Undo
from pagedrill.model.errors import CannotInject, Unreproducible
from pagedrill.model.faults.catalogue import MONITOR_DEAD
from pagedrill.model.faults.fault import Fault
from pagedrill.model.run.history import BY_CANARY
from pagedrill.targets.live.observe.stack import Stack

# A posted alert ends this long after it was last renewed, should the harness die.
_ALERT_LIFE = 300
_RENEW_EVERY = 30


@dataclass(frozen=True)
class ThroughTheCanary:
    name = BY_CANARY

    def arm(self, stack: Stack, fault: Fault, lasts: float, prompt_label: str) -> Armed:
        canary, name = stack.canary, f"drill-{secrets.token_hex(6)}"
        assert canary
        request = {"method": "DELETE", "path": f"/faults/{name}", "service": "The canary"}
        where = {"endpoint": canary.endpoint.model_dump(include=_ENDPOINT), "folder": str(canary.folder.absolute())}
        return Armed(
            Undo("http", f"end {fault.summary} on the canary", request | where),
            lambda: canary.show(name, [*fault.symptoms, *fault.effects], lasts, prompt_label),
        )


@dataclass(frozen=True)
class AsAnAlert:
    name = "an alert posted to Alertmanager"

    def arm(self, stack: Stack, fault: Fault, lasts: float, prompt_label: str) -> Armed:
        api = stack.alertmanager
        assert api
        renewed = [0.0]

        def post() -> None:
            renewed[0] = time.monotonic()
            api.post(api.body(fault.alerts, 0, _ALERT_LIFE))

        def sustain(elapsed: float) -> None:
            if time.monotonic() - renewed[0] > _RENEW_EVERY:
                post()

        resolved = api.body(fault.alerts, -2, -1)
        request = {"method": "POST", "path": api.alerts_path, "service": "Alertmanager", "json": resolved}
        where = {"endpoint": api.endpoint.model_dump(include=_ENDPOINT), "folder": str(api.folder.absolute())}
        arguments = {**request, **where, "headers": tenant_headers(api.endpoint)}
        return Armed(Undo("http", f"resolve {fault.summary}", arguments), post, sustain)


@dataclass(frozen=True)
class ByAMethod:
    method: Method

    @property
    def name(self) -> str:
        return self.method.name

    def arm(self, stack: Stack, fault: Fault, lasts: float, prompt_label: str) -> Armed:
        if prompt_label:
            raise Unreproducible("Only the canary can plant prompt text.")
        return self.method.arm(fault, lasts)


Route = ThroughTheCanary | AsAnAlert | ByAMethod
_ENDPOINT = {"url", "token_env", "username", "ca_file", "cert_file", "key_file", "timeout"}


@dataclass(frozen=True)
class MethodChoice:
    """`listed` gives a fault's methods in order of preference. `invisible` says why the canary cannot show a fault."""

    listed: Callable[[str], Sequence[ThroughTheCanary | ByAMethod]]
    has_alertmanager: bool
    invisible: Callable[[Fault], str] = lambda fault: ""

    def choose(self, fault: Fault, only_canary: bool = False) -> tuple[Route, Fault]:
        """The route, and the fault as it will be shown."""
        if fault.id == MONITOR_DEAD:
            raise CannotInject("No live drill stops the monitoring itself; a rehearsal checks its heartbeat.")
        routes = self.listed(fault.id)
        if not routes:
            raise CannotInject(f"The site gives no method for {fault.id} under staging.inject.")
        if fault.alerts:
            if fault.effects or not self.has_alertmanager:
                cause = "it also changes the fleet" if fault.effects else "the site gives no staging.alertmanager"
                raise CannotInject(f"The drill cannot post {fault.summary}, because {cause}.")
            return AsAnAlert(), fault
        reasons = []
        for route in routes:
            try:
                if isinstance(route, ThroughTheCanary):
                    if reason := self.invisible(fault):
                        raise CannotInject(reason)
                    return route, fault
                if only_canary or not fault.effects:
                    raise CannotInject("Only the canary can show this scenario.")
                return route, route.method.shown(replace(fault, symptoms=()))
            except CannotInject as reason:
                reasons.append(str(reason))
        raise CannotInject(" ".join(dict.fromkeys(reasons)))
