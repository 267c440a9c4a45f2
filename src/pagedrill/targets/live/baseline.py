"""Is the cluster healthy enough for a fault to mean anything? Nothing is injected until it is."""

from collections.abc import Iterator

from pagedrill.canary.control_protocol import layout_of
from pagedrill.canary.exposition import instance_name
from pagedrill.clients.prometheus_api import PrometheusApi
from pagedrill.model.durations import LOOKBACK
from pagedrill.model.errors import NotSteady
from pagedrill.targets.live.history.alert_history import AlertHistory
from pagedrill.targets.live.inject.active_fault import ActiveFault
from pagedrill.targets.live.observe.identifiers import as_text
from pagedrill.targets.live.observe.samples import job_selector
from pagedrill.targets.live.observer import RunState


def reasons_to_wait(run: RunState) -> Iterator[str]:
    """Each thing that is wrong already, and would blur what the run's faults cause."""
    if on_canary := [active for active in run.faults if active.on_canary]:
        yield from _of_the_canary(run, on_canary)
    for active in run.faults:
        if active.real_node and run.stack.prometheus:
            yield from _of_a_real_node(run.stack.prometheus, active)
    # In the lab nothing came before, so whatever fires there always will.
    if not run.stack.lab:
        yield from _left_open(run)


def _of_the_canary(run: RunState, shown: list[ActiveFault]) -> Iterator[str]:
    stack, live_site, status = run.stack, run.live_site, run.observer.canary
    assert status
    if status.layout != layout_of(live_site.jobs):
        raise NotSteady("The canary was started on other exporters or nodes than the site file has now; restart it.")
    for active in shown:
        # Relabelling may leave a target with only the address at which it is scraped.
        active.identifiers.places.update(status.exporters[name].address for name in active.witness.exporters)
    needed = {name for active in shown for name in active.witness.exporters}
    everything = stack.lab or any(not active.fault.effects for active in shown)
    for job in (job for job in live_site.jobs if not job.unscraped):
        instances = [instance for instance in job.instances if everything or instance_name(instance) in needed]
        for instance in instances:
            idle = status.exporters[instance_name(instance)].unscraped_for
            if idle is None or idle > max(LOOKBACK, 2 * job.interval):
                yield f"nothing scrapes the canary's {job.profile.name} exporter for {instance.facts['host']}"
        if instances and stack.prometheus:
            targets = stack.prometheus.query(job_selector(job, "up"))
            up = {target.labels.get("instance") for target in targets if target.samples[-1][1]}
            for instance in instances:
                if (label := job.job_scrapes.labels(instance)["instance"]) not in up:
                    yield f'Prometheus has no up{{job="{job.profile.job}",instance="{label}"}} that reads 1'


def _of_a_real_node(api: PrometheusApi, active: ActiveFault) -> Iterator[str]:
    """Also learn the addresses under which the monitoring knows it."""
    identifiers = active.identifiers
    jobs = {each.job for each in active.expected if not each.uncollected}
    every = {job: api.query(job_selector(job, "up")) for job in jobs}
    found = {job: [t for t in every[job] if identifiers.names_place(as_text(t.labels))] for job in jobs}
    for job, targets in found.items():
        if any(not target.samples[-1][1] for target in targets):
            yield f"the {job.profile.name} exporter on {active.real_node} is down already"
        if job.profile.description.runs != "cluster":
            identifiers.places.update(filter(None, (target.labels.get("instance") for target in targets)))
    identifiers.knows_its_addresses = any(found.values())
    for job, targets in found.items():
        if not targets and active.fault.subject and active.fault.subject.name == job.profile.name:
            yield f"no target of the job '{job.profile.job}' names {active.real_node} or one of its aliases"


def _left_open(run: RunState) -> Iterator[str]:
    """An alert or an incident about the same thing would swallow the drill's own."""
    alert_history, episodes = AlertHistory(run), run.observer.episodes.all
    open_pages = [n for n in alert_history.notices if n.heard.notice.is_open and n.heard.audiences[0].channel == "page"]
    open_episodes = [(each, f"{each.name} is already active") for each in episodes if not each.ended]
    for linked in open_pages:
        why = f"the incident {linked.heard.notice.id} in '{linked.heard.receiver}' is still open"
        open_episodes += [(episode, why) for _, episode in linked.about]
        about_the_canary = any(episode in alert_history.blames for _, episode in linked.about)
        if about_the_canary and any(active.fault.is_a_baseline for active in run.faults):
            yield f"{why} for the canary"
    for episode, why in open_episodes:
        for active in run.faults:
            if alert_history.attribution.would_swallow(episode, active):
                yield f"{why} for {active.fault.subject}"
