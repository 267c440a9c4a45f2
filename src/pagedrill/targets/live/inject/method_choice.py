"""Which method shows which fault. Choosing contacts nothing, so a dry run can do it too."""

import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pagedrill.clients.prometheus_api import tenant_headers
from pagedrill.injection.method import Method, PreparedFault, Undo
from pagedrill.model.errors import CannotInject
from pagedrill.model.faults.catalogue import MONITOR_DEAD
from pagedrill.model.faults.fault import Fault
from pagedrill.model.run.history import BY_CANARY
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.live.rotation.real_parts import missing_key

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
    """Chooses among the `listed` methods of a fault, in order. `invisible` says why the canary cannot show one.

    Methods of one kind on several nodes take turns by the `night`. Where the rotation `moves_parts`, no real node is
    struck on a part that its method does not name.
    """

    listed: Callable[[str], Sequence[ThroughTheCanary | Method[Any]]]
    has_alertmanager: bool
    invisible: Callable[[Fault], str] = lambda fault: ""
    night: int = 0
    moves_parts: bool = False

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
                return self._in_turn(way, ways, fault)
            except CannotInject as reason:
                reasons.append(str(reason))
        raise CannotInject(" ".join(dict.fromkeys(reasons)))

    def _in_turn(
        self, first: Method[Any], ways: Sequence[ThroughTheCanary | Method[Any]], fault: Fault
    ) -> tuple[Method[Any], Fault]:
        by_node = {first.node: (first, self._shown(first, fault))}
        for way in ways:
            if isinstance(way, Method) and way.name == first.name and way.node not in by_node:
                with suppress(CannotInject):
                    by_node[way.node] = way, self._shown(way, fault)
        return list(by_node.values())[self.night % len(by_node)]

    def _shown(self, method: Method[Any], fault: Fault) -> Fault:
        shown = method.shown(replace(fault, symptoms=()))
        if self.moves_parts and fault.subject and (key := missing_key(method.settings, fault.subject)):
            raise CannotInject(
                f"The {method.name} method does not say under '{key}' which {fault.subject.kind} it breaks."
            )
        return shown
