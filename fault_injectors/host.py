"""Faults of a host and of the platform under it."""

import math

from pagedrill.api import (
    LONG_AGO,
    MINUTE,
    Change,
    Cluster,
    Effect,
    Event,
    Fault,
    NotApplicable,
    circumstance,
    injector,
    job_slows,
    job_stalls_then_dies,
    node_powers_off,
)


@injector("a node loses power")
def cut_power(cluster: Cluster) -> Fault:
    fleet, node = cluster.fleet, cluster.node()
    effects, symptoms = node_powers_off(fleet, node), job_stalls_then_dies(fleet, node)
    return Fault("node_power_loss", f"the loss of power to {node}", node, effects, symptoms=symptoms)


@injector("a fan stops")
def stop_fan(cluster: Cluster) -> Fault:
    """The other fans speed up. The GPUs get warmer, but not hot."""
    fan = cluster.part("fan")
    effects = [Change(fan, "failed", 1), Change(fan, "speed", 0), Change(cluster.node(), "hardware_failed", 1)]
    effects += [Change(other, "speed", 1.4, relative=True) for other in cluster.parts("fan") if other != fan]
    warmer = [Change(gpu, "temperature", 1.1, relative=True) for gpu in cluster.parts("gpu")]
    return Fault("fan_failure", f"the failure of {fan}", fan, effects, symptoms=warmer)


@injector("a node loses one of its power supplies")
def fail_power_supply(cluster: Cluster) -> Fault:
    """The other takes the load, so nothing else notices."""
    other, supply = cluster.parts("psu")
    effects = [
        Change(supply, "failed", 1),
        Change(supply, "power", 0),
        Change(other, "power", 2, relative=True),
        Change(cluster.node(), "hardware_failed", 1),
    ]
    return Fault("psu_loss", f"the loss of {supply}", supply, effects)


@injector("the cooling of a rack fails", "a rack's inlet temperature settles just {side:side} the contracted threshold")
def fail_cooling(cluster: Cluster, side: str = "") -> Fault:
    """Its GPUs throttle five minutes after the air passes the threshold. Every node stays ready."""
    rack, limit = cluster.part("rack"), cluster.limit("inlet_temperature", side)
    inlets = [
        effect
        for node in cluster.fleet.related(rack, "node")
        for effect in limit.approach(node, "inlet_temperature", start=24, margin=1, severe=max(43, limit.value + 5))
    ]
    later = limit.onset + 5 * MINUTE
    throttled = {"temperature": 90, "sm_clock": 1100e6, "clock_event_mask": 32, "thermal_throttling": 1}
    gpus = [
        Change(gpu, name, to, later) for gpu in cluster.fleet.related(rack, "gpu") for name, to in throttled.items()
    ]
    slowed = job_slows(cluster.fleet, cluster.node(), 0.6, later)
    return limit.fault("rack_cooling", f"hot air at the inlets of {rack}", rack, inlets, gpus, slowed)


@circumstance("one node's inlet sensor reads NaN")
def blind_inlet_sensor(cluster: Cluster) -> list[Effect]:
    """One NaN makes an average or a sum over its rack NaN too, and no comparison with NaN is true."""
    first, *others = cluster.fleet.related(cluster.part("rack"), "node")
    if not others:
        raise NotApplicable("The site's fleet has only one node.")
    return [Change(first, "inlet_temperature", math.nan, LONG_AGO)]


@injector("a node's memory keeps making correctable errors")
def wear_out_memory(cluster: Cluster) -> Fault:
    node = cluster.node()
    return Fault("host_memory_errors", f"memory errors on {node}", node, [Change(node, "memory_errors", 2)])


@injector("a node's memory makes one uncorrectable error")
def corrupt_memory_once(cluster: Cluster) -> Fault:
    node = cluster.node()
    summary = f"one uncorrectable memory error on {node}"
    return Fault("host_memory_errors", summary, node, [Event(node, "fatal_memory_errors", 1)])


@injector("a node's clock drifts", "a node's clock offset settles just {side:side} the contracted threshold")
def drift_clock(cluster: Cluster, side: str = "") -> list[Fault]:
    """Ahead, and then behind."""
    node, limit = cluster.node(), cluster.limit("clock_offset", side)
    ahead = limit.approach(node, "clock_offset", start=0.0002, margin=limit.value / 10, severe=limit.value * 4)
    behind = [step for change in ahead for step in (change, Change(node, "clock_offset", -1, change.at, relative=True))]
    unsynced = [Change(node, "clock_synced", 0, limit.onset)]
    ways = {"fast": ahead, "slow": behind}
    return [limit.fault("clock_drift", f"a {way} clock on {node}", node, ways[way], unsynced) for way in ways]
