"""How a site file says that a fault is to be injected. Files are relative to the site file."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.config.schema import Duration, Misfit, Name, OneOrMany, Schema, one_of, respelt
from pagedrill.model.errors import did_you_mean

# The forms of gpu_lost, host_memory_errors and clock_drift.
VARIANTS = ("reported", "silent", "frozen", "correctable", "uncorrectable", "fast", "slow")


def _matching(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


def _chosen_by(key: str, what: str, schemas: Mapping[str, type[Schema]]) -> BeforeValidator:
    """A bare word stands for a mapping with only that key. Pydantic's own unions would put their tag in each error."""

    def choose(value: Any) -> Schema:
        if isinstance(value, Schema):
            return value
        keys = {key: value} if isinstance(value, str) else respelt(value, [key])
        if not isinstance(keys, dict) or keys.get(key) is None:
            raise Misfit(f"the key '{key}' is missing; give it one of: {', '.join(schemas)}")
        word = str(keys[key]).lower()
        if word not in schemas:
            raise Misfit(f"unknown {what} '{keys[key]}'{did_you_mean(word, schemas)}", key)
        return schemas[word].model_validate({**keys, key: word})

    return BeforeValidator(choose)


def _through_a_shell(value: object) -> object:
    if isinstance(value, str) and not value.strip():
        raise ValueError("write a command")
    return ["sh", "-c", value] if isinstance(value, str) else value


def _command(words: tuple[str, ...]) -> tuple[str, ...]:
    if not words or not re.fullmatch(r"[^-=][^=]*", words[0]) or any("\0" in word for word in words):
        raise ValueError("write a line for the shell, or a list that starts with a program")
    return words


# None of these can be taken for an option by the program that is given it.
Host = Annotated[str, _matching(r"\w[\w.:-]*", "write a host name or an IP address")]
Word = Annotated[str, _matching(r"\w[\w.:@/=,+-]*", "write a name with no spaces that starts with a letter or digit")]
Identifier = Annotated[str, _matching(r"\w[\w.-]*", "write a name of letters, digits, '.', '_' and '-'")]
Program = Annotated[str, _matching(r"[^-=\x00][^=\x00]*", "write the name or the path of a program")]
DockerHost = Annotated[
    str, _matching(r"unix:///[^\s\x00]+|tcp://[\w.\[\]:-]+:\d+", "write unix:///path/to/docker.sock or tcp://host:port")
]
CommandLine = Annotated[tuple[str, ...], BeforeValidator(_through_a_shell), AfterValidator(_command)]


class Local(Schema):
    type: Literal["local"] = "local"


class Ssh(Schema):
    """It goes to the method's node, or to `host` if that is one of its aliases."""

    type: Literal["ssh"] = "ssh"
    host: Host = ""
    user: Word = ""
    port: int | None = Field(default=None, ge=1, le=65535)
    identity_file: str = ""
    known_hosts_file: str = ""
    config_file: str = ""
    sudo: bool = False


class KubernetesAccess(Schema):
    kubeconfig: Name
    context: Word
    namespace: Identifier = "gpu-operator"


class KubectlExec(KubernetesAccess):
    """It enters the one pod on the method's node that `selector` matches."""

    type: Literal["kubectl"] = "kubectl"
    selector: Word
    container: Identifier = ""


class DockerAccess(Schema):
    """`tls_folder` holds ca.pem, cert.pem and key.pem."""

    docker_host: DockerHost
    tls_folder: str = ""
    container: Identifier


class DockerExec(DockerAccess):
    type: Literal["docker"] = "docker"


Via = Annotated[
    Local | Ssh | KubectlExec | DockerExec,
    _chosen_by("type", "transport", {"local": Local, "ssh": Ssh, "kubectl": KubectlExec, "docker": DockerExec}),
]


class _OnNoNode(Schema):
    @property
    def node(self) -> str:
        return ""

    @property
    def aliases(self) -> tuple[str, ...]:
        return ()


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
    method: Literal["canary"] = "canary"


class NoneSettings(_OnNoNode):
    method: Literal["none"] = "none"


class DcgmiSettings(Reach):
    """`port` is that of nv-hostengine, which is always the node's own."""

    method: Literal["dcgmi"] = "dcgmi"
    port: int = Field(default=5555, ge=1, le=65535)
    dcgmi: Program = "dcgmi"
    python: Program = "python3"
    after_undo: CommandLine = ()


class CommandSettings(Reach):
    """`exporter`, `part` and `variant` say what the command breaks. `check` passes while the node is healthy."""

    method: Literal["command"] = "command"
    inject: CommandLine
    undo: CommandLine
    check: CommandLine = ()
    exporter: str = ""
    part: str = ""
    variant: Annotated[str, one_of("variant", VARIANTS)] = ""


class DockerSettings(_OnANode, DockerAccess):
    method: Literal["docker"] = "docker"
    exporter: Name
    action: Annotated[str, one_of("action", ("kill", "pause"))] = "kill"


class GpuOperatorSettings(_OnANode, KubernetesAccess):
    method: Literal["gpu_operator"] = "gpu_operator"
    daemonset: Identifier = "nvidia-dcgm-exporter"


class PushgatewaySettings(_OnNoNode, Endpoint):
    method: Literal["pushgateway"] = "pushgateway"


_METHODS: dict[str, type[Schema]] = {
    "canary": CanarySettings,
    "dcgmi": DcgmiSettings,
    "docker": DockerSettings,
    "gpu_operator": GpuOperatorSettings,
    "pushgateway": PushgatewaySettings,
    "command": CommandSettings,
    "none": NoneSettings,
}
MethodSettings = Annotated[
    CanarySettings
    | NoneSettings
    | DcgmiSettings
    | DockerSettings
    | GpuOperatorSettings
    | PushgatewaySettings
    | CommandSettings,
    _chosen_by("method", "method", _METHODS),
]
