"""The command options that name a running server. They are the keys of `staging.prometheus`."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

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
    "timeout": ("DURATION", "How long to wait for each answer of {}. Default: {}."),
}


@dataclass(frozen=True)
class ServerOptions:
    """The options for one server: that of its address, and the `prefix` of the others."""

    title: str
    address: str
    about: str
    prefix: str = ""
    timeout: str = "10s"

    def parameters(self) -> list[inspect.Parameter]:
        options = {self.address: ("URL", self.about)} | {self.prefix + key: texts for key, texts in _KEYS.items()}
        return [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default="",
                annotation=Annotated[
                    str, typer.Option(_flag(name), metavar=metavar, help=text.format(self.title, self.timeout))
                ],
            )
            for name, (metavar, text) in options.items()
        ]

    def endpoint(self, given: Mapping[str, str], of_the_site: Tenanted | None = None) -> Tenanted | None:
        """The site's settings fill the gaps, but only for its own server: its token must reach no other.

        No message repeats a value, which may be a secret that was given in place of its variable.
        """
        names = {"url": self.address} | {key: self.prefix + key for key in _KEYS}
        typed = {key: given[name] for key, name in names.items() if given[name]}
        values = {key: str(Path(value).absolute()) if key.endswith("_file") else value for key, value in typed.items()}
        if of_the_site and _origin(values.get("url", of_the_site.url)) == _origin(of_the_site.url):
            stated = of_the_site.model_dump(exclude_unset=True, exclude_defaults=True)
            values = stated | ({"timeout": f"{of_the_site.timeout:f}s"} if "timeout" in stated else {}) | values
        if values and "url" not in values:
            raise DrillError(f"{_flag(names[next(iter(values))])} needs {_flag(self.address)}")
        try:
            return Tenanted.model_validate({"timeout": self.timeout} | values) if values else None
        except ValidationError as invalid:
            error = invalid.errors()[0]
            cause = error.get("ctx", {}).get("error") or error["msg"]
            key = str(next(iter(error["loc"] or getattr(cause, "below", ())), "url"))
            raise DrillError(f"{_flag(names.get(key, self.address))}: {cause}") from None


PROMETHEUS = ServerOptions("Prometheus", "from_prometheus", "A running Prometheus to read. Nothing on it is changed.")
ALERTMANAGER = ServerOptions(
    "Alertmanager", "alertmanager_url", "Its Alertmanager. It gets none of Prometheus's credentials.", "alertmanager_"
)
HISTORY = ServerOptions(
    "Prometheus",
    "from_prometheus",
    "The server with the history. Default: the site's staging.prometheus.",
    timeout="2m",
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


def _origin(url: str) -> tuple[str, ...]:
    try:
        return urlsplit(url.lower())[:2]
    except ValueError:
        return ()
