"""dcgm-exporter, whose names and labels depend on its version, its field list and the generation of the GPUs."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np

from pagedrill.files.documents import load_document
from pagedrill.model.config.exporter_settings import Exporter
from pagedrill.model.config.schema import Schema
from pagedrill.model.config.versions import dotted, numbers
from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.model.faults.fleet_state import Aspect, Flags, FleetState, Floats
from pagedrill.model.faults.gpu_models import H100, USUAL_OF, GpuModel
from pagedrill.model.faults.node_type import NodeType
from pagedrill.simulation.exporters import dcgm_views
from pagedrill.simulation.exporters.dcgm_field_list import LABEL, TEXTS, FieldList, Row, field_ids, read_field_list
from pagedrill.simulation.exporters.description import Family
from pagedrill.simulation.exporters.profile import Profile, Unsimulated, Unstated, facts_of
from pagedrill.simulation.exporters.series import Reading, Sampler, Series
from pagedrill.simulation.exporters.terms import Quantity

FIELDS_FILE = Path(__file__).with_name("dcgm_fields.yml")
_DRIVER_LABELS = ("DCGM_FI_DRIVER_VERSION", "DCGM_FI_SYSTEM_DRIVER_VERSION")
_HPC_JOB_LABEL = (3, 4, 2)
_PCI_BUS_LABEL = (3, 5, 0)
_READS_KERNEL_LOG = (3, 5, 0)
_ONLY_IN_KERNEL_LOG = frozenset({79, 119, 120})
_LOWERCASE_HOSTNAME = (4, 8, 3)
_RENAMED = (4, 9, 0)
_DEFAULTS_UNKNOWN_FROM = (4, 10, 0)
_OF_EVERY_FIELD = ("readable", "updating", "allocated")
_NO_XIDS = frozenset[int]()
_DECIMALS = 6

# By id. DCGM's header gives the first to NVLink 5 alone, and its health check the second to earlier links.
NVLINK_5 = {*range(1200, 1220), *range(1404, 1420)}
BEFORE_NVLINK_5 = {*range(400, 440), 497, 498, 499}
# DCGM's health check reads these on Hopper, but they are reported to be blank there (NVIDIA/DCGM issue 173).
_UNCONFIRMED_ON_HOPPER = (409, 419)


class _Field(Reading):
    """`view` picks one of those in `dcgm_views`. `unit` converts to the renamed field's unit.

    It always reads 0 on the generation that it is `zero_on`. One `of_a_switch` has an NVSwitch's labels, not a GPU's.
    """

    view: str = ""
    under_mig: bool = True
    default_since: str = ""
    renamed: str = ""
    unit: float = 1
    too_small_to_print: bool = False
    zero_on: str = ""
    of_a_switch: bool = False

    def on(self, model: GpuModel) -> Self:
        return (
            self.model_copy(update={"base": 0, "scale": 0}) if model.generation == self.zero_on else super().on(model)
        )

    def converted(self) -> "_Field":
        scaled = {"base": self.base * self.unit, "scale": self.scale * self.unit}
        return self.model_copy(update={**scaled, "whole": self.whole and self.unit >= 1})


class _Fields(Schema):
    default: dict[str, _Field]
    optional: dict[str, _Field]


@cache
def _fields() -> _Fields:
    return load_document(_Fields, FIELDS_FILE).content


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


@dataclass(slots=True)
class _Printed:
    """What the exporter makes of a field: a number with six decimals, which shows none of the `missed` XIDs."""

    sampler: Sampler
    missed: frozenset[int]

    def __call__(self, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        values, present = self.sampler(state.without_xids(self.missed) if self.missed else state, times)
        return np.round(values, _DECIMALS), present


@cache
def _shared(formula: Hashable) -> Hashable:
    """One copy for all the GPUs of a fleet."""
    return formula


@dataclass(frozen=True, slots=True)
class _Gpu:
    """What all the fields of a GPU have in common. Each set of labels comes with `allocated` as `_Polled` takes it."""

    part: Component
    inputs: list[Aspect]
    label_sets: list[tuple[dict[str, str], bool | None]]


class DcgmProfile(Profile):
    """The simulated dcgm-exporter."""

    def __init__(
        self, settings: Exporter, field_list: Path | None, on_kubernetes: bool = False, types: Sequence[NodeType] = ()
    ) -> None:
        """`types` are those of the site's nodes that have GPUs."""
        super().__init__("dcgm", settings, on_kubernetes=on_kubernetes)
        types = types or [NodeType(gpu_model=USUAL_OF.get(settings.generation))]
        self._unstated_models = [kind for kind in types if not kind.gpu_model]
        self._generations = {kind.gpu_model.generation if kind.gpu_model else "" for kind in types}
        self._field_list = field_list.name if field_list else "the default field list"
        self._gpus: dict[tuple[Fleet, str], list[_Gpu]] = {}
        self._missed = _ONLY_IN_KERNEL_LOG if self.version < _READS_KERNEL_LOG else frozenset()
        stated = self.version if settings.version else None
        self._ids = field_ids(stated)
        listed = read_field_list(field_list, stated) if field_list else FieldList()
        self._rows = {row.name: row for row in reversed(listed.rows)}
        self.enabled_fields = set(self._rows) if field_list else self._default_list(on_kubernetes)
        self._known = self._fields_of_this_version()
        self._label_fields = [row.name for row in listed.rows if row.type == LABEL]
        if not field_list:
            self._label_fields = [_DRIVER_LABELS[self.version >= _RENAMED]]
        self.why_stopped = listed.defect
        self.doubts += [*listed.doubts, *self._doubts(listed.rows)]

    def _doubts(self, rows: list[Row]) -> Iterator[str]:
        version = dotted(self.version)
        if self.why_stopped:
            yield f"{self.why_stopped}. Ask for the field list to be mended."
            return
        if not self.settings.version:
            yield (
                f"The site gives no dcgm-exporter version, which decides its names and labels, so {version} was "
                "simulated. Ask for the image tag, and give it as exporters.dcgm.version."
            )
        if self._missed:
            yield f"dcgm-exporter {version} shows an injected XID 79, 119 or 120, but no real one. Ask for an upgrade."
        if self.version >= _DEFAULTS_UNKNOWN_FROM and not rows:
            yield f"The default fields of dcgm-exporter {version} are not known. Give them as exporters.dcgm.fields."
        for row in rows:
            if row.name not in self._ids and row.name not in self._known:
                yield (
                    f"{row.place} names {row.name[:100]}, which only a newer dcgm-exporter than pagedrill knows can "
                    "have; any other exits on it. Ask for a capture of its /metrics, and list that as the exporter."
                )
            elif row.type == LABEL and (field := self._known.get(row.name)) and (field.view or any(field.terms("gpu"))):
                yield (
                    f"{row.place} makes {row.name} a label, so each change in it replaces every series of that GPU, "
                    "and restarts every `for`. Ask for it to be a gauge."
                )

    @property
    def known_fields(self) -> set[str]:
        """Every name that this version takes."""
        return {*self._known, *self._ids}

    def served_as(self, name: str) -> tuple[str, float]:
        """A field's name here, and what its old unit is in that of this name."""
        field = _fields().default.get(name)
        is_renamed = field and field.renamed in self._known and name not in self.enabled_fields
        return (field.renamed, field.unit) if field and is_renamed else (name, 1)

    def could_be_switched_on(self, name: str) -> bool:
        field = self._known.get(name)
        is_lacking = all(self._lacking(name, generation) for generation in self._generations)
        is_there = field and (field.under_mig or not self.settings.mig) and not is_lacking
        return bool(is_there) and name not in self.enabled_fields

    def row_for(self, name: str) -> str:
        """A line of a field list that switches it on."""
        kind = self._known[name].type_of(name) if name in self._known else LABEL
        return f"{name}, {kind}, {name.split('_', 2)[2].removeprefix('DEV_').replace('_', ' ').capitalize()}."

    def _fields_of_this_version(self) -> dict[str, _Field]:
        """Those that are simulated. A field has several names, and is served under the one that the list gives it."""
        known, by_id = {}, {}
        for name, field in (_fields().default | _fields().optional).items():
            is_given = name in self.enabled_fields and not self.settings.version
            if name in field_ids(self.version) or is_given or numbers("0") < numbers(field.since) <= self.version:
                known[name] = field
            by_id[field_ids(None).get(name, 0)] = field
        for name in sorted(self.enabled_fields - known.keys()):
            if (number := field_ids(None).get(name, 0)) and number in by_id:
                known[name] = by_id[number]
        for field in _fields().default.values():
            is_newer = field.renamed in self.enabled_fields - self._ids.keys() and not self.settings.version
            if field.renamed and (self.version >= _RENAMED or is_newer):
                known[field.renamed] = field.converted()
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
        """A field that is served only under another name is not switched off under this one."""
        served = self.enabled_fields & self._known.keys()
        ids = {self._ids.get(name) for name in served} - {0, None}
        return {
            name: field
            for name, field in self._known.items()
            if name in served or not (field.renamed in served or self._ids.get(name) in ids)
            if not self._is_unconfirmed(name)
        }

    def _is_unconfirmed(self, name: str) -> bool:
        on_hopper = "hopper" in self._generations and self._ids.get(name) in _UNCONFIRMED_ON_HOPPER
        return on_hopper and name in self.enabled_fields and not self._uncollected(name)

    @cached_property
    def metrics(self) -> dict[str, set[Quantity]]:
        return {
            name: {(term.kind, term.quantity) for term in field.terms("gpu")}
            | {("gpu", quantity) for quantity in _OF_EVERY_FIELD + (dcgm_views.QUANTITIES if field.view else ())}
            for name, field in self._listed.items()
        }

    @cached_property
    def _reasons(self) -> dict[str, str]:
        """Why a field is collected on no GPU."""
        return {name: self._uncollected(name, field.under_mig) for name, field in self._listed.items()}

    def series(self, instance: Component, fleet: Fleet, state: FleetState, only: str = "") -> Iterator[Series]:
        names = [only] if only else self._listed
        stated = fleet.type_of(instance.node).gpu_model
        fields = [(name, self._listed[name].on(stated or H100), self._listed[name].type_of(name)) for name in names]
        yield from (self._of_a_switch(name, field, instance, fleet) for name, field, _ in fields if field.of_a_switch)
        fields = [each for each in fields if not each[1].of_a_switch]
        for gpu in self._gpus_of(instance.node, fleet):
            for name, field, kind in fields:
                gauge = field.bind(gpu.part, instance, fleet)
                variants: dcgm_views.Variants = [({}, gauge)]
                inputs = gauge.inputs + gpu.inputs
                if field.view:
                    variants = dcgm_views.VIEWS[field.view](gpu.part, state, self.version)
                    inputs += [(gpu.part, quantity) for quantity in dcgm_views.QUANTITIES]
                for own, true in variants:
                    reason = self._reasons[name] or self._lacking(name, stated.generation if stated else "")
                    for sampler, uncollected in self._renderings(name, field, true, gpu.part, state, reason):
                        for common, allocated in gpu.label_sets:
                            polled = _Polled(sampler, gpu.part, field.view != "health", allocated)
                            labels = {"__name__": name, **common, **own}
                            formula = _shared((name, field.base, allocated, uncollected, *own.values()))
                            yield Series(labels, polled, inputs, kind, uncollected, formula=formula, about=gpu.part)

    def _of_a_switch(self, name: str, field: _Field, instance: Component, fleet: Fleet) -> Series:
        """The exporter calls every NVSwitch `nvswitch0`, so one series stands for them all."""
        [node] = fleet.parts("node", instance.node)
        blank = field.model_copy(update={"born_at_first": self.version >= dcgm_views.BLANK_WHEN_HEALTHY})
        gauge, labels = blank.bind(node, instance, fleet), {"nvswitch": "nvswitch0", self._host_label: node.node}
        return Series({"__name__": name, **labels}, gauge, gauge.inputs, "gauge", self._reasons[name], about=node)

    @property
    def _host_label(self) -> str:
        return "hostname" if self.version >= _LOWERCASE_HOSTNAME else "Hostname"

    def readings_stored_as(self, metric: str) -> list[tuple[Family, Reading]]:
        served = (
            field
            for name, field in self._listed.items()
            if self.stored_name(name) == metric and not self._reasons[name]
        )
        return [(Family.model_validate({"each": "gpu"}), field) for field in served if field.perhaps]

    def _renderings(
        self, name: str, field: _Field, true: Sampler, gpu: Component, state: FleetState, reason: str
    ) -> Iterator[tuple[Sampler, str]]:
        """The series as it is served. Where the exporter loses what happened, also the true one, uncollected."""
        missed = self._missed if field.view else _NO_XIDS
        yield _Printed(true, missed), reason
        if reason:
            return
        if field.too_small_to_print:
            yield true, f"dcgm-exporter prints six decimals, so it serves every real value of {name} as 0"
        if missed and (codes := sorted(missed & {event.value for event, _ in state.events(gpu, "xid")})):
            since = dotted(_READS_KERNEL_LOG)
            yield true, f"dcgm-exporter {dotted(self.version)} misses a real XID {codes[0]}, as all before {since} do"

    def _gpus_of(self, node: str, fleet: Fleet) -> list[_Gpu]:
        if (fleet, node) not in self._gpus:
            self._gpus[fleet, node] = [
                _Gpu(
                    gpu,
                    [(gpu, quantity) for quantity in _OF_EVERY_FIELD],
                    [
                        ({**self._labels(gpu, fleet.type_of(node).gpu_model or H100), **piece, **work}, allocated)
                        for piece in self._mig_instances()
                        for work, allocated in self._workloads(gpu, fleet)
                    ],
                )
                for gpu in fleet.parts("gpu", node)
            ]
        return self._gpus[fleet, node]

    def series_key(self, instance: Component, state: FleetState) -> Hashable:
        return state.xid_codes(instance.node)

    def _uncollected(self, name: str, under_mig: bool = True) -> str:
        if self.why_stopped:
            return self.why_stopped
        if name not in self.enabled_fields:
            return f"{name} is switched off in {self._field_list}"
        number = self._ids.get(name)
        if row := self._rows.get(name):
            if row.type == LABEL:
                return f"{row.place} makes {name} a label on other series, so it has none of its own"
            # From 4.9.0, a name with another unit may have another id.
            same = [each for each in self._rows.values() if number and self._ids.get(each.name) == number]
            first = min(same, key=lambda each: each.place.line, default=row)
            if first is not row and self.version < _RENAMED:
                return f"{name} is the same field as {first.name} ({first.place}), and is served under that name"
        if all(lacking := [self._lacking(name, generation) for generation in sorted(self._generations)]):
            return lacking[0]
        return f"a GPU split by MIG has no {name}" if self.settings.mig and not under_mig else ""

    def _lacking(self, name: str, generation: str) -> str:
        is_lacking = generation and self._ids.get(name) in (BEFORE_NVLINK_5 if generation == "blackwell" else NVLINK_5)
        return f"{generation.capitalize()} GPUs do not have {name}" if is_lacking else ""

    def _mig_instances(self) -> list[dict[str, str]]:
        sizes = enumerate(self.settings.mig, start=1)
        return [{"GPU_I_PROFILE": size, "GPU_I_ID": str(number)} for number, size in sizes] or [{}]

    def _workloads(self, gpu: Component, fleet: Fleet) -> list[tuple[dict[str, str], bool | None]]:
        """A GPU that loses its work loses these labels, so each of its series is replaced by another."""
        facts = facts_of(gpu, fleet)
        if self._workload == "kubernetes":
            return [({"container": "trainer", "namespace": facts["owner"], "pod": facts["pod"]}, True), ({}, False)]
        if self._workload == "slurm" and self.version >= _HPC_JOB_LABEL:
            return [({"hpc_job": facts["slurm_id"]}, True), ({}, False)]
        return [({}, None)]

    def _labels(self, gpu: Component, model: GpuModel) -> dict[str, str]:
        labels = {"gpu": gpu.name, "UUID": gpu.facts["uuid"], "device": f"nvidia{gpu.name}"}
        if self.version >= _PCI_BUS_LABEL:
            labels["pci_bus_id"] = gpu.facts["pci_bus_id"]
        labels["modelName"] = model.name
        labels[self._host_label] = gpu.node
        serial = str(int(gpu.facts["guid"][-8:], 16) + 1650000000000)
        texts = TEXTS | {50: model.name, 52: gpu.name, 53: serial, 54: gpu.facts["uuid"], 57: gpu.facts["pci_bus_id"]}
        real = [name for name in self._label_fields if name in field_ids(None)]
        return labels | {name: texts.get(field_ids(None)[name], "0") for name in real}

    def is_a_counter(self, metric: str) -> bool:
        if row := self._rows.get(metric):
            return row.type == "counter"
        return metric in self._known and self._known[metric].type_of(metric) == "counter"

    def follows_the_gpu_model(self, metric: str) -> bool:
        return bool(metric in self._listed and self._listed[metric].rated) or super().follows_the_gpu_model(metric)

    def accounts_for(self, metric: str) -> bool:
        return (metric.startswith("DCGM_") or metric in field_ids(None)) and not self.unsimulated(metric)

    def unsimulated(self, metric: str) -> Unsimulated | None:
        if self.why_stopped or (metric in self._listed and metric in self.enabled_fields):
            return None
        if self._is_unconfirmed(metric):
            instead = "Ask for the rule to read DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL too"
            remedy = f"{instead}, or list a capture that has it as an exporter."
            return Unsimulated("may be blank on Hopper GPUs", remedy)
        if metric in self.enabled_fields:
            return None if self._uncollected(metric) or metric in self._label_fields else self._needs_a_capture()
        newer = {field.renamed or name for name, field in _fields().default.items()}
        if not (self.settings.version or self._rows) and metric in newer:
            remedy = "Ask for the version, and give it as exporters.dcgm.version."
            return Unsimulated("is a default field only of other versions of dcgm-exporter", remedy)
        return None

    def unstated(self, metrics: Collection[str], words: Collection[str]) -> Iterator[Unstated]:
        read = [metric for metric in metrics if metric in self._listed and not self._reasons[metric]]
        spellings = [label for label in ("Hostname", "hostname") if label in words]
        if read and len(spellings) == 1 and not (self.settings.version or spellings[0] in self.settings.labels):
            cause = f"it uses the label {spellings[0]}, whose spelling changed in dcgm-exporter 4.8.3"
            yield Unstated(cause, "exporters.dcgm.version", decides=True)
        for key in (kind.key("gpu_model") for kind in self._unstated_models[:1]):
            read = [metric for metric in read if not self._listed[metric].too_small_to_print]
            newer = [metric for metric in read if self._ids.get(metric) in NVLINK_5]
            if older := [
                metric for metric in read if self._ids.get(metric) in BEFORE_NVLINK_5 or self._listed[metric].zero_on
            ]:
                yield Unstated(f"it reads {older[0]}, which not all GPUs have", key)
            elif newer:
                cause = f"it reads {newer[0]}, which GPUs have only from Blackwell on"
                yield Unstated(cause, key, decides=True)
