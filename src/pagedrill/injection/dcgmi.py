"""Write fake readings into DCGM's cache on a real node. The GPU itself is not touched."""

import math
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pagedrill.injection.hostengine import FIELDS, HOLD, XID, Field, HostEngine
from pagedrill.injection.inventory import idle_gpu
from pagedrill.injection.method import Armed, Undo
from pagedrill.injection.relocation import keeping_the_repair, relocated, subject_of, unrepaired
from pagedrill.injection.transport import Transport
from pagedrill.model.errors import CannotInject, NotSteady, Unreproducible
from pagedrill.model.exporter import Exporter
from pagedrill.model.fault import Change, Effect, Event, Fault
from pagedrill.model.fleet import Component
from pagedrill.model.method_settings import DcgmiSettings
from pagedrill.model.quantities import healthy
from pagedrill.model.state import FleetState

_REFRESH_EVERY = 10
_FIRST_WITH_NVLINK_BER = [4, 1, 1]

_IN_THE_CACHE = (
    "dcgmi changed only DCGM's cache, on an idle GPU: a rule that reads the kernel log or nvidia-smi, or that needs "
    "load, cannot fire, and nor can one on an exporter with an engine of its own."
)
_XID_UNDO = "The undo injects XID 0. DCGM's health status and XID counts keep the code until nv-hostengine restarts."
_POLLED_UNDO = (
    f"The undo writes the earlier readings back, which hides the real ones for {HOLD} s and looks like a reset in a "
    "counter."
)


def _quantity(effect: Effect) -> str:
    return effect.name if isinstance(effect, Event) else effect.quantity


class DcgmiMethod:
    name = "dcgmi"

    def __init__(self, settings: DcgmiSettings, folder: Path, exporter: Exporter) -> None:
        self.node, self.aliases = settings.node, settings.aliases
        self._settings = settings
        self._transport = Transport(settings, folder)
        self._has_ber = not exporter.version or [*map(int, exporter.version.split("."))] >= _FIRST_WITH_NVLINK_BER

    def shown(self, fault: Fault) -> Fault:
        return keeping_the_repair(fault, self._shown)

    def _shown(self, fault: Fault) -> Fault:
        gpu = subject_of(fault, self.name)
        if gpu.kind != "gpu" or any(effect.component != gpu for effect in fault.effects):
            raise CannotInject("The dcgmi method only changes the readings of one GPU.")
        for effect in fault.effects:
            if _quantity(effect) not in FIELDS and not (isinstance(effect, Event) and effect.name == "xid"):
                raise CannotInject(f"The dcgmi method has no field that changes a GPU's '{_quantity(effect)}'.")
            if isinstance(effect, Change) and (effect.until < math.inf or not math.isfinite(effect.to)):
                raise CannotInject("The dcgmi method can neither time a reading to one sample nor blank it.")
        if all(isinstance(effect, Change) and effect.relative for effect in fault.effects):
            raise CannotInject("This fault shows only under load, and the dcgmi method needs an idle GPU.")
        effects = [effect for effect in fault.effects if self._has_ber or _quantity(effect) != "nvlink_ber"]
        if not effects:
            raise CannotInject("This version of dcgm-exporter has no field for NVLink's bit error rate.")
        return relocated(fault, self.node, effects, "" if self._settings.gpu is None else str(self._settings.gpu))

    def arm(self, fault: Fault, lasts: float) -> Armed:
        settings, transport, gpu = self._settings, self._transport, fault.subject
        assert gpu
        transport.refuse_other_host()
        facts = idle_gpu(transport, int(gpu.name), settings.python)
        place: dict[str, Any] = {"program": settings.dcgmi, "port": settings.port, "gpu": int(gpu.name)}
        engine = HostEngine(transport, **place, tag=secrets.token_hex(8))
        if engine.uuid() != facts["uuid"]:
            raise Unreproducible(f"DCGM and NVML do not agree on which is {gpu}, so it may not be the idle one.")
        playback = _Playback(engine, gpu, unrepaired(fault).effects)
        arguments = {
            "transport": transport.saved(),
            "engine": {**place, "tag": engine.tag},
            "xids": [event.value for event in playback.xids],
            "values": [[field, value] for field, value in playback.earlier.items()],
            "after_undo": list(settings.after_undo),
        }
        return Armed(
            Undo("dcgmi", f"overwrite the readings injected for {fault.summary}", arguments),
            lambda: playback.advance(0),
            playback.advance,
            facts,
            (_IN_THE_CACHE, *[_XID_UNDO] * bool(playback.xids), *[_POLLED_UNDO] * bool(playback.earlier)),
        )


