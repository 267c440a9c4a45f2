"""What the vendor's files and the lab's own servers add to what their APIs say."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pagedrill.binaries.process import Server
from pagedrill.clients.prometheus_api import LoadedRule
from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.faults.fault import Fault
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.run.history import History, Setback
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.rule_facts import RuleFacts
from pagedrill.targets.sandbox.alertmanager_log import read_log
from pagedrill.targets.sandbox.capture import Capture
from pagedrill.targets.sandbox.fidelity import Fidelity
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.vendor.routing.alertmanager_config import Routing
from pagedrill.vendor.routing.silences import Silence
from pagedrill.vendor.rules.rule_set import Rule, RuleSet


@dataclass(frozen=True)
class LabInsight:
    """Answers a live drill's questions from the vendor's files and the lab's own servers."""

    rules: RuleSet
    fidelity: Fidelity
    routing: Routing
    silences: Mapping[str, Silence]
    alertmanager: Server
    capture: Capture

    def written(self, rule: LoadedRule) -> Rule | None:
        """Prometheus gives each expression in its own spelling, so a rule is known by its other parts."""
        every = dict.fromkeys(step for alert in self.rules.alerts for step in self.rules.upstream(alert))
        named = [each for each in every if (each.name, each.is_alert) == (rule.name, rule.is_alert)]
        words = sorted(re.findall(r"\w+", rule.expression))
        return max(
            named,
            key=lambda r: (
                r.labels == rule.labels,
                r.hold == rule.hold,
                sorted(re.findall(r"\w+", r.expression)) == words,
            ),
            default=None,
        )

    def limitation(self, rule: Rule, fires_when_healthy: bool) -> str:
        return self.fidelity.shortcoming(rule, fires_when_healthy)

    def lacking_past(self, rule: Rule) -> str:
        recorded = [s.reach for s in self.rules.selectors(rule) if s.metric and self.rules.recordings_read_by(s)]
        if (reach := max(recorded, default=0)) > MINUTE:
            return f"it reads {spoken(reach)} back over a recording rule, which has no past in the lab"
        return ""

    def unknown_metric(self, rule: Rule) -> str:
        return self.fidelity.unknown_metric(rule)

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


def with_facts_from_the_files(history: History, faults: Sequence[Fault], loaded: LoadedSite) -> History:
    """Add what no API shows: the rules that are not simulated, not loaded, or kept from a series."""
    injections = list(history.injections)
    lacking = {str(rule.place): loaded.fidelity.why_uncollected(rule) for rule in loaded.rules.alerts}
    for index, (fault, injection) in enumerate(zip(faults, history.injections, strict=False)):
        telemetry = Telemetry(loaded.jobs, FleetState(True, fault.effects))
        facts = RuleFacts(loaded.rules, fault, telemetry.differences(FleetState(True), history.observed_until, bool))
        sources = {alert.source for alert in history.caused_by(index)}
        fired = [rule for rule in loaded.rules.alerts if str(rule.place) in sources]
        unsimulated = loaded.unsimulated.meant_for(fault, telemetry, facts.changed, fired)
        blind = [*unsimulated, *facts.unloaded(loaded.unloaded_rules), *facts.uncollected(), *injection.blind_rules]
        readers = [replace(reader, uncollected=lacking.get(reader.source, "")) for reader in injection.readers]
        injections[index] = replace(injection, blind_rules=blind, readers=readers)
    return replace(history, injections=injections)
