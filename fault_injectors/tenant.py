"""The tenant's own doing, which looks much like a fault of the cluster."""

from pagedrill.api import Change, Cluster, Fault, FaultKind, injector, job_dies, keeps_restarting

QUOTA_QUEUE = FaultKind(
    "quota_queue",
    title="queue from a quota",
    domain="Tenant",
    edition=1,
    changes="60 jobs pending, with every node in service",
    metric_words=[("slurm|kueue|schedul|runai|volcano", "pending|unschedulable"), "(resource|cluster|gpu) ?quota"],
)


@injector("jobs queue up because a tenant has used its whole quota", kind=QUOTA_QUEUE)
def exhaust_quota(cluster: Cluster) -> Fault:
    """The queue is as long as when a node is out of service, but every node is in service."""
    scheduler = cluster.part("scheduler")
    effects = [Change(scheduler, "pending", 60), Change(scheduler, "quota_used", 1)]
    return Fault(QUOTA_QUEUE.id, "a queue behind a tenant's quota", scheduler, effects)


TENANT_CRASHLOOP = FaultKind(
    "tenant_crashloop",
    title="crashing tenant job",
    domain="Tenant",
    edition=1,
    changes="CrashLoopBackOff and restarts; the job is dead",
    metric_words=[
        "(pods?|jobs?) crash|container status (waiting|ready|running|last terminated reason|terminated reason)",
        "(?<!node )jobs? (status )?failed|queue failed",
    ],
)


@injector("a tenant's pods keep crashing", kind=TENANT_CRASHLOOP)
def crash_tenant(cluster: Cluster) -> Fault:
    job = cluster.part("job")
    effects = [
        Change(job, "crashing", 1),
        *keeps_restarting(job, "restarting"),
        *job_dies(cluster.fleet, cluster.node()),
    ]
    return Fault(TENANT_CRASHLOOP.id, f"the crashing of {job}", job, effects)
