"""Debian's Docker engine on a private socket, with one image that is built here."""

import io
import json
import os
import tarfile
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import docker
import pytest
import requests

from rigs.base import NODE, as_host, eventually, free_port, from_debian, need_namespaces, server, short_folder

_IMAGE = "rig/busybox:1"
_PROGRAMS = ("docker", "dockerd", "containerd", "containerd-shim-runc-v2", "runc", "busybox")
_APPLETS = ("sh", "env", "true", "grep", "sleep", "setsid", "touch", "rm", "httpd")


@dataclass(frozen=True)
class Engine:
    """`programs` holds the docker command."""

    node: str
    host: str
    client: docker.DockerClient
    programs: Path

    def exporter(self, name, metrics="rig_up 1\n", **options):
        """Start a container that serves these metrics on loopback. Returns it and its port."""
        port = free_port()
        script = f'printf %s "$METRICS" >/www/metrics; exec httpd -f -p 127.0.0.1:{port} -h /www'
        options = {"name": name, "network_mode": "host", "environment": {"METRICS": metrics}, **options}
        container = self.client.containers.create(_IMAGE, ["sh", "-c", script], **options)  # `run` would try to pull
        try:
            container.start()
        except docker.errors.APIError as error:
            pytest.skip(f"this machine cannot run a container: {error.explanation}")
        assert eventually(lambda: scrape(port) == "up")
        return container, port


def scrape(port):
    with requests.Session() as session:
        session.trust_env = False
        try:
            return "up" if session.get(f"http://127.0.0.1:{port}/metrics", timeout=1).ok else "broken"
        except requests.RequestException as error:
            return "hangs" if isinstance(error, requests.Timeout) else "refused"


@contextmanager
def docker_engine(node=NODE):
    need_namespaces()
    packages = ["docker.io", "containerd", "runc", "busybox-static"]
    home = from_debian("docker", packages, [f"**/*bin/{program}" for program in _PROGRAMS])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(short_folder()))
        host = f"unix://{folder}/docker.sock"
        client = stack.enter_context(closing(docker.DockerClient(host, version="1.41")))
        stack.callback(_remove_cgroups, folder.name)
        command = as_host(node, _start_script(folder, home, host))
        stack.enter_context(server("dockerd", command, folder, lambda: _answers(client)))
        stack.callback(_remove_containers, client)
        client.api.import_image_from_data(_image(home / "busybox"), *_IMAGE.split(":"))
        yield Engine(node, host, client, home)


def _start_script(folder, home, host):
    (folder / "run").mkdir()
    (folder / "daemon.json").write_text(json.dumps({"deprecated-key-path": str(folder / "key.json")}))
    (folder / "containerd.toml").write_text(f"""
        version = 2
        root = "{folder}/cd-root"
        state = "{folder}/cd-state"
        disabled_plugins = [
            "io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"
        ]
        grpc.address = "{folder}/containerd.sock"
        """)
    # A relative cgroup keeps the containers within this process's own limits.
    return f"""
        export PATH='{home}':$PATH
        mount --bind run /run
        containerd --config containerd.toml &
        until [ -S containerd.sock ]; do kill -0 $!; sleep 0.05; done
        dockerd --config-file daemon.json -H {host} --containerd {folder}/containerd.sock --data-root {folder}/data \
            --exec-root {folder}/exec --pidfile {folder}/docker.pid --storage-driver vfs --bridge=none \
            --iptables=false --ip-forward=false --ip-masq=false --cgroup-parent={folder.name}
        """


def _answers(client):
    with suppress(requests.RequestException):
        return client.ping()


def _image(busybox):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(busybox, "bin/busybox")
        members = {"www": tarfile.DIRTYPE} | {f"bin/{applet}": tarfile.SYMTYPE for applet in _APPLETS}
        for name, kind in members.items():
            member = tarfile.TarInfo(name)
            member.type, member.mode, member.linkname = kind, 0o755, "busybox" * (kind == tarfile.SYMTYPE)
            tar.addfile(member)
    return archive.getvalue()


def _remove_containers(client):
    """A paused one would survive even the end of its namespace."""
    for container in client.containers.list(all=True, ignore_removed=True):
        with suppress(docker.errors.APIError):
            container.remove(force=True)


def _remove_cgroups(parent):
    for folder, _, _ in os.walk("/sys/fs/cgroup", topdown=False):
        if parent in Path(folder).parts:
            with suppress(OSError):
                Path(folder).rmdir()
