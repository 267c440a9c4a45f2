"""GPU faults, with all that goes with them on real hardware."""

from pagedrill.api import (
    HOUR,
    MINUTE,
    Change,
    Cluster,
    Effect,
    Event,
    Fault,
    NotApplicable,
    injector,
    job_dies,
    job_slows,
)

# The bits of DCGM's clock event mask.
HW_SLOWDOWN, HW_THERMAL, HW_POWER_BRAKE = 8, 64, 128


def _lost(cluster: Cluster, how: str, effects: list[Effect]) -> Fault:
    """The exporter stays up and the node ready."""
    gpu, death = cluster.gpu(), job_dies(cluster.fleet, cluster.node(), at=MINUTE)
    return Fault("gpu_lost", f"the loss of {gpu}{how}", gpu, effects, symptoms=death)


@injector("a GPU falls off the bus, and its XID shows for one poll")
def lose_gpu(cluster: Cluster) -> Fault:
    gpu = cluster.gpu()
    return _lost(cluster, "", [Event(gpu, "xid", 79), Change(gpu, "readable", 0, at=1), Change(gpu, "offered", 0)])


@injector("a GPU falls off the bus, and its series vanish before the XID shows")
def lose_gpu_silently(cluster: Cluster) -> Fault:
    gpu = cluster.gpu()
    return _lost(cluster, " with all its series", [Event(gpu, "xid", 79), Change(gpu, "readable", 0)])


@injector("a GPU falls off the bus, and its readings freeze")
def freeze_gpu(cluster: Cluster) -> Fault:
    return _lost(cluster, " behind frozen readings", [Change(cluster.gpu(), "updating", 0)])


@injector("a GPU has a double-bit memory error")
def flip_two_bits(cluster: Cluster) -> Fault:
    """A row is remapped, and the XID that says so overwrites XID 48."""
    gpu = cluster.gpu()
    effects: list[Effect] = [Event(gpu, "xid", 48), Event(gpu, "xid", 63, at=5), Change(gpu, "remap_pending", 1)]
    effects += [Event(gpu, "double_bit_errors", 1), Event(gpu, "uncorrected_remaps", 1)]
    death = job_dies(cluster.fleet, cluster.node(), at=MINUTE)
    return Fault("gpu_ecc", f"a double-bit error on {gpu}", gpu, effects, symptoms=death)


@injector("a GPU fails to remap a memory row")
def fail_row_remap(cluster: Cluster) -> Fault:
    """The job runs on."""
    gpu = cluster.gpu()
    return Fault(
        "gpu_row_remap", f"a failed row remap on {gpu}", gpu, [Event(gpu, "xid", 64), Change(gpu, "remap_failed", 1)]
    )


@injector("a GPU overheats", "a GPU's temperature settles just {side:side} the contracted threshold")
def overheat(cluster: Cluster, side: str = "") -> Fault:
    """It throttles, while its utilisation stays green."""
    gpu, limit = cluster.gpu(), cluster.limit("gpu_temperature", side)
    heat = limit.approach(gpu, "temperature", start=66, margin=1, severe=max(92, limit.value + 5))
    throttled = {
        "memory_temperature": 97,
        "sm_clock": 1100e6,
        "clock_event_mask": HW_SLOWDOWN | HW_THERMAL,
        "thermal_throttling": 1,
    }
    throttling = [Change(gpu, quantity, to, limit.onset) for quantity, to in throttled.items()]
    slowed = job_slows(cluster.fleet, cluster.node(), 0.6, limit.onset)
    return limit.fault("gpu_thermal", f"the heat of {gpu}", gpu, heat, throttling, slowed)


@injector("a GPU's power brake engages")
def brake(cluster: Cluster) -> Fault:
    """Its clock drops, and it gets cooler, so no temperature rule notices. It no longer meets its power cap."""
    gpu = cluster.gpu()
    factors = {"sm_clock": 0.4, "power": 0.6, "temperature": 0.75}
    effects = [Change(gpu, quantity, factor, relative=True) for quantity, factor in factors.items()]
    effects += [Change(gpu, "clock_event_mask", HW_SLOWDOWN | HW_POWER_BRAKE), Change(gpu, "power_braking", 1)]
    effects += [Change(gpu, "power_capped", 0)]
    slowed = job_slows(cluster.fleet, cluster.node(), 0.4)
    return Fault("gpu_power_brake", f"the power brake of {gpu}", gpu, effects, symptoms=slowed)


@injector("a GPU's NVLink starts to corrupt traffic")
def degrade_nvlink(cluster: Cluster) -> Fault:
    """No default field of dcgm-exporter shows it until the link gives up, an hour later."""
    gpu = cluster.gpu()
    effects: list[Effect] = [Change(gpu, "nvlink_errors", 20), Change(gpu, "nvlink_ber", 1e-10)]
    effects += [Event(gpu, "nvlink_recoveries", 1, at=HOUR), Event(gpu, "xid", 74, at=HOUR)]
    return Fault("nvlink_errors", f"NVLink errors on {gpu}", gpu, effects)


@injector("a GPU's PCIe link keeps replaying packets")
def degrade_pcie(cluster: Cluster) -> Fault:
    gpu = cluster.gpu()
    return Fault(
        "pcie_replay", f"PCIe replays on {gpu}", gpu, [Change(gpu, "pcie_replays", 2), Change(gpu, "pcie_width", 8)]
    )


@injector("one GPU of a job runs slower than its peers")
def straggle(cluster: Cluster) -> Fault:
    """It reports no error and no reason. Its peers wait for it, so only a comparison singles it out."""
    if len(cluster.fleet.parts("gpu")) < 3:
        raise NotApplicable("The site's fleet has too few GPUs for one to lag behind its peers.")
    gpu = cluster.gpu()
    factors = {"sm_clock": 0.6, "power": 0.65, "tensor_activity": 0.7}
    effects = [Change(gpu, quantity, factor, relative=True) for quantity, factor in factors.items()]
    slowed = job_slows(cluster.fleet, cluster.node(), 0.6)
    return Fault("gpu_straggler", f"the slowness of {gpu}", gpu, effects, symptoms=slowed)
