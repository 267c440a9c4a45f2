"""Live freshness is the age of the readings, whatever their timestamps say."""

import math
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml
from bench import ROOT
from rigs.exporter import exporter
from rigs.scripted import Cluster
from rigs.state import own_journal  # noqa: F401
from rigs.vendor import XID

from pagedrill.clients.prometheus_api import StoredSeries
from pagedrill.engine.subject import Subject
from pagedrill.judge.freshness import stays_fresh
from pagedrill.model.run.abilities import STAGING
from pagedrill.model.run.history import History
from pagedrill.targets.live.history import builder
from pagedrill.targets.live.observe.sample_ages import measured_feed

NOW, MAX_AGE = 1.8e9, 120
ENERGY, POWER, HEAT = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_GPU_TEMP"
CLOCK = "DCGM_FI_DEV_SM_CLOCK"


def series(reading, since=-1000, until=0, instance="gpu-1", **labels):
    """Scraped every 15 s. `reading` is a constant, or a function of the seconds from now."""
    samples = [(NOW + at, reading(at) if callable(reading) else reading) for at in range(-1200, until + 1, 15)]
    return StoredSeries({"instance": instance, **labels}, [sample for sample in samples if sample[0] >= NOW + since])


def rises(every=30, stops=math.inf, resumes=math.inf):
    return lambda at: NOW + (min(at, stops) if at < resumes else at) // every * every


def dcgm(*energy, since=-1000, **others):
    return {
        "up": [series(1, since)],
        CLOCK: [series(345, since)],
        ENERGY: energy,
        HEAT: [series(33, since, gpu="0")],
    } | others


def node(**metrics):
    return {"up": [series(1)], "node_load1": [series(0.5)], **metrics}


def of_ports(*readings):
    ports = [series(reading, port_guid=str(number)) for number, reading in enumerate(readings)]
    return {"up": [series(1)], "PortXmitDataExtended": ports}


def of_a_bmc(watts):
    return {"up": [series(1)], "ipmi_up": [series(1)], "ipmi_dcmi_power_consumption_watts": [series(watts)]}


