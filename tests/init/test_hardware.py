"""The nodes of a mixed cluster, learned from ten days of its history in a real Prometheus, and compared with it."""

import re
import shutil
import time

import numpy as np
import pytest
import yaml

from pagedrill.binaries.programs import prometheus
from pagedrill.init.live.nodes import hostlist
from pagedrill.init.live.recognition import healthy_metrics, profile_of
from pagedrill.model.hostlists import expand
from pagedrill.simulation.samples import Samples
from pagedrill.targets.rehearsal.rules.database import remote_write
from pagedrill.targets.rehearsal.rules.protobuf import rows_of
from pagedrill.targets.rehearsal.rules.query_server import STORAGE_FLAGS
from reports import pagedrill

pytestmark = pytest.mark.xdist_group("hardware")
H100, A100, GIGABIT = "NVIDIA H100 80GB HBM3", "NVIDIA A100-SXM4-80GB", 1e9 / 8
GPUS = {"dgx-01": (H100, 8), "dgx-02": (H100, 8), "dgx-03": (H100, 8), "a1": (A100, 4), "a2": (A100, 3)}
MOUNTS = [
    ("/", "ext4", 1e11),
    ("/data", "xfs", 1e12),
    ("/raid", "xfs", 1e13),
    ("/run", "tmpfs", 1),
    ("/boot", "ext4", 1),
]
OTHERS = "load1 load5 load15 time_seconds boot_time_seconds context_switches_total cpu_seconds_total filefd_allocated "
OTHERS += "filefd_maximum memory_MemTotal_bytes memory_MemFree_bytes memory_Cached_bytes memory_Buffers_bytes "
OTHERS += "memory_SwapFree_bytes memory_SwapTotal_bytes vmstat_oom_kill vmstat_pgmajfault nfs_rpcs_total"


def series_of(host):
    """Each with its value in the past, and in the last hour."""
    model, count = GPUS.get(host, ("", 0))
    dcgm, node = {"job": "dcgm", "instance": f"{host}:9400"}, {"job": "node", "instance": f"{host}:9100"}
    yield from (("up", job, 1, 1) for job in [node, dcgm][: 1 + bool(count)])
    for name in ["up", *healthy_metrics(profile_of("ipmi"))] if count else ():
        yield name, {"job": "ipmi", "instance": f"{host}-bmc"}, 1, 1
    for gpu in range(count):
        yield "DCGM_FI_DEV_GPU_TEMP", dcgm | {"gpu": str(gpu), "modelName": model, "Hostname": host}, 40, 40
    yield from ((f"node_{name}", node, 1, 1) for name in OTHERS.split() + ["systemd_unit_state"] * (not count))
    ports = {H100: [(400, 400), (400, 400), (0, 0)], A100: [(200, 200)]}.get(model, [])
    if host == "dgx-02":
        ports[:2] = (400, 0), (400, 100)  # one has just died, and one has just slowed down
    for number, speeds in enumerate(ports):
        port = node | {"device": f"mlx5_{number}", "port": "1"}
        yield "node_infiniband_state_id", port, *(4 if speed else 1 for speed in speeds)
        yield "node_infiniband_rate_bytes_per_second", port, *((speed or 10) * GIGABIT for speed in speeds)
    for name, speed in (("bond0", 100), ("eno2", 0), ("veth12ab", 10)):
        yield "node_network_up", node | {"device": name}, bool(speed), bool(speed)
        yield "node_network_speed_bytes", node | {"device": name}, *[speed * GIGABIT or -125000] * 2
    for mountpoint, fstype, size in MOUNTS if count else MOUNTS[:1]:
        yield "node_filesystem_size_bytes", node | {"mountpoint": mountpoint, "fstype": fstype}, size, size


@pytest.fixture(scope="module")
def serving(tools, tmp_path_factory):
    def serve(days, hosts):
        times = np.arange(-days * 86400, 500, 240.0)
        with prometheus(tools.prometheus, {}, STORAGE_FLAGS, tmp_path_factory.mktemp("past")) as server:
            every = (
                Samples(
                    {"__name__": name, **labels}, times, np.where(times < -3600, then, now) * 1.0, np.isfinite(times)
                )
                for host in hosts
                for name, labels, then, now in series_of(host)
            )
            remote_write(server, ((each.labels, rows_of(each, time.time())) for each in every))
            yield f"--from-prometheus=http://{server.address}"

    return serve


