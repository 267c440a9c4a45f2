"""Kill or pause the container of an exporter."""

import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from pagedrill.injection.docker_engine import container_named, engine
from pagedrill.injection.interruptions import uninterrupted
from pagedrill.injection.method import Method, PreparedFault, Undo, only_stops, relocated
from pagedrill.model.config.method_settings import DockerSettings
from pagedrill.model.errors import CannotInject, NotSteady, Unreproducible
from pagedrill.model.faults.fault import Fault
from pagedrill.model.faults.fleet import Component

# The engine carries out a request whose sender has died, and reports a death a moment after it.
SETTLING_TIME = 1.0


class DockerMethod(Method[DockerSettings]):
    """Stops an exporter by killing or pausing its container."""

    @property
    def _title(self) -> str:
        return f"container {self._settings.container} on {self.node}"

    def _shown(self, fault: Fault, subject: Component) -> Fault:
        if not only_stops(fault, self._settings.exporter, "running"):
            raise CannotInject(f"The docker method only stops the {self._settings.exporter} exporter.")
        return relocated(fault, self.node)

    def arm(self, fault: Fault, lasts: float) -> PreparedFault:
        kills = self._settings.action == "kill"
        with self._engine() as client:
            container = self._running(client)
        if kills and container["HostConfig"]["AutoRemove"]:
            raise Unreproducible(f"The {self._title} is removed when it dies, so use 'action: pause'.")
        arguments = {"settings": self._settings.model_dump(mode="json"), "folder": str(self._folder)}
        restore = Undo("docker", f"{'start' if kills else 'unpause'} the {self._title}", arguments)
        paused = "The exporter was paused, not killed, so its scrapes time out instead of being refused."
        return PreparedFault(restore, self._inject, self._sustain, assumptions=() if kills else (paused,))

    def _inject(self) -> None:
        with self._engine() as client, uninterrupted():
            stop = client.kill if self._settings.action == "kill" else client.pause
            stop(self._running(client)["Id"])

    def _sustain(self, elapsed: float) -> None:
        """An exporter that something else has brought back is owed no page."""
        with self._engine() as client:
            if elapsed >= SETTLING_TIME and self._status(client) == "running":
                raise Unreproducible(f"Something started the {self._title} again, so the fault did not last.")

    def restore(self) -> None:
        with self._engine() as client:
            if self._status(client) == "running":
                time.sleep(SETTLING_TIME)
            if (status := self._status(client)) == "running":
                return
            resume = client.unpause if status == "paused" else client.start
            resume(self._settings.container)
            time.sleep(SETTLING_TIME)
            if (status := self._status(client)) != "running":
                raise Unreproducible(f"The {self._title} did not stay up: it is {status}.")

    def _engine(self) -> AbstractContextManager[Any]:
        return engine(self._settings, self._folder, (self.node, *self.aliases))

    def _status(self, client: Any) -> str:
        return str(container_named(client, self._settings.container)["State"]["Status"])

    def _running(self, client: Any) -> Any:
        container = container_named(client, self._settings.container)
        if (status := container["State"]["Status"]) != "running":
            raise NotSteady(f"The {self._title} is {status}, not running.")
        return container


def undo(arguments: Mapping[str, Any]) -> None:
    DockerMethod(DockerSettings.model_validate(arguments["settings"]), Path(arguments["folder"]), {}).restore()
