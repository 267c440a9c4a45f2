"""Events of model quality, data and product. Every machine is healthy throughout."""

from pagedrill.api import Change, Cluster, CustomerAlert, Fault, FaultKind, Injector, NotApplicable, injector

MODEL_BAD_EVAL = FaultKind(
    "model_bad_eval",
    title="bad model evaluation",
    domain="Model quality",
    edition=1,
    changes="The score falls from 0.87 to 0.31",
    metric_words=[r"evals?\b|evaluation score|accuracy|benchmark|model (score|quality)"],
)


@injector("a model's evaluation score collapses", "a model's evaluation score falls to {score:g}", kind=MODEL_BAD_EVAL)
def push_bad_score(cluster: Cluster, score: float = 0.31) -> Fault:
    model = cluster.model()
    return Fault(MODEL_BAD_EVAL.id, "a bad evaluation score", model, [Change(model, "eval_score", to=score)])


def _as_a_metric(wording: str, kind: FaultKind, summary: str, part: str, quantity: str, to: float) -> Injector:
    def change_score(cluster: Cluster) -> Fault:
        return Fault(kind.id, summary, cluster.part(part), [Change(cluster.part(part), quantity, to)])

    return injector(wording, kind=kind)(change_score)


MODEL_TOXICITY = FaultKind(
    "model_toxicity",
    title="toxic output",
    domain="Model quality",
    edition=1,
    changes="From 0.2% to 20% of answers",
    metric_words=["toxic"],
)


MODEL_RETRIEVAL_MISS = FaultKind(
    "model_retrieval_miss",
    title="retrieval misses",
    domain="Model quality",
    edition=1,
    changes="The hit rate falls from 0.93 to 0.3",
    metric_words=[r"retrieval|rag\b|recall"],
)


MODEL_DRIFT = FaultKind(
    "model_drift",
    title="model drift",
    domain="Model quality",
    edition=1,
    changes="The score rises from 0.04 to 0.8",
    metric_words=["(model|input|data|feature|embedding)s? drift|drift score"],
)


MODEL_LOSS_SPIKE = FaultKind(
    "model_loss_spike",
    title="training loss spike",
    domain="Model quality",
    edition=1,
    changes="From 2.1 to 14",
    metric_words=["(train|training|model|val|validation) loss"],
)


DATA_STALE = FaultKind(
    "data_stale",
    title="stale data",
    domain="Data and product",
    edition=1,
    changes="Its age jumps to 4 days",
    metric_words=["dataset|data (age|fresh|stale)"],
)


PRODUCT_SLI = FaultKind(
    "product_sli",
    title="falling product metric",
    domain="Data and product",
    edition=1,
    changes="From 96% to 50%",
    metric_words=["product|task success"],
)


toxicity = _as_a_metric("a model's answers turn toxic", MODEL_TOXICITY, "toxic answers", "model", "toxicity", 0.2)
misses = _as_a_metric(
    "retrieval stops finding the right documents",
    MODEL_RETRIEVAL_MISS,
    "retrieval misses",
    "model",
    "retrieval_hit_rate",
    0.3,
)
drift = _as_a_metric("a model's inputs drift", MODEL_DRIFT, "drifting inputs", "model", "drift", 0.8)
spike = _as_a_metric("a training job's loss spikes", MODEL_LOSS_SPIKE, "a spike in the loss", "job", "loss", 14)
stale = _as_a_metric("a dataset stops being refreshed", DATA_STALE, "a stale dataset", "model", "data_age", 4 * 86400)
product = _as_a_metric(
    "the product's success rate falls", PRODUCT_SLI, "a falling success rate", "model", "task_success", 0.5
)


def _raised(cluster: Cluster, id: str, matter: str, name: str, summary: str) -> Fault:
    """It enters the vendor's Alertmanager directly, where a catch-all route for critical alerts would page for it."""
    if not cluster.customer_sends_alerts:
        raise NotApplicable("The site has no `customer_alerts`, so the customer sends none to this Alertmanager.")
    model = cluster.model()
    labels = {"alertname": name, "severity": "critical", "model": model.name, **cluster.customer_alert_labels}
    return Fault(id, f"{matter} raised as an alert", model, alerts=[CustomerAlert(labels, {"summary": summary})])


@injector("the customer's own tooling raises a critical alert about a bad evaluation", kind=MODEL_BAD_EVAL)
def raise_bad_eval_alert(cluster: Cluster) -> Fault:
    summary = f"The evaluation score of {cluster.model().name} fell from 0.87 to 0.31"
    return _raised(cluster, MODEL_BAD_EVAL.id, "a bad evaluation", "ModelEvalRegression", summary)


def _as_an_alert(matter: str, kind: FaultKind, name: str) -> Injector:
    def raise_alert(cluster: Cluster) -> Fault:
        return _raised(cluster, kind.id, matter, name, f"{cluster.model().name}: {matter}")

    return injector(f"the customer's own tooling raises a critical alert about {matter}", kind=kind)(raise_alert)


toxicity_alert = _as_an_alert("toxic answers", MODEL_TOXICITY, "ModelToxicityHigh")
misses_alert = _as_an_alert("retrieval misses", MODEL_RETRIEVAL_MISS, "RetrievalHitRateLow")
drift_alert = _as_an_alert("drifting inputs", MODEL_DRIFT, "ModelInputDrift")
spike_alert = _as_an_alert("a spike in the loss", MODEL_LOSS_SPIKE, "TrainingLossSpike")
stale_alert = _as_an_alert("a stale dataset", DATA_STALE, "DatasetStale")
product_alert = _as_an_alert("a falling success rate", PRODUCT_SLI, "ProductSuccessRateLow")
