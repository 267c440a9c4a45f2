"""The ways to run a command on a node: here, or through ssh, kubectl exec or docker exec."""

import shlex
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pagedrill.injection.command_runner import NOT_INSTALLED, CommandRunner, Finished
from pagedrill.injection.docker_engine import container_named, engine, tls_files
from pagedrill.injection.kubectl import Kubectl
from pagedrill.injection.site_checks import is_called, refuse_other_host, site_file
from pagedrill.model.config.method_settings import DockerExec, KubectlExec, Local, Reach, Ssh
from pagedrill.model.errors import NotSteady, Unreproducible

# A shared connection could belong to another host, and would outlive the harness.
_SSH_OPTIONS = """BatchMode=yes StrictHostKeyChecking=yes ConnectTimeout=10 ServerAliveInterval=5 ServerAliveCountMax=3
    ControlPath=none ClearAllForwardings=yes ForwardAgent=no"""


class Transport:
    """Runs commands on one node, in the way that a method's `via` says."""

    def __init__(self, reach: Reach, folder: Path) -> None:
        self.node = reach.node
        self.is_local = isinstance(reach.via, Local)
        self._reach = reach
        self._names = (reach.node, *reach.aliases)
        self._folder = folder

    def saved(self) -> dict[str, Any]:
        """For the journal. A fault that went in on this very machine cannot be taken out on another."""
        reach = self._reach.model_dump(mode="json", include=set(Reach.model_fields))
        reach["via"] = {key: value for key, value in reach["via"].items() if value}
        only_here = self.is_local and is_called(socket.gethostname(), self._names)
        return {"reach": reach, "folder": str(self._folder), "only_on_the_node": only_here}

    @classmethod
    def restored(cls, saved: Mapping[str, Any]) -> Self:
        transport = cls(Reach.model_validate(saved["reach"]), Path(saved["folder"]))
        if saved["only_on_the_node"] and not is_called(socket.gethostname(), transport._names):
            raise Unreproducible(f"It has to be run on {transport.node}.")
        return transport

    def refuse_other_host(self) -> None:
        """A pod is chosen by its node and an engine is asked for its name, each time that they are used."""
        if self.is_local:
            refuse_other_host("This machine", socket.gethostname(), self._names)
        elif isinstance(self._reach.via, Ssh):
            hostname = self.require("uname", ["uname", "-n"], read=True).strip()
            refuse_other_host("The host that ssh reaches", hostname, self._names)

    def run(self, what: str, command: Sequence[str], *, read: bool = False, tag: str = "", stops: str = "") -> Finished:
        return self._runner().run(what, command, self._reach.timeout, read=read, tag=tag, stops=stops)

    def require(self, what: str, command: Sequence[str], *, read: bool = False, tag: str = "", stops: str = "") -> str:
        """Run a command that must succeed. Its output is returned only with `read`."""
        finished = self.run(what, command, read=read, tag=tag, stops=stops)
        if finished.status:
            hint = ", as for a program that is not there" if finished.status == NOT_INSTALLED else ""
            raise Unreproducible(f"{what} for {self.node} exited with status {finished.status}{hint}.")
        return finished.output

    def _runner(self) -> CommandRunner:
        via = self._reach.via
        if isinstance(via, Local):
            return CommandRunner("this machine", self._folder, whole_environment=True)
        if isinstance(via, Ssh):
            ssh, start = self._ssh(via), ["exec", "sudo", "-n", "--"] if via.sudo else ["exec"]
            return CommandRunner(self.node, self._folder, lambda command: [*ssh, shlex.join([*start, *command])])
        prefix = self._kubectl_exec(via) if isinstance(via, KubectlExec) else self._docker_exec(via)
        return CommandRunner(self.node, self._folder, lambda command: [*prefix, *command])

    def _ssh(self, via: Ssh) -> list[str]:
        words = ["ssh", "-T", *(f"-o{option}" for option in _SSH_OPTIONS.split())]
        if via.config_file:
            words += ["-F", site_file(self._folder, via.config_file)]
        if via.identity_file:
            words += ["-i", site_file(self._folder, via.identity_file), "-oIdentitiesOnly=yes"]
        if via.known_hosts_file:
            words += [f'-oUserKnownHostsFile="{site_file(self._folder, via.known_hosts_file)}"']
        if via.user:
            words += ["-l", via.user]
        if via.port:
            words += ["-p", str(via.port)]
        return [*words, "--", via.host or self.node]

    def _kubectl_exec(self, via: KubectlExec) -> list[str]:
        kubectl = Kubectl(via, self._folder)
        pods = [pod for pod in kubectl.pods(via.selector, self._names) if pod["status"]["phase"] == "Running"]
        if len(pods) != 1:
            raise NotSteady(f"{len(pods)} running pods on {self.node} match {via.selector}, where one is needed.")
        container = [f"--container={via.container}"] if via.container else []
        return [*kubectl.command, "exec", "--stdin", pods[0]["metadata"]["name"], *container, "--"]

    def _docker_exec(self, via: DockerExec) -> list[str]:
        with engine(via, self._folder, self._names) as client:
            container = container_named(client, via.container)["Id"]
        files = tls_files(via, self._folder)
        tls = ["--tlsverify", *(f"--tls{option}={file}" for option, file in files.items())] if files else []
        return ["docker", f"--host={via.docker_host}", *tls, "exec", "-i", container]
