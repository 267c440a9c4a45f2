"""Take a fault out, knowing only what its journal entry says."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pagedrill.clients.http import Client
from pagedrill.injection import container, dcgmi, gpu_operator
from pagedrill.injection import own_commands as command
from pagedrill.injection.method import Undo
from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.errors import Unreproducible


def _request(arguments: Mapping[str, Any]) -> None:
    # A dump holds "" and None for what was not set. The journal does the retrying.
    endpoint = Endpoint.model_validate({key: value for key, value in arguments["endpoint"].items() if value})
    client = Client(
        arguments["service"], endpoint, Path(arguments["folder"]), headers=arguments.get("headers"), attempts=1
    )
    client.request(arguments["method"], arguments["path"], arguments.get("allow", ()), json=arguments.get("json"))


_KINDS: dict[str, Callable[[Mapping[str, Any]], None]] = {
    "http": _request,
    "command": command.undo,
    "dcgmi": dcgmi.undo,
    "docker": container.undo,
    "gpu_operator": gpu_operator.undo,
}


def run_undo(undo: Undo) -> None:
    if undo.kind not in _KINDS:
        raise Unreproducible(f"this version of pagedrill knows no undo of the kind '{undo.kind}'.")
    _KINDS[undo.kind](undo.arguments)
