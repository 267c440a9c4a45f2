"""Inject faults in the lab at random phases, and check that each page lands within the times that a rehearsal gives."""

import argparse
import json
import multiprocessing
import random
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import pagedrill
from pagedrill.engine.planning.planner import Planner
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.engine.session import Options, Session
from pagedrill.model.faults.circumstances import Circumstances
from pagedrill.model.faults.fault import Fault
from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.run.plan import Expectations
from pagedrill.targets.lab.target import Lab
from pagedrill.targets.live.observe.stack import Stack

SITE = Path(__file__).resolve().parent.parent / "fixtures/reference/site.yaml"
TOLERANCE = 2
FEWEST_PAGES = 20
# A multiple of every poll, scrape and evaluation interval, so that each phase is as likely as any other.
SPREAD = 120
# Past the latest time, so that a late page is measured.
PATIENCE = 60


@dataclass(frozen=True)
class Case:
    """A step, the alert that pages for it, and the parts that it strikes, by their numbers among those of a `kind`."""

    step: str
    alert: str
    kind: str
    parts: Sequence[int]
    variant: int = 0


# The faults share a lab, so none is on a part or behind an exporter that another breaks. A node has 8 GPUs and 8 links.
CASES = (
    Case("a GPU reports XID 79", "GpuFatalXid", "gpu", (0, 1, 8, 9)),
    Case("the GPU exporter on a node is killed", "ExporterDown", "node", (2, 3)),
    # The variant that jumps, which saves the ten minutes of the ramp.
    Case(
        "the bit error rate of a fabric link climbs past the contracted threshold",
        "FabricLinkBitErrors",
        "port",
        (2, 3, 10, 11),
        variant=1,
    ),
    Case("a GPU's NVLink starts to corrupt traffic", "NvlinkErrors", "gpu", (4, 5, 12, 13)),
    Case("a fabric link keeps going down for seconds at a time", "FabricLinkFlapping", "port", (22, 30)),
)


@dataclass(frozen=True)
class Bounds:
    earliest: float
    latest: float

    def excess(self, took: float | None) -> float:
        return float("inf") if took is None else max(self.earliest - took, took - self.latest, 0)


@dataclass(frozen=True)
class Page:
    """`onset` is a Unix time, and `took` runs from it. It is None if no page came."""

    alert: str
    subject: str
    seed: int
    onset: float
    took: float | None


def rehearsed(folder: Path) -> dict[str, Bounds]:
    scenario = "  Scenario: {0.alert}\n    When {0.step}\n    Then the contracted desk is paged in time\n"
    (folder / "pages.feature").write_text("Feature: Page times\n" + "".join(map(scenario.format, CASES)))
    pagedrill.run(SITE, folder / "pages.feature", out=folder / "run")
    scenarios = json.loads((folder / "run/summary.json").read_text())["scenarios"]
    if failed := [each for each in scenarios if each["verdict"] != "pass"]:
        sys.exit(f"The rehearsal of {failed[0]['title']} gives no times: {failed[0]['message']}")
    return {each["title"]: Bounds(each["time_to_page_s"], each["latest_time_to_page_s"]) for each in scenarios}


def faults_of(case: Case, session: Session) -> Iterator[Fault]:
    cluster, add_to = session.subject.cluster, session.vocabulary.meaning("when", case.step)
    assert add_to
    for number in case.parts:
        there = replace(cluster.at(cluster.fleet.parts(case.kind)[number]), variant=case.variant)
        planner = Planner(session.subject, session.controls, case.alert, there)
        add_to(planner)
        yield next(planner.script.runs(None, Expectations())).faults[0]


def paged_at(stack: Stack, fleet: Fleet, case: Case, fault: Fault) -> float | None:
    assert fault.subject
    [part] = fleet.related(fault.subject, case.kind)
    times = [
        heard.notice.told_at
        for inbox in stack.inboxes
        for heard in inbox.read(0)
        if heard.notice.told_at and any(audience.channel == "page" for audience in heard.audiences)
        for mention in heard.notice.mentions
        if mention.labels.get("alertname") == case.alert and part in fleet.subject_of(mention.labels)
    ]
    return min(times, default=None)


