"""Debian's packages, unpacked and never installed: installing them would start two listening daemons."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from pagedrill.binaries.programs import PROJECTS, Unusable

_PACKAGES = {"prometheus": "prometheus", "promtool": "promtool", "alertmanager": "prometheus-alertmanager"}

# Debian's Alertmanager reads its default templates from a compiled-in folder, and has no flag for it. Our private
# copy gets a relative path of the same length instead, and is run from the folder that holds it.
_SHARE = "/usr/share/prometheus/alertmanager"
_LOCAL_SHARE = "./debian-share-of-the-alertmanager"


def unpack(project: str, into: Path, say: Callable[[str], None]) -> None:
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise Unusable("this machine has no apt-get")
    with tempfile.TemporaryDirectory(prefix="pagedrill-") as name:
        apt = Apt(Path(name), say)
        for program in PROJECTS[project]:
            package = _PACKAGES[program]
            binary = apt.root / "usr/bin" / package
            # promtool is inside the prometheus package up to Debian 12, and a package of its own after that.
            if not binary.exists():
                apt.extract(package)
            if not binary.exists():
                raise Unusable(f"the package {package} does not hold {program}")
            shutil.copy(binary, into / program)
        share = apt.root / _SHARE.lstrip("/")
        if project == "alertmanager" and share.is_dir():
            shutil.copytree(share, into / _LOCAL_SHARE, symlinks=True)
            binary = into / project
            binary.write_bytes(binary.read_bytes().replace(_SHARE.encode(), _LOCAL_SHARE.encode()))


class Apt:
    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self.root = folder / "root"
        self._folder = folder
        self._say = say
        self._options: list[str] = []

    def extract(self, package: str) -> None:
        self._say(f"downloading Debian's package {package}")
        failure = self._run("apt-get", *self._options, "download", package)
        if failure and not self._options:
            self._use_private_lists()
            failure = self._run("apt-get", *self._options, "download", package)
        archive = next(self._folder.glob(f"{package}_*.deb"), None)
        if failure or not archive:
            raise Unusable(f"apt-get could not download {package}: {failure}")
        if failure := self._run("dpkg-deb", "--extract", archive.name, self.root.name):
            raise Unusable(f"{package} could not be unpacked: {failure}")

    def _use_private_lists(self) -> None:
        """The system's package lists may be missing or old, and only root may refresh them."""
        self._say("fetching a private copy of the package lists")
        for folder in ("lists/partial", "cache"):
            (self._folder / folder).mkdir(parents=True)
        self._options = ["-o", f"Dir::State::Lists={self._folder}/lists", "-o", f"Dir::Cache={self._folder}/cache"]
        # One unreachable source fails the update, while the others are still usable.
        self._run("apt-get", *self._options, "-o", "Acquire::Retries=1", "update")

    def _run(self, *command: str) -> str:
        """Return why the command failed, or nothing."""
        try:
            done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, timeout=600)
        except subprocess.TimeoutExpired:
            return "it took over 10 minutes"
        if done.returncode == 0:
            return ""
        return (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
