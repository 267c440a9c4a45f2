"""The docs agree with the code, and their examples run."""

import re

import pytest
from bench import ROOT, XID

from pagedrill.model.catalogue import DOMAINS
from pagedrill.model.results import Code
from pagedrill.plugin.steps import WORDINGS


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(
    ("page", "terms"),
    [
        ("verdicts", list(Code)),
        ("contract", list(DOMAINS)),
        ("scenarios", [re.sub(r":\w+}", "}", wording) for wordings in WORDINGS.values() for wording in wordings]),
    ],
)
def test_every_code_fault_and_step_is_documented(page, terms):
    text = (ROOT / f"docs/{page}.md").read_text()

    assert [term for term in terms if f"`{term}`" not in text] == []


def test_the_readmes_files_give_the_readmes_finding(bench):
    contract, site = examples("README.md", "yaml")
    bench.write("contract.yaml", contract)
    bench.write("site.yaml", site)
    bench.write("vendor/alertmanager.yml", "route: {receiver: pager}\nreceivers: [{name: pager}, {name: 'null'}]")
    bench.write(
        "vendor/rules/gpu.yml",
        """
        groups:
          - name: gpu
            rules:
              - {alert: XidErrors, expr: "increase(DCGM_FI_DEV_XID_ERRORS[5m]) > 0"}
        """,
    )
    run = bench.run("features/gpu.feature")

    assert run.scenario(XID)["code"] == "never_true"
    assert examples("README.md", "text")[0] in run.output


def test_the_example_scenario_passes_on_the_reference(bench):
    bench.only_feature(examples("docs/scenarios.md", "gherkin")[0])
    run = bench.run("features/own.feature")

    assert (run.status, run.clauses["2.1"]) == (0, "not_shown")  # it passes, but checks no ticket


def test_the_example_injector_shows_in_the_telemetry(bench):
    namespace = {}
    exec(examples("docs/development.md", "python")[0], namespace)
    subject = bench.subject()
    [injection] = subject.record([namespace["overheat"].build(subject.cluster)], True, 60).injections

    assert [signal.metric for signal in injection.signals] == ["DCGM_FI_DEV_GPU_TEMP"]
