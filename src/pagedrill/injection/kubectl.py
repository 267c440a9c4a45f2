"""One cluster, through kubectl, which knows every way of logging in that a kubeconfig can describe."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pagedrill.injection.command_runner import NOT_INSTALLED, CommandRunner
from pagedrill.injection.site_checks import site_file
from pagedrill.model.config.method_settings import KubernetesAccess
from pagedrill.model.errors import Unavailable, Unreproducible

_TIMEOUT = 30


class Kubectl:
    """Runs kubectl with only the kubeconfig, context and namespace that the site names."""

    def __init__(self, access: KubernetesAccess, folder: Path) -> None:
        self._runner = CommandRunner("this machine", folder)
        self.command = [
            "kubectl",
            f"--kubeconfig={site_file(folder, access.kubeconfig)}",
            f"--context={access.context}",
            f"--namespace={access.namespace}",
        ]

    def json(self, purpose: str, *arguments: str, tag: str = "", stops: str = "") -> Any:
        """None if it prints nothing."""
        command = [*self.command, *arguments, "--output=json"]
        finished = self._runner.run("kubectl", command, _TIMEOUT, read=True, tag=tag, stops=stops)
        if finished.status == NOT_INSTALLED:
            raise Unreproducible("kubectl is not on PATH.")
        if finished.status:
            advice = "check the kubeconfig, the context and what its user may do"
            raise Unavailable(f"kubectl could not {purpose} (exit status {finished.status}); {advice}.")
        try:
            return json.loads(finished.output.strip() or "null")
        except ValueError:
            raise Unavailable(f"kubectl printed no JSON when asked to {purpose}.") from None

    def find(self, kind: str, name: str, stops: str = "") -> Any:
        return self.json(f"read the {kind} {name}", "get", kind, name, "--ignore-not-found", stops=stops)

    def pods(self, selector: str, node_names: Sequence[str]) -> list[Any]:
        """Those on the node that are not being deleted."""
        for name in node_names:
            choice = (f"--selector={selector}", f"--field-selector=spec.nodeName={name}")
            pods = self.json("list pods", "get", "pods", *choice)["items"]
            if staying := [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]:
                return staying
        return []