def pages_of_one_lab(longest: float, seed: int) -> list[Page]:
    """The onsets wait for no tick, and each time runs from the order to the canary until the receiver is called."""
    with ExitStack() as held:
        session = Session(Options(SITE, target="lab"), Vocabulary(), held, lambda line: None)
        lab, fleet, chance = session.subject.target, session.subject.cluster.fleet, random.Random(seed)
        assert isinstance(lab, Lab)
        faults = [(chance.uniform(0, SPREAD), case, fault) for case in CASES for fault in faults_of(case, session)]
        faults.sort(key=lambda each: each[0])
        stack = held.enter_context(lab.started(Circumstances(), steady_polls=True))
        assert stack.canary
        give_up = time.time() + stack.settle
        while any(each.unscraped_for is None for each in stack.canary.status().exporters.values()):
            if time.time() > give_up:
                sys.exit("The lab's Prometheus does not scrape every exporter.")
            time.sleep(1)
        start, onsets = time.time(), []
        for number, (offset, _, fault) in enumerate(faults):
            time.sleep(max(start + offset - time.time(), 0))
            onsets.append(time.time() + fault.onset)
            stack.canary.show(f"fault-{number}", fault.effects, fault.onset + SPREAD + 2 * longest, "")
        while True:
            times = [paged_at(stack, fleet, case, fault) for _, case, fault in faults]
            if None not in times or time.time() > max(onsets) + longest:
                break
            time.sleep(5)
    return [
        Page(case.alert, str(fault.subject), seed, onset, at and at - onset)
        for (_, case, fault), onset, at in zip(faults, onsets, times, strict=True)
    ]


def row(case: Case, bounds: Bounds, pages: Sequence[Page]) -> str:
    own = [page for page in pages if page.alert == case.alert]
    times = [page.took for page in own if page.took is not None]
    real = f"{min(times):.1f} to {max(times):.1f}" if times else ""
    outside = sum(bounds.excess(page.took) > TOLERANCE for page in own)
    return f"| `{case.alert}` | {bounds.earliest:g} to {bounds.latest:g} | {real} | {len(own)} | {outside} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labs", type=int, default=3, help="labs, which all run at once")
    parser.add_argument("--seed", type=int, default=1, help="for the onsets in the first lab; the next has one more")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="pagedrill-") as scratch:
        bounds = rehearsed(Path(scratch))
    print(*(f"{alert}: {each}" for alert, each in bounds.items()), sep="\n", file=sys.stderr, flush=True)
    one_lab = partial(pages_of_one_lab, max(each.latest for each in bounds.values()) + PATIENCE)
    # Not threads, as a lab keeps its token in the environment.
    with ProcessPoolExecutor(arguments.labs, multiprocessing.get_context("spawn")) as pool:
        pages = [
            page for lab in pool.map(one_lab, range(arguments.seed, arguments.seed + arguments.labs)) for page in lab
        ]
    print(*(json.dumps(asdict(page)) for page in pages), sep="\n", file=sys.stderr)
    print("| Alert | Rehearsal (s) | Lab (s) | Faults | Outside |", "|---" * 5 + "|", sep="\n")
    print(*(row(case, bounds[case.alert], pages) for case in CASES), sep="\n")
    outside = [page for page in pages if bounds[page.alert].excess(page.took) > TOLERANCE]
    print(f"\n{len(pages) - len(outside)} of {len(pages)} pages are within {TOLERANCE} s of the rehearsal's times.")
    for page in outside:
        print(f"{page.alert} for {page.subject}, seed {page.seed}: {f'{page.took:.1f} s' if page.took else 'no page'}")
    if len(pages) < FEWEST_PAGES:
        print(f"It takes {FEWEST_PAGES} pages to pass; run more labs.")
    return int(bool(outside) or len(pages) < FEWEST_PAGES)


if __name__ == "__main__":
    sys.exit(main())
