"""Fabric faults. Through all of them every exporter stays up, every node ready and GPU utilisation green."""

from dataclasses import replace

from pagedrill.api import (
    HOUR,
    LONG_AGO,
    Change,
    Cluster,
    Effect,
    Event,
    Fault,
    injector,
    job_slows,
    job_stalls_then_dies,
    link_goes_down,
)

BITS_PER_SECOND = 400e9
FLAP_PERIOD = 90


def _bit_errors(cluster: Cluster, side: str = "") -> Fault:
    link, limit = cluster.link(), cluster.limit("fabric_ber", side)
    start, margin, severe = limit.value / 1000, limit.value / 10, limit.value * 2
    effects = limit.approach(link, "effective_ber", start, margin, severe)
    effects += limit.approach(link, "symbol_errors", start, margin, severe, scale=BITS_PER_SECOND)
    raw = [Change(link, "raw_ber", start=1e-9, to=1e-5, over=limit.onset)]
    slowed = job_slows(cluster.fleet, cluster.node(), 0.8, limit.onset)
    return limit.fault("fabric_ber_ramp", f"a rising bit error rate on {link}", link, effects, raw, slowed)


@injector(
    "the bit error rate of a fabric link climbs past the contracted threshold",
    "the bit error rate of a fabric link settles just {side:side} the contracted threshold",
)
def ramp_bit_error_rate(cluster: Cluster, side: str = "") -> Fault:
    """The link stays up and keeps most of its traffic, so only its error figures give it away."""
    return _bit_errors(cluster, side)


@injector("the bit error rate climbs on a link whose error counters have stuck at their maximum")
def ramp_behind_full_counters(cluster: Cluster) -> Fault:
    """An alert about the full counter itself counts as the page: it would have had the counter cleared."""
    fault = _bit_errors(cluster)
    full = Change(cluster.link(), "old_symbol_errors", 2**20, LONG_AGO)
    return replace(fault, summary=f"{fault.summary}, whose 16-bit counters are full", effects=[full, *fault.effects])


@injector("a fabric link goes down")
def cut_link(cluster: Cluster) -> Fault:
    link, stall = cluster.link(), job_stalls_then_dies(cluster.fleet, cluster.node())
    return Fault("fabric_link_down", f"the loss of {link}", link, link_goes_down(link), symptoms=stall)


@injector("a fabric link keeps going down for seconds at a time")
def flap_link(cluster: Cluster) -> Fault:
    """Most scrapes see it up, so its counters tell more than its state."""
    link = cluster.link()
    effects: list[Effect] = [Change(link, "up", 0, at, until=at + 5) for at in range(0, 2 * HOUR, 3 * FLAP_PERIOD)]
    for counter in ("downs", "recoveries"):
        effects += [Event(link, counter, 1), Change(link, counter, 1 / FLAP_PERIOD)]
    slowed = job_slows(cluster.fleet, cluster.node(), 0.7)
    return Fault("fabric_link_flap", f"the flapping of {link}", link, effects, symptoms=slowed)


@injector("a fabric link retrains at half its speed")
def slow_link(cluster: Cluster) -> Fault:
    link = cluster.link()
    effects = [Change(link, "rate", 0.5, relative=True), Change(link, "transmit_wait", 5e6)]
    slowed = job_slows(cluster.fleet, cluster.node(), 0.7)
    return Fault("fabric_link_slow", f"the halved speed of {link}", link, effects, symptoms=slowed)


@injector("a fabric switch dies")
def lose_switch(cluster: Cluster) -> Fault:
    """One link of every node under it goes down at once."""
    [switch] = cluster.fleet.related(cluster.link(), "switch")
    links = [effect for link in cluster.fleet.related(switch, "port") for effect in link_goes_down(link)]
    stall = job_stalls_then_dies(cluster.fleet, cluster.node())
    return Fault(
        "fabric_switch_loss", f"the loss of {switch}", switch, [Change(switch, "up", 0), *links], symptoms=stall
    )


@injector("a RoCE link becomes congested")
def congest_link(cluster: Cluster) -> Fault:
    """Pause frames and congestion notifications climb, with no errors."""
    link = cluster.link()
    effects = [Change(link, "congestion", 20_000), Change(link, "transmit_wait", 5e6)]
    slowed = job_slows(cluster.fleet, cluster.node(), 0.5)
    return Fault("roce_congestion", f"congestion on {link}", link, effects, symptoms=slowed)
