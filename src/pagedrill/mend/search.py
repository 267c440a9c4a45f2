"""Try changes until no failure has one left to try, and keep only those that are needed and do no harm.

A sweep costs many times what a glance at the usual trial does. So all that a glance can show is mended first, and each
failure that only a sweep shows is mended before the next scenario is swept.
"""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import cycle

from pagedrill.mend.change import Change, CheckId, Failure, passes_in, shortfalls_in, unproved_in
from pagedrill.mend.draft import Draft
from pagedrill.mend.edits import Remove, Set
from pagedrill.mend.harm import harm_done
from pagedrill.mend.proposals import proposals
from pagedrill.mend.stage import Stage, made
from pagedrill.model.run.results import ScenarioResult
from pagedrill.report.wording import a_few, counted
from pagedrill.targets.progress import ticking

log = logging.getLogger(__name__)

MOST_ROUNDS = 20  # for one scenario
_SAY_EVERY = 20  # seconds


class Search:
    """After `run`, the results `after` are all of whole sweeps, on the files with exactly the `changes` made.

    Only failures in the `wanted` scenarios are mended, and all scenarios are guarded. `aims` has the scenarios for
    which each change was proposed, and whether a glance at each showed the failure. For a failure that no patch can
    reach, `out_of_reach` has the change in words.
    """

    def __init__(
        self, stage: Stage, wanted: Collection[str], is_safe: Callable[[Draft], bool], say: Callable[[str], None]
    ) -> None:
        self._stage, self._wanted, self._is_safe, self._say = stage, wanted, is_safe, say
        self.changes: list[Change] = []
        self.aims: dict[Change, dict[str, bool]] = {}
        self.out_of_reach: dict[CheckId, str] = {}
        self.before: dict[str, ScenarioResult] = {}
        self.after: dict[str, ScenarioResult] = {}
        self._swept = set(stage.scenarios)  # the others are only glanced at, for now
        self._played_with: dict[str, tuple[list[Change], bool]] = {}
        self._tried: set[tuple[str, str]] = set()  # a change and a scenario; another may yet ask for it
        self._refused: set[str] = set()  # changes that do harm, or do not load
        self._hopeless: dict[str, ScenarioResult] = {}  # results for which no change is left to try
        self._needed: set[Change] = set()
        self._rounds = Counter[str]()
        self._doing = ""

    def run(self) -> None:
        every = list(self._stage.scenarios)
        with ticking(lambda _: self._say(self._doing), _SAY_EVERY):
            self._say(f"Rehearsing {counted(len(every), 'scenario')} on the files as they are.")
            self._play(every)
            self.before = dict(self.after)
            if failed := [id for id in every if id in self._wanted and self.before[id].verdict == "fail"]:
                self._mend(failed, [id for id in every if id not in failed])

    def gains(self, id: str) -> set[CheckId]:
        return passes_in(self.after[id]) - passes_in(self.before[id])

    def _mend(self, failed: list[str], others: list[str]) -> None:
        """A change leaves every scenario unproved, so what is likeliest to ask for one is played first."""
        self._swept.clear()
        self._settle(failed)
        self._settle(others if self.changes else ())
        self._withdraw_the_needless()
        self._say(f"Proving {counted(len(self.changes), 'change')} on every scenario.")
        for id in failed:
            self._sweep(id)
        self._withdraw_the_needless()
        turns = cycle([*others, *failed])
        while self._unproved():
            self._sweep(next(turns))
            if not self._unproved():
                self._withdraw_the_needless()

    def _unproved(self) -> list[str]:
        return [id for id in self._stage.scenarios if self._played_with.get(id) != (self.changes, False)]

    def _sweep(self, id: str) -> None:
        self._swept.add(id)
        self._settle([id])

    def _settle(self, ids: Iterable[str]) -> None:
        """Play these, mend what can be mended, and take back what harms them."""
        self._play(due := dict.fromkeys(ids))
        while True:
            while self._try_a_round(due):
                pass
            if not (culprit := self._what_harms(due)):
                return
            self._refused.add(culprit.id)
            self._doubt_those_after(culprit)
            due |= dict.fromkeys(self._withdraw([culprit], "it does harm"))
            self._play(due)

    def _play(self, ids: Iterable[str]) -> None:
        for id in ids:
            every, at_a_glance = self._stage.scenarios, id not in self._swept
            self._doing = (
                f"Rehearsing '{every[id].heading.title}' with {counted(len(self.changes), 'change')}. "
                f"At least {counted(len(self._unproved()), 'scenario')} to go."
            )
            self.after[id] = self._stage.play(self.changes, id, at_a_glance)
            self._played_with[id] = list(self.changes), at_a_glance

    def _failures(self, ids: Iterable[str]) -> list[Failure]:
        hopeful = (id for id in ids if self._hopeless.get(id) is not self.after[id] and self._rounds[id] < MOST_ROUNDS)
        return [failure for id in hopeful if id in self._wanted or self._harm(id) for failure in self._left_in(id)]

    def _left_in(self, id: str) -> list[Failure]:
        """A scenario that failed is not mended until it passes."""
        result = self.after[id]
        return [*shortfalls_in(result), *(unproved_in(result) if self.before[id].verdict == "fail" else ())]

    def _try_a_round(self, ids: Collection[str]) -> bool:
        """One change for each failure, all at once."""
        # A finding gives the lines of the files that it was played on.
        self._play({failure.scenario: None for failure in self._failures(ids)})
        if not (batch := self._next_changes(self._failures(ids))):
            return False
        self._rounds.update(aimed_at := {failure.scenario for own in batch.values() for failure in own})
        self._needed = {each for each in self._needed if aimed_at.isdisjoint(self.aims[each])}  # it may be outdone
        self._tried |= {(change.id, failure.scenario) for change, own in batch.items() for failure in own}
        self._say(f"Trying: {a_few([change.title for change in batch], 2)}.")
        self.changes += self._that_load(list(batch))
        for change in (each for each in batch if each in self.changes):
            self.aims[change] = {failure.scenario: failure.scenario not in self._swept for failure in batch[change]}
            self._play(self.aims[change])
            log.info("Tried: %s, for %s", change.title, batch[change][0].finding.message)
        idle = [change for change in batch if change in self.changes and all(map(self._persists, batch[change]))]
        self._play(self._withdraw(idle, "it changed nothing"))
        return True

    def _next_changes(self, failures: Sequence[Failure]) -> dict[Change, list[Failure]]:
        if not failures:
            return {}
        monitoring = self._stage.monitoring(self.changes, self.before.values(), self.after.values())
        batch: dict[str, tuple[Change, list[Failure]]] = {}
        draft = monitoring.draft
        taken: dict[object, str] = {}  # two changes to one value would hide what each does
        for failure in failures:
            is_new = failure.id not in {each.id for each in shortfalls_in(self.before[failure.scenario])}
            is_harm = is_new and bool(self._harm(failure.scenario))
            for change in proposals(monitoring, failure, is_harm):
                if change.id in self._refused or (change.id, failure.scenario) in self._tried:
                    continue
                if rival := next(filter(None, map(taken.get, _touches(change))), ""):
                    batch[rival][1].append(failure)
                    break
                after = made(change, draft)
                if not (after and self._is_safe(after)):
                    self.out_of_reach.setdefault(failure.id, change.title)
                elif after.contents != draft.contents:
                    batch[change.id], draft = (change, [failure]), after
                    taken |= dict.fromkeys(_touches(change), change.id)
                    break
        hopeful = {failure.scenario for _, own in batch.values() for failure in own}
        self._hopeless |= {id: self.after[id] for id in {each.scenario for each in failures} - hopeful}
        return _without_what_can_wait(dict(batch.values()))

    def _that_load(self, batch: list[Change], kept: Sequence[Change] = ()) -> list[Change]:
        if self._stage.loads([*self.changes, *kept, *batch]):
            return batch
        if len(batch) == 1:
            log.info("Not loaded: %s", batch[0].title)
            self._refused.add(batch[0].id)
            return []
        first = self._that_load(batch[: len(batch) // 2], kept)
        return first + self._that_load(batch[len(batch) // 2 :], [*kept, *first])

    def _persists(self, failure: Failure) -> bool:
        now = self._left_in(failure.scenario)
        return any(each.id == failure.id and each.symptoms == failure.symptoms for each in now)

    def _harm(self, id: str, changes: list[Change] | None = None) -> set[object]:
        """As it was last played, or else with these changes."""
        played_with, at_a_glance = self._played_with[id]
        if not (changes := played_with if changes is None else changes):
            return set()
        return harm_done(self.before[id], self._stage.play(changes, id, at_a_glance), changes, at_a_glance)

    def _what_harms(self, ids: Iterable[str]) -> Change | None:
        for id in filter(self._harm, ids):
            self._play([id])
            if harm := self._harm(id):
                log.info("Harmed: %s: %s", id, self.after[id].finding.message)
                return self._culprit(id, harm)
        return None

    def _culprit(self, id: str, harm: set[object]) -> Change:
        """The first of the changes with which some of the harm is done."""
        low, high = 0, len(self.changes)
        blamed = {rule.name for check in self.after[id].checks if check.finding.code for rule in check.finding.rules}
        suspects = [n for n, change in enumerate(self.changes) if (blamed | harm).intersection(change.alerts)]
        guesses = iter([each for n in suspects[-1:] for each in (n, n + 1)])
        while high - low > 1:
            middle = next((n for n in guesses if low < n < high), (low + high) // 2)
            low, high = (low, middle) if harm & self._harm(id, self.changes[:middle]) else (middle, high)
        return self.changes[high - 1]

    def _withdraw_the_needless(self) -> None:
        while change := next((each for each in reversed(self.changes) if each not in self._needed), None):
            if self._is_needed(change):
                self._needed.add(change)
            elif change in self.changes:
                if not change.is_new:
                    self._doubt_those_after(change)
                self._withdraw([change], "nothing needs it")

    def _doubt_those_after(self, change: Change) -> None:
        """They may only have made up for what it did."""
        self._needed -= set(self.changes[self.changes.index(change) :])

    def _is_needed(self, change: Change) -> bool:
        """Whether a check for which it was made passes with it, and not without."""
        aims, self._doing = self.aims[change], f"Checking that this is needed: {change.title}."
        if change.is_new and any(self._is_the_new_rule_for(id, change) for id in aims):
            return True
        if any(self._is_worse_without(change, id, at_a_glance=True) for id in aims if aims[id]):
            return True
        for id in aims:
            self._sweep(id)
            if change in self.changes and self._is_worse_without(change, id, at_a_glance=False):
                return True
        return False

    def _is_the_new_rule_for(self, id: str, change: Change) -> bool:
        """Whether it tells a desk that was not told, and no other rule of the patch or the vendor might do so."""
        rivals = [each for each in self.changes if each.is_new and each is not change and id in self.aims[each]]
        sent = (h.alerts[n] for h in self.after[id].histories for delivery in h.deliveries for n in delivery.alerts)
        is_sent = any(each.causes and each.name in change.alerts for each in sent)
        had_one = any(alert.causes for history in self.before[id].histories for alert in history.alerts)
        return bool(self.gains(id)) and is_sent and not (rivals or had_one)

    def _is_worse_without(self, change: Change, id: str, at_a_glance: bool) -> bool:
        others = [each for each in self.changes if each is not change]
        passes = passes_in(self._stage.play(self.changes, id, at_a_glance))
        return not self._stage.loads(others) or bool(passes - passes_in(self._stage.play(others, id, at_a_glance)))

    def _withdraw(self, changes: Collection[Change], why: str) -> list[str]:
        """The scenarios for which they were made must be looked at again."""
        if not changes:
            return []
        log.info("Withdrawn, as %s: %s", why, "; ".join(change.title for change in changes))
        kept = [change for change, _ in self._stage.drafts(each for each in self.changes if each not in changes)]
        gone, self.changes = [change for change in self.changes if change not in kept], []
        self.changes = self._that_load(kept) if kept else []
        # An inhibition may have been needed only for a rule that is now gone.
        lost = [name for change in gone if change.is_new for name in change.alerts]
        self._needed = {each for each in self._needed if not any(name in each.id for name in lost)}
        aims = {id: at_a_glance for change in gone for id, at_a_glance in self.aims[change].items()}
        self._swept -= {id for id in aims if aims[id]}
        return list(aims)


def _without_what_can_wait(batch: dict[Change, list[Failure]]) -> dict[Change, list[Failure]]:
    """A rule that is given a new expression may leave no need for a new rule beside it, or for changes around it."""
    replacing = [change for change in batch if change.fault and not change.is_new]
    faults, names = {each.fault for each in replacing}, {name for each in replacing for name in each.alerts}

    def can_wait(change: Change) -> bool:
        is_around = all(any(rule.name in names for rule in each.finding.rules) for each in batch[change])
        return change not in replacing and (is_around or change.fault in faults)

    return {change: own for change, own in batch.items() if not can_wait(change)}


def _touches(change: Change) -> list[object]:
    values = [(edit.spot, edit.keys) for edit in change.edits if isinstance(edit, Set | Remove)]
    return [change.id, *(change.alerts or values)]
