"""A user's own exporter, injectors, checks and faults."""

import textwrap

import pytest
from bench import PAGE, XID

from pagedrill.model.errors import InputError

CAPTURE = """
    # HELP acme_gpu_ok 1 if the GPU passed its last check
    # TYPE acme_gpu_ok gauge
    acme_gpu_ok{host="dgx-17",slot="A"} 1
    acme_gpu_ok{host="dgx-17",slot="B"} 1
    acme_gpu_celsius{host="dgx-17",gpu="3"} 41
    acme_raid_degraded{host="dgx-17"} 0
    # TYPE acme_runs counter
    acme_runs{host="dgx-17"} 5120
    acme_replays_total{host="dgx-17"} 7
"""


@pytest.fixture
def acme(bench):
    def use(*series, **settings):
        bench.write("acme.prom", CAPTURE)
        own = {"capture": "acme.prom", "captured_on": "dgx-17", "series": list(series), **settings}
        bench.set(
            "site.yaml", exporters={"acme": own}, monitoring={"rules": "rules", "alertmanager": "alertmanager.yml"}
        )

    return use


def signals(history):
    return [(signal.metric, signal.how, signal.labels["host"]) for signal in history.injections[0].signals]


def test_a_capture_shows_the_state_that_the_site_maps_and_no_other(bench, acme):
    acme(
        {"match": "acme_gpu_celsius", "by": "gpu", "shows": "gpu.temperature"},
        {"match": "acme_replays_total", "counts": "gpu.pcie_replays"},
        {"match": "acme_gpu_ok", "absent_when": "not gpu.readable"},
    )
    bench.rules(
        {"alert": "Hot", "expr": "acme_gpu_celsius > 85"}, {"alert": "Replays", "expr": "acme_replays_total > 7"}
    )

    assert [(a.name, a.fired_at, a.labels["host"]) for a in bench.history("overheat").alerts] == [
        ("Hot", 600, "gpu-node-002")
    ]
    assert [(a.name, a.fired_at) for a in bench.history("degrade_pcie").alerts] == [("Replays", 60)]
    assert signals(bench.history("lose_gpu")) == [("acme_gpu_ok", "vanished", "gpu-node-002")] * 2
    assert signals(bench.history("report_xid")) == []


@pytest.mark.parametrize(("gpu", "slots"), [(1, ["B"]), (3, ["3"])])
def test_label_values_that_are_not_our_names_stand_for_components_in_order(bench, acme, gpu, slots):
    acme({"match": "acme_gpu_ok", "by": "slot", "when": "gpu.xid", "reads": 0})

    assert [signal.labels["slot"] for signal in bench.history("report_xid", gpu=gpu).injections[0].signals] == slots


@pytest.mark.parametrize(("expression", "code"), [("acme_gpu_ok == 0", None), ("acme_gpu_ok == 2", "never_true")])
def test_a_clause_can_pass_or_fail_on_a_capture_alone(bench, acme, expression, code):
    acme({"match": 'acme_gpu_ok{slot="A"}', "when": "gpu.xid == 79", "reads": 0})
    bench.rules({"alert": "Bad", "expr": expression, "labels": PAGE})

    assert bench.scenario(XID)["code"] == code


def test_a_counter_that_stands_still_only_in_the_capture_accuses_nobody(bench, acme):
    acme()
    bench.rules({"alert": "Stuck", "expr": "increase(acme_runs[10m]) == 0", "labels": PAGE})

    assert bench.scenario("A busy")["code"] == "unsupported"


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"match": "acme_gpu_okk", "shows": "gpu.xid"}, "matches nothing in acme.prom; did you mean 'acme_gpu_ok'?"),
        ({"match": "acme_gpu_ok > 1", "shows": "gpu.xid"}, "is not a selector"),
        ({"match": "acme_gpu_ok", "shows": "gpu.temprature"}, "did you mean 'temperature'?"),
        ({"match": "acme_gpu_ok", "shows": "gpus.xid"}, "did you mean 'gpu'?"),
        ({"match": "acme_gpu_ok", "when": "gpu.xid is 79", "reads": 0}, "is not a state"),
        ({"match": "acme_gpu_ok", "when": "gpu.xid"}, "'when' and 'reads' go together"),
        ({"match": "acme_gpu_ok", "by": "gpu", "shows": "gpu.xid"}, "has no label 'gpu'"),
        ({"match": "acme_gpu_ok"}, "give exactly one of"),
    ],
)
def test_a_mistake_in_the_mapping_is_named_with_its_line(bench, acme, entry, cause):
    acme(entry)

    with pytest.raises(InputError) as raised:
        bench.subject()
    assert cause in raised.value.cause
    assert raised.value.place.line == bench.replace("site.yaml", "match:", "match:")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<html>", "expected a sample"),
        ('acme{a="b} 1', "expected a sample"),
        ('acme_runs{host="dgx-17"} 9', "here twice"),
    ],
)
def test_a_mistake_in_the_capture_is_named_with_its_line(bench, acme, line, cause):
    acme()
    number = bench.replace("acme.prom", "acme_replays_total", f"{line}\nacme_replays_total")

    with pytest.raises(InputError, match=f"acme.prom:{number}: .*{cause}"):
        bench.subject()


