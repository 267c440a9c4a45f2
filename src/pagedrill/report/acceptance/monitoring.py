"""What the drill showed of the vendor's rules and of the exporters, apart from any clause."""

from collections.abc import Sequence
from dataclasses import dataclass

from pagedrill.judge.coverage import smallest_cover
from pagedrill.judge.scope import has_a_desk
from pagedrill.model.faults.catalogue import HARMLESS, TELEMETRY, domain_of
from pagedrill.model.run.metadata import VendorAlert
from pagedrill.model.run.results import Run, Sighting
from pagedrill.report.wording import by_domain


@dataclass(frozen=True)
class AlertReview:
    """The vendor's alerting rules, by what each lacks. An `unsimulated` one reads a metric that no profile has."""

    total: int
    unexercised: Sequence[VendorAlert]
    unsimulated: Sequence[VendorAlert]
    without_owner: Sequence[VendorAlert]
    without_action: Sequence[VendorAlert]


@dataclass(frozen=True)
class ExporterReview:
    """Which exporters are needed. `shown` counts the drilled faults that each shows in some shape, by domain."""

    drilled: dict[str, int]
    shown: dict[str, dict[str, int]]
    smallest: Sequence[str]
    also_read: Sequence[str]
    not_shown: Sequence[str]
    undrilled: Sequence[str]


def alert_review(run: Run) -> AlertReview | None:
    if (alerts := run.metadata.alerts) is None:
        return None
    fired = {rule for scenario in run.scenarios for rule in scenario.fired}
    return AlertReview(
        total=len(alerts),
        unexercised=[alert for alert in alerts if (alert.name, alert.number) not in fired],
        unsimulated=[alert for alert in alerts if alert.unsimulated],
        without_owner=[alert for alert in alerts if not alert.has_owner],
        without_action=[alert for alert in alerts if not alert.has_action],
    )


def by_file(alerts: Sequence[VendorAlert]) -> dict[str, list[tuple[VendorAlert, str]]]:
    """Each with its place in the file: a line or, from a running Prometheus, its number."""
    files: dict[str, list[tuple[VendorAlert, str]]] = {}
    for alert in alerts:
        file, _, place = alert.source.rpartition(", " if ", rule " in alert.source else ":")
        files.setdefault(file, []).append((alert, f"line {place}" if place.isdigit() else place))
    return files


def exporter_review(run: Run) -> ExporterReview:
    contract, exporters = run.metadata.contract, run.metadata.exporters
    sightings = [each for s in run.scenarios for each in s.sightings if each.exporters is not None]
    sightings = [each for each in sightings if _needs_an_exporter(each.fault)]
    domains = by_domain(each.fault for each in sightings)
    contracted = [each for each in sightings if has_a_desk(contract, each.fault)]
    owed = [fault for clause in contract.clauses for fault in clause.faults if has_a_desk(contract, fault)]
    seen = {each.fault for each in sightings}
    read = {name for each in contracted for name in each.relied_on}
    smallest = smallest_cover(
        [each.exporters or () for each in contracted], sorted(exporters, key=lambda n: n not in read)
    )
    return ExporterReview(
        drilled={domain: len(faults) for domain, faults in domains.items()},
        shown={name: {d: _shown(sightings, name, faults) for d, faults in domains.items()} for name in exporters},
        smallest=smallest,
        also_read=[name for name in exporters if name in read and name not in smallest],
        not_shown=list(dict.fromkeys(each.fault for each in contracted if not each.exporters)),
        undrilled=[fault for fault in dict.fromkeys(owed) if fault not in seen and _needs_an_exporter(fault)],
    )


def _needs_an_exporter(fault: str) -> bool:
    """A fault of an exporter shows in that exporter, so it is no reason to have one."""
    return domain_of(fault) not in (TELEMETRY, HARMLESS)


def _shown(sightings: Sequence[Sighting], exporter: str, faults: Sequence[str]) -> int:
    return len({each.fault for each in sightings if exporter in (each.exporters or ()) and each.fault in faults})
