"""Swept runs made by hand, so that a test of a report needs no drill."""

from dataclasses import replace

from pagedrill.judge import verdicts
from pagedrill.model.faults.fleet import Component
from pagedrill.model.run.history import History, Injection
from pagedrill.model.run.metadata import RunMetadata
from pagedrill.model.run.results import Check, Finding, Obligation, Run, ScenarioHeading, ScenarioResult, StepResult
from pagedrill.model.run.trial import Coverage, PlaceClass, Span, Timing, Trial
from pagedrill.report.acceptance.acceptance_page import acceptance_html
from reports import Page

DEADLINE = 300
TERMS = {
    "format": 1,
    "desks": {"ops": {}},
    "clauses": [{"id": "2.1", "covers": ["gpu_xid"], "desk": "ops", "within": "5m"}],
}


def gpus(names=range(8), nodes=((1, 4),), host="node-{}"):
    spans = tuple(Span(first, last, host.format(first), host.format(last)) for first, last in nodes)
    return PlaceClass("gpu", spans, tuple(map(str, names)))


EVERYWHERE = Coverage([gpus()])
HALF_BLIND = Coverage([gpus(range(4)), gpus(range(4, 8))], [gpus(range(4, 8))])
ALL_BLIND = Coverage([gpus()], [gpus()])


def paged(earliest=30, latest=90, share=1, code=None, coverage=EVERYWHERE, channel="page"):
    margin = None if latest is None else DEADLINE - latest
    finding = Finding(code, f"The {channel}.", "Ask." if code else "", earliest if channel == "page" else None, margin)
    term, owed = verdicts.notification_term("ops", channel), Obligation("told", "ops", channel, DEADLINE)
    return Check("2.1", "gpu_xid", term, finding, owed, 1, coverage, Timing(earliest, latest, share))


def paged_once(took=30):
    finding = Finding(None, "The page.", "", took, DEADLINE - took)
    return Check("2.1", "gpu_xid", "page to the ops desk", finding, Obligation("told", "ops", "page", DEADLINE))


def detail(code, cause=None, coverage=ALL_BLIND):
    finding = Finding(code, "A detail.", "Ask for another thing.", cause=cause)
    return Check("2.1", "gpu_xid", verdicts.all_clear_term("ops"), finding, Obligation("detail", "ops"), 1, coverage)


def run_of(*checks, target="rehearsal", partial=False, doubts=(), nodes=4, trial=None, host="node-2"):
    injection = Injection("gpu_xid", "XID 79", Component("gpu", host, "3"), Component("node", host, ""), 0, "made up")
    history = History(target, [injection], 600, routed=True, trial=trial or Trial())
    checks = [replace(check, trial=history.trial) for check in checks]
    worst = verdicts.worst(check.finding for check in checks)
    steps = [StepResult("Then it is paged", 0, 0, worst.verdict, list(checks))]
    heading = ScenarioHeading("xid", "An XID", "GPU", [], [steps[0].text])
    scenario = ScenarioResult(heading, ["gpu_xid"], ["2.1"], worst.verdict, worst, steps=steps, history=history)
    metadata = RunMetadata(1_800_000_000, TERMS, nodes, 8)
    clauses = verdicts.judge_clauses(metadata.contract, [scenario], target)
    verdict, tools = verdicts.judge_run(clauses, doubts, not partial), {"prometheus": "3", "alertmanager": "0"}
    return Run("acme", "", target, verdict, clauses, [scenario], doubts, [], [], tools, 1, partial, metadata)


def page_of(run, folder):
    (folder / "acceptance.html").write_bytes(acceptance_html(run, "0" * 64))
    return Page(folder)
