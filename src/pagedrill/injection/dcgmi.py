"""Write fake readings into DCGM's cache on a real node. The GPU itself is not touched."""

import math
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from pagedrill.injection.hostengine import CLOCK_EVENTS, FIELDS, HOLD, XID, Field, HostEngine, idle_gpu
from pagedrill.injection.method import Method, PreparedFault, Undo, relocated, unrepaired
from pagedrill.injection.transport import Transport
from pagedrill.model.config.method_settings import DcgmiSettings
from pagedrill.model.config.versions import numbers
from pagedrill.model.errors import CannotInject, NotSteady, Unreproducible
from pagedrill.model.faults.fault import Change, Effect, Event, Fault
from pagedrill.model.faults.fleet import Component
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.faults.quantities import healthy

Fields = Mapping[str, Sequence[Field]]
_REFRESH_EVERY = 10
# dcgm-exporter's defaults: how often it polls, and how long it counts an event.
_POLL = 30
_COUNT_WINDOW = 300

_IN_THE_CACHE = "dcgmi wrote into DCGM's cache what a real fault is taken to leave there."
_XID_UNDO = (
    "The undo injects XID 0, which DCGM_EXP_XID_ERRORS_COUNT counts for five minutes, so a rule on that can page "
    "again. DCGM's health status keeps the drill's code until nv-hostengine restarts."
)
_POLLED_UNDO = (
    f"The undo writes the earlier readings back, which hides the real ones for {HOLD} s and looks like a reset in a "
    "counter."
)


def _quantity(effect: Effect) -> str:
    return effect.name if isinstance(effect, Event) else effect.quantity


def _is_so_when_idle(effect: Effect) -> bool:
    """Such as that the GPU no longer meets its power cap, which then needs no field."""
    if not isinstance(effect, Change) or effect.relative or effect.quantity in FIELDS:
        return False
    usual = healthy("gpu", effect.quantity)
    return usual.busy != usual.idle == effect.to


class DcgmiMethod(Method[DcgmiSettings]):
    """Injects a GPU's readings and XIDs with `dcgmi test --inject`."""

    @cached_property
    def _fields(self) -> Fields:
        """By quantity, those that the site's version of the exporter knows."""
        version = self._exporters["dcgm"].version
        return {
            quantity: [field for field in fields if not version or numbers(version) >= field.since]
            for quantity, fields in FIELDS.items()
        }

    def _shown(self, fault: Fault, subject: Component) -> Fault:
        if subject.kind != "gpu" or any(effect.component != subject for effect in fault.effects):
            raise CannotInject("The dcgmi method only changes the readings of one GPU.")
        needed = [effect for effect in fault.effects if not _is_so_when_idle(effect)]
        for effect in needed:
            if _quantity(effect) not in FIELDS and not (isinstance(effect, Event) and effect.name == "xid"):
                raise CannotInject(f"The dcgmi method has no field that changes a GPU's '{_quantity(effect)}'.")
            if isinstance(effect, Change) and (effect.until < math.inf or not math.isfinite(effect.to)):
                raise CannotInject("The dcgmi method can neither time a reading to one sample nor blank it.")
        if all(isinstance(effect, Change) and effect.relative for effect in needed):
            raise CannotInject("This fault shows only under load, and the dcgmi method needs an idle GPU.")
        effects = [effect for effect in needed if _quantity(effect) == "xid" or self._fields[_quantity(effect)]]
        if not effects:
            raise CannotInject("This version of dcgm-exporter has no field that shows the fault.")
        return relocated(fault, self.node, effects, "" if self._settings.gpu is None else str(self._settings.gpu))

    def arm(self, fault: Fault, lasts: float) -> PreparedFault:
        settings, transport, gpu = self._settings, Transport(self._settings, self._folder), fault.subject
        assert gpu
        transport.refuse_other_host()
        facts = idle_gpu(transport, int(gpu.name), settings.python)
        place: dict[str, Any] = {"program": settings.dcgmi, "port": settings.port, "gpu": int(gpu.name)}
        engine = HostEngine(transport, **place, tag=secrets.token_hex(8))
        if engine.uuid() != facts["uuid"]:
            raise Unreproducible(f"DCGM and NVML do not agree on which is {gpu}, so it may not be the idle one.")
        poll = min(self._exporters["dcgm"].collection_interval or _POLL, _POLL)
        writer = _FieldWriter(engine, gpu, unrepaired(fault).effects, self._fields, poll)
        arguments = {
            "transport": transport.saved(),
            "engine": {**place, "tag": engine.tag},
            "xids": [event.value for event in writer.xids],
            "values": [[field, value] for field, value in writer.earlier.items()],
            "after_undo": list(settings.after_undo),
        }
        assumptions = [_IN_THE_CACHE]
        if writer.xids:
            assumptions.append(_XID_UNDO)
        if writer.earlier:
            assumptions.append(_POLLED_UNDO)
        if writer.blank:
            assumptions.append(f"{_as_blank(gpu, writer.blank)}, and they were left so.")
        return PreparedFault(
            Undo("dcgmi", f"overwrite the readings injected for {fault.summary}", arguments),
            lambda: writer.advance(0),
            writer.advance,
            facts,
            tuple(assumptions),
            blank_fields=writer.blank,
            only_in_dcgm=True,
            undo_echoes=_COUNT_WINDOW if writer.xids else 0,
        )


