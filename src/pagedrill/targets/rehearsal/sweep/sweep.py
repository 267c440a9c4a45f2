"""All the trials of one fault run: at every hour and phase, under every load, in company, and for as long as it lasts.

Each of these is swept from the usual trial, so their costs add up and do not multiply. The engine has already made a
fault run for each place and size.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.phase import ALIGNED, Phase
from pagedrill.model.run.history import History
from pagedrill.model.run.plan import Company, FaultRun
from pagedrill.model.run.trial import PhaseName, PlaceClass
from pagedrill.targets.rehearsal.sweep import phases
from pagedrill.targets.rehearsal.sweep.company import Beside, ItsOwnKind, unless_a_label_is_unknown
from pagedrill.targets.rehearsal.sweep.day import A_WORKING_DAY, has_a_working_day, working_days
from pagedrill.targets.rehearsal.sweep.duration import after_the_mute, left_unrepaired, repaired_at_once
from pagedrill.targets.rehearsal.sweep.hours import Hours
from pagedrill.targets.rehearsal.sweep.interruptions import pods_on_the_way, with_a_hung_scrape, with_a_pod_replaced
from pagedrill.targets.rehearsal.sweep.label_tests import LabelTests
from pagedrill.targets.rehearsal.sweep.loads import under_other_tenants, when_idle
from pagedrill.targets.rehearsal.sweep.minutes import by_the_minute
from pagedrill.targets.rehearsal.sweep.phases import Chain
from pagedrill.targets.rehearsal.sweep.rivals import Rivals
from pagedrill.targets.rehearsal.sweep.trials import Trials, Tried
from pagedrill.targets.rehearsal.sweep.year import spans_the_year, with_their_times
from pagedrill.vendor.rules.rule_set import Rule


class Sweep:
    """`minute_states` gives the state of a rule's conditions on the clock in each minute of a week."""

    def __init__(
        self,
        trials: Trials,
        hours: Hours,
        tests: dict[Rule, LabelTests],
        minute_states: Callable[[Rule], Sequence[Hashable]],
        classes: Callable[[str], Sequence[PlaceClass]],
    ) -> None:
        self._classes = classes
        self._trials = trials
        self._hours = hours
        self._tests = tests
        self._minute_states = cache(minute_states)
        self._loaded = trials.loaded
        self._rivals = Rivals(trials)

    def histories(self, run: FaultRun) -> list[History]:
        """A trial that cannot be had leaves the others standing, as one of them may show a failure."""
        every = self._at_every_hour(run)
        expected = run.expectations
        if expected.at_a_glance or not (expected.notifications or expected.quiets or expected.own_checks):
            return [tried.history for tried in every]
        chains = self._chains(usual := every[0])
        histories = [usual.history]
        further = [partial(self._at_other_phases, usual, chains), *(partial(self._at_its_hour, t) for t in every[1:])]
        if run.trial.scope == "usual" and not expected.only_repair:
            further += [partial(self._under_other_loads, usual, chains), partial(self._for_long, usual)]
            further += [partial(self._interrupted, usual, chains[0])] if chains[0] else []
            further += [partial(self._in_company, usual, run.company, chains, histories)] if run.company else []
        further += [] if run.circumstances.moment or expected.only_repair else [partial(self._by_minutes, usual)]
        further += [partial(self._all_day, run)] if has_a_working_day(run) else []
        for more in further:
            try:
                histories.extend(more())
            except Unreproducible as error:
                histories.append(replace(usual.history, trial=replace(run.trial, untried=str(error))))
        # Of trials that all pass the first is the evidence, and a working day shows the most.
        return sorted(histories, key=lambda each: each.injections[0].summary != A_WORKING_DAY)

    def _all_day(self, run: FaultRun) -> Iterator[History]:
        for day in working_days(run, self._loaded, self._classes("node"), self._tests):
            yield from (tried.history for tried in self._at_every_hour(day))

    def _at_every_hour(self, run: FaultRun) -> list[Tried]:
        every = {}
        if fixed := run.circumstances.moment:
            every[fixed] = self._trials.run(run, self._hours.at(fixed))
            if not spans_the_year(run):
                return [every[fixed]]
        usual = self._trials.run(run, self._hours.usual())
        every.setdefault(usual.moment.at, usual)
        intervals = {name for tried in every.values() for name in tried.intervals}
        # Another hour can raise other alerts, whose routes have time intervals of their own.
        while others := [moment for moment in self._hours.others(intervals) if moment.at not in every]:
            for moment in others:
                every[moment.at] = self._trials.run(run, moment)
                intervals |= every[moment.at].intervals
        if len(every) > 1 and not fixed:
            weights = {moment.at: moment.hour.weight for moment in self._hours.others(intervals)}
            weights[usual.moment.at] = 1 - sum(weights.values())
            for at, tried in every.items():
                hour = replace(self._hours.at(at, tried.moment.hour.lasts).hour, weight=weights.get(at, 0))
                every[at] = replace(
                    tried, moment=replace(tried.moment, hour=hour), history=replace(tried.history, hour=hour)
                )
        if spans_the_year(run):
            return with_their_times(list(every.values()), intervals, self._trials, self._hours)
        return list(every.values())

    def _chains(self, tried: Tried) -> list[list[Chain]]:
        """For each fault, those to the rules that told its desk."""
        return [
            [phases.chain_to(tried, index, rule, self._loaded.rules) for rule in tried.rules_that_told(index)]
            for index in range(len(tried.run.faults))
        ]

    def _at(self, tried: Tried, phase: Phase, name: PhaseName, lags: tuple[float, ...] = ()) -> Tried:
        run = tried.run
        fired = max((alert.fired_at for alert in tried.history.alerts if alert.causes), default=0)
        until = max(tried.rehearsed.until, run.until, fired + 2 * sum(lags))
        run = replace(run, until=until, trial=replace(run.trial, phase=name, lags=lags))
        return self._trials.run(run, tried.moment, phase)

    def _latest(self, tried: Tried, chains: Sequence[Chain]) -> Tried:
        late = self._at(tried, phases.phase_of(chains), "latest", chains[0].lags)
        late = replace(late, history=phases.at_the_worst_flush(late.history))
        return phases.unless_a_timer_is_assumed(late, chains[0], self._loaded)

    def _at_other_phases(self, tried: Tried, chains: list[list[Chain]] | None = None) -> Iterator[History]:
        done = {ALIGNED}
        for index, own in enumerate(self._chains(tried) if chains is None else chains):
            if not own:
                continue
            if (early := phases.earliest(tried, index, own[0])) and early not in done:
                done.add(early)
                yield self._at(tried, early, "earliest").history
            if (repaired := tried.run.faults[index].repaired_at) is not None and tried.run.expectations.only_repair:
                own = [replace(chain, decisive=repaired, ripening=()) for chain in own]
            rules, first = tried.rules_that_told(index), 0
            # Where two rules share a timer, the one that turns out to tell the desk first has to be its slowest.
            while (phase := phases.phase_of([own[first], *own])) not in done:
                done.add(phase)
                late = self._latest(tried, [own[first], *own])
                yield late.history
                first = next((rules.index(rule) for rule in late.rules_that_told(index) if rule in rules), first)
                if late.untold() - tried.untold(in_time=True):
                    yield from (self._at(tried, each, "sample").history for each in phases.evenly_spread(own))
                    break
        for phase in dict.fromkeys(phases.races(tried, self._loaded.rules)):
            yield self._at(tried, phase, "race").history

    def _at_its_latest(self, tried: Tried) -> Tried:
        own = self._chains(tried)[0]
        return self._latest(tried, own) if own else tried

    def _at_its_hour(self, tried: Tried) -> Iterator[History]:
        """A mute that is shorter than the deadline only delays the page, and the trial after it says by how much."""
        outlasting = None
        if not spans_the_year(tried.run):  # or else the judge works that out for every onset
            outlasting = after_the_mute(tried, self._trials, self._hours, self._at_its_latest)
        if not outlasting or tried.run.faults[0].id in tried.moment.hour.excused:
            yield tried.history
            yield from self._at_other_phases(tried)
        yield from filter(None, [outlasting])

    def _under_other_loads(self, usual: Tried, chains: list[list[Chain]]) -> Iterator[History]:
        deciding = [rule for index in range(len(usual.run.faults)) for rule in usual.rules_that_told(index)]
        deciding += [
            rule for m in self._rivals.meetings(usual) if isinstance(m.way, int) for rule in self._rivals.rules_for(m)
        ]
        for run in (*when_idle(usual, deciding, self._loaded), *under_other_tenants(usual, self._tests, self._loaded)):
            # Mostly the same rules tell the desk in time even at their worst phase, and then that trial is enough.
            if own := [chain for each in chains for chain in each]:
                late = self._latest(replace(usual, run=run), own)
                if not (late.untold(in_time=True) or late.intervals) and late.sources() == usual.sources():
                    yield late.history
                    continue
            for tried in self._at_every_hour(run):
                yield from self._at_its_hour(tried)

    def _interrupted(self, usual: Tried, chains: Sequence[Chain]) -> Iterator[History]:
        for run in with_a_hung_scrape(usual.run, self._loaded):
            yield self._latest(replace(usual, run=run), chains).history
        pods = pods_on_the_way(usual, self._loaded)
        if pods and not (late := self._latest(usual, chains)).fails_already():
            for run in (run for pod in pods for run in with_a_pod_replaced(late, *pod, self._loaded)):
                yield self._latest(replace(usual, run=run), chains).history

    def _for_long(self, usual: Tried) -> Iterator[History]:
        runs = (*left_unrepaired(usual, self._loaded.rules), *repaired_at_once(usual))
        return (self._trials.run(run, usual.moment).history for run in runs)

    def _by_minutes(self, usual: Tried) -> Iterator[History]:
        reading = {rule for index in range(len(usual.run.faults)) for rule in usual.rehearsed.rules_reading(index)}
        for rule in self._loaded.clocks.by_the_minute:
            inhibits = any(rule in self._rivals.rules_for(meeting) for meeting in self._rivals.meetings(usual))
            is_involved = rule in reading or (inhibits and not self._loaded.rules.scraped(rule))
            for run, moment in by_the_minute(usual.run, self._minute_states(rule), self._hours) if is_involved else ():
                yield (tried := self._trials.run(run, moment)).history
                yield from self._at_other_phases(tried)

    def _in_company(
        self, usual: Tried, company: Company, chains: list[list[Chain]], so_far: list[History]
    ) -> Iterator[History]:
        """Only a fault that is always told in time by itself has anything to lose."""
        alone = [each for each in so_far if (each.trial.scope, each.hour) == ("usual", usual.history.hour)]
        if not chains[0] or any(replace(usual, history=each).fails_already() for each in alone):
            return

        def late(beside: Beside) -> History:
            own = [chain.delayed(beside.delay) for chain in chains[0]]
            history = self._latest(replace(usual, run=beside.run), own).history
            return unless_a_label_is_unknown(history, usual, self._trials)

        # The other fault may hide this one from its exporter, and then the trial shows nothing about the monitoring.
        sources = usual.sources()
        for history in map(late, ItsOwnKind(self._trials, usual, company).runs()):
            if any(reader.metric and reader.source in sources for reader in history.injections[0].readers):
                yield history
        for meeting in self._rivals.meetings(usual):
            for beside in self._rivals.runs(usual, company, meeting):
                history = late(beside)
                if meeting.alert.source in {alert.source for alert in history.caused_by(0)}:
                    yield history
                    break
