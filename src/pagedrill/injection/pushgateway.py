"""Push a model's or a job's scores, in a group that only the drill uses."""

import base64
import math
import re
import secrets

import numpy as np

from pagedrill.clients.http import Client
from pagedrill.injection.interruptions import uninterrupted
from pagedrill.injection.method import Method, PreparedFault, Undo, relocated, unrepaired
from pagedrill.model.config.method_settings import PushgatewaySettings
from pagedrill.model.errors import CannotInject, DrillError, NotSteady, Unreproducible
from pagedrill.model.faults.fault import Change, Fault
from pagedrill.model.faults.fleet import Component
from pagedrill.model.faults.fleet_state import FleetState

GROUP_LABEL = "pagedrill"
NAME_LABELS = {"model": "model", "job": "workload"}
_SERVICE = "The Pushgateway"
_PUSH_EVERY = 15
_FIXED_METRICS = {
    ("model", "toxicity"): "model_toxicity_rate",
    ("model", "retrieval_hit_rate"): "model_retrieval_hit_rate",
    ("model", "drift"): "model_drift_score",
    ("model", "data_age"): "dataset_age_seconds",
    ("model", "task_success"): "product_task_success_rate",
    ("job", "loss"): "model_training_loss",
}


class PushgatewayMethod(Method[PushgatewaySettings]):
    """Pushes a model's or a job's bad scores to a Pushgateway."""

    @property
    def _metrics(self) -> dict[tuple[str, str], str]:
        """By kind and quantity, as in the exporter's profile."""
        exporter = self._exporters["pushgateway"]
        names = {("model", "eval_score"): exporter.metric, **_FIXED_METRICS}
        return {key: exporter.rename.get(name, name) for key, name in names.items()}

    def _shown(self, fault: Fault, subject: Component) -> Fault:
        scores = {quantity for kind, quantity in self._metrics if kind == subject.kind}
        for effect in fault.effects:
            if not isinstance(effect, Change) or effect.component != subject or effect.quantity not in scores:
                raise CannotInject("The pushgateway method only changes the scores of one model or job.")
            if effect.until < math.inf:
                raise CannotInject("The pushgateway method cannot time a change to a scrape.")
        return relocated(fault, "")

    def arm(self, fault: Fault, lasts: float) -> PreparedFault:
        subject, effects = fault.subject, unrepaired(fault).effects
        assert subject
        try:
            client = Client(_SERVICE, self._settings, self._folder)
        except DrillError as error:
            raise Unreproducible(f"{_SERVICE} cannot be used: {error}.") from None
        served, label = client.request("GET", "/metrics").text, NAME_LABELS[subject.kind]
        if re.search(rf'[{{,]{label}="{re.escape(subject.name)}"', served):
            raise NotSteady(f"{_SERVICE} already holds series of {subject}.")
        # It refuses a push that gives a metric another type than the customer's groups do.
        types = dict(re.findall(r"(?m)^# TYPE (\S+) (gauge|counter|untyped)$", served))
        group = {
            "job": self._exporters["pushgateway"].pushed_job,
            label: subject.name,
            GROUP_LABEL: secrets.token_hex(4),
        }
        path = "/metrics" + "".join(f"/{key}@base64/{_encoded(value)}" for key, value in group.items())
        metrics = {e.quantity: self._metrics[subject.kind, e.quantity] for e in effects if isinstance(e, Change)}
        state, pushed = FleetState(True, effects), ("", 0.0)

        def push(elapsed: float) -> None:
            """Again and again, since a Pushgateway that restarts forgets."""
            nonlocal pushed
            values = {name: state.read(subject, quantity, np.array([elapsed]))[0] for quantity, name in metrics.items()}
            text = "".join(f"# TYPE {name} {types.get(name, 'gauge')}\n{name} {values[name]}\n" for name in values)
            if text != pushed[0] or elapsed - pushed[1] >= _PUSH_EVERY:
                with uninterrupted():  # or it could land after the undo
                    client.request("PUT", path, data=text, headers={"Content-Type": "text/plain; version=0.0.4"})
                pushed = (text, elapsed)

        summary = f"delete the drill's scores of {subject} from the Pushgateway"
        delete = Undo.http(summary, _SERVICE, self._settings, self._folder, method="DELETE", path=path)
        return PreparedFault(delete, lambda: push(0.0), push, has_a_past=False)


def _encoded(value: str) -> str:
    """The only form in which a value may hold a slash."""
    return base64.urlsafe_b64encode(value.encode()).decode()
