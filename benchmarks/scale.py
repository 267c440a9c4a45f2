"""What the sweep and a large fleet cost, side by side with the last release."""

import argparse
import re
import sys
import tempfile
from functools import cache
from pathlib import Path

from measure import ROOT, Cost, drill, hardware, judged, reference_with, release_in

XID = ("features/gpu.feature::A GPU reports a fatal XID",)
# Among the heaviest: it stalls a job, and is run again with a repair.
LINK = ("features/fabric.feature::A link goes down",)
CATALOGUE = ("features", "-n", "4")

release = cache(release_in)


def multiply_rules(site: Path, times: int) -> None:
    """The copies have names of their own, and record series of their own."""
    for file in list(site.parent.glob("rules/*.yml")):
        for number in range(2, times + 1):
            text = re.sub(
                r"(- alert: (?!Watchdog)\w+|- name: \S+|\b(?:gpu|fabric):\w+:\w+)", rf"\1_{number}", file.read_text()
            )
            file.with_stem(f"{file.stem}-{number}").write_text(text)


def run(folder: Path, what: tuple[str, ...], nodes: int, gpus: int = 8, rules: int = 1, root: Path = ROOT) -> Cost:
    site = reference_with(nodes, Path(tempfile.mkdtemp(dir=folder)) / "site", gpus, root)
    multiply_rules(site, rules)
    cost = drill(site, *what, root=root)
    print(
        f"{'now' if root == ROOT else 'release'}: {what[0]}, {nodes:,} nodes of {gpus} GPUs, {rules}x the rules:",
        f"{cost.wall:.0f} s, {cost.cpu:.0f} CPU s, {cost.megabytes:,.0f} MB",
        flush=True,
    )
    if failed := [each["message"] for each in cost.summary["scenarios"] if each["verdict"] != "pass"]:
        sys.exit(failed[0])
    return cost


def sweep(folder: Path) -> bool:
    ratio = run(folder, CATALOGUE, 4).wall / run(folder, CATALOGUE, 4, root=release(folder)).wall
    return judged("the catalogue in at most 3 times the release's time", f"{ratio:.1f}x", ratio <= 3)


def link(folder: Path) -> bool:
    now = run(folder, LINK, 1024)
    ratio = run(folder, LINK, 1024, root=release(folder)).wall / now.wall
    figure = f"{ratio:.1f}x, {now.megabytes:,.0f} MB"
    return judged("a link at 1,024 nodes 5 times faster, within 1.5 GB", figure, ratio >= 5 and now.megabytes <= 1500)


def fleet(folder: Path) -> bool:
    small, large = run(folder, CATALOGUE, 32), run(folder, CATALOGUE, 1024)
    figure = f"{large.wall / small.wall:.1f}x, {large.of_a_worker:,.0f} MB"
    is_met = large.wall <= 4 * small.wall and large.of_a_worker <= 2000
    return judged("the catalogue at 1,024 nodes in 4 times its time at 32, within 2 GB a worker", figure, is_met)


def limit(folder: Path) -> bool:
    cost = run(folder, XID, 4096, gpus=16)
    figure = f"{cost.megabytes:,.0f} MB, silent for at most {cost.silent_for:.0f} s"
    return judged(
        "the largest fleet within 6 GB, with progress", figure, cost.megabytes <= 6000 and cost.silent_for < 30
    )


def rules(folder: Path) -> bool:
    few, many = run(folder, XID, 102), run(folder, XID, 102, rules=10)
    cpu, memory = many.cpu / few.cpu, many.megabytes / few.megabytes
    return judged("ten times the rules", f"{cpu:.1f}x the CPU, {memory:.1f}x the memory", max(cpu, memory) <= 10)


def main() -> int:
    parts = {part.__name__: part for part in (sweep, link, fleet, limit, rules)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    chosen = parser.parse_args().only
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        met = [parts[name](Path(folder)) for name in chosen]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
