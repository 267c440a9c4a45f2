"""What a rule's name says that it is for."""

import pytest

from pagedrill.model.faults.fault import Fault
from pagedrill.model.faults.fleet import Component
from pagedrill.simulation.exporters.topics import is_about_a_dead_exporter


@pytest.mark.parametrize(
    ("alert", "expected"),
    [
        ("ExporterDown", True),
        ("DCGMExporterDown", True),
        ("PrometheusTargetUnreachable", True),
        ("NodeExporterDown", False),
        ("TargetDownloadSlow", False),
        ("ScrapeDeadlineNear", False),
    ],
)
def test_a_name_is_about_a_dead_exporter_only_if_it_says_so_of_this_one_or_of_any(alert, expected):
    fault = Fault("exporter_killed", "", Component("exporter", "gpu-node-001", "dcgm"))

    assert is_about_a_dead_exporter(fault, alert) is expected
