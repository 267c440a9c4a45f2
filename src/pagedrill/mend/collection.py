"""Changes to what is collected: dcgm-exporter's field list, scrape jobs, relabelling, and which rules are loaded."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pagedrill.mend.change import Change, Failure
from pagedrill.mend.edits import Add, Create, Edit, Remove, Set, Write
from pagedrill.mend.monitoring import Monitoring
from pagedrill.mend.yaml_spans import CannotEdit
from pagedrill.model.durations import spoken
from pagedrill.simulation.exporters.dcgm import DcgmProfile
from pagedrill.vendor.scraping.relabel import Relabel

_NEW_FIELD_LIST = "dcgm-counters.csv"
_USUAL_SCRAPE_INTERVAL = 30
_ROOM_TO_GROW = 10


def switching_on(monitoring: Monitoring, fields: Sequence[str]) -> list[Edit]:
    """With no field list yet, one is made of the default fields, and the site is told of it."""
    if not (fields and (profile := _dcgm(monitoring))):
        return []
    site, edits = monitoring.loaded.document, list[Edit]()
    path = monitoring.copy.original(site.path.parent / (profile.settings.fields or _NEW_FIELD_LIST))
    if not profile.settings.fields:
        rows = "".join(f"{profile.row_for(name)}\n" for name in sorted(profile.enabled_fields))
        edits += [
            Create(path, f"# The fields that dcgm-exporter collects. Start it with -f and this file.\n{rows}"),
            Set(monitoring.spot(site.tree, "exporters"), ("exporters", "dcgm", "fields"), _NEW_FIELD_LIST),
        ]
    return [*edits, *(Write(path, profile.row_for(name), rf"^# *{name} *,.*$") for name in fields)]


def switch_on_fields(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    rule, profile = monitoring.blamed_rule(failure), _dcgm(monitoring)
    read = [selector.metric for selector in monitoring.loaded.rules.scraped(rule)] if rule and not rule.unloaded else []
    fields = [name for name in dict.fromkeys(read) if monitoring.rulebook.is_switched_off(name)]
    if fields and any(name in failure.finding.message for name in fields):
        yield Change(f"Switch on {', '.join(fields)}", switching_on(monitoring, fields))
    if profile and (row := re.search(r":(\d+) has \d+ cells", profile.why_stopped)) and profile.settings.fields:
        path = monitoring.copy.original(monitoring.loaded.document.path.parent / profile.settings.fields)
        line = monitoring.draft.text(path).split("\n")[int(row[1]) - 1]
        name, kind, *help_text = [*line.split(","), "", ""]
        mended = f"{name},{kind},{''.join(help_text) or ' ' + name}"
        yield Change(
            f"Give {name.strip()} three cells in the field list", [Write(path, mended, f"^{re.escape(line)}$")]
        )


def mend_relabelling(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """A rule that drops by a list loses one entry, if it can. The others may be there for a reason."""
    loaded, alert, message = monitoring.loaded, failure.alert, failure.finding.message
    rules = [rule for scrape in loaded.prometheus.scrapes for rule in (*scrape.relabels, *scrape.metric_relabels)]
    remote_write = loaded.prometheus.remote_write
    rules += [*loaded.alert_relabels, *(remote_write.relabels if remote_write else ())]
    places = {failure.finding.place, *(each.place for each in (alert.relabelled if alert else ()))}
    for rule in (rule for rule in rules if str(rule.place) in places or _mentions(message, rule)):
        spot, choices = monitoring.spot_at(rule.place), rule.regex.split("|")
        named = re.findall(r"[\w:]+", message)
        if rule.action in ("drop", "labeldrop") and len(choices) > 1 and "(" not in rule.regex:
            for choice in (each for each in choices if any(re.fullmatch(each, word) for word in named)):
                kept = "|".join(other for other in choices if other != choice)
                yield Change(f"Stop dropping {choice} when relabelling", [Set(spot, ("regex",), kept)])
        yield Change(f"Remove the `{rule.action}` relabelling rule that loses the signal", [Remove(spot)])


def _mentions(message: str, rule: Relabel) -> bool:
    return bool(re.search(rf"(?<![\w.]){re.escape(str(rule.place))}\b", message))


def mend_scrapes(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    message = failure.finding.message
    for job in monitoring.loaded.jobs:
        config = job.usual_scrape.config
        spot, paths = monitoring.spot(config.tree), job.profile.description.paths
        for limit in (limit for limit in config.limits if str(limit) in message):
            needed = max(int(each.replace(",", "")) for each in re.findall(r"its (\d[\d,]*)", message) or ["0"])
            value = _ROOM_TO_GROW * 10 ** len(str(needed))
            edit = Set(monitoring.spot_at(limit.place, limit.key), (limit.key,), value)
            yield Change(f"Raise `{limit.key}` of the job {config.name} to {value}", [edit])
        if not config.honor_timestamps and "`honor_timestamps" in failure.finding.remedy and config.name in message:
            key = "honor_timestamps" if "job_name" in config.tree else "honorTimestamps"
            yield Change(f"Keep the exporter's timestamps in the job {config.name}", [Set(spot, (key,), True)])
        if job.unscraped and job.unscraped in message and config.path not in paths and "*" not in paths[0]:
            key = "metrics_path" if "job_name" in config.tree else "path"
            yield Change(f"Scrape {paths[0]} in the job {config.name}", [Set(spot, (key,), paths[0])])
    for config in monitoring.loaded.prometheus.scrapes:
        if config.timeout > config.interval and "scrape_timeout" in config.tree:
            edit = Set(monitoring.spot(config.tree), ("scrape_timeout",), spoken(config.interval))
            yield Change(f"Fit `scrape_timeout` of the job {config.name} into its interval", [edit])


def scrape_more_often(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    limit = monitoring.contract.freshness.max_age if monitoring.contract.freshness else 0
    slow = [job for job in monitoring.loaded.jobs if (job.feed().max_age or 0) > limit]
    edits: list[Edit] = []
    for job in slow:
        tree, interval = (
            job.usual_scrape.config.tree,
            min(_USUAL_SCRAPE_INTERVAL, limit - job.profile.collection_interval),
        )
        if interval > 0:
            key = "scrape_interval" if "job_name" in tree else "interval"
            edits.append(Set(monitoring.spot(tree), (key,), spoken(interval)))
    if edits:
        yield Change(f"Scrape {', '.join(job.profile.job for job in slow)} more often", edits)


def load_the_rule(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    rule, config = monitoring.blamed_rule(failure), monitoring.loaded.prometheus
    if not (rule and config.sources):
        return
    source = config.sources[-1]
    unloaded = [each for each in monitoring.loaded.unloaded_rules.alerts if each.place.path == rule.place.path]
    spots = [monitoring.spot(each.written, "expr") for each in unloaded]
    # A rule that does not load is known only in outline, so its `for` is read from the file.
    with suppress(CannotEdit):
        bare = [spot for spot in spots if (hold := monitoring.draft.mapping(spot).get("for")) and hold.text == "0"]
        edits = [Set(spot, ("for",), "0s") for spot in bare]
        yield Change(f"Give each `for: 0` in {rule.place.path.name} a unit", edits)
    if config.rule_files is not None:
        name = os.path.relpath(rule.place.path, source.path.parent)
        yield Change(f"Load {name}", [Add(monitoring.spot(source.tree), ("rule_files",), name)])


def _dcgm(monitoring: Monitoring) -> DcgmProfile | None:
    return next((job.profile for job in monitoring.loaded.jobs if isinstance(job.profile, DcgmProfile)), None)
