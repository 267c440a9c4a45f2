"""A run's results in Prometheus's text format, for node_exporter's textfile collector or a Pushgateway."""

from collections.abc import Iterable
from typing import get_args

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from pagedrill.model.run.results import ClauseVerdict, Run, RunVerdict, Verdict
from pagedrill.report.times import on_time_share, tightest_margin


def metrics_text(run: Run) -> bytes:
    """Samples carry no timestamp, which both readers refuse. Every verdict has a series, so none comes and goes."""
    registry = CollectorRegistry()
    gauges: dict[str, Gauge] = {}

    def put(name: str, meaning: str, value: float | None, **own: str) -> None:
        labels = {"subject": run.subject, "target": run.target, **own}
        if value is not None:
            if name not in gauges:
                gauges[name] = Gauge(f"pagedrill_{name}", meaning, list(labels), registry=registry)
            gauges[name].labels(**labels).set(value)

    def put_verdict(of: str, verdict: str, possible: Iterable[str], **own: str) -> None:
        for one in possible:
            put(f"{of}_verdict", f"1 for the {of}'s verdict, 0 for the others.", one == verdict, verdict=one, **own)

    put_verdict("run", run.verdict, get_args(RunVerdict))
    put("run_succeeded", "1 if the run was accepted, or all of the chosen part passed.", run.succeeded)
    put("run_finished_timestamp_seconds", "When the run ended, in Unix time.", run.metadata.started_at + run.wall_s)
    put("run_duration_seconds", "How long the run took.", run.wall_s)
    for clause in run.clauses:
        put_verdict("clause", clause.verdict, get_args(ClauseVerdict), clause=clause.id)
    for scenario in run.scenarios:
        id, margin = scenario.id, tightest_margin(scenario.checks)
        latest, share = scenario.latest_time_to_page, on_time_share(scenario.checks)
        put_verdict("scenario", scenario.verdict, get_args(Verdict), scenario=id)
        put("scenario_time_to_page_seconds", "From the fault's onset to the page.", scenario.time_to_page, scenario=id)
        put("scenario_margin_seconds", "Time to spare before the tightest deadline.", margin, scenario=id)
        put("scenario_latest_time_to_page_seconds", "From the onset to the page, at worst.", latest, scenario=id)
        put("scenario_on_time_ratio", "The share of onsets at which the desk is told in time.", share, scenario=id)
    return generate_latest(registry)
