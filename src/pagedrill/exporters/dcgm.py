"""dcgm-exporter, whose names and labels depend on its version and on its field list."""

import csv
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from pagedrill.exporters import dcgm_views
from pagedrill.exporters.description import data_file
from pagedrill.exporters.profile import Profile, facts_of
from pagedrill.exporters.series import Quantity, Reading, Sampler, Series
from pagedrill.inputs.documents import load_document
from pagedrill.inputs.text import read_text
from pagedrill.model.errors import InputError, Place
from pagedrill.model.exporter import Exporter
from pagedrill.model.fleet import Component, Fleet
from pagedrill.model.schema import Schema
from pagedrill.model.state import Aspect, Flags, FleetState, Floats
from pagedrill.model.versions import numbers

_DRIVER = "550.127.08"
_DRIVER_LABELS = ("DCGM_FI_DRIVER_VERSION", "DCGM_FI_SYSTEM_DRIVER_VERSION")
_HPC_JOB_LABEL = (3, 4, 2)
_PCI_BUS_LABEL = (3, 5, 0)
_READS_KERNEL_LOG = (3, 5, 0)
_LOWERCASE_HOSTNAME = (4, 8, 3)
_RENAMED = (4, 9, 0)
_OF_EVERY_FIELD = ("readable", "updating", "allocated")


class _Field(Reading):
    """`view` picks one of those in `dcgm_views`. `unit` converts to the renamed field's unit."""

    view: str = ""
    under_mig: bool = True
    default_since: str = ""
    renamed: str = ""
    unit: float = 1


class _Fields(Schema):
    default: dict[str, _Field]
    optional: dict[str, _Field]


@cache
def _fields() -> _Fields:
    return load_document(_Fields, data_file("dcgm_fields")).content


