"""Profiles serve what the real exporters serve, quirks included."""

import re

import numpy as np
import pytest
from scrapes import FLEET, GPU, NODE, PORT, simulated

from pagedrill.model.config.exporter_settings import PROFILES, Exporter
from pagedrill.model.faults.fault import LONG_AGO, Change, Event
from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.faults.quantities import Scheduling
from pagedrill.simulation.exporters.dcgm import FIELDS_FILE, DcgmProfile
from pagedrill.simulation.exporters.profile import Profile


def served(profile, metric, at, *effects):
    """The labels and value of each series of a metric in one scrape."""
    return [(labels, value) for name, labels, value, _ in simulated(profile, *effects, at=at) if name == metric]


def values(profile, metric, at, *effects):
    return [value for _, value in served(profile, metric, at, *effects)]


def dcgm(version, tmp_path=None, *fields, **settings):
    if tmp_path:
        (tmp_path / "fields.csv").write_text("".join(f"{field}, gauge, Help.\n" for field in fields))
    return DcgmProfile(Exporter(version=version, **settings), tmp_path and tmp_path / "fields.csv")


@pytest.mark.parametrize(
    ("version", "healthy", "faulty"),
    [("3.4.0", [(None, 0)], [(None, 48)]), ("3.3.9-3.6.1", [("0", 0)], [("48", 48)]), ("4.8.2", [], [("48", 48)])],
)
def test_the_xid_gauge_changes_its_labels_and_sticks(version, healthy, faulty):
    def codes(at):
        series = served(dcgm(version), "DCGM_FI_DEV_XID_ERRORS", at, Event(GPU, "xid", 48))
        return [(labels.get("err_code"), value) for labels, value in series]

    assert (codes(-1), codes(0), codes(80_000)) == (healthy, faulty, faulty)


def test_a_later_xid_hides_an_earlier_one():
    events = Event(GPU, "xid", 48), Event(GPU, "xid", 63, at=10)
    [(labels, value)] = served(dcgm("4.8.2"), "DCGM_FI_DEV_XID_ERRORS", 30, *events)

    assert (labels["err_msg"], value) == ("ECC page retirement or row remapping recording event", 63)


def test_the_xid_count_falls_again_and_the_total_is_born_at_one(tmp_path):
    count, total = "DCGM_EXP_XID_ERRORS_COUNT", "DCGM_EXP_XID_ERRORS_TOTAL"
    profile = dcgm("4.8.3", tmp_path, count, total)

    def seen(metric):
        scrapes = [served(profile, metric, at, Event(GPU, "xid", 79)) for at in (-1, 0, 300)]
        return [[(labels.get("xid"), value) for labels, value in scrape] for scrape in scrapes]

    assert seen(count) == [[(None, 0)], [("79", 1)], [(None, 0)]]
    assert seen(total) == [[], [("79", 1)], [("79", 1)]]


@pytest.mark.parametrize(("version", "failing"), [("4.8.1", []), ("4.8.2", [("ALL", "DCGM_FR_FALLEN_OFF_BUS", 20)])])
def test_health_shows_xid_79_only_from_the_version_that_watches_all(tmp_path, version, failing):
    health = "DCGM_EXP_GPU_HEALTH_STATUS"
    series = served(dcgm(version, tmp_path, health), health, 0, Event(GPU, "xid", 79), Change(GPU, "power_capped", 0))

    assert [
        (labels["health_watch"], labels["health_error_code"], value) for labels, value in series if value
    ] == failing


def test_fields_that_are_off_by_default_stay_off():
    assert not served(dcgm("4.8.2"), "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", 0)


def test_names_and_units_follow_the_version():
    [(old, percent)] = served(dcgm("4.8.2"), "DCGM_FI_DEV_GPU_UTIL", 0)
    [(new, ratio)] = served(dcgm("4.9.0"), "DCGM_FI_DEV_GPU_UTIL_RATIO", 0)

    assert not served(dcgm("4.9.0"), "DCGM_FI_DEV_GPU_UTIL", 0)
    assert percent > 95 and ratio == pytest.approx(percent / 100, abs=0.01)
    assert old.keys() - new.keys() == {"Hostname", "DCGM_FI_DRIVER_VERSION"}
    assert new.keys() - old.keys() == {"hostname", "DCGM_FI_SYSTEM_DRIVER_VERSION"}


def test_ufm_knows_no_host_name_and_never_reports_a_ber_of_zero():
    [(labels, value)] = served(Profile("ufm", Exporter()), "Effective_BER", 0)

    assert (set(labels), value) == ({"source", "node_guid", "port_guid", "port_num"}, 1.5e-254)


def test_a_counter_adds_up_its_rate():
    node, errors = Profile("node", Exporter()), Change(PORT, "symbol_errors", to=2, at=100)
    counts = [served(node, "node_infiniband_symbol_error_total", at, errors)[0][1] for at in (-600, 100, 160)]

    assert counts == [0, 0, 120]


