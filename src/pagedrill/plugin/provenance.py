"""The files that a run rests on, and what of them and of this machine must stay out of its results."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytest

import pagedrill
from pagedrill.files.digests import digest
from pagedrill.injectors import FOLDER, own_folders, shipped_folder, source_files
from pagedrill.model.faults.catalogue import DOMAINS
from pagedrill.model.run.metadata import InputFile, Role
from pagedrill.plugin.collection import Collection
from pagedrill.plugin.feature_files import stable_name
from pagedrill.report.redaction import Redaction
from pagedrill.subject import Subject

_PACKAGE = Path(pagedrill.__file__).parent


def input_files(config: pytest.Config, subject: Subject, collection: Collection) -> list[InputFile]:
    home = subject.site_file.parent
    roles: dict[Path, Role] = {subject.site_file: "site", subject.contract_file: "contract"}
    found = [
        InputFile(roles.get(path, "monitoring"), _name(path, home), sha256)
        for path, sha256 in subject.files_read.items()
        if path in roles or not _is_ours(path)
    ]
    for role, name, path in _drill_files(config, subject, collection):
        with suppress(OSError):  # collection says so of a file that cannot be read
            found.append(InputFile(role, name, digest(path.read_bytes())))
    return sorted(dict.fromkeys(found), key=lambda file: (file.role != "contract", file.role != "site"))


def _is_ours(path: Path) -> bool:
    """The exporter profiles are a part of the tool."""
    return path.is_relative_to(_PACKAGE / "simulation/exporters")


def _drill_files(config: pytest.Config, subject: Subject, collection: Collection) -> Iterator[tuple[Role, str, Path]]:
    yield from (("scenario", stable_name(path), path) for path in collection.suite.files)
    yield from (("injector", f"pagedrill/{FOLDER}/{path.name}", path) for path in source_files(shipped_folder()))
    for folder in own_folders(collection.features, subject.site_file):
        yield from (("injector", f"{FOLDER}/{path.name}", path) for path in source_files(folder))
    modules = [Path(getattr(plugin, "__file__", None) or "") for plugin in config.pluginmanager.get_plugins()]
    for path in filter(None, [config.inipath, *sorted(file for file in modules if file.name == "conftest.py")]):
        yield "pytest", _name(path, config.rootpath), path


def _name(path: Path, home: Path) -> str:
    """Of a file that lies elsewhere, the last folder tells it from its namesakes."""
    path, home = (Path(os.path.normpath(each.absolute())) for each in (path, home))
    return path.relative_to(home).as_posix() if path.is_relative_to(home) else f"…/{path.parent.name}/{path.name}"


def redaction_for(config: pytest.Config, subject: Subject, scratch: Path) -> Redaction:
    folders = [config.rootpath, config.invocation_params.dir, scratch, shipped_folder().parent, _PACKAGE]
    folders += [Path(sys.prefix), Path(os.environ.get("HOME") or "/"), *(file.parent for file in subject.files_read)]
    contract, site = subject.contract, subject.site
    names = [*contract.desks, *(clause.id for clause in contract.clauses), *DOMAINS, *contract.own_faults]
    names += [*site.receivers, *site.exporters, *re.findall(r"\b[a-z]+\b", str(subject.terms))]
    return Redaction(subject.secrets, folders, names)
