"""Which method shows which fault. Choosing contacts nothing, so a dry run can do it too."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pagedrill.clients.prometheus_api import tenant_headers
from pagedrill.injection.method import Method, PreparedFault, Undo
from pagedrill.model.errors import CannotInject
from pagedrill.model.faults.catalogue import MONITOR_DEAD
from pagedrill.model.faults.fault import Fault
from pagedrill.model.run.history import BY_CANARY
from pagedrill.targets.live.observe.stack import Stack

# A posted alert ends this long after it was last renewed, should the harness die.
_ALERT_LIFE = 300
_RENEW_EVERY = 30


@dataclass(frozen=True)
class ThroughTheCanary:
    """Injects a fault by having the canary's exporters show it."""

    name = BY_CANARY

    def arm(self, stack: Stack, fault: Fault, lasts: float, prompt_label: str) -> PreparedFault:
        canary, name = stack.canary, f"drill-{secrets.token_hex(6)}"
        assert canary
        summary, effects = f"end {fault.summary} on the canary", [*fault.symptoms, *fault.effects]
        end = Undo.http(summary, "The canary", canary.endpoint, canary.folder, method="DELETE", path=f"/faults/{name}")
        return PreparedFault(end, lambda: canary.show(name, effects, lasts, prompt_label))


@dataclass(frozen=True)
class AsAnAlert:
    """Injects a customer's alert by posting it to Alertmanager."""

    name = "an alert posted to Alertmanager"

    def arm(self, stack: Stack, fault: Fault, lasts: float, prompt_label: str) -> PreparedFault:
        api = stack.alertmanager
        assert api
        renewed = [0.0]

        def post() -> None:
            renewed[0] = time.monotonic()
            api.post(api.body(fault.alerts, 0, _ALERT_LIFE))

        def sustain(elapsed: float) -> None:
            if time.monotonic() - renewed[0] > _RENEW_EVERY:
                post()

        resolved, headers = api.body(fault.alerts, -2, -1), tenant_headers(api.endpoint)
        request = {"method": "POST", "path": api.alerts_path, "json": resolved, "headers": headers}
        resolve = Undo.http(f"resolve {fault.summary}", "Alertmanager", api.endpoint, api.folder, **request)
        return PreparedFault(resolve, post, sustain)


# The last is one of the site's methods, which inject into a real system.
InjectionMethod = ThroughTheCanary | AsAnAlert | Method[Any]


@dataclass(frozen=True)
class MethodChoice:
    """Chooses among the `listed` methods of a fault, in order. `invisible` says why the canary cannot show one."""

    listed: Callable[[str], Sequence[ThroughTheCanary | Method[Any]]]
    has_alertmanager: bool
    invisible: Callable[[Fault], str] = lambda fault: ""

    def choose(self, fault: Fault, only_canary: bool = False) -> tuple[InjectionMethod, Fault]:
        """The way to inject it, and the fault as it will be shown."""
        if fault.id == MONITOR_DEAD:
            raise CannotInject("No live drill stops the monitoring itself; a rehearsal checks its heartbeat.")
        ways = self.listed(fault.id)
        if not ways:
            raise CannotInject(f"The site gives no method for {fault.id} under staging.inject.")
        if fault.alerts:
            if fault.effects or not self.has_alertmanager:
                cause = "it also changes the fleet" if fault.effects else "the site gives no staging.alertmanager"
                raise CannotInject(f"The drill cannot post {fault.summary}, because {cause}.")
            return AsAnAlert(), fault
        reasons = []
        for way in ways:
            try:
                if isinstance(way, ThroughTheCanary):
                    if reason := self.invisible(fault):
                        raise CannotInject(reason)
                    return way, fault
                if only_canary or not fault.effects:
                    raise CannotInject("Only the canary can show this scenario.")
                return way, way.shown(replace(fault, symptoms=()))
            except CannotInject as reason:
                reasons.append(str(reason))
        raise CannotInject(" ".join(dict.fromkeys(reasons)))
