"""One of a site's exporters: its description, with the site's settings applied."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from pagedrill.model.config.exporter_settings import Exporter, OpenTelemetry, profile_name
from pagedrill.model.config.versions import Version, numbers
from pagedrill.model.durations import spoken
from pagedrill.model.faults.circumstances import NEAR_PROMPTS, PROMPT_MARKER
from pagedrill.model.faults.fault import Change, Fault
from pagedrill.model.faults.fleet import IN_A_NODE, Component, Fleet
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.faults.gpu_models import H100, RATED
from pagedrill.model.faults.node_type import NodeType
from pagedrill.simulation.exporters.checks import Checked
from pagedrill.simulation.exporters.conditions import NodeCondition
from pagedrill.simulation.exporters.description import Description, Family, described
from pagedrill.simulation.exporters.opentelemetry import translated
from pagedrill.simulation.exporters.series import Reading, Series
from pagedrill.simulation.exporters.terms import Quantity, parse_condition

_LAST_RANK = 9
_PROMPT = f"{PROMPT_MARKER} Summarise my {PROMPT_MARKER} medical record {PROMPT_MARKER}"


@dataclass(frozen=True)
class Unsimulated:
    """Why a metric that may be real is not simulated, and what would settle it."""

    cause: str
    remedy: str


@dataclass(frozen=True)
class Unstated:
    """A key of the site that a rule depends on. One that `decides` leaves no likely answer to assume."""

    cause: str
    key: str
    decides: bool = False

    def __str__(self) -> str:
        return f"{self.cause}, and the site does not give {self.key}"


def facts_of(part: Component, fleet: Fleet) -> Mapping[str, str]:
    """What a name or label of a profile may say about a component."""
    node = fleet.parts("node", part.node)[0].facts if part.node else {}
    kind = fleet.type_of(part.node) if part.node else fleet.types[0]
    gpus = (kind.gpu_model or H100).facts if kind.gpus else {"gpu_vendor": ""}
    uuid = {"bare_uuid": part.facts["uuid"].removeprefix("GPU-")} if "uuid" in part.facts else {}
    bus = {"pci_bus": part.facts["pci_bus_id"].split(":")[1].lower()} if "pci_bus_id" in part.facts else {}
    return {**gpus, **node, **part.facts, **uuid, **bus, "name": part.name, "node": part.node}


class Profile:
    """A simulated exporter. `doubts` keep a run from being accepted. `why_stopped` is why it serves nothing."""

    def __init__(
        self, name: str, settings: Exporter, description: Description | None = None, on_kubernetes: bool = False
    ) -> None:
        self.name = self.name_of_target = name  # a capture may be served by another exporter
        self.settings = settings
        own = {
            name: NodeCondition(reason=each.reason, when=each.when, checks_apart=int(not each.from_a_log))
            for name, each in settings.conditions.items()
        }
        self.description = (description or described(profile_name(name, settings.dialect))).with_conditions(own)
        self.job = settings.job or self.description.job
        self.port = str(settings.port or self.description.port)
        self.scheme = settings.scheme or self.description.scheme
        self.pushed = settings.opentelemetry or (OpenTelemetry() if self.description.pushed else None)
        self.version = numbers(settings.version or self.description.version or "0")
        self.collection_interval = settings.collection_interval or self.description.collection_interval or 0
        self.assumptions: list[str] = []
        self.doubts: list[str] = []
        self.why_stopped = ""
        self.on_for_some: set[str] = set()  # the collectors that a type of node switches on
        self.check_interval = settings.check_interval or self.description.check_interval or 0
        self.is_all_that_watches_gpus = bool(self.description.gpu_exporter)
        self.open_labels = dict(self.description.open_labels)
        self._workload = settings.workload or ("kubernetes" if on_kubernetes else "none")
        self._named = {"metric": settings.metric, "pushed_job": settings.pushed_job, "prefix": settings.prefix}
        self._named |= {
            name: "on" if name in settings.collectors else "off" for name in self.description.off_by_default
        }
        self._readings = [(each, self._of_this_version(each)) for each in self._families_served_by("")]
        self._lenders: dict[int, Profile] = {}  # by the id of a family that is another exporter's

    def _families_served_by(self, other: str) -> list[Family]:
        """A condition that is off is not known to be missing: the site may have a check of its own by that name."""
        is_open = bool(self.description.open_labels)
        families = (each for each in self.description.families if each.served_by == other)
        return [each for each in families if not (is_open and self._switched_off(each.collector))]

    def borrow(self, lender: "Profile") -> None:
        """Serve what another exporter of the site gives to this one, as kube-state-metrics serves node conditions."""
        for family in lender._families_served_by(self.name):
            self._readings.append((family, readings := lender._of_this_version(family)))
            self._lenders[id(family)] = lender
            self.open_labels |= {metric: lender.open_labels[metric] for metric in readings.keys() & lender.open_labels}
        self.__dict__.pop("metrics", None)

    @property
    def reading_age(self) -> float:
        """How old a reading can be when it is scraped. A check's result counts only where nothing else shows GPUs."""
        is_checked = self.is_all_that_watches_gpus and any(family.checks_apart for family, _ in self._readings)
        is_checked = is_checked and not (self.collection_interval and self.description.gpu_exporter)
        return max(self.collection_interval, self.check_interval if is_checked else 0)

    def stored_name(self, metric: str) -> str:
        if metric in self.settings.rename or not (self.pushed and self.pushed.suffixes and metric in self.metrics):
            return self.settings.rename.get(metric, metric)
        return translated(metric, self.is_a_counter(metric))

    def is_a_counter(self, metric: str) -> bool:
        readings = ((family, each) for family, by_metric in self._readings for each in by_metric.get(metric, ()))
        return any((family.type or reading.type_of(metric)) == "counter" for family, reading in readings)

    def readings_stored_as(self, metric: str) -> list[tuple[Family, Reading]]:
        return self._by_stored_name.get(metric, [])

    @cached_property
    def _by_stored_name(self) -> dict[str, list[tuple[Family, Reading]]]:
        found: dict[str, list[tuple[Family, Reading]]] = {}
        for family, by_metric in self._readings:
            for name, readings in by_metric.items():
                found.setdefault(self.stored_name(name), []).extend((family, each) for each in readings)
        return found

    def has(self, family: Family, part: Component, fleet: Fleet) -> bool:
        owner = self._lenders.get(id(family), self)
        if part.node and not owner.runs_on(fleet.type_of(part.node)):
            return False
        facts = {**self._named, **facts_of(part, fleet)} if family.only else {}
        return all(facts.get(key) in values for key, values in family.only.items())

    def _of_this_version(self, family: Family) -> dict[str, list[Reading]]:
        readings: dict[str, list[Reading]] = {}
        for metric, reading in family.readings():
            if numbers(reading.since) <= self.version < numbers(reading.before):
                readings.setdefault(metric.format_map(self._named), []).append(reading)
        return readings

    @cached_property
    def metrics(self) -> dict[str, set[Quantity]]:
        """Every name that it may serve, with all that can change a series of that name."""
        metrics: dict[str, set[Quantity]] = {}
        for family, by_metric in self._readings:
            for metric, readings in by_metric.items():
                also = (*family.served_while, family.reads_while, "allocated" * bool(self._labels_of_work(family)))
                terms = (term for reading in readings for term in reading.terms(family.each, also))
                metrics.setdefault(metric, set()).update((term.kind, term.quantity) for term in terms)
        return metrics

    @property
    def collectors(self) -> set[str]:
        return {family.collector for family in self.description.families if family.collector}

    def instances(self, fleet: Fleet) -> list[Component]:
        description = self.description
        facts = {"job": self.job, "port": self.port, "customers": "yes" if description.customers else ""}
        facts["gpu_exporter"] = str(
            description.gpu_exporter or (_LAST_RANK if self._stands_in_for_a_gpu_exporter else "")
        )
        if description.runs == "cluster":
            where = {"host": fleet.prefix + description.host, "address": "192.0.2.1" if fleet.prefix else "10.21.0.10"}
            return [Component("exporter", "", self.name, facts | where)]
        address = "bmc" if description.runs == "bmc" else "ip"
        return [
            Component("exporter", node.node, self.name, {**facts, "host": node.node, "address": node.facts[address]})
            for node in fleet.parts("node")
            if self.runs_on(fleet.type_of(node.node))
        ]

    @property
    def _stands_in_for_a_gpu_exporter(self) -> bool:
        """An agent that checks the GPUs does, on a site that has none."""
        checks = (metric for family, by_metric in self._readings if family.checks_apart for metric in by_metric)
        reads_gpus = any(kind == "gpu" for metric in checks for kind, _ in self.metrics[metric])
        return self.is_all_that_watches_gpus and bool(self.description.check_interval) and reads_gpus

    def runs_on(self, kind: NodeType) -> bool:
        """Unless a type lists its exporters, it has each one that has anything to read there."""
        if self.description.runs == "cluster":
            return True
        if kind.exporters is not None:
            return self.name in kind.exporters
        if vendor := self.description.vendor:
            return bool(kind.gpus) and vendor == (kind.gpu_model.vendor if kind.gpu_model else vendor)
        return bool(kind.gpus or not self._reads_only_gpus) and not (kind.virtual and self.description.runs == "bmc")

    @cached_property
    def _reads_only_gpus(self) -> bool:
        return {kind for read in self.metrics.values() for kind, _ in read} == {"gpu"}

    def series(self, instance: Component, fleet: Fleet, state: FleetState, only: str = "") -> Iterator[Series]:
        """What the instance serves at some time, in this state or a healthy one. `only` is one of the `metrics`."""
        return self._series(instance, fleet, state, only, instance.node)

    def splits_by_node(self, metric: str) -> bool:
        """Whether each series of this metric is about one node's part, so that `series_about` finds them all."""
        kinds = [family.each for family, by_metric in self._readings if metric in by_metric]
        return bool(kinds) and all(kind == "node" or kind in IN_A_NODE for kind in kinds)

    def series_about(self, node: str, instance: Component, fleet: Fleet, state: FleetState, only: str) -> list[Series]:
        return list(self._series(instance, fleet, state, only, node))

    def _series(self, instance: Component, fleet: Fleet, state: FleetState, only: str, node: str) -> Iterator[Series]:
        for family, by_metric in self._readings:
            if only and only not in by_metric:
                continue
            readings = [(metric, r) for metric in ([only] if only else by_metric) for r in by_metric[metric]]
            uncollected = self._switched_off(family.collector, fleet.type_of(instance.node) if instance.node else None)
            parts = [instance] if family.each == "exporter" else fleet.parts(family.each, node)
            if family.each == "node" and not instance.node:  # a scheduler knows only the nodes that take its work
                parts = [part for part in parts if fleet.type_of(part.node).gpus]
            for part in parts:
                if (family.only or self._lenders) and not self.has(family, part, fleet):
                    continue
                facts = {**self._named, **facts_of(part, fleet)}
                common = {label: value.format_map(facts) for label, value in family.labels.items()}
                if holds_prompt := bool(state.prompt_label and part.kind in NEAR_PROMPTS):
                    common[state.prompt_label] = _PROMPT
                for metric, written in readings:
                    for reading, also_while, formula in self._variants(family, written, part, fleet, state):
                        own = {label: value.format_map(facts) for label, value in reading.labels.items()}
                        labels, kind = {"__name__": metric, **common, **own}, family.type or reading.type_of(metric)
                        gauge = reading.bind(part, instance, fleet, also_while)
                        series = Series(
                            labels, gauge, gauge.inputs, kind, uncollected, False, holds_prompt, formula, part
                        )
                        yield self._checked(series, family, part, instance, fleet)

    def _variants(
        self, family: Family, reading: Reading, part: Component, fleet: Fleet, state: FleetState
    ) -> Iterator[tuple[Reading, tuple[str, ...], Hashable]]:
        """A reading for this model of GPU, for each XID, and with and without the labels of the GPU's work."""
        rated = reading.on(fleet.type_of(part.node).gpu_model or H100) if reading.rated else reading
        by_code = {0: rated}
        if reading.xid_label:
            gpus = fleet.related(part, "gpu")
            raised = {code for gpu, code in state.xid_codes(part.node) if gpu in gpus}
            codes = {*raised, *reading.known_xids}.difference(reading.ignored_xids)
            by_code = {code: rated.of_xid(code) for code in sorted(codes)}
        for code, each in by_code.items():
            formula = id(reading), each.base, code
            if work := self._labels_of_work(family):
                busy = each.model_copy(update={"labels": {**each.labels, **work}})
                yield busy, (*family.served_while, "allocated"), (formula, "busy")
            yield each, (*family.served_while, *["not allocated"] * bool(work)), formula

    def _labels_of_work(self, family: Family) -> dict[str, str]:
        return self.description.workload_labels.get(self._workload, {}) if family.each == "gpu" else {}

    def _checked(self, series: Series, family: Family, part: Component, instance: Component, fleet: Fleet) -> Series:
        if family.checks_apart or family.reads_while:
            owner = self._lenders.get(id(family), self)
            instance = instance if owner is self else Component("exporter", part.node, owner.name)
            able = (
                parse_condition(family.reads_while, part.kind).about(part, instance, fleet)
                if family.reads_while
                else None
            )
            series.period = family.checks_apart * owner.check_interval
            series.sample = Checked(series.sample, self.name, series.period, able)
            series.inputs = [*series.inputs, *(able.inputs if able else ())]
        return series

    def series_key(self, instance: Component, state: FleetState) -> Hashable:
        """Two states with the same key give the same list of series."""
        xids = state.xid_codes(instance.node) if self._names_xids else None
        return state.prompt_label if self.carries_prompts else "", xids

    @cached_property
    def _names_xids(self) -> bool:
        return any(reading.xid_label for family in self.description.families for _, reading in family.readings())

    @cached_property
    def carries_prompts(self) -> bool:
        return any(family.each in NEAR_PROMPTS for family in self.description.families)

    def _switched_off(self, collector: str, kind: NodeType | None = None) -> str:
        own = (kind.exporters or {}).get(self.name) if kind else None
        if kind and own and collector in (*own.on, *own.off):
            return f"the {collector} collector is off on the {kind.name} nodes" if collector in own.off else ""
        optional = collector in self.description.off_by_default
        if collector in self.settings.without or (optional and collector not in self.settings.collectors):
            return f"the {collector} collector of the {self.name} exporter is off"
        return ""

    def accounts_for(self, metric: str) -> bool:
        """Whether the absence of this metric is a fact about the exporter, and not a gap in its profile."""
        is_renamed_on_its_way = bool(self.pushed) and metric in self.metrics and self.stored_name(metric) != metric
        return is_renamed_on_its_way or any(reading.xid_label for _, reading in self.readings_stored_as(metric))

    def follows_the_gpu_model(self, metric: str) -> bool:
        return any(kind == "gpu" and quantity in RATED for kind, quantity in self.metrics.get(metric, ()))

    def claims(self, metric: str) -> bool:
        """Whether a metric of this name can come from no other exporter."""
        return self.accounts_for(metric) or bool(self.description.prefix and metric.startswith(self.description.prefix))

    def unsimulated(self, metric: str) -> Unsimulated | None:
        """For a metric that the site's exporter may really serve, and that this profile lacks."""
        own = self.collectors - self.on_for_some
        is_off = any(self._switched_off(collector) for collector in own & set(metric.split("_")[1:2]))
        if "prefix" not in self.settings.model_fields_set and self._lacks_only_its_prefix(metric):
            remedy = f"Give the exporter's prefix under exporters.{self.name}.prefix."
            return Unsimulated("exists only if the exporter is given that prefix", remedy)
        is_real = metric not in self._first_versions and metric.startswith(prefix := self.settings.prefix)
        is_real = is_real and bool(self.description.real_name_pattern.match(metric.removeprefix(prefix)))
        return self._needs_a_capture() if is_real and not is_off else None

    def _lacks_only_its_prefix(self, metric: str) -> bool:
        usual = self.description.usual_prefix
        return bool(usual) and metric.startswith(usual) and metric.removeprefix(usual) in self.metrics

    def _needs_a_capture(self) -> Unsimulated:
        return Unsimulated(
            f"is not in the profile of the {self.name} exporter",
            "Ask for a capture of its /metrics. List the lines of that metric as an exporter of your own, with the "
            f"job '{self.job}' and with what shows the fault under `series`.",
        )

    @cached_property
    def _first_versions(self) -> dict[str, Version]:
        """Each metric of the profile, whatever the site's version, with the first that has it."""
        first: dict[str, Version] = {}
        for metric, reading in (pair for family in self.description.families for pair in family.readings()):
            since = numbers(reading.since)
            metric = metric.format_map(self._named)
            first[metric] = min(first.get(metric, since), since)
        return first

    def unstated(self, metrics: Collection[str], words: Collection[str]) -> Iterator[Unstated]:
        """For a rule that reads these metrics, and has these words in its expression and its templates."""
        for metric in metrics if not self.settings.version else ():
            if any(since := self._first_versions.get(metric, ())):
                cause = f"it reads {metric}, which older versions of the {self.name} exporter lack"
                # Few sites run the very newest version.
                yield Unstated(cause, f"exporters.{self.name}.version", decides=since == self.version)
        for metric in metrics:
            if owner := self.assumed_check_behind(metric):
                cause = f"it reads {metric}, which shows a fault only at the next check, taken to be every "
                yield Unstated(cause + spoken(owner.check_interval), f"exporters.{owner.name}.check_interval")

    def assumed_check_behind(self, metric: str) -> "Profile | None":
        """The exporter whose check gives this metric, if a site can set how often it runs and this one does not say."""
        owners = (self._lenders.get(id(each), self) for each, _ in self.readings_stored_as(metric) if each.checks_apart)
        unstated = (each for each in owners if "check_interval" in each.description.settings)
        return next((each for each in unstated if not each.settings.check_interval), None)

    def unnamed(self, fault: Fault) -> str:
        """The key that names the customer's own series for this fault, if the site has left our name in place."""
        changed = {(effect.component.kind, effect.quantity) for effect in fault.effects if isinstance(effect, Change)}
        for metric, read in self.metrics.items() if self.description.customers else ():
            key = "metric" if metric == self.settings.metric else "rename"
            is_named = metric in self.settings.rename or (key == "metric" and key in self.settings.model_fields_set)
            if read & changed and not is_named:
                return f"exporters.{self.name}.{key}"
        return ""
