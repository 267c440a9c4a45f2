"""What in a history belongs to its scenario: the alerts, the messages and the times that a reader should see."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pagedrill.judge.quiet import counts_against
from pagedrill.model.durations import spoken
from pagedrill.model.faults.catalogue import MONITOR_DEAD
from pagedrill.model.run.history import Alert, Delivery, History, Injection
from pagedrill.model.run.results import Check, Code, Obligation, ScenarioResult
from pagedrill.model.run.trial import PhaseName
from pagedrill.report.times import is_swept
from pagedrill.report.wording import counted_parts

_PHASES: dict[PhaseName, str] = {
    "earliest": "at the earliest phase",
    "latest": "at the latest phase",
    "sample": "at one of several evenly spread phases",
    "race": "at a phase at which what holds an alert back comes late",
}


@dataclass(frozen=True)
class ScenarioEvents:
    """One fault run of a scenario, narrowed to what its timeline and its list of messages show."""

    scenario: ScenarioResult
    history: History

    @cached_property
    def injections(self) -> list[Injection]:
        return [injection for injection in self.history.injections if not injection.is_control]

    @cached_property
    def on_trial(self) -> list[Injection]:
        """In company only the first is judged. The others were open before it, and the trial's setting names them."""
        return self.injections[:1] if self.history.trial.scope == "company" else self.injections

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
            for injection in self.on_trial
            if check.obligation and check.obligation.kind != "detail" and injection.fault == check.fault
        ]

    @property
    def onset(self) -> float:
        return min((injection.onset for injection in self.on_trial), default=0)

    @property
    def faults(self) -> str:
        return "; ".join(dict.fromkeys(injection.summary for injection in self.on_trial))

    @property
    def caption(self) -> str:
        history = self.history
        repair = ", then its repair" if history.shows_a_repair and not history.is_live else ""
        return ", ".join(
            filter(None, [self.faults + repair, history.hour.name and f"on {history.hour.name}", self.trial])
        )

    @property
    def trial(self) -> str:
        """Which of its scenario's trials it is. A live one, or one of an older release, is the only one."""
        if not is_swept(self.scenario.checks):
            return ""
        trial = self.history.trial
        setting = trial.setting or {"long": "left unrepaired", "variant": "as a variant"}.get(trial.scope, "")
        return ", ".join(filter(None, [setting, _PHASES[trial.phase]]))

    @property
    def stands_for(self) -> str:
        place = self.history.trial.place
        return f"It stands for a class of {counted_parts(place.count, place.kind)}." if place else ""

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
    return found[-1:] if scenario.verdict == "pass" and len(set(map(_course, found))) == 1 else found


def _course(events: ScenarioEvents) -> object:
    """In a sweep the repair can have a phase of its own, and its page must not stand in for the latest."""
    first_page = [delivery.at - events.onset for delivery in events.deliveries[:1] if events.trial]
    return events.faults, events.history.hour.name, *first_page
