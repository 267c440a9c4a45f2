"""The fields of dcgm-exporter whose labels change with what they show. None is a gauge that simply rises."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from pagedrill.model.config.versions import Version
from pagedrill.model.faults.fleet import Component
from pagedrill.model.faults.fleet_state import Flags, FleetState, Floats
from pagedrill.simulation.exporters.series import Sampler

Variants = Iterable[tuple[dict[str, str], Sampler]]

_CODE_IN_LABELS = (3, 4, 2)
_BLANK_WHEN_HEALTHY = (4, 7, 0)  # the first exporter built on DCGM 4.4.2
_WATCHES_ALL = (4, 8, 2)
_COUNT_WINDOW = 300
_WINDOW_LABEL = {"window_size_in_ms": str(_COUNT_WINDOW * 1000)}

# The exporter's own `err_msg` values.
_MESSAGES = {
    0: "No Error",
    13: "Graphics Engine Exception",
    31: "GPU memory page fault",
    43: "GPU stopped processing",
    45: "Preemptive cleanup, due to previous errors -- Most likely to see when running multiple cuda",
    48: "Double Bit ECC Error",
    54: "Auxiliary power is not connected to the GPU board",
    62: "Internal micro-controller halt",
    63: "ECC page retirement or row remapping recording event",
    64: "ECC page retirement or row remapper recording failure",
    68: "NVDEC0 Exception",
    74: "NVLINK Error",
    79: "GPU has fallen off the bus",
    92: "High single-bit ECC error rate",
    94: "Contained ECC error",
    95: "Uncontained ECC error",
    109: "Context Switch Timeout Error",
    119: "GSP RPC Timeout",
    120: "GSP Error",
    121: "C2C Link Error",
    140: "Unrecovered ECC Error",
    143: "GPU Initialization Failure",
    144: "NVLINK: Saw Error",
    145: "NVLINK: RLW Error",
    149: "NVLINK: NETIR Error",
    154: "GPU Recovery Action Changed",
}

_WATCHES = ("PCIE", "NVLINK", "PMU", "MCU", "MEM", "SM", "INFOROM", "THERMAL", "POWER", "DRIVER")
_WARNINGS = {
    **dict.fromkeys((31, 32, 43, 63, 64), ("MEM", 10)),
    **dict.fromkeys((38, 39, 42), ("PCIE", 10)),
    **dict.fromkeys((54, 56, 57, 58, 78), ("POWER", 10)),
    **dict.fromkeys((60, 61, 62), ("THERMAL", 10)),
    **dict.fromkeys((67, 73, 121, 137), ("NVLINK", 10)),
    93: ("INFOROM", 10),
}
_FAILURES = dict.fromkeys((48, 74, 79, 94, 95, 119, 120, 140), ("ALL", 20))
# From each version on, the health watch that a code trips and its status: 10 warns and 20 fails. These are the
# exporters built on DCGM 4.6, 4.4.2, 4.4.1 and anything older.
_INCIDENTS: dict[Version, dict[int, tuple[str, int]]] = {
    (4, 8, 3): _WARNINGS | _FAILURES | {94: ("ALL", 10), 64: ("MEM", 20)},
    (4, 7, 0): _WARNINGS | _FAILURES,
    (4, 5, 2): _WARNINGS | _FAILURES | dict.fromkeys((48, 94, 95, 140), ("MEM", 20)) | {74: ("NVLINK", 20)},
    (): {95: ("MEM", 20)},
}
_INCIDENT_NAMES = {
    63: "DCGM_FR_PENDING_PAGE_RETIREMENTS",
    64: "DCGM_FR_ROW_REMAP_FAILURE",
    79: "DCGM_FR_FALLEN_OFF_BUS",
    95: "DCGM_FR_UNCONTAINED_ERROR",
}
# What a watch notices without an XID: the quantity, the watch, its status and the incident's name. The
# exporter keeps the names that DCGM has deprecated. A single NVLink replay fails its watch, and the POWER watch
# follows the software power cap and not the brake.
_WATCHED_STATES = (
    ("pcie_replays", "PCIE", 10, "DCGM_FR_PCI_REPLAY_RATE"),
    ("nvlink_errors", "NVLINK", 20, "DCGM_FR_NVLINK_ERROR_CRITICAL"),
    ("thermal_throttling", "THERMAL", 10, "DCGM_FR_CLOCK_THROTTLE_THERMAL"),
    ("power_capped", "POWER", 10, "DCGM_FR_CLOCK_THROTTLE_POWER"),
    ("remap_failed", "MEM", 20, "DCGM_FR_ROW_REMAP_FAILURE"),
)
_CLOCK_EVENTS = {
    1: "gpu_idle",
    4: "power_cap",
    8: "hw_slowdown",
    32: "sw_thermal",
    64: "hw_thermal",
    128: "hw_power_brake",
}
_POLL = 30

# All that these fields are made from.
QUANTITIES = ("xid", "clock_event_mask", "double_bit_errors", *(quantity for quantity, *_ in _WATCHED_STATES))


def _codes(gpu: Component, state: FleetState) -> list[int]:
    return sorted({event.value for event, _ in state.events(gpu, "xid")})


def _count(gpu: Component, state: FleetState, times: Floats, code: int | None, window: float) -> Floats:
    count = np.zeros(len(times))
    for event, wiped in state.events(gpu, "xid"):
        if code in (None, event.value):
            count += (times >= event.at) & (times < min(event.at + window, wiped))
    return count


def _last_code(gpu: Component, state: FleetState, version: Version) -> Variants:
    """The code sticks. It is in the labels too, so a new code is a new series that starts at its value."""

    def sample(code: int | None, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        latest = state.read(gpu, "xid", times)
        return latest, np.ones(len(times), dtype=bool) if code is None else latest == code

    if version < _CODE_IN_LABELS:
        return [({}, partial(sample, None))]
    healthy = [] if version >= _BLANK_WHEN_HEALTHY else [0]
    return [
        ({"err_code": str(code), "err_msg": _MESSAGES.get(code, "Unknown Error")}, partial(sample, code))
        for code in healthy + _codes(gpu, state)
    ]


def _recent_count(gpu: Component, state: FleetState, version: Version) -> Variants:
    """A series for each recent code replaces the healthy one."""

    def sample(code: int | None, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        count = _count(gpu, state, times, code, _COUNT_WINDOW)
        return count, count == 0 if code is None else count > 0

    recent = [({**_WINDOW_LABEL, "xid": str(code)}, partial(sample, code)) for code in _codes(gpu, state)]
    return [(_WINDOW_LABEL, partial(sample, None)), *recent]


def _total(gpu: Component, state: FleetState, version: Version) -> Variants:
    """A true counter, but born at 1."""

    def sample(code: int, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        count = _count(gpu, state, times, code, np.inf)
        return count, count > 0

    return [({"xid": str(code)}, partial(sample, code)) for code in _codes(gpu, state)]


def _clock_events(gpu: Component, state: FleetState, version: Version) -> Variants:
    """The polls of the last five minutes that saw each reason, in a series that replaces the healthy one."""

    def sample(bit: int, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        masks = [state.read(gpu, "clock_event_mask", times - ago).astype(int) for ago in range(0, _COUNT_WINDOW, _POLL)]
        count: Floats = np.array([mask & (bit or -1) != 0 for mask in masks], dtype=np.float64).sum(axis=0)
        return count, count > 0 if bit else count == 0

    reasons = [({**_WINDOW_LABEL, "clock_event": name}, partial(sample, bit)) for bit, name in _CLOCK_EVENTS.items()]
    return [(_WINDOW_LABEL, partial(sample, 0)), *reasons]


def _incidents(gpu: Component, state: FleetState, version: Version, watch: str, times: Floats) -> dict[str, Floats]:
    """The status that each named incident gives a watch. One from an XID lasts until DCGM restarts."""
    statuses = {
        name: status * (state.read(gpu, quantity, times) > 0.0)
        for quantity, own_watch, status, name in _WATCHED_STATES
        if own_watch == watch
    }
    if watch == "MEM":
        statuses["DCGM_FR_VOLATILE_DBE_DETECTED"] = 20 * (state.total(gpu, "double_bit_errors", times) > 0.0)
    incidents = next(table for since, table in _INCIDENTS.items() if version >= since)
    for code in _codes(gpu, state):
        own_watch, status = incidents.get(code, ("", 0))
        if own_watch == watch:
            name, raised = _INCIDENT_NAMES.get(code, "DCGM_FR_XID_ERROR"), _count(gpu, state, times, code, np.inf) > 0
            statuses[name] = np.maximum(statuses.get(name, 0), status * raised)
    return {name: np.asarray(status, dtype=np.float64) for name, status in statuses.items()}


def _health(gpu: Component, state: FleetState, version: Version) -> Variants:
    """Each watch has one series, labelled with its worst incident."""

    def sample(watch: str, name: str, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        statuses = {"DCGM_FR_OK": np.zeros(len(times)), **_incidents(gpu, state, version, watch, times)}
        table = np.array(list(statuses.values()))
        return table.max(axis=0), np.array(list(statuses))[table.argmax(axis=0)] == name

    return [
        ({"health_watch": watch, "health_error_code": name}, partial(sample, watch, name))
        for watch in ((*_WATCHES, "ALL") if version >= _WATCHES_ALL else _WATCHES)
        for name in ("DCGM_FR_OK", *_incidents(gpu, state, version, watch, np.zeros(0)))
    ]


VIEWS: dict[str, Callable[[Component, FleetState, Version], Variants]] = {
    "last_code": _last_code,
    "recent_count": _recent_count,
    "total": _total,
    "clock_events": _clock_events,
    "health": _health,
}
