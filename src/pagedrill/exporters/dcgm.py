"""dcgm-exporter, whose names and labels depend on its version and on its field list."""

import csv
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from pagedrill.exporters import dcgm_xid
from pagedrill.exporters.profile import Profile, Reading, Series, data_file
from pagedrill.inputs.documents import load_document
from pagedrill.inputs.text import read_text
from pagedrill.model.errors import InputError, Place
from pagedrill.model.fleet import Component, Fleet
from pagedrill.model.schema import Schema
from pagedrill.model.site import Exporter
from pagedrill.model.state import FleetState

_DRIVER = "550.127.08"
_DRIVER_LABELS = ("DCGM_FI_DRIVER_VERSION", "DCGM_FI_SYSTEM_DRIVER_VERSION")
_PCI_BUS_LABEL = (3, 5, 0)
_READS_KERNEL_LOG = (3, 5, 0)
_LOWERCASE_HOSTNAME = (4, 8, 3)
_RENAMED = (4, 9, 0)


class _Field(Reading):
    """`xid` picks one of the ways in `dcgm_xid` of showing an XID. `unit` converts to the renamed field's unit."""

    xid: str = ""
    since: str = "0"
    default_since: str = ""
    renamed: str = ""
    unit: float = 1


class _Fields(Schema):
    default: dict[str, _Field]
    optional: dict[str, _Field]


@cache
def _fields() -> _Fields:
    return load_document(_Fields, data_file("dcgm_fields")).content


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")))


def read_field_list(path: Path) -> set[str]:
    names = set()
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip() and not line.lstrip().startswith("#"):
            cells = [cell.strip() for cell in next(csv.reader([line]))]
            if len(cells) < 3 or not re.fullmatch(r"DCGM_\w+|dcgm_\w+", cells[0]):
                raise InputError(Place(path, number), "expected 'field, type, help text', separated by commas")
            names.add(cells[0])
    return names


class DcgmProfile(Profile):
    def __init__(self, settings: Exporter, field_list: Path | None) -> None:
        super().__init__("dcgm", settings)
        self._version = _version(settings.version)
        self._field_list = field_list.name if field_list else "the default field list"
        self._known = self._fields_of_this_version()
        self._enabled = read_field_list(field_list) if field_list else self._default_list()
        if "version" not in settings.model_fields_set:
            self.assumptions.append(f"The site gives no dcgm-exporter version, so {settings.version} is assumed.")
        if self._version < _READS_KERNEL_LOG:
            self.assumptions.append(
                f"dcgm-exporter {settings.version} shows an injected XID 79, 119 or 120, but not a real one."
            )
        if unknown := sorted(self._enabled - set(self._known) - set(_DRIVER_LABELS)):
            self.assumptions.append(f"These fields of {self._field_list} are not simulated: {', '.join(unknown)}.")

    def _fields_of_this_version(self) -> dict[str, _Field]:
        known = {}
        for name, field in (_fields().default | _fields().optional).items():
            if self._version >= _version(field.since):
                known[name] = field
                if field.renamed and self._version >= _RENAMED:
                    converted = {"base": field.base * field.unit, "scale": field.scale * field.unit}
                    known[field.renamed] = field.model_copy(
                        update={**converted, "whole": field.whole and field.unit > 1}
                    )
        return known

    def _default_list(self) -> set[str]:
        renamed = self._version >= _RENAMED
        return {_DRIVER_LABELS[renamed]} | {
            (field.renamed if renamed else "") or name
            for name, field in _fields().default.items()
            if self._version >= _version(field.default_since or field.since)
        }

    def series(self, instance: Component, fleet: Fleet, state: FleetState) -> Iterator[Series]:
        for gpu in fleet.parts("gpu", instance.node):
            common = self._labels(gpu)
            for name, field in self._known.items():
                withheld = "" if name in self._enabled else f"{name} is switched off in {self._field_list}"
                variants: dcgm_xid.Variants = [({}, partial(field.sample, gpu))]
                if field.xid:
                    variants = dcgm_xid.VIEWS[field.xid](gpu, state, self._version)
                for labels, sampler in variants:
                    yield Series({"__name__": name, **common, **labels}, gpu, sampler, withheld)

    def _labels(self, gpu: Component) -> dict[str, str]:
        labels = {"gpu": gpu.name, "UUID": gpu.facts["uuid"], "device": f"nvidia{gpu.name}"}
        if self._version >= _PCI_BUS_LABEL:
            labels["pci_bus_id"] = gpu.facts["pci_bus_id"]
        labels["modelName"] = "NVIDIA H100 80GB HBM3"
        labels["hostname" if self._version >= _LOWERCASE_HOSTNAME else "Hostname"] = gpu.node
        return labels | {label: _DRIVER for label in _DRIVER_LABELS if label in self._enabled}

    def accounts_for(self, metric: str) -> bool:
        return metric.startswith("DCGM_") and (metric in self._known or metric not in self._enabled)
