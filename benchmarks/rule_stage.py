"""The rule stage against plain promtool: the reference's rules, 32 nodes, two hours and a dozen faults."""

import argparse
import sys
import tempfile
from pathlib import Path

import yaml
from measure import cpu_seconds, judged, reference_with
from plain_promtool import Span, episodes_of, run_test, write_test

from pagedrill.binaries.locate import locate_tools
from pagedrill.files.documents import load_agreement
from pagedrill.model.durations import HOUR
from pagedrill.model.faults.circumstances import START
from pagedrill.model.faults.fault import Change, Effect, Event
from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.selector import Selector
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.rehearsal.rules.evaluation import Evaluator
from pagedrill.targets.sandbox.loaded_site import LoadedSite

NODES = 32
UNTIL = 2 * HOUR
HISTORY = 900  # enough for every rule of the reference to be in its steady state at zero


def faults(fleet: Fleet) -> list[Effect]:
    gpus, ports, nodes = (fleet.parts(kind) for kind in ("gpu", "port", "node"))
    return [
        Event(gpus[11], "xid", 79, 300),
        Change(gpus[20], "temperature", 93, 700, until=2000),
        Change(gpus[45], "readable", 0, 1000, until=2600),
        Change(gpus[70], "pcie_replays", 2, 1500, until=2400),
        Change(gpus[99], "sm_clock", 0.5, 2000, until=4000, relative=True),
        Change(gpus[130], "updating", 0, 2500, until=3600),
        Change(ports[30], "effective_ber", 1e-9, 3000, until=4500),
        Change(ports[150], "up", 0, 3500, until=5000),
        Change(nodes[25], "reachable", 0, 4000, until=5500),
        Change(nodes[27], "clock_offset", 2, 4500),
        Change(fleet.parts("mount")[9], "used", 0.97, 5000),
        Change(fleet.parts("fan")[5], "failed", 1, 5500, until=6500),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every-series", action="store_true", help="give promtool the series that no rule reads too")
    every_series = parser.parse_args().every_series
    tools = locate_tools(print)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        site, contract = load_agreement(reference_with(NODES, folder / "site"), None)
        loaded = LoadedSite(site, contract.content, tools, START.date())
        state, labels = FleetState(True, faults(loaded.fleet)), loaded.prometheus.external_labels

        started = cpu_seconds()
        # promtool can store samples only on its own steps, so here the rehearsal does the same.
        evaluator = Evaluator(loaded.rules, labels, tools, folder, scrape_lead=0)
        outcomes = evaluator.evaluate(loaded.rules.alerts, telemetry := Telemetry(loaded.jobs, state), UNTIL, {})
        evaluator.close()
        our_cpu, ours = cpu_seconds() - started, episodes_of(outcomes, UNTIL)
        print(f"rule stage: {our_cpu:.1f} CPU s, {len(ours)} episodes, Prometheus {tools.versions()['prometheus']}")

        selectors = [selector for rule in loaded.rules.alerts for selector in loaded.rules.selectors(rule)]
        streams = dict.fromkeys(
            s for each in ([Selector()] if every_series else selectors) for s in telemetry.select(each)
        )
        files = sorted(folder.glob("site/rules/*.yml"))
        groups = [group for file in files for group in yaml.safe_load(file.read_text())["groups"]]
        span = Span(-HISTORY, UNTIL, loaded.prometheus.evaluation_interval)
        write_test(folder, groups, (stream.sample(state, -HISTORY, UNTIL) for stream in streams), span, labels)
        started = cpu_seconds()
        theirs = run_test(tools.promtool.path, folder, span)
        cpu = cpu_seconds() - started
    print(f"promtool: {cpu:.1f} CPU s, {len(theirs)} episodes, from {len(streams):,} series")
    is_fast = judged("at least 8 times less CPU", f"{cpu / our_cpu:.1f}x", cpu >= 8 * our_cpu)
    is_heard = any(start > 0 for _, start, _, _ in theirs)
    differing = ours ^ theirs
    is_true = judged("identical alerts, for the faults too", f"{len(differing)} differ", is_heard and not differing)
    print(*differing, sep="\n", end="\n" * bool(differing))
    return int(not (is_fast and is_true))


if __name__ == "__main__":
    sys.exit(main())
