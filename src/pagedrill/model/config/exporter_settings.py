"""What a site says about one of its exporters."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pagedrill.model.config.schema import (
    Duration,
    LabelName,
    Labels,
    MetricName,
    Misfit,
    Name,
    OneOrMany,
    Schema,
    one_of,
)
from pagedrill.model.config.versions import numbers
from pagedrill.model.errors import did_you_mean

# The exporters that have a profile, and the settings that only they have.
PROFILES: dict[str, set[str]] = {
    "dcgm": {"version", "fields", "workload", "mig", "generation"},
    "node": {"version", "collectors", "without"},
    "ufm": set(),
    "infiniband": {"collectors", "without"},
    "nmx": set(),
    "ipmi": {"collectors", "without"},
    "redfish": set(),
    "slurm": {"dialect", "collectors", "version"},
    "kube_state": set(),
    "kube_scheduler": set(),
    "lustre": set(),
    "ceph": set(),
    "vllm": set(),
    "nim": set(),
    "pushgateway": {"metric", "pushed_job"},
    "training": set(),
}
DIALECTS = ("vpenso", "slinky", "native")
GENERATIONS = ("ampere", "hopper", "blackwell")
_CAPTURE_KEYS = {"capture", "captured_on", "per", "series"}


def _version(text: str) -> str:
    """Image tags read `<dcgm>-<exporter>[-<base image>]`; the exporter's part decides the dialect."""
    if slurm := re.fullmatch(r"v?([2-9]\d\.(?:0\d|1[012]))(?:\.\d+(?:-\w+)?)?", text):
        return slurm[1]
    found = re.fullmatch(r"v?(?:\d+\.\d+\.\d+-)?(\d+\.\d+\.\d+)(?:-[a-zA-Z][\w.]*)?", text)
    if not found:
        examples = "4.8.2, as the image tag 4.5.3-4.8.2, or for Slurm as 25.11"
        raise ValueError(f"'{text}' is not a version; write it as {examples}")
    return found[1]


def _generation(value: object) -> object:
    """The name of a model says its generation too."""
    model = re.fullmatch(r"(?i)(?:nvidia )?g?([ahb])[1-8]00\b.*", str(value))
    return next(name for name in GENERATIONS if name[0] == model[1].lower()) if model else value


class Shown(Schema):
    """Which state of the fleet some series of a capture show. `by` is the label that names the component."""

    match: Name
    by: LabelName | None = None
    shows: str = ""
    counts: str = ""
    scale: float = 1
    when: str = ""
    reads: float | None = None
    absent_when: str = ""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(map(bool, (self.shows, self.counts, self.when, self.absent_when))) != 1:
            raise Misfit("give exactly one of 'shows', 'counts', 'when' and 'absent_when'")
        if bool(self.when) != (self.reads is not None):
            raise Misfit("'when' and 'reads' go together: when this is so, the series reads that")
        return self


class Exporter(Schema):
    job: str = ""
    labels: Labels
    scrape_interval: Duration | None = None
    collection_interval: Duration | None = None
    rename: dict[MetricName, MetricName] = Field(default_factory=dict)
    port: int | None = Field(default=None, ge=1, le=65535)
    scheme: Annotated[str, one_of("scheme", ("http", "https"))] = ""
    metrics_path: str = ""
    samples: int | None = Field(default=None, ge=1)

    version: Annotated[str, AfterValidator(_version)] = ""
    fields: str = ""
    workload: Annotated[str, one_of("workload", ("none", "kubernetes", "slurm"))] = ""
    generation: Annotated[str, one_of("GPU generation", GENERATIONS), BeforeValidator(_generation)] = ""
    mig: Annotated[tuple[Name, ...], OneOrMany, Field(max_length=7)] = ()
    collectors: Annotated[tuple[Name, ...], OneOrMany] = ()
    without: Annotated[tuple[Name, ...], OneOrMany] = ()
    dialect: Annotated[str, one_of("dialect", DIALECTS)] = ""
    metric: MetricName = "model_eval_score"
    pushed_job: Name = "model-evals"

    capture: str = ""
    captured_on: str = ""
    per: Annotated[str, one_of("scope", ("node", "cluster"))] = "node"
    series: tuple[Shown, ...] = ()


def refuse_misfit(name: str, exporter: Exporter) -> None:
    if name not in PROFILES and not exporter.capture:
        hint = did_you_mean(name, PROFILES) or "; describe an exporter of your own with a 'capture'"
        raise Misfit(f"unknown exporter '{name}'{hint}", "exporters", name)
    own = _CAPTURE_KEYS if exporter.capture else PROFILES[name]
    if misplaced := sorted(exporter.model_fields_set & (_CAPTURE_KEYS.union(*PROFILES.values()) - own)):
        raise Misfit(f"the {name} exporter has no '{misplaced[0]}' setting", "exporters", name, misplaced[0])
    if name == "slurm" and not (exporter.dialect or exporter.capture):
        cause = "Slurm's exporters share no metric names, so give its 'dialect': vpenso, slinky or native"
        raise Misfit(cause, "exporters", name)
    if name == "slurm" and exporter.version:
        if exporter.dialect != "native":
            raise Misfit("only Slurm's 'native' metrics depend on its 'version'", "exporters", name, "version")
        if numbers(exporter.version) < (25, 11):
            raise Misfit("Slurm serves metrics of its own only from 25.11", "exporters", name, "version")
