"""The harness's side of the canary's control endpoint."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from pagedrill.canary.control_protocol import Status, order_as_json
from pagedrill.clients.http import Client
from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.errors import Unavailable
from pagedrill.model.faults.fault import Effect


class CanaryClient:
    """A client that reads the canary's status and has it show faults."""

    def __init__(self, endpoint: Endpoint, folder: Path) -> None:
        self.endpoint = endpoint
        self.folder = folder
        self._client = Client("The canary", endpoint, folder)

    def status(self) -> Status:
        try:
            return Status.model_validate(self._client.json("GET", "/status"))
        except ValidationError:
            raise Unavailable("What answers at the canary's address is not a canary.") from None

    def show(self, name: str, effects: Sequence[Effect], lasts: float, prompt_label: str) -> None:
        self._client.request("PUT", f"/faults/{name}", data=order_as_json(effects, lasts, prompt_label))
