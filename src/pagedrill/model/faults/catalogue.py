"""The fault ids that a contract can name.

An edition never changes once released: a glob in a signed contract must keep meaning the same faults.
"""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache

from pagedrill.model.errors import did_you_mean
from pagedrill.model.spelling import folded

HEALTHY_BASELINE = "healthy_baseline"
PLANNED_MAINTENANCE = "planned_maintenance"
MONITOR_DEAD = "monitor_dead"

_EDITION_1 = {
    "Host and platform": "node_power_loss fan_failure psu_loss rack_cooling host_memory_errors clock_drift",
    "GPU": "gpu_xid gpu_lost gpu_ecc gpu_row_remap gpu_thermal gpu_power_brake nvlink_errors pcie_replay gpu_straggler",
    "Fabric": "fabric_ber_ramp fabric_link_down fabric_link_flap fabric_link_slow fabric_switch_loss roce_congestion",
    "Storage": "disk_fill mount_read_only mount_hang storage_latency lustre_unhealthy ceph_degraded",
    "Cluster services": "scheduler_down node_not_ready device_plugin_crash queue_from_down_node endpoint_not_ready",
    "Telemetry": "exporter_killed exporter_vanished exporter_frozen exporter_partial rack_dark monitor_dead",
    "Model quality": "model_bad_eval model_toxicity model_retrieval_miss model_drift model_loss_spike",
    "Data and product": "data_stale product_sli",
    "Tenant": "app_xid quota_queue tenant_crashloop",
    "Nothing is wrong": "healthy_baseline transient_spike planned_maintenance",
}

DOMAINS = {fault: domain for domain, faults in _EDITION_1.items() for fault in faults.split()}

# The domains in which a fault can stop a job, and in each of which a whole contract includes something.
CORE_DOMAINS = ("Host and platform", "GPU", "Fabric", "Storage", "Cluster services")
TELEMETRY = "Telemetry"
HARMLESS = "Nothing is wrong"
OWN_DOMAIN = "Your own"

# What a contract may set under `thresholds`, and the value that applies when it is silent.
DEFAULT_THRESHOLDS = {
    "fabric_ber": 1e-12,
    "gpu_temperature": 85.0,
    "inlet_temperature": 35.0,
    "disk_used": 0.9,
    "storage_latency": 0.1,
    "clock_offset": 0.05,
}
THRESHOLD_OF = {
    "fabric_ber_ramp": "fabric_ber",
    "gpu_thermal": "gpu_temperature",
    "rack_cooling": "inlet_temperature",
    "disk_fill": "disk_used",
    "storage_latency": "storage_latency",
    "clock_drift": "clock_offset",
}
# A threshold must lie between what a healthy part reads and what a faulty one can.
THRESHOLD_RANGES = {
    "fabric_ber": (1e-30, 1e-3),
    "gpu_temperature": (72, 110),
    "inlet_temperature": (27, 60),
    "disk_used": (0.45, 0.98),
    "storage_latency": (0.002, 10),
    "clock_offset": (0.001, 3600),
}

# The codes on which DCGM's own health check fails a GPU.
DEFAULT_FATAL_XIDS = (48, 64, 74, 79, 95, 119, 120, 140)


def domain_of(fault: str) -> str:
    return DOMAINS.get(fault, OWN_DOMAIN)


def expand(patterns: Iterable[str]) -> tuple[str, ...]:
    """The faults that these ids and globs stand for, each once. A glob never takes in a user's own fault."""
    return tuple(dict.fromkeys(fault for pattern in patterns for fault in in_catalogue(pattern) or [pattern]))


def as_catalogued(pattern: str) -> str:
    """`GPU-XID` as `gpu_xid`. What the catalogue does not know stays as typed."""
    plain = folded(pattern)
    return plain if in_catalogue(plain) and not in_catalogue(pattern) else pattern


def fault_meant(pattern: str, own: Iterable[str] = ()) -> str:
    """As `did_you_mean`, but one fault is never offered for what may stand for a family of them."""
    families = {fault.partition("_")[0] for fault in DOMAINS}
    stem = re.sub(r"_?(all|any|faults?|errors?|failures?)$|^(all|any)_", "", folded(pattern).strip("*_."))
    close = get_close_matches(stem, families, n=1, cutoff=0.75) if "_" not in stem else []
    if close and len(in_catalogue(f"{close[0]}_*")) > 1:
        return f"; did you mean '{close[0]}_*'?"
    if "*" in pattern:
        return "; a glob stands for the faults whose ids it matches, as 'gpu_*' does"
    return did_you_mean(pattern, [*DOMAINS, *own])


@cache
def in_catalogue(pattern: str) -> tuple[str, ...]:
    return tuple(fault for fault in DOMAINS if fnmatchcase(fault, pattern))
