"""Kubernetes resources: lists of them, the files that they hold, and who selects whom."""

import base64
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagedrill.inputs.text import MAX_BYTES, decoded
from pagedrill.inputs.yaml_reader import load_documents
from pagedrill.inputs.yaml_tree import Map, Text, dig, labels_at, map_at, maps_at, place_of, texts_at
from pagedrill.model.errors import InputError


@dataclass(frozen=True)
class Resource:
    path: Path
    kind: str
    tree: Map
    is_of_a_chart: bool = False  # inferred from Helm values

    @property
    def name(self) -> str:
        return str(dig(self.tree, "metadata", "name") or "")

    @property
    def namespace(self) -> str:
        return str(dig(self.tree, "metadata", "namespace") or "")

    @property
    def spec(self) -> Map:
        return map_at(self.path, self.tree, "spec")

    def __str__(self) -> str:
        if self.is_of_a_chart:
            return f"the chart's {self.kind}"
        return f"the {self.kind} '{self.name}'" if self.name else f"the {self.kind} at {place_of(self.path, self.tree)}"

    def held_files(self) -> Iterator["HeldFile"]:
        sections = {"Secret": {"data": True, "stringData": False}, "ConfigMap": {"binaryData": True, "data": False}}
        held = {
            name: HeldFile(self.path, str(name), value, is_base64)
            for section, is_base64 in sections.get(self.kind, {}).items()
            for name, value in map_at(self.path, self.tree, section).items()
            if isinstance(value, Text)
        }
        return iter(held.values())

    def selects(self, other: "Resource", prefix: str) -> bool:
        """By its `<prefix>Selector`. A namespace's labels are unknown, so a selector for them counts as met."""
        spec = self.spec
        if spec.get(f"{prefix}Selector") is None:
            return False
        apart = self.namespace and other.namespace and self.namespace != other.namespace
        if apart and spec.get(f"{prefix}NamespaceSelector") is None:
            return False
        selector = map_at(self.path, spec, f"{prefix}Selector")
        labels = labels_at(other.path, map_at(other.path, other.tree, "metadata"), "labels")
        return labels_at(self.path, selector, "matchLabels").items() <= labels.items() and all(
            self._holds(expression, labels) for expression in maps_at(self.path, selector, "matchExpressions")
        )

    def _holds(self, expression: Map, labels: dict[str, str]) -> bool:
        value, operator = labels.get(str(expression.get("key"))), expression.get("operator")
        found = value in texts_at(self.path, expression, "values") if operator in ("In", "NotIn") else value is not None
        return found == (operator in ("In", "Exists"))


@dataclass(frozen=True)
class HeldFile:
    """A file inside another. As a `|` block it keeps the outer file's lines; otherwise it is `outer.yaml[name]`."""

    holder: Path
    key: str
    written: Text
    is_base64: bool = False

    @property
    def name(self) -> str:
        return self.key.removesuffix(".gz")

    @property
    def own_path(self) -> Path:
        return self.holder.with_name(f"{self.holder.name}[{self.name.replace('/', '_')}]")

    @property
    def path(self) -> Path:
        return self.holder if self.lines_before else self.own_path

    @property
    def lines_before(self) -> int:
        return self.written.line if self.written.is_block and not self.is_base64 else 0

    @property
    def text(self) -> str:
        if not self.is_base64:
            return self.written.replace("\r\n", "\n")
        place = place_of(self.holder, self.written)
        try:
            data = base64.b64decode("".join(self.written.split()), validate=True)
            if self.key.endswith(".gz"):
                data = zlib.decompressobj(wbits=31).decompress(data, MAX_BYTES + 1)
        except (ValueError, zlib.error):
            raise InputError(place, f"'{self.key}' is not base64 text; ask for the file with its real value") from None
        return decoded(self.own_path, data)

    def documents(self) -> Iterator[Any]:
        return load_documents(self.path, self.text, self.lines_before)


def is_resource(document: object) -> bool:
    return isinstance(document, Map) and isinstance(document.get("kind"), str)


def resources_in(path: Path, documents: Iterable[Any], kind_of_items: str = "") -> Iterator[Resource]:
    """The API server leaves `kind` out of the items of a typed list."""
    for document in documents:
        kind = str(dig(document, "kind") or kind_of_items)
        if kind.endswith("List"):
            yield from resources_in(path, maps_at(path, document, "items"), kind.removesuffix("List"))
        elif kind:
            yield Resource(path, kind, document)
