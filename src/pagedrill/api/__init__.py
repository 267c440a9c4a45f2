"""All that a fault injector or a check of your own needs. Names here keep working from one release to the next."""

from pagedrill.api.cluster import Cluster
from pagedrill.api.limits import Limit
from pagedrill.api.wordings import Circumstance, Injector, OwnCheck, check, circumstance, injector
from pagedrill.model.durations import HOUR, MINUTE
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.consequences import (
    job_dies,
    job_slows,
    job_stalls,
    job_stalls_then_dies,
    keeps_restarting,
    link_goes_down,
    node_goes_silent,
    node_powers_off,
)
from pagedrill.model.faults.declarations import GPU_WORDS, FaultKind, Threshold
from pagedrill.model.faults.fault import LONG_AGO, Change, CustomerAlert, Effect, Event, Fault, NotApplicable
from pagedrill.model.faults.fleet import Component
from pagedrill.model.faults.quantities import Scheduling
from pagedrill.model.run.history import History
from pagedrill.model.run.results import Code, Finding

__all__ = [
    "GPU_WORDS",
    "HOUR",
    "LONG_AGO",
    "MINUTE",
    "Change",
    "Circumstance",
    "Cluster",
    "Code",
    "Component",
    "CustomerAlert",
    "Effect",
    "Event",
    "Fault",
    "FaultKind",
    "Finding",
    "History",
    "Injector",
    "Limit",
    "NotApplicable",
    "OwnCheck",
    "Scheduling",
    "Threshold",
    "Unreproducible",
    "check",
    "circumstance",
    "injector",
    "job_dies",
    "job_slows",
    "job_stalls",
    "job_stalls_then_dies",
    "keeps_restarting",
    "link_goes_down",
    "node_goes_silent",
    "node_powers_off",
]
