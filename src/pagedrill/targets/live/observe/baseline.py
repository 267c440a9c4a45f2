"""Is the cluster healthy enough for a fault to mean anything? Nothing is injected until it is."""

from collections.abc import Iterator, Sequence

from pagedrill.canary.exposition import instance_name
from pagedrill.canary.control_protocol import layout_of
from pagedrill.model.errors import NotSteady
from pagedrill.clients.prometheus_api import PrometheusApi, Stored, selector
from pagedrill.simulation.scrape import Job
from pagedrill.targets.live.history.alert_history import Chronicle
from pagedrill.targets.live.inject.live_site import Ground
from pagedrill.targets.live.inject.identifiers import as_text
from pagedrill.targets.live.observe.observer import Observer
from pagedrill.targets.live.observe.stack import Stack
from pagedrill.targets.live.inject.active_fault import Strike

_LOOKBACK = 300


def unrest(stack: Stack, ground: Ground, observer: Observer, strikes: Sequence[Strike]) -> Iterator[str]:
    """Each reason to wait."""
    if any(strike.on_canary for strike in strikes):
        yield from _of_the_canary(stack, ground, observer, strikes)
    for strike in strikes:
        if strike.real_node and stack.prometheus:
            yield from _of_a_real_node(stack.prometheus, strike)
    # In the lab nothing came before, so whatever fires there always will.
    if not stack.insight:
        yield from _left_open(Chronicle(stack, ground, observer, strikes, observer.since), observer, strikes)


def _of_the_canary(stack: Stack, ground: Ground, observer: Observer, strikes: Sequence[Strike]) -> Iterator[str]:
    status = observer.canary
    assert status
    if status.layout != layout_of(ground.jobs):
        raise NotSteady("The canary was started on other exporters or nodes than the site file has now; restart it.")
    for strike in (strike for strike in strikes if strike.on_canary):
        # Relabelling may leave a target with only the address at which it is scraped.
        strike.marks.places.update(status.exporters[name].address for name in strike.witness.exporters)
    needed = {name for strike in strikes if strike.on_canary for name in strike.witness.exporters}
    everything = stack.insight or any(strike.on_canary and not strike.fault.effects for strike in strikes)
    for job in (job for job in ground.jobs if not job.unscraped):
        instances = [instance for instance in job.instances if everything or instance_name(instance) in needed]
        for instance in instances:
            idle = status.exporters[instance_name(instance)].unscraped_for
            if idle is None or idle > max(_LOOKBACK, 2 * job.interval):
                yield f"nothing scrapes the canary's {job.profile.name} exporter for {instance.facts['host']}"
        if instances and stack.prometheus:
            up = {target.labels.get("instance") for target in _targets(stack.prometheus, job) if target.samples[-1][1]}
            for instance in instances:
                if (label := job.discovery.labels(instance)["instance"]) not in up:
                    yield f'Prometheus has no up{{job="{job.profile.job}",instance="{label}"}} that reads 1'


def _targets(api: PrometheusApi, job: Job) -> list[Stored]:
    return api.query(selector("up", {"job": job.profile.job}))


def _of_a_real_node(api: PrometheusApi, strike: Strike) -> Iterator[str]:
    """Also learn the addresses under which the monitoring knows it."""
    marks = strike.marks
    jobs = {each.job for each in strike.expected if not each.withheld}
    found = {job: [t for t in _targets(api, job) if marks.names_place(as_text(t.labels))] for job in jobs}
    for job, targets in found.items():
        if any(not target.samples[-1][1] for target in targets):
            yield f"the {job.profile.name} exporter on {strike.real_node} is down already"
        if job.profile.description.runs != "cluster":
            marks.places.update(filter(None, (target.labels.get("instance") for target in targets)))
    marks.knows_its_addresses = any(found.values())
    struck = [job for job in jobs if strike.fault.subject and strike.fault.subject.name == job.profile.name]
    if struck and not found[struck[0]]:
        yield f"no target of the job '{struck[0].profile.job}' names {strike.real_node} or one of its aliases"


def _left_open(chronicle: Chronicle, observer: Observer, strikes: Sequence[Strike]) -> Iterator[str]:
    """An alert or an incident about the same thing would swallow the drill's own."""
    pagers = [n for n in chronicle.notices if n.heard.notice.is_open and n.heard.audiences[0].channel == "page"]
    open_spells = [(spell, f"{spell.name} is already active") for spell in observer.spells.all if not spell.ended]
    for linked in pagers:
        why = f"the incident {linked.heard.notice.id} in '{linked.heard.receiver}' is still open"
        open_spells += [(spell, why) for _, spell in linked.about]
        about_the_canary = any(spell in chronicle.blames for _, spell in linked.about)
        if about_the_canary and any(strike.fault.is_a_baseline for strike in strikes):
            yield f"{why} for the canary"
    for spell, why in open_spells:
        for strike in strikes:
            if chronicle.attribution.would_swallow(spell, strike):
                yield f"{why} for {strike.fault.subject}"
