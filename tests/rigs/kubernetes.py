"""conda-forge's API server, DaemonSet controller and kubectl on loopback. With no kubelet, no container runs."""

import json
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

from rigs.base import cached, free_port, server

_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")


@dataclass(frozen=True)
class Cluster:
    """The kubeconfig has the contexts `admin` and `reader`, and no current one. `programs` holds kubectl."""

    kubeconfig: Path
    programs: Path
    url: str
    token: str

    def request(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with requests.Session() as session:
            session.trust_env, session.verify = False, str(self.kubeconfig.parent / "certs/apiserver.crt")
            headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
            reply = session.request(method, self.url + path, json=body, headers=headers, timeout=30)
        reply.raise_for_status()
        return reply

    def is_ready(self):
        with suppress(OSError):
            return self.request("GET", "/readyz").ok


def _fetch(scratch):
    if not shutil.which("micromamba"):
        pytest.skip("there is no micromamba to download the Kubernetes API server with")
    command = ["micromamba", "create", "-qy", "-r", scratch / "root", "-p", scratch / "env", "--no-deps"]
    packages = ["-c", "conda-forge", "--override-channels", "kubernetes-server", "kubernetes-client", "etcd"]
    done = subprocess.run([*command, *packages], capture_output=True, text=True, timeout=600)
    if done.returncode:
        pytest.skip(f"micromamba could not fetch the Kubernetes API server: {done.stderr.strip()[-300:]}")
    return [scratch / "env/bin" / program for program in _PROGRAMS]


def _kubeconfig(url, folder, tokens):
    cluster = {"server": url, "certificate-authority": str(folder / "certs/apiserver.crt")}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "rig", "cluster": cluster}],
        "users": [{"name": user, "user": {"token": token}} for user, token in tokens.items()],
        "contexts": [{"name": user, "context": {"cluster": "rig", "user": user}} for user in tokens],
    }


@contextmanager
def kubernetes():
    if not shutil.which("openssl"):
        pytest.skip("there is no openssl to make the API server's key with")
    home = cached("kubernetes", _fetch)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rig-")))
        port, clients, peers = free_port(), *(f"http://127.0.0.1:{free_port()}" for _ in range(2))
        tokens = {user: secrets.token_hex(16) for user in ("admin", "reader")}
        cluster = Cluster(folder / "kubeconfig", home, f"https://127.0.0.1:{port}", tokens["admin"])
        config = _kubeconfig(cluster.url, folder, tokens)
        cluster.kubeconfig.write_text(json.dumps(config))
        (folder / "controller").write_text(json.dumps({**config, "current-context": "admin"}))
        (folder / "tokens.csv").write_text(f"{tokens['admin']},admin,1,system:masters\n{tokens['reader']},reader,2\n")
        subprocess.run(["openssl", "genrsa", "-out", folder / "sa.key", "2048"], check=True, capture_output=True)
        flags = {
            "etcd": f"""--data-dir=etcd --listen-client-urls={clients} --advertise-client-urls={clients}
                --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}""",
            "kube-apiserver": f"""--etcd-servers={clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
                --secure-port={port} --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv
                --authorization-mode=RBAC --service-account-key-file=sa.key --service-account-signing-key-file=sa.key
                --service-account-issuer={cluster.url} --service-cluster-ip-range=10.0.0.0/24
                --disable-admission-plugins=ServiceAccount,TaintNodesByCondition""",
            "kube-controller-manager": "--kubeconfig=controller --controllers=daemonset --leader-elect=false "
            "--secure-port=0",
        }
        for name, words in flags.items():
            is_ready = cluster.is_ready if name == "kube-apiserver" else lambda: True
            stack.enter_context(server(name, [home / name, *words.split()], folder, is_ready))
        yield cluster
