"""A wheel holds all that a run needs. tests/end_to_end/test_catalogue.py runs the whole catalogue from one."""

import ast
import re
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
from bench import ROOT
from installation import Installation, build_wheel

# They come with pytest-bdd, Jinja2 and pydantic.
INDIRECT = {"gherkin", "markupsafe", "pydantic_core"}


def test_the_wheel_holds_the_profiles_and_the_starter_files(tmp_path):
    names = set(zipfile.ZipFile(build_wheel(tmp_path)).namelist())

    starter = [
        f"pagedrill/_starter/{file.relative_to(ROOT)}"
        for pattern in ("features/*", "fault_injectors/*.py", "fixtures/reference/**/*.*", "schemas/*.json")
        for file in ROOT.glob(pattern)
    ]
    assert {*starter, "pagedrill/simulation/exporters/dcgm_fields.yml"} <= names
    assert {"pagedrill/report/acceptance/templates/page.html", "pagedrill/init/templates/contract.yaml.j2"} <= names
    assert not [name for name in names if name.endswith(".pyc")]


def test_everything_that_is_imported_is_a_declared_dependency():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", requirement)[0].lower() for requirement in declared}
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("fault_injectors/*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    outside = {name.split(".")[0] for name in imported} - {*sys.stdlib_module_names, *INDIRECT, "pagedrill"}
    providers = packages_distributions()

    assert "numpy" in outside
    assert [name for name in outside if providers[name][0].lower().replace("_", "-") not in declared] == []


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_a_pagedrill_that_passes_and_leaves_other_projects_alone(tmp_path, source):
    """It needs a package index, and the git URL gives what is committed."""
    installed = Installation(tmp_path)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/test_other.py").write_text("def test_it(): pass\n")
    (tmp_path / "other/login.feature").write_text("Not even Gherkin\n")
    other = "cd other && pytest -q -p no:cacheprovider | sed 's/ in [0-9.]*s//' && ls -I __pycache__"
    assert installed.shell(f"{sys.executable} -m venv venv && venv/bin/pip install -q pytest").returncode == 0
    before = installed.shell(other).stdout
    what = build_wheel(tmp_path) if source == "wheel" else f"git+file://{ROOT}"
    run = installed.drill(f"pip install -q {what} && pagedrill init demo && cd demo && pytest features/ -n 3")

    assert (run.status, run.summary["verdict"]) == (0, "accepted")
    assert "1 passed" in before and installed.shell(other).stdout == before
