"""The docs agree with the code, and their examples run."""

import re

import pytest
import yaml
from bench import PAGE, ROOT, XID
from installation import Installation

from pagedrill.model.config.attestations import Attestation, Waiver
from pagedrill.model.config.change_windows import ChangeWindow
from pagedrill.model.config.contract import NAMEABLE, Clause, Contract
from pagedrill.model.config.exporter_settings import PROFILES, Exporter
from pagedrill.model.config.site import FleetSize, Monitoring, Site
from pagedrill.model.config.staging_settings import CanarySite, Staging, Tenanted
from pagedrill.model.faults.catalogue import DEFAULT_THRESHOLDS, DOMAINS
from pagedrill.model.run.results import Code
from pagedrill.plugin.steps import INJECTORS, WORDINGS
from pagedrill.subject import Subject


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def rows(page):
    """The quoted terms of each table row, cell by cell."""
    lines = (ROOT / f"docs/{page}.md").read_text().split("\n")
    return [
        [re.findall(r"`([^`]+)`", cell) for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| `")
    ]


def plain(wording):
    return re.sub(r":\w+}", "}", wording)


def test_every_fault_is_listed_with_exactly_its_steps():
    cluster = Subject(ROOT / "fixtures/reference/site.yaml", None, [], print).cluster
    steps = {fault: [] for fault in DOMAINS}
    for injector in INJECTORS:
        built = injector.build(cluster, **({"name": "ceph"} if "{name}" in injector.wordings[0] else {}))
        steps[(built[0] if isinstance(built, list) else built).id] += map(plain, injector.wordings)

    assert {fault: wordings for [fault], wordings, *_ in rows("faults")} == steps


def test_every_other_step_is_listed_and_none_that_does_not_exist():
    faults = {wording for injector in INJECTORS for wording in injector.wordings}
    steps = {plain(wording) for wordings in WORDINGS.values() for wording in wordings if wording not in faults}
    listed = {term for first, *_ in rows("scenarios") for term in first if not term.startswith("@")}

    assert listed == steps | {"{delay} later, ", "on another node, "}


def test_every_finding_code_is_listed_and_none_that_does_not_exist():
    text = (ROOT / "docs/verdicts.md").read_text()
    section = text[text.index("## Finding codes") :]

    assert sorted(re.findall(r"(?m)^\| `(\w+)`", section)) == sorted(Code)


@pytest.mark.parametrize(
    ("page", "terms"),
    [
        ("exporters", [*PROFILES, *Exporter.model_fields]),
        ("contract", [*Contract.model_fields, *Clause.model_fields.keys() - {"desks"}, *NAMEABLE, *DEFAULT_THRESHOLDS]),
        ("contract", [*Attestation.model_fields, *Waiver.model_fields, *ChangeWindow.model_fields]),
        ("site", [*Site.model_fields, *FleetSize.model_fields]),
        ("vendor-files", Monitoring.model_fields),
        ("staging", [*Staging.model_fields, *Tenanted.model_fields]),
        ("canary", CanarySite.model_fields.keys() - Tenanted.model_fields.keys()),
    ],
)
def test_every_key_is_documented(page, terms):
    text = (ROOT / f"docs/{page}.md").read_text()

    assert [term for term in terms if not re.search(rf"`{term}[`\[]", text)] == []


def test_the_counts_are_current():
    readme, fixtures = ((ROOT / page).read_text() for page in ("README.md", "fixtures/README.md"))
    defects, rewrites = (len(list((ROOT / "fixtures" / folder).iterdir())) for folder in ("broken", "rewrites"))

    assert f"[{len(DOMAINS)} faults" in readme and f"[{defects} planted" in readme
    assert f"{defects} planted" in fixtures and f"{rewrites} harmless" in fixtures


def test_every_alert_of_the_reference_has_an_owner_and_a_next_action():
    groups = [
        group
        for file in ROOT.glob("fixtures/reference/rules/*")
        for group in yaml.safe_load(file.read_text())["groups"]
    ]
    alerts = [rule for group in groups for rule in group["rules"] if "alert" in rule]

    assert alerts and all(alert["labels"]["team"] and alert["annotations"]["action"] for alert in alerts)


@pytest.mark.parametrize("installs", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_readmes_commands_give_the_readmes_finding(tmp_path, installs):
    install, drill, later = examples("README.md", "sh")[:3]
    installed = Installation(tmp_path)
    if not installs:
        installed.add_wheel()
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor/alertmanager.yml").write_text(
        "route: {receiver: pager}\nreceivers: [{name: pager, pagerduty_configs: [{routing_key: <secret>}]}]"
    )
    (tmp_path / "vendor/gpu.yml").write_text(
        "groups:\n- name: gpu\n  rules:\n  - {alert: XidErrors, expr: 'increase(DCGM_FI_DEV_XID_ERRORS[5m]) > 0'}"
    )
    run = installed.drill(install.replace("path/to/pagedrill", str(ROOT)) * installs + drill)

    assert (run.status, run.scenario(XID)["code"]) == (1, "never_true")
    assert examples("README.md", "text")[0] in run.output
    afterwards = installed.shell(f"cd drill\nOLD={run.folder} NEW={run.folder}\n{later}")
    assert afterwards.returncode == 0, afterwards.stdout


def test_the_example_terms_and_statements_fit_the_references_contract():
    reference = yaml.safe_load((ROOT / "fixtures/reference/contract.yaml").read_text())
    example = yaml.safe_load(examples("docs/contract.md", "yaml")[-1])

    assert Contract.model_validate(reference | example).waivers[0].covers("2.2", "nvlink_errors")


def test_the_example_staging_site_gives_a_plan(bench):
    bench.write("site.yaml", examples("docs/how-to/drill-staging.md", "yaml")[0])
    run = bench.run("features/", "-m", "tabletop", "--drill-target=staging", "--drill-dry-run")

    assert (run.status, run.output.count("at 0s: "), "Injects nothing" in run.output) == (0, 5, False), run.output


def test_the_example_scenario_passes_on_the_reference(bench):
    bench.only_feature(examples("docs/how-to/add-a-scenario.md", "gherkin")[0])
    run = bench.run("features/own.feature")

    assert (run.status, run.clauses["2.1"]) == (0, "not_shown")  # it passes, but checks no ticket


def test_the_example_injector_check_and_exporter_work_together(bench):
    (bench.folder / "fault_injectors").mkdir()
    (bench.folder / "fault_injectors/own.py").write_text(examples("docs/how-to/add-a-scenario.md", "python")[0])
    bench.write("health.prom", 'health_check{test="remap",gpu="3"} 0\nhealth_gpu_celsius{gpu="3",host="dgx-17"} 40\n')
    own = yaml.safe_load(examples("docs/how-to/add-an-exporter.md", "yaml")[0])["exporters"]
    bench.set(
        "site.yaml", exporters={"dcgm": {}, **own}, monitoring={"rules": "rules", "alertmanager": "alertmanager.yml"}
    )
    bench.rules(
        {"alert": "Hot", "expr": "DCGM_FI_DEV_MEMORY_TEMP > 95", "labels": PAGE},
        {"alert": "Remap", "expr": "health_check == 1", "labels": PAGE},
    )
    bench.only_feature(
        """
        Feature: Own
          Scenario: Examples
            When a GPU's memory reaches 99 degrees
            And a GPU fails to remap a memory row
            Then a notification mentions "Hot"
            And a notification mentions "Remap"
        """
    )

    assert bench.scenario("Examples")["verdict"] == "pass"
