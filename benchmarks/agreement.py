"""Play scenarios both as a rehearsal and in the lab, and print a Markdown table of where the two agree."""

import argparse
import json
import math
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagedrill.model.durations import parse_duration

ROOT = Path(__file__).resolve().parent.parent
PLANT = runpy.run_path(str(ROOT / "fixtures/plant.py"))
TOLERANCE = 2  # seconds, for real scrapes and deliveries
REFERENCE = "reference"
DEFECTS = (
    "increase-of-xid-gauge",
    "share-of-targets-down",
    "forgotten-silence",
    "catch-all-first",
    "every-critical-alert-pages",
)


@dataclass(frozen=True)
class Case:
    subject: str
    site: Path
    scenario: str  # as pytest names it
    takes: float

    @property
    def title(self) -> str:
        return self.scenario.partition("::")[2]


def pytest(site: Path, *arguments: str) -> str:
    command = [sys.executable, "-m", "pytest", f"--drill-site={site}", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout


def cases_of(subject: str, folder: Path, tags: str) -> list[Case]:
    site, wanted = ROOT / "fixtures/reference/site.yaml", None
    if subject != REFERENCE:
        recipe = ROOT / f"fixtures/broken/{subject}.yaml"
        shutil.rmtree(folder / subject / "site", ignore_errors=True)
        site, wanted = PLANT["plant"](recipe, folder / subject / "site"), PLANT["load"](recipe)["scenarios"][:1]
    listed = pytest(site, "features", "--collect-only", "-q", "-m", "" if wanted else tags).split("\n")
    scenarios = [line for line in listed if "::" in line and (not wanted or line.partition("::")[2] in wanted)]
    plan = pytest(site, *scenarios, "--drill-target=lab", "--drill-dry-run")
    blocks = dict(re.findall(r"(?m)^(\S.*)\n((?:  .*\n)+)", plan))
    takes = {title: sum(map(parse_duration, re.findall(r"(?m)about (\w+)$", text))) for title, text in blocks.items()}
    return [Case(subject, site, scenario, takes[scenario.partition("::")[2]]) for scenario in scenarios]


def result(case: Case, target: str, folder: Path) -> dict[str, Any]:
    out = folder / case.subject / target / re.sub(r"\W+", "-", case.title)
    if not (out / "junit.xml").exists():
        shutil.rmtree(out, ignore_errors=True)
        pytest(case.site, case.scenario, f"--drill-target={target}", f"--drill-out={out}")
    return dict(json.loads((out / "summary.json").read_text())["scenarios"][0])


def row(case: Case, folder: Path) -> tuple[bool, str]:
    rehearsed, live = (result(case, target, folder) for target in ("rehearsal", "lab"))
    verdicts = [each["code"] or each["verdict"] for each in (rehearsed, live)]
    earliest, latest, took = rehearsed["time_to_page_s"], rehearsed.get("latest_time_to_page_s"), live["time_to_page_s"]
    agrees, times = verdicts[0] == verdicts[1], ["", ""]
    if None not in (earliest, took):
        latest = math.inf if latest is None else latest  # at some phase no page comes
        agrees = agrees and earliest - TOLERANCE <= took <= latest + TOLERANCE
        times = [f"{earliest:g} to {latest:g}", f"{took:.0f}"]
    cells = [case.subject, case.title, *(f"`{verdict}`" for verdict in verdicts), *times, "yes" if agrees else "**no**"]
    print(f"{case.subject}: {case.title}: {' '.join(cells[2:])}", file=sys.stderr, flush=True)
    return agrees, f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", default=[REFERENCE, *DEFECTS], help="the reference, or planted defects")
    parser.add_argument("-m", dest="tags", default="tabletop", help="the reference's scenarios; '' for all")
    parser.add_argument("--jobs", type=int, default=10, help="labs at a time")
    parser.add_argument("--longest", type=parse_duration, default="1d", help="leave out scenarios that take longer")
    parser.add_argument("--keep", type=Path, help="a folder for the runs; those that it holds are not repeated")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="pagedrill-") as scratch, ThreadPoolExecutor(arguments.jobs) as pool:
        folder = (arguments.keep or Path(scratch)).resolve()
        cases = [case for subject in arguments.subjects for case in cases_of(subject, folder, arguments.tags)]
        cases = [case for case in cases if case.takes <= arguments.longest]
        running = {case: pool.submit(row, case, folder) for case in sorted(cases, key=lambda case: -case.takes)}
        rows = [running[case].result() for case in cases]
    print("| Subject | Scenario | Rehearsal | Lab | Page, rehearsal (s) | Page, lab (s) | Agree |")
    print("|---" * 7 + "|", *(line for _, line in rows), sep="\n")
    print(f"\n{sum(agrees for agrees, _ in rows)} of {len(rows)} agree.")
    return int(not all(agrees for agrees, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
