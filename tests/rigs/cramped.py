"""Run a command with ports of its own, and with really small disks, which nothing else on the machine can see."""

import fcntl
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

_UNSHARE = ["unshare", "--user", "--map-root-user", "--mount", "--net"]
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def is_allowed(folder):
    probe = [*_UNSHARE, "mount", "-t", "tmpfs", "small", folder]
    return shutil.which("unshare") and not subprocess.run(probe, capture_output=True).returncode


def cramped(**kilobytes):
    """The words to put before a command. Each keyword names a folder, which keeps whatever is left on its disk."""
    outer = [f"OUTER_{kind.upper()}={Path(f'/proc/self/ns/{kind}').readlink()}" for kind in ("mnt", "net")]
    disks = [f"{name}={size}" for name, size in kilobytes.items()]
    return ["env", *outer, *_UNSHARE, sys.executable, "-S", "-P", __file__, *disks, "--"]


def _run_inside(disks, command):
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    for name, size in disks.items():
        Path(name).mkdir(exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}k", "small", name], check=True)
    status = subprocess.call(command)
    for name in disks:
        shutil.copytree(name, f"{name}.left", symlinks=True)
        subprocess.run(["umount", "--lazy", name], check=True)
        Path(f"{name}.left").replace(name)
    return status


if __name__ == "__main__":
    split = sys.argv.index("--")
    sys.exit(_run_inside(dict(word.split("=") for word in sys.argv[1:split]), sys.argv[split + 1 :]))
