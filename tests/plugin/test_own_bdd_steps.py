"""A pytest-bdd step in a user's conftest.py runs where it stands, and can fail its scenario."""

CONFTEST = """
from pytest_bdd import then, when

from pagedrill.targets.rehearsal.target import Rehearsal

seen, record = [], Rehearsal.record
Rehearsal.record = lambda *arguments: seen.append("recorded") or record(*arguments)

@when("we get ready")
def ready():
    seen[:] = ["ready"]

@then("the fault came after we got ready")
def in_order():
    assert seen == ["ready", "recorded"]

@then("our own chat shows it")
def chat():
    assert False, "it does not"
"""


def test_own_steps_run_in_their_place(bench):
    (bench.folder / "conftest.py").write_text(CONFTEST)
    start = "When we get ready\n And a GPU reports XID 79\n"
    bench.only_feature(
        f"""Feature: Own
        Scenario: In order\n{start}Then the fault came after we got ready\nAnd the contracted desk is paged in time
        Scenario: Failing\n{start}Then the contracted desk is paged in time\nAnd our own chat shows it
        Scenario: Out of scope\nGiven the contracted change window is open\n{start}Then our own chat shows it
        """
    )
    scenarios = bench.run().summary["scenarios"]

    assert [(each["verdict"], each["code"]) for each in scenarios] == [
        ("pass", None),
        ("fail", "own_check"),
        ("out_of_scope", None),
    ]
    assert "it does not (conftest.py:19)" in scenarios[1]["message"]