WANDERS = [series(lambda at: 70 + at // 30 % 3, gpu="0")]
CASES = {
    "an idle GPU": ("dcgm", dcgm(series(rises(), gpu="0")), None),
    "a frozen exporter": ("dcgm", dcgm(series(7, gpu="0")), "stale"),
    "one frozen GPU": ("dcgm", dcgm(series(rises(), gpu="0"), series(rises(stops=-200), gpu="1")), "stale"),
    "a freeze that ended": ("dcgm", dcgm(series(rises(stops=-400, resumes=-200), gpu="0")), "stale"),
    "an earlier drill's freeze": ("dcgm", dcgm(series(rises(stops=-900, resumes=-570), gpu="0")), None),
    "polled less often than is said": ("dcgm", dcgm(series(rises(every=300), gpu="0")), "stale"),
    "polled slowly, but in time": ("dcgm", dcgm(series(rises(every=90), gpu="0")), None),
    "frozen under the newer name": ("dcgm", dcgm(DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL=[series(7, gpu="0")]), "stale"),
    "a GPU that changes hands": (
        "dcgm",
        dcgm(series(rises(), until=-300, gpu="0", hpc_job="1"), series(rises(), since=-285, gpu="0")),
        None,
    ),
    "frozen in one of two clusters": (
        "dcgm",
        dcgm(series(7, gpu="0", site="x"), series(rises(), gpu="0"), up=[series(1, site="x"), series(1)]),
        "stale",
    ),
    "too young to tell": ("dcgm", dcgm(series(7, since=-90, gpu="0"), since=-90), "not_witnessed"),
    "only the counter is stuck": ("dcgm", dcgm(series(7, gpu="0"), **{POWER: WANDERS}), "not_witnessed"),
    "a GPU that has no counter": ("dcgm", dcgm(series(0, gpu="0"), **{POWER: WANDERS}), None),
    "no counter, and nothing moves": ("dcgm", dcgm(**{POWER: [series(70, gpu="0")]}), "not_witnessed"),
    "no field that could move": ("dcgm", dcgm(**{HEAT: []}), "not_witnessed"),
    "an idle host": ("node", node(node_time_seconds=[series(rises(1))]), None),
    "a cached page": ("node", node(node_time_seconds=[series(rises(1, stops=-300))]), "stale"),
    "a cached page with no clock": ("node", node(node_cpu_seconds_total=[series(9, mode="idle")]), "stale"),
    "a delayed page": ("node", node(node_time_seconds=[series(lambda at: NOW + at - 600)]), "not_witnessed"),
    "a fabric with an unused port": ("ufm", of_ports(5, rises()), None),
    "a stalled fabric collector": ("ufm", of_ports(5, 6), "stale"),
    "a calm BMC": ("ipmi", of_a_bmc(lambda at: 700 + (at > -400)), None),
    "a BMC that never moves": ("ipmi", of_a_bmc(700), "not_witnessed"),
}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    sources = {"pager": {"kind": "webhook", "desk": "infrastructure", "token_env": "UNUSED"}}
    site = {"format": 1, "contract": str(ROOT / "fixtures/reference/contract.yaml")}
    site["exporters"] = {"dcgm": {"version": "4.8.2"}, "node": {}, "ufm": {}, "ipmi": {}}
    site["staging"] = {"allow_nodes": ["canary-1", "canary-2"], "sources": sources}
    (path := tmp_path_factory.mktemp("site") / "site.yaml").write_text(yaml.safe_dump(site))
    return {job.profile.name: job for job in Subject(path, target=STAGING).setup.jobs}


@pytest.fixture
def judged(jobs, monkeypatch):
    def judge(name, stored, spare=(), expect_nodes=0, held_still=False):
        monkeypatch.setattr(time, "time", lambda: NOW)
        server = SimpleNamespace(query=lambda expression, ago: stored.get(expression.split('"')[1], []))
        terms = spare, expect_nodes, MAX_AGE, lambda *_: held_still
        feed = measured_feed(server, jobs[name], NOW - 600, lambda *_: False, *terms)
        return stays_fresh(History(STAGING, [], 600, True, feeds=[replace(feed, measured=True)]), MAX_AGE)

    return judge


@pytest.mark.parametrize(("name", "stored", "code"), CASES.values(), ids=CASES)
def test_only_a_reading_that_must_move_accuses(judged, name, stored, code):
    finding = judged(name, stored)

    assert finding.code == code, finding.message
    assert not code or "stood still" in finding.message or "behind" in finding.message or ENERGY in finding.message


def test_what_the_drill_froze_is_exempt(judged):
    assert judged(*CASES["one frozen GPU"][:2], held_still=True).code is None


def test_a_drill_exempts_only_the_node_whose_gpu_it_froze(tmp_path, monkeypatch):
    exempt = []

    def note(api, job, start, is_exempt, spare, expect_nodes, max_age, may_stand_still):
        exempt.extend((job.profile.name, host) for host in ("canary-1", "canary-2") if may_stand_still(job, host))

    staged = Cluster(tmp_path, monkeypatch, [])
    monkeypatch.setattr(builder, "measured_feed", note)
    staged.drill("a GPU falls off the bus, and its readings freeze", "the contracted desk is paged in time")

    assert exempt == [("dcgm", "canary-2")]


def test_the_canary_can_be_stale_but_is_never_in_doubt(judged):
    assert judged(*CASES["a frozen exporter"][:2], spare=["gpu-1"]).code == "stale"
    assert judged(*CASES["no field that could move"][:2], spare=["gpu-1"]).code is None


def test_the_canary_does_not_stand_in_for_a_real_clusters_exporter(judged):
    finding = judged("ufm", of_ports(rises()), spare=["gpu-1"], expect_nodes=8)

    assert (finding.code, "the canary is the only target" in finding.message) == ("stale", True)


def test_a_real_prometheus_shows_the_frozen_gpu_and_not_the_idle_ones(vendor):
    def page(*energies):
        return "".join(f'{CLOCK}{{gpu="{n}"}} 345\n{ENERGY}{{gpu="{n}"}} {mj}\n' for n, mj in enumerate(energies))

    pages = {"real-1": lambda: page(time.time(), time.time()), "real-2": lambda: page(time.time(), time.time())}
    with exporter(pages) as targets:
        vendor.jobs.append({"job_name": "dcgm", "static_configs": targets})
        vendor.staging["expect_nodes"] = 2
        vendor.bench.replace("contract.yaml", "max_age: 15s", "max_age: 8s")
        vendor.start("prometheus", "alertmanager")
        idle = vendor.run(XID)
        assert (idle.status, idle.clauses["freshness"]) == (0, "pass"), idle.output

        pages["real-2"] = lambda: page(time.time(), 7)
        frozen = vendor.run(XID)

    assert frozen.clauses["freshness"] == "fail", frozen.output
    assert f"{ENERGY} of GPU 1 at real-2 stood still" in frozen.scenario("XID")["message"]
