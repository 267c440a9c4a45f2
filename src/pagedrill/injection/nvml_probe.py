"""What NVML says about one GPU. This file is also sent to a node's own Python, which may be as old as 3.6."""

import json
import sys
from contextlib import suppress
from typing import Any


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def ask(index: int) -> "dict[str, Any]":
    import pynvml as nvml

    try:
        nvml.nvmlInit()
    except nvml.NVMLError as error:
        return {"no_driver": True, "code": error.value}
    try:
        count = nvml.nvmlDeviceGetCount()
        if index >= count:
            return {"count": count}
        handle = nvml.nvmlDeviceGetHandleByIndex(index)
        utilisation = 0
        with suppress(nvml.NVMLError):  # a GPU that is split by MIG has none
            utilisation = nvml.nvmlDeviceGetUtilizationRates(handle).gpu
        return {
            "uuid": _text(nvml.nvmlDeviceGetUUID(handle)),
            "pci_bus_id": _text(nvml.nvmlDeviceGetPciInfo(handle).busId),
            "processes": len(nvml.nvmlDeviceGetComputeRunningProcesses(handle)),
            "utilisation": utilisation,
            "used_mib": nvml.nvmlDeviceGetMemoryInfo(handle).used // 2**20,
        }
    except nvml.NVMLError as error:
        return {"code": error.value}
    finally:
        nvml.nvmlShutdown()


if __name__ == "__main__":
    print(json.dumps(ask(int(sys.argv[1]))))
