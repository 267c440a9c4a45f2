"""What is being tested."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pagedrill.model.errors import did_you_mean
from pagedrill.model.schema import Channel, Duration, Edition, Labels, Misfit, Name, OneOrMany, Schema

MAX_NODES = 4096

# The settings that only one exporter has.
_OWN_KEYS = {"dcgm": {"version", "fields"}, "node": set(), "ufm": set(), "pushgateway": {"metric", "pushed_job"}}


def _exporter_version(text: str) -> str:
    """Image tags read `<dcgm>-<exporter>[-<base image>]`; the exporter's part decides the dialect."""
    found = re.fullmatch(r"v?(?:\d+\.\d+\.\d+-)?(\d+\.\d+\.\d+)(?:-[a-zA-Z][\w.]*)?", text)
    if not found:
        raise ValueError(f"'{text}' is not a version; write it as 4.8.2, or as the image tag 4.5.3-4.8.2")
    return found[1]


class Monitoring(Schema):
    rules: Annotated[tuple[Name, ...], OneOrMany]
    alertmanager: str = ""
    prometheus: str = ""
    templates: Annotated[tuple[Name, ...], OneOrMany] = ()


class Role(Schema):
    """What a notification from a receiver means to the people behind it."""

    desk: Name
    channel: Channel = Field("page", alias="as")
    via: str = ""
    destination: str = ""


def _roles(value: Any) -> Any:
    if isinstance(value, str):
        if value.lower() != "none":
            raise ValueError(f"write 'none', or a mapping such as {{desk: {value}, as: page}}")
        return []
    if value is None:
        raise ValueError("write 'none', or a mapping such as {desk: infrastructure, as: page}")
    return value if isinstance(value, list | tuple) else [value]


class FleetSize(Schema):
    nodes: int = Field(default=4, ge=1, le=MAX_NODES)
    gpus_per_node: int = Field(default=8, ge=1, le=16)


class Exporter(Schema):
    job: str = ""
    labels: Labels
    scrape_interval: Duration | None = None
    collection_interval: Duration | None = None
    version: Annotated[str, AfterValidator(_exporter_version)] = "4.8.2"
    fields: str = ""
    metric: Annotated[str, Field(pattern=r"^[a-zA-Z_:][a-zA-Z0-9_:]*$")] = "model_eval_score"
    pushed_job: Name = "model-evals"


class CustomerAlerts(Schema):
    labels: Labels


class Site(Schema):
    format: Edition
    name: str = ""
    contract: str = ""
    monitoring: Monitoring
    receivers: dict[str, Annotated[tuple[Role, ...], BeforeValidator(_roles)]] = Field(default_factory=dict)
    fleet: FleetSize = FleetSize()
    exporters: dict[str, Exporter]
    heartbeats: Annotated[tuple[Name, ...], OneOrMany] = ()
    customer_alerts: CustomerAlerts = CustomerAlerts.model_validate({})
    assumed: Annotated[tuple[Name, ...], OneOrMany] = ()

    @model_validator(mode="after")
    def _lists_known_exporters(self) -> Self:
        specific = set().union(*_OWN_KEYS.values())
        for name, exporter in self.exporters.items():
            if name not in _OWN_KEYS:
                raise Misfit(f"unknown exporter '{name}'{did_you_mean(name, _OWN_KEYS)}", "exporters", name)
            if misplaced := sorted(exporter.model_fields_set & (specific - _OWN_KEYS[name])):
                raise Misfit(f"the {name} exporter has no '{misplaced[0]}' setting", "exporters", name, misplaced[0])
        return self
