"""Whose page is it? Each case is something that happens on a real cluster in the middle of a drill."""

from dataclasses import replace

import pytest
from rigs.scripted import CHAT, CONTROL, PAGE, REAL, Cluster, Incident, commanded
from rigs.state import own_journal  # noqa: F401

from pagedrill.model.errors import Unreproducible

XID, KILLED, EVAL = (
    "a GPU reports XID 79",
    "the GPU exporter on a node is killed",
    "a model's evaluation score collapses",
)
PAGED, QUIET = "the contracted desk is paged in time", "every desk that the contract protects stays quiet"
MODEL = {"model": "canary-assistant-70b"}
OURS = replace(CONTROL, labels=CONTROL.labels | {"Hostname": "canary-2"}, after=0)
NO_API = {"has_api": False}


def alert(name, rule="", *, options=None, **labels):
    return Incident({"alertname": name, **labels}, rule, **(options or {}))


def says(text):
    return Incident({"alertname": "Text"}, text=text)


REAL_KILL, REAL_XID = commanded("exporter_killed", exporter="dcgm"), commanded("gpu_xid") | NO_API
DOWN = alert("Down", "up == 0", job="dcgm", instance=f"{REAL}:9400")
HOSTLESS = alert("TargetDown", "count by (job) (up == 0)", job="dcgm")
OUTAGE = alert("Outage", options={"tells": {}})

INCLUSIONS = {
    "the drill's own": (XID, [OURS], {}, None),
    "another GPU": (XID, [replace(OURS, labels=OURS.labels | {"gpu": "1"})], {}, "never_true"),
    "only its rack": (XID, [alert("R", "count by (rack) (DCGM_FI_DEV_XID_ERRORS)", rack="canary-rack-01")], {}, None),
    "both canary nodes": (XID, [OURS, replace(CONTROL, after=0)], {}, "unattributed"),
    "text alone": (XID, [says("Xid 79 on canary-2")], NO_API, None),
    "only the scraped address": (KILLED, [alert("Down", job="dcgm", instance="drill.example:9762")], NO_API, None),
    "no host": (KILLED, [HOSTLESS], {}, "unattributed"),
    "no host, but listed": (KILLED, [HOSTLESS], {"alert_names": {"exporter_killed": ["TargetDown"]}}, None),
    "inhibited by a real outage": (XID, [replace(OURS, tells={}, inhibited_by="Outage"), OUTAGE], {}, "unattributed"),
    "real node": (KILLED, [DOWN], REAL_KILL, None),
    "real node, other exporter": (
        KILLED,
        [replace(DOWN, labels=DOWN.labels | {"job": "node"})],
        REAL_KILL,
        "unattributed",
    ),
    "real node, other metric": (KILLED, [alert("Pod", "kube_pod_ready == 0", node=REAL)], REAL_KILL, "unattributed"),
    "real node's namesake": (KILLED, [alert("Down", "up == 0", instance=f"{REAL}0:9400")], REAL_KILL, "never_true"),
    "real node, text": (XID, [says(f"Xid 79 on GPU 3 of {REAL}")], REAL_XID, None),
    "real node, other XID": (XID, [says(f"Xid 48 on GPU 6 of {REAL}")], REAL_XID, "unattributed"),
}

TOLD = alert("Eval", "model_eval_score < 0.7", options={"tells": {CHAT: 50}}, **MODEL)
SLOW = alert("Slow", "min(model_eval_score) < 0.7", options={"fires": 900, "tells": {PAGE: 930}})
EXCLUSIONS = {
    "handed over": ([TOLD], {}, None),
    "a real page meanwhile": ([TOLD, alert("Down", "up == 0", instance="gpu-9:9400")], {}, None),
    "a slower route to the pager": (
        [replace(TOLD, fires=540, tells={CHAT: 570, PAGE: 840}, routes=2)],
        {},
        "paged_exclusion",
    ),
    "the same, unseen": ([replace(TOLD, fires=540, tells={CHAT: 570, PAGE: 840})], NO_API, "paged_exclusion"),
    "a slow rule that names no host": ([TOLD, SLOW], {}, "unattributed"),
    "a rule that outlasts the drill": (
        [TOLD, replace(SLOW, labels=SLOW.labels | MODEL, fires=9000, tells={})],
        {},
        "unsupported",
    ),
    "another name than is listed": (
        [alert("Other", **MODEL)],
        NO_API | {"alert_names": {"model_bad_eval": "Eval"}},
        "paged_exclusion",
    ),
}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    return lambda *incidents, **options: Cluster(tmp_path, monkeypatch, incidents, **options)


@pytest.mark.parametrize(("fault", "incidents", "options", "code"), INCLUSIONS.values(), ids=INCLUSIONS)
def test_a_page_counts_only_if_it_is_the_drills(cluster, fault, incidents, options, code):
    staged = cluster(*incidents, **options)
    finding = staged.drill(fault, PAGED)

    assert finding.code == code, finding.message
    assert not (code and staged.closed)


