"""What the vendor's files and the lab's own servers add to what their APIs say."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pagedrill.binaries.process import Server
from pagedrill.clients.prometheus_api import LoadedRule
from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.run.history import Setback
from pagedrill.targets.sandbox.alertmanager_log import read_log
from pagedrill.targets.sandbox.capture import Capture
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.vendor.routing.alertmanager_config import Routing
from pagedrill.vendor.routing.silences import Silence
from pagedrill.vendor.rules.rule_set import Rule


@dataclass(frozen=True)
class LabKnowledge:
    """What the lab knows of its stack, because it has the files and nothing else happens there."""

    loaded: LoadedSite
    routing: Routing
    silences: Mapping[str, Silence]
    alertmanager: Server
    capture: Capture

    def written(self, rule: LoadedRule) -> Rule | None:
        """Prometheus gives each expression in its own spelling, so a rule is known by its other parts."""
        every = dict.fromkeys(step for alert in self.loaded.rules.alerts for step in self.loaded.rules.upstream(alert))
        named = [each for each in every if (each.name, each.is_alert) == (rule.name, rule.is_alert)]
        words = sorted(re.findall(r"\w+", rule.expression))

        def likeness(other: Rule) -> tuple[bool, ...]:
            same_words = sorted(re.findall(r"\w+", other.expression)) == words
            return other.labels == rule.labels, other.hold == rule.hold, same_words

        return max(named, key=likeness, default=None)

    def lacking_past(self, rule: Rule) -> str:
        rules = self.loaded.rules
        recorded = [s.reach for s in rules.selectors(rule) if s.metric and rules.recordings_read_by(s)]
        if (reach := max(recorded, default=0)) > MINUTE:
            return f"it reads {spoken(reach)} back over a recording rule, which has no past in the lab"
        return ""

    def route_to(self, receiver: str) -> str:
        """Alertmanager does not say which of a receiver's routes an alert took."""
        return " or ".join(str(route.place) for route in self.routing.routes if route.receiver == receiver)

    def silence(self, identifier: str) -> str:
        return str(self.silences.get(identifier, "a silence"))

    def why_unsent(self, receiver: str) -> tuple[Setback, str] | None:
        if not self.routing.receivers[receiver]:
            return "unsent", ""
        if refusal := self.routing.unloaded.get(self.routing.receivers[receiver][0]):
            return "not_loaded", refusal.cause
        refusals = [a.refusal for a in self.capture.arrivals if a.refusal and a.entry.receiver == receiver]
        if refusals:
            return "failed", refusals[0]
        text = self.alertmanager.log()
        for line in read_log("\n".join(re.findall(r"(?m)^.*\berr=.*$", text))):
            if line.get("receiver") == receiver or line.get("err", "").startswith(f"{receiver}/"):
                return "failed", re.sub(r"^.*?unrecoverable error.*?: ", "", line["err"])
        intervals = [name for route in self.routing.routes if route.receiver == receiver for name in route.intervals]
        return ("muted", ", ".join(intervals)) if intervals and "Notifications not sent" in text else None
