"""The contract and site files, validated, with a way back from any value to its line."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pagedrill.files.digests import noting
from pagedrill.files.text import does_not_exist, read_text
from pagedrill.files.typography import plain_yaml
from pagedrill.files.yaml_reader import load_map
from pagedrill.files.yaml_tree import Map, line_of
from pagedrill.model.config.contract import Contract
from pagedrill.model.config.schema import FromAFile, Misfit, Schema
from pagedrill.model.config.site import Site
from pagedrill.model.errors import InputError, InputErrors, Place, did_you_mean, key_alone
from pagedrill.model.spelling import as_known, folded

Content = TypeVar("Content", bound=Schema)

_EXPECTED = {
    "model_type": "keys and values",
    "dict_type": "keys and values",
    "tuple_type": "a list",
    "string_type": "text",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "bool_parsing": "true or false",
    "too_short": "at least one item",
}


@dataclass(frozen=True)
class Document(Generic[Content]):
    """A validated contract or site file, with the tree that knows the line of each value."""

    path: Path
    tree: Map
    content: Content
    sha256: str = ""

    def place(self, *keys: str | int) -> Place:
        return Place(self.path, line_of(self.tree, *keys))

    def file(self, written: str, *keys: str | int) -> Path:
        """The file or folder that the value at `keys` names, relative to this document."""
        path = self.path.parent / Path(written).expanduser()
        if not path.exists():
            raise InputError(self.place(*keys), f"'{written}' {does_not_exist(path)}")
        return path

    def is_a_glob(self, written: str) -> bool:
        return glob.has_magic(written) and not (self.path.parent / written).exists()

    def listed(self, entries: Iterable[str], *keys: str) -> list[Path]:
        return [file for index, written in enumerate(entries) for file in self.files(written, *keys, index)]

    def files(self, written: str, *keys: str | int) -> list[Path]:
        """As `file`, but the value may be a glob."""
        if not self.is_a_glob(written):
            return [self.file(written, *keys)]
        matches = sorted(glob.glob(written, root_dir=self.path.parent, recursive=True))  # noqa: PTH207 (may be absolute)
        if not matches:
            raise InputError(self.place(*keys), f"'{written}' matches no file")
        return [self.path.parent / match for match in matches]


def load_typed(path: Path) -> Map:
    return load_map(path, plain_yaml(read_text(path)))


def load_document(schema: type[Content], path: Path) -> Document[Content]:
    with noting() as noted:
        tree = load_typed(path)
    noted.keep()

    def names_a_file(written: str) -> bool:
        return os.path.lexists(path.parent / written) or any(glob.iglob(written, root_dir=path.parent, recursive=True))  # noqa: PTH207

    try:
        return Document(path, tree, schema.model_validate(tree, context=FromAFile(names_a_file)), noted[path])
    except ValidationError as invalid:
        explained = dict.fromkeys(map(_explain, _without_side_effects(invalid.errors())))
        errors = [InputError(Place(path, line_of(tree, *keys)), cause) for keys, cause in explained]
        raise InputErrors(sorted(errors, key=lambda error: error.place.line)) from None


def load_agreement(site_file: Path, contract_file: Path | None = None) -> tuple[Document[Site], Document[Contract]]:
    site = load_document(Site, site_file)
    if not (contract_file or site.content.contract):
        raise InputError(site.place(), "name the contract under 'contract', or with --drill-contract")
    contract = load_document(Contract, contract_file or site.file(site.content.contract, "contract"))
    if errors := list(_unknown_node_types(site.content, contract)):
        raise InputErrors(errors)
    return replace(site, content=site.content.with_desks(contract.content.desks)), contract


def _unknown_node_types(site: Site, contract: Document[Contract]) -> Iterator[InputError]:
    """A clause that held for no node could never be shown."""
    known = {word for kind in site.stated_types() for word in (kind.name, kind.role) if word}
    for index, clause in enumerate(contract.content.clauses):
        for name in (name for name in clause.node_types if as_known(name, known) not in known):
            hint = did_you_mean(name, known) if site.node_types else "; list the site's types under its 'node_types'"
            place = contract.place("clauses", index, "node_types")
            yield InputError(place, f"the site has no type of node called '{name}'{hint}")


def name_of(site: Document[Site]) -> str:
    return site.content.name or site.path.resolve().parent.name


def _without_side_effects(errors: list[ErrorDetails]) -> Iterator[ErrorDetails]:
    """A list is not too short for having a bad item, nor is a key missing that was refused, or probably misspelt."""
    refused = [(error["loc"][:-1], error["input"].below) for error in errors if isinstance(error["input"], Misfit)]
    for error in errors:
        keys = error["loc"]
        if error["type"] == "too_short" and any(
            other["loc"][: len(keys)] == keys for other in errors if other is not error
        ):
            continue
        beside = [
            folded(key_alone(str(below[0]))) for parent, below in refused if parent == keys[:-1] and len(below) == 1
        ]
        if error["type"] != "missing" or not get_close_matches(str(keys[-1]), beside):
            yield error


def _explain(error: ErrorDetails) -> tuple[tuple[str | int, ...], str]:
    keys = error["loc"]
    if isinstance(misfit := error["input"], Misfit):
        return (*keys[:-1], *misfit.below), str(misfit)
    key = next((key for key in reversed(keys) if isinstance(key, str) and key != "[key]"), "")
    raised = error.get("ctx", {}).get("error")
    if isinstance(raised, Misfit):
        return (*keys, *raised.below), str(raised)
    if raised:
        return keys, f"{key}: {raised}"
    if error["type"] == "missing":
        return keys, f"the key '{key}' is missing"
    if error["type"] in _EXPECTED:
        return keys, f"{key}: expected {_EXPECTED[error['type']]}"
    return keys, f"{key}: {error['msg'].replace('Input should', 'the value should')}"
