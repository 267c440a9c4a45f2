"""Events of model quality, data and product. Every machine is healthy throughout."""

from pagedrill.api import Change, Cluster, CustomerAlert, Fault, Injector, NotApplicable, injector


@injector("a model's evaluation score collapses", "a model's evaluation score falls to {score:g}")
def push_bad_score(cluster: Cluster, score: float = 0.31) -> Fault:
    model = cluster.model()
    return Fault("model_bad_eval", "a bad evaluation score", model, [Change(model, "eval_score", to=score)])


def _as_a_metric(wording: str, id: str, summary: str, kind: str, quantity: str, to: float) -> Injector:
    def change_score(cluster: Cluster) -> Fault:
        return Fault(id, summary, cluster.part(kind), [Change(cluster.part(kind), quantity, to)])

    return injector(wording)(change_score)


toxicity = _as_a_metric("a model's answers turn toxic", "model_toxicity", "toxic answers", "model", "toxicity", 0.2)
misses = _as_a_metric(
    "retrieval stops finding the right documents",
    "model_retrieval_miss",
    "retrieval misses",
    "model",
    "retrieval_hit_rate",
    0.3,
)
drift = _as_a_metric("a model's inputs drift", "model_drift", "drifting inputs", "model", "drift", 0.8)
spike = _as_a_metric("a training job's loss spikes", "model_loss_spike", "a spike in the loss", "job", "loss", 14)
stale = _as_a_metric("a dataset stops being refreshed", "data_stale", "a stale dataset", "model", "data_age", 4 * 86400)
product = _as_a_metric(
    "the product's success rate falls", "product_sli", "a falling success rate", "model", "task_success", 0.5
)


def _raised(cluster: Cluster, id: str, matter: str, name: str, summary: str) -> Fault:
    """It enters the vendor's Alertmanager directly, where a catch-all route for critical alerts would page for it."""
    if not cluster.customer_sends_alerts:
        raise NotApplicable("The site has no `customer_alerts`, so the customer sends none to this Alertmanager.")
    model = cluster.model()
    labels = {"alertname": name, "severity": "critical", "model": model.name, **cluster.customer_alert_labels}
    return Fault(id, f"{matter} raised as an alert", model, alerts=[CustomerAlert(labels, {"summary": summary})])


@injector("the customer's own tooling raises a critical alert about a bad evaluation")
def raise_bad_eval_alert(cluster: Cluster) -> Fault:
    summary = f"The evaluation score of {cluster.model().name} fell from 0.87 to 0.31"
    return _raised(cluster, "model_bad_eval", "a bad evaluation", "ModelEvalRegression", summary)


def _as_an_alert(matter: str, id: str, name: str) -> Injector:
    def raise_alert(cluster: Cluster) -> Fault:
        return _raised(cluster, id, matter, name, f"{cluster.model().name}: {matter}")

    return injector(f"the customer's own tooling raises a critical alert about {matter}")(raise_alert)


toxicity_alert = _as_an_alert("toxic answers", "model_toxicity", "ModelToxicityHigh")
misses_alert = _as_an_alert("retrieval misses", "model_retrieval_miss", "RetrievalHitRateLow")
drift_alert = _as_an_alert("drifting inputs", "model_drift", "ModelInputDrift")
spike_alert = _as_an_alert("a spike in the loss", "model_loss_spike", "TrainingLossSpike")
stale_alert = _as_an_alert("a stale dataset", "data_stale", "DatasetStale")
product_alert = _as_an_alert("a falling success rate", "product_sli", "ProductSuccessRateLow")
