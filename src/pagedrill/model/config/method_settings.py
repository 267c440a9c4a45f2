"""How a site file says that a fault is to be injected. Files are relative to the site file."""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.config.schema import Duration, Misfit, Name, OneOrMany, Schema, chosen_by, matching, one_of

# The forms of gpu_lost, host_memory_errors and clock_drift.
VARIANTS = ("reported", "silent", "frozen", "correctable", "uncorrectable", "fast", "slow")


def _through_a_shell(value: object) -> object:
    if isinstance(value, str) and not value.strip():
        raise ValueError("write a command")
    return ["sh", "-c", value] if isinstance(value, str) else value


def _command(words: tuple[str, ...]) -> tuple[str, ...]:
    if not words or not re.fullmatch(r"[^-=][^=]*", words[0]) or any("\0" in word for word in words):
        raise ValueError("write a line for the shell, or a list that starts with a program")
    return words


# None of these can be taken for an option by the program that is given it.
Host = Annotated[str, matching(r"\w[\w.:-]*", "write a host name or an IP address")]
Word = Annotated[str, matching(r"\w[\w.:@/=,+-]*", "write a name with no spaces that starts with a letter or digit")]
Identifier = Annotated[str, matching(r"\w[\w.-]*", "write a name of letters, digits, '.', '_' and '-'")]
Program = Annotated[str, matching(r"[^-=\x00][^=\x00]*", "write the name or the path of a program")]
DockerHost = Annotated[
    str, matching(r"unix:///[^\s\x00]+|tcp://[\w.\[\]:-]+:\d+", "write unix:///path/to/docker.sock or tcp://host:port")
]
CommandLine = Annotated[tuple[str, ...], BeforeValidator(_through_a_shell), AfterValidator(_command)]


class Local(Schema):
    """Commands run on this machine."""

    type: Literal["local"] = "local"


class Ssh(Schema):
    """Commands run over ssh, on the method's node, or on `host` if that is one of its aliases."""

    type: Literal["ssh"] = "ssh"
    host: Host = ""
    user: Word = ""
    port: int | None = Field(default=None, ge=1, le=65535)
    identity_file: str = ""
    known_hosts_file: str = ""
    config_file: str = ""
    sudo: bool = False


class KubernetesAccess(Schema):
    """How to reach a namespace of a Kubernetes cluster."""

    kubeconfig: Name
    context: Word
    namespace: Identifier = "gpu-operator"


class KubectlExec(KubernetesAccess):
    """Commands run in the one pod on the method's node that `selector` matches."""

    type: Literal["kubectl"] = "kubectl"
    selector: Word
    container: Identifier = ""


class DockerAccess(Schema):
    """How to reach a container. `tls_folder` holds ca.pem, cert.pem and key.pem."""

    docker_host: DockerHost
    tls_folder: str = ""
    container: Identifier


class DockerExec(DockerAccess):
    """Commands run in a container."""

    type: Literal["docker"] = "docker"


_AnyTransport = Local | Ssh | KubectlExec | DockerExec
Via = Annotated[_AnyTransport, chosen_by("type", "transport", _AnyTransport)]


class _OnNoNode(Schema):
    node: ClassVar[str] = ""
    aliases: ClassVar[tuple[str, ...]] = ()


class _OnANode(Schema):
    """`aliases` are the node's other names and addresses."""

    node: Host
    aliases: Annotated[tuple[Host, ...], OneOrMany] = ()


class Reach(_OnANode):
    """How to run a command on a node."""

    via: Via = Local()
    gpu: int | None = Field(default=None, ge=0, le=63)
    timeout: Duration = 30

    @model_validator(mode="after")
    def _goes_to_its_own_node(self) -> Self:
        if isinstance(self.via, Ssh) and self.via.host not in ("", self.node, *self.aliases):
            raise Misfit(f"'{self.via.host}' is neither the method's 'node' nor one of its 'aliases'", "via", "host")
        return self


class CanarySettings(_OnNoNode):
    """Injection into the canary's emulated exporters."""

    method: Literal["canary"] = "canary"


class NoneSettings(_OnNoNode):
    """No injection: the fault is not shown."""

    method: Literal["none"] = "none"


class DcgmiSettings(Reach):
    """Injection with dcgmi. `port` is that of nv-hostengine, which is always the node's own."""

    method: Literal["dcgmi"] = "dcgmi"
    port: int = Field(default=5555, ge=1, le=65535)
    dcgmi: Program = "dcgmi"
    python: Program = "python3"
    after_undo: CommandLine = ()


class CommandSettings(Reach):
    """Injection by a command that breaks an `exporter`, `part` or `variant`. `check` passes while all is well."""

    method: Literal["command"] = "command"
    inject: CommandLine
    undo: CommandLine
    check: CommandLine = ()
    exporter: str = ""
    part: str = ""
    variant: Annotated[str, one_of("variant", VARIANTS)] = ""


class DockerSettings(_OnANode, DockerAccess):
    """Injection by killing or pausing an exporter's container."""

    method: Literal["docker"] = "docker"
    exporter: Name
    action: Annotated[str, one_of("action", ("kill", "pause"))] = "kill"


class GpuOperatorSettings(_OnANode, KubernetesAccess):
    """Injection by taking the GPU Operator's exporter off a node."""

    method: Literal["gpu_operator"] = "gpu_operator"
    daemonset: Identifier = "nvidia-dcgm-exporter"


class PushgatewaySettings(_OnNoNode, Endpoint):
    """Injection by pushing a bad score."""

    method: Literal["pushgateway"] = "pushgateway"


_AnyMethod = (
    CanarySettings | DcgmiSettings | DockerSettings | GpuOperatorSettings | PushgatewaySettings | CommandSettings
) | NoneSettings
MethodSettings = Annotated[_AnyMethod, chosen_by("method", "method", _AnyMethod)]
