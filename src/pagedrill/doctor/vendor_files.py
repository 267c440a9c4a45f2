"""The vendor's files, and how the site maps them. Where a drill stops at the first problem, this goes on."""

from dataclasses import replace
from datetime import UTC, datetime

from pagedrill.binaries.programs import Toolset
from pagedrill.doctor.checklist import Checklist
from pagedrill.files.documents import Document
from pagedrill.init.receiver_desks import ReceiverDraft
from pagedrill.init.site_text import as_yaml
from pagedrill.model.config.contract import Contract
from pagedrill.model.config.site import Site
from pagedrill.model.errors import InputError
from pagedrill.simulation.jobs import contracted_fleet, note_scraping, scrape_jobs, vendors_prometheus
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.targets.sandbox.safe_config import SafeAlertmanager
from pagedrill.targets.sandbox.unstated_versions import exporter_doubts
from pagedrill.vendor.notes import Notes, some
from pagedrill.vendor.prometheus.prometheus_config import PrometheusConfig
from pagedrill.vendor.prometheus.sending import why_nothing_is_sent
from pagedrill.vendor.routing.alertmanager_config import Routing, routing_of
from pagedrill.vendor.routing.desks import Desks, unmapped_receivers
from pagedrill.vendor.routing.silences import Silence, read_silences
from pagedrill.vendor.rules.rule_check import checked, refuse_names_beyond
from pagedrill.vendor.rules.rule_files import condensed, find_rule_files
from pagedrill.vendor.rules.rule_set import Rule, RuleSet, read_rules
from pagedrill.vendor.rules.version_caveats import VersionCaveats

_FROM_THE_VENDOR = "Mend that line if the file is yours, or ask the vendor for the file as it is deployed."


def examine_files(checklist: Checklist, site: Document[Site], contract: Contract, tools: Toolset | None) -> None:
    notes, today = Notes(), datetime.now(UTC).date()
    config = PrometheusConfig()
    with checklist.checking("prometheus", _FROM_THE_VENDOR):
        config = vendors_prometheus(site)
        if config.path:
            checklist.ok("prometheus", f"{config.path.name} has {len(config.jobs)} scrape jobs")
        if tools and (unsent := why_nothing_is_sent(config, tools, notes)):
            checklist.warn("prometheus", f"No alert is sent, as {unsent.detail}.")
    rules: list[Rule] = []
    with checklist.checking("rules"):
        rules = _rules(checklist, site, config, tools, notes)
    with checklist.checking("exporters", f"See docs/exporters.md for the keys under 'exporters' in {site.path.name}."):
        jobs = scrape_jobs(site, config, contracted_fleet(site, config).fleet)
        note_scraping(jobs, config, notes)
        checklist.ok("exporters", ", ".join(job.profile.name for job in jobs) or "none is listed")
        for job in (job for job in jobs if job.unscraped):
            mend = f"Correct exporters.{job.profile.name}.job, or ask the vendor to scrape it."
            checklist.warn("exporters", f"{job.unscraped}, so {job.profile.name} gives no series.", mend)
        for feed in (feed for job in jobs if (feed := job.feed()).shortfall):
            checklist.warn(
                "exporters", f"{feed.exporter} gives series for {feed.shortfall}.", "Ask for all to be scraped."
            )
        notes.doubts.extend(exporter_doubts(RuleSet(rules), [job.profile for job in jobs]))
        if tools:
            caveats = VersionCaveats(RuleSet(rules), {job.interval for job in jobs}, tools.prometheus)
            notes.doubts.extend(caveats.doubts)
    silences: list[Silence] = []
    if exported := site.content.monitoring.silences:
        with checklist.checking("silences", "Export them again with `amtool silence query -o json`."):
            silences = read_silences(site.file(exported, "monitoring", "silences"), contract.change_windows, today)
            checklist.ok("silences", f"{len(silences)} in force")
    with checklist.checking("routing", _FROM_THE_VENDOR):
        if routing := routing_of(site, notes):
            _routing(checklist, routing, silences, tools)
            _receivers(checklist, site, contract, routing)
        else:
            mend = "Ask for it, and name it under monitoring.alertmanager."
            checklist.warn("routing", "There is no Alertmanager config, so rules can fail but nothing can pass.", mend)
    if tools and not checklist.count("problem"):
        # Some doubts show only once all the files are taken together.
        with checklist.checking("files", _FROM_THE_VENDOR):
            notes.doubts.extend(LoadedSite(site, contract, tools, today).doubts)
    said = {entry.text for entry in checklist.entries}
    for text in (*notes.doubts, *notes.assumptions):
        if text not in said:
            checklist.warn("files", text)


