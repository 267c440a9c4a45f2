"""What a backtest costs: the reference's rules over a simulated history in a real Prometheus."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import numpy as np
import psutil
from measure import _peak_kilobytes, cpu_seconds, hardware, judged, reference_with

from pagedrill.binaries.locate import locate_tools
from pagedrill.binaries.process import Server
from pagedrill.binaries.programs import prometheus
from pagedrill.files.documents import load_agreement
from pagedrill.model.durations import DAY, HOUR, MINUTE
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.selector import Matcher, Selector
from pagedrill.simulation.samples import Samples
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.rehearsal.rules.database import remote_write
from pagedrill.targets.rehearsal.rules.protobuf import Rows, rows_of
from pagedrill.targets.rehearsal.rules.query_server import STORAGE_FLAGS
from pagedrill.targets.sandbox.loaded_site import LoadedSite

# Each day, one series of each of these metrics has this value for a quarter of an hour, if it is there at all.
INCIDENTS = (
    ("DCGM_FI_DEV_GPU_TEMP", 95),
    ("DCGM_FI_DEV_ROW_REMAP_FAILURE", 1),
    ("ipmi_chassis_power_state", 0),
    ("node_infiniband_state_id", 1),
    ("up", 0),
)
LASTS = 15 * MINUTE


@dataclass(frozen=True)
class Cost:
    """`cpu` and `megabytes` are those of the command and its children. The server is counted apart."""

    wall: float
    cpu: float
    server_cpu: float
    megabytes: float


def history(loaded: LoadedSite, days: float, end: float) -> Iterator[tuple[Mapping[str, str], Rows]]:
    """Every metric that a rule names, a day at a time: Prometheus holds 8 bytes for each sample of a last write."""
    state = FleetState(busy=True, start=datetime.fromtimestamp(end, UTC))
    telemetry, chance = Telemetry(loaded.jobs, state), random.Random(1)
    metrics = sorted({each.metric for rule in loaded.rules.alerts for each in loaded.rules.scraped(rule)})
    streams = {metric: telemetry.select(Selector((Matcher("__name__", metric),))) for metric in metrics}
    incidents = [
        (chance.choice(streams[metric]).series.labels, -(day + chance.random()) * DAY - LASTS, value)
        for day in range(int(days) + 1)
        for metric, value in INCIDENTS
        if streams.get(metric)
    ]
    for start in range(-round(days * DAY + 3 * HOUR), 0, round(DAY)):
        stop = min(start + DAY, 0)
        for bundle in telemetry.bundles(dict.fromkeys(chain(*streams.values()), float(start)), stop - 0.001):
            usual = rows_of(samples := bundle.samples, end)
            for labels in bundle.label_sets:
                values = samples.values
                for _, at, value in (each for each in incidents if each[0] == labels):
                    values = np.where((samples.times >= at) & (samples.times < at + LASTS), value, values)
                yield labels, usual if values is samples.values else rows_of(replace(samples, values=values), end)


def settle(server: Server, end: float) -> None:
    """Until a series gets its next write, each query checks every sample of the last. A scrape writes only one."""
    every = server.request("GET", "/api/v1/series", params={"match[]": '{__name__=~".+"}'}).json()["data"]
    one_more = rows_of(Samples({}, np.array([1.0]), np.zeros(1), np.array([True])), end + MINUTE)
    remote_write(server, ((labels, one_more) for labels in every))


@contextmanager
def loaded_server(site: Path, days: float, end: float, folder: Path) -> Iterator[Server]:
    document, contract = load_agreement(site)
    loaded = LoadedSite(document, contract.content, locate_tools(print), datetime.fromtimestamp(end, UTC).date())
    as_deployed = {"GOMAXPROCS": "2", "GOGC": "75"}
    with prometheus(loaded.tools.prometheus, {}, STORAGE_FLAGS, folder, as_deployed) as server:
        remote_write(server, history(loaded, days, end))
        settle(server, end)
        print(
            f"The history is loaded. Its server took {_peak_kilobytes(server.process.pid) / 1024:,.0f} MB.", flush=True
        )
        yield server


def backtest(site: Path, server: Server, days: float, end: float, out: Path) -> Cost:
    options = {"site": site, "from-prometheus": f"http://{server.address}", "last": f"{days * 24:g}h", "out": out}
    options["until"] = datetime.fromtimestamp(end, UTC).isoformat()
    command = [
        str(Path(sys.executable).with_name("pagedrill")),
        "backtest",
        *(f"--{k}={v}" for k, v in options.items()),
    ]
    serving = psutil.Process(server.process.pid)
    began, cpu, server_cpu, peak = time.monotonic(), cpu_seconds(), sum(serving.cpu_times()[:2]), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _peak_kilobytes(process.pid))
            time.sleep(0.2)
    cost = Cost(time.monotonic() - began, cpu_seconds() - cpu, sum(serving.cpu_times()[:2]) - server_cpu, peak / 1024)
    if process.returncode or not (found := json.loads((out / "backtest.json").read_text()))["complete"]:
        sys.exit("The backtest was not complete.")
    print(
        f"{days:g} days: {cost.wall:.0f} s, {cost.cpu:.0f} CPU s and {cost.server_cpu:.0f} more in the server,",
        f"{cost.megabytes:,.0f} MB, {found['queries']:,} queries, {len(found['pages'])} pages",
        flush=True,
    )
    return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=14)
    parser.add_argument("--nodes", type=int, default=32)
    parser.add_argument("--out", type=Path, help="where to keep the longer backtest's report")
    chosen = parser.parse_args()
    print(hardware(), flush=True)
    end = time.time() // HOUR * HOUR
    with tempfile.TemporaryDirectory() as name:
        site = reference_with(chosen.nodes, (folder := Path(name)) / "site")
        with loaded_server(site, chosen.days, end, folder) as server:
            short = backtest(site, server, chosen.days / 10, end, folder / "short")
            long = backtest(site, server, chosen.days, end, chosen.out or folder / "long")
    cpu = (long.cpu + long.server_cpu) / (short.cpu + short.server_cpu)
    ratios = long.wall / short.wall, cpu, long.megabytes / short.megabytes
    met = [
        judged(
            f"{chosen.days:g} days of {chosen.nodes} nodes under 5 minutes and 2 GB",
            f"{long.wall:.0f} s, {long.megabytes:,.0f} MB",
            long.wall < 5 * MINUTE and long.megabytes < 2000,
        ),
        judged(
            "ten times the days",
            "{:.1f}x the time, {:.1f}x the CPU, {:.1f}x the memory".format(*ratios),
            max(ratios) <= 10,
        ),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
