"""From a site's settings to a way of injecting faults."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pagedrill.injection.container import DockerMethod
from pagedrill.injection.dcgmi import DcgmiMethod
from pagedrill.injection.gpu_operator import GpuOperatorMethod
from pagedrill.injection.method import Method
from pagedrill.injection.own_commands import CommandMethod
from pagedrill.injection.pushgateway import PushgatewayMethod
from pagedrill.model.config.exporter_settings import Exporter
from pagedrill.model.config.method_settings import MethodSettings

_METHODS: dict[str, type[Method[Any]]] = {
    "command": CommandMethod,
    "dcgmi": DcgmiMethod,
    "docker": DockerMethod,
    "gpu_operator": GpuOperatorMethod,
    "pushgateway": PushgatewayMethod,
}


def build_method(settings: MethodSettings, folder: Path, exporters: Mapping[str, Exporter]) -> Method[Any]:
    """`folder` is that of the site file."""
    return _METHODS[settings.method](settings, folder, exporters)
