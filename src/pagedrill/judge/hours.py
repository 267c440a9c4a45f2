"""One finding from several histories: a promise has to hold at every hour, and for every case that was played."""

from collections.abc import Sequence
from dataclasses import replace

from pagedrill.judge.verdicts import RANKS
from pagedrill.model.durations import spoken
from pagedrill.model.history import History
from pagedrill.model.results import Code, Finding


def is_excused(history: History, index: int) -> bool:
    return history.injections[index].fault in history.hour.excused


def allowing_for_the_hour(history: History, index: int, within: float, finding: Finding) -> Finding:
    """A fault may go untold in a change window that says so. What holds only briefly need not cost the deadline."""
    hour = history.hour
    if finding.code and is_excused(history, index):
        return Finding(None, f"{hour.name} is in a change window that may mute {history.injections[index].fault}.")
    if finding.verdict == "fail" and hour.lasts is not None and hour.lasts < within:
        brief = f"That lasts only {spoken(hour.lasts)}, and what follows cannot be rehearsed."
        return replace(finding, code=Code.UNSUPPORTED, message=f"{finding.message} {brief}")
    return finding


def worst_of(judged: Sequence[tuple[History, Finding]]) -> tuple[History, Finding]:
    """Of those that pass, the tightest. It names its hour, unless it is the same at every hour."""

    def rank(pair: tuple[History, Finding]) -> tuple[int, float]:
        finding = pair[1]
        return RANKS.index(finding.verdict), float("inf") if finding.code or finding.margin is None else finding.margin

    history, finding = min(judged, key=rank)
    if history.hour.name and finding.code and (len(judged) == 1 or any(other != finding for _, other in judged)):
        finding = replace(finding, message=f"On {history.hour.name}: {finding.message}")
    return history, finding
