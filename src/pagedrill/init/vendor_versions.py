"""The versions that the vendor runs, where an image or one of the operator's resources tells."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pagedrill.init.guess import Guess
from pagedrill.init.handover import Delivery
from pagedrill.model.config.versions import TITLES, dotted, read_version


def guess_versions(delivery: Delivery) -> dict[str, Guess]:
    guesses: dict[str, Guess] = {}
    for project in TITLES:
        for written, path in _mentions(delivery, project):
            with suppress(ValueError):
                guesses.setdefault(project, Guess(dotted(read_version(project, written)), f"{path.name} names it"))
    return guesses


def _mentions(delivery: Delivery, project: str) -> Iterator[tuple[str, Path]]:
    for resource in delivery.resources:
        if resource.kind == TITLES[project] and resource.spec.get("version"):
            yield str(resource.spec["version"]), resource.path
    if tag := delivery.image_tag(rf"\b(?:prom|prometheus|bitnami)/{project}:(v?\d+\.\d+[\w.-]*)"):
        yield tag
