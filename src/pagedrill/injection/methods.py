"""From a site's settings to a way of injecting faults."""

from collections.abc import Mapping
from pathlib import Path

from pagedrill.injection.container import DockerMethod
from pagedrill.injection.dcgmi import DcgmiMethod
from pagedrill.injection.gpu_operator import GpuOperatorMethod
from pagedrill.injection.method import Method
from pagedrill.injection.own_commands import CommandMethod
from pagedrill.injection.pushgateway import PushgatewayMethod
from pagedrill.model.config.exporter_settings import Exporter
from pagedrill.model.config.method_settings import (
    CommandSettings,
    DcgmiSettings,
    DockerSettings,
    GpuOperatorSettings,
    MethodSettings,
    PushgatewaySettings,
)


def build_method(settings: MethodSettings, folder: Path, exporters: Mapping[str, Exporter]) -> Method:
    """Contacts nothing and reads no secret. `folder` is that of the site file."""
    folder = folder.absolute()
    unlisted = Exporter.model_validate({})
    match settings:
        case CommandSettings():
            return CommandMethod(settings, folder)
        case DcgmiSettings():
            return DcgmiMethod(settings, folder, exporters.get("dcgm", unlisted))
        case DockerSettings():
            return DockerMethod(settings, folder)
        case GpuOperatorSettings():
            return GpuOperatorMethod(settings, folder)
        case PushgatewaySettings():
            return PushgatewayMethod(settings, folder, exporters.get("pushgateway", unlisted))
    raise ValueError(f"'{settings.method}' is not built here")
