"""A failure's test, run with the real tool, fails on its planted defect and passes on that defect's twin."""

import os
import re
import shutil
import subprocess

import pytest
import yaml
from rigs.debian_exporters import program
from test_catalogue import DEFECTS, PLANT, run_its_scenarios, site  # noqa: F401

from pagedrill.binaries.victoriametrics import locate_victoriametrics
from reports import pagedrill

USUAL = (
    "long-for",
    "threshold-below-the-contract",
    "absent-of-the-whole-job",
    "catch-all-first",
    "leak-only-when-critical",
    "unowned-alert-goes-nowhere",
)


@pytest.mark.parametrize(
    "recipe",
    [pytest.param(each, id=each.stem, marks=[] if each.stem in USUAL else pytest.mark.slow) for each in DEFECTS],
)
def test_each_reproducer_fails_until_the_defect_is_mended(bench, site, tools, recipe):  # noqa: F811
    PLANT["plant"](recipe, site)
    twin = PLANT["plant"](recipe, bench.folder / "twin", repaired=True).parent
    run = run_its_scenarios(bench, recipe)
    if not (run.folder / "evidence").exists():
        assert recipe.stem not in USUAL
        pytest.skip("neither tool can show it")
    assert pagedrill("report", "--check", run.folder).exit_code == 0
    folder = shutil.copytree(run.folder / "evidence", bench.folder / "evidence")
    commands = re.findall(r"(?m)^    ((?:promtool|vmalert-tool|sh) .*)", (folder / "README.txt").read_text())
    programs = [tools.promtool.path, program("alertmanager", "amtool")]
    programs += [locate_victoriametrics(print)["vmalert"].path] if "vmalert-tool" in str(commands) else []
    path = os.pathsep.join([*(str(each.parent) for each in programs), os.environ["PATH"]])

    def statuses(files):
        for name in ("alertmanager.yml", "prometheus.yml"):
            shutil.copy(files / name, folder)
        done = [subprocess.run(each.split(), cwd=folder, env={"PATH": path}, capture_output=True) for each in commands]
        return {each.returncode for each in done}, [each.stdout + each.stderr for each in done]

    assert statuses(site)[0] == {1}
    shutil.rmtree(folder / "rules", ignore_errors=True)
    (folder / "rules").mkdir()
    for file in (twin / "rules").glob("*.yml"):
        unwrapped = (content := yaml.safe_load(file.read_text())).get("spec", content)
        if "groups" in unwrapped:
            (folder / "rules" / file.name).write_text(yaml.safe_dump(unwrapped))
    status, output = statuses(twin)
    assert status == {0}, output


def test_no_test_forbids_a_rule_to_fire_in_planned_work(bench, site):  # noqa: F811
    [recipe] = [each for each in DEFECTS if each.stem == "planned-reboot-pages"]
    PLANT["plant"](recipe, site)
    run = run_its_scenarios(bench, recipe)

    assert run.status == 1
    assert not (run.folder / "evidence").exists()
