"""Profiles serve what the real exporters serve, quirks included."""

import numpy as np
import pytest

from pagedrill.exporters.dcgm import DcgmProfile
from pagedrill.exporters.profile import Profile
from pagedrill.model.fault import Change, Event, Fault
from pagedrill.model.fleet import Fleet
from pagedrill.model.site import Exporter
from pagedrill.model.state import FleetState

FLEET = Fleet(1, 1)
[GPU], [PORT] = FLEET.parts("gpu"), FLEET.parts("port")


def served(profile, metric, at, *effects):
    """The labels and value of each series of a metric in one scrape."""
    state = FleetState(True, [Fault("test", "", effects=effects)])
    found = []
    for series in profile.series(profile.instances(FLEET)[0], FLEET, state):
        [value], [present] = series.sample(state, np.array([float(at)]))
        if series.labels["__name__"] == metric and present and not series.withheld:
            found.append((series.labels, value))
    return found


def dcgm(version, tmp_path=None, *fields):
    if tmp_path:
        (tmp_path / "fields.csv").write_text("".join(f"{field}, gauge, Help.\n" for field in fields))
    return DcgmProfile(Exporter(version=version), tmp_path and tmp_path / "fields.csv")


@pytest.mark.parametrize(
    ("version", "healthy", "faulty"),
    [("3.4.0", [(None, 0)], [(None, 79)]), ("3.3.9-3.6.1", [("0", 0)], [("79", 79)]), ("4.8.2", [], [("79", 79)])],
)
def test_the_xid_gauge_changes_its_labels_and_sticks(version, healthy, faulty):
    def codes(at):
        series = served(dcgm(version), "DCGM_FI_DEV_XID_ERRORS", at, Event(GPU, "xid", 79))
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
    series = served(dcgm(version, tmp_path, health), health, 0, Event(GPU, "xid", 79))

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

    assert (set(labels), value) == ({"__name__", "source", "node_guid", "port_guid", "port_num"}, 1.5e-254)


def test_a_counter_adds_up_its_rate():
    node, errors = Profile("node", Exporter()), Change(PORT, "symbol_errors", to=2, at=100)
    counts = [served(node, "node_infiniband_symbol_error_total", at, errors)[0][1] for at in (-600, 100, 160)]

    assert counts == [0, 0, 120]


def test_each_cpus_modes_add_up_to_the_clock():
    node = Profile("node", Exporter())
    before, after = (sum(value for _, value in served(node, "node_cpu_seconds_total", at)) for at in (0, 60))

    assert after - before == pytest.approx(60 * len(FLEET.parts("cpu")))
