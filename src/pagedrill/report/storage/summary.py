"""summary.json, for programs."""

from dataclasses import asdict

from pagedrill.judge.real_failures import real_failures
from pagedrill.judge.verdicts import waiver_note
from pagedrill.model.config.versions import dotted
from pagedrill.model.run.results import Check, Finding, Run, ScenarioResult
from pagedrill.report.storage.record import FORMAT, as_json, history_file
from pagedrill.report.times import is_swept, phase_slack, tightest_margin

SUMMARY = "summary.json"


def summary_json(run: Run) -> bytes:
    departures = run.metadata.departures
    summary = {
        "format": FORMAT,
        "subject": run.subject,
        "verdict": run.verdict,
        "target": run.target,
        "contract": run.contract,
        "partial": run.partial,
        "started_at": run.metadata.started.isoformat(timespec="milliseconds"),
        "as_of": run.metadata.as_of and run.metadata.as_of.isoformat(),
        "wall_s": round(run.wall_s, 1),
        "simulated_s": _number(run.simulated_s),
        "clauses": [
            {
                "id": clause.id,
                "verdict": clause.verdict,
                "promise": clause.promise,
                "messages": [finding.message for finding in clause.findings],
                "untested": clause.untested,
                "waiver": waiver_note(run, clause) or None,
            }
            for clause in run.clauses
        ],
        "scenarios": [_scenario(scenario) for scenario in run.scenarios],
        **({"true_thresholds": list(map(asdict, run.true_thresholds))} if run.true_thresholds else {}),
        **({"reuse": asdict(run.reuse)} if run.reuse else {}),
        "left_out": run.left_out,
        "departures": None if departures is None else [asdict(departure) for departure in departures],
        "doubts": run.doubts,
        "untested": run.untested,
        "gaps": run.gaps,
        "real_failures": asdict(real_failures(run)),
        "assumptions": run.assumptions,
        "tools": run.tools,
        "vendor_versions": run.metadata.vendor_versions,
        "version_mismatches": [
            {
                "tool": mismatch.project,
                "vendor": dotted(mismatch.stated),
                "used": dotted(mismatch.used),
                "level": mismatch.level,
                "message": str(mismatch),
            }
            for mismatch in run.version_mismatches
        ],
        "inputs": [asdict(file) for file in run.metadata.inputs],
    }
    return as_json(summary)


def _scenario(scenario: ScenarioResult) -> dict[str, object]:
    history = scenario.history
    return {
        "id": scenario.id,
        "title": scenario.title,
        "faults": scenario.faults,
        "clauses": scenario.clauses,
        "verdict": scenario.verdict,
        **_diagnosis(scenario.finding),
        "message": scenario.finding.message,
        "remedy": scenario.finding.remedy or None,
        "time_to_page_s": _number(scenario.time_to_page),
        **_over_all_phases(scenario),
        "margin_s": _number(tightest_margin(scenario.checks)),
        "checks": [
            {
                "clause": check.clause,
                "fault": check.fault or None,
                "term": check.term,
                "verdict": check.finding.verdict,
                **_diagnosis(check.finding),
                "message": check.finding.message,
                "took_s": _number(check.took),
                "share": check.share,
                **_swept(check),
            }
            for check in scenario.checks
        ],
        "evidence": history
        and {
            "target": history.target,
            "injection": [injection.method for injection in history.injections],
            "last_hop": history.last_hop,
            "phase_slack_s": _number(phase_slack(scenario)),
            "assumptions": history.assumptions,
            "history": history_file(scenario),
        },
    }


def _over_all_phases(scenario: ScenarioResult) -> dict[str, object]:
    """Only a scenario that was swept has these."""
    if not is_swept(scenario.checks):
        return {}
    return {"latest_time_to_page_s": _number(scenario.latest_time_to_page), "on_time_share": scenario.on_time_share}


def _swept(check: Check) -> dict[str, object]:
    swept: dict[str, object] = {}
    if timing := check.timing:
        swept |= {"latest_s": _number(timing.latest), "on_time_share": timing.on_time_share}
    if coverage := check.coverage:
        swept["places"] = {
            "kind": coverage.kind,
            "total": coverage.total,
            "classes": len(coverage.classes),
            "uncovered": sum(each.count for each in coverage.uncovered),
            "who": coverage.who_is_uncovered if coverage.uncovered else None,
        }
    return swept


def _diagnosis(finding: Finding) -> dict[str, object]:
    """A finding of the release has no cause, and its summary must come out as it was stored."""
    rules = [asdict(rule) for rule in finding.rules]
    why = {"cause": finding.cause, "rules": rules, "place": finding.place or None, "receiver": finding.receiver or None}
    return {"code": finding.code, **(why if finding.cause else {})}


def _number(seconds: float | None) -> float | None:
    if seconds is None:
        return None
    return int(seconds) if seconds == int(seconds) else round(seconds, 3)