def _as_blank(gpu: Component, fields: Sequence[int]) -> str:
    return f"These DCGM fields read N/A on {gpu} ({', '.join(map(str, fields))})"


class _FieldWriter:
    """Writes what is due. Counters go on from their real values, and a relative change scales the real reading."""

    def __init__(
        self, engine: HostEngine, gpu: Component, effects: Sequence[Effect], known: Fields, poll: float
    ) -> None:
        self._engine, self._gpu, self._poll = engine, gpu, poll
        self._polled = [effect for effect in effects if _quantity(effect) != "xid"]
        self.xids = sorted((e for e in effects if isinstance(e, Event) and e.name == "xid"), key=lambda e: e.at)
        wanted = {field: _quantity(effect) for effect in self._polled for field in known[_quantity(effect)]}
        real = engine.read([XID, *(field.id for field in wanted)])
        if code := real[XID]:
            raise NotSteady(f"{gpu} already reports XID {code:g}; see to it, then restart nv-hostengine.")
        # DCGM would serve a value injected into a field that the GPU lacks, where a real fault leaves it blank.
        self.earlier = {
            field.id: round(value) if field.whole else value
            for field in wanted
            if (value := real[field.id]) is not None
        }
        self._fields = {field: quantity for field, quantity in wanted.items() if field.id in self.earlier}
        self.blank = tuple(field.id for field in wanted if field not in self._fields)
        shown = [effect.at for effect in effects if _quantity(effect) in ("xid", *self._fields.values())]
        if min(shown, default=math.inf) > min(effect.at for effect in effects):
            raise Unreproducible(f"{_as_blank(gpu, self.blank)}, so the fault cannot begin there. Try another GPU.")
        readings = [
            Change(gpu, quantity, self.earlier[field.id] / field.scale, -math.inf)
            for field, quantity in self._fields.items()
            if not field.counts
        ]
        self._state, self._usual = FleetState(False, [*readings, *self._polled]), FleetState(False)
        self._raised = 0
        self._written: dict[int, float] = {}
        self._written_at: dict[int, float] = {}
        self._changed_at: dict[int, float] = {}

    def advance(self, elapsed: float) -> None:
        if any(elapsed - at >= HOLD for at in self._written_at.values()):
            raise Unreproducible(f"The readings of {self._gpu} were not renewed in time, so the fault may have lapsed.")
        begun = {_quantity(effect) for effect in self._polled if effect.at <= elapsed}
        values = {field.id: self._value(field, elapsed) for field, name in self._fields.items() if name in begun}
        self._changed_at |= {field: elapsed for field, value in values.items() if value != self._written.get(field)}
        values = {field: value for field, value in values.items() if self._is_due(field, value, elapsed)}
        # Once the samples that were stamped ahead have come due, they are the ones that are counted.
        also_now = [CLOCK_EVENTS] if elapsed - self._changed_at.get(CLOCK_EVENTS, -HOLD) < HOLD else []
        codes = [event.value for event in self.xids[self._raised :] if event.at <= elapsed]
        if values or codes:
            self._engine.write(values, codes, after_a_second=bool(codes and self._raised), also_now=also_now)
        self._raised += len(codes)
        self._written |= values
        self._written_at |= dict.fromkeys(values, elapsed)

    def _is_due(self, field: int, value: float, elapsed: float) -> bool:
        """The exporter counts the samples of the clock events, so they come no oftener than its own polls."""
        period = self._poll if field == CLOCK_EVENTS else _REFRESH_EVERY
        return value != self._written.get(field) or elapsed - self._written_at[field] >= period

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
        engine.write(dict(arguments["values"]), [0] if clears else [], after_a_second=True)
    if arguments["after_undo"]:
        transport.require("The after_undo command", arguments["after_undo"])
