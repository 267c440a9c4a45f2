"""One real GPU: whether anybody is using it, and its cache in a stand-alone nv-hostengine, through dcgmi."""

import inspect
import json
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from pagedrill.files.text import data_beside
from pagedrill.injection import nvml_probe
from pagedrill.injection.transport import Transport
from pagedrill.model.config.versions import Version
from pagedrill.model.errors import NotSteady, Unavailable, Unreproducible

# A container sees no process of another, so memory and load count too. The driver itself holds under half of this.
_MOST_IDLE_MIB = 2048
_SMI_ROW = re.compile(r"(?m)^(\d+), (GPU-[\w-]+), ([\w:.]+), ([^,]+), (\d+)$")
XID = 230
CLOCK_EVENTS = 112
# A sample that is stamped this far ahead hides the real readings until then.
HOLD = 60
_WRITTEN = "Successfully injected"


def idle_gpu(transport: Transport, index: int, python: str) -> dict[str, str]:
    """Its `uuid` and `pci_bus_id`."""
    node = transport.node
    gpu = nvml_probe.ask(index) if transport.is_local else _ask_python(transport, index, python)
    gpu = gpu or _ask_nvidia_smi(transport, index)
    if "no_driver" in gpu:
        raise Unreproducible(f"{node} has no working NVIDIA driver (NVML error {gpu['code']}), so no GPU is known.")
    if "code" in gpu:
        raise NotSteady(f"NVML cannot say whether GPU {index} on {node} is idle (error {gpu['code']}).")
    if "count" in gpu:
        raise Unreproducible(f"{node} has no GPU {index}: it has {gpu['count']}. Choose one under 'gpu'.")
    if gpu["processes"] or gpu["utilisation"] or gpu["used_mib"] > _MOST_IDLE_MIB:
        use = f"processes: {gpu['processes']}, utilisation: {gpu['utilisation']}%, memory: {gpu['used_mib']} MiB"
        raise NotSteady(f"GPU {index} on {node} has running work ({use}).")
    return {"uuid": gpu["uuid"], "pci_bus_id": gpu["pci_bus_id"]}


def _ask_python(transport: Transport, index: int, python: str) -> dict[str, Any]:
    """Nothing if the node has no Python, or that has no pynvml."""
    finished = transport.run("NVML", [python, "-c", inspect.getsource(nvml_probe), str(index)], read=True)
    with suppress(ValueError, TypeError):
        return {} if finished.status else dict(json.loads(finished.output))
    return {}


def _ask_nvidia_smi(transport: Transport, index: int) -> dict[str, Any]:
    table, fields = "--format=csv,noheader,nounits", "index,uuid,pci.bus_id,utilization.gpu,memory.used"
    listed = transport.run("nvidia-smi", ["nvidia-smi", f"--query-gpu={fields}", table], read=True)
    if listed.status:
        cause = f"it has no pynvml, and nvidia-smi exited with status {listed.status}"
        raise Unreproducible(f"No working NVIDIA driver was found on {transport.node}: {cause}.")
    rows = {int(number): rest for number, *rest in _SMI_ROW.findall(listed.output)}
    if index not in rows:
        return {"count": len(rows)}
    uuid, bus, utilisation, used = rows[index]
    query = ["nvidia-smi", f"--id={uuid}", "--query-compute-apps=pid", table]
    return {
        "uuid": uuid,
        "pci_bus_id": bus,
        "processes": len(transport.require("nvidia-smi", query, read=True).strip().splitlines()),
        "utilisation": int(utilisation) if utilisation.isdecimal() else 0,
        "used_mib": int(used),
    }


@dataclass(frozen=True)
class Field:
    """A field that DCGM polls. `scale` converts from the quantity's base unit.

    `since` is the first version of dcgm-exporter whose engine knows it.
    """

    id: int
    scale: float = 1
    counts: bool = False
    whole: bool = True
    since: Version = (0,)


FIELDS = TypeAdapter(dict[str, list[Field]]).validate_python(data_beside(__file__))


@dataclass(frozen=True)
class HostEngine:
    """Reads and injects the fields of one GPU. `program` is dcgmi, and `tag` lets an undo stop a write under way."""

    transport: Transport
    program: str
    port: int
    gpu: int
    tag: str

    def uuid(self) -> str:
        """That of the GPU which DCGM knows by this number, if any."""
        listed = self.transport.run("dcgmi", self._command("discovery", "--list"), read=True)
        if listed.status:
            raise Unavailable(
                f"dcgmi reached no engine on {self.transport.node} (exit status {listed.status}); dcgmi must be "
                "installed, and the exporter must read from a stand-alone nv-hostengine."
            )
        found = re.search(rf"(?m)^\| {self.gpu} +\| Name:.*\n(?:\| +\|.*\n)*?\| +\| Device UUID: (\S+)", listed.output)
        return found[1] if found else ""

    def read(self, fields: Sequence[int]) -> dict[int, float | None]:
        """None for a blank field. The first sample of a field that nobody watched can be blank too."""
        watch = self._command("dmon", "-i", str(self.gpu), "-e", ",".join(map(str, fields)), "-c", "2", "-d", "500")
        rows = re.findall(rf"(?m)^\s*GPU {self.gpu}\s+(.*)$", self.transport.require("dcgmi dmon", watch, read=True))
        with suppress(ValueError, IndexError):
            return dict(zip(fields, map(_number, rows[-1].split()), strict=True))
        raise Unreproducible(f"dcgmi dmon on {self.transport.node} printed no readings that pagedrill can parse.")

    def write(
        self,
        values: Mapping[int, float],
        xids: Sequence[int] = (),
        after_a_second: bool = False,
        also_now: Collection[int] = (),
    ) -> None:
        """In one trip. Stamps have whole seconds and the latest wins, so a value that replaces another waits.

        What counts a field's samples reads them only up to the present, so those in `also_now` get one there too.
        """
        present = [self._injection(field, value, 1) for field, value in values.items() if field in also_now]
        steps = present + [self._injection(field, value, HOLD) for field, value in values.items()]
        if xids:
            steps.append(" && sleep 1 && ".join(self._injection(XID, code, 1) for code in xids))
        script = " && ".join(["sleep 1", *steps] if after_a_second else steps)
        output = self.transport.require("dcgmi test --inject", ["sh", "-c", script], read=True, tag=self.tag)
        if output.count(_WRITTEN) != len(present) + len(values) + len(xids):
            raise Unreproducible(f"dcgmi on {self.transport.node} did not confirm an injection.")

    def _injection(self, field: int, value: float, offset: int) -> str:
        # Without --gpuid it would take GPU 1.
        sample = ("--gpuid", str(self.gpu), "-f", str(field), "-v", str(value), "--offset", str(offset))
        return shlex.join(self._command("test", "--inject", *sample))

    def _command(self, subsystem: str, *arguments: str) -> list[str]:
        return [self.program, subsystem, "--host", f"127.0.0.1:{self.port}", *arguments]


def _number(text: str) -> float | None:
    if text == "N/A":
        return None
    return int(text, 16) if text.startswith("0x") else float(text)
