"""Put the page together."""

from collections import Counter
from functools import cache

from jinja2 import Template
from markupsafe import Markup

from pagedrill.judge import scope, verdicts
from pagedrill.judge.buyers_checklists import demands
from pagedrill.judge.real_failures import SOURCES, real_failures
from pagedrill.model.config.contract import STATED
from pagedrill.model.faults.catalogue import THRESHOLDS
from pagedrill.model.run.abilities import abilities_of
from pagedrill.model.run.results import Run
from pagedrill.report import wording
from pagedrill.report.acceptance import clauses, faults, fix_list, fleet_map, monitoring, page_times
from pagedrill.report.cases import findings
from pagedrill.report.evidence import commands_for
from pagedrill.report.html_templates import templates_of
from pagedrill.report.proof import claim_of
from pagedrill.report.scenario_events import shown_events
from pagedrill.report.timeline.svg import timeline_svg


def acceptance_html(run: Run, fingerprint: str) -> bytes:
    contract, rows = run.metadata.contract, [clauses.clause_row(run, result) for result in run.clauses]
    page = template().render(
        run=run,
        abilities=abilities_of(run.target),
        metadata=run.metadata,
        contract=contract,
        fingerprint=fingerprint,
        other_day_warning=wording.other_day_warning(run.metadata),
        counts=Counter(clause.verdict for clause in run.clauses),
        numbers={scenario.id: number for number, scenario in enumerate(run.scenarios, start=1)},
        clause_numbers={clause.id: number for number, clause in enumerate(run.clauses, start=1)},
        drilled={fault for scenario in run.scenarios if scenario.history for fault in scenario.faults},
        claim=claim_of(run),
        fleet=fleet_map.fleet_map(run),
        time_ranges=page_times.time_ranges(run),
        reproducers=commands_for(run),
        asks=fix_list.asks(run),
        obstacles=fix_list.obstacles(run),
        clause_rows=rows,
        levels={name: text for name, text in clauses.LEVELS.items() if any(name in row.levels for row in rows)},
        fault_rows=faults.fault_rows(run),
        exposures=faults.exposures(run),
        job_gpus=faults.job_gpus(run),
        domain_scopes=scope.domain_scopes(contract),
        terms=scope.terms(contract),
        deskless=scope.faults_with_no_desk(contract),
        upgrade=scope.upgrade(contract),
        unattested=scope.unattested(contract, run.target),
        failures=real_failures(run),
        demands=demands(contract),
        unexercised=monitoring.unexercised(run),
        exporters=monitoring.exporter_review(run),
        waivers_in_force=verdicts.in_force(run),
        wholly_waived=[clause.id for clause in run.clauses if verdicts.is_wholly_waived(run, clause)],
    )
    return page.encode()


@cache
def template() -> Template:
    environment = templates_of(__package__)
    environment.globals |= {"VERDICTS": wording.VERDICTS, "THRESHOLDS": THRESHOLDS, "SOURCES": SOURCES}
    environment.globals |= {
        "DEPARTURES": wording.DEPARTURES,
        "counted": wording.counted,
        "reuse_note": wording.reuse_note,
    }
    environment.globals |= {"STATES": fleet_map.STATES, "DEADLINE_AT": page_times.DEADLINE_AT}
    environment.tests["stated_by_a_scenario"] = lambda clause: clause.startswith(STATED)
    environment.filters |= {
        "after_the_onset": clauses.after_the_onset,
        "fault_name": wording.fault_name,
        "fault_names": wording.fault_names,
        "by_domain": wording.by_domain,
        "by_file": monitoring.by_file,
        "capitalised": wording.capitalised,
        "percent": wording.percent,
        "whole_percent": wording.whole_percent,
        "as_range": wording.as_range,
        "findings": findings,
        "shown_events": shown_events,
        "timeline": lambda events: Markup(timeline_svg(events)),  # it was escaped as it was serialised
    }
    return environment.get_template("page.html")
