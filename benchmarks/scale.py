"""One scenario at 1,024 nodes, and what ten times the nodes or the rules costs."""

import re
import sys
import tempfile
from pathlib import Path

from measure import Cost, drill, judged, reference_with

XID = "features/gpu.feature::A GPU reports a fatal XID"
# Every exporter of four nodes goes silent, so nearly every rule is evaluated three times: healthy, broken and repaired.
RACK = "features/telemetry.feature::A rack goes dark"


def multiply_rules(site: Path, times: int) -> None:
    """The copies have names of their own, and record series of their own."""
    for file in list(site.parent.glob("rules/*.yml")):
        for number in range(2, times + 1):
            text = re.sub(
                r"(- alert: (?!Watchdog)\w+|- name: \S+|\b(?:gpu|fabric):\w+:\w+)", rf"\1_{number}", file.read_text()
            )
            file.with_stem(f"{file.stem}-{number}").write_text(text)


def run(folder: Path, scenario: str, nodes: int, rules: int = 1) -> Cost:
    site = reference_with(nodes, Path(tempfile.mkdtemp(dir=folder)) / "site")
    multiply_rules(site, rules)
    cost = drill(site, scenario)
    [result] = cost.summary["scenarios"]
    print(
        f"{result['title']}, {nodes:,} nodes, {rules}x the rules: {result['verdict']},",
        f"{cost.wall:.0f} s, {cost.cpu:.0f} CPU s, {cost.megabytes:,.0f} MB",
        flush=True,
    )
    if result["verdict"] != "pass":
        sys.exit(result["message"])
    return cost


def is_linear(what: str, small: Cost, large: Cost) -> bool:
    cpu, memory = large.cpu / small.cpu, large.megabytes / small.megabytes
    return judged(f"ten times the {what}", f"{cpu:.1f}x the CPU, {memory:.1f}x the memory", max(cpu, memory) <= 10)


def main() -> int:
    met = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for scenario in (XID, RACK):
            small, large = run(folder, scenario, 102), run(folder, scenario, 1024)
            figure = f"{large.wall:.0f} s, {large.megabytes:,.0f} MB"
            met.append(judged("about a minute, under 2 GB", figure, large.wall <= 75 and large.megabytes < 2000))
            met.append(is_linear("nodes", small, large))
        met.append(is_linear("rules", run(folder, XID, 102), run(folder, XID, 102, rules=10)))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
