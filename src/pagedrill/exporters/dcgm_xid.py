"""The four ways in which dcgm-exporter shows an XID. None is a gauge that simply rises."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from pagedrill.exporters.profile import Sampler
from pagedrill.model.fleet import Component
from pagedrill.model.state import Flags, FleetState, Floats

Version = tuple[int, ...]
Variants = Iterable[tuple[dict[str, str], Sampler]]

_CODE_IN_LABELS = (3, 4, 2)
_BLANK_WHEN_HEALTHY = (4, 7, 0)  # the first exporter built on DCGM 4.4.2
_WATCHES_ALL = (4, 8, 2)
_COUNT_WINDOW = 300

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
# The health watch that each code trips, and its status: 10 warns and 20 fails.
_INCIDENTS = {
    **dict.fromkeys((48, 74, 79, 95, 119, 120, 140), ("ALL", 20)),
    **dict.fromkeys((31, 43, 63), ("MEM", 10)),
    54: ("POWER", 10),
    62: ("THERMAL", 10),
    64: ("MEM", 20),
    94: ("ALL", 10),
    121: ("NVLINK", 10),
}
_INCIDENT_NAMES = {79: "DCGM_FR_FALLEN_OFF_BUS", 95: "DCGM_FR_UNCONTAINED_ERROR"}


def _codes(gpu: Component, state: FleetState) -> list[int]:
    return sorted({event.value for event in state.events(gpu, "xid")})


def _latest(gpu: Component, state: FleetState, times: Floats, among: list[int] | None = None) -> Floats:
    """The last code raised, which sticks until another comes."""
    latest = np.zeros(len(times))
    for event in state.events(gpu, "xid"):
        if among is None or event.value in among:
            latest[times >= event.at] = event.value
    return latest


def _count(gpu: Component, state: FleetState, times: Floats, code: int | None, window: float) -> Floats:
    count = np.zeros(len(times))
    for event in state.events(gpu, "xid"):
        if code in (None, event.value):
            count += (times >= event.at) & (times < event.at + window)
    return count


def _last_code(gpu: Component, state: FleetState, version: Version) -> Variants:
    """The code is in the labels too, so a new code is a new series that starts at its value."""

    def sample(code: int | None, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        latest = _latest(gpu, state, times)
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

    window = {"window_size_in_ms": str(_COUNT_WINDOW * 1000)}
    recent = [({**window, "xid": str(code)}, partial(sample, code)) for code in _codes(gpu, state)]
    return [(window, partial(sample, None)), *recent]


def _total(gpu: Component, state: FleetState, version: Version) -> Variants:
    """A true counter, but born at 1."""

    def sample(code: int, state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        count = _count(gpu, state, times, code, np.inf)
        return count, count > 0

    return [({"xid": str(code)}, partial(sample, code)) for code in _codes(gpu, state)]


def _health(gpu: Component, state: FleetState, version: Version) -> Iterator[tuple[dict[str, str], Sampler]]:
    def sample(watched: list[int], codes: list[int], state: FleetState, times: Floats) -> tuple[Floats, Flags]:
        latest = _latest(gpu, state, times, watched)
        status = np.array([_INCIDENTS.get(int(code), ("", 0))[1] for code in latest], dtype=np.float64)
        return status, np.isin(latest, codes)

    for watch in (*_WATCHES, "ALL") if version >= _WATCHES_ALL else _WATCHES:
        watched = [code for code in _codes(gpu, state) if _INCIDENTS.get(code, ("", 0))[0] == watch]
        codes_by_name = {"DCGM_FR_OK": [0]}
        for code in watched:
            codes_by_name.setdefault(_INCIDENT_NAMES.get(code, "DCGM_FR_XID_ERROR"), []).append(code)
        for name, codes in codes_by_name.items():
            yield {"health_watch": watch, "health_error_code": name}, partial(sample, watched, codes)


VIEWS: dict[str, Callable[[Component, FleetState, Version], Variants]] = {
    "last_code": _last_code,
    "recent_count": _recent_count,
    "total": _total,
    "health": _health,
}
