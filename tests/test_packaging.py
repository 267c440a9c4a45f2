"""A wheel holds all that a run needs."""

import subprocess
import sys
import zipfile

from bench import ROOT


def test_the_wheel_holds_the_profiles_and_the_starter_files(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    [wheel] = tmp_path.glob("*.whl")
    names = set(zipfile.ZipFile(wheel).namelist())

    starter = [
        f"pagedrill/_starter/{file.relative_to(ROOT)}"
        for folder in ("features", "fault_injectors", "fixtures/reference")
        for file in (ROOT / folder).rglob("*.*")
        if "__pycache__" not in file.parts
    ]
    assert {*starter, "pagedrill/exporters/profiles/dcgm_fields.yml"} <= names
    assert "pagedrill/report/acceptance/templates/page.html" in names
    assert not [name for name in names if name.endswith(".pyc")]
