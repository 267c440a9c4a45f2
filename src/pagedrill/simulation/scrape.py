"""How the vendor's Prometheus scrapes one exporter: its targets, their labels, and the samples that it stores."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import product

import numpy as np

from pagedrill.model.durations import spoken
from pagedrill.model.errors import Place
from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.model.faults.fleet_state import Aspect, Flags, FleetState, Floats, wobbles
from pagedrill.model.faults.phase import SCRAPE_LEAD, ExporterPhase
from pagedrill.model.faults.working_day import TENANTS
from pagedrill.model.run.history import Feed, Relabelling
from pagedrill.simulation.discovery import SiteFacts
from pagedrill.simulation.exporters.profile import Profile
from pagedrill.simulation.exporters.series import Series
from pagedrill.simulation.exporters.terms import Quantity, parse_term
from pagedrill.simulation.job_scrapes import JobScrapes
from pagedrill.simulation.samples import Samples, grid
from pagedrill.simulation.successors import NUMBERED_BY, of_the_next_pod, with_successors
from pagedrill.simulation.target_scrape import Scrape
from pagedrill.vendor.prometheus.prometheus_config import PrometheusConfig
from pagedrill.vendor.scraping.relabel import Relabel, relabel

_HEALTHY = FleetState(busy=True)
_ROUNDING = 1e-6
_SAMPLE_COUNT = "scrape_samples_scraped"
_FLOOD = 1e6  # series
_WHILE_UP_AND_DOWN = {"up": (1.0, 0.0), "scrape_duration_seconds": (0.041, 0.001)}

Targets = tuple["ScrapeTarget", ...]


class Job:
    """One exporter across the fleet. Each instance has a scrape for each target that stands for it."""

    def __init__(self, profile: Profile, config: PrometheusConfig, fleet: Fleet, site: SiteFacts) -> None:
        self.profile = profile
        self.fleet = fleet
        config = PrometheusConfig() if profile.pushed else config
        self.remote_write = config.remote_write
        self.has_no_up = bool(profile.pushed and not profile.pushed.up)
        self.job_scrapes = JobScrapes(profile, config, fleet, site)
        self.instances, self.scrapes = self.job_scrapes.instances, self.job_scrapes.scrapes
        every = [scrape for scrapes in self.scrapes.values() for scrape in scrapes]
        working = [scrape for scrape in every if not scrape.outage]
        self.usual_scrape = (working or every)[0]
        self.unscraped = "" if working else every[0].cause
        self.interval = max(scrape.interval for scrape in working or every)
        is_plain = bool(config.path and not config.sources[0].resource)
        is_shown = self.job_scrapes.is_shown and (config.path or self.interval != config.scrape_interval)
        self.interval_is_stated = bool(profile.settings.scrape_interval or is_plain or is_shown)
        self.is_even = len(every) == len(self.instances) and len({scrape.treatment for scrape in every}) == 1
        configs = {scrape.config for scrape in every}
        self.relabels = [rule for each in configs for rule in each.metric_relabels]
        self.relabels += self.remote_write.relabels if self.remote_write else ()
        has_twin_targets = len({frozenset(scrape.labels.items()) for scrape in every}) < len(every)
        self.may_merge_series = has_twin_targets or not all(rule.is_a_filter for rule in self.relabels)
        self.may_repeat_series = bool(self.relabels) or has_twin_targets or any(each.honor_labels for each in configs)
        self.labels_read = {label for rule in self.relabels for label in rule.reads} - {"__name__"}
        has_one_kind = self.is_even and len({frozenset(scrape.labels) for scrape in every}) == 1
        self.is_uniform = has_one_kind and not self.labels_read
        self._targets: dict[object, ScrapeTarget] = {}
        self._targets_by_state: dict[Hashable, Targets] = {}
        self._names_stored_as: dict[str, list[str]] = {}
        self.likenesses: dict[Hashable, int] = {}
        self.gathered = lru_cache(maxsize=256)(self._gather)
        self.has_when_healthy = cache(self._has_when_healthy)

    @cached_property
    def stored_names(self) -> dict[str, str | None]:
        """For each name that the exporter or the scrape gives, the one that is stored. None if relabelling decides."""
        unknown = any(rule.may_rename for rule in self.relabels)
        names = {name: None if unknown else self.profile.stored_name(name) for name in self.profile.metrics}
        own = (*_WHILE_UP_AND_DOWN, _SAMPLE_COUNT)
        return names | {name: name if names.get(name, name) == name else None for name in own}

    @cached_property
    def _quantities(self) -> set[Quantity]:
        """All that can change one of its series, or keep it from answering."""
        needs = (parse_term(text, "node") for text in self.profile.description.needs)
        return {(term.kind, term.quantity) for term in needs} | self._shown

    @cached_property
    def _shown(self) -> set[Quantity]:
        return set[Quantity]().union(*self.profile.metrics.values())

    def names_for(self, wanted: Callable[[str], bool]) -> list[str]:
        """The names whose series may be stored under a wanted one."""
        return [name for name, stored in self.stored_names.items() if stored is None or wanted(stored)]

    def names_stored_as(self, metric: str) -> list[str]:
        if metric not in self._names_stored_as:
            self._names_stored_as[metric] = self.names_for(metric.__eq__)
        return self._names_stored_as[metric]

    def _has_when_healthy(self, metric: str) -> bool:
        """Even if it is switched off or dropped. A fault may add series to the list, but takes none off it."""
        return any(metric in self.gathered(self.targets(_HEALTHY), name) for name in self.names_stored_as(metric))

    def feed(self) -> Feed:
        if reason := self.unscraped or self.profile.why_stopped:
            return Feed(self.profile.name, None, reason)
        collection = self.profile.reading_age
        basis = f"collected every {spoken(collection)}, " if collection else ""
        basis += "pushed" if self.profile.pushed else "scraped"
        basis += f" every {spoken(self.interval)}{'' if self.interval_is_stated else ' (assumed)'}"
        missed = [scrapes[0].cause for scrapes in self.scrapes.values() if all(each.outage for each in scrapes)]
        nodes = len(self.instances)
        shortfall = f"only {nodes - len(missed)} of {nodes} nodes: {missed[0]}" if missed else ""
        return Feed(self.profile.name, collection + self.interval, basis, not self.interval_is_stated, shortfall)

    def polled(self, instance: Component, state: FleetState, times: Floats) -> Floats:
        """When the exporter took the readings that it serves at these times."""
        collection, poll = self.profile.collection_interval, state.phase.of_exporter(self.profile.name).poll
        held = state.held(instance, times)
        return (held - poll + _ROUNDING) // collection * collection + poll if collection else held

    def targets(self, state: FleetState) -> Targets:
        if (key := state.series_key) not in self._targets_by_state:
            self._targets_by_state[key] = tuple(self._each_target(state))
        return self._targets_by_state[key]

    def _gather(self, targets: Targets, name: str) -> dict[str, tuple[list["Stream"], str]]:
        """By the name that is stored: the streams that are collected, and why any are not."""
        served: dict[str, list[Stream]] = {}
        reasons = {}
        for stream in (stream for target in targets for stream in target.streams_of(name)):
            own = served.setdefault(metric := stream.metric, [])
            if stream.series.uncollected:
                reasons[metric] = stream.series.uncollected
            else:
                own.append(stream)
        return {metric: (own, reasons.get(metric, "")) for metric, own in served.items()}

    def _each_target(self, state: FleetState) -> Iterator["ScrapeTarget"]:
        has_successors = not self._quantities.isdisjoint(NUMBERED_BY)
        for instance, scrapes in self.scrapes.items():
            successors = state.successors_on(instance.node) if has_successors else frozenset()
            for scrape, pod in product(scrapes, (0, *state.successors(instance, "pod_number"))):
                key = scrape, pod, self.profile.series_key(instance, state), successors
                if key not in self._targets:
                    labels = of_the_next_pod(scrape.labels, self.profile, instance, self.fleet, pod) if pod else None
                    own = replace(scrape, labels=labels) if labels else scrape
                    self._targets[key] = ScrapeTarget(self, instance, own, state, pod)
                yield self._targets[key].under(state.tenant)

    def forget(self, is_read: Callable[[str], bool]) -> None:
        """All series but those that rules read on the healthy fleet. They are made again if they are needed."""
        usual, read = set(self.targets(_HEALTHY)), set(self.names_for(is_read))
        for target in self._targets.values():
            target.forget(but=read if target in usual else ())
        self._targets = {key: target for key, target in self._targets.items() if target in usual}
        self._targets_by_state.clear()
        self.gathered.cache_clear()

    def is_a_pod(self, instance: Component) -> bool:
        """Whether its labels show that it is one, and so change when it is replaced."""
        every = (scrape.labels for scrape in self.scrapes[instance])
        return all(of_the_next_pod(labels, self.profile, instance, self.fleet) != labels for labels in every)

    def may_show(self, aspects: set[Aspect]) -> bool:
        """If not, `touched_by` gives nothing."""
        quantities = self._quantities
        return any(part.kind == "exporter" or (part.kind, name) in quantities for part, name in aspects)

    def nodes_struck(self, aspects: set[Aspect]) -> set[str] | None:
        """The only nodes whose own instances can show these aspects. None if any can."""
        is_shared = any(not part.node and (part.kind, quantity) in self._quantities for part, quantity in aspects)
        return None if is_shared else {part.node for part, _ in aspects}

    def touched_by(
        self, state: FleetState, aspects: set[Aspect], wanted: Callable[[str], bool] = bool
    ) -> Iterator["Stream"]:
        """The streams of the wanted metrics that these aspects can change. Few of the others are even made."""
        if not self.may_show(aspects):
            return
        by_node: dict[str, set[Quantity]] = {}
        for part, quantity in aspects:
            by_node.setdefault(part.node, set()).add((part.kind, quantity))
        shared, anywhere = by_node.get("", set()), set().union(*by_node.values())
        names, struck = self.names_for(wanted), self.nodes_struck(aspects)
        reading = cache(
            lambda near: [name for name in names if not near.isdisjoint(self.profile.metrics.get(name, ()))]
        )
        for target in self.targets(state):
            if (node := target.instance.node) and struck is not None and node not in struck:
                continue
            if not aspects.isdisjoint(target.gates):
                streams = [stream for name in names for stream in target.streams_of(name)]
            elif near := by_node.get(node, shared) | shared if node else anywhere:
                candidates = (each for name in reading(frozenset(near)) for each in target.streams_near(name, by_node))
                streams = [stream for stream in candidates if not aspects.isdisjoint(stream.series.inputs)]
                streams += target.streams_of(_SAMPLE_COUNT) if _SAMPLE_COUNT in names and near & self._shown else ()
            else:
                continue
            yield from (stream for stream in streams if wanted(stream.metric))


class ScrapeTarget:
    """One instance of an exporter. A metric's series are made when they are first asked for.

    Its `gates` are the aspects that bear on all of them. Each `pod` that the exporter runs as is a target of its own.
    """

    def __init__(self, job: Job, instance: Component, scrape: Scrape, state: FleetState, pod: int = 0) -> None:
        self.job = job
        self.pod = pod
        self.instance = instance
        self._state = state
        self.scrape = scrape
        has_own_timestamps = job.profile.description.timestamps == "own" and scrape.config.honor_timestamps
        self.timing = scrape.interval, has_own_timestamps, scrape.config.tracks_staleness, scrape.outage
        needs = ("exporter.running", "exporter.discovered", "not exporter.flooded", *job.profile.description.needs)
        self._needs = [parse_term(text, "node").about(instance, instance, job.fleet) for text in needs]
        self.gates = [(instance, "updating"), *(aspect for probe in self._needs for aspect in probe.inputs)]
        self.gates += [(instance, "pod_number"), (instance, "missed_scrapes")]
        self._streams: dict[str, list[Stream]] = {}
        self._by_node: dict[tuple[str, str], list[Stream]] = {}
        self._tenant, self._usual = "", self
        self._by_tenant = {"": self}

    def under(self, tenant: str) -> "ScrapeTarget":
        """The same target if the work had another owner."""
        if tenant not in self._by_tenant:
            other = self._by_tenant[tenant] = copy(self)
            other._tenant, other._streams, other._by_node = tenant, {}, {}
        return self._by_tenant[tenant]

    def forget(self, but: Collection[str]) -> None:
        """A target and its streams hold each other, so to drop a target would free nothing until a collection."""
        kept = {name: streams for name, streams in self._streams.items() if name in but}
        for target in self._by_tenant.values():
            target._streams, target._by_node = {}, {}
        self._streams, self._by_tenant = kept, {"": self}

    @property
    def streams(self) -> list["Stream"]:
        return [stream for name in self.job.stored_names for stream in self.streams_of(name)]

    def streams_of(self, name: str) -> list["Stream"]:
        """By the name that the exporter gives them."""
        if name not in self._streams:
            self._streams[name] = self._shared_with_the_usual(name) if self._tenant else self._made(name)
        return self._streams[name]

    def _made(self, name: str) -> list["Stream"]:
        profile, fleet = self.job.profile, self.job.fleet
        served = profile.series(self.instance, fleet, self._state, name) if name in profile.metrics else ()
        streams = self._all_scraped(served)
        if name in _WHILE_UP_AND_DOWN or name == _SAMPLE_COUNT:
            streams.append(self._stored(self._about_the_scrape(name), about_the_scrape=True))
        return streams

    def _shared_with_the_usual(self, name: str) -> list["Stream"]:
        """A tenant changes only labels, and those of few series. Through them it can change how many are stored."""
        usual = self._usual.streams_of(name)
        if name == _SAMPLE_COUNT:
            return self._made(name)
        if not any(value in TENANTS for stream in usual for value in stream.scraped.values()):
            return usual
        pairs = list(zip(self._made(name), usual, strict=True))
        for own, other in pairs:
            own.series.sample, own.series.inputs = other.series.sample, other.series.inputs
        return [other if own.scraped == other.scraped else own for own, other in pairs]

    def streams_near(self, name: str, changed: Mapping[str, set[Quantity]]) -> list["Stream"]:
        """At least those that these quantities of these nodes can change. One exporter may serve a whole fleet."""
        job, profile = self.job, self.job.profile
        is_shared = not changed.get("", set()).isdisjoint(profile.metrics[name])
        if self.instance.node or is_shared or job.may_merge_series or not profile.splits_by_node(name):
            return self.streams_of(name)
        nodes = sorted(filter(None, changed), key=job.fleet.number_of)
        for node in (node for node in nodes if (name, node) not in self._by_node):
            served = profile.series_about(node, self.instance, job.fleet, self._state, name)
            self._by_node[name, node] = self._all_scraped(served)
        return [stream for node in nodes for stream in self._by_node[name, node]]

    def answers(self, state: FleetState, times: Floats) -> Flags:
        answers = self._is_the_pod(state, times) & ~self._times_out(state, times)
        for probe in self._needs:
            if any(state.is_changed(*aspect) for aspect in probe.inputs):
                answers &= probe.holds(state, times)
        return answers

    def _is_the_pod(self, state: FleetState, times: Floats) -> Flags:
        if not state.is_changed(self.instance, "pod_number"):
            return np.full(len(times), not self.pod)
        return np.asarray(state.read(self.instance, "pod_number", times) == self.pod)

    def _is_flooded(self, state: FleetState, times: Floats) -> Flags:
        if not state.is_changed(self.instance, "flooded"):
            return np.zeros(len(times), dtype=bool)
        return np.asarray(state.read(self.instance, "flooded", times) > 0)

    @property
    def _sample_limit(self) -> int:
        return next((limit.value for limit in self.scrape.config.limits if limit.key == "sample_limit"), 0)

    def _times_out(self, state: FleetState, times: Floats) -> Flags:
        missed = self._is_flooded(state, times) & (not self._sample_limit)
        for event, _ in state.events(self.instance, "missed_scrapes"):
            missed |= (times >= event.at) & (times < event.at + self.scrape.interval)
        return missed

    def _about_the_scrape(self, name: str) -> Series:
        labels = {"__name__": name, **self.scrape.labels}
        uncollected = self.scrape.cause if self.scrape.outage == "unscraped" else self.job.profile.why_stopped
        if self.job.has_no_up:
            uncollected = f"{self.job.profile.name} is pushed by OpenTelemetry, and so has no `{name}`"
        if name == _SAMPLE_COUNT:
            return Series(labels, self._count, uncollected=uncollected)
        timed_out = 0 if name == "up" else self.scrape.config.timeout
        sample = partial(self._either, *_WHILE_UP_AND_DOWN[name], timed_out)
        return Series(labels, sample, uncollected=uncollected, formula=name)

    def _either(
        self, up: float, down: float, timed_out: float, state: FleetState, times: Floats
    ) -> tuple[Floats, Flags]:
        is_up = self.answers(state, times) & (self.scrape.outage != "down")
        values = np.where(self._times_out(state, times), timed_out, np.where(is_up, up, down))
        return values, (state.read(self.instance, "discovered", times) > 0) & self._is_the_pod(state, times)

    def _count(self, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        up, discovered = self._either(1.0, 0.0, 0.0, state, times)
        polled = self.job.polled(self.instance, state, times)
        served = (each.series for each in self.streams if not (each.about_the_scrape or each.series.uncollected))
        count = up * sum(series.sample(state, polled)[1].astype(int) for series in served)
        # Prometheus counts every sample of a scrape that it refuses for its size.
        refused = self._is_flooded(state, times) & bool(self._sample_limit)
        return np.where(refused, self._sample_limit + _FLOOD, count), discovered

    def _all_scraped(self, served: Iterable[Series]) -> list["Stream"]:
        if self._state.successors_on(self.instance.node):
            served = (each for series in served for each in with_successors(series, self.job.fleet, self._state))
        return list(map(self._scraped, served))

    def _scraped(self, series: Series) -> "Stream":
        scrape, name = self.scrape, series.labels["__name__"]
        if tenant := self._tenant:
            series.labels = {label: tenant if value in TENANTS else value for label, value in series.labels.items()}
        series.labels = scrape.with_target_labels(series.labels, self.job.profile.stored_name(name))
        series.uncollected = scrape.cause or series.uncollected or scrape.left_out.get(name, "")
        return self._stored(series)

    def _stored(self, series: Series, about_the_scrape: bool = False) -> "Stream":
        stream = Stream(series, self, series.labels, about_the_scrape)
        if self.scrape.config.metric_relabels and not about_the_scrape:
            stream.relabel(self.scrape.config.metric_relabels)
        if remote_write := self.job.remote_write:
            series.labels = {**remote_write.external_labels, **series.labels}
            stream.relabel(remote_write.relabels)
        return stream


@lru_cache(maxsize=128)  # a target's series are sampled together
def _scrapes_of(
    target: ScrapeTarget, state: FleetState, start: float, end: float
) -> tuple[ExporterPhase, Floats, Floats, Flags]:
    """Its phase, when it is scraped, when it took the readings that it then serves, and whether it answers."""
    phase = state.phase.of_exporter(target.job.profile.name)
    times = grid(start, end, target.scrape.interval, phase.scrape)
    return phase, times, target.job.polled(target.instance, state, times), target.answers(state, times)


def relabellings(labels: Mapping[str, str], rules: Iterable[Relabel]) -> Iterator[Relabelling]:
    """Each change that the rules make to one of these labels, in order."""
    current = dict(labels)
    for rule in rules:
        before, current = current, rule.apply(current) or current
        changed = (name for name in labels if before.get(name) != current.get(name))
        yield from (Relabelling(name, labels[name], str(rule.place)) for name in changed)


@dataclass(eq=False, slots=True)
class Stream:
    """A series, and the scrape that carries it. `scraped` are its labels before metric relabelling."""

    series: Series
    target: ScrapeTarget
    scraped: Mapping[str, str]
    about_the_scrape: bool = False
    dropped_at: Place | None = None
    _usual: int | None = field(default=None, init=False)
    _wobbles: tuple[float, ...] | None = field(default=None, init=False)

    @property
    def job(self) -> Job:
        return self.target.job

    @property
    def about(self) -> Component:
        return self.series.about or self.target.instance

    @property
    def interval(self) -> float:
        return self.target.scrape.interval

    @property
    def period(self) -> float:
        """How often the reading in it is taken, if not at each scrape."""
        return max(self.series.period, self.job.profile.collection_interval)

    @property
    def metric(self) -> str:
        return self.series.labels["__name__"]

    def relabel(self, rules: Iterable[Relabel]) -> None:
        result = relabel(self.series.labels, rules)
        if isinstance(result, dict) and "__name__" in result:
            self.series.labels = result
        elif not self.series.uncollected:
            self.dropped_at = result if isinstance(result, Place) else None
            where = f" at {self.dropped_at}" if self.dropped_at else ""
            self.series.uncollected = f"{self.metric} is dropped by relabelling{where}"

    def merged_at(self, twin: "Stream") -> str:
        """The place of the relabelling that took away the last difference between the two."""
        config, remote_write = self.target.scrape.config, self.job.remote_write
        rules = [*config.metric_relabels, *(remote_write.relabels if remote_write else ())]
        lost = [each.place for each in relabellings(self.scraped, rules) if each.was != twin.scraped.get(each.label)]
        # Targets differ in `instance` unless something sets it.
        places = lost or [str(rule.place) for rule in config.relabels if rule.target == "instance"]
        return places[-1] if places else str(config.place)

    @property
    def usual_likeness(self) -> Hashable:
        """The same while nothing bears on it, as a number, which is cheaper to keep and to compare."""
        if self._usual is None:
            numbers = self.job.likenesses
            self._usual = numbers.setdefault((self.metric, self.likeness(_HEALTHY)), len(numbers))
        return self.target.job, self._usual

    def likeness(self, state: FleetState) -> Hashable:
        """Streams with the same likeness have the same samples in that state."""
        series, target = self.series, self.target
        if series.formula is None or (course := state.course_of(series.inputs)) is None:
            return self
        if self._wobbles is None:
            self._wobbles = wobbles(series.inputs)
        scope = target.job if state.is_usual(target.gates) else target
        return scope, target.timing, target.pod, series.formula, len(series.inputs), self._wobbles, course

    def sample(self, state: FleetState, start: float, end: float) -> Samples:
        labels, (phase, times, polled, answers) = self.series.labels, _scrapes_of(self.target, state, start, end)
        lag = SCRAPE_LEAD if phase.stamped_exactly else 0
        if self.about_the_scrape:
            return Samples(labels, times + lag, *self.series.sample(state, times))
        values, present = self.series.sample(state, polled)
        present = present & answers
        _, has_own_timestamps, tracks_staleness, _ = self.target.timing
        if not has_own_timestamps:
            # Only a scraper marks a series stale.
            return Samples(labels, times + lag, values, present, lingers=self.job.has_no_up)
        _, first = np.unique(polled, return_index=True)
        # A stored sample shows from its timestamp on, so the wait for the scrape has to be put into that. Not so where
        # the exporter stops, as the age of its last sample is then what shows the fault.
        stamps = times if phase.stamped_exactly and not state.is_changed(self.target.instance, "updating") else polled
        return Samples(labels, stamps[first] + lag, values[first], present[first], lingers=not tracks_staleness)
