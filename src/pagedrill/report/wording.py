"""pagedrill's ids, in words for someone who signs."""

from collections.abc import Iterable

from pagedrill.model.faults.catalogue import DOMAINS, OWN_DOMAIN, domain_of
from pagedrill.model.run.metadata import RunMetadata

VERDICTS = {
    "pass": "Pass",
    "fail": "Fail",
    "inconclusive": "Inconclusive",
    "not_shown": "Not shown",
    "out_of_scope": "Out of scope",
}
DOMAIN_ORDER = (*dict.fromkeys(DOMAINS.values()), OWN_DOMAIN)

FAULTS = {
    "node_power_loss": "node power loss",
    "fan_failure": "failed fan",
    "psu_loss": "lost power supply",
    "rack_cooling": "overheating rack",
    "host_memory_errors": "host memory errors",
    "clock_drift": "clock drift",
    "gpu_xid": "fatal GPU error (XID)",
    "gpu_lost": "lost GPU",
    "gpu_ecc": "GPU memory errors",
    "gpu_row_remap": "GPU row remapping",
    "gpu_thermal": "overheating GPU",
    "gpu_power_brake": "GPU power brake",
    "nvlink_errors": "NVLink errors",
    "pcie_replay": "PCIe replays",
    "gpu_straggler": "slow GPU",
    "fabric_ber_ramp": "rising link errors",
    "fabric_link_down": "link down",
    "fabric_link_flap": "flapping link",
    "fabric_link_slow": "slow link",
    "fabric_switch_loss": "lost switch",
    "roce_congestion": "RoCE congestion",
    "disk_fill": "filling disk",
    "mount_read_only": "read-only mount",
    "mount_hang": "hung mount",
    "storage_latency": "slow storage",
    "lustre_unhealthy": "unhealthy Lustre",
    "ceph_degraded": "degraded Ceph",
    "scheduler_down": "scheduler down",
    "node_not_ready": "node not ready",
    "device_plugin_crash": "crashed device plugin",
    "queue_from_down_node": "queue behind a down node",
    "endpoint_not_ready": "serving endpoint down",
    "exporter_killed": "killed exporter",
    "exporter_vanished": "vanished exporter",
    "exporter_frozen": "frozen exporter",
    "exporter_partial": "partly blind exporter",
    "rack_dark": "dark rack",
    "monitor_dead": "dead monitoring",
    "model_bad_eval": "bad model evaluation",
    "model_toxicity": "toxic output",
    "model_retrieval_miss": "retrieval misses",
    "model_drift": "model drift",
    "model_loss_spike": "training loss spike",
    "data_stale": "stale data",
    "product_sli": "falling product metric",
    "app_xid": "tenant's own XID",
    "quota_queue": "queue from a quota",
    "tenant_crashloop": "crashing tenant job",
    "healthy_baseline": "healthy cluster",
    "transient_spike": "brief spike",
    "planned_maintenance": "planned maintenance",
}
THRESHOLDS = {
    "fabric_ber": "bit error rate {:g}",
    "gpu_temperature": "GPU at {:g} °C",
    "inlet_temperature": "inlet at {:g} °C",
    "disk_used": "disk {:.1%} full",
    "storage_latency": "latency of {:g} s",
    "clock_offset": "clock off by {:g} s",
}
DEPARTURES = {
    "missing": "missing",
    "changed": "changed",
    "redefined": "played with a step that the drill's own code replaces",
}


def other_day_warning(metadata: RunMetadata) -> str:
    if not (day := metadata.another_day):
        return ""
    ran = metadata.started.date()
    which = "past" if day < ran else "future"
    return f"Rehearsed as of {day}, a {which} day. This says nothing about the day on which it ran, {ran}."


def fault_name(fault: str) -> str:
    return FAULTS.get(fault, fault)


def fault_names(faults: Iterable[str]) -> str:
    return ", ".join(map(fault_name, faults))


def by_domain(faults: Iterable[str]) -> dict[str, list[str]]:
    listed = list(dict.fromkeys(faults))
    grouped = {domain: [fault for fault in listed if domain_of(fault) == domain] for domain in DOMAIN_ORDER}
    return {domain: own for domain, own in grouped.items() if own}


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
