"""The user's own commands to put a fault in and take it out."""

import math
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pagedrill.injection.method import Method, PreparedFault, Undo, relocated
from pagedrill.injection.transport import Transport
from pagedrill.model.config.method_settings import CommandSettings
from pagedrill.model.errors import CannotInject, NotSteady
from pagedrill.model.faults.fault import Change, Effect, Event, Fault
from pagedrill.model.faults.fleet import Component

_SPANS_NODES = ("rack", "switch")
_NEEDS_A_PART_NAME = ("ost", "osd", "model", "endpoint", "job")
_TAKES_NO_PART_NAME = ("node", "gpu", "exporter", "scheduler", "ceph")


class CommandMethod(Method[CommandSettings]):
    """Runs the site's own `inject` and `undo` commands on a node."""

    def _shown(self, fault: Fault, subject: Component) -> Fault:
        _refuse_what_no_command_can_do(fault, subject)
        self._refuse_another_fault(fault, subject)
        name = "" if subject.kind in _TAKES_NO_PART_NAME else self._settings.part
        if subject.kind == "gpu" and self._settings.gpu is not None:
            name = str(self._settings.gpu)
        return replace(relocated(fault, self.node, _as_a_step(fault), name), onset=0)

    def _refuse_another_fault(self, fault: Fault, subject: Component) -> None:
        settings = self._settings
        if settings.exporter and (subject.kind, subject.name) != ("exporter", settings.exporter):
            raise CannotInject(f"The command only breaks the {settings.exporter} exporter.")
        if subject.kind == "exporter" and not settings.exporter:
            raise CannotInject("The command does not say under 'exporter' which exporter it breaks.")
        if subject.kind in _NEEDS_A_PART_NAME and not settings.part:
            raise CannotInject(f"The command does not say under 'part' which {subject.kind} it breaks.")
        if (variant := _variant(fault)) and variant != settings.variant:
            raise CannotInject(f"This form of {fault.id} needs a command that is marked 'variant: {variant}'.")

    def arm(self, fault: Fault, lasts: float) -> PreparedFault:
        settings, transport = self._settings, Transport(self._settings, self._folder)
        environment = self._environment(fault, lasts)
        # A local command may well act from afar, as ipmitool does.
        if not transport.is_local:
            transport.refuse_other_host()
        # With no check, this still proves the way to the node before anything is recorded.
        if status := transport.run("The check command", [*environment, *(settings.check or ["true"])]).status:
            raise NotSteady(f"The check command for {self.node} exited with status {status}.")
        tag = secrets.token_hex(8)
        arguments = {"transport": transport.saved(), "command": [*environment, *settings.undo], "tag": tag}
        return PreparedFault(
            Undo("command", f"run the undo command for {fault.summary}", arguments),
            lambda: transport.require("The inject command", [*environment, *settings.inject], tag=tag),
            assumptions=(f"The site's own command is taken to cause {fault.summary}, in full and at once.",),
        )

    def _environment(self, fault: Fault, lasts: float) -> list[str]:
        subject = fault.subject
        assert subject
        variables = {
            "FAULT": fault.id,
            "NODE": self.node,
            "GPU": subject.name if subject.kind == "gpu" else "",
            "PART": subject.name,
            "XID": next(iter(_xids(fault)), ""),
            "SECONDS": math.ceil(lasts),
        }
        return ["env", *(f"PAGEDRILL_{name}={value}" for name, value in variables.items())]


def undo(arguments: Mapping[str, Any]) -> None:
    transport = Transport.restored(arguments["transport"])
    transport.require("The undo command", arguments["command"], stops=arguments["tag"])


def _xids(fault: Fault) -> list[int]:
    return [effect.value for effect in fault.effects if isinstance(effect, Event) and effect.name == "xid"]


def _refuse_what_no_command_can_do(fault: Fault, subject: Component) -> None:
    if fault.within_threshold:
        raise CannotInject("A command cannot hold a reading just short of a threshold.")
    if fault.planned or all(isinstance(effect, Change) and effect.until < math.inf for effect in fault.effects):
        raise CannotInject("A command cannot keep to this fault's timetable.")
    if len(_xids(fault)) > 1 and len(_xids(fault)) == len(fault.effects):
        raise CannotInject("A command is told of one XID, and this fault is a series of them.")
    if subject.kind in _SPANS_NODES or {effect.component.node for effect in fault.effects} - {"", subject.node}:
        raise CannotInject("A command is confined to one node, and this fault affects several.")


def _variant(fault: Fault) -> str:
    """Which form this is, of a fault that has several and whose id does not tell."""
    changes = {effect.quantity: effect for effect in fault.effects if isinstance(effect, Change)}
    if fault.id == "gpu_lost":
        return "frozen" if "readable" not in changes else "reported" if changes["readable"].at else "silent"
    if fault.id == "host_memory_errors":
        return "correctable" if "memory_errors" in changes else "uncorrectable"
    if fault.id == "clock_drift" and "clock_offset" in changes:
        return "slow" if changes["clock_offset"].to < 0 else "fast"
    return ""


def _as_a_step(fault: Fault) -> list[Effect]:
    """What holds at the onset holds from the start. Later changes follow from that; later events need not."""
    effects: list[Effect] = []
    for effect in fault.delayed(-fault.onset).effects:
        if isinstance(effect, Event):
            if effect.at <= 0:
                effects.append(replace(effect, at=0))
        elif effect.until > 0:
            step = replace(effect, at=max(effect.at, 0), start=0, over=0)
            effects = [*(earlier for earlier in effects if not _overrides(step, earlier)), step]
    return effects


def _overrides(step: Change, earlier: Effect) -> bool:
    if step.relative or not isinstance(earlier, Change):
        return False
    return replace(earlier, to=step.to, relative=False) == step
