"""The fleet has the hardware that the site states, and its faults look as real ones do."""

import shutil

import pytest
from bench import PAGE, ROOT
from swept import result_of

from pagedrill.model.errors import InputError

QUIET = "every desk that the contract protects stays quiet"
SLOW = "a fabric link retrains at half its speed"
FULL = "a node's scratch disk fills up"


@pytest.fixture
def reference(bench):
    shutil.rmtree(bench.path("."))
    shutil.copytree(ROOT / "fixtures/reference", bench.path("."))

    def use(**hardware):
        bench.set("site.yaml", hardware=hardware)
        return bench

    return use


@pytest.mark.parametrize(
    ("limit", "hardware", "code"),
    [
        ("2.5e10", {}, "unsupported"),
        ("1e11", {}, "unsupported"),
        ("2.5e10", {"link_speed": "200 Gb/s"}, None),
        ("2.5e10", {"link_speed": "NDR"}, "never_true"),
        ("5e10", {"link_speed": "200G"}, "false_page"),
    ],
)
def test_a_rule_on_the_speed_of_a_link_is_judged_by_the_stated_speed(reference, limit, hardware, code):
    bench = reference(**hardware)
    bench.replace("rules/fabric.yml", "< 5e10", f"< {limit}")
    finding = result_of(bench, SLOW).finding

    assert finding.code == code
    assert ("hardware.link_speed" in finding.message) == (not hardware)


def test_an_exponent_is_not_taken_for_a_speed(reference, tools):
    bench = reference()
    bench.replace("rules/fabric.yml", "< 5e10", "< 1e-12")

    assert bench.loaded(tools).doubts == []


def test_a_speed_that_only_happens_to_fit_is_a_doubt(reference, tools):
    assert ["hardware.link_speed" in doubt for doubt in reference().loaded(tools).doubts] == [True]


@pytest.mark.parametrize(
    ("hardware", "code"),
    [
        ({}, "unsupported"),
        ({"mounts": {"/": "ext4", "/raid": "xfs"}}, None),
        ({"mounts": {"/": "ext4", "/data": "xfs"}}, "no_rule"),
    ],
)
def test_a_rule_that_lists_its_mounts_is_judged_by_the_stated_mounts(reference, hardware, code):
    bench = reference(**hardware)
    bench.replace("rules/storage.yml", "avail_bytes /", 'avail_bytes{mountpoint=~"/|/raid"} /')

    assert result_of(bench, FULL).finding.code == code


def test_a_site_with_no_nfs_has_no_mount_to_hang(reference):
    assert result_of(reference(mounts={"/": "ext4"}), "an NFS mount hangs").verdict == "out_of_scope"


@pytest.mark.parametrize(
    ("hardware", "words"),
    [
        ({"link_speed": "50 GB/s"}, "such as 400 Gb/s"),
        ({"mounts": {"raid": "xfs"}}, "starts with /"),
        ({"mounts": {"/a": "nfs"}}, "root"),
    ],
)
def test_hardware_that_cannot_be_meant_is_refused(reference, hardware, words):
    with pytest.raises(InputError, match=words):
        reference(**hardware).subject()


def pages_for(bench, expr, when):
    bench.write("rules/own.yml", f"groups: [{{name: own, rules: [{{alert: Own, expr: '{expr}', labels: {PAGE}}}]}}]")
    return result_of(bench, when, then=QUIET).verdict == "fail"


@pytest.mark.parametrize(
    ("expr", "when", "pages"),
    [
        ("changes(node_boot_time_seconds[1h]) > 0", "a node is drained and rebooted as planned", True),
        ("time() - node_boot_time_seconds < 300", "a node is drained and rebooted as planned", True),
        ("resets(node_context_switches_total[1h]) > 0", "a node is drained and rebooted as planned", True),
        ("resets(PortXmitDataExtended[1h]) > 0", "a node is drained and rebooted as planned", False),
        ("changes(node_boot_time_seconds[1h]) > 0", "nothing goes wrong for 10m", False),
        ("sum(ceph_mon_quorum_status) < 3", "nothing goes wrong for 10m", False),
        ('DCGM_FI_DEV_GPU_UTIL{pod!=""} < 50', "a job pauses to write a checkpoint", True),
        ("max by (node, gpu) (changes(DCGM_FI_DEV_POWER_USAGE[5m])) == 0", "a tenant's pods keep crashing", False),
    ],
)
def test_what_a_harmless_event_shows(reference, expr, when, pages):
    assert pages_for(reference(link_speed="400G"), expr, when) == pages
