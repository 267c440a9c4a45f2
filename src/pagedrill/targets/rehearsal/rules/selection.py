"""The scraped samples that a set of rules will read."""

from collections.abc import Iterable, Iterator

import numpy as np

from pagedrill.model.durations import LOOKBACK
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.fleet_state import Floats
from pagedrill.model.selector import Selector
from pagedrill.simulation.scrape import Bundle, Samples, Stream
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.rehearsal.rules.protobuf import encoded_labels
from pagedrill.targets.sandbox.rule_outcome import LONGEST_HISTORY
from pagedrill.vendor.rules.rule_set import Rule

MAX_SAMPLES = 1_000_000_000


def selected_samples(times: dict[Rule, Floats], telemetry: Telemetry, until: float) -> Iterator[Bundle]:
    """Only what some rule selects, and only as far back as it reads."""
    earliest: dict[Selector, float] = {}
    for rule, evaluations in times.items():
        for selector in rule.query.selectors:
            start = float(evaluations[0]) - min(selector.reach, LONGEST_HISTORY) - rule.group.query_offset
            plain = Selector(selector.matchers)
            earliest[plain] = min(earliest.get(plain, 0), start)
    starts: dict[Stream, float] = {}
    for selector, start in sorted(earliest.items(), key=lambda item: -item[1]):
        starts |= {stream: start - min(stream.interval, LOOKBACK) for stream in telemetry.select(selector)}
    if (count := sum((until - start) / stream.interval for stream, start in starts.items())) > MAX_SAMPLES:
        cause = f"The rules would read {count:,.0f} samples, over the limit of {MAX_SAMPLES:,}"
        raise Unreproducible(f"{cause}; drill a smaller fleet, or shorten the contract's windows.")
    for first, *duplicates in _duplicates(starts):
        samples = first.sample(telemetry.state, start := starts.pop(first), until)
        for duplicate in duplicates:
            del starts[duplicate]
            if duplicate.job is first.job and duplicate.target.timing == first.target.timing:
                other = duplicate.sample(telemetry.state, start, until)
                values = np.where(samples.present, samples.values, other.values)
                samples = Samples(samples.labels, samples.times, values, samples.present | other.present, other.lingers)
        yield Bundle(samples, [samples.labels])
    yield from telemetry.bundles(starts, until)


def _duplicates(streams: Iterable[Stream]) -> list[list[Stream]]:
    """Relabelling can make several series one. Prometheus then keeps the first of each scrape."""
    by_labels: dict[bytes, list[Stream]] = {}
    for stream in streams:
        if stream.job.may_repeat_series:
            by_labels.setdefault(encoded_labels(stream.series.labels), []).append(stream)
    return [same for same in by_labels.values() if len(same) > 1]
