"""The fault ids that a contract can name.

An edition never changes once released: a glob in a signed contract must keep meaning the same faults.
"""

from collections.abc import Iterable
from fnmatch import fnmatchcase

HEALTHY_BASELINE = "healthy_baseline"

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

# What a contract may set under `thresholds`, and the value that applies when it is silent.
DEFAULT_THRESHOLDS = {"fabric_ber": 1e-12}


def expand(patterns: Iterable[str]) -> tuple[str, ...]:
    """The faults that these ids and globs stand for, each once."""
    return tuple(dict.fromkeys(fault for glob in patterns for fault in DOMAINS if fnmatchcase(fault, glob)))
