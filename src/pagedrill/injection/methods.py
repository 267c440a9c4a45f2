"""From a site's settings to a way of injecting faults."""

from collections.abc import Mapping
from pathlib import Path

from pagedrill.injection.method import Method
from pagedrill.model.exporter import Exporter
from pagedrill.model.method_settings import MethodSettings


def build_method(settings: MethodSettings, folder: Path, exporters: Mapping[str, Exporter]) -> Method:
    """Contacts nothing and reads no secret. `folder` is that of the site file."""
    raise ValueError(f"'{settings.method}' is not built here")