class _Playback:
    """Writes what is due. Counters go on from their real values, and a relative change scales the real reading."""

    def __init__(self, engine: HostEngine, gpu: Component, effects: Sequence[Effect]) -> None:
        self._engine, self._gpu = engine, gpu
        self._polled = [effect for effect in effects if _quantity(effect) != "xid"]
        self.xids = sorted((e for e in effects if isinstance(e, Event) and e.name == "xid"), key=lambda e: e.at)
        self._fields = {field: _quantity(effect) for effect in self._polled for field in FIELDS[_quantity(effect)]}
        real = engine.read([XID, *(field.id for field in self._fields)])
        if code := real[XID]:
            raise NotSteady(f"{gpu} already reports XID {code:g}; see to it, then restart nv-hostengine.")
        self.earlier = {field.id: self._earlier(field, real[field.id]) for field in self._fields}
        readings = [
            Change(gpu, quantity, self.earlier[field.id] / field.scale, -math.inf)
            for field, quantity in self._fields.items()
            if not field.counts
        ]
        self._state, self._usual = FleetState(False, [*readings, *self._polled]), FleetState(False)
        self._raised = 0
        self._written: dict[int, float] = {}
        self._written_at = 0.0

    def _earlier(self, field: Field, reading: float | None) -> float:
        value = healthy("gpu", self._fields[field]).idle * field.scale if reading is None else reading
        return round(value) if field.whole else value

    def advance(self, elapsed: float) -> None:
        if self._written and elapsed - self._written_at >= HOLD:
            raise Unreproducible(f"The readings of {self._gpu} were not renewed in time, so the fault may have lapsed.")
        begun = {_quantity(effect) for effect in self._polled if effect.at <= elapsed}
        values = {field.id: self._value(field, elapsed) for field, name in self._fields.items() if name in begun}
        if values == self._written and elapsed - self._written_at < _REFRESH_EVERY:
            values = {}
        codes = [event.value for event in self.xids[self._raised :] if event.at <= elapsed]
        if values or codes:
            self._engine.write(values, codes, after_a_second=bool(codes and self._raised))
        self._raised += len(codes)
        if values:
            self._written, self._written_at = values, elapsed

    def _value(self, field: Field, elapsed: float) -> float:
        aspect = (self._gpu, self._fields[field], np.array([float(elapsed)]))
        if field.counts:
            added = float(self._state.total(*aspect)[0] - self._usual.total(*aspect)[0])
            return self.earlier[field.id] + math.floor(added * field.scale + 1e-9)
        value = float(self._state.read(*aspect)[0]) * field.scale
        return math.floor(value + 1e-9) if field.whole else value


def undo(arguments: Mapping[str, Any]) -> None:
    transport = Transport.restored(arguments["transport"])
    engine = HostEngine(transport, **arguments["engine"])
    transport.require("The undo", ["true"], stops=engine.tag)
    clears = bool(arguments["xids"])
    if clears:
        # Another code is a real one, which must stay. In any doubt, the drill's own is taken to be there.
        with suppress(Unreproducible):
            clears = engine.read([XID])[XID] in (None, *arguments["xids"])
    if clears or arguments["values"]:
        engine.write(dict(arguments["values"]), [0] * clears, after_a_second=True)
    if arguments["after_undo"]:
        transport.require("The after_undo command", arguments["after_undo"])
