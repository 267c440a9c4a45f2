"""What a run of pytest costs, with every process that it starts, and how a figure is set against its target."""

import json
import os
import platform
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import psutil
import yaml

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = ROOT / "fixtures/reference"
RELEASE = "b4dcdb4"


@dataclass(frozen=True)
class Cost:
    """`megabytes` adds up the peaks of the processes that were alive at the same time, so it errs on the high side.

    `of_a_worker` is the same for the largest worker, and `silent_for` the longest time without a line of output.
    """

    wall: float
    cpu: float
    megabytes: float
    summary: dict[str, Any]
    of_a_worker: float
    silent_for: float


def cpu_seconds() -> float:
    """Of this process and of the children that have ended."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def drill(site: Path, *arguments: str, root: Path = ROOT, cache: Path | None = None) -> Cost:
    """`root` is this checkout, or the one that `release_in` gave. With no `cache` to go on from, the run is cold."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        out = Path(folder) / "out"
        options = [f"--drill-site={site}", f"--drill-out={out}", "-p", "no:cacheprovider"]
        started, before, peak = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN), 0
        command = [sys.executable if root == ROOT else root / ".venv/bin/python", "-m", "pytest", *options, *arguments]
        env = os.environ | {"PAGEDRILL_RESULT_CACHE": str(cache or Path(folder, "cache"))}
        worker, grown = 0, {0: started}
        with subprocess.Popen(command, cwd=root, env=env, stdout=output, stderr=output) as process:
            while process.poll() is None:
                peak = max(peak, _peak_kilobytes(process.pid))
                with suppress(psutil.Error):
                    worker = max(
                        [worker, *(_peak_kilobytes(each.pid) for each in psutil.Process(process.pid).children())]
                    )
                grown.setdefault(os.fstat(output.fileno()).st_size, time.monotonic())
                time.sleep(0.2)
        wall, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        if not (out / "summary.json").exists():
            output.seek(0)
            sys.exit(output.read())
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        silent_for = max((later - earlier for earlier, later in pairwise(grown.values())), default=wall)
        return Cost(wall, cpu, peak / 1024, json.loads((out / "summary.json").read_text()), worker / 1024, silent_for)


def command_cost(*arguments: object) -> tuple[float, float, float]:
    """The seconds, CPU seconds and megabytes of one `pagedrill` command."""
    began, cpu, peak = time.monotonic(), cpu_seconds(), 0
    with subprocess.Popen([Path(sys.executable).with_name("pagedrill"), *map(str, arguments)]) as process:
        while process.poll() is None:
            peak = max(peak, _peak_kilobytes(process.pid))
            time.sleep(0.5)
    return time.monotonic() - began, cpu_seconds() - cpu, peak / 1024


def release_in(folder: Path) -> Path:
    """The last release, installed beside this checkout, to be measured on the same machine."""
    root = folder / "release"
    subprocess.run(["git", "clone", "--quiet", ROOT, root], check=True)
    subprocess.run(["git", "checkout", "--quiet", RELEASE], cwd=root, check=True)
    subprocess.run([sys.executable, "-m", "venv", root / ".venv"], check=True)
    subprocess.run([root / ".venv/bin/pip", "install", "--quiet", "--editable", root], check=True, capture_output=True)
    subprocess.run([root / ".venv/bin/pagedrill", "setup"], check=True, capture_output=True)
    return root


def _peak_kilobytes(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        for process in [root := psutil.Process(pid), *root.children(recursive=True)]:
            with suppress(OSError, IndexError):
                total += int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
    return total


def reference_with(nodes: int, folder: Path, gpus: int = 8, root: Path = ROOT) -> Path:
    shutil.copytree(root / "fixtures/reference", folder)
    site = folder / "site.yaml"
    content = yaml.safe_load(site.read_text())
    content["fleet"] |= {"nodes": nodes, "gpus_per_node": gpus}
    site.write_text(yaml.safe_dump(content, sort_keys=False))
    hosts = {number: f"gpu-node-{number:03}" for number in range(1, nodes + 1)}
    racks = {number: f"rack-{(number - 1) // (4 if nodes >= 8 else 2) + 1:02}" for number in hosts}
    lists = {
        name: [{"targets": [f"{host}:{port}"], "labels": {"rack": racks[n]}} for n, host in hosts.items()]
        for name, port in (("dcgm", 9400), ("node", 9100))
    }
    lists["bmc"] = [{"targets": [f"{h}-bmc"], "labels": {"node": h, "rack": racks[n]}} for n, h in hosts.items()]
    for name, groups in lists.items() if (folder / "targets").exists() else ():
        (folder / f"targets/{name}.yml").write_text(yaml.safe_dump(groups))
    return site


def hardware() -> str:
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip("\t :")
    memory = psutil.virtual_memory().total / 2**30
    return f"{psutil.cpu_count()} cores of {model}, {memory:.0f} GB, Python {platform.python_version()}"


def judged(what: str, figure: str, is_met: bool) -> bool:
    print(f"{'met   ' if is_met else 'MISSED'}  {what}: {figure}", flush=True)
    return is_met
