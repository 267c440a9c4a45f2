"""Each check in turn, as far as those before it allow."""

import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from pagedrill.binaries.locate import locate_tools
from pagedrill.binaries.programs import Toolset
from pagedrill.doctor.checklist import Checklist
from pagedrill.doctor.drift import examine_drift
from pagedrill.doctor.staging_access import examine_staging
from pagedrill.doctor.vendor_files import examine_files
from pagedrill.engine.subject import Subject
from pagedrill.files.documents import Document, load_agreement, load_document, load_typed, name_of
from pagedrill.files.ini import configured_site
from pagedrill.model.config.contract import Contract
from pagedrill.model.config.site import Site
from pagedrill.model.config.staging_settings import Tenanted
from pagedrill.model.config.versions import mismatches
from pagedrill.model.errors import InputError
from pagedrill.model.run.abilities import STAGING
from pagedrill.model.spelling import as_known
from pagedrill.vendor.notes import some
from pagedrill.vendor.version_requirements import how_to_switch

_COLLECTION_TIMEOUT = 120


def examine(
    checklist: Checklist,
    site_file: Path | None,
    contract_file: Path | None,
    target: str,
    servers: tuple[Tenanted, Tenanted | None] | None = None,
) -> None:
    """With no `target`, for each that the site is set up for. The site is compared with any `servers`."""
    with checklist.checking("site"):
        site_file = site_file or configured_site(Path.cwd())
    agreement = _agreement(checklist, site_file, contract_file) if site_file else None
    content = agreement[0].content if agreement else None
    is_staged = target == STAGING or bool(not target and content and content.staging)
    has_files = bool(not target and content and "rules" in content.monitoring.model_fields_set)
    if has_files or not is_staged:
        tools = _binaries(checklist, content.versions.stated if content else {})
        if agreement:
            examine_files(checklist, *agreement, tools)
    if site_file and agreement:
        _features(checklist, site_file)
        if is_staged:
            with checklist.checking("staging"):
                examine_staging(checklist, Subject(site_file, contract_file, STAGING))
        if servers:
            examine_drift(checklist, agreement[0], servers)


def _agreement(
    checklist: Checklist, site_file: Path, contract_file: Path | None
) -> tuple[Document[Site], Contract] | None:
    site = None
    with checklist.checking("site", "Mend that line; docs/site.md has every key."):
        site = load_document(Site, site_file)
        checklist.ok("site", f"{site_file.name} describes {name_of(site)}")
        if guesses := list(site.content.assumed):
            mend = "Check each against the real cluster, and delete its line under 'assumed'."
            checklist.warn("site", f"No run is accepted while these are guesses: {some(guesses)}.", mend)
    with checklist.checking("contract", "Mend that line; docs/contract.md has every key."):
        if not site and (named := contract_file or _contract_named_in(site_file)):
            load_document(Contract, named)
        if site:
            site, contract = load_agreement(site_file, contract_file)
            checklist.ok("contract", f"{contract.path.name} has {len(contract.content.clauses)} clauses")
            return site, contract.content
    return None


def _contract_named_in(site_file: Path) -> Path | None:
    """For a site that has errors of its own."""
    with suppress(InputError):
        tree = load_typed(site_file)
        if isinstance(written := tree.get(as_known("contract", tree)), str):
            return site_file.parent / written
    return None


def _binaries(checklist: Checklist, stated: dict[str, str]) -> Toolset | None:
    if not shutil.which("node"):
        mend = "Install Node.js 20, if you want it."
        checklist.warn("binaries", "Node.js is missing, so there is no Allure report.", mend)
    with checklist.checking("binaries"):
        tools = locate_tools(None, stated)
        checklist.ok("binaries", ", ".join(f"{name} {version}" for name, version in tools.versions().items()))
        for mismatch in mismatches(stated, tools.versions()):
            remedy = how_to_switch(mismatch.project, getattr(tools, mismatch.project))
            checklist.warn("binaries", str(mismatch), f"To match it, {remedy}.")
        return tools
    return None


def _features(checklist: Checklist, site_file: Path) -> None:
    """pytest collects them itself, so that the user's own steps and settings count."""
    site_file = site_file.absolute()
    home = next((folder for folder in (Path.cwd(), site_file.parent) if (folder / "features").is_dir()), None)
    if not home:
        checklist.warn("features", "There is no features/ folder here.", "`pagedrill init` writes one.")
        return
    options = ["--collect-only", "-qq", "--color=no", "-p", "no:cacheprovider", f"--drill-site={site_file}"]
    command = [sys.executable, "-m", "pytest", "features", *options]
    try:
        done = subprocess.run(command, cwd=home, capture_output=True, text=True, timeout=_COLLECTION_TIMEOUT)
    except subprocess.TimeoutExpired:
        checklist.fail("features", "pytest did not finish collecting them.", "Run `pytest features/ --collect-only`.")
        return
    output = done.stdout + done.stderr
    if not done.returncode:
        count = sum(map(int, re.findall(r"(?m)\.feature: (\d+)$", output))) or output.count(".feature::")
        checklist.ok("features", f"{count} scenarios can be read")
        return
    for complaint in re.findall(r"(?m)^(?:ERROR: )?pagedrill: (.*)", output) or ["pytest cannot collect them."]:
        checklist.fail("features", complaint, "`pytest features/ --collect-only` checks them again.")
