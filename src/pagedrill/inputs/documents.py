"""The contract and site files, validated, with a way back from any value to its line."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pagedrill.inputs.text import read_text
from pagedrill.inputs.typography import plain_yaml
from pagedrill.inputs.yaml_reader import load_map
from pagedrill.inputs.yaml_tree import Map, line_of
from pagedrill.model.contract import Contract
from pagedrill.model.errors import InputError, Place, did_you_mean
from pagedrill.model.schema import Misfit, Schema
from pagedrill.model.site import Site

Content = TypeVar("Content", bound=Schema)

_EXPECTED = {
    "model_type": "keys and values",
    "dict_type": "keys and values",
    "tuple_type": "a list",
    "string_type": "text",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "too_short": "at least one item",
}


@dataclass(frozen=True)
class Document(Generic[Content]):
    path: Path
    tree: Map
    content: Content

    def place(self, *keys: str | int) -> Place:
        return Place(self.path, line_of(self.tree, *keys))

    def file(self, written: str, *keys: str | int) -> Path:
        """The file or folder that the value at `keys` names, relative to this document."""
        path = self.path.parent / Path(written).expanduser()
        if not path.exists():
            siblings = [sibling.name for sibling in path.parent.iterdir()] if path.parent.is_dir() else []
            hint = did_you_mean(path.name, siblings)
            raise InputError(self.place(*keys), f"'{written}' does not exist{hint if hint.endswith('?') else ''}")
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


def load_document(schema: type[Content], path: Path) -> Document[Content]:
    tree = load_map(path, plain_yaml(read_text(path)))
    try:
        return Document(path, tree, schema.model_validate(tree))
    except ValidationError as invalid:
        keys, cause = _explain(invalid.errors()[0])
        raise InputError(Place(path, line_of(tree, *keys)), cause) from None


def load_agreement(site_file: Path, contract_file: Path | None = None) -> tuple[Document[Site], Document[Contract]]:
    site = load_document(Site, site_file)
    if not (contract_file or site.content.contract):
        raise InputError(site.place(), "name the contract under 'contract', or with --drill-contract")
    contract = load_document(Contract, contract_file or site.file(site.content.contract, "contract"))
    return replace(site, content=site.content.with_desks(contract.content.desks)), contract


def name_of(site: Document[Site]) -> str:
    return site.content.name or site.path.resolve().parent.name


def _explain(error: ErrorDetails) -> tuple[tuple[str | int, ...], str]:
    keys = error["loc"]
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