def test_each_cpus_modes_add_up_to_the_clock():
    node = Profile("node", Exporter())
    before, after = (sum(value for _, value in served(node, "node_cpu_seconds_total", at)) for at in (0, 60))

    assert after - before == pytest.approx(60 * len(FLEET.parts("cpu")))


@pytest.mark.parametrize(
    ("effect", "incident"),
    [
        (Change(GPU, "thermal_throttling", 1), ("THERMAL", "DCGM_FR_CLOCK_THROTTLE_THERMAL", 10)),
        (Change(GPU, "nvlink_errors", 20), ("NVLINK", "DCGM_FR_NVLINK_ERROR_CRITICAL", 20)),
        (Change(GPU, "remap_failed", 1), ("MEM", "DCGM_FR_ROW_REMAP_FAILURE", 20)),
        (Event(GPU, "xid", 63), ("MEM", "DCGM_FR_PENDING_PAGE_RETIREMENTS", 10)),
    ],
)
def test_health_names_an_incident_as_the_exporter_does(tmp_path, effect, incident):
    health = "DCGM_EXP_GPU_HEALTH_STATUS"
    uncapped = Change(GPU, "power_capped", 0)
    watches = served(dcgm("4.8.2", tmp_path, health), health, 0, effect, uncapped)
    [(labels, value)] = [series for series in watches if series[1]]

    assert (labels["health_watch"], labels["health_error_code"], value) == incident


def test_mig_repeats_a_field_for_each_instance_and_has_no_utilisation():
    split = dcgm("4.8.2", mig=("3g.40gb", "1g.10gb"))
    instances = [labels for labels, _ in served(split, "DCGM_FI_DEV_GPU_TEMP", 0)]

    assert [labels["GPU_I_PROFILE"] for labels in instances] == ["3g.40gb", "1g.10gb"]
    assert [len({labels[key] for labels in instances}) for key in ("GPU_I_ID", "UUID")] == [2, 1]
    assert not served(split, "DCGM_FI_DEV_GPU_UTIL", 0)


@pytest.mark.parametrize(
    ("workload", "lost"), [("kubernetes", {"container", "namespace", "pod"}), ("slurm", {"hpc_job"})]
)
def test_a_gpu_that_loses_its_work_gets_new_series(workload, lost):
    profile, freed = dcgm("4.8.2", workload=workload), Change(GPU, "allocated", 0)
    [(working, _)], [(free, _)] = (served(profile, "DCGM_FI_DEV_GPU_TEMP", at, freed) for at in (-1, 0))

    assert working.keys() ^ free.keys() == lost and free.items() < working.items()


def test_only_the_lost_gpus_series_vanish():
    fleet = Fleet(1, 2)
    scrapes = [simulated(dcgm("4.8.2"), Change(GPU, "readable", 0), at=at, fleet=fleet) for at in (-1, 0)]

    assert [{sample.labels["gpu"] for sample in scrape} for scrape in scrapes] == [{"0", "1"}, {"1"}]


@pytest.mark.parametrize(
    ("name", "settings", "collector", "metric"),
    [
        ("node", {}, "systemd", "node_systemd_unit_state"),
        ("node", {}, "mountstats", "node_mountstats_nfs_operations_major_timeouts_total"),
        ("node", {}, "ethtool", "node_ethtool_received_prio3_pause"),
        ("infiniband", {}, "hca", "infiniband_hca_info"),
        ("ipmi", {}, "sel", "ipmi_sel_logs_count"),
        ("slurm", {"dialect": "vpenso"}, "gpus", "slurm_gpus_total"),
    ],
)
def test_collectors_that_are_off_by_default_stay_off(name, settings, collector, metric):
    assert not served(Profile(name, Exporter(**settings)), metric, 0)
    assert served(Profile(name, Exporter(**settings, collectors=(collector,))), metric, 0)


@pytest.mark.parametrize(
    ("version", "left", "error"),
    [
        ("1.6.1", {"device_error": 1}, None),
        ("1.7.0", {"device_error": 1, "readonly": 0}, None),
        ("1.8.0", {"device_error": 1, "readonly": 0}, "mountpoint timeout"),
    ],
)
def test_a_hung_mount_has_an_error_and_no_size(version, left, error):
    mount = FLEET.parts("mount")[-1]
    scrape = simulated(Profile("node", Exporter(version=version)), Change(mount, "hung", 1))
    own = [sample for sample in scrape if sample.labels.get("mountpoint") == mount.name]

    assert {sample.name.removeprefix("node_filesystem_"): sample.value for sample in own} == left
    assert {sample.labels.get("device_error") for sample in own} == {error}


@pytest.mark.parametrize(
    ("name", "metric", "rise"),
    [
        ("node", "node_infiniband_symbol_error_total", 0),
        ("infiniband", "infiniband_switch_port_symbol_error_total", 120),
        ("ufm", "SymbolErrorCounterExtended", 120),
    ],
)
def test_only_the_hosts_symbol_error_counter_saturates(name, metric, rise):
    errors = Change(PORT, "old_symbol_errors", 2**20, LONG_AGO), Change(PORT, "symbol_errors", 2)
    [before], [after] = (values(Profile(name, Exporter()), metric, at, *errors) for at in (0, 60))

    assert before >= 65535 and after - before == rise


