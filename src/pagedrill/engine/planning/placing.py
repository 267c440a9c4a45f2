"""A scenario's fault runs at every place and size. Its steps are planned again for each, so any injector is swept."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from pagedrill.api import Cluster, Component, Fault, NotApplicable
from pagedrill.engine.planning.planner import Planner
from pagedrill.model.run.plan import Company, FaultRun
from pagedrill.model.run.trial import PlaceClass, Trial

Runs = dict[int | None, Sequence[FaultRun]]
PlanOn = Callable[[Cluster], Planner]

_BY_THEIR_NODES = ("node", "rack", "job", "switch")


def everywhere(usual: Planner, plan_on: PlanOn) -> Runs:
    """As `Plan.runs`. The usual place comes first, and is the only one on a target that runs in real time."""
    if usual.subject.abilities.real_time:
        return usual.plan.runs
    swept: dict[int | None, list[FaultRun]] = {repaired: [] for repaired in usual.plan.runs}
    places: list[tuple[PlaceClass | None, Component | None]] = [*_places(usual)]
    for place_class, place in places or [(None, None)]:
        cluster = usual.cluster.at(place) if place else usual.cluster
        for repaired, runs in _runs_on(cluster, plan_on).items():
            for number, run in enumerate(runs):
                company = None
                if place and repaired is None and len(run.faults) == 1:
                    same = partial(_moved, cluster, plan_on, number)
                    company = Company(place, same, usual.controls.faults_at)
                swept[repaired].append(replace(run, trial=Trial(place_class), company=company))
        known = [[fault.effects for fault in run.faults] for run in swept.get(None, ())]
        for variant in range(1, cluster.left_open.variants):
            for run in _runs_on(replace(cluster, variant=variant), plan_on).get(None, ()):
                if (effects := [fault.effects for fault in run.faults]) not in known:
                    known.append(effects)
                    swept[None].append(replace(run, trial=Trial(place_class, "variant")))
    return dict(swept)


def _places(usual: Planner) -> Iterator[tuple[PlaceClass, Component]]:
    """One component of each class, for each kind that the steps leave open and that the faults strike."""
    cluster = usual.cluster
    struck = {effect.component for run in usual.plan.every_run for fault in run.faults for effect in fault.effects}
    kinds = sorted(cluster.left_open.kinds.intersection(part.kind for part in struck).difference(_BY_THEIR_NODES))
    if not kinds and "node" in cluster.left_open.kinds and any(part.node for part in struck):
        kinds = ["node"]
    for kind in kinds:
        default = cluster.node() if kind == "node" else cluster.part(kind)
        classes = usual.subject.target.place_classes(kind)
        places = [(each, _member(each, default, cluster)) for each in classes]
        yield from sorted(places, key=lambda pair: pair[1] != default)


def _member(place_class: PlaceClass, default: Component, cluster: Cluster) -> Component:
    """As near to the usual place as the class has one."""
    node = default.node
    if node and not any(span.first <= cluster.fleet.number_of(node) <= span.last for span in place_class.nodes):
        node = place_class.nodes[0].first_name
    parts = [part for part in cluster.fleet.parts(default.kind, node) if part.name in (place_class.names or ("",))]
    return next((part for part in parts if part.name == default.name), parts[0])


def _runs_on(cluster: Cluster, plan_on: PlanOn) -> Runs:
    try:
        return plan_on(cluster).plan.runs
    except NotApplicable:
        return {}


def _moved(cluster: Cluster, plan_on: PlanOn, number: int, place: Component) -> Fault | None:
    runs = _runs_on(cluster.at(place), plan_on).get(None, ())
    return runs[number].faults[0] if number < len(runs) else None
