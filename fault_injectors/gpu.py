"""GPU faults."""

from pagedrill.api import Cluster, Event, Fault, injector

# Raised by the tenant's own program, not by the hardware.
APPLICATION_XIDS = (13, 31, 43, 45)


@injector("a GPU reports XID {code:d}", "GPU {gpu:d} on a node reports XID {code:d}")
def report_xid(cluster: Cluster, code: int = 79, gpu: int | None = None) -> Fault:
    """A fake XID, as `dcgmi test --inject` makes one: the code is recorded, and nothing else about the GPU changes."""
    device = cluster.gpu(gpu)
    return Fault(
        id="app_xid" if code in APPLICATION_XIDS else "gpu_xid",
        summary=f"XID {code} on {device}",
        subject=device,
        effects=[Event(device, "xid", code)],
    )
