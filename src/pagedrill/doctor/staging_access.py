"""Whether a running cluster can be reached with what the site file gives. It only reads, and injects nothing."""

import time
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from pagedrill.canary.control_protocol import CanaryClient, layout_of
from pagedrill.clients.alertmanager_api import AlertmanagerApi
from pagedrill.clients.pagers.sources import open_sources
from pagedrill.clients.prometheus_api import PrometheusApi
from pagedrill.doctor.checklist import Checklist
from pagedrill.doctor.vendor_files import warn_of_unreached_desks
from pagedrill.engine.planning.controls import sample_faults
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.engine.subject import Subject
from pagedrill.injection.journal import Journal
from pagedrill.injection.methods import build_method
from pagedrill.model.config.method_settings import MethodSettings
from pagedrill.model.config.source_settings import SourceSettings, WebhookSettings
from pagedrill.model.config.staging_settings import Staging
from pagedrill.model.durations import MINUTE
from pagedrill.model.errors import CannotInject
from pagedrill.model.faults.fault import Fault
from pagedrill.simulation.scrape import Job
from pagedrill.vendor.notes import some


def examine_staging(checklist: Checklist, subject: Subject) -> None:
    settings, folder = subject.site.staging, subject.site_file.parent
    assert settings
    with checklist.checking("journal"):
        for undo in Journal(subject.name).pending():
            checklist.fail("journal", "An earlier drill left a fault in place.", f"Run `pagedrill recover` to {undo}.")
    _servers(checklist, settings, folder)
    if settings.uses_canary:
        mend = "Start it with `pagedrill canary`, and check canary.url and the variable that canary.token_env names."
        with checklist.checking("canary", mend):
            _canary(checklist, CanaryClient(subject.site.canary, folder), subject.setup.jobs)
    for name, source in settings.sources.items():
        with checklist.checking("sources", _mend(f"staging.sources.{name}", source.token_env)):
            _source(checklist, name, source, folder)
    heard = {(source.desk, source.channel) for source in settings.sources.values()}
    warn_of_unreached_desks(checklist, "sources", subject.contract, heard)
    faults = list(sample_faults(Vocabulary().injectors, subject.cluster))
    for pattern, methods in settings.inject.items():
        for method in (method for method in methods if method.method not in ("canary", "none")):
            mend = f"Check staging.inject.{pattern}; docs/injection.md says what it needs."
            with checklist.checking("injection", mend):
                _method(checklist, method, [fault for fault in faults if fnmatchcase(fault.id, pattern)], subject)


def _mend(key: str, variable: str | None) -> str:
    return f"Check the address and certificates under {key}" + (f", and export {variable}." if variable else ".")


def _servers(checklist: Checklist, settings: Staging, folder: Path) -> None:
    if not settings.prometheus:
        text = "Without it, a missing page cannot be explained and freshness cannot be measured."
        checklist.warn("prometheus", f"The site gives no staging.prometheus. {text}", "Ask for read access to its API.")
    else:
        with checklist.checking("prometheus", _mend("staging.prometheus", settings.prometheus.token_env)):
            api = PrometheusApi(settings.prometheus, folder)
            if jobs := api.query("count by (job) (up)"):
                checklist.ok("prometheus", f"it answers, and shows {len(jobs)} jobs and {len(api.rules())} rules")
            else:
                checklist.fail("prometheus", "It answers, but has no `up` series.", "Check its 'flavour' and 'tenant'.")
    if not settings.alertmanager:
        text = "Without it, the customer's own alerts cannot be drilled."
        checklist.warn("alertmanager", f"The site gives no staging.alertmanager. {text}", "Ask for access to its API.")
    else:
        with checklist.checking("alertmanager", _mend("staging.alertmanager", settings.alertmanager.token_env)):
            held = AlertmanagerApi(settings.alertmanager, folder).alerts()
            checklist.ok("alertmanager", f"it answers, and holds {len(held)} alerts")


def _canary(checklist: Checklist, client: CanaryClient, jobs: Sequence[Job]) -> None:
    status = client.status()
    if status.layout != layout_of(jobs):
        checklist.fail("canary", "It was started on other exporters or nodes than the site has now.", "Restart it.")
    elif idle := [name for name, exporter in status.exporters.items() if exporter.unscraped_for is None]:
        mend = "Hand the vendor the output of `pagedrill canary --print-only`."
        checklist.fail("canary", f"It answers, but nothing has scraped {some(idle)}.", mend)
    else:
        checklist.ok("canary", f"it answers, and its {len(status.exporters)} exporters have been scraped")


def _source(checklist: Checklist, name: str, settings: SourceSettings, folder: Path) -> None:
    with open_sources({name: settings}, folder) as sources:
        if isinstance(settings, WebhookSettings):
            text = f"{name} can listen at {settings.listen}; only a drill shows that the vendor calls it"
            checklist.ok("sources", text)
        else:
            sources[name].notices(time.time())
            checklist.ok("sources", f"{name} ({settings.kind}) can be read")


def _method(checklist: Checklist, settings: MethodSettings, faults: list[Fault], subject: Subject) -> None:
    """Arming makes all of a drill's own checks, and changes nothing."""
    method = build_method(settings, subject.site_file.parent, subject.site.exporters)
    about = f"{method.name} on {method.node}" if method.node else method.name
    for fault in faults:
        with suppress(CannotInject):
            method.arm(method.shown(fault), MINUTE)
            checklist.ok("injection", f"{about} is ready for {fault.id}")
            return
    checklist.warn("injection", f"{about} was not tried: it shows none of its shipped faults in their usual form.")
