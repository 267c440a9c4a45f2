"""Faults of the services that run the cluster. The hardware is healthy throughout."""

from pagedrill.api import LONG_AGO, Change, Cluster, Effect, Fault, Scheduling, circumstance, injector


@injector("the scheduler stops")
def stop_scheduler(cluster: Cluster) -> Fault:
    """Running jobs carry on. Its series vanish, so a rule about nodes that are down goes quiet."""
    scheduler = cluster.part("scheduler")
    return Fault("scheduler_down", "the loss of the scheduler", scheduler, [Change(scheduler, "up", 0)])


@injector("a node stops reporting to the scheduler")
def silence_node_agent(cluster: Cluster) -> Fault:
    """Its kubelet or slurmd is dead, and its exporters are not. The onset is when the scheduler gives up on it."""
    node = cluster.node()
    effects = [Change(node, "ready", 0), Change(node, "scheduling", Scheduling.DOWN)]
    return Fault("node_not_ready", f"{node} not being ready", node, effects)


@circumstance("a healthy node is listed twice in the inventory")
def list_node_twice(cluster: Cluster) -> list[Effect]:
    """As happens during an upgrade. A join on its info series then fails for every node."""
    return [Change(cluster.elsewhere().node(), "listed_twice", 1, LONG_AGO)]


@circumstance("another node is cordoned")
def cordon_another_node(cluster: Cluster) -> list[Effect]:
    node = cluster.elsewhere().node()
    return [Change(node, "cordoned", 1, LONG_AGO), Change(node, "scheduling", Scheduling.DRAINED, LONG_AGO)]


@injector("the GPU device plugin on a node keeps crashing")
def crash_device_plugin(cluster: Cluster) -> Fault:
    """The node stays ready, and offers no GPU."""
    node = cluster.node()
    effects = [Change(node, "plugin_crashing", 1), *(Change(gpu, "offered", 0) for gpu in cluster.parts("gpu"))]
    return Fault("device_plugin_crash", f"the crashing of the device plugin on {node}", node, effects)


@injector("jobs queue up because a node was taken out of service")
def block_queue(cluster: Cluster) -> Fault:
    node = cluster.node()
    effects = [Change(node, "scheduling", Scheduling.DRAINED), Change(node, "cordoned", 1)]
    effects += [Change(cluster.part("scheduler"), "pending", 60)]
    return Fault("queue_from_down_node", f"a queue behind {node}", node, effects)


@injector("a serving endpoint is up, but its model is not loaded")
def unload_model(cluster: Cluster) -> Fault:
    """It answers scrapes, and fails every request."""
    endpoint = cluster.part("endpoint")
    effects = [Change(endpoint, "loaded", 0), Change(endpoint, "requests", 0), Change(endpoint, "failures", 12)]
    return Fault("endpoint_not_ready", f"{endpoint} having no model", endpoint, effects)
