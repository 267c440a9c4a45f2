"""No fault goes in without leave, and none stays in."""

import signal
import time

import pytest
from rigs.vendor import KILLED, STAGING, XID, command, until

# One fault on the canary and one by a command, which is slow so that a kill can land in the middle of it.
TWO_FAULTS = """
    Feature: Two faults
      Scenario: Both
        When a GPU reports XID 79
        And 1 second later, the GPU exporter on a node is killed
        Then the "infrastructure" desk is paged within 1 second
    """
BREAK = {"inject": "sleep 0.3; touch broken; sleep 0.2", "undo": "sleep 0.2; rm -f broken; sleep 0.2"}


@pytest.fixture
def breakable(vendor):
    vendor.bench.only_feature(TWO_FAULTS)
    vendor.bench.set("contract.yaml", clauses=[{"id": "1", "covers": "fan_failure", "desk": "model", "within": "1s"}])
    vendor.staging["allow_nodes"].append("spare-7")
    by_command = {"method": "command", "node": "spare-7", "exporter": "dcgm", **BREAK}
    vendor.staging["inject"] = {"exporter_killed": by_command, "*": "canary"}
    vendor.receivers["pager"] = {}  # so that no page of one drill is waited for by the next
    vendor.start()
    return vendor


def in_place(vendor):
    return ["canary"] * bool(vendor.canary.faults) + ["command"] * vendor.bench.path("broken").exists()


def recover(vendor, *arguments):
    with command(vendor.bench, "recover", *arguments) as process:
        output = "".join(process.communicate(timeout=120))
    return process.returncode, output


@pytest.mark.parametrize("moments", [range(0, 20, 2), range(1, 20, 2)], ids=["even", "odd"])
def test_a_kill_at_any_of_twenty_moments_leaves_nothing_that_recover_does_not_take_out(breakable, moments):
    """They run from the first journal entry, through both injections, to the middle of the last undo."""
    found = []
    for moment in moments:
        with breakable.drill("features/") as process:
            until(lambda: breakable.journal)
            time.sleep(moment * 0.2)
            process.kill()
        found.append(in_place(breakable))

        assert recover(breakable)[0] == 0
        time.sleep(0.4)  # for an injection that was in flight to land, if it could
        assert (in_place(breakable), breakable.journal) == ([], []), f"after a kill at moment {moment}"

    assert ["canary"] in found and ["canary", "command"] in found


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_an_interruption_undoes_everything_and_passes_nothing(breakable, number):
    breakable.bench.replace("../features/own.feature", "within 1 second", "within 1 minute")
    process = breakable.drill("features/")
    until(lambda: in_place(breakable) == ["canary", "command"])
    process.send_signal(number)
    run = breakable.bench.finish(process)

    assert (run.status, run.scenario("Both")["code"]) == (2, "interrupted")
    assert (in_place(breakable), breakable.journal) == ([], [])


def test_one_drill_runs_at_a_time_and_the_next_completes_a_killed_ones_undo(breakable):
    breakable.bench.replace("../features/own.feature", "within 1 second", "within 1 minute")
    with breakable.drill("features/") as first:
        until(lambda: in_place(breakable) == ["canary", "command"])
        second, recovery = breakable.run("features/"), recover(breakable, "--site=site/site.yaml")
        still = in_place(breakable)
        first.kill()

    assert (second.status, recovery[0], still) == (4, 1, ["canary", "command"])
    assert "another drill of this site is running" in second.output and "another drill" in recovery[1]
    assert "completed the undo of an earlier drill" in breakable.run("features/", "-k", "nothing").output
    assert in_place(breakable) == []


def test_an_undo_that_fails_is_shouted_about_and_stops_the_next_drill(breakable):
    breakable.staging["inject"]["exporter_killed"]["undo"] = "test -e mended && rm -f broken"
    breakable.write_site()
    run = breakable.run("features/")

    assert (run.status, run.summary["verdict"], in_place(breakable)) == (1, "incomplete", ["command"])
    assert "A FAULT IS STILL IN PLACE" in run.output
    assert "left a fault in place" in breakable.run("features/").output

    breakable.bench.write("mended", "")
    assert (recover(breakable)[0], in_place(breakable)) == (0, [])


def test_a_dry_run_needs_no_secret_and_no_server_and_writes_nothing(vendor):
    run = vendor.bench.run_warm("features/", "--drill-target=staging", "--drill-dry-run", **vendor.night)

    assert (run.status, run.folder.exists()) == (0, False)
    assert "at 0s: XID 79 on GPU 1 on canary-2, by the canary" in run.output
    assert "then, as a control for the infrastructure desk" in run.output and "this takes about" in run.output
    assert "the site gives no staging.alertmanager" in run.output


@pytest.mark.parametrize(
    ("arguments", "staging", "says"),
    [
        (STAGING[:1], {}, "add --drill-for-real"),
        ((*STAGING, "-n", "2"), {}, "leave out -n"),
        (("--drill-target=lab",), {}, "name the vendor's rules"),
        (STAGING, {"allow_nodes": "canary-1"}, "the canary's node 'canary-2' is not under 'allow_nodes'"),
        (STAGING, {"inject": {"gpu_xid": {"method": "dcgmi", "node": "gpu-9"}}}, "'gpu-9' is not under 'allow_nodes'"),
        (STAGING, {"inject": {"gpu_xdi": "canary"}}, "did you mean 'gpu_xid'?"),
        (STAGING, {"prometheus": {"url": "http://127.0.0.1:9", "token_env": "UNSET"}}, "UNSET is not set"),
        (STAGING, {"prometheus": {"url": "http://me:hunter2@127.0.0.1:9"}}, "leave credentials"),
    ],
    ids=["opt-in", "workers", "lab", "canary", "node", "fault", "secret", "password"],
)
def test_what_is_unsafe_or_unclear_is_refused_before_anything_starts(vendor, arguments, staging, says):
    vendor.staging |= staging
    vendor.write_site()
    run = vendor.bench.run_warm(XID, KILLED, *arguments, **vendor.environment)

    assert (run.status, says in run.output, "hunter2" in run.output) == (4, True, False), run.output