@pytest.mark.parametrize(("incidents", "options", "code"), EXCLUSIONS.values(), ids=EXCLUSIONS)
def test_an_exclusion_passes_only_if_nothing_of_it_can_still_page(cluster, incidents, options, code):
    finding = cluster(*incidents, CONTROL, **options).drill(EVAL, QUIET)

    assert finding.code == code, finding.message


@pytest.mark.parametrize(
    ("fault", "incident", "options", "closed"),
    [
        (XID, OURS, {}, ["Xid"]),
        (KILLED, DOWN, REAL_KILL, ["Down"]),
        (KILLED, replace(DOWN, lasting=True), REAL_KILL, []),
        (XID, says("[FIRING:2] Xid 79 on canary-2; Xid 79 on gpu-12"), NO_API, []),
    ],
    ids=["canary", "real node", "still firing", "text alone"],
)
def test_an_incident_is_closed_only_if_it_surely_holds_nothing_real(cluster, fault, incident, options, closed):
    staged = cluster(incident, **options)

    assert (staged.drill(fault, PAGED).code, staged.closed) == (None, closed)


def test_a_page_about_an_excluded_events_symptom_counts_against_it(cluster):
    idle = alert("GpuIdle", "DCGM_FI_DEV_GPU_UTIL == 0", options={"closed": 60}, Hostname="canary-2", gpu="0")
    finding = cluster(idle).drill("a tenant's program crashes with each application XID in turn", QUIET)

    assert finding.code == "paged_exclusion", finding.message


def test_an_earlier_drills_open_incident_is_no_false_page(cluster):
    leftover = replace(OURS, pending=10**6, fires=10**6, tells={PAGE: -3000}, lasting=True)

    finding = cluster(leftover, CONTROL).drill("nothing goes wrong for 1 hour", QUIET)

    assert (finding.code, "is still open" in finding.message) == ("not_steady", True)


BUSY = alert("Busy", "DCGM_FI_DEV_GPU_UTIL > 90", Hostname="canary-2", gpu="0")
AS_THE_WINDOW_ENDS = {
    "pending": (replace(BUSY, fires=3900, tells={PAGE: 3930}), "false_page"),
    "on its way": (replace(BUSY, fires=3590, tells={PAGE: 3800}), "false_page"),
    "pending for longer than the drill waits": (replace(BUSY, fires=10**6, tells={}), "unsupported"),
    "pending on a real node": (replace(BUSY, labels=BUSY.labels | {"Hostname": REAL}, fires=10**6, tells={}), None),
    "bound for a chat": (replace(BUSY, fires=3900, tells={CHAT: 3930}), None),
}


@pytest.mark.parametrize(("incident", "code"), AS_THE_WINDOW_ENDS.values(), ids=AS_THE_WINDOW_ENDS)
def test_a_healthy_cluster_passes_only_if_no_alert_about_it_can_still_page(cluster, incident, code):
    finding = cluster(incident, CONTROL).drill("nothing goes wrong for 1 hour", QUIET)

    assert finding.code == code, finding.message


def test_one_scenarios_late_page_does_not_pass_the_next(cluster):
    staged = cluster(replace(says("GpuEcc on canary-2 GPU 3"), tells={PAGE: 720}, lasting=True, closed=800), **NO_API)

    assert staged.drill("a GPU has a double-bit memory error", PAGED).code == "late"
    assert staged.drill("a GPU overheats", PAGED).code == "not_paged"


def test_an_incident_that_a_person_closes_says_nothing_about_resolution(cluster):
    down = alert("LinkDown", "node_infiniband_state_id != 4", options={"closed": 100}, instance="canary-2:9100")
    finding = cluster(down).drill("a fabric link goes down", "a repair resolves the page as the contract requires")

    assert (finding.code, "was closed before the alert ended" in finding.message) == ("unsupported", True)


def test_a_control_never_shares_a_real_node_with_the_event(cluster):
    staged = cluster(replace(CONTROL, after=9), **commanded("*_xid"))
    staged.drill("a GPU reports XID 13", QUIET)
    history = staged.history

    assert [each.fault for each in history.injections if each.node.node == REAL] == ["app_xid"]
    assert any(each.is_control for each in history.injections)


def test_an_undo_that_fails_does_not_swallow_ctrl_c(cluster):
    def raising(error):
        def fail(*_):
            raise error

        return fail

    staged = cluster(OURS)
    staged.journal.complete = raising(Unreproducible("The undo failed."))
    staged.subject.progress.report = lambda phase, *_: phase == "watching" and raising(KeyboardInterrupt)()

    with pytest.raises(KeyboardInterrupt):
        staged.drill(XID, PAGED)
