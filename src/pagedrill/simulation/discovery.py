"""The labels that service discovery and relabelling give a target."""

from pagedrill.exporters.profile import Profile, facts_of
from pagedrill.model.fleet import Component, Fleet
from pagedrill.monitoring.prometheus_config import Scrape
from pagedrill.monitoring.relabel import Relabel

_KUBERNETES = "__meta_kubernetes_"


class Discovery:
    """`scrape` is the vendor's own config for the job. Without one, a pod gets the Prometheus Operator's labels."""

    def __init__(self, profile: Profile, scrape: Scrape | None, fleet: Fleet, on_kubernetes: bool) -> None:
        self._profile = profile
        self._scrape = scrape
        self._fleet = fleet
        self._pod = profile.description.pod if on_kubernetes else None

    def skipped(self) -> list[Relabel]:
        """The rules that pick targets, or read what only real discovery knows."""
        known = self._discovered(self._profile.instances(self._fleet)[0])
        return [rule for rule in (self._scrape.target_relabels if self._scrape else ()) if not _applies(rule, known)]

    def labels(self, instance: Component) -> dict[str, str]:
        labels = discovered = self._discovered(instance)
        if self._scrape:
            labels = self._scrape.static_labels | discovered
            for rule in self._scrape.target_relabels:
                if _applies(rule, discovered):
                    labels = rule.apply(labels) or labels
        elif self._pod:
            names = {"namespace": "namespace", "pod": "pod_name", "container": "pod_container_name"}
            names |= {"service": "service_name", "endpoint": "endpoint_port_name"}
            labels |= {label: discovered[_KUBERNETES + source] for label, source in names.items()}
            if self._pod.host_network:  # as kube-prometheus names it
                labels["instance"] = instance.node
        labels.setdefault("instance", labels.get("__address__", ""))
        facts = {"node": instance.facts["host"], "ip": instance.facts["address"]}
        facts["rack"] = facts_of(instance, self._fleet).get("rack", "")
        for name, value in self._profile.settings.labels.items():
            for key, fact in facts.items():
                value = value.replace(f"{{{key}}}", fact)
            labels[name] = value
        return {name: value for name, value in labels.items() if value and not name.startswith("__")}

    def _discovered(self, instance: Component) -> dict[str, str]:
        facts, pod = facts_of(instance, self._fleet), self._pod
        if self._profile.description.runs == "bmc":
            return {"job": facts["job"], "__address__": facts["address"]}
        if not pod:
            return {"job": facts["job"], "__address__": f"{facts['host']}:{facts['port']}"}
        address = facts["ip" if pod.host_network else "pod_ip"]
        meta = {
            **dict.fromkeys(("node_name", "pod_node_name", "endpoint_node_name"), instance.node),
            **dict.fromkeys(("service_name", "pod_container_name"), pod.name),
            "namespace": pod.namespace,
            "pod_name": f"{pod.name}-{facts['suffix']}",
            "pod_ip": address,
            "pod_host_ip": facts["ip"],
            "endpoint_port_name": pod.endpoint,
        }
        own = {"job": facts["job"], "__address__": f"{address}:{facts['port']}"}
        return own | {_KUBERNETES + name: value for name, value in meta.items()}


def _applies(rule: Relabel, discovered: dict[str, str]) -> bool:
    """The site gives the final job name, so a rule that sets it from discovery is left out too."""
    meta = [source for source in rule.sources if source.startswith("__meta")]
    return rule.action == "replace" and set(meta) <= set(discovered) and not (meta and rule.target == "job")
