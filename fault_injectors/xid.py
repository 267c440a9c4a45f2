"""XIDs alone: the GPU raises the code, and nothing else about it changes."""

from pagedrill.api import Cluster, Event, Fault, NotApplicable, injector, job_dies

# Raised by the tenant's own program, not by the hardware.
APPLICATION_XIDS = (13, 31, 43, 45)


def _tenants_codes(cluster: Cluster) -> list[int]:
    return [code for code in APPLICATION_XIDS if code not in cluster.fatal_xids]


@injector("a GPU reports XID {code:d}", "GPU {gpu:d} on a node reports XID {code:d}")
def report_xid(cluster: Cluster, code: int = 79, gpu: int | None = None) -> Fault:
    device = cluster.gpu(gpu)
    kind = "app_xid" if code in _tenants_codes(cluster) else "gpu_xid"
    return Fault(kind, f"XID {code} on {device}", device, [Event(device, "xid", code)])


@injector("a GPU reports each fatal XID in turn")
def report_each_fatal_xid(cluster: Cluster) -> list[Fault]:
    gpu = cluster.gpu()
    return [Fault("gpu_xid", f"XID {code} on {gpu}", gpu, [Event(gpu, "xid", code)]) for code in cluster.fatal_xids]


@injector("a GPU reports a fatal XID, which a harmless one overwrites seconds later")
def overwrite_xid(cluster: Cluster) -> Fault:
    """XID 45 follows many others. The gauge keeps only the last code, so the first shows for a single poll."""
    gpu, code = cluster.gpu(), cluster.fatal_xids[0]
    events = [Event(gpu, "xid", code), Event(gpu, "xid", 45, at=5)]
    return Fault("gpu_xid", f"XID {code}, then XID 45, on {gpu}", gpu, events)


@injector("a tenant's program crashes with each application XID in turn")
def crash_with_each_application_xid(cluster: Cluster) -> list[Fault]:
    """The job dies with them."""
    gpu, death = cluster.gpu(), job_dies(cluster.fleet, cluster.node(), at=30)
    if not (codes := _tenants_codes(cluster)):
        raise NotApplicable("The contract counts every application XID as fatal.")
    return [Fault("app_xid", f"XID {code} on {gpu}", gpu, [Event(gpu, "xid", code)], symptoms=death) for code in codes]
