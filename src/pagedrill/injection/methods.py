"""The ways of injecting a fault, by name: each is built from a site's settings, and undone from the journal."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pagedrill.clients.http import Client
from pagedrill.injection import container, dcgmi, gpu_operator, own_commands, pushgateway
from pagedrill.injection.method import Method, Undo
from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.config.exporter_settings import Exporter
from pagedrill.model.config.method_settings import MethodSettings
from pagedrill.model.errors import Unreproducible

log = logging.getLogger(__name__)

_METHODS: dict[str, type[Method[Any]]] = {
    "command": own_commands.CommandMethod,
    "dcgmi": dcgmi.DcgmiMethod,
    "docker": container.DockerMethod,
    "gpu_operator": gpu_operator.GpuOperatorMethod,
    "pushgateway": pushgateway.PushgatewayMethod,
}


def build_method(settings: MethodSettings, folder: Path, exporters: Mapping[str, Exporter]) -> Method[Any]:
    """`folder` is that of the site file."""
    return _METHODS[settings.method](settings, folder, exporters)


def _request(arguments: Mapping[str, Any]) -> None:
    # A dump holds "" and None for what was not set. The journal does the retrying.
    endpoint = Endpoint.model_validate({key: value for key, value in arguments["endpoint"].items() if value})
    folder, headers = Path(arguments["folder"]), arguments.get("headers")
    client = Client(arguments["service"], endpoint, folder, headers=headers, attempts=1)
    client.request(arguments["method"], arguments["path"], arguments.get("allow", ()), json=arguments.get("json"))


_UNDOS: dict[str, Callable[[Mapping[str, Any]], None]] = {
    "http": _request,
    "command": own_commands.undo,
    "dcgmi": dcgmi.undo,
    "docker": container.undo,
    "gpu_operator": gpu_operator.undo,
}


def run_undo(undo: Undo) -> None:
    """Take a fault out, knowing only what its journal entry says."""
    if undo.kind not in _UNDOS:
        raise Unreproducible(f"this version of pagedrill knows no undo of the kind '{undo.kind}'.")
    log.info("Undoing: %s", undo.summary)
    _UNDOS[undo.kind](undo.arguments)
