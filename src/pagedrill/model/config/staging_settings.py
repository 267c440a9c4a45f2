"""What a site says about a running cluster: where to look, how to inject, and what may be touched."""

from fnmatch import fnmatchcase
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from pagedrill.model.config.endpoint import Endpoint, Url, Variable
from pagedrill.model.config.method_settings import CanarySettings, Host, MethodSettings
from pagedrill.model.config.schema import Duration, Misfit, Name, Names, OneOrMany, Schema, one_of, respelt
from pagedrill.model.config.source_settings import SourceSettings
from pagedrill.model.durations import MINUTE
from pagedrill.model.faults.catalogue import as_catalogued

CANARY_TOKEN = "PAGEDRILL_CANARY_TOKEN"
FLAVOURS = ("prometheus", "thanos", "mimir", "victoriametrics")


class CanarySite(Endpoint):
    """The `canary` section of a site. `url` is that of its control endpoint."""

    url: Url = "http://127.0.0.1:9750"
    token_env: Variable = CANARY_TOKEN
    nodes: Annotated[tuple[Host, ...], OneOrMany, Field(min_length=1, max_length=16)] = ("canary-1", "canary-2")

    @model_validator(mode="after")
    def _names_each_node_once(self) -> Self:
        if len({node.lower() for node in self.nodes}) < len(self.nodes):
            raise Misfit("a node is listed twice", "nodes")
        return self


class Tenanted(Endpoint):
    """A Prometheus or an Alertmanager, which may serve several tenants."""

    flavour: Annotated[str, one_of("flavour", FLAVOURS)] = "prometheus"
    tenant: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:|-]*$")] = ""

    @model_validator(mode="after")
    def _can_have_a_tenant(self) -> Self:
        if self.tenant and self.flavour == "prometheus":
            raise Misfit("each product names a tenant in its own way, so give the 'flavour' too", "tenant")
        return self


class Staging(Schema):
    """The `staging` section of a site."""

    allow_nodes: Annotated[tuple[Host, ...], OneOrMany, Field(min_length=1)]
    sources: Annotated[dict[Name, SourceSettings], Field(min_length=1)]
    prometheus: Tenanted | None = None
    alertmanager: Tenanted | None = None
    inject: dict[Name, Annotated[tuple[MethodSettings, ...], OneOrMany]] = Field(default={"*": (CanarySettings(),)})
    alert_names: dict[Name, Names] = Field(default_factory=dict)
    expect_nodes: int = Field(default=0, ge=0)
    settle: Duration = 15 * MINUTE
    poll: Duration = 5

    @classmethod
    def _tidied(cls, data: dict[str, Any]) -> dict[str, Any]:
        by_fault = {key: value for key in ("inject", "alert_names") if isinstance(value := data.get(key), dict)}
        return data | {key: respelt(value, [*map(as_catalogued, value)]) for key, value in by_fault.items()}

    def methods_for(self, fault: str) -> tuple[MethodSettings, ...]:
        """Its own entry wins, and then the first glob that takes it in."""
        globbed = (methods for pattern, methods in self.inject.items() if fnmatchcase(fault, pattern))
        return self.inject[fault] if fault in self.inject else next(globbed, ())

    @property
    def uses_canary(self) -> bool:
        return any(method.method == "canary" for methods in self.inject.values() for method in methods)

    @model_validator(mode="after")
    def _touches_only_allowed_nodes(self) -> Self:
        for pattern, methods in self.inject.items():
            for index, method in enumerate(methods):
                if method.node and method.node not in self.allow_nodes:
                    raise Misfit(f"'{method.node}' is not under 'allow_nodes'", "inject", pattern, index, "node")
        return self
