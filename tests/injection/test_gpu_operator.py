"""The gpu_operator method, against a real API server and DaemonSet controller. The DaemonSet is a stand-in."""

import os

import pytest
from rigs.base import NODE, eventually
from rigs.faults import can_show, fault, method, put_in, recover
from rigs.kubernetes import kubernetes
from rigs.state import own_journal  # noqa: F401

from pagedrill.injection import gpu_operator
from pagedrill.injection.journal import Journal
from pagedrill.model.errors import NotSteady, Unavailable, Unreproducible

VANISHED = "the GPU exporter on a node drops out of service discovery"
OPERATOR = {"method": "gpu_operator", "node": NODE, "kubeconfig": "kubeconfig", "context": "admin"}
LABEL, OPERANDS = "nvidia.com/gpu.deploy.dcgm-exporter-dra", "nvidia.com/gpu.deploy.operands"
HEALTHY = {LABEL: "true", OPERANDS: "true"}
PODS = "/api/v1/namespaces/gpu-operator/pods"
NEIGHBOUR = "spare-8"


def test_it_shows_only_the_vanishing_of_the_gpu_exporter():
    [shown] = can_show(method(OPERATOR))

    assert (shown.id, shown.summary) == ("exporter_vanished", f"the vanishing of the dcgm exporter on {NODE}")


def add_daemonset(cluster, name, node_selector):
    pod = {"nodeSelector": node_selector, "containers": [{"name": "exporter", "image": "none"}]}
    spec = {
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
    }
    cluster.request(
        "POST", "/apis/apps/v1/namespaces/gpu-operator/daemonsets", {"metadata": {"name": name}, "spec": spec}
    )


def exporters(cluster):
    """The nodes that have one, after the work of a scheduler and of the kubelets."""
    nodes = set()
    for pod in cluster.request("GET", f"{PODS}?labelSelector=app%3Dnvidia-dcgm-exporter").json()["items"]:
        name, spec = pod["metadata"]["name"], pod["spec"]
        if "deletionTimestamp" in pod["metadata"]:
            cluster.request("DELETE", f"{PODS}/{name}", {"gracePeriodSeconds": 0})
        elif "nodeName" in spec:
            nodes.add(spec["nodeName"])
        else:
            [term] = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][
                "nodeSelectorTerms"
            ]
            target = {"kind": "Node", "name": term["matchFields"][0]["values"][0]}
            cluster.request("POST", f"{PODS}/{name}/binding", {"metadata": {"name": name}, "target": target})
    return nodes


def labels(cluster):
    return cluster.request("GET", f"/api/v1/nodes/{NODE}").json()["metadata"]["labels"]


def relabel(cluster, value):
    cluster.request("PATCH", f"/api/v1/nodes/{NODE}", {"metadata": {"labels": {LABEL: value}}})


def the_pod_leaves_one_node_until_the_undo(cluster, operator):
    armed = put_in(operator(node="spare-7.example", aliases=NODE), fault(VANISHED))

    assert labels(cluster) == {**HEALTHY, LABEL: "false"}
    assert eventually(lambda: exporters(cluster) == {NEIGHBOUR})
    armed.sustain(30)
    Journal("rig").record(armed.undo)
    assert recover() == [] and labels(cluster) == HEALTHY
    assert eventually(lambda: exporters(cluster) == {NODE, NEIGHBOUR})
    with pytest.raises(Unreproducible, match="did not stay off"):
        armed.sustain(60)


def what_is_not_the_operators_exporter_is_refused(cluster, operator):
    add_daemonset(cluster, "operands", {OPERANDS: "true"})
    for change, error, cause in (
        ({"daemonset": "operands"}, Unreproducible, "does not select nodes by"),
        ({"daemonset": "missing"}, Unreproducible, "no DaemonSet missing"),
        ({"node": "spare-9"}, Unreproducible, "no node spare-9"),
        ({"context": "production"}, Unavailable, "check the kubeconfig"),
    ):
        with pytest.raises(error, match=cause):
            put_in(operator(**change), fault(VANISHED))

    assert labels(cluster) == HEALTHY


def a_user_who_may_not_label_is_refused_before_anything_is_recorded(cluster, operator):
    rbac = "/apis/rbac.authorization.k8s.io/v1"
    rule = {"apiGroups": ["", "apps"], "resources": ["nodes", "pods", "daemonsets"], "verbs": ["get", "list"]}
    cluster.request("POST", f"{rbac}/clusterroles", {"metadata": {"name": "reader"}, "rules": [rule]})
    binding = {"roleRef": {"kind": "ClusterRole", "name": "reader"}, "subjects": [{"kind": "User", "name": "reader"}]}
    cluster.request("POST", f"{rbac}/clusterrolebindings", {"metadata": {"name": "reader"}, **binding})
    with pytest.raises(Unavailable, match="could not label the node"):
        put_in(operator(context="reader"), fault(VANISHED))

    assert Journal("rig").pending() == []


def a_label_that_the_driver_manager_holds_is_left_alone(cluster, operator):
    shown = operator().shown(fault(VANISHED))
    armed = operator().arm(shown, 60)
    Journal("rig").record(armed.undo)
    relabel(cluster, "paused-for-driver-upgrade")
    with pytest.raises(NotSteady, match="is 'paused-for-driver-upgrade'"):
        operator().arm(shown, 60)
    with pytest.raises(Unreproducible):
        armed.inject()

    assert recover() == [] and labels(cluster)[LABEL] == "paused-for-driver-upgrade"


def test_against_a_real_api_server(monkeypatch, tmp_path):
    """One test, so that the server starts once however the tests are shared out."""
    monkeypatch.setattr(gpu_operator, "SETTLING_TIME", 0)
    with kubernetes() as cluster:
        monkeypatch.setenv("PATH", f"{cluster.programs}:{os.environ['PATH']}")
        monkeypatch.setenv("KUBECACHEDIR", str(tmp_path))
        cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": "gpu-operator"}})
        for node in (NODE, NEIGHBOUR):
            cluster.request("POST", "/api/v1/nodes", {"metadata": {"name": node, "labels": HEALTHY}})
        add_daemonset(cluster, "nvidia-dcgm-exporter", HEALTHY)
        assert eventually(lambda: exporters(cluster) == {NODE, NEIGHBOUR})
        for case in (
            the_pod_leaves_one_node_until_the_undo,
            what_is_not_the_operators_exporter_is_refused,
            a_user_who_may_not_label_is_refused_before_anything_is_recorded,
            a_label_that_the_driver_manager_holds_is_left_alone,
        ):
            case(cluster, lambda **change: method(OPERATOR | change, cluster.kubeconfig.parent))
