"""Nothing is wrong."""

from pagedrill.api import (
    HOUR,
    MINUTE,
    Change,
    Cluster,
    Effect,
    Fault,
    NotApplicable,
    Scheduling,
    injector,
    node_powers_off,
)


@injector("nothing goes wrong for {period:duration}")
def leave_alone(cluster: Cluster, period: float = HOUR) -> Fault:
    return Fault("healthy_baseline", "normal running", observe_for=period)


@injector("a GPU reads hot for a single sample")
def read_hot_once(cluster: Cluster) -> Fault:
    gpu, reading = cluster.gpu(), cluster.threshold("gpu_temperature") + 10
    return Fault("transient_spike", f"one hot sample from {gpu}", gpu, [Change(gpu, "temperature", reading, until=1)])


@injector("a GPU's sensors return one absurd sample")
def read_nonsense_once(cluster: Cluster) -> Fault:
    """Large enough to drag an average over many minutes past any threshold."""
    gpu = cluster.gpu()
    effects = [Change(gpu, quantity, 65535, until=1) for quantity in ("temperature", "memory_temperature")]
    return Fault("transient_spike", f"one absurd sample from {gpu}", gpu, effects)


@injector("a node is drained and rebooted as planned")
def reboot_as_planned(cluster: Cluster) -> Fault:
    """It is cordoned, is off from the tenth minute to the twenty-fifth, and is back in service ten minutes later."""
    if not (cluster.has_change_window or {"slurm", "kube_state"} & {exporter.name for exporter in cluster.exporters}):
        raise NotApplicable("With no change window and no scheduler's exporter, nothing says that work is planned.")
    node, off, on, back = cluster.node(), 10 * MINUTE, 25 * MINUTE, 35 * MINUTE
    effects: list[Effect] = [
        Change(node, "cordoned", 1, until=back),
        Change(node, "scheduling", Scheduling.DRAINED, until=back),
    ]
    reboot = node_powers_off(cluster.fleet, node, off, on)
    effects += [effect for effect in reboot if getattr(effect, "quantity", "") != "scheduling"]
    return Fault(
        "planned_maintenance",
        f"the planned reboot of {node}",
        node,
        effects,
        observe_for=back + 10 * MINUTE,
        planned=True,
    )
