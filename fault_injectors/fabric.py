"""Fabric faults."""

from pagedrill.api import HOUR, MINUTE, Change, Cluster, Fault, injector

BITS_PER_SECOND = 400e9
RAMP = 10 * MINUTE


@injector("the bit error rate of a fabric link climbs past the contracted threshold")
def ramp_bit_error_rate(cluster: Cluster) -> Fault:
    """The link stays up and keeps its traffic, so only its error figures give it away.

    The rate climbs to just under the threshold, and is at twice the threshold from the onset on. So a rule at the
    threshold is true from the onset, whatever the slope. It keeps creeping, as a real rate is never twice the same.
    """
    link, threshold = cluster.link(), cluster.threshold("fabric_ber")
    effects = [Change(link, "raw_ber", start=1e-9, to=1e-5, over=RAMP)]
    for quantity, level in (("effective_ber", threshold), ("symbol_errors", threshold * BITS_PER_SECOND)):
        effects += [
            Change(link, quantity, start=level / 1000, to=level * 0.9, over=RAMP),
            Change(link, quantity, start=level * 2, to=level * 2.5, at=RAMP, over=24 * HOUR),
        ]
    default = f"The contract sets no fabric_ber threshold, so the deadline runs from a BER of {threshold:g}."
    return Fault(
        id="fabric_ber_ramp",
        summary=f"a rising bit error rate on {link}",
        subject=link,
        effects=effects,
        onset=RAMP,
        assumptions=[] if "fabric_ber" in cluster.thresholds else [default],
    )
