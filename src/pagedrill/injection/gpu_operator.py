"""Take dcgm-exporter off one node, by the label that the GPU Operator's DaemonSet selects."""

import json
import re
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pagedrill.injection.kubectl import Kubectl
from pagedrill.injection.method import Method, PreparedFault, Undo, only_stops, relocated
from pagedrill.model.config.method_settings import GpuOperatorSettings, KubernetesAccess
from pagedrill.model.errors import CannotInject, NotSteady, Unreproducible
from pagedrill.model.faults.fault import Fault
from pagedrill.model.faults.fleet import Component

# Any other label, such as gpu.deploy.operands, would take the driver or the device plugin off the node too.
_EXPORTERS_LABEL = re.compile(r"nvidia\.com/gpu\.deploy\.dcgm-exporter[\w-]*")
_ON, _OFF = "true", "false"
_CHECK_EVERY = 20
# The API server may carry out a request whose sender has died.
SETTLING_TIME = 1.0


class GpuOperatorMethod(Method[GpuOperatorSettings]):
    """Makes dcgm-exporter's pod leave a node, by changing one label of the node."""

    def _shown(self, fault: Fault, subject: Component) -> Fault:
        if not only_stops(fault, "dcgm", "discovered"):
            raise CannotInject("The gpu_operator method only takes the dcgm exporter out of discovery.")
        return relocated(fault, self.node)

    def arm(self, fault: Fault, lasts: float) -> PreparedFault:
        kubectl = Kubectl(self._settings, self._folder)
        key, selector = self._read_daemonset(kubectl)
        label = _Label(kubectl, self._name_in_the_cluster(kubectl), key, secrets.token_hex(8))
        if (value := label.read()) != _ON:
            raise NotSteady(f"The label {key} of {self.node} is '{value}', not '{_ON}'.")
        if not kubectl.pods(selector, [label.node]):
            raise NotSteady(f"The DaemonSet {self._settings.daemonset} has no pod on {self.node}.")
        label.change(_ON, _OFF, "--dry-run=server")
        checked = 0.0

        def sustain(elapsed: float) -> None:
            nonlocal checked
            if elapsed - checked >= _CHECK_EVERY:
                checked = elapsed
                if label.read() != _OFF or kubectl.pods(selector, [label.node]):
                    raise Unreproducible(f"The exporter's pod did not stay off {self.node}.")

        access = self._settings.model_dump(include=set(KubernetesAccess.model_fields))
        arguments = {"access": access, "folder": str(self._folder), "node": label.node, "label": key, "tag": label.tag}
        return PreparedFault(
            Undo("gpu_operator", f"set the label {key} of {self.node} back to {_ON}", {**arguments, "value": _ON}),
            lambda: label.change(_ON, _OFF),
            sustain,
            assumptions=("The exporter's pod takes a few seconds to stop, and they count towards the deadline.",),
        )

    def _read_daemonset(self, kubectl: Kubectl) -> tuple[str, str]:
        """The node label that it needs, and the selector of its pods."""
        name = self._settings.daemonset
        if not (daemonset := kubectl.find("daemonset", name)):
            raise Unreproducible(f"There is no DaemonSet {name} in the namespace {self._settings.namespace}.")
        template = daemonset["spec"]["template"]
        needs = template["spec"].get("nodeSelector", {})
        keys = [key for key, value in needs.items() if _EXPORTERS_LABEL.fullmatch(key) and value == _ON]
        if not keys:
            raise Unreproducible(f"The DaemonSet {name} does not select nodes by the GPU Operator's label for it.")
        pod_labels = daemonset["spec"]["selector"].get("matchLabels") or template["metadata"]["labels"]
        return keys[0], ",".join(f"{key}={value}" for key, value in pod_labels.items())

    def _name_in_the_cluster(self, kubectl: Kubectl) -> str:
        for name in (self.node, *self.aliases):
            if kubectl.find("node", name):
                return name
        raise Unreproducible(f"The cluster has no node {self.node}.")


class _Label:
    def __init__(self, kubectl: Kubectl, node: str, key: str, tag: str) -> None:
        self.node, self.tag = node, tag
        self._kubectl, self._key = kubectl, key

    def read(self) -> str:
        if not (node := self._kubectl.find("node", self.node, stops=self.tag)):
            raise Unreproducible(f"The cluster has no node {self.node}.")
        return str(node["metadata"].get("labels", {}).get(self._key, ""))

    def change(self, old: str, new: str, *options: str) -> None:
        """Only from `old`, since the driver manager writes these labels too."""
        path = "/metadata/labels/" + self._key.replace("/", "~1")
        patch = json.dumps([{"op": "test", "path": path, "value": old}, {"op": "replace", "path": path, "value": new}])
        arguments = ("patch", "node", self.node, "--type=json", f"--patch={patch}", *options)
        self._kubectl.json(f"label the node {self.node}", *arguments, tag=self.tag)


def undo(arguments: Mapping[str, Any]) -> None:
    """Any value but the drill's own was written by someone else, and the operator itself restores a missing label."""
    kubectl = Kubectl(KubernetesAccess.model_validate(arguments["access"]), Path(arguments["folder"]))
    label = _Label(kubectl, arguments["node"], arguments["label"], arguments["tag"])
    for pause in (0, SETTLING_TIME):
        time.sleep(pause)
        if label.read() == _OFF:
            label.change(_OFF, arguments["value"])
            return
