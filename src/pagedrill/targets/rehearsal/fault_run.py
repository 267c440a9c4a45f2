"""One playing of a scenario's faults, as far as the alerts that Prometheus would send."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from pagedrill.model.errors import Place
from pagedrill.model.faults.fault import Change, Fault
from pagedrill.model.run.history import Alert, Injection, Loss, Reader, Signal
from pagedrill.model.run.circumstances import Setting
from pagedrill.model.run.trace import Trace
from pagedrill.vendor.prometheus.relabel import relabel
from pagedrill.vendor.rules.rule_set import Rule
from pagedrill.targets.rehearsal import near_misses
from pagedrill.targets.rehearsal.control_difference import Attribution
from pagedrill.targets.sandbox.fidelity import Fidelity
from pagedrill.targets.sandbox.rule_outcome import Spell
from pagedrill.targets.sandbox.loaded_site import Stage
from pagedrill.targets.rehearsal.rules.timeline import Timeline, Timelines

_SIGNALS_PER_METRIC = 4
_RESEND_DELAY = 60


class Play:
    """Each fault is weighed twice: its `own` share leaves its symptoms in place, and its `whole` share does not."""

    def __init__(
        self,
        stage: Stage,
        timelines: Timelines,
        fidelity: Fidelity,
        faults: Sequence[Fault],
        setting: Setting,
        start: datetime,
        until: float,
    ) -> None:
        self._stage = stage
        self._timelines = timelines
        self._fidelity = fidelity
        self._faults = faults
        self._setting = setting
        self._start = start
        self.until = until
        self._attribute()
        # A range may fill only late, and the alert that it then makes pending needs its own time.
        for _ in range(2):
            shares = self._whole if setting.patient else self._own
            if (longer := max(share.watch_until(setting.patient) for share in shares)) > self.until:
                self.until = longer
                self._attribute()

    def _attribute(self) -> None:
        faults = self._faults
        self._timeline = self._timeline_of(faults)
        self._own, self._whole = [], []
        for index, fault in enumerate(faults):
            before, after = faults[:index], faults[index + 1 :]
            self._own.append(self._share(fault, [*before, replace(fault, effects=()), *after], unread_too=True))
            self._whole.append(self._share(fault, [*before, *after]) if fault.symptoms else self._own[-1])

    def _timeline_of(self, faults: Sequence[Fault]) -> Timeline:
        setting = self._setting
        effects = [*setting.background, *(effect for f in faults for effect in (*f.symptoms, *f.effects))]
        return self._timelines.of(effects, setting.busy, self._start, self.until, setting.prompt_label)

    def _share(self, fault: Fault, remaining: Sequence[Fault], unread_too: bool = False) -> Attribution:
        without = self._timeline_of(remaining)
        return Attribution(
            self._stage.rules,
            self._fidelity,
            self._stage.fleet,
            fault,
            self._timelines.differences(self._timeline, without, self.until, unread_too),
            self._timeline.outcomes,
            without.outcomes,
            self._timeline_of([]).outcomes,
            self.until,
        )

    def injections(self) -> list[Injection]:
        return [self._injection(own, whole) for own, whole in zip(self._own, self._whole, strict=True)]

    def _injection(self, own: Attribution, whole: Attribution) -> Injection:
        fault, stage = own.fault, self._stage
        readers = (whole if self._setting.patient else own).readers()
        subject = fault.subject
        nodes = stage.fleet.related(subject, "node") if subject and (subject.node or subject.kind == "rack") else []
        miss = near_misses.misspelt(stage.rules, own.signals, self._timeline.telemetry)
        signals = list(self._telling(own.signals, fault))
        unloaded, unloaded_remedy = near_misses.unloaded(stage.unloaded_rules, own.signals)
        changed = {difference.signal.metric for difference in own.differences}
        unsimulated, remedy = stage.unsimulated.meant_for(fault, self._timeline.telemetry, changed, own.fired())
        unseen = ""
        if fault.effects and not own.signals:
            listed = ", ".join(stage.site.exporters) or "none is listed"
            reasons = list(dict.fromkeys(difference.withheld for difference in own.differences))
            unseen = "; ".join(reasons[:3]) or f"no listed exporter ({listed}) shows it"
        return Injection(
            fault=fault.id,
            summary=fault.summary,
            subject=fault.subject,
            node=nodes[-1] if nodes else None,
            onset=fault.onset,
            method="alert posted to Alertmanager" if fault.alerts else "simulated fleet",
            signals=signals,
            readers=readers,
            unseen=unseen,
            near_miss=miss.text if miss.dead or not readers else "",
            starved=near_misses.starved(stage.rules, own.differences, own.metrics_read),
            unloaded=unloaded,
            unloaded_remedy=unloaded_remedy,
            unsimulated=unsimulated,
            unsimulated_remedy=remedy,
            within_threshold=fault.within_threshold,
            lasting=any(isinstance(e, Change) and e.until >= (fault.repaired_at or 0) for e in fault.effects),
            repaired_at=fault.repaired_at,
            repeats=fault.repeats,
            trace=self._trace(signals, readers, own),
        )

    def _trace(self, signals: Sequence[Signal], readers: Sequence[Reader], own: Attribution) -> Trace | None:
        """Of the signal that the rule which got furthest reads."""
        if not signals:
            return None
        ranked = sorted(readers, key=lambda r: (r.pending_at is None, r.true_for < r.hold, r.pending_at or 0))
        signal = next((s for reader in ranked for s in signals if s.metric == reader.metric), signals[0])
        others = self._timeline_of([fault for fault in self._faults if fault is not own.fault])
        return self._timeline.telemetry.trace(signal, others.telemetry.state, self.until)

    def _telling(self, signals: Sequence[Signal], fault: Fault) -> Iterator[Signal]:
        """A dead node changes hundreds of series. A few of each metric are kept, those about its subject first."""
        kept: Counter[tuple[str, str]] = Counter()
        subject_of = self._stage.fleet.subject_of
        for signal in sorted(signals, key=lambda s: (s.how == "vanished", fault.subject not in subject_of(s.labels))):
            kept[signal.metric, signal.how] += 1
            if kept[signal.metric, signal.how] <= _SIGNALS_PER_METRIC:
                yield signal

    def prompt_carriers(self) -> list[str]:
        """The metrics that the faults change and that hold prompt text, or would but for relabelling."""
        if not self._setting.prompt_label:
            return []
        aspects = self._timeline.telemetry.state.differing(self._timeline_of([]).telemetry.state)
        jobs = [job for job in self._stage.jobs if job.profile.carries_prompts]
        carriers = [stream.series for job in jobs for stream in job.touched_by(self._timeline.telemetry.state, aspects)]
        return list(dict.fromkeys(s.labels["__name__"] for s in carriers if s.holds_prompt and not s.withheld))

    def alerts(self) -> Iterator[Alert]:
        healthy = self._timeline_of([]).outcomes
        for rule in self._stage.rules.alerts:
            # On the real site these would not fire, so they must not page, inhibit or hold a group open here.
            phantoms = {frozenset(s.labels.items()) for s in healthy[rule].spells if self._fidelity.is_phantom(rule, s)}
            for spell in self._timeline.outcomes[rule].spells:
                if spell.start <= self.until and frozenset(spell.labels.items()) not in phantoms:
                    yield self._alert(rule, spell)
        for index, fault in enumerate(self._faults):
            for alert in fault.alerts:
                labels, source = dict(alert.labels), "the customer's own alert"
                times = fault.onset, fault.repaired_at
                yield Alert(labels["alertname"], source, labels, dict(alert.annotations), *times, causes=[index])

    def _alert(self, rule: Rule, spell: Spell) -> Alert:
        sent = relabel(self._stage.prometheus.external_labels | spell.labels, self._stage.alert_relabels)
        losses = [Loss("relabelled_away", "", str(sent))] if isinstance(sent, Place) else []
        if self._stage.unsent:
            losses = [self._stage.unsent]
        causes = [index for index, share in enumerate(self._own) if share.caused(rule, spell)]
        return Alert(
            name=rule.name,
            source=str(rule.place),
            labels=spell.labels if isinstance(sent, Place) else sent,
            annotations=spell.annotations,
            fired_at=spell.start,
            resolved_at=spell.end if spell.end is not None and spell.end <= self.until else None,
            causes=causes,
            symptom_of=[n for n, share in enumerate(self._whole) if n not in causes and share.caused(rule, spell)],
            heartbeat=rule.name in self._stage.site.heartbeats,
            limitation=self._fidelity.limitation(
                rule,
                self._timeline.outcomes[rule],
                self._own[0].without_any,
                self.until,
                fires_when_healthy=spell.start < 0,
            ),
            labels_are_faithful=not rule.queries_in_labels,
            text_is_faithful=not rule.queries_in_annotations,
            losses=losses,
            rule_number=rule.number,
            outlives_prometheus=4 * max(rule.group.interval, _RESEND_DELAY),
        )

    def slack(self) -> float:
        """A fault here falls just before a poll, a scrape and an evaluation. A real one can just miss each."""
        rules, timeline = self._stage.rules, self._timeline
        firing = [
            (rule, share)
            for rule in rules.alerts
            for share in self._own
            if any(share.caused(rule, spell) for spell in timeline.outcomes[rule].spells)
        ]
        jobs = timeline.telemetry.jobs_serving({m for rule, share in firing if (m := share.metrics_read.get(rule))})
        chains = [sum({step.group: step.group.interval for step in rules.upstream(r)}.values()) for r, _ in firing]
        return max((job.feed().max_age or 0 for job in jobs), default=0) + max(chains, default=0)
