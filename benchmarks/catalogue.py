"""The whole catalogue on the reference with `-n 4`, against real time. Several runs must agree in every result."""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import psutil
from measure import REFERENCE, Cost, drill, hardware, judged


@contextmanager
def every_core_busy() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(psutil.cpu_count() or 1):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(spinner.kill)
        yield


def results(cost: Cost) -> dict[str, Any]:
    """Each scenario's verdict and page time, and those of each of its checks."""
    return {
        scenario["id"]: (
            *(scenario[key] for key in ("verdict", "code", "time_to_page_s")),
            scenario.get("latest_time_to_page_s"),
            [(check["term"], check["verdict"], check["code"], check["took_s"]) for check in scenario["checks"]],
        )
        for scenario in cost.summary["scenarios"]
    }


def speed(cost: Cost) -> float:
    return float(cost.summary["simulated_s"] / cost.summary["wall_s"])


def run(is_loaded: bool) -> Cost:
    with every_core_busy() if is_loaded else ExitStack():
        cost = drill(REFERENCE / "site.yaml", "features", "-n", "4")
    summary = cost.summary
    print(
        f"{'loaded' if is_loaded else 'calm  '}  {summary['verdict']}: {len(summary['scenarios'])} scenarios,",
        f"{summary['simulated_s']:,.0f} s in {summary['wall_s']} s ({speed(cost):,.0f}x), {cost.cpu:.0f} CPU s",
        flush=True,
    )
    return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1, help="every second one has all cores kept busy")
    runs = parser.parse_args().runs
    print(hardware())
    costs = [run(is_loaded=bool(number % 2)) for number in range(runs)]
    calm = statistics.median(map(speed, costs[::2]))
    accepted = all(cost.summary["verdict"] == "accepted" for cost in costs)
    met = [judged("at least 500 times real time, and accepted", f"{calm:,.0f}x", calm >= 500 and accepted)]
    if runs > 1:
        first, *others = map(results, costs)
        for name in sorted({name for other in others for name in first | other if first.get(name) != other.get(name)}):
            print(f"differs: {name}", *{repr(each.get(name)) for each in (first, *others)}, sep="\n  ")
        same = 1 + others.count(first)
        met.append(judged("identical verdicts and page times", f"{same} of {runs} runs", same == runs))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
