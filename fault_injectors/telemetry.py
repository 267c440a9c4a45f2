"""Faults of the telemetry itself."""

from pagedrill.api import Change, Cluster, Effect, Event, Fault, NotApplicable, injector, job_stalls, node_goes_silent


def _killed(cluster: Cluster, name: str) -> Fault:
    """The target stays in service discovery, so `up` goes to 0 and its series go stale."""
    exporter = cluster.exporter(name)
    return Fault("exporter_killed", f"the death of {exporter}", exporter, [Change(exporter, "running", to=0)])


@injector("the GPU exporter on a node is killed")
def kill_gpu_exporter(cluster: Cluster) -> Fault:
    return _killed(cluster, "dcgm")


@injector("the host exporter on a node is killed")
def kill_host_exporter(cluster: Cluster) -> Fault:
    return _killed(cluster, "node")


@injector("the fabric exporter is killed")
def kill_fabric_exporter(cluster: Cluster) -> Fault:
    return _killed(cluster, "ufm")


@injector("each of the other exporters is killed in turn")
def kill_other_exporters(cluster: Cluster) -> list[Fault]:
    """Except those that carry only the customer's own scores."""
    names = [exporter.name for exporter in cluster.exporters_of_the_node() if not exporter.facts["customers"]]
    if not (others := [name for name in names if name not in ("dcgm", "node", "ufm")]):
        raise NotApplicable("The site lists no other exporter.")
    return [_killed(cluster, name) for name in others]


@injector('the "{name}" exporter is killed')
def kill_named_exporter(cluster: Cluster, name: str = "") -> Fault:
    return _killed(cluster, name)


@injector("the GPU exporter on a node drops out of service discovery")
def lose_gpu_exporter(cluster: Cluster) -> Fault:
    """`up` does not go to 0: it goes away with the rest."""
    exporter = cluster.exporter("dcgm")
    return Fault("exporter_vanished", f"the vanishing of {exporter}", exporter, [Change(exporter, "discovered", 0)])


def _frozen(cluster: Cluster, name: str) -> Fault:
    exporter = cluster.exporter(name)
    return Fault("exporter_frozen", f"the freezing of {exporter}", exporter, [Change(exporter, "updating", 0)])


@injector("the GPU exporter on a node keeps serving its last readings")
def freeze_gpu_exporter(cluster: Cluster) -> Fault:
    return _frozen(cluster, "dcgm")


@injector("the fabric exporter stops collecting")
def freeze_fabric_exporter(cluster: Cluster) -> Fault:
    """It stamps its own samples, so they age, and vanish five minutes later."""
    return _frozen(cluster, "ufm")


@injector("the GPU driver on a node hangs, and its exporter serves no GPU")
def hang_gpu_driver(cluster: Cluster) -> Fault:
    """After XID 119, DCGM blanks every GPU of the node, often before the code is scraped."""
    exporter, stall = cluster.exporter("dcgm"), job_stalls(cluster.fleet, cluster.node())
    effects: list[Effect] = [
        Event(cluster.gpu(), "xid", 119),
        *(Change(gpu, "readable", 0) for gpu in cluster.parts("gpu")),
    ]
    return Fault("exporter_partial", f"{exporter} serving no GPU", exporter, effects, symptoms=stall)


@injector("the host exporter on a node loses its InfiniBand collector")
def break_collector(cluster: Cluster) -> Fault:
    exporter = cluster.exporter("node")
    return Fault("exporter_partial", f"a failed collector in {exporter}", exporter, [Change(exporter, "complete", 0)])


@injector("a node's BMC stops answering the IPMI exporter")
def lose_bmc(cluster: Cluster) -> Fault:
    exporter = cluster.exporter("ipmi")
    return Fault(
        "exporter_partial", f"{exporter} losing its BMC", exporter, [Change(cluster.node(), "bmc_reachable", 0)]
    )


@injector("a whole rack drops off the management network")
def darken_rack(cluster: Cluster) -> Fault:
    """Its nodes and their BMCs go silent, while the job runs on over the fabric."""
    rack = cluster.part("rack")
    nodes = cluster.fleet.related(rack, "node")
    effects = [effect for node in nodes for effect in (*node_goes_silent(node), Change(node, "bmc_reachable", 0))]
    return Fault("rack_dark", f"the silence of {rack}", rack, effects)


@injector("the monitoring itself dies")
def kill_monitoring(cluster: Cluster) -> Fault:
    """Nothing changes in the fleet. It is judged on the heartbeat that would stop."""
    return Fault("monitor_dead", "the death of the monitoring")
