"""From a target's name to the target. A live one is imported only when used, which spares a rehearsal the time."""

from datetime import date
from pathlib import Path

from pagedrill.binaries.locate import locate_tools
from pagedrill.files.documents import Document
from pagedrill.model.config.contract import Contract
from pagedrill.model.config.site import Site
from pagedrill.model.run.abilities import LAB, STAGING
from pagedrill.targets.progress import Progress
from pagedrill.targets.protocol import Target
from pagedrill.targets.rehearsal.cache.store import Store, results_folder
from pagedrill.targets.rehearsal.target import Rehearsal, seldom_collecting
from pagedrill.targets.sandbox.loaded_site import LoadedSite


def load_target(
    name: str,
    site: Document[Site],
    contract: Contract,
    as_of: date,
    scratch: Path | None,
    progress: Progress,
    closes_incidents: bool,
    uses_the_cache: bool = False,
) -> Target:
    if name == STAGING:
        from pagedrill.targets.staging import StagingCluster

        return StagingCluster(site, contract, progress, closes_incidents)
    tools = locate_tools(progress.say, site.content.versions.stated)
    with seldom_collecting():
        loaded = LoadedSite(site, contract, tools, as_of, progress.say)
    if name == LAB:
        from pagedrill.targets.lab.target import Lab

        loaded.refuse_grafana("the lab")
        return Lab(loaded, contract, scratch, progress)
    folder = results_folder() if uses_the_cache else None
    # The workers of a run share its scratch folder.
    return Rehearsal(loaded, scratch, progress, Store(folder, run=str(scratch)) if folder else None)
