"""The command options that name a running server. They are the keys of `staging.prometheus`."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from pagedrill.model.config.staging_settings import FLAVOURS, Tenanted
from pagedrill.model.errors import DrillError

_KEYS = {
    "token_env": ("VARIABLE", "The variable that holds {}'s token, or the user's password."),
    "username": ("NAME", "The user for basic authentication at {}."),
    "ca_file": ("FILE", "The authority that signed {}'s certificate."),
    "cert_file": ("FILE", "A client certificate for {}."),
    "key_file": ("FILE", "The key of the client certificate for {}."),
    "flavour": ("NAME", f"What serves as {{}}: {', '.join(FLAVOURS)}."),
    "tenant": ("NAME", "The tenant at {}. It needs the flavour."),
    "timeout": ("DURATION", "How long to wait for each answer of {}. Default: 10s."),
}


@dataclass(frozen=True)
class ServerOptions:
    """The options for one server: that of its address, and the `prefix` of the others."""

    title: str
    address: str
    about: str
    prefix: str = ""

    def parameters(self) -> list[inspect.Parameter]:
        options = {self.address: ("URL", self.about)} | {self.prefix + key: texts for key, texts in _KEYS.items()}
        return [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default="",
                annotation=Annotated[str, typer.Option(_flag(name), metavar=metavar, help=text.format(self.title))],
            )
            for name, (metavar, text) in options.items()
        ]

    def endpoint(self, given: Mapping[str, str]) -> Tenanted | None:
        """No message repeats a value, which may be a secret that was given in place of its variable."""
        names = {"url": self.address} | {key: self.prefix + key for key in _KEYS}
        values = {key: given[name] for key, name in names.items() if given[name]}
        if values and "url" not in values:
            raise DrillError(f"{_flag(names[next(iter(values))])} needs {_flag(self.address)}")
        try:
            return Tenanted.model_validate(values) if values else None
        except ValidationError as invalid:
            error = invalid.errors()[0]
            cause = error.get("ctx", {}).get("error") or error["msg"]
            key = str(next(iter(error["loc"] or getattr(cause, "below", ())), "url"))
            raise DrillError(f"{_flag(names.get(key, self.address))}: {cause}") from None


PROMETHEUS = ServerOptions("Prometheus", "from_prometheus", "A running Prometheus to read. Nothing on it is changed.")
ALERTMANAGER = ServerOptions(
    "Alertmanager", "alertmanager_url", "Its Alertmanager. It gets none of Prometheus's credentials.", "alertmanager_"
)


def with_server_options(*servers: ServerOptions) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turn a command's `**options` into the options of these servers."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_options(**arguments: Any) -> None:
            command(**arguments)

        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        parameters = own + [each for server in servers for each in server.parameters()]
        vars(with_options)["__signature__"] = inspect.Signature(parameters)
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def servers_in(options: Mapping[str, str]) -> tuple[Tenanted, Tenanted | None] | None:
    prometheus, alertmanager = PROMETHEUS.endpoint(options), ALERTMANAGER.endpoint(options)
    if alertmanager and not prometheus:
        raise DrillError(f"{_flag(ALERTMANAGER.address)} needs {_flag(PROMETHEUS.address)}")
    return (prometheus, alertmanager) if prometheus else None


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
