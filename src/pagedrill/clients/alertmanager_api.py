"""A running Alertmanager: what it holds, and a way in for the customer's own alerts."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pagedrill.clients.http import Client
from pagedrill.clients.prometheus_api import tenant_headers
from pagedrill.model.config.staging_settings import Tenanted
from pagedrill.model.faults.fault import CustomerAlert


@dataclass(frozen=True)
class HeldAlert:
    """An alert in Alertmanager. `receivers` shows routing, not delivery, and `inhibited_by` holds fingerprints."""

    fingerprint: str
    labels: dict[str, str]
    annotations: dict[str, str]
    receivers: list[str]
    silenced_by: list[str]
    inhibited_by: list[str]
    muted_by: list[str]


class AlertmanagerApi:
    """A client of Alertmanager's API, version 2."""

    def __init__(self, endpoint: Tenanted, folder: Path) -> None:
        self.endpoint = endpoint
        self.folder = folder
        prefix = "/alertmanager" if endpoint.flavour == "mimir" and not urlsplit(endpoint.url).path else ""
        self.alerts_path = f"{prefix}/api/v2/alerts"
        self._client = Client("Alertmanager", endpoint, folder, headers=tenant_headers(endpoint), attempts=2)

    def alerts(self) -> list[HeldAlert]:
        with self._client.parsing():
            return [
                HeldAlert(
                    str(alert["fingerprint"]),
                    dict(alert["labels"]),
                    dict(alert.get("annotations") or {}),
                    [str(receiver["name"]) for receiver in alert["receivers"]],
                    *(list(alert["status"].get(key) or ()) for key in ("silencedBy", "inhibitedBy", "mutedBy")),
                )
                for alert in self._client.json("GET", self.alerts_path)
            ]

    def post(self, body: list[dict[str, Any]]) -> None:
        self._client.request("POST", self.alerts_path, json=body)

    def body(self, alerts: Sequence[CustomerAlert], starts_in: float, ends_in: float) -> list[dict[str, Any]]:
        """On its own clock, since it compares both times with that."""
        now = time.time() + self._client.skew
        starts, ends = (datetime.fromtimestamp(now + span, UTC).isoformat() for span in (starts_in, ends_in))
        return [
            {"labels": dict(alert.labels), "annotations": dict(alert.annotations), "startsAt": starts, "endsAt": ends}
            for alert in alerts
        ]
