"""Find a real GPU, and make sure that nobody is using it."""

import inspect
import json
import re
from contextlib import suppress
from typing import Any

from pagedrill.injection import nvml_probe
from pagedrill.injection.transport import Transport
from pagedrill.model.errors import NotSteady, Unreproducible

# A container sees no process of another, so memory and load count too. The driver itself holds under half of this.
_MOST_IDLE_MIB = 2048
_SMI_ROW = re.compile(r"(?m)^(\d+), (GPU-[\w-]+), ([\w:.]+), ([^,]+), (\d+)$")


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
