"""The onsets at which a rule that reads the minute can behave differently."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import groupby, pairwise

from pagedrill.model.durations import HOUR, MINUTE
from pagedrill.model.errors import Unreproducible
from pagedrill.model.run.plan import FaultRun
from pagedrill.targets.rehearsal.sweep.hours import Hours, Moment

WEEK_MINUTES = 7 * 24 * 60
MAX_ONSETS = 120

_LONGEST_WAIT = 2 * HOUR


def by_the_minute(run: FaultRun, states: Sequence[Hashable], hours: Hours) -> Iterator[tuple[FaultRun, Moment]]:
    """`states` are those of the rule's conditions in each minute of a week.

    The onsets are at each kind of change between two of them, and in each minute from which a deadline spans it.
    """
    stretches, minute = [], 0
    for state, same in groupby(states):
        stretches.append((minute, length := len(list(same)), state))
        minute += length
    if all(start % 60 == 0 for start, _, _ in stretches):
        return  # the hours cover these
    changes = [((before[2], after[2]), before[1], after) for before, after in pairwise(stretches[1:] or stretches)]
    counts = Counter(kind for kind, _, _ in changes)
    longest = {kind: (before, after) for kind, before, after in sorted(changes, key=lambda c: (c[2][1], -c[2][0]))}
    span = math.ceil(max((each.within for each in run.expectations.notifications), default=0) / MINUTE)
    onsets: dict[int, tuple[float, int]] = {}
    for kind, (before, (start, length, _)) in longest.items():
        onsets |= {start - back: (counts[kind], length) for back in range(1, min(span, before - 1) + 1)}
        onsets[start] = counts[kind] * (length - min(span, length - 1)), length
    if len(onsets) > MAX_ONSETS:
        raise Unreproducible(f"Its rules read the minute in {len(onsets)} ways, and at most {MAX_ONSETS} are tried.")
    trial = replace(run.trial, scope="variant")
    for onset, (weight, length) in sorted(onsets.items()):
        moment = hours.at(hours.start + timedelta(minutes=onset, seconds=-run.faults[0].onset))
        longer = replace(run, until=run.until + min(length * MINUTE, _LONGEST_WAIT), trial=trial)
        yield longer, replace(moment, hour=replace(moment.hour, weight=weight))
