"""The tenant's own doing, which looks much like a fault of the cluster."""

from pagedrill.api import Change, Cluster, Fault, injector, job_dies


@injector("jobs queue up because a tenant has used its whole quota")
def exhaust_quota(cluster: Cluster) -> Fault:
    """The queue is as long as when a node is out of service, but every node is in service."""
    scheduler = cluster.part("scheduler")
    effects = [Change(scheduler, "pending", 60), Change(scheduler, "quota_used", 1)]
    return Fault("quota_queue", "a queue behind a tenant's quota", scheduler, effects)


@injector("a tenant's pods keep crashing")
def crash_tenant(cluster: Cluster) -> Fault:
    job = cluster.part("job")
    effects = [Change(job, "crashing", 1), *job_dies(cluster.fleet, cluster.node())]
    return Fault("tenant_crashloop", f"the crashing of {job}", job, effects)
