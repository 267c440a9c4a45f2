"""Nothing is wrong."""

from pagedrill.api import HOUR, Cluster, Fault, injector


@injector("nothing goes wrong for {period:duration}")
def leave_alone(cluster: Cluster, period: float = HOUR) -> Fault:
    return Fault("healthy_baseline", "normal running", observe_for=period)
