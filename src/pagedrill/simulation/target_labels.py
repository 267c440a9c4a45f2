"""The labels of a target that no file lists: those that service discovery would give, and the site's own."""

import re

from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.simulation.exporters.description import Pod
from pagedrill.simulation.exporters.profile import Profile, facts_of
from pagedrill.vendor.operator.monitors import META
from pagedrill.vendor.scraping.target_lists import ADDRESS


def address_of(profile: Profile, instance: Component, fleet: Fleet) -> str:
    facts = facts_of(instance, fleet)
    return facts["address"] if profile.description.runs == "bmc" else f"{facts['host']}:{facts['port']}"


def other_addresses(profile: Profile, instance: Component) -> list[str]:
    """The other forms that its address commonly has."""
    host = instance.facts["host"]
    if profile.description.runs != "bmc":
        return [f"{name}:{profile.port}" for name in (host, profile.job)]
    return [host, *(name for word in ("bmc", "ipmi", "idrac") for name in (f"{host}-{word}", f"{word}-{host}"))]


def pod_labels(profile: Profile, instance: Component, fleet: Fleet) -> dict[str, str]:
    facts = {"ip": "10.21.0.10", "pod_ip": "10.245.0.10", "suffix": "7d9f6", **facts_of(instance, fleet)}
    pod = profile.description.pod or Pod(namespace="monitoring", name=profile.job, endpoint="metrics")
    address = facts["ip" if pod.host_network else "pod_ip"]
    meta = {
        **dict.fromkeys(("node_name", "pod_node_name", "endpoint_node_name"), facts["host"]),
        **dict.fromkeys(("service_name", "pod_container_name"), pod.name),
        "namespace": pod.namespace,
        "pod_name": f"{pod.name}-{facts['suffix']}",
        "pod_ip": address,
        "pod_host_ip": facts["ip"],
        "pod_phase": "Running",
        "endpoint_port_name": pod.endpoint,
    }
    return {ADDRESS: f"{address}:{facts['port']}"} | {META + name: value for name, value in meta.items()}


def operators_labels(profile: Profile, instance: Component, fleet: Fleet) -> dict[str, str]:
    """As a ServiceMonitor with no relabelling of its own gives them."""
    found = pod_labels(profile, instance, fleet)
    names = {"namespace": "namespace", "pod": "pod_name", "container": "pod_container_name"}
    names |= {"service": "service_name", "endpoint": "endpoint_port_name"}
    labels = {ADDRESS: found[ADDRESS]} | {label: found[META + source] for label, source in names.items()}
    if (pod := profile.description.pod) and pod.host_network:  # as kube-prometheus names it
        labels["instance"] = instance.node
    return labels


def site_labels(profile: Profile, instance: Component, fleet: Fleet) -> dict[str, str]:
    """Those under the exporter's `labels` in the site file."""
    facts = {"node": instance.facts["host"], "ip": instance.facts["address"]}
    facts["rack"] = facts_of(instance, fleet).get("rack", "")
    return {
        name: re.sub(r"\{(node|ip|rack)\}", lambda found: facts[found[1]], value)
        for name, value in profile.settings.labels.items()
    }
