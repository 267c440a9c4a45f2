"""What in a history belongs to its scenario: the alerts, the messages and the times that a reader should see."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pagedrill.judge.quiet import counts_against
from pagedrill.model.durations import spoken
from pagedrill.model.faults.catalogue import MONITOR_DEAD
from pagedrill.model.run.history import Alert, Delivery, History, Injection
from pagedrill.model.run.results import Check, Code, Obligation, ScenarioResult


@dataclass(frozen=True)
class ScenarioEvents:
    """One fault run of a scenario, narrowed to what its timeline and its list of messages show."""

    scenario: ScenarioResult
    history: History

    @cached_property
    def injections(self) -> list[Injection]:
        return [injection for injection in self.history.injections if not injection.is_control]

    @cached_property
    def alerts(self) -> dict[int, Alert]:
        """By their numbers in the history. One that fires anyway is left out, unless that is the finding."""
        history, codes = self.history, {check.finding.code for check in self.scenario.checks}
        is_about_heartbeats = any(injection.fault == MONITOR_DEAD for injection in self.injections)
        readers = {reader.source for injection in self.injections for reader in injection.readers}
        return {
            number: alert
            for number, alert in enumerate(history.alerts)
            if any(counts_against(history, index, alert) for index in range(len(history.injections)))
            or alert.doubt
            or (is_about_heartbeats and alert.heartbeat)
            or (Code.FALSE_PAGE in codes and alert.source in readers)
        }

    @cached_property
    def deliveries(self) -> list[Delivery]:
        own = [delivery for delivery in self.history.deliveries if self.alerts.keys() & delivery.alerts]
        return sorted(own, key=lambda delivery: delivery.at)

    @cached_property
    def obligations(self) -> list[tuple[Injection, Obligation, Check]]:
        """What each desk is owed, with the injection that it is about and the check of it."""
        return [
            (injection, check.obligation, check)
            for check in self.scenario.checks
            for injection in self.injections
            if check.obligation and check.obligation.kind != "detail" and injection.fault == check.fault
        ]

    @property
    def onset(self) -> float:
        return min((injection.onset for injection in self.injections), default=0)

    @property
    def faults(self) -> str:
        return "; ".join(dict.fromkeys(injection.summary for injection in self.injections))

    @property
    def caption(self) -> str:
        history = self.history
        repair = ", then its repair" if history.shows_a_repair and not history.is_live else ""
        return self.faults + repair + (f", on {history.hour.name}" if history.hour.name else "")

    def is_of_a_control(self, numbers: Iterable[int]) -> bool:
        injections, alerts = self.history.injections, [self.history.alerts[number] for number in numbers]
        return all(alert.causes and all(injections[n].is_control for n in alert.causes) for alert in alerts)

    def heading(self, delivery: Delivery) -> str:
        to = " and ".join(f"{each.channel} to the {each.desk} desk" for each in delivery.audiences) or "to no desk"
        took = delivery.at - self.onset
        when = f"{spoken(abs(took))} {'before' if took < 0 else 'after'} the onset"
        control = ", about the control" if self.is_of_a_control(self.alerts.keys() & delivery.alerts) else ""
        return f"{to}, {when}, through {delivery.receiver} ({delivery.integration}){control}"


def shown_events(scenario: ScenarioResult) -> list[ScenarioEvents]:
    """If it passed, a fault run that goes on to the repair shows all that the same one without a repair does."""
    found = [ScenarioEvents(scenario, history) for history in scenario.histories]
    if scenario.verdict == "pass" and len({(events.faults, events.history.hour.name) for events in found}) == 1:
        return found[-1:]
    return found
