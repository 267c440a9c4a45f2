"""A virtual environment outside the checkout, and a shell in which it is the only way to pagedrill."""

import os
import subprocess
import sys
import sysconfig
import venv

from bench import ROOT, TIMEOUT, Outcome


def build_wheel(folder):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    [wheel] = folder.glob("*.whl")
    return wheel


class Installation:
    def __init__(self, folder):
        self.folder = folder
        self._home = folder / "venv"

    def add_wheel(self):
        """With the dependencies of the tests' own environment, so that no package index is needed."""
        venv.create(self._home)
        pip = [sys.executable, "-m", "pip", "--quiet", "--python", self._home / "bin/python", "install"]
        subprocess.run([*pip, "--no-index", "--no-deps", build_wheel(self.folder)], check=True)
        [packages] = self._home.glob("lib/*/site-packages")
        (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
        (self._home / "bin/pytest").write_text('#!/bin/sh\nexec python -m pytest "$@"\n')
        (self._home / "bin/pytest").chmod(0o755)
        assert str(self._home) in self.shell("python -c 'import pagedrill; print(pagedrill.__file__)'").stdout

    def shell(self, script):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        others = [folder for folder in os.environ["PATH"].split(":") if not folder.startswith(str(ROOT))]
        environment |= {"PATH": ":".join([str(self._home / "bin"), *others]), "COLUMNS": "400"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 2 * TIMEOUT}
        return subprocess.run(["bash", "-ec", script], cwd=self.folder, env=environment, **options)

    def drill(self, script):
        """The one run that the script makes."""
        done = self.shell(script)
        folders = list(self.folder.glob("*/reports/*"))
        assert len(folders) == 1 and "Traceback" not in done.stdout, done.stdout
        return Outcome(done.returncode, done.stdout, folders[0])
