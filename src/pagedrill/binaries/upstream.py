"""The projects' own release archives, checked against their published SHA-256."""

import math
import os
import platform
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import requests

from pagedrill.binaries.programs import PROJECTS, Unusable
from pagedrill.library_logs import library_logs_muted
from pagedrill.model.config.versions import Version

RELEASES = {"prometheus": "3.5.0", "alertmanager": "0.28.1"}
MIRROR_SETTING = "PAGEDRILL_RELEASES_URL"

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# The last patch level that is known of each minor version that has one. Alertmanager's are those that start with 0.
_PATCHES = {
    0: {25: 1, 28: 1, 30: 1, 31: 1, 32: 3, 33: 1},
    2: {43: 1, 45: 6, 47: 2, 48: 1, 49: 1, 50: 1, 51: 2, 53: 5, 54: 1, 55: 1},
    3: {0: 1, 2: 1, 3: 1, 4: 2, 5: 5, 7: 3, 8: 1, 9: 1, 11: 3, 13: 2},
}


class Unreachable(Unusable):
    """The server did not answer, so no other release will be had from it either."""


def releases_for(wanted: Version) -> list[Version]:
    """The very one, then others of its minor version, as a mirror need not hold them all."""
    major, minor = wanted[:2]
    patches = [*wanted[2:], _PATCHES.get(major, {}).get(minor, 0), 0]
    return [(major, minor, patch) for patch in dict.fromkeys(patches)]


def archive_name(project: str, version: str = "") -> str:
    machine = platform.machine().lower()
    system = f"{platform.system().lower()}-{_ARCHITECTURES.get(machine, machine)}"
    return f"{project}-{version or RELEASES[project]}.{system}.tar.gz"


def unpack(project: str, into: Path, say: Callable[[str], None], version: str = "") -> None:
    import pooch  # a run that fetches nothing need not import it

    base = os.environ.get(MIRROR_SETTING, "https://github.com/prometheus").rstrip("/")
    release = f"{base}/{project}/releases/download/v{version or RELEASES[project]}"
    name = archive_name(project, version)
    say(f"downloading {name}")
    # The messages leave out the address, because a mirror's may hold a password. pooch would log it.
    pooch.get_logger().setLevel("ERROR")
    with library_logs_muted(), tempfile.TemporaryDirectory(prefix="pagedrill-") as folder:
        try:
            digest = _published_digest(f"{release}/sha256sums.txt", name)
            downloader = pooch.HTTPDownloader(_Progress(say), chunk_size=20 * 2**20, timeout=30)
            archive = pooch.retrieve(f"{release}/{name}", f"sha256:{digest}", name, folder, downloader=downloader)
            _extract(archive, PROJECTS[project], into)
        except requests.HTTPError as error:
            raise Unusable(f"the server answered {error.response.status_code} for {name}") from None
        except requests.RequestException as error:
            raise Unreachable(f"{name} could not be downloaded ({type(error).__name__})") from None
        except ValueError:
            raise Unusable(f"{name} does not match its published SHA-256, and was discarded") from None
        except tarfile.TarError as error:
            raise Unusable(f"{name} could not be unpacked: {error}") from None


def _published_digest(url: str, name: str) -> str:
    reply = requests.get(url, timeout=30)
    reply.raise_for_status()
    for line in reply.text.splitlines():
        if line.split()[1:] == [name]:
            return line.split()[0]
    raise Unusable(f"the release has no checksum for {name}")


class _Progress:
    """A progress bar for pooch, which ends by resetting it and giving the whole size."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._done, self.total = say, 0, 0

    def update(self, size: int) -> None:
        self._done += size
        if 0 < self._done < (self.total or math.inf):
            self._say(f"  {self._done // 2**20} MB")

    def reset(self) -> None:
        self._done = 0

    close = reset


def _extract(archive: str, programs: tuple[str, ...], into: Path) -> None:
    """Copy out the programs by name, so that no path in the archive decides where anything is written."""
    with tarfile.open(archive) as tar:
        for member in tar:
            name = PurePosixPath(member.name).name
            if name in programs and member.isfile() and (content := tar.extractfile(member)):
                with (into / name).open("wb") as file:
                    shutil.copyfileobj(content, file)
                (into / name).chmod(0o755)