def _rules(
    checklist: Checklist, site: Document[Site], config: PrometheusConfig, tools: Toolset | None, notes: Notes
) -> list[Rule]:
    if "rules" not in site.content.monitoring.model_fields_set:
        raise InputError(site.place("monitoring"), "name the vendor's rules under monitoring.rules")
    errors: list[InputError] = []
    files = find_rule_files(site, config, notes, errors.append)
    loaded = (
        [file for file in checked(files, tools.promtool, notes, errors.append) if not file.unloaded] if tools else []
    )
    for problem in condensed(errors):
        checklist.fail("rules", problem)
    if rules := list(read_rules(loaded, config)):
        alerts, count = sum(rule.is_alert for rule in rules), len({file.path for file in loaded})
        checklist.ok(
            "rules", f"{alerts} alerting and {len(rules) - alerts} recording rules load, from {count} of the files"
        )
    elif tools and not errors:
        checklist.warn("rules", "No rule is loaded, so no fault can be noticed.", "Check monitoring.rules.")
    if tools and (site.content.monitoring.alertmanager or site.content.monitoring.alertmanager_configs):
        refuse_names_beyond(tools.alertmanager, loaded, notes)
    return rules


def _routing(checklist: Checklist, routing: Routing, silences: list[Silence], tools: Toolset | None) -> None:
    if tools:
        with checklist.checking("routing", _FROM_THE_VENDOR):
            safe = SafeAlertmanager(routing, tools.alertmanager, None)
            safe.check(silences)
            if routing.refusal:
                raise InputError(routing.refusal.place, routing.refusal.cause)
            checklist.ok("routing", f"{routing.path.name} loads, with {len(routing.routes)} routes")
            for doubt in safe.doubts():
                checklist.warn("routing", doubt)


def _receivers(checklist: Checklist, site: Document[Site], contract: Contract, routing: Routing) -> None:
    if unmapped := unmapped_receivers(site.content, routing):
        draft = ReceiverDraft(routing, contract.desks, site.content.heartbeats)
        for name in unmapped:
            line = f"{as_yaml(name)}: {as_yaml(draft.guess(name).value)}"
            mend = f"Under 'receivers' in {site.path.name}, add a line such as:  {line}"
            checklist.fail("receivers", f"'{name}' ({routing.receiver_place(name)}) is not mapped to a desk.", mend)
    mapped = site.content.model_copy(update={"receivers": site.content.receivers | dict.fromkeys(unmapped, ())})
    correct = f"Correct it under 'receivers' in {site.path.name}."
    for name, roles in site.content.receivers.items():  # one at a time, so that each error is met
        alone = site.content.model_copy(update={"receivers": {name: roles}})
        rest = dict.fromkeys(unmapped_receivers(alone, routing), ())
        with checklist.checking("receivers", correct):
            Desks(
                replace(site, content=alone.model_copy(update={"receivers": alone.receivers | rest})), contract, routing
            )
    with checklist.checking("receivers", correct):
        desks = Desks(replace(site, content=mapped), contract, routing)
        if not unmapped:
            checklist.ok("receivers", f"all {len(routing.receivers)} are mapped")
            reached = {
                (each.desk, each.channel) for e in routing.integrations for each in desks.intended(e.receiver, e)
            }
            warn_of_unreached_desks(checklist, "receivers", contract, reached)


def warn_of_unreached_desks(checklist: Checklist, key: str, contract: Contract, reached: set[tuple[str, str]]) -> None:
    owed: dict[tuple[str, str], list[str]] = {}
    for clause in contract.clauses:
        for desk in clause.desks:
            for channel in clause.requires if clause.covers else clause.forbids[:1]:
                owed.setdefault((desk, channel), []).append(clause.id)
    for (desk, channel), clauses in owed.items():
        if (desk, channel) not in reached:
            text = f"Nothing is a {channel} to the {desk} desk, so clause {some(clauses)} cannot pass."
            mend = f"If one of the {key} is, give it {{desk: {desk}, as: {channel}}}; otherwise ask the vendor for one."
            checklist.warn(key, text, mend)