OWN_STEPS = """
    from pagedrill.api import Change, Code, Fault, Finding, check, injector

    @injector("a RAID array degrades")
    def degrade(cluster):
        node = cluster.node()
        return Fault("raid_degraded", "a degraded array", node, [Change(node, "own_raid_degraded", 1)])

    @check('the page mentions "{word}"')
    def mentions(history, word):
        found = any(word in delivery.text for delivery in history.deliveries)
        return Finding(None if found else Code.UNNAMED, f"Looked for {word}.")
"""


def write_steps(folder, text):
    (folder / "fault_injectors").mkdir()
    (folder / "fault_injectors/own.py").write_text(textwrap.dedent(text).lstrip("\n"))


@pytest.mark.parametrize(("home", "workers"), [(".", "0"), ("site", "2")])
def test_own_injectors_checks_and_faults_load_from_their_folder(bench, acme, home, workers):
    write_steps(bench.folder / home, OWN_STEPS)
    acme({"match": "acme_raid_degraded", "shows": "node.own_raid_degraded"})
    bench.rules({"alert": "Raid", "expr": "acme_raid_degraded == 1", "labels": PAGE})
    clause = {"id": "9", "covers": "raid_degraded", "desk": "infrastructure", "within": "5m", "names": "node"}
    bench.set("contract.yaml", own_faults=["raid_degraded"], clauses=[clause])
    bench.only_feature(
        """
        Feature: Own
          Scenario Outline: RAID
            When a RAID array degrades
            Then the contracted desk is paged in time
            And the page names what the contract requires
            And the page mentions "<word>"
            Examples:
              | word   |
              | Raid   |
              | banana |
        """
    )
    run = bench.run("features/", "-n", workers)

    assert [scenario["code"] for scenario in run.summary["scenarios"]] == [None, "unnamed"]
    assert (run.clauses["9"], run.summary["verdict"]) == ("pass", "rejected")


def test_an_own_wording_replaces_a_shipped_one(bench):
    write_steps(bench.folder, OWN_STEPS.replace("a RAID array degrades", "a GPU reports XID 79"))

    assert bench.scenario(XID)["faults"] == ["raid_degraded"]


@pytest.mark.parametrize(
    ("mistake", "cause"), [("def broken(:", "SyntaxError"), ("import nowhere", "ModuleNotFoundError")]
)
def test_a_broken_injector_file_is_named_with_its_line(bench, mistake, cause):
    write_steps(bench.folder, f"x = 1\n{mistake}\n")
    run = bench.run()

    assert run.status == 4
    assert f"fault_injectors/own.py:2: {cause}" in run.output


@pytest.mark.parametrize(
    ("mistake", "verdict", "said"),
    [
        (
            ("to = 1", "to = 'hot'"),
            "inconclusive",
            "TypeError: a quantity changes to a number, not to 'hot' (own.py:4)",
        ),
        (("fine = True", "fine = False"), "fail", "'Then all is well' does not hold: it is not (own.py:8)"),
    ],
)
def test_an_error_in_an_own_step_is_named_with_its_line(bench, mistake, verdict, said):
    steps = """
        from pagedrill.api import Change, Fault, Finding, check, injector
        @injector("it happens")
        def happen(cluster, to = 1):
            return Fault("gpu_thermal", "it", None, [Change(cluster.gpu(), "temperature", to)])

        @check("all is well")
        def well(history, fine = True):
            assert fine, "it is not"
            return Finding(None, "All is well.")
    """
    write_steps(bench.folder, steps.replace(*mistake))
    bench.only_feature("Feature: Own\n  Scenario: Erring\n    When it happens\n    Then all is well\n")
    scenario = bench.scenario("Erring")

    assert (scenario["verdict"], said in scenario["message"]) == (verdict, True), scenario["message"]


def test_a_check_that_returns_nothing_is_no_pass(bench):
    write_steps(bench.folder, "from pagedrill.api import check\nidle = check('all is well')(lambda history: None)\n")
    bench.only_feature("Feature: Own\n  Scenario: Idle\n    When a GPU reports XID 79\n    Then all is well\n")

    assert bench.scenario("Idle")["verdict"] == "inconclusive"
