"""One of a site's exporters: its description, with the site's settings applied."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property

from pagedrill.exporters.description import Description, Family, described
from pagedrill.exporters.series import Quantity, Reading, Series
from pagedrill.model.exporter import Exporter
from pagedrill.model.fleet import Component, Fleet
from pagedrill.model.setting import NEAR_PROMPTS, PROMPT_MARKER
from pagedrill.model.state import FleetState
from pagedrill.model.versions import numbers

_PROMPT = f"{PROMPT_MARKER} Summarise my {PROMPT_MARKER} medical record {PROMPT_MARKER}"


def facts_of(part: Component, fleet: Fleet) -> Mapping[str, str]:
    """What a name or label of a profile may say about a component."""
    node = fleet.parts("node", part.node)[0].facts if part.node else {}
    return {**node, **part.facts, "name": part.name, "node": part.node}


class Profile:
    def __init__(self, name: str, settings: Exporter, description: Description | None = None) -> None:
        self.name = name
        self.settings = settings
        self.description = description or described(f"{name}_{settings.dialect}" if settings.dialect else name)
        self.job = settings.job or self.description.job
        self.port = str(settings.port or self.description.port)
        self.version = numbers(settings.version or self.description.version or "0")
        self.collection_interval = settings.collection_interval or self.description.collection_interval or 0
        self.assumptions: list[str] = []
        self._named = {"metric": settings.metric, "pushed_job": settings.pushed_job}
        self._readings = [(family, self._of_this_version(family)) for family in self.description.families]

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
                terms = (term for reading in readings for term in reading.terms(family.each, family.served_while))
                metrics.setdefault(metric, set()).update((term.kind, term.quantity) for term in terms)
        return metrics

    @property
    def collectors(self) -> set[str]:
        return {family.collector for family in self.description.families if family.collector}

    def instances(self, fleet: Fleet) -> list[Component]:
        description = self.description
        facts = {"job": self.job, "port": self.port, "customers": "yes" * description.customers}
        if description.runs == "cluster":
            where = {"host": fleet.prefix + description.host, "address": "192.0.2.1" if fleet.prefix else "10.21.0.10"}
            return [Component("exporter", "", self.name, facts | where)]
        address = "bmc" if description.runs == "bmc" else "ip"
        return [
            Component("exporter", node.node, self.name, {**facts, "host": node.node, "address": node.facts[address]})
            for node in fleet.parts("node")
        ]

    def series(self, instance: Component, fleet: Fleet, state: FleetState, only: str = "") -> Iterator[Series]:
        """What the instance serves at some time, in this state or a healthy one. `only` is one of the `metrics`."""
        for family, by_metric in self._readings:
            if only and only not in by_metric:
                continue
            readings = [(metric, r) for metric in ([only] if only else by_metric) for r in by_metric[metric]]
            withheld = self._switched_off(family)
            for part in [instance] if family.each == "exporter" else fleet.parts(family.each, instance.node):
                facts = {**self._named, **facts_of(part, fleet)}
                if family.only and any(facts.get(key) not in values for key, values in family.only.items()):
                    continue
                common = {label: value.format_map(facts) for label, value in family.labels.items()}
                if holds_prompt := bool(state.prompt_label and part.kind in NEAR_PROMPTS):
                    common[state.prompt_label] = _PROMPT
                for metric, reading in readings:
                    own = {label: value.format_map(facts) for label, value in reading.labels.items()}
                    gauge = reading.bind(part, instance, fleet, family.served_while)
                    labels = {"__name__": metric, **common, **own}
                    kind = family.type or reading.type_of(metric)
                    yield Series(labels, gauge, gauge.inputs, kind, withheld, False, holds_prompt, id(reading))

    def shape(self, instance: Component, state: FleetState) -> Hashable:
        """Two states with the same shape give the same list of series."""
        return state.prompt_label if self.carries_prompts else ""

    @cached_property
    def carries_prompts(self) -> bool:
        return any(family.each in NEAR_PROMPTS for family in self.description.families)

    def _switched_off(self, family: Family) -> str:
        optional = family.collector in self.description.off_by_default
        if family.collector in self.settings.without or (optional and family.collector not in self.settings.collectors):
            return f"the {family.collector} collector of the {self.name} exporter is off"
        return ""

    def accounts_for(self, metric: str) -> bool:
        """Whether the absence of this metric is a fact about the exporter, and not a gap in its profile."""
        return False
