"""The files that a run rests on, with their digests."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pagedrill
from pagedrill.engine.features.gherkin import stable_name
from pagedrill.engine.session import Session
from pagedrill.files.digests import digest
from pagedrill.injectors import FOLDER, shipped_folder, source_files
from pagedrill.model.run.metadata import InputFile, Role

_PROFILES = Path(pagedrill.__file__).parent / "simulation/exporters"  # these are a part of the tool


def input_files(
    session: Session, features: Iterable[Path], others: Iterable[tuple[Role, str, Path]] = ()
) -> list[InputFile]:
    subject = session.subject
    roles: dict[Path, Role] = {subject.site_file: "site", subject.contract_file: "contract"}
    found = [
        InputFile(roles.get(path, "monitoring"), name_below(subject.site_file.parent, path), sha256)
        for path, sha256 in subject.files_read.items()
        if path in roles or not path.is_relative_to(_PROFILES)
    ]
    for role, name, path in (*_drill_files(features, session.vocabulary.folders), *others):
        with suppress(OSError):  # reading the features says so of a file that cannot be read
            found.append(InputFile(role, name, digest(path.read_bytes())))
    return sorted(dict.fromkeys(found), key=lambda file: (file.role != "contract", file.role != "site"))


def _drill_files(features: Iterable[Path], own_folders: Iterable[Path]) -> Iterator[tuple[Role, str, Path]]:
    yield from (("scenario", stable_name(path), path) for path in features)
    yield from (("injector", f"pagedrill/{FOLDER}/{path.name}", path) for path in source_files(shipped_folder()))
    for folder in own_folders:
        yield from (("injector", f"{FOLDER}/{path.name}", path) for path in source_files(folder))


def name_below(home: Path, path: Path) -> str:
    """Of a file that lies elsewhere, the last folder tells it from its namesakes."""
    path, home = (Path(os.path.normpath(each.absolute())) for each in (path, home))
    return path.relative_to(home).as_posix() if path.is_relative_to(home) else f"…/{path.parent.name}/{path.name}"