@dataclass(slots=True)
class _Polled:
    """A field as DCGM polls it. A lost GPU's fields are blank, and a blank field has no series.

    `allocated` is whether the GPU has work while this series exists, if the labels tell.
    """

    sampler: Sampler
    gpu: Component
    blanks: bool
    allocated: bool | None

    def __call__(self, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        values, present = self.sampler(state, state.held(self.gpu, times))
        if self.blanks and state.is_changed(self.gpu, "readable"):
            present = present & (state.read(self.gpu, "readable", times) > 0)
        if self.allocated is not None:
            present = present & ((state.read(self.gpu, "allocated", times) > 0) == self.allocated)
        return values, present


@dataclass(frozen=True, slots=True)
class _Gpu:
    """What all the fields of a GPU have in common. Each set of labels comes with `allocated` as `_Polled` takes it."""

    part: Component
    inputs: list[Aspect]
    label_sets: list[tuple[dict[str, str], bool | None]]


def read_field_list(path: Path) -> set[str]:
    names = set()
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip() and not line.lstrip().startswith("#"):
            cells = [cell.strip() for cell in next(csv.reader([line]))]
            if len(cells) < 3 or not re.fullmatch(r"DCGM_\w+|dcgm_\w+", cells[0]):
                raise InputError(
                    Place(path, number), "expected 'field, type, help text', separated by commas, as dcgm-exporter does"
                )
            if re.match(r"(?i)dcgm_(fi|exp)_", cells[0]) and not cells[0].isupper():
                raise InputError(Place(path, number), f"dcgm-exporter knows this field only as {cells[0].upper()}")
            names.add(cells[0])
    if not names:
        raise InputError(Place(path), "this lists no field; ask for the list again, or leave 'fields' out")
    return names


class DcgmProfile(Profile):
    def __init__(self, settings: Exporter, field_list: Path | None, on_kubernetes: bool = False) -> None:
        super().__init__("dcgm", settings)
        self._workload = settings.workload or ("kubernetes" if on_kubernetes else "none")
        version = settings.version or self.description.version
        self._field_list = field_list.name if field_list else "the default field list"
        self._gpus: dict[tuple[Fleet, str], list[_Gpu]] = {}
        self._known = self._fields_of_this_version()
        self.enabled_fields = read_field_list(field_list) if field_list else self._default_list(on_kubernetes)
        if not settings.version:
            self.assumptions.append(f"The site gives no dcgm-exporter version, so {version} is assumed.")
        if self.version < _READS_KERNEL_LOG:
            self.assumptions.append(
                f"dcgm-exporter {version} shows an injected XID 79, 119 or 120, but not a real one."
            )
        if unknown := sorted(self.enabled_fields - self.known_fields - set(_DRIVER_LABELS)):
            self.assumptions.append(f"These fields of {self._field_list} are not simulated: {', '.join(unknown)}.")

    @property
    def known_fields(self) -> set[str]:
        return set(self._known)

    def _fields_of_this_version(self) -> dict[str, _Field]:
        known = {}
        for name, field in (_fields().default | _fields().optional).items():
            if self.version >= numbers(field.since):
                known[name] = field
                if field.renamed and self.version >= _RENAMED:
                    converted = {"base": field.base * field.unit, "scale": field.scale * field.unit}
                    known[field.renamed] = field.model_copy(
                        update={**converted, "whole": field.whole and field.unit > 1}
                    )
        return known

    def _default_list(self, on_kubernetes: bool) -> set[str]:
        """The GPU Operator's list has always had the profiling fields."""
        renamed = self.version >= _RENAMED
        return {_DRIVER_LABELS[renamed]} | {
            (field.renamed if renamed else "") or name
            for name, field in _fields().default.items()
            if self.version >= numbers(field.default_since or field.since) or (on_kubernetes and "_PROF_" in name)
        }

    @cached_property
    def _listed(self) -> dict[str, _Field]:
        """A field that is served only under its new name is not switched off under its old one."""
        served = self.enabled_fields & self._known.keys()
        return {name: field for name, field in self._known.items() if name in served or field.renamed not in served}

    @cached_property
    def metrics(self) -> dict[str, set[Quantity]]:
        return {
            name: {(term.kind, term.quantity) for term in field.terms("gpu")}
            | {("gpu", quantity) for quantity in _OF_EVERY_FIELD + dcgm_views.QUANTITIES * bool(field.view)}
            for name, field in self._listed.items()
        }

    def series(self, instance: Component, fleet: Fleet, state: FleetState, only: str = "") -> Iterator[Series]:
        fields = [
            (name, self._listed[name], self._withheld(name, self._listed[name]), self._listed[name].type_of(name))
            for name in ([only] if only else self._listed)
        ]
        for gpu in self._gpus_of(instance.node, fleet):
            for name, field, withheld, kind in fields:
                gauge = field.bind(gpu.part, instance, fleet)
                variants: dcgm_views.Variants = [({}, gauge)]
                inputs = gauge.inputs + gpu.inputs
                if field.view:
                    variants = dcgm_views.VIEWS[field.view](gpu.part, state, self.version)
                    inputs += [(gpu.part, quantity) for quantity in dcgm_views.QUANTITIES]
                for own, sampler in variants:
                    for common, allocated in gpu.label_sets:
                        polled = _Polled(sampler, gpu.part, field.view != "health", allocated)
                        labels, formula = {"__name__": name, **common, **own}, (name, allocated, *own.values())
                        yield Series(labels, polled, inputs, kind, withheld, formula=formula)

    def _gpus_of(self, node: str, fleet: Fleet) -> list[_Gpu]:
        if (fleet, node) not in self._gpus:
            self._gpus[fleet, node] = [
                _Gpu(
                    gpu,
                    [(gpu, quantity) for quantity in _OF_EVERY_FIELD],
                    [
                        ({**self._labels(gpu), **piece, **work}, allocated)
                        for piece in self._mig_instances()
                        for work, allocated in self._workloads(gpu, fleet)
                    ],
                )
                for gpu in fleet.parts("gpu", node)
            ]
        return self._gpus[fleet, node]

    def shape(self, instance: Component, state: FleetState) -> Hashable:
        return state.xid_codes(instance.node)

    def _withheld(self, name: str, field: _Field) -> str:
        if name not in self.enabled_fields:
            return f"{name} is switched off in {self._field_list}"
        return f"a GPU split by MIG has no {name}" if self.settings.mig and not field.under_mig else ""

    def _mig_instances(self) -> list[dict[str, str]]:
        return [{"GPU_I_PROFILE": size, "GPU_I_ID": str(n)} for n, size in enumerate(self.settings.mig, start=1)] or [
            {}
        ]

    def _workloads(self, gpu: Component, fleet: Fleet) -> list[tuple[dict[str, str], bool | None]]:
        """A GPU that loses its work loses these labels, so each of its series is replaced by another."""
        facts = facts_of(gpu, fleet)
        if self._workload == "kubernetes":
            return [({"container": "trainer", "namespace": facts["owner"], "pod": facts["pod"]}, True), ({}, False)]
        if self._workload == "slurm" and self.version >= _HPC_JOB_LABEL:
            return [({"hpc_job": facts["slurm_id"]}, True), ({}, False)]
        return [({}, None)]

    def _labels(self, gpu: Component) -> dict[str, str]:
        labels = {"gpu": gpu.name, "UUID": gpu.facts["uuid"], "device": f"nvidia{gpu.name}"}
        if self.version >= _PCI_BUS_LABEL:
            labels["pci_bus_id"] = gpu.facts["pci_bus_id"]
        labels["modelName"] = "NVIDIA H100 80GB HBM3"
        labels["hostname" if self.version >= _LOWERCASE_HOSTNAME else "Hostname"] = gpu.node
        return labels | {label: _DRIVER for label in _DRIVER_LABELS if label in self.enabled_fields}

    def accounts_for(self, metric: str) -> bool:
        return metric.startswith("DCGM_") and (metric in self._known or metric not in self.enabled_fields)
