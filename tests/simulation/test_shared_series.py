"""Series that are shared between tenants, or forgotten and made again, are those that would be made afresh."""

import pytest

from pagedrill.model.faults.fault import Event
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.selector import Matcher, Selector
from pagedrill.simulation.telemetry import Telemetry

TEMPERATURE = "DCGM_FI_DEV_GPU_TEMP"


@pytest.fixture
def loaded(bench, tools):
    bench.replace("site.yaml", "fields: dcgm-fields.csv}", "fields: dcgm-fields.csv, workload: kubernetes}")
    return bench.loaded(tools)


def select(telemetry, metric):
    return telemetry.select(Selector((Matcher("__name__", metric),)))


def stored(telemetry):
    every = (stream.sample(telemetry.state, 0, 120) for stream in telemetry.select(Selector()))
    return [(each.labels, each.values.tobytes(), each.present.tobytes()) for each in every]


def test_another_tenant_has_its_own_series_only_where_a_label_names_it(loaded):
    usual, other = (Telemetry(loaded.jobs, FleetState(True, tenant=name)) for name in ("", "team-b"))
    renamed = [
        ({k: v.replace("research", "team-b") for k, v in labels.items()}, *rest) for labels, *rest in stored(usual)
    ]
    pairs = zip(select(usual, TEMPERATURE), select(other, TEMPERATURE), strict=True)

    assert stored(other) == renamed != stored(usual)
    assert {(own is theirs, theirs.series.labels.get("namespace")) for own, theirs in pairs} == {
        (True, None),
        (False, "team-b"),
    }


@pytest.mark.parametrize("tenant", ["", "team-b"])
def test_only_what_rules_read_on_the_healthy_fleet_is_kept_and_the_rest_comes_back_the_same(loaded, tenant):
    healthy = Telemetry(loaded.jobs, FleetState(True))
    struck = Telemetry(loaded.jobs, FleetState(True, [Event(loaded.fleet.parts("gpu")[0], "xid", 79)], tenant=tenant))
    before, read, unread = stored(struck), select(healthy, TEMPERATURE), select(healthy, "up")

    for job in loaded.jobs:
        job.forget(TEMPERATURE.__eq__)
    healthy.forget()
    struck.forget()

    assert stored(struck) == before
    assert select(healthy, TEMPERATURE) == read
    assert unread and set(select(healthy, "up")).isdisjoint(unread)
