"""What in a history belongs to its scenario: the alerts, the messages and the times that a reader should see."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pagedrill.judge.quiet import counts_against
from pagedrill.model.durations import spoken
from pagedrill.model.faults.catalogue import MONITOR_DEAD
from pagedrill.model.run.history import Alert, Delivery, History, Injection
from pagedrill.model.run.results import Check, Code, ScenarioResult

_REPAIR = ", then its repair"


@dataclass(frozen=True)
class ScenarioEvents:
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
    def duties(self) -> list[tuple[Injection, Check]]:
        """Each check of what a desk is owed, with the injection that it is about."""
        checks = [check for check in self.scenario.checks if check.obligation and check.obligation.kind != "detail"]
        return [
            (injection, check) for check in checks for injection in self.injections if injection.fault == check.fault
        ]

    @property
    def onset(self) -> float:
        return min((injection.onset for injection in self.injections), default=0)

    @property
    def caption(self) -> str:
        history = self.history
        what = "; ".join(dict.fromkeys(injection.summary for injection in self.injections))
        repaired = not history.is_live and history.shows_a_repair
        return what + _REPAIR * repaired + f", on {history.hour.name}" * bool(history.hour.name)

    def is_of_a_control(self, numbers: Iterable[int]) -> bool:
        injections, alerts = self.history.injections, [self.history.alerts[number] for number in numbers]
        return all(alert.causes and all(injections[n].is_control for n in alert.causes) for alert in alerts)

    def heading(self, delivery: Delivery) -> str:
        to = " and ".join(f"{each.channel} to the {each.desk} desk" for each in delivery.audiences) or "to no desk"
        took = delivery.at - self.onset
        when = f"{spoken(abs(took))} {'before' if took < 0 else 'after'} the onset"
        control = ", about the control" * self.is_of_a_control(self.alerts.keys() & delivery.alerts)
        return f"{to}, {when}, through {delivery.receiver} ({delivery.integration}){control}"


def stories(scenario: ScenarioResult) -> list[ScenarioEvents]:
    """If it passed, a playing that goes on to the repair shows all that the same playing without one does."""
    found = [ScenarioEvents(scenario, history) for history in scenario.histories]
    if scenario.verdict == "pass" and len({events.caption.replace(_REPAIR, "") for events in found}) == 1:
        return found[-1:]
    return found
