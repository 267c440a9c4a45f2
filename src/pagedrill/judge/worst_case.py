"""One finding from several histories: a promise has to hold at every hour, and for every case that was played."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pagedrill.judge.verdicts import RANKS
from pagedrill.model.durations import spoken
from pagedrill.model.run.history import History
from pagedrill.model.run.results import Code, Finding


def is_excused(history: History, index: int) -> bool:
    return history.injections[index].fault in history.hour.excused


def allowing_for_the_hour(history: History, index: int, within: float, finding: Finding) -> Finding:
    """A fault may go untold in a change window that says so. What holds only briefly need not cost the deadline."""
    hour = history.hour
    if finding.code and is_excused(history, index):
        return Finding(None, f"{hour.name} is in a change window that may mute {history.injections[index].fault}.")
    if finding.verdict == "fail" and hour.lasts is not None and hour.lasts < within:
        brief = f"That lasts only {spoken(hour.lasts)}, and what follows cannot be rehearsed."
        return replace(finding.adding(brief), code=Code.UNSUPPORTED)
    return finding


def share_like(worst: Finding, fault: str, judged: Sequence[tuple[History, Finding]]) -> float:
    """Of the fault runs that no change window excuses, the share that went as badly."""
    owed = [finding for history, finding in judged if fault not in history.hour.excused] or [worst]
    alike = [each for each in owed if (each.verdict, each.margin is None) == (worst.verdict, worst.margin is None)]
    return round(len(alike) / len(owed), 3)


def worst_of(judged: Sequence[tuple[History, Finding]]) -> tuple[History, Finding]:
    """Of those that fail, one in which nothing came, or else the latest. Of those that pass, the tightest.

    It names its hour, unless it is the same at every hour.
    """

    def rank(pair: tuple[History, Finding]) -> tuple[int, float]:
        finding = pair[1]
        untimed = -math.inf if finding.code else math.inf
        return RANKS.index(finding.verdict), untimed if finding.margin is None else finding.margin

    history, finding = min(judged, key=rank)
    if history.hour.name and finding.code and (len(judged) == 1 or any(other != finding for _, other in judged)):
        finding = replace(finding, message=f"On {history.hour.name}: {finding.message}", hour=history.hour.name)
    return history, finding
