"""Model-quality events. Every machine is healthy throughout."""

from pagedrill.api import Change, Cluster, CustomerAlert, Fault, injector


@injector("a model's evaluation score collapses", "a model's evaluation score falls to {score:g}")
def push_bad_score(cluster: Cluster, score: float = 0.31) -> Fault:
    model = cluster.model()
    return Fault("model_bad_eval", "a bad evaluation score", model, [Change(model, "eval_score", to=score)])


@injector("the customer's own tooling raises a critical alert about a bad evaluation")
def raise_bad_eval_alert(cluster: Cluster) -> Fault:
    """It enters the vendor's Alertmanager directly, where a catch-all route for critical alerts would page for it."""
    model = cluster.model()
    labels = {"alertname": "ModelEvalRegression", "severity": "critical", "model": model.name}
    alert = CustomerAlert(
        labels={**labels, **cluster.customer_alert_labels},
        annotations={"summary": f"The evaluation score of {model.name} fell from 0.87 to 0.31"},
    )
    return Fault("model_bad_eval", "a bad evaluation raised as an alert", model, alerts=[alert])
