"""dcgm-exporter starts on the field lists that the real one starts on, and serves what that one would."""

import pytest
from bench import KILLED, XID
from scrapes import GPU, simulated

from pagedrill.model.config.exporter_settings import Exporter
from pagedrill.model.faults.fault import Change, Event
from pagedrill.simulation.exporters.dcgm import DcgmProfile
from pagedrill.simulation.exporters.dcgm_field_list import field_ids
from pagedrill.simulation.exporters.profile import Profile

TEMP, POWER = "DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_POWER_USAGE"
HEALTH = "DCGM_EXP_GPU_HEALTH_STATUS"
REPLAYS, RX_ERRORS = "DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", "DCGM_FI_DEV_NVLINK_COUNT_RX_ERRORS"


@pytest.fixture
def exporter(tmp_path):
    def started(*rows, version="4.8.2", encoding="utf-8", **settings):
        """The rows follow a sound one, so the first is on line 2. A bare name is a gauge."""
        lines = [POWER, *rows]
        text = "".join(f"{line}, gauge, Help.\n" if line.isidentifier() else f"{line}\n" for line in lines)
        (tmp_path / "fields.csv").write_text(text, encoding=encoding)
        return DcgmProfile(Exporter(**settings, **({"version": version} if version else {})), tmp_path / "fields.csv")

    return started


def values(profile, *effects, **when):
    return {sample.name: sample.value for sample in simulated(profile, *effects, **when)}


@pytest.mark.parametrize(
    ("row", "version", "cause"),
    [
        (f"{TEMP}, gauge, Heat, in Celsius.", "4.8.2", "has 4 cells"),
        (f"{TEMP}, gauge", "4.8.2", "has 2 cells"),
        (f'{TEMP}, gauge, "Heat, in Celsius."', "4.8.2", "stray quote"),
        (f'{TEMP}, gauge, The "core" sensor.', "4.8.2", "stray quote"),
        (f'{TEMP},gauge,"Never closed', "4.8.2", "stray quote"),
        (f'{TEMP},gauge,"Two\nlines"', "4.8.2", "more than one line"),
        ("  # A comment, with two, commas", "4.8.2", "is indented"),
        ("   ", "4.8.2", "is indented"),
        (f"{TEMP}, guage, Heat.", "4.8.2", "unknown type 'guage'"),
        (f"{TEMP}, Gauge, Heat.", "", "unknown type 'Gauge'"),
        (f"{TEMP},\tgauge, Heat.", "4.8.2", "unknown type"),
        (f"{HEALTH}, label, Health.", "4.8.2", "rejects every scrape"),
        ("DCGM_FI_DRIVER_VERSION", "4.8.2", "is text"),
        ("DCGM_FI_DEV_GPU_TEMPP", "4.8.2", f"did you mean '{TEMP}'"),
        ("DCGM_FI_DEV_GPU_TEMPP", "4.8.3", "version 4.8.3 does not know"),
        ("DCGM_FI_DEV_PCIE_REPLAY_TOTAL", "4.8.2", "version 4.8.2 does not know"),
        ("DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", "4.8.1", "version 4.8.1 does not know"),
        (HEALTH, "3.6.1", "version 3.6.1 does not know"),
        ("Field, Type, Help", "", "no version knows"),
        pytest.param("X" * 200_000, "4.8.2", "does not know", id="a long name"),
    ],
)
def test_a_row_that_stops_the_exporter_leaves_no_series(exporter, row, version, cause):
    profile = exporter(row, version=version)

    assert "fields.csv:2" in profile.why_stopped and cause in profile.why_stopped and len(profile.why_stopped) < 300
    assert profile.doubts and not simulated(profile)


@pytest.mark.parametrize(
    ("row", "version", "served"),
    [
        (f'{TEMP},gauge,"Heat, in ""Celsius""."', "4.8.2", TEMP),
        (f'# A "comment, with, many, commas\n\n  {TEMP} , counter ,', "4.8.2", TEMP),
        (f"{TEMP}, gauge, Heat.\r", "4.8.2", TEMP),
        pytest.param(f"{TEMP}, gauge, {'x' * 200_000}", "4.8.2", TEMP, id="a long help text"),
        ("dcgm_gpu_temp", "4.8.2", "dcgm_gpu_temp"),
        ("DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", "4.8.2", "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS"),
        ("DCGM_FI_DEV_PCIE_REPLAY_TOTAL", "4.8.3", "DCGM_FI_DEV_PCIE_REPLAY_TOTAL"),
    ],
)
def test_a_row_that_the_exporter_takes_is_served(exporter, row, version, served):
    profile = exporter(row, version=version)

    assert (set(values(profile)), profile.doubts) == ({POWER, served}, [])


@pytest.mark.parametrize(
    ("row", "settings", "said"),
    [
        ("DCGM_FI_DEV_NOT_YET_INVENTED", {"version": "4.9.0"}, "fields.csv:2 names"),
        ("DCGM_EXP_NOT_YET_INVENTED", {"version": "4.8.3"}, "fields.csv:2 names"),
        ("DCGM_FI_DEV_NOT_YET_INVENTED", {"version": ""}, "fields.csv:2 names"),
        ("DCGM_FI_DEV_PCIE_REPLAY_TOTAL", {"version": ""}, "exporters.dcgm.version"),
        (TEMP, {"encoding": "utf-8-sig"}, "byte order mark"),
        (f"{TEMP}, label, Heat.", {}, "replaces every series"),
    ],
)
def test_what_the_list_does_not_prove_is_a_doubt(exporter, row, settings, said):
    profile = exporter(row, **settings)

    assert POWER in values(profile) and any(said in doubt for doubt in profile.doubts)


