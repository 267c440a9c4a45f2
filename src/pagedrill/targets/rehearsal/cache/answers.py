"""The costly steps of a trial, each asked of the cache first: evaluating, comparing series, and routing.

Everything between them is worked out anew in each run, from planning to judging. So no verdict is ever stored.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache, partial

from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.simulation.scrape import Job
from pagedrill.simulation.telemetry import Difference, Telemetry
from pagedrill.targets.rehearsal.cache.keys import key_of, outcome_key, routing_key, rules_key, state_key, telemetry_key
from pagedrill.targets.rehearsal.cache.store import Store
from pagedrill.targets.rehearsal.routing.flush_audit import Routed
from pagedrill.targets.rehearsal.routing.route_probe import Ask, Receivers
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.rehearsal.rules.evaluation import Evaluator
from pagedrill.targets.rehearsal.rules.partitions import Partition
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.targets.sandbox.rule_outcome import Episode, LabelSet, Outcome
from pagedrill.vendor.rules.rule_set import Rule


class CachedEvaluator:
    """An answer is about one family of rules, so an edit to a rule costs only the answers about its own family."""

    def __init__(self, evaluator: Evaluator, loaded: LoadedSite, store: Store) -> None:
        self._evaluator, self._store = evaluator, store
        self._rules, self._jobs = loaded.rules, loaded.jobs
        self._basis = telemetry_key(loaded)
        self._selectors_key = key_of([self._rules.selectors(rule) for rule in self._rules.alerts])
        self._rules_key = cache(rules_key)
        self._exporters = cache(self._exporters_read_by)
        self._read_by = cache(self._alerts_read_by)

    def evaluate(
        self,
        alerts: list[Rule],
        telemetry: Telemetry,
        until: float,
        known: Mapping[Rule, Outcome],
        only: Partition | None = None,
    ) -> dict[Rule, Outcome]:
        outcomes, missing = dict(known), dict[bytes, list[Sequence[Rule]]]()
        for family in self._rules.families(alerts):
            others = [each for rule in family for each in self._read_by(rule) if each not in family]
            seen = [rule for rule in dict.fromkeys(others) if rule in known and known[rule].true]
            company = _in_order([*family, *seen]) if seen else ()
            question = self._rules_key(company), [(company.index(rule), outcome_key(known[rule])) for rule in seen]
            key = self._key(family, telemetry.state, until, only, question)
            if (found := self._store.get("evaluation", key)) is None:
                missing.setdefault(key, []).append(family)  # a rule may be there twice
            else:
                outcomes |= zip(family, found, strict=True)
        if asked := {rule for same in missing.values() for family in same for rule in family}:
            outcomes = self._evaluator.evaluate([r for r in alerts if r in asked], telemetry, until, outcomes, only)
            self._store.put({key: [outcomes[rule] for rule in same[0]] for key, same in missing.items()})
        return outcomes

    def expression(self, alert: Rule, telemetry: Telemetry, until: float, only: Partition | None) -> Outcome:
        key = self._key(_in_order(self._rules.upstream(alert)), telemetry.state, until, only, "expression")
        return self._store.recall("evaluation", key, partial(self._evaluator.expression, alert, telemetry, until, only))

    def may_fire(self, alert: Rule, telemetry: Telemetry, until: float) -> bool:
        key = self._key((alert,), telemetry.state, until, None, "may fire")
        return self._store.recall("evaluation", key, partial(self._evaluator.may_fire, alert, telemetry, until))

    def differences(
        self, telemetry: Telemetry, other: FleetState, until: float, wanted: Callable[[str], bool]
    ) -> list[Difference]:
        """One exporter at a time, as most phases move the timers of only one."""
        found: list[Difference] = []
        states, aspects = (telemetry.state, other), telemetry.state.differing(other)
        for job in (job for job in self._jobs if job.may_show(aspects)):
            compare = partial(telemetry.differences, other, until, wanted, [job])
            timed = [(state_key(each), each.phase.of_exporter(job.profile.name)) for each in states]
            key = key_of(self._basis, job.profile.name, timed, float(until), self._names(job, wanted))
            found += self._store.recall("comparison", key, compare)
        return found

    def changed(self, state: FleetState, other: FleetState, until: float, find: Callable[[], list[Rule]]) -> list[Rule]:
        """The alerts that select a series which is not the same in both states. Few edits change a selector."""
        alerts, names = self._rules.alerts, [job.profile.name for job in self._jobs]
        timed = [(state_key(each), [*map(each.phase.of_exporter, names)]) for each in (state, other)]
        key = key_of(self._basis, self._selectors_key, timed, float(until))
        return [alerts[n] for n in self._store.recall("comparison", key, lambda: [*map(alerts.index, find())])]

    def _names(self, job: Job, wanted: Callable[[str], bool]) -> object:
        """Where relabelling decides a name, `wanted` is only known by the names that the rules select."""
        names = job.names_for(wanted)
        if None not in job.stored_names.values():
            return names
        selectors = (each for rule in (*self._rules.alerts, *self._rules.recordings) for each in rule.query.selectors)
        return names, wanted(""), sorted({each.metric or repr(each.matchers) for each in selectors})

    def _key(
        self, rules: Sequence[Rule], state: FleetState, until: float, only: Partition | None, question: object
    ) -> bytes:
        timers: list[object] = [state.phase.of_group(rule.group) for rule in rules]
        timers += [state.phase.of_exporter(name) for rule in rules for name in self._exporters(rule)]
        part = only and (only.label, sorted(only.values), sorted(map(repr, only.whole)))
        return key_of(self._basis, self._rules_key(rules), state_key(state), timers, float(until), part, question)

    def _exporters_read_by(self, rule: Rule) -> list[str]:
        selectors = rule.query.selectors
        return [job.profile.name for job in self._jobs if any(job.names_for(each.matches_name) for each in selectors)]

    def _alerts_read_by(self, rule: Rule) -> list[Rule]:
        return [each for each in self._rules.alerts if self._rules.reads_alerts(rule, each.name)]


class CachedRouter:
    """What a replay through Alertmanager gave for the very same alerts."""

    def __init__(self, router: Router, loaded: LoadedSite, store: Store) -> None:
        self._router, self._store, self._basis = router, store, routing_key(loaded)

    def route(self, episodes: Sequence[Episode], now: datetime, in_change_window: bool) -> Routed:
        key = key_of(self._basis, list(episodes), now, in_change_window)
        return self._store.recall("replay", key, partial(self._router.route, episodes, now, in_change_window))


class CachedMatches:
    """The routes and inhibit rules that Alertmanager found for the same labels."""

    def __init__(self, loaded: LoadedSite, store: Store) -> None:
        self._store, self._basis = store, routing_key(loaded)

    def __call__(self, ask: Ask, probes: list[LabelSet]) -> list[Receivers]:
        keys = {probe: key_of(self._basis, sorted(probe)) for probe in probes}
        found = {probe: self._store.get("match", key) for probe, key in keys.items()}
        if missing := [probe for probe in probes if found[probe] is None]:
            found |= zip(missing, ask(missing), strict=True)
            self._store.put({keys[probe]: found[probe] for probe in missing})
        return [found[probe] for probe in probes]


def _in_order(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    return tuple(sorted(rules, key=lambda rule: rule.number))
