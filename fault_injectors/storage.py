"""Storage faults."""

from pagedrill.api import LONG_AGO, Change, Cluster, Fault, injector, job_slows, job_stalls

OPERATIONS_PER_SECOND = 120


@injector("a node's scratch disk fills up", "a disk settles just {side:side} the contracted threshold of fullness")
def fill_disk(cluster: Cluster, side: str = "") -> Fault:
    mount, limit = cluster.part("mount", "/scratch"), cluster.limit("disk_used", side)
    filling = limit.approach(mount, "used", start=0.38, margin=0.005, severe=0.99)
    return limit.fault("disk_fill", f"the filling of {mount}", mount, filling)


@injector("a node's scratch disk is remounted read-only")
def remount_read_only(cluster: Cluster) -> Fault:
    """Common rules about free space ignore a read-only mount."""
    mount = cluster.part("mount", "/scratch")
    return Fault("mount_read_only", f"{mount} going read-only", mount, [Change(mount, "read_only", 1)])


@injector("an NFS mount hangs")
def hang_mount(cluster: Cluster) -> list[Fault]:
    """Its size and free space vanish. Blocked readers raise the load, and the job waits with its memory held.

    NFS 3 and NFS 4 are played in turn: they have different types, and a filter may know only one.
    """
    node = cluster.node()
    waiting = [*job_stalls(cluster.fleet, node), Change(node, "load", 40)]
    waiting += [Change(gpu, "utilisation", 0) for gpu in cluster.parts("gpu")]
    mounts = [mount for mount in cluster.parts("mount") if mount.facts["fstype"].startswith("nfs")]
    return [Fault("mount_hang", f"the hang of {m}", m, [Change(m, "hung", 1)], symptoms=waiting) for m in mounts]


@injector("a disk becomes slow", "a disk's latency settles just {side:side} the contracted threshold")
def slow_disk(cluster: Cluster, side: str = "") -> Fault:
    disk, limit = cluster.part("disk"), cluster.limit("storage_latency", side)
    margin, severe = limit.value / 10, max(limit.value * 4, 0.4)
    waiting = limit.approach(disk, "waiting", 0.001, margin, severe, scale=OPERATIONS_PER_SECOND)
    effects = [Change(disk, "operations", OPERATIONS_PER_SECOND, LONG_AGO if side else 0), *waiting]
    saturated = [Change(disk, "busy", 1, limit.onset)]
    slowed = job_slows(cluster.fleet, cluster.node(), 0.7, limit.onset)
    return limit.fault("storage_latency", f"the latency of {disk}", disk, effects, saturated, slowed)


@injector("a Lustre storage target becomes unhealthy")
def sicken_lustre(cluster: Cluster) -> Fault:
    """Its traffic stops. Clients still show free space."""
    target = cluster.part("ost")
    effects = [Change(target, "healthy", 0), Change(target, "throughput", 0)]
    stall = job_stalls(cluster.fleet, cluster.node())
    return Fault("lustre_unhealthy", f"the sickness of {target}", target, effects, symptoms=stall)


@injector("a Ceph OSD goes down")
def degrade_ceph(cluster: Cluster) -> Fault:
    """Every client carries on."""
    osd = cluster.part("osd")
    return Fault(
        "ceph_degraded", f"the loss of {osd}", osd, [Change(osd, "up", 0), Change(cluster.part("ceph"), "degraded", 1)]
    )