def test_a_label_field_is_a_label_on_the_others_and_no_series(exporter):
    [sample] = simulated(exporter(f"{TEMP}, label, Heat.", "DCGM_FI_DEV_UUID, label, Its UUID."))

    assert sample.name == POWER and TEMP in sample.labels
    assert sample.labels["DCGM_FI_DEV_UUID"] == sample.labels["UUID"]


def test_a_field_that_is_listed_twice_is_served_under_its_first_name(exporter):
    assert set(values(exporter("dcgm_gpu_temp", TEMP))) == {POWER, "dcgm_gpu_temp"}


def test_a_new_name_keeps_the_old_unit_until_the_fields_are_renamed(exporter):
    name = "DCGM_FI_DEV_GPU_UTIL_RATIO"

    assert values(exporter(name, version="4.8.3"))[name] > 90 > 1 > values(exporter(name, version="4.9.0"))[name]


def test_a_stopped_exporter_fails_every_clause_that_rests_on_it(bench):
    line = bench.replace("dcgm-fields.csv", "PCIe retries.", "PCIe retries, in all.")
    run = bench.run("features/", "-m", "gpu_xid or exporter_killed")

    assert [run.scenario(words)["code"] for words in (XID, KILLED)] == ["no_signal"] * 2
    assert f"dcgm-fields.csv:{line} has 4 cells" in run.scenario(XID)["message"]
    assert run.clauses["freshness"] == "fail"


def test_the_power_cap_moves_on_a_healthy_busy_gpu_and_the_brake_has_its_own_counter(exporter):
    cap, brake = "DCGM_FI_DEV_POWER_VIOLATION", "DCGM_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN_NS"
    profile = exporter(cap, brake, "DCGM_FI_DEV_CLOCKS_EVENT_REASONS", HEALTH)

    def rising(*effects, busy):
        before, after = (values(profile, *effects, at=at, busy=busy) for at in (0, 60))
        return {name for name in (cap, brake) if after[name] > before[name]}

    def warning(*effects, busy):
        scrape = simulated(profile, *effects, busy=busy)
        return [sample.labels["health_watch"] for sample in scrape if sample.name == HEALTH and sample.value]

    braked = Change(GPU, "power_braking", 1)
    assert (rising(busy=True), rising(busy=False), rising(braked, busy=False)) == ({cap}, set(), {brake})
    assert (warning(busy=True), warning(braked, busy=False)) == (["POWER"], [])
    assert values(profile)["DCGM_FI_DEV_CLOCKS_EVENT_REASONS"] == 4


@pytest.mark.parametrize(
    ("generation", "served"),
    [("A100", {REPLAYS}), ("Hopper", {REPLAYS}), ("NVIDIA GB200", {RX_ERRORS}), (None, {REPLAYS, RX_ERRORS})],
)
def test_each_generation_has_its_own_nvlink_counters(exporter, generation, served):
    assert set(values(exporter(REPLAYS, RX_ERRORS, generation=generation))) == {POWER, *served}


def test_a_bit_error_rate_is_printed_as_zero(exporter):
    ber = "DCGM_FI_DEV_NVLINK_COUNT_EFFECTIVE_BER_FLOAT"

    assert values(exporter(ber, generation="blackwell"), Change(GPU, "nvlink_ber", 1e-10))[ber] == 0


@pytest.mark.parametrize(
    ("version", "code", "shown"), [("3.4.0", 79, 0), ("3.4.2", 119, 0), ("3.4.2", 48, 48), ("3.5.0", 79, 79)]
)
def test_an_old_exporter_misses_the_xids_that_only_the_kernel_log_has(exporter, version, code, shown):
    gauge, count = "DCGM_FI_DEV_XID_ERRORS", "DCGM_EXP_XID_ERRORS_COUNT"
    scrape = values(exporter(gauge, count, version=version), Event(GPU, "xid", code))

    assert (scrape[gauge], scrape[count]) == (shown, bool(shown))


@pytest.mark.parametrize(("version", "status"), [("4.2.0", 0), ("4.8.2", 10), ("4.8.3", 20)])
def test_the_health_status_of_an_xid_follows_the_version(exporter, version, status):
    scrape = simulated(exporter(HEALTH, version=version), Event(GPU, "xid", 64))

    assert [sample.value for sample in scrape if sample.labels.get("health_watch") == "MEM"] == [status]


@pytest.mark.parametrize(("version", "has"), [("25.11", False), ("25.11.4", False), ("26.05", True)])
def test_slurm_counts_the_gpus_of_a_node_only_from_26_05(version, has):
    assert ("slurm_node_gpus" in values(Profile("slurm", Exporter(dialect="native", version=version)))) == has


def test_a_row_of_the_list_of_names_can_stand_for_each_link():
    ids = field_ids(None)

    assert [ids.get(f"DCGM_FI_DEV_NVLINK_BANDWIDTH_L{link}") for link in (0, 5, 6, 17, 18)] == [
        440,
        445,
        475,
        496,
        None,
    ]
    assert [ids.get(f"DCGM_FI_DEV_NVSWITCH_LATENCY_LOW_P{port}") for port in ("01", "17", "1")] == [704, 768, None]
