"""Stand-ins for dcgmi, nvidia-smi and pynvml, on a node with four GPUs."""

from pathlib import Path

# A file for each field is the cache. The layouts are those of the real programs.
_DCGMI = r"""
[ -e "$HERE/no-engine" ] && { echo 'Error: unable to establish a connection to the specified host'; exit 255; }
subsystem=$1 gpu=1
while [ $# -gt 0 ]; do
  case $1 in --gpuid|-i) gpu=$2;; -f|-e) fields=$2;; -v) value=$2;; --offset) offset=$2;; esac
  shift
done
case $subsystem in
discovery)
  printf '4 GPUs found.\n+--------+-----+\n| GPU ID | Device Information |\n+--------+-----+\n'
  for n in 0 1 2 3; do
    printf '| %s      | Name: NVIDIA H100 80GB HBM3 |\n|        | PCI Bus ID: 00000000:0%s:00.0 |\n' $n $n
    printf '|        | Device UUID: GPU-%s%s |\n+--------+-----+\n' "$(cat "$HERE/uuids")" $n
  done;;
dmon)
  printf '#Entity   FIELDS\nID\nGPU %s    ' $gpu
  for field in $(echo $fields | tr , ' '); do printf ' %s   ' "$(cat "$HERE/field-$gpu-$field" || echo N/A)"; done
  echo;;
test)
  [ -e "$HERE/refuses" ] && { echo 'Error: Unable to inject info.'; exit 0; }
  echo "$value" >"$HERE/field-$gpu-$fields"
  echo "$gpu $fields $value $offset" >>"$HERE/injected"
  echo 'Successfully injected field info.';;
esac
"""
_NVIDIA_SMI = r"""
[ -e "$HERE/no-driver" ] && exit 9
case $1 in
--query-gpu=*) for n in 0 1 2 3; do echo "$n, GPU-real$n, 00000000:0$n:00.0, [N/A], 1"; done;;
*) [ ! -e "$HERE/process" ] || echo 4242;;
esac
"""
_PYNVML = """
from pathlib import Path
from types import SimpleNamespace

def _has(name): return Path(__file__).with_name(name).exists()

class NVMLError(Exception):
    def __init__(self, value): self.value = value

def nvmlInit():
    if _has("no-driver"): raise NVMLError(9)

def nvmlDeviceGetComputeRunningProcesses(gpu):
    if _has("lost"): raise NVMLError(15)
    return [4242] * _has("process")

def nvmlShutdown(): pass
def nvmlDeviceGetCount(): return 4
def nvmlDeviceGetHandleByIndex(index): return index
def nvmlDeviceGetUUID(gpu): return f"GPU-real{gpu}"
def nvmlDeviceGetPciInfo(gpu): return SimpleNamespace(busId=b"00000000:0%d:00.0" % gpu)
def nvmlDeviceGetUtilizationRates(gpu): return SimpleNamespace(gpu=97 * _has("load"))
def nvmlDeviceGetMemoryInfo(gpu): return SimpleNamespace(used=(60000 if _has("memory") else 480) * 2**20)
"""


def script(path: Path, text: str) -> None:
    path.write_text(f"#!/bin/sh\nHERE='{path.parent}'\n{text}\n")
    path.chmod(0o755)


class Gpus:
    """Put `folder` on PATH, or on Python's."""

    def __init__(self, folder):
        self.folder = folder
        script(folder / "dcgmi", _DCGMI)
        script(folder / "nvidia-smi", _NVIDIA_SMI)
        (folder / "pynvml.py").write_text(_PYNVML)
        self.set("uuids", "real")
        self.set("injected")

    def reads(self, readings):
        """Those of GPU 3. Any other field is blank."""
        for field, value in readings.items():
            self.set(f"field-3-{field}", value)

    def set(self, name, value=""):
        (self.folder / name).write_text(str(value))

    def take_injections(self):
        """Each since the last call, as (GPU, field, value, offset)."""
        lines = (self.folder / "injected").read_text().splitlines()
        self.set("injected")
        return [tuple(map(float, line.split())) for line in lines]
