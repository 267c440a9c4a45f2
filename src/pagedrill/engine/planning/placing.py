"""A scenario's fault runs at every place and size. Its steps are planned again for each, so any injector is swept."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from pagedrill.api import Cluster, Component, Fault, NotApplicable
from pagedrill.engine.planning.node_scope import split_by
from pagedrill.engine.planning.planner import Planner
from pagedrill.model.run.plan import Company, FaultRun, Plan
from pagedrill.model.run.trial import PlaceClass, Trial, spans_of

Runs = dict[int | None, Sequence[FaultRun]]
PlanOn = Callable[[Cluster], Planner]

_BY_THEIR_NODES = ("node", "rack", "job", "switch")


def everywhere(usual: Planner, plan_on: PlanOn) -> Runs:
    """As `Plan.runs`. The usual place comes first, and is the only one on a target that runs in real time."""
    if usual.subject.abilities.real_time:
        return usual.plan.runs
    swept: dict[int | None, list[FaultRun]] = {repaired: [] for repaired in usual.plan.runs}
    places: list[tuple[PlaceClass | None, Component | None]] = [*_places(usual)]
    aimed_at, anywhere = usual.cluster.left_open.aimed_at, usual.cluster.left_open.anywhere
    for own_class, place in places or [(None, None)]:
        # A fault that was aimed stays where it is while the others move, so it is not tried in their classes.
        place_class = None if aimed_at and anywhere else own_class
        cluster = usual.cluster.at(place) if place else usual.cluster
        for repaired, runs in _runs_on(cluster, plan_on).items():
            for number, run in enumerate(runs):
                company = None
                if place and repaired is None and len(run.faults) == 1 and not aimed_at:
                    same = partial(_moved, cluster, plan_on, number)
                    company = Company(place, same, usual.controls.faults_at)
                swept[repaired].append(replace(run, trial=Trial(place_class), company=company))
        known = [[fault.effects for fault in run.faults] for run in swept.get(None, ())]
        variants = [replace(cluster, variant=variant) for variant in range(1, cluster.left_open.variants)]
        for variant in (*variants, *(replace(cluster, size=size) for size in _sizes(usual))):
            for run in _runs_on(variant, plan_on).get(None, ()):
                if (effects := [fault.effects for fault in run.faults]) not in known:
                    known.append(effects)
                    swept[None].append(replace(run, trial=Trial(place_class, "variant")))
    return dict(swept)


def only_as_written(plan: Plan) -> Runs:
    """At the usual place and size, and with no sweep."""
    return {
        repaired: [replace(run, expectations=replace(run.expectations, at_a_glance=True)) for run in runs]
        for repaired, runs in plan.runs.items()
    }


def _sizes(usual: Planner) -> Sequence[float]:
    """With two thresholds in one scenario, no size is in the unit of both."""
    if len(thresholds := usual.cluster.left_open.thresholds) != 1:
        return ()
    faults = [fault for run in usual.plan.runs.get(None, ()) for fault in run.faults]
    return usual.subject.target.sizes_to_try(faults, *thresholds)


def _places(usual: Planner) -> Iterator[tuple[PlaceClass, Component]]:
    """One component of each class, for each kind that the steps leave open and that the faults strike."""
    cluster = usual.cluster
    struck = {effect.component for run in usual.plan.every_run for fault in run.faults for effect in fault.effects}
    kinds = sorted(cluster.left_open.kinds.intersection(part.kind for part in struck).difference(_BY_THEIR_NODES))
    if not kinds and "node" in cluster.left_open.kinds and any(part.node for part in struck):
        kinds = ["node"]
    for kind in kinds:
        clauses = [clause for fault in usual.plan.faults for clause in usual.subject.contract.mentioning(fault)]
        classes = list(split_by(clauses, usual.subject.target.place_classes(kind), cluster.fleet))
        here = cluster
        if cluster.left_open.aimed_at and not cluster.left_open.anywhere:
            classes, here = _among(classes, cluster), usual.last_struck or cluster
        default = _usual_part(kind, here)
        places = [(each, _member(each, default, cluster)) for each in classes]
        yield from sorted(places, key=lambda pair: pair[1] != default)


def _usual_part(kind: str, cluster: Cluster) -> Component:
    if kind == "node":
        return cluster.node()
    return cluster.part(kind) if cluster.parts(kind) else cluster.fleet.parts(kind)[0]


def _among(classes: Sequence[PlaceClass], cluster: Cluster) -> list[PlaceClass]:
    """What is left of each class on the nodes that the steps are aimed at."""
    nodes, numbers = cluster.fleet.parts("node"), set(map(cluster.fleet.number_of, cluster.left_open.aimed_at))
    left = [
        replace(
            each, nodes=spans_of((n for s in each.nodes for n in range(s.first, s.last + 1) if n in numbers), nodes)
        )
        for each in classes
    ]
    return [each for each, whole in zip(left, classes, strict=True) if each.nodes or not whole.nodes]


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
