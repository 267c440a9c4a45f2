"""Recipes, filled in with one site's jobs, metric names and labels, and with its contract's thresholds."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import jinja2

from pagedrill.model.config.contract import Contract
from pagedrill.model.durations import MINUTE, spoken
from pagedrill.model.faults.catalogue import THRESHOLDS, default_threshold
from pagedrill.model.faults.fault import Event
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.run.history import Injection
from pagedrill.model.selector import Matcher, Selector
from pagedrill.rulebook.recipes import ANY_EXPORTER, Recipe, recipes_for
from pagedrill.simulation.exporters.dcgm import DcgmProfile
from pagedrill.simulation.scrape import Job, Stream
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.vendor.rules.promql import analyse

_TEMPLATES = jinja2.Environment(
    "<%", "%>", "<<", ">>", "<#", "#>", trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
)
_OF_A_POD = ("instance", "pod", "container", "endpoint", "service", "uid", "pod_template_generation")
_OF_A_WORKLOAD = re.compile(r"(exported_)?(namespace|pod)|hpc_job")
_NOT_SCRAPED = ("ALERTS", "up")
_SAMPLES_IN_A_WINDOW = 4


@dataclass(frozen=True)
class SiteRule:
    """A rule as this site would have it. It works once the `fields` are switched on in dcgm-exporter."""

    name: str
    expr: str
    hold: float
    summary: str
    action: str
    metrics: tuple[str, ...]
    fields: tuple[str, ...]
    node_label: str

    @property
    def one_line(self) -> str:
        return re.sub(r"(?<=\() | (?=\))", "", " ".join(self.expr.split()))


def label_naming(identifiers: Collection[str], labels: Mapping[str, str]) -> str:
    """The label whose value is one of these, or else is an address that starts with one."""
    exact = [name for name, value in labels.items() if value in identifiers]
    starts = tuple(f"{each}{mark}" for each in identifiers for mark in ":.")
    found = exact or [name for name, value in labels.items() if value.startswith(starts)]
    return min(found, key=lambda name: (name != "node", name == "instance", name), default="")


def without_its_own_alerts(expr: str) -> str:
    """Such a rule forgets a series that has vanished once that has left its range."""
    return re.sub(r" or ALERTS\{[^}]*\}", "", expr)


def labels_shown_in(templates: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[$.][lL]abels\.(\w+)", " ".join(templates))))


class Rulebook:
    """The rules that a site could have."""

    def __init__(self, jobs: Sequence[Job], contract: Contract) -> None:
        self._jobs = {job.profile.name: job for job in jobs}
        self.contract = contract

    @cached_property
    def _telemetry(self) -> Telemetry:
        # Some of DCGM's series are born with the first XID.
        gpus = [gpu for job in self._jobs.values() for gpu in job.fleet.parts("gpu")[:1]]
        return Telemetry(self._jobs.values(), FleetState(True, [Event(gpu, "xid", 79) for gpu in gpus[:1]]))

    def rules_for(self, fault: str, injection: Injection | None = None, name: str = "") -> list[SiteRule]:
        """Best first. They get this `name`, if one is given."""
        written = [(recipe, self._written(recipe, name)) for recipe in self._fitting(fault, injection)]
        vanished = {each.metric for each in injection.signals if each.how == "vanished"} if injection else set()
        usable = [(recipe, rule) for recipe, rule in written if rule]
        usable.sort(key=lambda pair: bool(injection and pair[0].sees and vanished.isdisjoint(pair[1].metrics)))
        return [rule for _, rule in usable]

    def exporters_lacking(self, fault: str, injection: Injection | None = None) -> list[str]:
        """Those that could show the fault, and that the site does not list."""
        names = (recipe.exporter for recipe in self._fitting(fault, injection))
        return list(dict.fromkeys(name for name in names if name not in (*self._jobs, ANY_EXPORTER)))

    def is_switched_off(self, metric: str) -> bool:
        profile = self._jobs["dcgm"].profile if "dcgm" in self._jobs else None
        return isinstance(profile, DcgmProfile) and profile.could_be_switched_on(metric)

    def _fitting(self, fault: str, injection: Injection | None) -> Iterator[Recipe]:
        subject = injection and injection.subject
        struck = subject.name if subject and subject.kind == "exporter" else ""
        return (recipe for recipe in recipes_for(fault) if not struck or recipe.exporter in (struck, ANY_EXPORTER))

    def _written(self, recipe: Recipe, name: str) -> SiteRule | None:
        job = self._jobs.get(recipe.exporter)
        if not (job or recipe.exporter == ANY_EXPORTER):
            return None
        name = name or recipe.alert
        # Which series it reads decides its labels, so it is first written without them.
        outline = self._filled(recipe.expr, recipe, job, name, {"node": "a", "place": "a", "rack": "a"})
        read = (selector.metric for selector in analyse(outline).selectors)
        metrics = tuple(dict.fromkeys(metric for metric in read if metric not in _NOT_SCRAPED))
        lacking = tuple(metric for metric in metrics if self._telemetry.why_unsimulated(metric) is not None)
        labels = self._labels(job, metrics)
        if not all(map(self.is_switched_off, lacking)) or (recipe.needs and not labels[recipe.needs]):
            return None
        summary = re.sub(
            r"\{(\w+)\}",
            lambda label: f"{{{{ $labels.{labels.get(label[1], label[1])} }}}}",
            self._filled(recipe.summary, recipe, job, name, labels),
        )
        expr = self._filled(recipe.expr, recipe, job, name, labels)
        return SiteRule(name, expr, recipe.hold, summary, recipe.action, metrics, lacking, labels["node"])

    def _filled(self, template: str, recipe: Recipe, job: Job | None, name: str, labels: Mapping[str, str]) -> str:
        contract, own = self.contract, [job] if job else []
        values: dict[str, object] = {
            key: f"{contract.thresholds.get(key, default_threshold(key, contract.catalogue)):g}" for key in THRESHOLDS
        }
        slowest = max((each.interval + each.profile.collection_interval for each in own), default=0)
        values |= {
            "xids": "|".join(map(str, contract.fatal_xids)),
            "window": spoken(max(2, math.ceil(_SAMPLES_IN_A_WINDOW * slowest / 2 / MINUTE)) * MINUTE),
            "up": _up_of(own),
            "every_up": _up_of([each for each in self._jobs.values() if not each.profile.description.customers]),
            "last": lambda x: f'last_over_time({x}[1h]) or ALERTS{{alertname="{name}", alertstate="firing"}}',
            "unit": lambda field: _in_dcgm(job, field)[1],
            "workload": "",
            "up_names_the_node": "",
            **labels,
        }
        values |= {key: _TEMPLATES.from_string(part).render(values) for key, part in recipe.parts.items()}
        text = _TEMPLATES.from_string(template).render(values).strip()
        return re.sub(r"[a-zA-Z_][\w:]*", lambda word: _stored_name(job, word[0]), text)

    def _labels(self, job: Job | None, metrics: Sequence[str]) -> dict[str, str]:
        ups = [each for each in self._streams("up") if each.job is job]
        of_dcgm = list(job.profile.metrics) if job and job.profile.name == "dcgm" else []  # they share their labels
        streams = (stream for metric in (*metrics, *of_dcgm) for stream in self._streams(metric) if stream.job is job)
        if not (stream := next(streams, None) or next(iter(ups), None)):
            return {"node": "instance", "place": "instance", "rack": ""}
        labels, target = stream.series.labels, stream.target.scrape.labels
        nodes = stream.job.fleet.parts("node", stream.about.node or "")[:1]
        node = label_naming([name for each in nodes for name in (each.node, *each.own_identifiers())], labels)
        node = node or "instance"
        steady = [name for name in target if name in labels and name not in _OF_A_POD]
        workload = [name for name in labels if _OF_A_WORKLOAD.fullmatch(name) and name not in target]
        return {
            "node": node,
            "place": ", ".join(dict.fromkeys([node, *sorted(steady)])),
            "rack": next((name for name in target if "rack" in name.lower()), ""),
            "workload": "".join(f", {name}" for name in workload),
            "up_names_the_node": "yes" if node in target else "",
        }

    def _streams(self, metric: str) -> Sequence[Stream]:
        return self._telemetry.select(Selector((Matcher("__name__", metric),)))


def _up_of(jobs: Sequence[Job]) -> str:
    scrapes = (scrape for job in jobs for each in job.scrapes.values() for scrape in each)
    names = sorted({scrape.labels.get("job", "") for scrape in scrapes})
    if len(names) == 1:
        return f'up{{job="{_in_quotes(names[0])}"}}'
    escaped = (re.sub(r"([.+*?()|\[\]{}^$\\])", r"\\\1", name) for name in names)
    return f'up{{job=~"{_in_quotes("|".join(escaped))}"}}'


def _in_quotes(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def _in_dcgm(job: Job | None, field: str) -> tuple[str, float]:
    return job.profile.served_as(field) if job and isinstance(job.profile, DcgmProfile) else (field, 1)


def _stored_name(job: Job | None, word: str) -> str:
    served = _in_dcgm(job, word)[0]
    return (job and served in job.profile.metrics and job.stored_names.get(served)) or served
