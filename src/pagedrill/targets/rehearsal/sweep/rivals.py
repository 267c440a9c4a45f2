"""Alerts about other faults that could inhibit a fault's alert, or have opened its group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pagedrill.model.durations import MINUTE
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.fault import Change, CustomerAlert, Fault
from pagedrill.model.faults.fleet import Component
from pagedrill.model.run.history import Alert
from pagedrill.model.run.plan import Company, FaultRun
from pagedrill.model.selector import Selector
from pagedrill.simulation.scrape import Job
from pagedrill.targets.rehearsal.fault_run import RehearsedRun
from pagedrill.targets.rehearsal.routing.flush_schedule import Group
from pagedrill.targets.rehearsal.sweep.company import Beside, around, behind
from pagedrill.targets.rehearsal.sweep.trials import Trials, Tried
from pagedrill.vendor.routing.matchers import InhibitRule, inhibit_rules
from pagedrill.vendor.rules.rule_set import Rule

MAX_PAIRS = 32

_SETTLED_AFTER = 20 * MINUTE
_OUT_OF_SERVICE = ("powered", "reachable", "ready", "cordoned", "scheduling", "bmc_reachable")


@dataclass(frozen=True)
class Meeting:
    """One way in which another alert can get in the way of this one: by an inhibit rule, or in a group."""

    alert: Alert
    way: int | Group


class Rivals:
    """Finds a fault of the catalogue for each meeting. What each raises by itself is worked out once."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._loaded = trials.loaded
        self._inhibitions = inhibit_rules(trials.loaded.routing[0]) if trials.loaded.routing else []
        self._reading: dict[tuple[str, str], set[Rule]] = {}
        self._raised: dict[tuple[str, str, datetime], list[Alert]] = {}

    def meetings(self, tried: Tried) -> list[Meeting]:
        found: dict[tuple[str, int | Group], Meeting] = {}
        for alert, delivery in tried.told():
            assert self._trials.router
            [groups], [sides] = self._trials.router.match([alert.labels])
            ways: list[int | Group] = [
                *sides.target,
                *(each for each in groups if str(each[0].place) == delivery.route),
            ]
            for way in ways:
                if self.rules_for(Meeting(alert, way)):
                    found.setdefault((alert.source, way), Meeting(alert, way))
        if len(found) > MAX_PAIRS:
            raise Unreproducible(
                f"Other alerts can get in the way of its alerts through {len(found)} inhibit rules and groups, and a "
                f"rehearsal tries at most {MAX_PAIRS}. Ask for fewer inhibit rules."
            )
        return list(found.values())

    def rules_for(self, meeting: Meeting) -> list[Rule]:
        """The other rules whose fixed labels do not rule the meeting out."""
        others = [rule for rule in self._loaded.rules.alerts if rule.number != meeting.alert.rule_number]
        fixed = {rule: self._fixed_labels(rule) for rule in others if rule.name not in self._loaded.site.heartbeats}
        if isinstance(meeting.way, int):
            inhibition = self._inhibitions[meeting.way]
            return [rule for rule, labels in fixed.items() if _may_inhibit(inhibition, labels, meeting.alert)]
        group = meeting.way[1]
        return [
            rule for rule, labels in fixed.items() if all(labels.get(name, value) == value for name, value in group)
        ]

    def runs(self, tried: Tried, company: Company, meeting: Meeting) -> Iterator[Beside]:
        """Each shows the meeting, so the first in which both alerts fire is enough."""
        rules, fault, place = self.rules_for(meeting), tried.run.faults[0], company.place
        unraised = list(rules)
        for where in (*(around(place, self._loaded.fleet) if place.node else ()), place):
            for other in company.others(where):
                if other.subject == fault.subject or self._rules_reading(other).isdisjoint(rules):
                    continue
                alerts = self._alerts_of(other, tried.moment.at)
                unraised = [rule for rule in unraised if all(rule.number != each.rule_number for each in alerts)]
                rivals = [each for each in alerts if each.resolved_at is None and self._meet(meeting, each)]
                if not rivals or self._may_be_its_cause(other, alerts, fault, meeting.alert):
                    continue
                yield behind(tried, other, min(each.fired_at for each in rivals) + MINUTE)
        yield from self._posted(tried, meeting, unraised)

    def _posted(self, tried: Tried, meeting: Meeting, rules: Sequence[Rule]) -> Iterator[Beside]:
        """No fault raises these, but the fixed labels of one may be all that the inhibit rule asks for.

        One that reads the exporter which shows the fault may be unable to fire while the fault is seen.
        """
        showing = {signal.exporter for signal in tried.history.injections[0].signals}
        jobs = [job for job in self._loaded.jobs if job.profile.name in showing]
        for rule in rules if isinstance(meeting.way, int) else ():
            assert isinstance(meeting.way, int)
            inhibition, labels = self._inhibitions[meeting.way], self._fixed_labels(rule)
            asked = {*inhibition.equal, *(matcher.label for matcher in inhibition.source)}
            read = self._loaded.rules.scraped(rule)
            if asked <= labels.keys() and read and not any(_may_read(each, job) for each in read for job in jobs):
                yield behind(tried, Fault("alert", f"the alert {rule}", alerts=[CustomerAlert(labels)]), MINUTE)

    def _fixed_labels(self, rule: Rule) -> dict[str, str]:
        labels = self._loaded.prometheus.external_labels | rule.labels | {"alertname": rule.name}
        rewritten = {step.target for step in self._loaded.alert_relabels}
        return {name: value for name, value in labels.items() if "{{" not in value and name not in rewritten}

    def _meet(self, meeting: Meeting, other: Alert) -> bool:
        assert self._trials.router
        [groups], [sides] = self._trials.router.match([other.labels])
        if not isinstance(meeting.way, int):
            return meeting.way in groups
        equal = self._inhibitions[meeting.way].equal
        return meeting.way in sides.source and all(other.labels.get(n) == meeting.alert.labels.get(n) for n in equal)

    def _may_be_its_cause(self, other: Fault, raised: Sequence[Alert], fault: Fault, alert: Alert) -> bool:
        """It raises this alert or one on the same part, changes the same thing, or takes the node out of service."""
        subject_of, nodes = self._loaded.fleet.subject_of, {each.component.node for each in fault.effects} - {""}
        if any(each.source == alert.source and subject_of(each.labels) == subject_of(alert.labels) for each in raised):
            return True
        own = fault.subject if fault.subject and fault.subject.kind != "node" else None
        if any(own in subject_of(each.labels) for each in raised):
            return True
        theirs = _changed(other, with_symptoms=True)
        is_out = any(
            part.node in nodes and (name in _OUT_OF_SERVICE or part.kind == "exporter") for part, name in theirs
        )
        return is_out or any(_is_on(other, part.node) for part, _ in theirs & _changed(fault) if part.node)

    def _rules_reading(self, fault: Fault) -> set[Rule]:
        if (key := (fault.id, fault.summary)) not in self._reading:
            self._reading[key] = set(self._trials.timelines.rules_touched_by(fault.effects))
        return self._reading[key]

    def _alerts_of(self, fault: Fault, start: datetime) -> list[Alert]:
        if (key := (fault.id, fault.summary, start)) not in self._raised:
            run = FaultRun([replace(fault, symptoms=())], fault.onset + _SETTLED_AFTER)
            alerts = RehearsedRun(self._loaded, self._trials.timelines, run, start).alerts()
            self._raised[key] = [alert for alert in alerts if alert.causes and not (alert.losses or alert.limitation)]
        return self._raised[key]


def _may_read(selector: Selector, job: Job) -> bool:
    return bool(job.names_for(selector.matches_name)) and selector.allows("job", job.usual_scrape.labels.get("job", ""))


def _may_inhibit(inhibition: InhibitRule, fixed: dict[str, str], alert: Alert) -> bool:
    is_source = all(matcher.matches(fixed[matcher.label]) for matcher in inhibition.source if matcher.label in fixed)
    return is_source and all(fixed[name] == alert.labels.get(name) for name in inhibition.equal if name in fixed)


def _changed(fault: Fault, with_symptoms: bool = False) -> set[tuple[Component, str]]:
    effects = (*fault.effects, *(fault.symptoms if with_symptoms else ()))
    return {(each.component, each.quantity if isinstance(each, Change) else each.name) for each in effects}


def _is_on(fault: Fault, node: str) -> bool:
    return any(effect.component.node == node for effect in fault.effects)
