"""Faults of the telemetry itself."""

from pagedrill.api import Change, Cluster, Fault, injector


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
