"""One run of a scenario's faults, as far as the alerts that Prometheus would send."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, partial

from pagedrill.model.errors import Place
from pagedrill.model.faults.fault import Change, Effect, Fault
from pagedrill.model.faults.fleet import Component
from pagedrill.model.faults.phase import ALIGNED, Phase
from pagedrill.model.run.history import SURELY_MEANT, Alert, Injection, Loss, Reader, Signal
from pagedrill.model.run.plan import FaultRun
from pagedrill.model.run.trace import Trace
from pagedrill.model.selector import Selector
from pagedrill.simulation.scrape import relabellings
from pagedrill.targets.rehearsal.control_difference import Attribution
from pagedrill.targets.rehearsal.grafana_doubts import unreproduced
from pagedrill.targets.rehearsal.rules.timeline import Conditions, Timeline, Timelines
from pagedrill.targets.rule_facts import a_few_of_each, why_uncollected
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.targets.sandbox.restamped import blind_to_old_samples
from pagedrill.targets.sandbox.rule_outcome import Episode
from pagedrill.vendor.rules.rule_set import Rule
from pagedrill.vendor.scraping.relabel import relabel

# An alert that lasts exactly its `group_wait` is sent as often as not, so on a healthy day it counts as sent.
_CLOSE_CALL = 0.01


class RehearsedRun:
    """The rules evaluated over a fleet with the faults, and over the same fleet without each of them.

    Each fault is weighed twice: its `own` share leaves its symptoms in place, and its `whole` share does not.
    """

    def __init__(
        self, loaded: LoadedSite, timelines: Timelines, run: FaultRun, start: datetime, phase: Phase = ALIGNED
    ) -> None:
        self._loaded = loaded
        self._timelines = timelines
        self._faults = run.faults
        # A wide fault has been told alone, so what no rule reads would say nothing new, for each of its many nodes.
        self._unread_too = run.trial.scope != "wide"
        self._setting = setting = run.circumstances
        own = [effect for fault in run.faults for effect in fault.effects]
        has_a_base = phase != ALIGNED and (setting.background or any(fault.symptoms for fault in run.faults))
        phased = frozenset(timelines.rules_touched_by(own) if has_a_base else ())
        self._conditions = Conditions(start, setting.busy, setting.tenant, setting.prompt_label, phase, phased)
        # Not of a method: a run that held itself would keep a large fleet's differences until a full collection.
        self._noticing = cache(partial(_rules_that_notice, timelines, run.faults))
        self.until = run.until
        self._attribute()
        # A range may fill only late, and the alert that it then makes pending needs its own time.
        for _ in range(2):
            shares = self._whole if setting.patient else self._own
            if (longer := max(share.watch_until(setting.patient) for share in shares)) > self.until:
                self.until = longer
                self._attribute()

    def _attribute(self) -> None:
        faults = self._faults
        self._timeline, self._healthy = self._timeline_of(faults), self._timeline_of([])
        self._own, self._whole = [], []
        for index, fault in enumerate(faults):
            before, after = faults[:index], faults[index + 1 :]
            self._own.append(self._share(fault, [*before, replace(fault, effects=()), *after], self._unread_too))
            self._whole.append(self._share(fault, [*before, *after]) if fault.symptoms else self._own[-1])

    def _timeline_of(self, faults: Sequence[Fault]) -> Timeline:
        base = [*self._setting.background, *(effect for fault in faults for effect in fault.symptoms)]
        return self._timelines.of(self._effects_of(faults), self._conditions, self.until, base)

    def _effects_of(self, faults: Sequence[Fault]) -> list[Effect]:
        return [*self._setting.background, *(effect for f in faults for effect in (*f.symptoms, *f.effects))]

    def _share(self, fault: Fault, remaining: Sequence[Fault], unread_too: bool = False) -> Attribution:
        timeline, without, healthy = self._timeline, self._timeline_of(remaining), self._healthy
        find = partial(self._timelines.differences, timeline, without, self.until, unread_too)
        return Attribution(self._loaded, fault, find, timeline.outcomes, without.outcomes, healthy.outcomes, self.until)

    def injections(self) -> list[Injection]:
        return [self._injection(own, whole) for own, whole in zip(self._own, self._whole, strict=True)]

    def _injection(self, own: Attribution, whole: Attribution) -> Injection:
        fault, loaded = own.fault, self._loaded
        readers = self._customers_last((whole if self._setting.patient else own).readers())
        subject = fault.subject
        nodes = loaded.fleet.related(subject, "node") if subject and (subject.node or subject.kind == "rack") else []
        facts, telemetry, subject_of = own.facts, self._timeline.telemetry, loaded.fleet.subject_of
        its_own_first = sorted(facts.signals, key=lambda s: (s.how == "vanished", subject not in subject_of(s.labels)))
        signals = list(a_few_of_each(its_own_first))
        unsimulated = loaded.unsimulated.meant_for(fault, telemetry, facts.changed, own.fired())
        unloaded = [*facts.unloaded(loaded.unloaded_rules), *loaded.unread.meant_for(fault, facts.signals, telemetry)]
        return Injection(
            fault=fault.id,
            summary=fault.summary,
            subject=self._as_owned(subject) if subject and "owner" in subject.facts else subject,
            node=self._as_owned(nodes[-1]) if nodes else None,
            onset=fault.onset,
            method="alert posted to Alertmanager" if fault.alerts else "simulated fleet",
            signals=signals,
            readers=readers,
            uncollected=why_uncollected(fault, facts.differences, loaded.site.exporters),
            blind_rules=[
                *unsimulated,
                *unreproduced(whole if self._setting.patient else own),
                *unloaded,
                *blind_to_old_samples(fault, loaded.jobs, loaded.rules),
                *facts.uncollected(),
                *facts.near_misses(telemetry),
            ],
            within_threshold=fault.within_threshold,
            lasting=fault.is_lasting,
            repaired_at=fault.repaired_at,
            repeats=fault.repeats,
            trace=self._trace(signals, readers, own),
        )

    def _customers_last(self, readers: list[Reader]) -> list[Reader]:
        """Where a rule on the cluster's own series is meant for a fault, one on the customer's shows a side effect."""
        theirs = [job.profile for job in self._loaded.jobs if job.profile.description.customers]
        aside = [each for each in readers if any(profile.readings_stored_as(each.metric) for profile in theirs)]
        if not any(each.relevance >= SURELY_MEANT and each not in aside for each in readers):
            return readers
        return [replace(each, relevance=min(each.relevance, 1)) if each in aside else each for each in readers]

    def _as_owned(self, part: Component) -> Component:
        return replace(part, facts={**part.facts, "owner": tenant}) if (tenant := self._setting.tenant) else part

    def _trace(self, signals: Sequence[Signal], readers: Sequence[Reader], own: Attribution) -> Trace | None:
        """Of the signal that the rule which got furthest reads."""
        if not signals:
            return None
        ranked = sorted(readers, key=lambda r: (r.pending_at is None, r.true_for < r.hold, -r.relevance))
        signal = next((s for reader in ranked for s in signals if s.metric == reader.metric), signals[0])
        others = self._timeline_of([fault for fault in self._faults if fault is not own.fault])
        return self._timeline.telemetry.trace(signal, others.telemetry.state, self.until)

    def prompt_carriers(self) -> list[str]:
        """The metrics that the faults change and that hold prompt text, or would but for relabelling."""
        if not self._setting.prompt_label:
            return []
        aspects = self._timeline.telemetry.state.differing(self._healthy.telemetry.state)
        jobs = [job for job in self._loaded.jobs if job.profile.carries_prompts]
        carriers = [stream.series for job in jobs for stream in job.touched_by(self._timeline.telemetry.state, aspects)]
        return list(dict.fromkeys(s.labels["__name__"] for s in carriers if s.holds_prompt and not s.uncollected))

    def alerts(self) -> Iterator[Alert]:
        healthy = self._healthy.outcomes
        for rule in self._loaded.rules.alerts:
            # On the real site these would not fire, so they must not page, inhibit or hold a group open here.
            unreal = [each for each in healthy[rule].episodes if self._loaded.fidelity.is_spurious(rule, each)]
            spurious = {frozenset(each.labels.items()) for each in unreal}
            for episode in self._timeline.outcomes[rule].episodes:
                if episode.start <= self.until and frozenset(episode.labels.items()) not in spurious:
                    # Alertmanager takes the alerts of an HA pair for one, if their labels are the same.
                    replicas = [{}] if rule.grafana else self._loaded.site.monitoring.replicas
                    each = (self._alert(rule, episode, replica) for replica in replicas)
                    yield from {(*sorted(a.labels.items()), bool(a.losses)): a for a in each}.values()
        for index, fault in enumerate(self._faults):
            for alert in fault.alerts:
                labels, source = dict(alert.labels), "the customer's own alert"
                times = fault.onset, fault.repaired_at
                yield Alert(labels["alertname"], source, labels, dict(alert.annotations), *times, causes=[index])

    def _alert(self, rule: Rule, episode: Episode, replica: dict[str, str]) -> Alert:
        sender = self._loaded.sender_of(rule)
        labels, relabels = sender.external_labels | replica | episode.labels, sender.relabels
        sent = relabel(labels, relabels)
        losses = [Loss("relabelled_away", "", str(sent))] if isinstance(sent, Place) else []
        if sender.unsent:
            losses = [sender.unsent]
        causes = [index for index, share in enumerate(self._own) if share.caused(rule, episode)]
        outcome, healthy = self._timeline.outcomes[rule], self._own[0].without_any
        symptom_of = [n for n, share in enumerate(self._whole) if n not in causes and share.caused(rule, episode)]
        occasion = self._occasion(rule, episode) if symptom_of else ""
        is_healthy = episode.start < 0 or bool(occasion) or not (causes or symptom_of)
        limitation = self._loaded.fidelity.limitation(rule, outcome, healthy, self.until, is_healthy)
        if any(math.isclose(episode.start, start, abs_tol=1e-3) for start in outcome.early):
            limitation = "its query is empty for less than its `for`, and only some versions of Grafana alert on that"
        end = episode.end if episode.end is not None and episode.end <= self.until else None
        return Alert(
            name=episode.labels.get("alertname", rule.name) if rule.grafana else rule.name,
            source=str(rule.place),
            labels=episode.labels if isinstance(sent, Place) else sent,
            annotations=episode.annotations,
            fired_at=episode.start,
            resolved_at=end + _CLOSE_CALL if end is not None and occasion else end,
            causes=causes,
            symptom_of=symptom_of,
            heartbeat=rule.name in self._loaded.site.heartbeats,
            limitation=limitation,
            labels_are_faithful=not rule.queries_in_labels,
            text_is_faithful=rule.text_is_faithful,
            losses=losses,
            relabelled=[each for each in relabellings(labels, relabels) if each.label in episode.labels],
            rule_number=rule.number,
            outlives_prometheus=4 * max(rule.group.interval, sender.resend_delay),
            occasion=occasion,
        )

    def _occasion(self, rule: Rule, episode: Episode) -> str:
        """The last normal event before the alert became pending, of those that the rule could notice."""
        events, pending = self._faults[0].normal_events, episode.start - rule.hold
        earlier = [number for number, event in enumerate(events) if event.at <= pending][::-1]
        number = next((each for each in earlier if rule in self._noticing(each)), next(iter(earlier), None))
        return "" if number is None else events[number].summary

    def rule_of(self, alert: Alert) -> Rule | None:
        return next((rule for rule in self._loaded.rules.alerts if rule.number == alert.rule_number), None)

    def rules_reading(self, index: int) -> list[Rule]:
        return list(self._own[index].facts.metrics_read)

    def timers_behind(self, index: int, selectors: Sequence[Selector]) -> tuple[tuple[str, float, float], ...]:
        """Each exporter through which one fault reaches these selectors, with its poll and its scrape interval.

        That a target does not answer shows at the next scrape, with no poll.
        """
        telemetry, timers = self._timeline.telemetry, dict[str, tuple[float, float]]()
        effects = self._faults[index].effects
        aspects = {(each.component, each.quantity if isinstance(each, Change) else each.name) for each in effects}
        names = {each.metric for each in selectors}
        wanted = names.__contains__ if all(names) else lambda name: any(each.matches_name(name) for each in selectors)
        for stream in telemetry.touched_by(aspects, wanted):
            if not stream.series.uncollected and any(each.matches(stream.series.labels) for each in selectors):
                is_down = stream.about_the_scrape or not aspects.isdisjoint(stream.target.gates[1:])
                own = 0 if is_down else stream.period, stream.interval
                timers[stream.job.profile.name] = max(timers.get(stream.job.profile.name, own), own)
        return tuple((name, *own) for name, own in timers.items())

    def pending_at(self, index: int, rule: Rule) -> float:
        """When the first alert that one fault made this rule raise became pending."""
        fired = min(
            each.start for each in self._timeline.outcomes[rule].episodes if self._own[index].caused(rule, each)
        )
        return max((first for first, _ in self._own[index].new_runs(rule) if first <= fired - rule.hold), default=fired)

    def pending_at_phase(self, index: int, rule: Rule, phase: Phase, until: float) -> float:
        """The same at another phase, by its expression alone. Infinite if that never holds for long enough."""
        subject_of, share = self._loaded.fleet.subject_of, self._own[index]
        subjects = {subject_of(e.labels) for e in self._timeline.outcomes[rule].episodes if share.caused(rule, e)}
        conditions = replace(self._conditions, phase=phase)
        outcome = self._timelines.expression(rule, self._effects_of(self._faults), conditions, until)
        own = [series for series in outcome.true if subject_of(dict(series)) in subjects] or outcome.true
        runs = [(first, last) for series in own for first, last in outcome.runs(series) if last - first >= rule.hold]
        return min((first for first, _ in runs if first >= min(share.fault.moments, default=0)), default=math.inf)


def _rules_that_notice(timelines: Timelines, faults: Sequence[Fault], number: int) -> list[Rule]:
    """What a normal event changes includes what it ends."""
    event = faults[0].normal_events[number]
    ended = [each for each in faults[0].symptoms if isinstance(each, Change) and each.until == event.at]
    return timelines.rules_touched_by([*event.effects, *ended])
