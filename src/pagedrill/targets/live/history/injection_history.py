"""What became of each live fault as far as the rules: whether it was collected, and which rules read it."""

import math
from collections import Counter
from collections.abc import Iterator

from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.faults.fault import Change
from pagedrill.model.run.history import Injection, Reader, Signal
from pagedrill.model.run.unwatched import Unwatched
from pagedrill.vendor.rules.rule_set import Rule
from pagedrill.targets.live.history.alert_history import Chronicle
from pagedrill.targets.live.inject.expected_series import why_invisible
from pagedrill.targets.live.inject.identifiers import places_in
from pagedrill.targets.live.observe.observer import Observer
from pagedrill.targets.live.inject.schedule import LEAD_IN
from pagedrill.targets.live.history.method_limits import beyond_dcgm, why_it_could_not_fire
from pagedrill.targets.live.observe.alert_tracker import Spell
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.live.inject.active_fault import XID_COUNT, Strike

_SIGNALS_PER_METRIC = 4


class Account:
    """`end` is the Unix time at which watching stopped."""

    def __init__(
        self,
        stack: Stack,
        observer: Observer,
        chronicle: Chronicle,
        strike: Strike,
        index: int,
        zero: float,
        end: float,
    ) -> None:
        self._stack = stack
        self._observer = observer
        self._rulebook = observer.rulebook
        self._chronicle = chronicle
        self._strike = strike
        self._beyond_dcgm = beyond_dcgm(strike, self._rulebook.rules)
        self._zero = zero
        self._end = min(end, strike.undone_at or end)
        self._spells = (
            chronicle.pending_for_no_fault(self._end) if strike.fault.is_a_baseline else chronicle.caused_by(index)
        )

    def injection(self, is_control: bool, unwatched: Unwatched) -> Injection:
        strike, fault = self._strike, self._strike.fault
        unseen, unconfirmed = self._unseen()
        signals = [] if unseen else self._collected()
        repaired = strike.undone_at and round(max([strike.undone_at, *self._echoed_until()]) - self._zero, 1)
        return Injection(
            fault=fault.id,
            summary=fault.summary,
            subject=fault.subject,
            node=strike.marks.node,
            onset=round((strike.injected_at or self._zero) - self._zero + fault.onset, 1),
            method=strike.shot.route.name,
            signals=list(_a_few_of_each(signals)),
            readers=[self._reader(rule, metric) for rule, metric in self._readers(signals).items()],
            unseen=unseen,
            starved=self._starved(signals),
            within_threshold=fault.within_threshold,
            lasting=any(isinstance(e, Change) and e.until >= self._end - self._zero for e in fault.effects),
            repaired_at=repaired,
            repeats=fault.repeats,
            unconfirmed=unconfirmed,
            is_control=is_control,
            trace=strike.trace,
            unwatched=unwatched,
        )

    def _echoed_until(self) -> Iterator[float]:
        """To a rule that counts XIDs whatever their code, the fault is not over until the undo's own has passed."""
        for spell in self._spells if self._strike.echo_ends else ():
            if "xid" not in spell.labels and self._rulebook.reads(spell.labels, [XID_COUNT]):
                yield min(self._strike.echo_ends, spell.ended or math.inf)

    def _unseen(self) -> tuple[str, bool]:
        """Why the monitoring did not see it, and whether that may be the drill's own fault."""
        strike, witness = self._strike, self._strike.witness
        if strike.fault.alerts:
            return ("", False) if self._spells else ("Alertmanager never listed it", True)
        if self._spells or witness.saw_it or not strike.fault.effects:
            return "", False
        if not strike.on_canary:
            asked = self._stack.prometheus and witness.probes
            return "no series changed as it should have" if asked else "there is no series to check it by", True
        if reason := why_invisible(strike.fault, strike.expected, strike.jobs):
            return reason, False
        if not self._stack.prometheus:
            return ("", False) if witness.was_scraped else ("nothing scraped the canary while it showed", True)
        if witness.was_scraped and not any(probe.exists for probe in witness.probes):
            return f"the canary was scraped, but Prometheus has no {witness.probes[0].expected.signal.metric}", False
        return "Prometheus stored no sample that shows it", True

    def _lost_metrics(self) -> set[str]:
        """Those that the canary served, or that a real GPU left blank, and that Prometheus does not have."""
        strike = self._strike
        is_known = strike.on_canary or (strike.armed and strike.armed.blank_fields)
        probes = strike.witness.probes if is_known and self._stack.prometheus else []
        due = [p for p in probes if (self._strike.injected_at or 0) + p.expected.signal.at + 2 * MINUTE < self._end]
        return {probe.expected.signal.metric for probe in due if not probe.exists}

    def _collected(self) -> list[Signal]:
        lost = self._lost_metrics()
        return [each.signal for each in self._strike.expected if not each.withheld and each.signal.metric not in lost]

    def _starved(self, signals: list[Signal]) -> str:
        source = "what the canary serves of it" if self._strike.on_canary else "it for a GPU with fields that read N/A"
        reasons = dict.fromkeys(self._lost_metrics(), f"Prometheus does not store {source}")
        reasons |= {each.signal.metric: each.withheld for each in self._strike.expected if each.withheld}
        missed = [each.signal for each in self._strike.expected if each.withheld or each.signal.metric in reasons]
        fed = self._rulebook.rules.noticing(signals)
        starved = [(rule, m) for rule, m in self._rulebook.rules.noticing(missed).items() if rule not in fed]
        return f"{starved[0][0]} reads {starved[0][1]}, but {reasons[starved[0][1]]}" if starved else ""

    def _readers(self, signals: list[Signal]) -> dict[Rule, str]:
        """The plainest rule on a series is the likeliest to have been written for the fault."""
        rules = self._rulebook.rules
        readers = {rule: "" for spell in self._spells for rule in self._rulebook.behind(spell.labels)[:1]}
        readers |= dict.fromkeys(self._beyond_dcgm, "") | rules.noticing(signals)
        return dict(sorted(readers.items(), key=lambda pair: len(rules.selectors(pair[0]))))

    def _reader(self, rule: Rule, metric: str) -> Reader:
        rulebook, blames = self._rulebook, self._chronicle.blames
        spells = [spell for spell in self._spells if [rule] == rulebook.behind(spell.labels)[:1]]
        in_doubt = [s for s, blame in blames.items() if blame.doubt and s.name == rule.name and not s.predates]
        waiting = [spell for spell in (*spells, *in_doubt) if spell.is_still_pending(self._end)]
        others = [s for s in self._observer.spells.all if s.fired_at and s not in spells and s.name == rule.name]
        # One alert for the whole cluster, or for this very part, has no way to fire a second time.
        covering = [s for s in others if not places_in(s.labels) or self._strike.marks.names_place(str(s.labels))]
        covering = [s for s in covering if not self._strike.marks.is_about_another_part(s.labels)]
        errors = [(step, rulebook.errors[step]) for step in rulebook.rules.upstream(rule) if step in rulebook.errors]
        limitation = rulebook.limitation(rule) or ("" if spells else self._out_of_reach(rule))
        if not spells and (in_doubt or any(spell not in blames for spell in covering)):
            limitation = "it was active for something that the drill cannot account for"
        return Reader(
            name=rule.name,
            source=rulebook.source(rule),
            metric=metric,
            hold=rule.hold,
            pending_at=min((round(spell.began - self._zero, 1) for spell in spells), default=None),
            true_for=self._true_for(spells),
            undecided=bool(waiting) or (not spells and self._may_not_have_run(rule)),
            still_pending=bool(waiting) and waiting == spells,
            fires_when_healthy=any(s in blames and blames[s].cause is None and not blames[s].doubt for s in covering),
            already_firing=any(s in blames and blames[s].cause is not None for s in covering),
            error=next((error if step is rule else f"{step} fails: {error}" for step, error in errors), ""),
            limitation=limitation,
            unsimulated=rulebook.unknown_metric(rule),
            takes_a_change=any(step.query.takes_a_change for step in rulebook.rules.upstream(rule)),
        )

    def _true_for(self, spells: list[Spell]) -> float:
        """Without a break, though perhaps under changing labels."""
        longest, start, reached = 0.0, 0.0, 0.0
        for spell in sorted(spells, key=lambda spell: spell.began):
            start = start if spell.began <= reached else spell.began
            reached = max(reached, min(spell.ended or self._end, self._end))
            longest = max(longest, reached - start)
        return round(longest)

    def _may_not_have_run(self, rule: Rule) -> bool:
        """Nothing is pending until each rule on the way has had its turn."""
        strike, steps = self._strike, self._rulebook.rules.upstream(rule)
        onset = (strike.injected_at or self._zero) + strike.fault.onset
        return sum(step.group.interval for step in steps) > self._end - onset

    def _out_of_reach(self, rule: Rule) -> str:
        by_method = self._beyond_dcgm.get(rule) or why_it_could_not_fire(self._strike, self._rulebook.rules, rule)
        return by_method or self._too_young_for(rule)

    def _too_young_for(self, rule: Rule) -> str:
        reach, strike, canary = self._rulebook.rules.reach(rule), self._strike, self._observer.canary
        if not self._rulebook.needs_a_past(rule):
            return ""
        if strike.shot.has_lead_in and reach > LEAD_IN:
            return f"it reads {spoken(reach)} back, and the reading had been at its level for only {spoken(LEAD_IN)}"
        if strike.on_canary and canary and not self._stack.insight and reach > strike.canary_age:
            return f"it reads {spoken(reach)} back, and the canary had run for only {spoken(strike.canary_age)}"
        return self._rulebook.lacking_past(rule)


def _a_few_of_each(signals: list[Signal]) -> Iterator[Signal]:
    kept: Counter[tuple[str, str]] = Counter()
    for signal in signals:
        kept[signal.metric, signal.how] += 1
        if kept[signal.metric, signal.how] <= _SIGNALS_PER_METRIC:
            yield signal
