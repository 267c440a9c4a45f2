"""What a drill showed of the monitoring: which rules fired, and which exporters showed which faults."""

from collections.abc import Collection, Iterable, Sequence
from itertools import combinations

from pagedrill.judge.diagnosis import caused_in
from pagedrill.model.run.history import History
from pagedrill.model.run.results import Sighting


def rules_fired(histories: Iterable[History]) -> list[tuple[str, int]]:
    """An alert that fires with or without the faults was not exercised by them, unless it is a heartbeat."""
    alerts = [a for history in histories for a in history.alerts if a.causes or a.symptom_of or a.heartbeat]
    return sorted({(alert.name, alert.rule_number) for alert in alerts if alert.rule_number is not None})


def sightings(histories: Iterable[History]) -> list[Sighting]:
    found = [
        _sighting(history, index)
        for history in histories
        for index, injection in enumerate(history.injections)
        if not (injection.is_control or injection.within_threshold or injection.unconfirmed)
        if injection.repeats is None
    ]
    return list(dict.fromkeys(found))


def _sighting(history: History, index: int) -> Sighting:
    injection = history.injections[index]
    fired = {alert.source for alert in history.caused_by(index)}
    read = {reader.metric for reader in injection.readers if reader.source in fired}
    reached = [audience for d in history.deliveries if caused_in(history, d, index) for audience in d.audiences]
    exporters = tuple(sorted({signal.exporter for signal in injection.signals}))
    return Sighting(
        fault=injection.fault,
        exporters=exporters if exporters or injection.uncollected else None,
        reached=tuple(dict.fromkeys(reached)),
        relied_on=tuple(sorted({signal.exporter for signal in injection.signals if signal.metric in read})),
    )


def smallest_cover(choices: Iterable[Collection[str]], preferred: Sequence[str]) -> list[str]:
    """The fewest names that take in one of each choice. Of equals, those that come earlier in `preferred`."""
    open_choices = {frozenset(choice) for choice in choices if choice}
    cover = {name for choice in open_choices if len(choice) == 1 for name in choice}
    open_choices = {choice for choice in open_choices if not choice & cover}
    candidates = [name for name in preferred if any(name in choice for choice in open_choices)]
    more = next(
        chosen
        for size in range(len(candidates) + 1)
        for chosen in combinations(candidates, size)
        if all(choice.intersection(chosen) for choice in open_choices)
    )
    return [name for name in preferred if name in cover or name in more]