@pytest.fixture(scope="module")
def mixed(serving):
    yield from serving(10, [*GPUS, "login1"])


@pytest.fixture
def young(serving):
    yield from serving(1, ["dgx-01", "dgx-02"])


def learn(folder, server):
    (rules := folder / "rules.yml").write_text("groups: [{name: a, rules: [{alert: Down, expr: up == 0}]}]")
    result = pagedrill("init", folder, server, "--rules", rules)
    assert result.exit_code == 0, result.output
    site = yaml.safe_load((folder / "site.yaml").read_text())
    return site, [key for key in site["assumed"] if key.startswith(("fleet", "hardware", "node_types"))]


@pytest.fixture(scope="module")
def learned(mixed, tmp_path_factory):
    return (folder := tmp_path_factory.mktemp("learned")), *learn(folder, mixed)


def test_a_port_that_has_just_failed_is_cabled_and_one_that_was_never_up_is_not(learned):
    assert learned[1]["node_types"]["h100"] | {"exporters": None} == {
        "role": "gpu",
        "hosts": "dgx-[01-03]",
        "gpus": 8,
        "gpu_model": H100,
        "ports": {"mlx5_[0-1]": "400G", "mlx5_2": "uncabled"},
        "interfaces": {"bond0": "100G", "eno2": "uncabled"},
        "mounts": {"/raid": "xfs", "/data": "xfs", "/": "ext4"},
        "exporters": None,
    }


def test_a_role_a_missing_gpu_and_a_missing_bmc_are_guesses(learned):
    _, site, guesses = learned

    assert guesses == ["node_types.a100.gpus", "node_types.login.role", "node_types.login.virtual"]
    assert (site["node_types"]["a100"]["gpus"], site["node_types"]["login"]["role"]) == (4, "login")


def test_a_collector_of_the_login_node_is_not_put_on_the_others(learned):
    types = learned[1]["node_types"]

    assert types["h100"]["exporters"] == {"dcgm": {}, "node": {"without": ["systemd"]}, "ipmi": {}}
    assert "exporters" not in types["login"]


def test_a_short_history_cannot_tell_an_unused_link_from_a_dead_one(young, tmp_path):
    site, guesses = learn(tmp_path, young)

    assert (site["fleet"]["nodes"], site["hardware"]["gpu_model"]) == (2, H100)
    assert guesses == ["hardware.ports", "hardware.interfaces"]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("", "", ""),
        (f'"{H100}"', "H100", ""),
        (f'"{H100}"', "H200", "node_types.h100.gpu_model is H200"),
        ('"200G"', "400G", "mlx5_0 runs at 200G"),
        ("mlx5_2: uncabled", "mlx5_2: 400G", "mlx5_2 has been down throughout"),
        (", mlx5_2: uncabled", "", "node_types.h100.ports lacks mlx5_2"),
        ("/raid: xfs", "/raid: ext4", "/raid is xfs"),
        ("dgx-[01-03]", "dgx-[01-02]", "On dgx-03, no type"),
        ("dgx-[01-03]", "dgx-[01-04]", "has dgx-04"),
    ],
)
def test_hardware_that_differs_is_drift(mixed, learned, tmp_path, monkeypatch, old, new, says):
    monkeypatch.setenv("COLUMNS", "1000")
    for name in ("_binaries", "_features", "examine_files"):
        monkeypatch.setattr(f"pagedrill.doctor.checks.{name}", lambda *arguments: None)
    site = shutil.copytree(learned[0], tmp_path / "copy") / "site.yaml"
    assert old in site.read_text()
    site.write_text(site.read_text().replace(old, new))

    output = pagedrill("doctor", "--site", site, mixed).output
    problems = re.findall(r"(?m)^PROBLEM +drift +((?:On (?!a2, the server shows 3)|node_types).*)", output)

    assert "On a2, the server shows 3 GPUs" in output
    assert any(says in line for line in problems) if says else problems == [], output


@pytest.mark.parametrize("names", ["n9,n10,n11", "a01,a02,a04,b", "r1-n1.x,r1-n2.x,r2-n1.x", "10.0.0.1,10.0.0.2"])
def test_a_hostlist_gives_back_its_names(names):
    assert sorted(expand(hostlist(names.split(",")))) == sorted(names.split(","))
