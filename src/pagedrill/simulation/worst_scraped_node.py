"""The node that is scraped worst. Faults go on it, so that a gap in a target list cannot be missed."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from pagedrill.model.faults.fleet import Component
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.simulation.exporters.series import Series
from pagedrill.simulation.scrape import Job, ScrapeTarget


@dataclass(frozen=True)
class _View:
    """What the monitoring gets of one node: each metric with the names of its labels, and how seldom."""

    series: frozenset[tuple[str, str]]
    interval: float

    def is_as_good_as(self, other: "_View") -> bool:
        return self.series >= other.series and (self.interval <= other.interval or not other.series)


def _views(job: Job) -> dict[str, _View]:
    known: dict[Hashable, _View] = {}
    shared: dict[frozenset[tuple[str, str]], frozenset[tuple[str, str]]] = {}  # a large fleet has few that differ

    def series_of(instance: Component) -> list[Series]:
        targets = [ScrapeTarget(job, instance, scrape, FleetState(busy=True)) for scrape in job.scrapes[instance]]
        return [stream.series for target in targets for stream in target.streams if not stream.about_the_scrape]

    def values_read(instance: Component) -> set[tuple[str, str]]:
        served = job.profile.series(instance, job.fleet, FleetState(busy=True))
        return {(name, series.labels.get(name, "")) for series in served for name in job.labels_read}

    # Relabelling that reads a label which differs between nodes can single out any of them.
    each_differs = bool(job.labels_read) and values_read(job.instances[0]) != values_read(job.instances[-1])

    def view(instance: Component) -> _View:
        scrapes = job.scrapes[instance]
        alike = tuple((s.treatment, frozenset(s.labels), *map(s.labels.get, job.labels_read)) for s in scrapes)
        if (key := instance if each_differs else alike) not in known:
            stored = (each.labels for each in series_of(instance) if not each.uncollected)
            series = frozenset((labels["__name__"], label) for labels in stored for label in labels)
            known[key] = _View(shared.setdefault(series, series), max(scrape.interval for scrape in scrapes))
        return known[key]

    return {instance.node: view(instance) for instance in job.instances}


def worst_scraped_node(jobs: Sequence[Job], usual: str) -> tuple[str, list[str]]:
    """The usual node, unless another is scraped worse; and a doubt for each job in which a third is worse still."""
    views = {job: _views(job) for job in jobs if job.instances[0].node and not job.is_uniform}

    def worse_than(node: str) -> dict[Job, str]:
        worse = {
            job: [other for other, view in each.items() if not view.is_as_good_as(each[node])]
            for job, each in views.items()
        }
        return {job: min(nodes, key=lambda name: len(views[job][name].series)) for job, nodes in worse.items() if nodes}

    chosen = min([usual, *worse_than(usual).values()], key=lambda node: len(worse_than(node)))
    doubts = [
        f"The job '{job.profile.job}' scrapes less of {node} than of {chosen}, where the faults are injected "
        f"({job.scrapes[next(each for each in job.instances if each.node == node)][0].config.place}). "
        "Ask for all nodes to be scraped alike."
        for job, node in worse_than(chosen).items()
    ]
    return chosen, doubts