@pytest.mark.parametrize(
    ("dialect", "metric", "statuses"),
    [
        ("vpenso", "slurm_nodes_down", {"down*"}),
        ("slinky", "slurm_nodes_down_total", set()),
        ("native", "slurm_nodes_down", set()),
    ],
)
def test_each_slurm_dialect_counts_a_down_node_and_only_one_names_it(dialect, metric, statuses):
    slurm, down = Profile("slurm", Exporter(dialect=dialect)), Change(NODE, "scheduling", Scheduling.DOWN)

    assert [values(slurm, metric, at, down) for at in (-1, 0)] == [[0], [1]]
    assert {sample.labels["status"] for sample in simulated(slurm, down) if "status" in sample.labels} == statuses


def test_redfish_replaces_a_series_when_its_status_changes():
    redfish, failed = Profile("redfish", Exporter()), Change(FLEET.parts("psu")[0], "failed", 1)

    assert served(redfish, "idrac_power_supply_health", 0, failed) == [
        ({"id": "0", "status": "Critical"}, 2),
        ({"id": "1", "status": "OK"}, 0),
    ]


@pytest.mark.parametrize(
    ("name", "metric", "kind", "quantity", "to"),
    [
        ("ipmi", "ipmi_chassis_cooling_fault_state", "fan", "failed", 1),
        ("lustre", "lustre_health_check", "ost", "healthy", 0),
    ],
)
def test_a_flag_reads_zero_however_many_parts_fail(name, metric, kind, quantity, to):
    failures = [Change(part, quantity, to) for part in FLEET.parts(kind)]

    assert [values(Profile(name, Exporter()), metric, at, *failures) for at in (-1, 0)] == [[1], [0]]


def test_a_pod_on_a_lost_node_is_running_and_not_ready():
    scrape = simulated(Profile("kube_state", Exporter()), Change(NODE, "ready", 0))
    own = [sample for sample in scrape if sample.value and sample.labels.get("pod") == NODE.facts["pod"]]

    assert [sample.labels["phase"] for sample in own if sample.name == "kube_pod_status_phase"] == ["Running"]
    assert [sample.labels["condition"] for sample in own if sample.name == "kube_pod_status_ready"] == ["false"]


@pytest.mark.parametrize(("name", "prefix"), [("vllm", "vllm:"), ("nim", "")])
@pytest.mark.parametrize("histogram", ["time_to_first_token_seconds", "e2e_request_latency_seconds"])
def test_histogram_buckets_are_cumulative(name, prefix, histogram):
    profile, metric = Profile(name, Exporter()), prefix + histogram
    buckets = sorted((float(labels["le"]), value) for labels, value in served(profile, f"{metric}_bucket", 0))
    counts = [count for _, count in buckets]

    assert counts == sorted(counts) and counts[0] < counts[-1]
    assert [buckets[-1]] == [(np.inf, total) for total in values(profile, f"{metric}_count", 0)]


def with_everything_on(name, variant, folder):
    if name == "dcgm":
        fields = re.findall(r"DCGM_\w+", FIELDS_FILE.read_text())
        known = dcgm(variant).known_fields
        return dcgm(variant, folder, *(field for field in fields if field in known), workload="kubernetes")
    settings = {"dialect" if PROFILES[name] else "version": variant} if variant else {}
    return Profile(name, Exporter(**settings, collectors=tuple(Profile(name, Exporter(**settings)).collectors)))


VARIANTS = PROFILES | {"dcgm": ["3.4.0", "4.8.2", "4.9.0"], "node": ["1.5.0", "1.7.0", "1.12.1"]}


@pytest.mark.parametrize("busy", [True, False], ids=["busy", "idle"])
@pytest.mark.parametrize(("name", "variant"), [(name, one) for name in PROFILES for one in VARIANTS[name] or [""]])
def test_every_series_is_distinct_and_no_counter_falls(tmp_path, name, variant, busy):
    fleet, state, times = Fleet(2, 2), FleetState(busy), np.arange(-900.0, 900, 15)
    profile = with_everything_on(name, variant, tmp_path)
    everything = [each for each in profile.series(profile.instances(fleet)[0], fleet, state) if not each.uncollected]

    assert not profile.why_stopped
    assert 0 < len(everything) == len({frozenset(series.labels.items()) for series in everything})
    for series in everything:
        samples, present = series.sample(state, times)
        assert samples.shape == present.shape == times.shape
        # dcgm-exporter types NVLink's throughput as a counter, though it is a rate.
        if series.type in ("counter", "histogram") and not re.search(
            "NVLINK_(BANDWIDTH|THROUGHPUT)", series.labels["__name__"]
        ):
            assert (np.diff(samples[present], prepend=0) >= 0).all(), series.labels
