"""pagedrill's ids, in words for someone who signs."""

from collections.abc import Iterable, Sequence
from typing import get_args

from pagedrill.judge.real_failures import Share
from pagedrill.model.faults.catalogue import DOMAIN_ORDER, FAULTS, domain_of
from pagedrill.model.run.metadata import RunMetadata
from pagedrill.model.run.results import Reuse, Verdict
from pagedrill.model.run.trial import plural

VERDICTS = {verdict: verdict.replace("_", " ").capitalize() for verdict in get_args(Verdict)}
PARTLY_TESTED = "Partly tested"  # in place of a pass, beside a term that the target cannot test
DEPARTURES = {
    "missing": "missing",
    "changed": "changed",
    "redefined": "run with a step that the drill's own code replaces",
}


def other_day_warning(metadata: RunMetadata) -> str:
    if not (day := metadata.another_day):
        return ""
    ran = metadata.started.date()
    which = "past" if day < ran else "future"
    return f"Rehearsed as of {day}, a {which} day. This says nothing about the day on which it ran, {ran}."


def reuse_note(reuse: Reuse) -> str:
    return (
        f"Reused from earlier runs on the same inputs: {reuse.evaluations_reused:,} of "
        f"{counted(reuse.evaluations, 'evaluation')} of rules, and {reuse.replays_reused:,} of "
        f"{counted(reuse.replays, 'replay')} through Alertmanager."
    )


def fault_name(fault: str) -> str:
    return FAULTS[fault].title if fault in FAULTS else fault


def fault_names(faults: Iterable[str]) -> str:
    return ", ".join(map(fault_name, faults))


def by_domain(faults: Iterable[str]) -> dict[str, list[str]]:
    listed = list(dict.fromkeys(faults))
    grouped = {domain: [fault for fault in listed if domain_of(fault) == domain] for domain in DOMAIN_ORDER}
    return {domain: own for domain, own in grouped.items() if own}


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def counted_parts(number: int, kind: str) -> str:
    return f"{number:,} {plural(kind).removesuffix('s') if number == 1 else plural(kind)}"


def a_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def percent(share: float) -> str:
    """With the digit that keeps 99.9% from reading as all."""
    return f"{round(share * 100, 1):g}%"


def whole_percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 or not share else "<1%"


def as_range(share: Share) -> str:
    return " to ".join(dict.fromkeys(map(whole_percent, (share.low, share.high))))
