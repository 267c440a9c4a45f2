"""What can be true of each kind of component, and what is true of it while all is well."""

from dataclasses import dataclass
from enum import IntEnum

from pagedrill.model.errors import did_you_mean

# A user's injector and a user's exporter can share a quantity of their own. It is zero while all is well.
OWN_PREFIX = "own_"


class Scheduling(IntEnum):
    """The values of a node's `scheduling`."""

    IDLE = 0
    ALLOCATED = 1
    DOWN = 2
    DRAINED = 3


@dataclass(frozen=True)
class Healthy:
    """A quantity's usual value under load and when idle, and how far it wanders as a share of that."""

    busy: float
    idle: float
    wobble: float = 0


def _steady(value: float, wobble: float = 0) -> Healthy:
    return Healthy(value, value, wobble)


def _all(value: float, names: str) -> dict[str, Healthy]:
    return dict.fromkeys(names.split(), _steady(value))


# Base units throughout: bytes, hertz, watts, degrees Celsius, seconds, ratios, and events per second. A yes is 1.
QUANTITIES: dict[str, dict[str, Healthy]] = {
    "gpu": {
        "sm_clock": Healthy(1980e6, 345e6),
        "temperature": Healthy(66, 33, 0.04),
        "memory_temperature": Healthy(71, 38, 0.04),
        "power": Healthy(610, 74, 0.06),
        "utilisation": Healthy(0.98, 0, 0.015),
        "memory_utilisation": Healthy(0.45, 0, 0.1),
        "tensor_activity": Healthy(0.5, 0, 0.08),
        "memory_used": Healthy(68_000 * 2**20, 0),
        "nvlink_throughput": Healthy(120e9, 0, 0.1),
        "pcie_throughput": Healthy(4e9, 3e5, 0.1),
        "power_capped": Healthy(0.3, 0),  # the share of time under the software power cap
        "clock_event_mask": Healthy(4, 1),
        "allocated": Healthy(1, 0),
        "pcie_width": _steady(16),
        **_all(1, "readable updating offered"),
        **_all(0, "xid single_bit_errors double_bit_errors corrected_remaps uncorrected_remaps remap_pending"),
        **_all(0, "remap_failed thermal_throttling power_braking nvlink_errors nvlink_recoveries nvlink_ber"),
        **_all(0, "pcie_replays"),
    },
    "port": {
        "throughput": Healthy(28e9, 2e4, 0.1),
        "raw_ber": _steady(1e-9, 0.2),
        "cable_temperature": Healthy(52, 46, 0.02),
        "rate": _steady(5e10),
        "transmit_wait": Healthy(2800, 0, 0.1),
        "up": _steady(1),
        **_all(0, "effective_ber symbol_errors old_symbol_errors downs recoveries congestion"),
    },
    "node": {
        "load": Healthy(3.6, 0.1, 0.1),
        "memory_used": Healthy(0.52, 0.03, 0.02),
        "temperature": Healthy(58, 41, 0.04),
        "inlet_temperature": _steady(24, 0.03),
        "clock_offset": _steady(0.0002, 0.9),
        "scheduling": Healthy(Scheduling.ALLOCATED, Scheduling.IDLE),
        **_all(1, "powered reachable bmc_reachable clock_synced ready"),
        **_all(0, "memory_errors fatal_memory_errors hardware_failed cordoned plugin_crashing listed_twice"),
    },
    "cpu": {"utilisation": Healthy(0.42, 0.01, 0.1)},
    "fan": {"speed": Healthy(9000, 4560, 0.02), "failed": _steady(0)},
    "psu": {"power": Healthy(3300, 700, 0.05), "failed": _steady(0)},
    # `waiting` is the time that requests of one direction spend in flight, per second: operations times latency.
    "disk": {"operations": Healthy(120, 2, 0.2), "waiting": Healthy(0.12, 0.002), "busy": Healthy(0.18, 0.003)},
    "mount": {"used": _steady(0.38), **_all(0, "read_only hung")},
    "nic": {"throughput": Healthy(2e8, 5e4, 0.2)},
    "rack": {},
    "switch": {"up": _steady(1)},
    "ost": {"healthy": _steady(1), "used": _steady(0.41), "throughput": Healthy(2e9, 1e4, 0.2)},
    "osd": {"up": _steady(1), "latency": _steady(0.004, 0.3)},
    "ceph": {"degraded": _steady(0)},
    "scheduler": {"up": _steady(1), "pending": Healthy(3, 0), "quota_used": Healthy(0.6, 0)},
    "job": {
        "running": Healthy(1, 0),
        "steps": Healthy(0.8, 0, 0.03),
        "loss": _steady(2.1, 0.02),
        **_all(0, "stalled crashing"),
    },
    "endpoint": {"loaded": _steady(1), "requests": _steady(12, 0.2), "failures": _steady(0)},
    "model": {
        "eval_score": _steady(0.87),
        "toxicity": _steady(0.002),
        "retrieval_hit_rate": _steady(0.93),
        "drift": _steady(0.04),
        "data_age": _steady(1800),
        "task_success": _steady(0.96),
    },
    "exporter": _all(1, "running discovered updating complete"),
}


def healthy(kind: str, quantity: str) -> Healthy:
    """Raises ValueError, with a hint, for a quantity that the kind does not have."""
    if kind not in QUANTITIES:
        raise ValueError(f"there is no kind of component '{kind}'{did_you_mean(kind, QUANTITIES)}")
    if quantity.startswith(OWN_PREFIX):
        return _steady(0)
    if quantity not in QUANTITIES[kind]:
        raise ValueError(f"a {kind} has no quantity '{quantity}'{did_you_mean(quantity, QUANTITIES[kind])}")
    return QUANTITIES[kind][quantity]
