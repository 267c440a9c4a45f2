"""Every report gives the latest time as the worst, and takes the time to spare from it."""

import json
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families
from swept_runs import ALL_BLIND, HALF_BLIND, detail, gpus, page_of, paged, paged_once, run_of

from pagedrill.model.run.causes import Cause
from pagedrill.model.run.results import Code
from pagedrill.model.run.trial import Timing, Trial
from pagedrill.report.acceptance import faults, fix_list
from pagedrill.report.acceptance.clauses import clause_row
from pagedrill.report.acceptance.page_times import DEADLINE_AT, time_ranges
from pagedrill.report.metrics import metrics_text
from pagedrill.report.scenario_events import shown_events
from pagedrill.report.storage.summary import summary_json
from pagedrill.report.timeline.lanes import moments

LATE = paged(270, 330, 0.5, Code.LATE, ALL_BLIND)
LUCKY = paged(30, None, 0.167, Code.NEVER_TRUE, ALL_BLIND)
BLIND = paged(None, None, 0, Code.NEVER_TRUE, HALF_BLIND)
UNSURE = paged(30, None, 0, Code.UNSUPPORTED, ALL_BLIND)
EXCUSED = paged(None, None)
TICKET = paged(10, 20, channel="ticket")


@pytest.mark.parametrize(
    ("checks", "margin", "latest", "slack", "share"),
    [
        ([paged(30, 90), TICKET], 210, 90, 60, 1),
        ([paged(30, 90), EXCUSED], 210, 90, 60, 1),
        ([LATE], -30, 330, 60, 0.5),
        ([replace(LATE, timing=Timing(270, 400, 0.5))], -100, 400, 130, 0.5),
        ([LUCKY, TICKET], None, None, None, 0.167),
        ([UNSURE, TICKET], None, None, None, None),
        ([paged_once(30)], 270, None, 0, None),
    ],
)
def test_the_page_the_summary_and_the_metrics_agree_on_the_worst(checks, margin, latest, slack, share):
    run = run_of(*checks)
    [summary] = json.loads(summary_json(run))["scenarios"]
    families = text_string_to_metric_families(metrics_text(run).decode())
    metrics = {family.name.removeprefix("pagedrill_scenario_"): family.samples[0].value for family in families}

    assert clause_row(run, run.clauses[0]).margin == summary["margin_s"] == metrics.get("margin_seconds") == margin
    assert summary.get("latest_time_to_page_s") == metrics.get("latest_time_to_page_seconds") == latest
    assert (summary["evidence"]["phase_slack_s"], metrics.get("on_time_ratio")) == (slack, share)


def test_where_no_page_is_owed_the_slack_is_that_of_the_ticket():
    [summary] = json.loads(summary_json(run_of(TICKET)))["scenarios"]

    assert (summary["latest_time_to_page_s"], summary["evidence"]["phase_slack_s"]) == (None, 10)


def test_the_tables_give_the_latest_time(tmp_path):
    run = run_of(paged(10, 120))
    page = page_of(run, tmp_path)

    assert "2m" in page.clause("2.1")["measured"] and page.desks("gpu_xid") == [("pass", "page 2m")]
    assert [[each.took for each in faults.exposures(one)] for one in (run, run_of(LUCKY))] == [[120], [None]]


@pytest.mark.parametrize(
    ("checks", "expected"),
    [
        ([paged(30, 90), paged(60, 120), TICKET], ("pass", 30, 120, False, 1)),
        ([paged(30, 90), EXCUSED], ("pass", 30, 90, False, 1)),
        ([LATE], ("fail", 270, 330, False, 0.5)),
        ([LUCKY], ("fail", 30, 30, True, 0.167)),
        ([BLIND], ("fail", None, None, True, 0)),
        ([UNSURE], ("not_shown", 30, 30, True, None)),
    ],
)
def test_a_clause_spans_from_its_earliest_page_to_its_latest(tmp_path, checks, expected):
    run = run_of(*checks)
    [row] = time_ranges(run)

    assert (row.verdict, row.earliest, row.latest, row.is_open, row.on_time_share) == expected
    assert ("%" in page_of(run, tmp_path).text("times")) == (row.on_time_share not in (1, None))


def test_a_bar_is_drawn_to_the_scale_of_its_deadline_and_a_failed_ticket_gets_its_own():
    page, ticket = time_ranges(run_of(paged(), paged(400, 500, 0, Code.LATE, channel="ticket")))

    assert [page.at(time) for time in (-60, 150, 300, 9999, None)] == [0, DEADLINE_AT / 2, DEADLINE_AT, 100, 100]
    assert (page.verdict, ticket.channel, ticket.verdict) == ("pass", "ticket", "fail")


@pytest.mark.parametrize(
    ("check", "trial", "extent"),
    [
        (BLIND, None, "16 of 32 GPUs"),
        (LATE, None, "50%"),
        (LUCKY, None, "16.7%"),
        (paged(270, 301, 0.999, Code.LATE, ALL_BLIND), None, "99.9%"),
        (paged(300, 345, 0, Code.LATE, ALL_BLIND), None, "best phase"),
        (paged(None, None, 0, Code.INHIBITED, ALL_BLIND), Trial(gpus(), "company", "behind a fan"), "another fault"),
    ],
)
def test_a_request_says_how_far_the_failure_goes_and_is_not_repeated_for_each_detail(check, trial, extent):
    [ask] = fix_list.asks(run_of(check, detail(check.finding.code), trial=trial))

    assert extent in ask.faults["gpu_xid"] and [finding for finding, _ in ask.findings] == [check.finding]


def test_an_early_all_clear_is_worse_than_poor_text_or_one_that_never_comes():
    early = detail(Code.NEVER_RESOLVED, Cause.RESOLVED_TOO_EARLY)
    others = [detail(Code.UNNAMED), detail(Code.NEVER_RESOLVED, Cause.STILL_FIRING)]
    asks = fix_list.asks(run_of(paged(), *others, early))

    assert [ask.findings[0][0] for ask in asks] == [check.finding for check in (early, *others)]


def test_only_a_swept_timeline_names_its_trial():
    trial = Trial(gpus(), "company", "behind a fan", "latest")
    [swept], [single] = (shown_events(run_of(check, trial=trial).scenarios[0]) for check in (paged(), paged_once()))

    assert all(part in swept.caption for part in (trial.setting, trial.phase)) and "32" in swept.stands_for
    assert single.caption == single.faults


def test_in_company_only_the_fault_on_trial_has_a_deadline():
    run = run_of(BLIND, trial=Trial(gpus(), "company", "behind another XID", "latest"))
    [scenario] = run.scenarios
    [other] = scenario.history.injections
    history = replace(scenario.history, injections=[replace(other, onset=240), other])
    [events] = shown_events(replace(scenario, history=history))

    assert (events.onset, [each.at for each in moments(events) if each.kind == "deadline"]) == (240, [540])
    assert time_ranges(run)[0].when and not time_ranges(run_of(BLIND))[0].when
