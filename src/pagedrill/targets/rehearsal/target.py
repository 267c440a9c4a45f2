"""The rehearsal: faults go into a simulated fleet, and come out as a history of what the real binaries did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pagedrill.binaries.programs import Toolset
from pagedrill.model.errors import Place
from pagedrill.model.fault import Fault
from pagedrill.model.history import Alert, Delivery, History, Injection, Loss
from pagedrill.monitoring.relabel import relabel
from pagedrill.targets.rehearsal.attribution import Attribution
from pagedrill.targets.rehearsal.evaluation import Evaluator
from pagedrill.targets.rehearsal.fidelity import Fidelity
from pagedrill.targets.rehearsal.outcome import Spell
from pagedrill.targets.rehearsal.router import Router
from pagedrill.targets.rehearsal.stage import Stage
from pagedrill.targets.rehearsal.timeline import Timeline, Timelines


class Rehearsal:
    name = "rehearsal"

    def __init__(self, stage: Stage, tools: Toolset, scratch: Path | None = None) -> None:
        self._stage = stage
        evaluator = Evaluator(stage.rules, stage.prometheus.external_labels, tools, scratch)
        self._timelines = Timelines(stage.rules, stage.jobs, stage.fleet, evaluator)
        self._fidelity = Fidelity(stage.rules, stage.jobs, stage.fleet, stage.site.heartbeats)
        self._router = Router(*stage.routing, tools.alertmanager, scratch) if stage.routing else None

    def record(self, faults: Sequence[Fault], busy: bool, until: float) -> History:
        timeline, attributions = self._attribute(faults, busy, until)
        # A range may fill only late, and the alert that it then makes pending needs its own time.
        for _ in range(2):
            longer = max(attribution.watch_until() for attribution in attributions)
            if longer > until:
                until = longer
                timeline, attributions = self._attribute(faults, busy, until)
        alerts = list(self._rule_alerts(timeline, attributions, busy, until))
        alerts += _customer_alerts(faults)
        alerts, deliveries = self._route(alerts)
        unmodelled = [str(rule) for rule in self._fidelity.unmodelled_readers()]
        return History(
            target=self.name,
            injections=[self._injection(attribution) for attribution in attributions],
            observed_until=max([until, *(delivery.at for delivery in deliveries)]),
            routed=self._router is not None,
            alerts=alerts,
            deliveries=deliveries,
            feeds=[job.feed() for job in self._stage.jobs],
            slack=self._slack(attributions, timeline),
            unmodelled_readers=unmodelled,
            exporters_assumed=any(key.split(".")[0] == "exporters" for key in self._stage.site.assumed),
            assumptions=[
                *self._stage.assumptions,
                *(text for fault in faults for text in fault.assumptions),
                *dict.fromkeys(f"For '{d.receiver}', {d.stand_in}." for d in deliveries if d.stand_in),
                *_about_shared_groups(alerts, deliveries),
                *_about_unmodelled(unmodelled),
            ],
        )

    def _attribute(self, faults: Sequence[Fault], busy: bool, until: float) -> tuple[Timeline, list[Attribution]]:
        """Each fault's share of the timeline."""
        timeline = self._timelines.of(faults, busy, until)
        attributions = []
        for fault in faults:
            without = self._timelines.of([other for other in faults if other is not fault], busy, until)
            differences = timeline.telemetry.differences(without.telemetry.state, until)
            about_it = [(series, signal) for series, signal in differences if not signal.metric.startswith("scrape_")]
            signals = [signal for series, signal in about_it if not series.withheld]
            signals.sort(key=lambda signal: signal.how == "vanished")
            withheld = next((series.withheld for series, _ in about_it if series.withheld), "")
            attributions.append(
                Attribution(
                    self._stage.rules,
                    self._fidelity,
                    self._stage.fleet,
                    fault,
                    signals,
                    withheld,
                    timeline.outcomes,
                    without.outcomes,
                    until,
                )
            )
        return timeline, attributions

    def _injection(self, attribution: Attribution) -> Injection:
        fault, readers = attribution.fault, attribution.readers()
        nodes = self._stage.fleet.parts("node", fault.subject.node) if fault.subject and fault.subject.node else []
        unseen = ""
        if fault.effects and not attribution.signals:
            listed = ", ".join(self._stage.site.exporters) or "none is listed"
            unseen = attribution.withheld or f"no listed exporter ({listed}) shows it"
        return Injection(
            fault=fault.id,
            summary=fault.summary,
            subject=fault.subject,
            node=next(iter(nodes), None),
            onset=fault.onset,
            method="alert posted to Alertmanager" if fault.alerts else "simulated fleet",
            signals=attribution.signals,
            readers=readers,
            unseen=unseen,
            near_miss="" if readers else attribution.near_miss(),
        )

    def _rule_alerts(
        self, timeline: Timeline, attributions: list[Attribution], busy: bool, until: float
    ) -> Iterator[Alert]:
        healthy = self._timelines.of([], busy, until).outcomes
        for rule in self._stage.rules.alerts:
            # On the real site these would not fire, so they must not page, inhibit or hold a group open here.
            phantoms = [spell.labels for spell in healthy[rule].spells if self._fidelity.is_phantom(rule, spell)]
            for spell in timeline.outcomes[rule].spells:
                if spell.start > until or spell.labels in phantoms:
                    continue
                sent = relabel(
                    self._stage.prometheus.external_labels | spell.labels, self._stage.prometheus.alert_relabels
                )
                yield Alert(
                    name=rule.name,
                    source=str(rule.place),
                    labels=spell.labels if isinstance(sent, Place) else sent,
                    annotations=spell.annotations,
                    fired_at=spell.start,
                    resolved_at=spell.end if spell.end is not None and spell.end <= until else None,
                    causes=[index for index, share in enumerate(attributions) if share.caused(rule, spell)],
                    heartbeat=rule.name in self._stage.site.heartbeats,
                    limitation=self._fidelity.limitation(rule, fires_when_healthy=spell.start < 0),
                    labels_are_faithful=not rule.queries_in_labels,
                    text_is_faithful=not rule.queries_in_annotations,
                    losses=[Loss("relabelled_away", "", str(sent))] if isinstance(sent, Place) else [],
                )

    def _route(self, alerts: list[Alert]) -> tuple[list[Alert], list[Delivery]]:
        if not self._router:
            return alerts, []
        sent = [alert for alert in alerts if not alert.losses]
        routed = self._router.route([Spell(a.labels, a.annotations, a.fired_at, a.resolved_at) for a in sent])
        sent = [replace(alert, losses=routed.losses[index]) for index, alert in enumerate(sent)]
        return sent + [alert for alert in alerts if alert.losses], routed.deliveries

    def _slack(self, attributions: list[Attribution], timeline: Timeline) -> float:
        """A fault here falls just before a poll, a scrape and an evaluation. A real one can just miss each."""
        jobs = timeline.telemetry.jobs_serving({signal.metric for share in attributions for signal in share.signals})
        rules = self._stage.rules
        chains = [
            sum({step.group: step.group.interval for step in rules.upstream(rule)}.values())
            for rule in rules.alerts
            for share in attributions
            if any(share.caused(rule, spell) for spell in timeline.outcomes[rule].spells)
        ]
        return max((job.feed().max_age or 0 for job in jobs), default=0) + max(chains, default=0)


def _customer_alerts(faults: Sequence[Fault]) -> Iterator[Alert]:
    for index, fault in enumerate(faults):
        for alert in fault.alerts:
            labels, annotations = dict(alert.labels), dict(alert.annotations)
            yield Alert(
                labels["alertname"], "the customer's own alert", labels, annotations, fault.onset, causes=[index]
            )


def _about_shared_groups(alerts: list[Alert], deliveries: list[Delivery]) -> list[str]:
    for delivery in deliveries:
        standing = [alerts[index] for index in delivery.alerts if alerts[index].fired_at < 0]
        if standing and any(alerts[index].causes for index in delivery.alerts):
            return [f"{standing[0].name} always fires, so new alerts in its group are timed at their longest wait."]
    return []


def _about_unmodelled(rules: list[str]) -> list[str]:
    if not rules:
        return []
    others = f" and {len(rules) - 3} more" if len(rules) > 3 else ""
    return [f"These rules read series that no listed exporter gives here: {', '.join(rules[:3])}{others}."]
